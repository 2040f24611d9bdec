//! Finds a band that a user's table has made too wide to test anything.
//!
//! The band allows for the tolerance in α, so it is wide wherever the curve is steep. That is right
//! for a true curve, and would let a table with spikes agree with anything. The runs and the
//! built-in theory show how steep the true curve is.

use orderpar_model::Case;

use crate::equivalence::half_width;
use crate::prediction::is_in_window;
use crate::{Prediction, Table};

/// How many times further than the tolerance, and than the true curve, a table may move within the
/// tolerance in α. A tail whose exponent is twice too large still passes, and is judged as it is.
const FAR_WIDER: f64 = 3.0;

/// Whether the table moves so far around any of `points` that only a steep true curve excuses it.
pub fn has_wide_band(case: &Case, table: &Prediction, points: &[f64]) -> bool {
    let is_wide_at = |&alpha: &f64| {
        let mut judged = case.check.observables.iter();
        judged.any(|&observable| moves_further(case, table, (alpha, observable), 0.0))
    };
    points.iter().filter(|&&alpha| is_in_window(case, alpha)).any(is_wide_at)
}

/// Whether the band at a point is far wider than both the tolerance and the true curve make it.
pub(crate) fn is_jagged(
    case: &Case,
    prediction: &Prediction,
    table: &Table,
    (row, observable): (usize, usize),
) -> bool {
    if case.theory.file.is_none() {
        return false;
    }
    let point = (table.alphas[row], observable);
    let of_theory = prediction.built_in.as_ref().map_or(0.0, |it| movement(case, it, point));
    let of_runs = movement_of_runs(case, table, (row, observable));
    moves_further(case, prediction, point, of_theory.max(of_runs))
}

fn moves_further(case: &Case, table: &Prediction, point: (f64, usize), credible: f64) -> bool {
    table.value(case, point.0, point.1).is_ok_and(|value| {
        movement(case, table, point) > FAR_WIDER * credible.max(half_width(&case.check, value))
    })
}

/// The most that a curve changes within the tolerance in α.
fn movement(case: &Case, curve: &Prediction, (alpha, observable): (f64, usize)) -> f64 {
    let value = curve.row(alpha).map_or(f64::NAN, |row| row[observable]);
    let nearby = curve.nearby(case, alpha, observable).into_iter();
    nearby.map(|near| (near - value).abs()).fold(0.0, f64::max)
}

/// The same for the runs, from the records on either side. Positive values change geometrically.
fn movement_of_runs(case: &Case, table: &Table, (row, observable): (usize, usize)) -> f64 {
    let centre = |row: usize| {
        let sample = table.rows.get(row)?[observable].sample?;
        Some((table.alphas[row], sample.estimate(case.check.statistic).value))
    };
    let Some((alpha, value)) = centre(row) else { return 0.0 };
    let towards = |(other_alpha, other): (f64, f64)| {
        let share = case.check.tolerance * alpha / (other_alpha - alpha).abs();
        if value > 0.0 && other > 0.0 {
            (value * (other / value).powf(share) - value).abs()
        } else {
            share * (other - value).abs()
        }
    };
    let neighbours = [row.checked_sub(1), Some(row + 1)].into_iter().flatten();
    neighbours.filter_map(centre).map(towards).fold(0.0, f64::max)
}
