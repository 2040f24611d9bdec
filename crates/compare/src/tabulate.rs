//! Sets the statistics of the runs beside the theory, point by point.

use std::sync::Arc;

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{Case, Observables, Statistic};
use rayon::prelude::*;

use crate::scatter::scatter;
use crate::{Cell, Note, Prediction, Runs, Sample, Table};

/// The scatter of the runs from which they count as leaving a plateau.
const DEPARTURE_SCATTER: f64 = 0.1;

/// The share of relabelled runs from which the start no longer decides where they go.
const UNDECIDED_SHARE: f64 = 0.05;

/// The table of a case at N = `size`, from the theory, the runs or both.
///
/// Runs are compared at the α of whole examples; the theory alone is given at the α asked for.
/// `miss_chance` is that of each median's interval.
pub fn tabulate(
    case: &Case,
    size: Option<usize>,
    prediction: Option<&Prediction>,
    runs: Option<&Runs<'_>>,
    miss_chance: f64,
) -> Table {
    let points: Vec<(usize, f64)> = match runs {
        Some(runs) => runs.points().collect(),
        None => case.alphas.iter().copied().enumerate().collect(),
    };
    let row = |&(point, alpha): &(usize, f64)| {
        let mut cells = vec![Cell::default(); case.observables.names().len()];
        let diverged = runs.map_or(0, |runs| add_samples(&mut cells, runs, point, miss_chance));
        if let Some(prediction) = prediction {
            add_theory(&mut cells, case, prediction, alpha, size);
        }
        if prediction.is_some() && runs.is_some() {
            mark_fast_variables(&mut cells, case, alpha);
        }
        mark_unresolved(&mut cells, case, alpha);
        (cells, diverged)
    };
    let (rows, diverged) = points.par_iter().map(row).unzip();
    let is_trapped = prediction.is_some_and(|prediction| prediction.trap.is_some());
    let undecided = runs.filter(|runs| is_trapped || runs.relabelled >= UNDECIDED_SHARE);
    Table {
        size,
        alphas: points.iter().map(|point| point.1).collect(),
        rows,
        runs: runs.map_or(0, |runs| runs.count as u64),
        diverged,
        departure: undecided.and_then(departure),
        is_mixed: !case.align
            && runs.is_some_and(|runs| {
                runs.relabelled > 0.0 && has_scattered(runs, runs.alphas.len() - 1)
            }),
    }
}

/// Returns the number of runs that have diverged.
fn add_samples(cells: &mut [Cell], runs: &Runs<'_>, point: usize, miss_chance: f64) -> u64 {
    let mut columns: Vec<Vec<f64>> = cells.iter().map(|_| Vec::with_capacity(runs.count)).collect();
    let (mut row, mut alive) = (Vec::new(), 0);
    for run in 0..runs.count {
        if runs.report(run, point, &mut row) {
            alive += 1;
            let finite = columns.iter_mut().zip(&row).filter(|(_, value)| value.is_finite());
            finite.for_each(|(column, &value)| column.push(value));
        }
    }
    for (cell, column) in cells.iter_mut().zip(&mut columns) {
        if alive == 0 && runs.count > 0 {
            cell.notes.push(Note::AllDiverged);
        } else if column.len() < alive {
            cell.notes.push(Note::NotFinite((alive - column.len()) as u64));
        }
        if (runs.count as u64) < runs.case.simulation.runs {
            cell.notes.push(Note::Partial);
        }
        cell.sample = Sample::new(column, miss_chance);
    }
    (runs.count - alive) as u64
}

fn add_theory(
    cells: &mut [Cell],
    case: &Case,
    prediction: &Prediction,
    alpha: f64,
    size: Option<usize>,
) {
    for (observable, cell) in cells.iter_mut().enumerate() {
        match prediction.value(alpha, observable) {
            Ok(value) => cell.theory = Some(value),
            Err(reason) => {
                cell.notes.push(Note::NoTheory(Arc::clone(reason)));
                continue;
            }
        }
        cell.theory_error = prediction.error(alpha, observable);
        if let (Some(expansion), Some(size)) = (&prediction.expansion, size) {
            match expansion.at(case, alpha, observable, size) {
                Ok((bias, std)) => {
                    (cell.predicted_bias, cell.predicted_std) = (Some(bias), Some(std))
                }
                Err(note) => cell.notes.push(note),
            }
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
            cell.notes.push(Note::Caveat(reason.into()));
        }
    }
}

fn mark_unresolved(cells: &mut [Cell], case: &Case, alpha: f64) {
    let eps_g = &cells[Observables::EPS_G];
    let centre = eps_g.sample.map(|sample| sample.estimate(case.check.statistic).value);
    if [eps_g.theory, centre].into_iter().flatten().any(|value| value < case.dynamics.resolution())
    {
        for (_, cell) in cells
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| case.observables.follows_eps_g(*index, alpha))
        {
            cell.notes.retain(|note| *note != Note::BeyondExpansion);
            cell.notes.push(Note::Unresolved);
            (cell.predicted_bias, cell.predicted_std) = (None, None);
        }
    }
}

fn departure(runs: &Runs<'_>) -> Option<f64> {
    (1..runs.alphas.len()).find(|&point| has_scattered(runs, point)).map(|point| runs.alphas[point])
}

fn has_scattered(runs: &Runs<'_>, point: usize) -> bool {
    let (means, spreads) = runs.raw_moments(point);
    scatter(runs.case, &means, &spreads) > DEPARTURE_SCATTER
}
