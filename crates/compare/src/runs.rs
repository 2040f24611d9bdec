//! The records of an ensemble, read as reported rows.

use std::sync::Arc;

use ndarray::Array2;
use orderpar_model::Case;

use crate::align::{Alignment, in_order_of_teacher, past_a_symmetry};
use crate::audit::{formula_fails, is_doubtful, is_unmeasured};
use crate::pooling::first_difference;
use crate::range::nearest;
use crate::{Prediction, Table};

/// This many runs show whether an ensemble has split or scattered.
const TELLING_RUNS: usize = 500;

/// The runs of one case at one N, in the order of their indices.
#[derive(Debug, Clone)]
pub struct Runs<'a> {
    pub(crate) case: &'a Case,
    size: usize,
    pub(crate) count: usize,
    /// The α of each record, from zero.
    pub(crate) alphas: Vec<f64>,
    /// The first record that the case reports.
    pub(crate) first_reported: usize,
    /// For each run, its rows, which are NaN from where it has diverged, and any measured ε_g.
    values: Arc<Vec<f64>>,
    run_length: usize,
    alignment: Option<Alignment>,
    /// The share of runs that end with their units in another order than the theory's, or the first run's.
    pub(crate) relabelled: f64,
    /// The R whose order of the units they are matched to.
    pub(crate) labelling: Option<Array2<f64>>,
    /// Whether ε_g is the measured one, since its formula has failed the audit.
    pub(crate) is_measured: bool,
    /// The first α at which the runs of two engines do not have one law.
    pub(crate) engines_part: Option<f64>,
}

impl<'a> Runs<'a> {
    /// Takes as many runs at N = `size` from `values` as the case asks for and there are.
    /// Their hidden units are not yet matched.
    pub fn new(case: &'a Case, size: usize, values: Arc<Vec<f64>>) -> Self {
        let mut runs = Self::recorded_at(case, size, values);
        let first = (case.simulation.runs - case.simulation.pooled_runs) as usize;
        let shape = (first, runs.count, runs.alphas.len());
        let parting = first_difference(case, shape, &|run, point| runs.raw(run, point));
        runs.engines_part = parting.map(|point| runs.alphas[point]);
        let pair = |run, point| [runs.raw(run, point)[0], runs.measured(run, point)];
        let fails = |audit| formula_fails(case, audit, (runs.count, runs.alphas.len()), &pair);
        let is_known = || (0..runs.count).any(|run| runs.measured(run, 0).is_finite());
        if is_doubtful(case, size) && is_known() || case.ensemble(size).audit().is_some_and(fails) {
            runs.take_measured_errors();
        }
        runs
    }

    /// Whether some runs end with their hidden units in another order than the first.
    pub fn differ_in_order(&self) -> bool {
        let last = self.alphas.len() - 1;
        let first =
            self.first_end(last).and_then(|first| self.alignment(&first, last, TELLING_RUNS));
        first.is_some_and(|it| it.share_relabelled() > 0.0)
    }

    /// Matches the hidden units to those at the end of `prediction`. If that singles out no order, student
    /// i goes with teacher i.
    #[must_use]
    pub fn matched_to(mut self, prediction: Option<&Prediction>) -> Self {
        let last = self.alphas.len() - 1;
        let target = self.target(prediction, last);
        self.match_units(target, last);
        self
    }

    /// Some of the runs that `table` is of, to [`Self::trace`] an `observable` in.
    pub fn part_of(case: &'a Case, table: &Table, values: Vec<f64>, observable: usize) -> Self {
        let size = table.size.expect("a table of runs has an N");
        let mut runs = Self::recorded_at(case, size, Arc::new(values));
        let observables = &case.observables;
        let is_error = |it| observables.quantity(it).is_some_and(|it| it.is_generalization_error());
        if case.align && !observables.sources(observable).all(is_error) {
            runs.match_units(table.labelling.clone(), runs.alphas.len() - 1);
        }
        if table.is_measured {
            runs.take_measured_errors();
        }
        runs
    }

    fn recorded_at(case: &'a Case, size: usize, values: Arc<Vec<f64>>) -> Self {
        let ensemble = case.ensemble(size);
        let mut runs =
            Self::unmatched((case, size), ensemble.alphas(), values, ensemble.run_length());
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
        let length = alphas.len() * case.observables.recorded().len();
        let mut paths = Self::unmatched(
            (case, table.size.unwrap_or(usize::MAX)),
            alphas.to_vec(),
            Arc::new(values),
            length,
        );
        let last = nearest(alphas, table.alphas[table.alphas.len() - 1]);
        let target = table.labelling.clone().or_else(|| paths.target(Some(prediction), last));
        paths.match_units(target, last);
        paths
    }

