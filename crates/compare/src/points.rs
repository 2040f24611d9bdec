//! Tests each point of a table.

use orderpar_model::{Case, Init, Statistic};

use crate::claim::Curves;
use crate::equivalence::{Claim, Errors, Evidence};
use crate::finite_size::FiniteSize;
use crate::prediction::is_in_window;
use crate::scatter::magnitudes;
use crate::{Coverage, Note, Prediction, Range, Risk, Table, Test, Verdict};

/// The relative error that double precision leaves in an order parameter, in the theory or in a run.
const ROUND_OFF: f64 = 1e-12;

/// The observables of `check.observables`, and then the extras: the other columns of the user's table.
pub(crate) fn tested_observables(case: &Case) -> Vec<usize> {
    let asked = &case.check.observables;
    let curves = case.theory.file.iter().flatten().enumerate();
    let extras = curves.filter(|(index, curve)| curve.is_some() && !asked.contains(index));
    asked.iter().copied().chain(extras.map(|(index, _)| index)).collect()
}

/// Leaves a test in each cell that can have one, and counts those that were asked for.
pub(crate) fn test_points(
    case: &Case,
    prediction: &Prediction,
    table: &mut Table,
    risk: Risk,
) -> Coverage {
    let blurs = Vec::from_iter((0..table.alphas.len()).map(|row| Blur::at(case, table, row)));
    let mut coverage = Coverage::default();
    for observable in tested_observables(case) {
        let curves = Curves::new(case, prediction, table, observable);
        let is_asked = case.check.observables.contains(&observable);
        for (row, blur) in blurs.iter().enumerate() {
            let alpha = table.alphas[row];
            if !is_in_window(case, alpha) {
                table.rows[row][observable].notes.push(Note::OutsideRange);
                coverage.points_outside_range += usize::from(is_asked);
                continue;
            }
            test_point((case, prediction), &curves, table, (row, observable), blur, risk);
            if is_asked {
                coverage.count(alpha, &table.rows[row][observable]);
            }
        }
    }
    coverage
}

/// What the arithmetic leaves uncertain in each observable of a row.
struct Blur {
    /// In double precision, which is the floor of the band.
    floor: Vec<f64>,
    /// Through the part of the training that was done in single precision.
    mixed: Vec<f64>,
}

impl Blur {
    fn at(case: &Case, table: &Table, row: usize) -> Self {
        let (observables, alpha) = (&case.observables, table.alphas[row]);
        let means = table.rows[row].iter().map(|cell| cell.sample.map_or(0.0, |it| it.mean));
        let recorded = observables.recorded_in(&Vec::from_iter(means));
        let sizes = magnitudes(case, &recorded);
        let carried = |relative: f64, of_errors: f64| {
            let errors = sizes.iter().map(|size| size.map_or(of_errors, |size| relative * size));
            let carried = observables.carry(&recorded, alpha, &Vec::from_iter(errors));
            carried.into_iter().map(|it| if it.is_finite() { it } else { 0.0 }).collect()
        };
        // An engine takes single precision only where that cannot show in ε_g.
        let mixed = carried(if alpha > 0.0 { table.round_off } else { 0.0 }, 0.0);
        Self { floor: carried(ROUND_OFF, observables.resolution()), mixed }
    }
}

fn test_point(
    (case, prediction): (&Case, &Prediction),
    curves: &Curves<'_>,
    table: &mut Table,
    (row, observable): (usize, usize),
    blur: &Blur,
    risk: Risk,
) {
    let (alpha, cell, statistic) =
        (table.alphas[row], &table.rows[row][observable], case.check.statistic);
    let (None, Some(theory), Some(sample)) =
        (cell.obstacle(), cell.reference(statistic), cell.sample)
    else {
        return;
    };
    let finite_size = FiniteSize::at(case, prediction, table, (row, observable));
    let scattering = finite_size.note(table, row);
    let is_excused = scattering.is_some() || cell.has_caveat() || table.diverged[row] > 0;
    let is_biased = statistic == Statistic::Mean && !cell.has_paths();
    let numerical = prediction.error(alpha, observable).unwrap_or(0.0);
    let paths = table.diffusion.as_ref().and_then(|it| it.at(alpha, observable));
    let claim = Claim {
        theory,
        bias: cell.predicted_bias.filter(|_| is_biased).unwrap_or(0.0),
        tolerance: curves.tolerance(alpha, theory, blur.floor[observable]),
        errors: Errors {
            paths: paths.map_or(0.0, |it| it.standard_error),
            steps: paths.map_or(0.0, |it| it.step_error),
            left_out: if paths.is_some() && alpha > 0.0 {
                theory.abs() * share_left_out(case, table.size.unwrap_or(1))
            } else {
                0.0
            },
            interpolation: curves.interpolation_error(alpha),
            numerical: numerical + blur.mixed[observable],
        },
        leeway: if is_excused { Range::EVERYTHING } else { finite_size.leeway },
    };
    let test = Test::new(&claim, &Evidence::new(&sample, statistic, risk));
    let cell = &mut table.rows[row][observable];
    // The interval holds the round-off once, and the runs' centre is off by up to as much again.
    let is_blurred = test.band.widened(2.0 * blur.mixed[observable]).contains(test.interval);
    if test.verdict != Verdict::Agree && is_blurred {
        return cell.notes.push(Note::RoundOff);
    }
    // No share of zero holds a chance overlap, and nothing has been learnt yet.
    let is_drawn = alpha == 0.0 && case.dynamics.init == Init::Random;
    if test.verdict == Verdict::Inconclusive && is_drawn && cell.theory == Some(0.0) {
        return cell.notes.push(Note::ChanceStart);
    }
    cell.notes.extend(scattering.filter(|_| test.verdict != Verdict::Agree));
    (cell.test, cell.is_built_in) = (Some(Box::new(test)), curves.is_built_in(alpha));
}

/// The terms of order 1/N that the paths leave out, as a share of a value at N = `size`. They come from the few of the N directions
/// that the weight vectors span. For erf units they are 0.6/N of ε_g with two vectors, and 3/N with four.
pub fn share_left_out(case: &Case, size: usize) -> f64 {
    let vectors = case.dynamics.two_layer().map_or(2, |it| it.students() + it.teachers());
    vectors as f64 / size as f64
}

/// An extra column need not be decided, so only its plain misses stay.
pub(crate) fn drop_undecided_extras(case: &Case, table: &mut Table) {
    for &observable in &tested_observables(case)[case.check.observables.len()..] {
        for cell in table.rows.iter_mut().map(|cells| &mut cells[observable]) {
            let is_finite_size = cell.notes.iter().any(Note::is_finite_size);
            if cell.test.take_if(|test| !test.is_plain_miss || is_finite_size).is_some() {
                cell.notes.push(Note::NotAsked);
            }
        }
    }
}
