//! Sets the statistics of the runs beside the theory, point by point.

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{Case, Observables, Quantity, Statistic};
use rayon::prelude::*;

use crate::audit::is_unmeasured;
use crate::range::nearest;
use crate::scatter::scatter;
use crate::{Cell, Expansion, Note, Prediction, Risk, Runs, Sample, Table};

/// The share of relabelled runs from which the start no longer decides where they go.
const UNDECIDED_SHARE: f64 = 0.05;

/// So many runs are kept for plots, which more would fill.
const SINGLE_RUNS: usize = 8;

/// The table of a case at N = `size`, from the theory's curve, the runs or both.
///
/// Runs are compared at the α of whole examples; the theory alone is given at the α asked for,
/// or at whole batches.
/// `risk` is that of each median's intervals.
pub fn tabulate(
    case: &Case,
    size: Option<usize>,
    prediction: Option<&Prediction>,
    runs: Option<&Runs<'_>>,
    risk: Risk,
) -> Table {
    let points: Vec<(usize, f64)> = match runs {
        Some(runs) => runs.points().collect(),
        None => case.theory_alphas().into_iter().enumerate().collect(),
    };
    let row = |&(point, alpha): &(usize, f64)| {
        let cell =
            |index| Cell { is_sampled: case.observables.is_sampled(index), ..Cell::default() };
        let mut cells = Vec::from_iter((0..case.observables.names().len()).map(cell));
        let diverged = runs.map_or(0, |runs| add_samples(&mut cells, runs, point, risk));
        if let Some(prediction) = prediction {
            add_theory(&mut cells, case, prediction, alpha);
        }
        if prediction.is_some() && runs.is_some() {
            mark_fast_variables(&mut cells, case, alpha);
        }
        mark_unresolved(&mut cells, case, alpha);
        (cells, diverged)
    };
    let (rows, diverged) = points.par_iter().map(row).unzip();
    let scatter_at = |&(point, _): &(usize, f64)| {
        let Some((means, spreads)) = runs.map(|runs| runs.raw_moments(point)) else { return 0.0 };
        scatter(case, &means, &spreads)
    };
    let mut scatter: Vec<f64> = points.par_iter().map(scatter_at).collect();
    let relabelled = runs.map_or(0.0, |runs| runs.relabelled);
    for row in 1..scatter.len() {
        scatter[row] = scatter[row].max(scatter[row - 1]);
    }
    let single_run = |runs: &Runs<'_>, run: usize| {
        let row = |&(point, _): &(usize, f64)| {
            let mut row = Vec::new();
            runs.report(run, point, &mut row).then_some(row)
        };
        points.iter().map_while(row).collect()
    };
    Table {
        single_runs: runs
            .iter()
            .flat_map(|runs| (0..runs.count.min(SINGLE_RUNS)).map(|run| single_run(runs, run)))
            .collect(),
        size,
        alphas: points.iter().map(|point| point.1).collect(),
        asked: points.iter().map(|point| case.alphas[nearest(&case.alphas, point.1)]).collect(),
        rows,
        runs: runs.map_or(0, |runs| runs.count as u64),
        diverged,
        scatter,
        is_undecided: relabelled >= UNDECIDED_SHARE
            || prediction.is_some_and(|prediction| prediction.trap.is_some()),
        is_measured: runs.is_some_and(|runs| runs.is_measured),
        engines_part: runs.and_then(|runs| runs.engines_part),
        round_off: 0.0,
        labelling: runs.and_then(|runs| runs.labelling.clone()),
        diffusion: None,
    }
}

impl Table {
    /// Adds the predicted bias and spread to each value of the theory that is resolved.
    pub fn add_expansion(&mut self, case: &Case, expansion: &Expansion) {
        let Some(size) = self.size else { return };
        let remedy = (case.could_have_paths() && self.runs == 0).then_some(Note::TakePaths);
        for (&alpha, cells) in self.alphas.iter().zip(&mut self.rows) {
            let cells = cells.iter_mut().enumerate();
            for (observable, cell) in cells.filter(|(_, cell)| cell.theory.is_some()) {
                match expansion.at(case, alpha, observable, size) {
                    Ok(_) | Err(Note::BeyondExpansion) if cell.is_unresolved() => {}
                    Ok((bias, spread)) => {
                        cell.predicted_bias = Some(bias);
                        cell.predicted_std = (!cell.is_sampled).then_some(spread);
                    }
                    Err(note) => cell.notes.extend([note].into_iter().chain(remedy.clone())),
                }
            }
        }
    }
}

