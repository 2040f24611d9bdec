//! Holds a gap against a control: a small ensemble at a much larger N.
//!
//! An effect of finite size shrinks as N grows, whatever its cause, and the error of a wrong theory
//! does not.

use orderpar_model::Case;

use crate::diffusion::STANDARD_ERRORS;
use crate::finite_size::FiniteSize;
use crate::{Estimate, Note, Prediction, Table, Verdict};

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
            let gap = cell.test.as_ref()?.observed - cell.reference(case.check.statistic)?;
            if stays(case, prediction, &larger, (row, observable), gap, least_share) {
                has_stayed = true;
            } else {
                cell.test.as_mut()?.verdict = Verdict::Inconclusive;
                cell.notes.push(Note::Shrinks(size));
            }
        }
        if has_stayed {
            return Some(size);
        }
    }
    None
}

/// Whether the `larger` networks keep more than the `least_share` of a `gap`,
/// and more than their own finite size explains.
fn stays(
    case: &Case,
    prediction: &Prediction,
    larger: &Table,
    (row, observable): (usize, usize),
    gap: f64,
    least_share: f64,
) -> bool {
    let cell = &larger.rows[row][observable];
    let reference =
        cell.reference(case.check.statistic).filter(|_| cell.has_paths() == case.has_paths());
    let (Some(theory), Some(sample)) = (reference, cell.sample) else { return true };
    let Estimate { value: centre, error } = sample.estimate(case.check.statistic);
    let finite_size = FiniteSize::at(case, prediction, larger, (row, observable));
    (centre - theory) / gap > least_share
        && (centre - theory).abs() > STANDARD_ERRORS * error
        && finite_size.note(larger, row).is_none()
        && !finite_size.leeway.holds(centre)
}
