//! The verdict on a case, from the tests at all its points.

use orderpar_model::Case;
use orderpar_model::numbers::rounded;
use serde::Serialize;

use crate::equivalence::{Claim, RUNS_TO_REJECT};
use crate::prediction::is_in_window;
use crate::{Advice, Brief, Cell, Note, Prediction, Table, Test, Verdict};

/// The verdict on one case, and what it rests on.
#[derive(Debug, Clone, Serialize)]
pub struct Judgement {
    /// The outcome.
    pub verdict: Verdict,
    /// The number of points that were tested.
    pub points_judged: usize,
    /// The point that decides the verdict, or comes nearest to it.
    pub worst: Option<Worst>,
    /// Why the verdict is not `agree`.
    pub reasons: Vec<String>,
    /// What would decide an inconclusive case.
    pub advice: Option<Advice>,
}

/// A tested point.
#[derive(Debug, Clone, Serialize)]
pub struct Worst {
    /// Its observable.
    pub observable: String,
    /// Its α.
    pub alpha: f64,
    /// Its test.
    #[serde(flatten)]
    pub test: Test,
}

/// The number of intervals that share the chance of a miss (Bonferroni), which is valid however
/// strongly the points of a curve are correlated.
pub fn count_tests(cases: &[Case]) -> usize {
    let of_case = |case: &Case| {
        let size = case.simulation.largest_size();
        let alphas = case.reported_steps(size).into_iter().map(|steps| steps as f64 / size as f64);
        alphas.filter(|&alpha| is_in_window(case, alpha)).count() * case.check.observables.len()
    };
    cases.iter().filter(|case| case.has_runs()).map(of_case).sum::<usize>().max(1)
}

/// Tests the last of `tables`, which has the largest N, and leaves each test in its cell.
pub fn judge(
    case: &Case,
    prediction: &Prediction,
    tables: &mut [Table],
    miss_chance: f64,
) -> Judgement {
    let mut reasons: Vec<String> =
        tables.iter().filter_map(|table| incompleteness(case, table)).collect();
    let table = tables.last_mut().expect("a case with runs has a table");
    for row in (0..table.alphas.len())
        .filter(|&row| is_in_window(case, table.alphas[row]))
        .collect::<Vec<_>>()
    {
        for &observable in &case.check.observables {
            let obstacle = test_point(case, prediction, table, (row, observable), miss_chance);
            reasons.extend(obstacle.filter(|obstacle| !reasons.contains(obstacle)));
        }
    }
    let tests = || table.tests();
    if reasons.is_empty() && tests().all(|(alpha, ..)| alpha == 0.0) {
        reasons.push(
            "nothing is left to judge: no point after α = 0 has both a theory and a resolved value"
                .to_owned(),
        );
    }
    let floor = if reasons.is_empty() { Verdict::Agree } else { Verdict::Inconclusive };
    let worst = tests()
        .max_by(|a, b| a.3.verdict.cmp(&b.3.verdict).then(a.3.reach().total_cmp(&b.3.reach())));
    let worst = worst.map(|(alpha, observable, _, test)| Worst {
        observable: case.observables.names()[observable].clone(),
        alpha,
        test: *test,
    });
    let verdict = worst.as_ref().map_or(floor, |worst| worst.test.verdict.max(floor));

    let failing = || tests().filter(|(.., test)| test.verdict != Verdict::Agree);
    let explanation = failing().find_map(|(alpha, _, cell, _)| {
        cell.notes.iter().find_map(|note| explain(note, alpha, case, prediction))
    });
    let can_be_decided = verdict == Verdict::Inconclusive
        && floor == Verdict::Agree
        && !failing().any(|(_, _, cell, _)| {
            cell.notes.contains(&Note::Departed) && prediction.trap.is_some()
        });
    let advice = can_be_decided.then(|| Advice::new(case, prediction, table, miss_chance));
    reasons.extend(worst.as_ref().and_then(|worst| worst.complaint(table.runs)));
    reasons.extend(explanation);
    Judgement { verdict, points_judged: tests().count(), worst, reasons, advice }
}

