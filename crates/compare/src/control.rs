//! Holds a gap against a control: a small ensemble at a much larger N, or what takes its place.
//!
//! An effect of finite size shrinks as N grows, whatever its cause, and the error of a wrong theory
//! does not. The built-in theory is never rejected without that evidence.

use orderpar_math::linalg::dot;
use orderpar_model::Case;
use orderpar_model::two_layer::Rows;

use crate::equivalence::STANDARD_ERRORS;
use crate::finite_size::FiniteSize;
use crate::{Cell, Contrast, Estimate, Note, Prediction, Table, Verdict};

/// The least factor on N that is worth a control. It halves even an effect of order 1/√N.
pub const LEAST_CONTROL_FACTOR: usize = 4;

/// Gives a table of a control for the α that it is given, or else why there can be none. Unless only its N
/// differs, its theory is the built-in one.
pub type Control<'a> =
    &'a dyn Fn(&Case, &Prediction, &[f64]) -> Result<(Table, Contrast), &'static str>;

/// Withdraws each `disagree` of `table` that a control does not bear out, and says what the control has shown
/// if a gap counts.
pub(crate) fn confirm(
    case: &Case,
    prediction: &Prediction,
    table: &mut Table,
    control: Control<'_>,
) -> Option<String> {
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
                None => stayed_at = larger.as_ref().ok().map(|it| it.1),
                Some(note) => {
                    cell.test.as_mut()?.verdict = Verdict::Inconclusive;
                    cell.notes.push(note);
                }
            }
        }
        if let Some(contrast) = stayed_at {
            return Some(match case.dynamics.spectrum().rows() {
                Some(rows) => format!(
                    "no such gap arises {contrast}, so {}",
                    blame(rows, case.check.tolerance)
                ),
                None => format!("a gap stays {contrast}, so it is not one of finite size"),
            });
        }
    }
    None
}

/// What makes `rows` unlike Gaussian inputs.
fn blame(rows: &Rows, tolerance: f64) -> String {
    let (size, spread) = (rows.size() as f64, 100.0 * rows.length_spread);
    let gaussian =
        100.0 * (2.0 * dot(&rows.spectrum.variances, &rows.spectrum.variances)).sqrt() / size;
    let per_column = rows.count() as f64 / size;
    let mut causes = Vec::new();
    if spread > 1.25 * gaussian {
        causes.push(format!(
            "their lengths are unequal, as their squares vary by {spread:.0}% where Gaussian ones would by \
             {gaussian:.0}%"
        ));
    }
    // That lowers ε_g by about N/p of itself.
    if per_column * tolerance < 2.0 {
        causes.push(format!("they are so few that they are memorised, with p/N = {per_column:.1}"));
    }
    if causes.is_empty() {
        causes.push(
            "their higher moments matter, although they are many and alike in length".to_owned(),
        );
    }
    format!("the rows make it: {}", causes.join("; and "))
}

/// Why the gap in `cell`, at N = `size`, may be one of finite size, by what a `control` shows.
fn doubt(
    (case, prediction): (&Case, &Prediction),
    (cell, size): (&Cell, usize),
    &(ref control, contrast): &(Table, Contrast),
    (row, observable): (usize, usize),
) -> Option<Note> {
    let (statistic, test) = (case.check.statistic, cell.test.as_ref()?);
    let other = &control.rows[row][observable];
    let reference = other.reference(statistic).filter(|_| other.has_paths() == case.has_paths());
    let (Some(theory), Some(sample)) = (reference, other.sample) else {
        return cell.is_built_in.then_some(Note::ShortOfLimit(contrast));
    };
    let (Estimate { value: centre, error }, claimed) =
        (sample.estimate(statistic), cell.reference(statistic)?);
    let gap = test.observed - claimed;
    let (factor, theory) = match contrast {
        Contrast::Size(larger) => (larger as f64 / size as f64, theory),
        Contrast::Slower => {
            (LEAST_CONTROL_FACTOR as f64, if cell.is_built_in { theory } else { claimed })
        }
        Contrast::Twin => {
            let most_share = (centre - theory) / gap + STANDARD_ERRORS * error / gap.abs();
            return (most_share > 0.5).then_some(Note::Shrinks(contrast));
        }
    };
    let finite_size = FiniteSize::at(case, prediction, control, (row, observable));
    if finite_size.note(control, row).is_some() {
        return Some(Note::ShortOfLimit(contrast));
    }
    // Midway, on a logarithmic scale, between an effect of order 1/√N and one that stays.
    let (least_share, share) = (factor.powf(-0.25).max(0.5), (centre - theory) / gap);
    let stays = share > least_share
        && (centre - theory).abs() > STANDARD_ERRORS * error + test.errors.interpolation
        && (contrast == Contrast::Slower || !finite_size.leeway.holds(centre));
    // Runs that move away as N grows have not come to their limit either.
    let has_grown = cell.is_built_in && share * least_share > 1.0;
    match stays {
        true => has_grown.then_some(Note::ShortOfLimit(contrast)),
        false => Some(Note::Shrinks(contrast)),
    }
}
