//! The records of an ensemble, read as reported rows.

use std::sync::Arc;

use orderpar_model::Case;

use crate::align::Alignment;
use crate::nearest::nearest;
use crate::{Prediction, Table};

/// This many runs show whether an ensemble has split or scattered.
const TELLING_RUNS: usize = 500;

/// The runs of one case at one N, in the order of their indices.
#[derive(Debug, Clone)]
pub struct Runs<'a> {
    pub(crate) case: &'a Case,
    pub(crate) count: usize,
    /// The α of each record, from zero.
    pub(crate) alphas: Vec<f64>,
    /// The first record that the case reports.
    pub(crate) first_reported: usize,
    /// By run, record and quantity; NaN from where a run has diverged.
    values: Arc<Vec<f64>>,
    alignment: Option<Alignment>,
    /// The share of runs that end with their units in another order than the theory's, or the first run's.
    pub(crate) relabelled: f64,
    /// The recorded row whose order of the units they are matched to.
    pub(crate) labelling: Option<Vec<f64>>,
}

impl<'a> Runs<'a> {
    /// Takes as many runs of `case.ensemble(size)` from `values` as the case asks for and there are.
    ///
    /// Their hidden units are matched to those at the end of `prediction`, or to the first
    /// surviving run's if the theory has no end or singles out no order.
    pub fn new(
        case: &'a Case,
        size: usize,
        values: Arc<Vec<f64>>,
        prediction: Option<&Prediction>,
    ) -> Self {
        let mut runs = Self::recorded_at(case, size, values);
        let last = runs.alphas.len() - 1;
        runs.match_units(end_of_theory(case, prediction, runs.alphas[last]).as_deref(), last);
        runs
    }

    /// Some of the runs that `table` is of, to [`Self::trace`] an `observable` in.
    pub fn part_of(case: &'a Case, table: &Table, values: Vec<f64>, observable: usize) -> Self {
        let size = table.size.expect("a table of runs has an N");
        let mut runs = Self::recorded_at(case, size, Arc::new(values));
        let observables = &case.observables;
        let is_error = |it| observables.quantity(it).is_some_and(|it| it.is_generalization_error());
        if case.align && !observables.sources(observable).all(is_error) {
            runs.match_units(table.labelling.as_deref(), runs.alphas.len() - 1);
        }
        runs
    }

    fn recorded_at(case: &'a Case, size: usize, values: Arc<Vec<f64>>) -> Self {
        let ensemble = case.ensemble(size);
        let mut runs = Self::unmatched(case, ensemble.alphas(), values);
        runs.count = runs.count.min(case.simulation.runs as usize);
        runs.first_reported = ensemble.steps.len() - case.reported_steps(size).len();
        runs
    }

    /// Paths of the diffusion, whose `values` are recorded at `alphas`. Their units are matched as
    /// those of the runs in `table` are.
    pub fn of_paths(
        case: &'a Case,
        table: &Table,
        prediction: &Prediction,
        alphas: &[f64],
        values: Vec<f64>,
    ) -> Self {
        let mut paths = Self::unmatched(case, alphas.to_vec(), Arc::new(values));
        let end = table.alphas[table.alphas.len() - 1];
        let target = table.labelling.clone().or_else(|| end_of_theory(case, Some(prediction), end));
        paths.match_units(target.as_deref(), nearest(alphas, end));
        paths
    }

    fn unmatched(case: &'a Case, alphas: Vec<f64>, values: Arc<Vec<f64>>) -> Self {
        let count = values.len() / (alphas.len() * case.observables.recorded().len());
        Self {
            case,
            count,
            alphas,
            first_reported: 0,
            values,
            alignment: None,
            relabelled: 0.0,
            labelling: None,
        }
    }

    /// Finds each run's relabelling towards the recorded row `target` at its `last` record, and keeps it if asked to.
    fn match_units(&mut self, target: Option<&[f64]>, last: usize) {
        let Some(network) = self.case.dynamics.two_layer() else { return };
        let ends = (0..self.count).map(|run| self.raw(run, last));
        let Some(first) = ends.clone().find(|end| !end[0].is_nan()) else { return };
        let recorded = self.case.observables.recorded();
        let towards =
            |target, runs| Alignment::new(network, recorded, target, ends.clone().take(runs));
        let needed = if self.case.align { self.count } else { TELLING_RUNS };
        let alignment = towards(target.unwrap_or(first), needed);
        // A theory that is still on its plateau is as near to one order as to another.
        let among_runs = towards(first, TELLING_RUNS).share_relabelled();
        self.labelling = Some(target.unwrap_or(first).to_vec());
        self.relabelled = alignment.share_relabelled().max(among_runs);
        self.alignment = self.case.align.then_some(alignment);
    }