/// Returns the number of runs that have diverged.
fn add_samples(cells: &mut [Cell], runs: &Runs<'_>, point: usize, risk: Risk) -> u64 {
    let mut columns = runs.columns(point);
    let alive = columns[Observables::EPS_G].iter().filter(|value| !value.is_nan()).count();
    columns.iter_mut().for_each(|column| column.retain(|value| value.is_finite()));
    let observables = &runs.case.observables;
    for (index, (cell, column)) in cells.iter_mut().zip(&mut columns).enumerate() {
        let rests_on = |is_it: fn(Quantity) -> bool| {
            runs.is_measured
                && observables.sources(index).any(|it| observables.quantity(it).is_some_and(is_it))
        };
        if rests_on(|it| it == Quantity::EpsG) {
            cell.is_sampled = true;
            cell.notes.push(Note::Measured);
        }
        if alive == 0 && runs.count > 0 {
            cell.notes.push(Note::AllDiverged);
        } else if rests_on(is_unmeasured) {
            cell.notes.push(Note::Unmeasured);
        } else if column.len() < alive {
            cell.notes.push(Note::NotFinite((alive - column.len()) as u64));
        }
        if (runs.count as u64) < runs.case.simulation.runs {
            cell.notes.push(Note::Partial);
        }
        cell.sample = Sample::new(column, risk);
    }
    (runs.count - alive) as u64
}

fn add_theory(cells: &mut [Cell], case: &Case, prediction: &Prediction, alpha: f64) {
    for (observable, cell) in cells.iter_mut().enumerate() {
        match prediction.value(case, alpha, observable) {
            Ok(value) => {
                cell.theory = Some(value);
                cell.theory_error = prediction.error(alpha, observable);
                cell.notes.extend(prediction.approximation.map(|_| Note::Approximate));
            }
            Err(gap) => cell.notes.push(Note::NoTheory(gap)),
        }
    }
}

/// The theory gives the mean over a fast variable's stationary law, and nothing else about that law.
fn mark_fast_variables(cells: &mut [Cell], case: &Case, alpha: f64) {
    if !case.dynamics.two_layer().is_some_and(TwoLayer::has_fast_variables) {
        return;
    }
    let observables = &case.observables;
    for (index, cell) in cells.iter_mut().enumerate() {
        let is_plain_mean =
            case.check.statistic == Statistic::Mean && !observables.is_derived(index);
        if alpha == 0.0 {
            cell.notes.push(Note::FastStart);
        } else if !is_plain_mean
            && case.theory.file.is_none()
            && observables.follows_fast_variable(index)
        {
            let reason = "the theory takes a fast variable at its mean, \
                          which gives neither a median nor a nonlinear function of it";
            cell.notes.push(Note::Caveat(reason));
        }
    }
}

/// Marks what follows ε_g, where both the theory and the runs put it below the resolution.
pub(crate) fn mark_unresolved(cells: &mut [Cell], case: &Case, alpha: f64) {
    let observables = &case.observables;
    let eps_g = &cells[Observables::EPS_G];
    let (statistic, resolution) = (case.check.statistic, observables.resolution());
    let of_theory = eps_g.reference(statistic);
    let of_runs = eps_g.sample.map(|sample| sample.estimate(statistic).value);
    for (index, cell) in cells.iter_mut().enumerate() {
        // The columns of a user's table need not fit together, so each speaks for itself if it can.
        let own = cell.reference(statistic);
        let of_theory = if observables.is_derived(index) { of_theory.or(own) } else { own };
        let largest = of_theory.into_iter().chain(of_runs).map(f64::abs).reduce(f64::max);
        if largest.is_some_and(|largest| largest < resolution)
            && observables.follows_eps_g(index, alpha)
        {
            cell.notes.push(Note::Unresolved);
        }
    }
}
