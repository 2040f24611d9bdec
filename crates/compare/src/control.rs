//! Holds a gap against a control: a small ensemble at a much larger N.
//!
//! An effect of finite size shrinks as N grows, whatever its cause, and the error of a wrong theory
//! does not.

use orderpar_model::Case;

use crate::finite_size::FiniteSize;
use crate::{Note, Prediction, Table, Verdict};

/// The least factor on N that is worth a control. It halves even an effect of order 1/√N.
pub const LEAST_CONTROL_FACTOR: usize = 4;

/// Gives a table at a larger N for the α that it is given, if that can be afforded.
pub type Control<'a> = &'a mut dyn FnMut(&[f64]) -> Option<Table>;

/// Withdraws each `disagree` of `table` whose gap shrinks in a control, and returns the N of the
/// control in which one stayed.
pub(crate) fn confirm(
    case: &Case,
    prediction: &Prediction,
    table: &mut Table,
    control: Control<'_>,
) -> Option<usize> {
    let disagreeing = table.tests().filter(|(.., test)| test.verdict == Verdict::Disagree);
    let points: Vec<(usize, usize)> =
        disagreeing.map(|(alpha, observable, ..)| (table.nearest(alpha), observable)).collect();
    // One gap that stays is enough, and the earliest is the cheapest to reach.
    let first_row = points.first()?.0;
    let (earliest, later) = points.split_at(points.partition_point(|point| point.0 == first_row));
    for points in [earliest, later] {
        let larger = control(&table.alphas[..=points.last()?.0])?;
        let size = larger.size?;
        // Midway, on a logarithmic scale, between an effect of order 1/√N and one that stays.
        let least_share = (table.size? as f64 / size as f64).powf(0.25).max(0.5);
        let mut has_stayed = false;
        for &(row, observable) in points {
            let cell = &mut table.rows[row][observable];
            let test = cell.test.as_mut()?;
            if stays(case, prediction, &larger, (row, observable), test.observed, least_share) {
                has_stayed = true;
            } else {
                test.verdict = Verdict::Inconclusive;
                cell.notes.push(Note::Shrinks(size));
            }
        }
        if has_stayed {
            return Some(size);
        }
    }
    None
}

/// Whether the `larger` networks keep more than the `least_share` of the gap to a centre that was `observed`,
/// and more than their own finite size explains.
fn stays(
    case: &Case,
    prediction: &Prediction,
    larger: &Table,
    (row, observable): (usize, usize),
    observed: f64,
    least_share: f64,
) -> bool {
    let cell = &larger.rows[row][observable];
    let (Some(theory), Some(sample)) = (cell.theory, cell.sample) else { return true };
    let centre = sample.estimate(case.check.statistic).value;
    let finite_size = FiniteSize::at(case, prediction, larger, (row, observable));
    (centre - theory) / (observed - theory) > least_share
        && finite_size.note(larger, row).is_none()
        && !finite_size.leeway.holds(centre)
}
