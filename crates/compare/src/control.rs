//! Holds a gap against a control: a small ensemble at a much larger N.
//!
//! An effect of finite size shrinks as N grows, whatever its cause, and the error of a wrong theory
//! does not. The built-in theory is never rejected without that evidence.

use orderpar_model::Case;

use crate::equivalence::STANDARD_ERRORS;
use crate::finite_size::FiniteSize;
use crate::{Cell, Estimate, Note, Prediction, Table, Verdict};

/// The least factor on N that is worth a control. It halves even an effect of order 1/√N.
pub const LEAST_CONTROL_FACTOR: usize = 4;

/// Gives a table of a case and its theory at a larger N for the α that it is given, or else why there
/// can be none.
pub type Control<'a> = &'a dyn Fn(&Case, &Prediction, &[f64]) -> Result<Table, &'static str>;

/// Withdraws each `disagree` of `table` that a control does not bear out, and returns the N of the
/// control in which a gap stayed.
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
    let (first_row, size) = (points.first()?.0, table.size?);
    let (earliest, later) = points.split_at(points.partition_point(|point| point.0 == first_row));
    for points in [earliest, later] {
        let larger = control(case, prediction, &table.alphas[..=points.last()?.0]);
        let mut stayed_at = None;
        for &(row, observable) in points {
            let cell = &mut table.rows[row][observable];
            let doubt = match &larger {
                Ok(larger) => doubt((case, prediction), (cell, size), larger, (row, observable)),
                Err(reason) => cell.is_built_in.then_some(Note::NoControl(reason)),
            };
            match doubt {
                None => stayed_at = larger.as_ref().ok().and_then(|it| it.size),
                Some(note) => {
                    cell.test.as_mut()?.verdict = Verdict::Inconclusive;
                    cell.notes.push(note);
                }
            }
        }
        if stayed_at.is_some() {
            return stayed_at;
        }
    }
    None
}

/// Why the gap in `cell`, at N = `size`, may be one of finite size, by what the `larger` networks show.
fn doubt(
    (case, prediction): (&Case, &Prediction),
    (cell, size): (&Cell, usize),
    larger: &Table,
    (row, observable): (usize, usize),
) -> Option<Note> {
    let (statistic, test, larger_size) = (case.check.statistic, cell.test.as_ref()?, larger.size?);
    let other = &larger.rows[row][observable];
    let reference = other.reference(statistic).filter(|_| other.has_paths() == case.has_paths());
    let finite_size = FiniteSize::at(case, prediction, larger, (row, observable));
    let (Some(theory), Some(sample)) = (reference, other.sample) else {
        return cell.is_built_in.then_some(Note::ShortOfLimit(larger_size));
    };
    if finite_size.note(larger, row).is_some() {
        return Some(Note::ShortOfLimit(larger_size));
    }
    let Estimate { value: centre, error } = sample.estimate(statistic);
    // Midway, on a logarithmic scale, between an effect of order 1/√N and one that stays.
    let least_share = (size as f64 / larger_size as f64).powf(0.25).max(0.5);
    let share = (centre - theory) / (test.observed - cell.reference(statistic)?);
    let stays = share > least_share
        && (centre - theory).abs() > STANDARD_ERRORS * error + test.errors.interpolation
        && !finite_size.leeway.holds(centre);
    // Runs that move away as N grows have not come to their limit either.
    let has_grown = cell.is_built_in && share * least_share > 1.0;
    match stays {
        true => has_grown.then_some(Note::ShortOfLimit(larger_size)),
        false => Some(Note::Shrinks(larger_size)),
    }
}
