//! The rows that the runs of one ensemble have recorded so far.

use std::ops::Range;
use std::sync::Arc;

use orderpar_kernels::random::{CHUNK, Chunk, Generator};
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::BadSnapshot;
use orderpar_model::perceptron::Knowledge;
use orderpar_model::two_layer::{ErrorValues, Errors, NonFinite};
use orderpar_model::{Audit, Dynamics, Ensemble, Quantity};

use crate::SimError;
use crate::observed::Observed;
use crate::streams::Purpose;

/// The means of a review, where the ensemble has such examples.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Reviewed {
    /// The loss on the training set.
    pub training: Option<f64>,
    /// The error on the test examples.
    pub test: Option<f64>,
}

/// A run that diverges adds no more rows.
pub(crate) struct Records {
    dynamics: Arc<Dynamics>,
    quantities: Vec<Quantity>,
    bound: f64,
    /// Two-layer networks only.
    errors: Option<Errors>,
    runs: Vec<Vec<f64>>,
    live: Vec<bool>,
    audit: Option<Audit>,
    /// Under an audit, each run's measured ε_g for each of its rows.
    measured: Vec<Vec<f64>>,
    /// Under an audit on fields or on real inputs, the root of each run's streams, and the examples of each audit.
    streams: Vec<(Generator, u64)>,
    level: Level,
    /// The formula that has made an error not finite.
    fault: Option<NonFinite>,
}

impl Records {
    pub fn new(ensemble: &Ensemble, indices: Range<u64>, level: Level) -> Self {
        let (runs, audit) = ((indices.end - indices.start) as usize, ensemble.audit());
        let on_fields = audit.filter(|it| matches!(it, Audit::Fields(..)));
        let sampled = |run| {
            let examples = on_fields.map(|it| it.examples(run)).or(ensemble
                .dynamics
                .spectrum()
                .is_real()
                .then_some(0));
            examples.map(|examples| (Purpose::Audit.stream(ensemble, run), examples))
        };
        let dynamics = Arc::clone(&ensemble.dynamics);
        let quantities = dynamics.recorded();
        let length = quantities.len() * ensemble.steps.len();
        Self {
            quantities,
            bound: dynamics.divergence_bound(),
            errors: dynamics.two_layer().map(|network| Errors::new(network, None)),
            dynamics,
            runs: (0..runs).map(|_| Vec::with_capacity(length)).collect(),
            live: vec![true; runs],
            audit,
            measured: vec![Vec::new(); runs],
            streams: indices.filter_map(sampled).collect(),
            level,
            fault: None,
        }
    }

    /// Whether `run` exists and has not diverged.
    pub fn is_live(&self, run: usize) -> bool {
        self.live.get(run) == Some(&true)
    }

    pub fn any_live(&self) -> bool {
        self.live.contains(&true)
    }

    pub fn add_perceptron(&mut self, run: usize, student: &Knowledge, reviewed: Reviewed) {
        let start = self.runs[run].len();
        if let Some(model) = self.dynamics.perceptron() {
            model.record(student, &mut self.runs[run]);
        }
        let test = reviewed.test.filter(|_| self.dynamics.data.test_examples > 0);
        self.runs[run].extend(reviewed.training.into_iter().chain(test));
        if self.check(run, start) {
            self.measured[run].extend(self.audit.and(reviewed.test));
        }
    }

    /// With the `average` of the student, if one is kept.
    pub fn add_two_layer(
        &mut self,
        run: usize,
        alpha: f64,
        (student, average): (&Observed, Option<&Observed>),
        reviewed: Reviewed,
    ) {
        let start = self.runs[run].len();
        let mean = |quantity| match quantity {
            Quantity::EpsT => reviewed.training,
            Quantity::EpsTest => reviewed.test,
            other => other.within(&student.blocks),
        };
        // The errors are formed only from values that have passed the check.
        student.state.record(&self.quantities, |it| mean(it).unwrap_or(0.0), &mut self.runs[run]);
        if !self.check(run, start) {
            return;
        }
        let [own, averaged] =
            [Some(student), average].map(|it| it.map(|it| self.errors_of(it, run, alpha)));
        for (entry, &quantity) in self.runs[run][start..].iter_mut().zip(&self.quantities) {
            let (values, quantity) = if quantity == Quantity::EpsAvg {
                (&averaged, Quantity::EpsG)
            } else {
                (&own, quantity)
            };
            *entry = match values {
                Some(Some(values)) => values.get(quantity).unwrap_or(*entry),
                _ => f64::NAN,
            };
        }
        let measured = match (self.audit, &self.errors) {
            (Some(Audit::Fields(..)), Some(errors)) => {
                let (root, examples) = &self.streams[run];
                let normal = &mut normals(root.fork(self.measured[run].len() as u64), self.level);
                Some(
                    errors
                        .sampled(
                            (&student.state, student.covariance.as_ref()),
                            alpha,
                            *examples,
                            normal,
                        )
                        .0,
                )
            }
            (audit, _) => audit.and(reviewed.test),
        };
        if self.check(run, start) {
            self.measured[run].extend(measured);
        }
    }

