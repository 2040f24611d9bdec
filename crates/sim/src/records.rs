//! The rows that the runs of one ensemble have recorded so far.

use std::sync::Arc;

use orderpar_model::perceptron::Knowledge;
use orderpar_model::two_layer::{GeneralizationError, OrderParameters};
use orderpar_model::{Dynamics, Ensemble, Quantity};

use crate::SimError;

/// A run that diverges adds no more rows.
pub(crate) struct Records {
    dynamics: Arc<Dynamics>,
    quantities: Vec<Quantity>,
    bound: f64,
    /// Two-layer networks only.
    error: Option<GeneralizationError>,
    runs: Vec<Vec<f64>>,
    live: Vec<bool>,
}

impl Records {
    pub fn new(ensemble: &Ensemble, runs: usize) -> Self {
        let dynamics = Arc::clone(&ensemble.dynamics);
        let quantities = dynamics.recorded();
        let length = quantities.len() * ensemble.steps.len();
        Self {
            quantities,
            bound: dynamics.divergence_bound(),
            error: dynamics.two_layer().map(GeneralizationError::new),
            dynamics,
            runs: (0..runs).map(|_| Vec::with_capacity(length)).collect(),
            live: vec![true; runs],
        }
    }

    /// Whether `run` exists and has not diverged.
    pub fn is_live(&self, run: usize) -> bool {
        self.live.get(run) == Some(&true)
    }

    pub fn any_live(&self) -> bool {
        self.live.contains(&true)
    }

    pub fn add_perceptron(&mut self, run: usize, student: &Knowledge, training_error: Option<f64>) {
        let start = self.runs[run].len();
        if let Some(model) = self.dynamics.perceptron() {
            model.record(student, &mut self.runs[run]);
        }
        self.runs[run].extend(training_error);
        self.check(run, start);
    }

    pub fn add_two_layer(
        &mut self,
        run: usize,
        state: &OrderParameters,
        training_error: Option<f64>,
    ) {
        let start = self.runs[run].len();
        // ε_g, which comes first, is formed only from order parameters that have passed the check.
        state.record(&self.quantities, training_error.unwrap_or(0.0), &mut self.runs[run]);
        if self.check(run, start)
            && let Some(error) = &self.error
        {
            self.runs[run][start] = error.at(state);
            self.check(run, start);
        }
    }

    /// Keeps the row at `start` unless it shows that the run has diverged.
    fn check(&mut self, run: usize, start: usize) -> bool {
        let rows = &mut self.runs[run];
        self.live[run] = rows[start..].iter().all(|value| value.abs() <= self.bound);
        if !self.live[run] {
            rows.truncate(start);
        }
        self.live[run]
    }

    /// The rows of each run.
    pub fn rows(&self) -> &[Vec<f64>] {
        &self.runs
    }

    /// Takes over the [`Self::rows`] of a task that had come to `count` records.
    pub fn restore(&mut self, saved: Vec<Vec<f64>>, count: usize) -> Result<(), SimError> {
        let width = self.quantities.len();
        let fits =
            |rows: &Vec<f64>| rows.len().is_multiple_of(width) && rows.len() <= count * width;
        if saved.len() != self.runs.len() || !saved.iter().all(fits) {
            return Err(SimError::BadSnapshot);
        }
        self.live = saved.iter().map(|rows| rows.len() == count * width).collect();
        // Into the room that was reserved for all the rows.
        self.runs.iter_mut().zip(saved).for_each(|(rows, saved)| rows.extend(saved));
        Ok(())
    }

    /// `count` rows of each run in turn, with NaN for those that it never recorded.
    pub fn into_table(self, count: usize) -> Vec<f64> {
        let length = count * self.quantities.len();
        let mut runs = self.runs.into_iter();
        // The first run's rows stay where they are, so a lone long run is never held twice.
        let mut table = runs.next().unwrap_or_default();
        table.reserve_exact(length * self.live.len() - table.len());
        table.resize(length, f64::NAN);
        for mut rows in runs {
            rows.resize(length, f64::NAN);
            table.append(&mut rows);
        }
        table
    }
}