/// What rules out `agree` whatever the surviving runs say.
fn incompleteness(case: &Case, table: &Table) -> Option<String> {
    let (size, runs, wanted) = (table.size?, table.runs, case.simulation.runs);
    if let Some(first) = table.diverged.iter().position(|&count| count > 0) {
        let (count, alpha) = (table.diverged_in_all(), table.alphas[first]);
        return Some(format!(
            "{count} of {runs} runs diverged at N = {size}, the first by α = {alpha}; lower the learning rate"
        ));
    }
    (runs < wanted).then(|| format!("partial: only {runs} of {wanted} runs are done at N = {size}"))
}

/// Tests one cell if it can be judged, and returns what keeps a test from being made or trusted.
fn test_point(
    case: &Case,
    prediction: &Prediction,
    table: &mut Table,
    (row, observable): (usize, usize),
    miss_chance: f64,
) -> Option<String> {
    let alpha = table.alphas[row];
    let cell = &mut table.rows[row][observable];
    if let Some(shortfall) = prediction.shortfall(alpha) {
        return Some(shortfall);
    }
    let theory = cell.theory.filter(|_| cell.is_comparable())?;
    if cell.notes.iter().any(|note| matches!(note, Note::NotFinite(_))) {
        return Some(format!(
            "`{}` is not finite in some runs",
            case.observables.names()[observable]
        ));
    }
    let claim = Claim {
        theory,
        nearby: prediction.nearby(case, alpha, observable),
        bias: cell.predicted_bias.unwrap_or(0.0),
        error: cell.theory_error.unwrap_or(0.0),
    };
    let mut test = Test::new(&claim, &cell.sample?, &case.check, miss_chance);
    if test.verdict != Verdict::Agree && table.departure.is_some_and(|departure| alpha >= departure)
    {
        cell.notes.push(Note::Departed);
    }
    if table.diverged[row] > 0 || is_finite_size_limited(cell) {
        test.verdict = test.verdict.min(Verdict::Inconclusive);
    }
    cell.test = Some(Box::new(test));
    None
}

/// Whether a right theory could miss here because N is too small.
fn is_finite_size_limited(cell: &Cell) -> bool {
    cell.notes
        .iter()
        .any(|note| matches!(note, Note::BeyondExpansion | Note::Departed | Note::Caveat(_)))
}

fn explain(note: &Note, alpha: f64, case: &Case, prediction: &Prediction) -> Option<String> {
    let fluctuation = Brief(rounded((case.simulation.largest_size() as f64).sqrt().recip(), 2));
    let seed = format!("a seed well above 1/√N = {fluctuation}");
    match (note, &prediction.trap) {
        (Note::Departed, _) if case.escape.is_some() => Some(format!(
            "from α = {alpha} fluctuations take the runs off the plateau, as an escape study \
             intends; set `check.alpha_max` below that to judge the way there"
        )),
        (Note::Departed, Some(trap)) => Some(format!(
            "from α = {alpha} the runs leave a plateau that only fluctuations can leave: {trap}; \
             for the runs to follow the theory, it takes {seed}"
        )),
        (Note::Departed, None) => Some(format!(
            "from α = {alpha} fluctuations, not the start, decide how the runs leave a plateau; \
             give `student.R` {seed}"
        )),
        (Note::Caveat(reason), _) => Some(format!("from α = {alpha}: {reason}")),
        _ => None,
    }
}

impl Worst {
    fn complaint(&self, runs: u64) -> Option<String> {
        let Self { observable, alpha, test: Test { interval, band, verdict, .. } } = self;
        let (relation, excuse) = match verdict {
            Verdict::Agree => return None,
            Verdict::Disagree => ("lies outside", String::new()),
            _ if interval.meets(*band) => ("is not inside", String::new()),
            _ if runs < RUNS_TO_REJECT => {
                ("lies outside", format!(", but it takes {RUNS_TO_REJECT} runs to reject a theory"))
            }
            _ => ("lies outside", ", but a right theory could miss by that at this N".to_owned()),
        };
        Some(format!(
            "{observable} at α = {alpha}: the runs' interval {interval} {relation} \
             the theory's band {band}{excuse}"
        ))
    }
}