    /// The errors of a student of `run`, unless a formula is at fault.
    fn errors_of(&mut self, student: &Observed, run: usize, alpha: f64) -> Option<ErrorValues> {
        let (Observed { state, covariance, fields, .. }, errors) = (student, self.errors.as_ref()?);
        let found = match fields {
            Some(fields) => {
                // Like its input, the noise of a test example is the same at every record.
                let normal = &mut normals(self.streams[run].0.fork(0), self.level);
                self.dynamics.two_layer()?.measured_errors((state, fields), alpha, normal)
            }
            None => {
                let values = errors.at(state, covariance.as_ref(), alpha);
                let is_finite =
                    self.quantities.iter().filter_map(|&it| values.get(it)).all(f64::is_finite);
                let fault = (!is_finite).then(|| errors.fault(state, covariance.as_ref(), alpha));
                fault.flatten().map_or(Ok(values), Err)
            }
        };
        found.map_err(|fault| self.fault.get_or_insert(fault)).ok()
    }

    /// Fails if a run has been lost through the fault of a formula, and not by diverging.
    pub fn check_formulas(&mut self) -> Result<(), NonFinite> {
        self.fault.take().map_or(Ok(()), Err)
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

    /// The measured ε_g of each run.
    pub fn measured(&self) -> &[Vec<f64>] {
        &self.measured
    }

    /// Takes over the [`Self::rows`] and the [`Self::measured`] errors of a task that had come to `count`
    /// records. An error that is missing stays unknown.
    pub fn restore(
        &mut self,
        (saved, measured): (Vec<Vec<f64>>, Vec<Vec<f64>>),
        count: usize,
    ) -> Result<(), SimError> {
        let width = self.quantities.len();
        let fits =
            |rows: &Vec<f64>| rows.len().is_multiple_of(width) && rows.len() <= count * width;
        if saved.len() != self.runs.len() || !saved.iter().all(fits) {
            return Err(BadSnapshot.into());
        }
        self.live = saved.iter().map(|rows| rows.len() == count * width).collect();
        self.measured = measured;
        self.measured.resize(saved.len(), Vec::new());
        for (measured, rows) in self.measured.iter_mut().zip(&saved) {
            measured.resize(self.audit.map_or(0, |_| rows.len() / width), f64::NAN);
        }
        // Into the room that was reserved for all the rows.
        self.runs.iter_mut().zip(saved).for_each(|(rows, saved)| rows.extend(saved));
        Ok(())
    }

    /// For each run in turn, `count` rows and any measured errors, with NaN for what it never recorded.
    pub fn into_table(self, count: usize) -> Vec<f64> {
        let length = count * self.quantities.len();
        let whole = length + self.audit.map_or(0, |_| count);
        let mut runs = self.runs.into_iter().zip(self.measured).map(|(mut values, measured)| {
            values.resize(length, f64::NAN);
            values.reserve_exact(whole - length);
            values.extend(measured);
            values.resize(whole, f64::NAN);
            values
        });
        // The first run's rows stay where they are, so a lone long run is never held twice.
        let mut table = runs.next().unwrap_or_default();
        table.reserve_exact(whole * self.live.len() - table.len());
        runs.for_each(|mut values| table.append(&mut values));
        table
    }
}

/// The standard normals of a `stream`, one at a time.
fn normals(mut stream: Generator, level: Level) -> impl FnMut() -> f64 {
    let (mut chunks, mut used) = ([Chunk::default(); 8], usize::MAX);
    move || {
        if used >= chunks.len() * CHUNK {
            stream.fill_normal(level, &mut chunks[..]);
            used = 0;
        }
        used += 1;
        chunks[(used - 1) / CHUNK].0[(used - 1) % CHUNK].into()
    }
}