    /// The number of runs.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The index and α of each record that the case reports.
    pub fn points(&self) -> impl Iterator<Item = (usize, f64)> {
        self.alphas.iter().copied().enumerate().skip(self.first_reported)
    }

    /// The recorded α nearest to `alpha` and the surviving runs' mean row there, if any survive.
    pub fn mean_near(&self, alpha: f64) -> Option<(f64, Vec<f64>)> {
        let point = nearest(&self.alphas, alpha);
        let mut total = vec![0.0; self.width()];
        let (mut buffer, mut count) = (Vec::new(), 0.0);
        for run in (0..self.count).filter(|&run| !self.has_diverged(run, point)) {
            total
                .iter_mut()
                .zip(self.recorded(run, point, &mut buffer))
                .for_each(|(total, value)| *total += value);
            count += 1.0;
        }
        (count > 0.0)
            .then(|| (self.alphas[point], total.iter().map(|total| total / count).collect()))
    }

    /// Fills `row` with a run's observables at a record, and tells whether the run is still alive.
    pub fn report(&self, run: usize, point: usize, row: &mut Vec<f64>) -> bool {
        let is_alive = !self.has_diverged(run, point);
        if is_alive {
            self.case.observables.report(
                self.recorded(run, point, &mut Vec::new()),
                self.alphas[point],
                row,
            );
        }
        is_alive
    }

    /// Fills `values` with one observable of a run at each of [`Self::points`]; NaN once it has diverged.
    pub fn trace(&self, run: usize, observable: usize, values: &mut [f64]) {
        let observables = &self.case.observables;
        let stored = (0..self.width()).find(|&it| observables.of_recorded(it) == observable);
        let (mut buffer, mut row) = (Vec::new(), Vec::new());
        for (value, (point, alpha)) in values.iter_mut().zip(self.points()) {
            *value = match (stored, &self.alignment) {
                _ if self.has_diverged(run, point) => f64::NAN,
                (Some(column), None) => self.raw(run, point)[column],
                (Some(column), Some(alignment)) => {
                    alignment.value(run, self.raw(run, point), column)
                }
                (None, _) => {
                    observables.report(self.recorded(run, point, &mut buffer), alpha, &mut row);
                    row[observable]
                }
            };
        }
    }

    /// Each observable at a record, by run; NaN where a run has diverged.
    pub(crate) fn columns(&self, point: usize) -> Vec<Vec<f64>> {
        let mut columns = vec![vec![f64::NAN; self.count]; self.case.observables.names().len()];
        let mut row = Vec::new();
        for run in 0..self.count {
            if self.report(run, point, &mut row) {
                columns.iter_mut().zip(&row).for_each(|(column, &value)| column[run] = value);
            }
        }
        columns
    }

    /// The mean and the standard deviation of each recorded quantity before any relabelling.
    pub(crate) fn raw_moments(&self, point: usize) -> (Vec<f64>, Vec<f64>) {
        let rows: Vec<&[f64]> = (0..self.count.min(TELLING_RUNS))
            .map(|run| self.raw(run, point))
            .filter(|row| !row[0].is_nan())
            .collect();
        let average = |term: &dyn Fn(&[f64]) -> f64| {
            rows.iter().map(|row| term(row)).sum::<f64>() / rows.len() as f64
        };
        (0..self.width())
            .map(|quantity| {
                let mean = average(&|row| row[quantity]);
                (mean, average(&|row| (row[quantity] - mean).powi(2)).sqrt())
            })
            .unzip()
    }

    fn width(&self) -> usize {
        self.case.observables.recorded().len()
    }

    fn has_diverged(&self, run: usize, point: usize) -> bool {
        self.raw(run, point)[0].is_nan()
    }

    fn raw(&self, run: usize, point: usize) -> &[f64] {
        &self.values[(run * self.alphas.len() + point) * self.width()..][..self.width()]
    }

    fn recorded<'b>(&'b self, run: usize, point: usize, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        let Some(alignment) = &self.alignment else { return self.raw(run, point) };
        alignment.relabel(run, self.raw(run, point), buffer);
        buffer
    }
}

/// The theory's recorded row at `alpha`, if it singles out an order of the units.
fn end_of_theory(case: &Case, prediction: Option<&Prediction>, alpha: f64) -> Option<Vec<f64>> {
    let row = prediction.filter(|it| it.trap.is_none())?.row(alpha).ok()?;
    let recorded =
        (0..case.observables.recorded().len()).map(|it| row[case.observables.of_recorded(it)]);
    recorded.map(|value| value.is_finite().then_some(value)).collect()
}
