//! The verdict on a case, from the tests at all its points.

use orderpar_math::numbers::rounded;
use orderpar_model::{Case, Init, Observables, Statistic};
use serde::Serialize;

use crate::control::{Control, confirm};
use crate::equivalence::{Claim, RUNS_TO_REJECT};
use crate::escape::QUARTILES;
use crate::finite_size::FiniteSize;
use crate::obstacles::obstacles;
use crate::prediction::is_in_window;
use crate::{
    Advice, Alpha, Brief, Coverage, Effort, EscapeTimes, Note, Prediction, Range, Table, Test,
    Verdict,
};

/// The verdict on one case, and what it rests on.
#[derive(Debug, Clone, Serialize)]
pub struct Judgement {
    /// The outcome.
    pub verdict: Verdict,
    /// The points that were tested, and those that were not.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The columns of the user's table that are not judged.
    pub columns_not_judged: Vec<String>,
    /// The point that decides the verdict, or comes nearest to it.
    pub worst: Option<Worst>,
    /// Why the verdict is not `agree`.
    pub reasons: Vec<String>,
    /// What would decide an inconclusive case.
    pub advice: Option<Advice>,
    /// Whether the linear theory has given up where the diffusion would not.
    #[serde(skip)]
    pub wants_paths: bool,
}

impl Judgement {
    /// The runs and the N that would decide, if more simulation can.
    pub fn effort(&self) -> Option<Effort> {
        match self.advice {
            Some(Advice::Simulate(effort)) => Some(effort),
            _ => None,
        }
    }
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
        let of_escape = if case.has_paths() && case.escape.is_some() { QUARTILES.len() } else { 0 };
        alphas.filter(|&alpha| is_in_window(case, alpha)).count() * case.check.observables.len()
            + of_escape
    };
    cases.iter().filter(|case| case.has_runs()).map(of_case).sum::<usize>().max(1)
}

/// Tests the last of `tables`, which has the largest N, and leaves each test in its cell. Under the
/// diffusion its `escapes` are tested too.
pub fn judge(
    case: &Case,
    prediction: &Prediction,
    (tables, escapes): (&mut [Table], Option<&EscapeTimes>),
    miss_chance: f64,
    control: Control<'_>,
) -> Judgement {
    let table = tables.last_mut().expect("a case with runs has a table");
    let (asked, outside): (Vec<usize>, Vec<usize>) =
        (0..table.alphas.len()).partition(|&row| is_in_window(case, table.alphas[row]));
    let mut coverage = Coverage::default();
    for &observable in &case.check.observables {
        for &row in &asked {
            test_point(case, prediction, table, (row, observable), miss_chance);
            coverage.count(&table.rows[row][observable]);
        }
        outside.iter().for_each(|&row| table.rows[row][observable].notes.push(Note::OutsideRange));
        coverage.points_outside_range += outside.len();
    }
    let confirmed_at = confirm(case, prediction, table, control);
    let columns_not_judged = mark_other_columns(case, table);

    let mut reasons = obstacles(case, prediction, tables, &asked, &coverage);
    let table = &tables[tables.len() - 1];
    let tests = || table.tests();
    let floor = if reasons.is_empty() { Verdict::Agree } else { Verdict::Inconclusive };
    let worst = tests().max_by(|a, b| a.3.severity(b.3));
    let worst = worst.map(|(alpha, observable, _, test)| Worst {
        observable: case.observables.names()[observable].clone(),
        alpha,
        test: *test,
    });
    let end = table.alphas[table.alphas.len() - 1];
    let quartiles = escapes.map(|it| it.tests(case, end, miss_chance)).unwrap_or_default();
    let of_escapes = quartiles.iter().map(|it| Worst {
        observable: it.name.to_owned(),
        alpha: it.test.expected,
        test: it.test,
    });
    let worst = worst.into_iter().chain(of_escapes).max_by(|a, b| a.test.severity(&b.test));
    let verdict = worst.as_ref().map_or(floor, |worst| worst.test.verdict.max(floor));

    let is_undecided = verdict == Verdict::Inconclusive && floor == Verdict::Agree;
    let advice = is_undecided
        .then(|| Advice::new(case, prediction, (table, &quartiles), miss_chance))
        .flatten();
    reasons.extend(worst.as_ref().and_then(|worst| worst.complaint(table.runs)));
    reasons.extend(
        confirmed_at
            .map(|size| format!("a gap stays at N = {size}, so it is not one of finite size")),
    );
    let failing = || tests().filter(|(.., test)| test.verdict != Verdict::Agree);
    let notes =
        || failing().flat_map(|(alpha, _, cell, _)| cell.notes.iter().map(move |it| (alpha, it)));
    // The most specific cause is told, and not the earliest.
    let cause = notes().find(|(_, note)| matches!(note, Note::Departed | Note::Caveat(_)));
    let cause = cause.or_else(|| notes().find(|(_, note)| note.is_finite_size()));
    if verdict != Verdict::Disagree {
        reasons.extend(cause.map(|(alpha, note)| explain(note, alpha, case, prediction)));
        let is_off = cause.is_some() || failing().any(|(.., it)| !it.interval.meets(it.band));
        reasons.extend(prediction.known_departure.filter(|_| is_off).map(str::to_owned));
    }
    reasons
        .extend(prediction.approximation.filter(|_| verdict != Verdict::Agree).map(str::to_owned));
    let has_given_up = notes().any(|(_, note)| *note == Note::TakePaths || note.is_finite_size());
    let wants_paths = verdict == Verdict::Inconclusive && has_given_up && case.could_have_paths();
    reasons.extend(wants_paths.then(|| {
        "the 1/N theory gives up there; `theory.fluctuations = \"diffusion\"` predicts and judges the runs beyond it".to_owned()
    }));
    Judgement { verdict, coverage, columns_not_judged, worst, reasons, advice, wants_paths }
}