    fn unmatched(
        (case, size): (&'a Case, usize),
        alphas: Vec<f64>,
        values: Arc<Vec<f64>>,
        run_length: usize,
    ) -> Self {
        Self {
            case,
            size,
            count: values.len() / run_length,
            alphas,
            first_reported: 0,
            values,
            run_length,
            alignment: None,
            relabelled: 0.0,
            labelling: None,
            is_measured: false,
            engines_part: None,
        }
    }

    /// Puts the measured ε_g in the place of the formula's, and takes out the errors that have none. A
    /// run that was stored without one gets the mean of the others.
    fn take_measured_errors(&mut self) {
        let (recorded, width) = (self.case.observables.recorded(), self.width());
        for point in 0..self.alphas.len() {
            let measured = Vec::from_iter((0..self.count).map(|run| self.measured(run, point)));
            let known = || measured.iter().filter(|it| it.is_finite());
            let mean =
                Some(known().sum::<f64>() / known().count() as f64).filter(|it| it.is_finite());
            let runs = Arc::make_mut(&mut self.values).chunks_mut(self.run_length);
            for (values, &own) in runs.zip(&measured).filter(|it| !it.0[point * width].is_nan()) {
                let row = &mut values[point * width..][..width];
                row[0] = if own.is_finite() { own } else { mean.unwrap_or(row[0]) };
                let others = row.iter_mut().zip(recorded).filter(|it| is_unmeasured(*it.1));
                others.for_each(|(value, _)| *value = f64::NAN);
            }
        }
        self.is_measured = true;
    }

    /// The R that the runs are to be near at their `last` record.
    fn target(&self, prediction: Option<&Prediction>, last: usize) -> Option<Array2<f64>> {
        let network = self.case.dynamics.two_layer()?;
        let of_theory = |prediction: &Prediction| {
            let row = prediction.row(self.alphas[last]).ok()?;
            let overlaps = overlaps_in(self.case, &self.case.observables.recorded_in(row))?;
            let limit = Some(overlaps).filter(|it| it.iter().all(|it| it.is_finite()))?;
            match prediction.trap {
                None => Some(limit),
                Some(_) => Some(past_a_symmetry(network, &limit, &self.first_end(last)?)),
            }
        };
        let told =
            prediction.and_then(|it| of_theory(it).or_else(|| of_theory(it.built_in.as_ref()?)));
        told.or_else(|| match self.differ_in_order() || prediction.is_some() {
            true => Some(in_order_of_teacher(network, &self.first_end(last)?)),
            false => self.first_end(last),
        })
    }

    /// The R of the first run that is alive at its `last` record.
    fn first_end(&self, last: usize) -> Option<Array2<f64>> {
        let alive = (0..self.count).find(|&run| !self.has_diverged(run, last))?;
        overlaps_in(self.case, self.raw(alive, last))
    }

    /// The relabelling of each of the first `runs` towards `target` at its `last` record.
    fn alignment(&self, target: &Array2<f64>, last: usize, runs: usize) -> Option<Alignment> {
        let ends = (0..self.count.min(runs)).map(|run| self.raw(run, last));
        let recorded = self.case.observables.recorded();
        Some(Alignment::new((self.case.dynamics.two_layer()?, self.size), recorded, target, ends))
    }

    /// Finds each run's relabelling towards `target` at its `last` record, and keeps it if asked to.
    fn match_units(&mut self, target: Option<Array2<f64>>, last: usize) {
        let needed = if self.case.align { self.count } else { TELLING_RUNS };
        let alignment = target.as_ref().and_then(|target| self.alignment(target, last, needed));
        // A theory that is still on its plateau is as near to one order as to another.
        let among_runs =
            self.first_end(last).and_then(|it| self.alignment(&it, last, TELLING_RUNS));
        let shares = alignment.iter().chain(&among_runs).map(Alignment::share_relabelled);
        (self.relabelled, self.labelling) = (shares.fold(0.0, f64::max), target);
        self.alignment = alignment.filter(|it| self.case.align && it.share_relabelled() > 0.0);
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
        &self.values[run * self.run_length + point * self.width()..][..self.width()]
    }

    /// The ε_g that an audited run has measured.
    fn measured(&self, run: usize, point: usize) -> f64 {
        self.values[(run + 1) * self.run_length - self.alphas.len() + point]
    }

    fn recorded<'b>(&'b self, run: usize, point: usize, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        let Some(alignment) = &self.alignment else { return self.raw(run, point) };
        alignment.relabel(run, self.raw(run, point), buffer);
        buffer
    }
}

/// The R in a `recorded` row of two layers.
fn overlaps_in(case: &Case, recorded: &[f64]) -> Option<Array2<f64>> {
    let mut state = case.dynamics.two_layer()?.student.clone();
    state.read(case.observables.recorded(), recorded);
    Some(state.r)
}
