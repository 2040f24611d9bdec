//! What rules out `agree`, whatever the tests at the judged points say.

use orderpar_model::{Case, Quantity};

use crate::prediction::is_in_window;
use crate::{Alpha, Coverage, Gap, Note, Prediction, Table};

/// Each obstacle in a tested `table`, with its remedy. It `is_explained` if runs are known to be lost.
pub(crate) fn obstacles(
    case: &Case,
    prediction: &Prediction,
    table: &Table,
    coverage: &Coverage,
    is_explained: bool,
) -> Vec<String> {
    let asked =
        Vec::from_iter((0..table.alphas.len()).filter(|&it| is_in_window(case, table.alphas[it])));
    let mut found =
        Vec::from_iter(asked.iter().find_map(|&row| prediction.shortfall(table.alphas[row])));
    let is_explained = is_explained || !found.is_empty();
    for &observable in &case.check.observables {
        let name = &case.observables.names()[observable];
        let is_judged =
            |&row: &usize| table.alphas[row] > 0.0 && table.rows[row][observable].test.is_some();
        let at_point = |&row: &usize| at_point(case, table, (row, observable));
        found.extend(asked.iter().find_map(at_point).or_else(|| {
            (!is_explained && !asked.iter().any(is_judged)).then(|| {
                format!("nothing is left to judge of `{name}`: no point after α = 0 is judged")
            })
        }));
    }
    found.extend(idle_student(case, table));
    found.extend(table.engines_part.map(|alpha| {
        format!(
            "the runs of the microscopic and the reduced engine differ in law at α = {}, so they cannot be \
             pooled; set `simulation.engine = \"microscopic\"`",
            Alpha(alpha)
        )
    }));
    let Coverage { beyond_table, after_start, .. } = *coverage;
    if ((after_start - beyond_table) as f64) < case.check.coverage * after_start as f64 {
        found.push(format!(
            "theory.file does not reach {beyond_table} of the points after α = 0; extend it, leave \
             them out with `check.alpha_min` and `check.alpha_max`, or lower `check.coverage`"
        ));
    }
    found
}

pub(crate) fn lost_runs(case: &Case, table: &Table) -> Option<String> {
    let (size, runs, wanted) = (table.size?, table.runs, case.simulation.runs);
    if let Some(first) = table.diverged.iter().position(|&count| count > 0) {
        let (count, alpha) = (table.diverged_in_all(), Alpha(table.alphas[first]));
        return Some(format!(
            "{count} of {runs} runs diverged at N = {size}, the first by α = {alpha}; lower the \
             learning rate"
        ));
    }
    (runs < wanted).then(|| format!("partial: only {runs} of {wanted} runs are done at N = {size}"))
}

fn at_point(case: &Case, table: &Table, (row, observable): (usize, usize)) -> Option<String> {
    let (alpha, cell) = (Alpha(table.alphas[row]), &table.rows[row][observable]);
    let name = &case.observables.names()[observable];
    let not_finite = |place: &str| {
        format!(
            "`{name}` is not finite in {place} at α = {alpha}; change its formula, or leave that α \
             out with `check.alpha_min` or `check.alpha_max`"
        )
    };
    match cell.obstacle() {
        // A ratio or a logarithm often has no value at the very start.
        Some(Note::NoTheory(Gap::NotFinite | Gap::Blank)) if alpha.0 == 0.0 => None,
        Some(Note::NoTheory(Gap::NotFinite)) => Some(not_finite("the theory")),
        Some(Note::NotFinite(_)) => Some(not_finite("some runs")),
        Some(Note::NoTheory(Gap::Blank)) => Some(format!(
            "theory.file has no number for `{name}` at α = {alpha}, though its α goes on, as when a \
             solver has failed; fill those rows in, or remove them"
        )),
        Some(note @ Note::NoPaths(_)) if alpha.0 > 0.0 => {
            Some(format!("`{name}` at α = {alpha} has {note}"))
        }
        Some(Note::Unmeasured) => Some(format!(
            "the runs have no `{name}`, since only eps_g is measured where the formula fails; judge \
             eps_g in its place"
        )),
        _ => None,
    }
}

/// A rule that acts on mistakes alone never starts from J = 0, and then agrees with any such theory.
pub fn idle_student(case: &Case, table: &Table) -> Option<String> {
    let is_length = |quantity: &Quantity| match *quantity {
        Quantity::StudentOverlap(i, k) => i == k,
        other => other == Quantity::Q,
    };
    let recorded = case.observables.recorded().iter().zip(0..);
    let mut lengths =
        recorded.filter(|(quantity, _)| is_length(quantity)).flat_map(|(_, index)| {
            table.rows.iter().map(move |cells| &cells[case.observables.of_recorded(index)])
        });
    let is_idle = table.alphas.last() > Some(&0.0)
        && lengths.all(|cell| cell.sample.map(|sample| sample.mean).or(cell.theory) == Some(0.0));
    is_idle.then(|| {
        "the student never leaves J = 0, where the rule takes no step; start it at `student.Q = 1`"
            .to_owned()
    })
}