/// Tests one cell, if it can be judged.
fn test_point(
    case: &Case,
    prediction: &Prediction,
    table: &mut Table,
    (row, observable): (usize, usize),
    miss_chance: f64,
) {
    let (alpha, cell) = (table.alphas[row], &table.rows[row][observable]);
    let (None, Some(theory), Some(sample)) =
        (cell.obstacle(), cell.reference(case.check.statistic), cell.sample)
    else {
        return;
    };
    let finite_size = FiniteSize::at(case, prediction, table, (row, observable));
    let scattering = finite_size.note(table, row);
    let is_excused = scattering.is_some() || cell.has_caveat() || table.diverged[row] > 0;
    let is_error = matches!(observable, Observables::EPS_G | Observables::EPS_P);
    let is_biased = case.check.statistic == Statistic::Mean && !cell.has_paths();
    let claim = Claim {
        theory,
        nearby: match &table.diffusion {
            Some(paths) => paths.nearby(case, prediction, (alpha, observable)),
            None => prediction.nearby(case, alpha, observable),
        },
        bias: cell.predicted_bias.filter(|_| is_biased).unwrap_or(0.0),
        is_sampled: cell.has_paths(),
        error: cell.theory_error.unwrap_or(0.0),
        resolution: if is_error { case.dynamics.resolution() } else { 0.0 },
        leeway: if is_excused { Range::EVERYTHING } else { finite_size.leeway },
    };
    let test = Test::new(&claim, &sample, &case.check, miss_chance);
    let cell = &mut table.rows[row][observable];
    cell.notes.extend(scattering.filter(|_| test.verdict != Verdict::Agree));
    cell.test = Some(Box::new(test));
}

/// Notes the values of the user's table that nobody asked to judge, and names their columns.
fn mark_other_columns(case: &Case, table: &mut Table) -> Vec<String> {
    let curves = case.theory.file.iter().flatten().enumerate();
    let others =
        curves.filter(|(index, curve)| curve.is_some() && !case.check.observables.contains(index));
    let mut names = Vec::new();
    for (observable, _) in others {
        let cells = table.rows.iter_mut().map(|cells| &mut cells[observable]);
        cells.filter(|cell| cell.theory.is_some()).for_each(|cell| cell.notes.push(Note::NotAsked));
        names.push(case.observables.names()[observable].clone());
    }
    names.extend(case.theory.unread_columns.iter().cloned());
    names
}

fn explain(note: &Note, alpha: f64, case: &Case, prediction: &Prediction) -> String {
    let fluctuation = Brief(rounded((case.simulation.largest_size() as f64).sqrt().recip(), 2));
    let seed = format!("a seed well above 1/√N = {fluctuation}");
    let cause = match (note, &prediction.trap) {
        (Note::Departed, _) if case.escape.is_some() => {
            "fluctuations take the runs off the plateau, as an escape study intends; set \
             `check.alpha_max` below that to judge the way there"
                .to_owned()
        }
        (Note::Departed, _) if case.dynamics.init == Init::Random => {
            "the chance overlaps of a random start decide how the runs leave a plateau; set \
             `check.alpha_max` below that to judge the way there"
                .to_owned()
        }
        (Note::Departed, Some(trap)) => format!(
            "the runs leave a plateau that only fluctuations can leave: {trap}; for the runs to \
             follow the theory, it takes {seed}"
        ),
        (Note::Departed, None) => format!(
            "fluctuations, not the start, decide how the runs leave a plateau; give `student.R` \
             {seed}"
        ),
        (other, _) => other.to_string(),
    };
    format!("from α = {}: {cause}", Alpha(alpha))
}

impl Worst {
    fn complaint(&self, runs: u64) -> Option<String> {
        let Self { observable, alpha, test: Test { interval, band, verdict, .. } } = self;
        let (relation, excuse) = match verdict {
            Verdict::Agree => return None,
            Verdict::Disagree => ("lies outside", String::new()),
            _ if self.test.paths_needed() > 1.0 => {
                ("is set against", ", which is mostly the error of too few paths".to_owned())
            }
            _ if interval.meets(*band) => ("is not inside", String::new()),
            _ if runs < RUNS_TO_REJECT => {
                ("lies outside", format!(", but it takes {RUNS_TO_REJECT} runs to reject a theory"))
            }
            _ => ("lies outside", ", but a right theory could miss by that at this N".to_owned()),
        };
        let alpha = Alpha(*alpha);
        Some(format!(
            "{observable} at α = {alpha}: the runs' interval {interval} {relation} \
             the theory's band {band}{excuse}"
        ))
    }
}
