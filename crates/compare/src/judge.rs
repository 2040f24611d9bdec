//! The verdict on a case, from the tests at all its points.

use orderpar_model::Case;
use serde::Serialize;

use crate::control::{Control, confirm};
use crate::equivalence::{RUNS_TO_REJECT, STANDARD_ERRORS};
use crate::escape::QUARTILES;
use crate::obstacles::{lost_runs, obstacles};
use crate::points::{drop_undecided_extras, test_points, tested_observables};
use crate::prediction::is_in_window;
use crate::{
    Advice, Alpha, Coverage, Effort, EscapeStudy, EscapeTimes, Note, Outlook, Prediction, Risk,
    Scaling, Table, Test, Verdict,
};

/// Everything found for one case.
#[derive(Debug, Clone, Default)]
pub struct CaseResult {
    /// One for each N in increasing order, or a single one with no N for theory alone.
    pub tables: Vec<Table>,
    /// The theory at the largest N, if it was asked for.
    pub prediction: Option<Prediction>,
    /// Where the theory depends on N, that for each table but the last.
    pub smaller: Vec<Prediction>,
    /// The verdict, if there are runs and one was asked for.
    pub judgement: Option<Judgement>,
    /// The dependence on N, if there are several.
    pub scaling: Vec<Scaling>,
    /// The times of escape, if they are observed.
    pub escape: Option<EscapeStudy>,
    /// What the user should know about this case.
    pub warnings: Vec<String>,
}

impl CaseResult {
    /// Whether `case` has no paths, but they would say more of these runs than its theory does.
    pub fn could_use_paths(&self, case: &Case) -> bool {
        // Paths take ε_g from its formula, mend no caveat, and add nothing to a mean that is exact already.
        let is_sound = |table: &Table| {
            !table.is_measured && !table.tests().any(|(.., cell, _)| cell.has_caveat())
        };
        case.could_have_paths()
            && self.tables.iter().all(is_sound)
            && self.prediction.as_ref().is_some_and(|it| !it.is_exact_mean)
    }

    /// The theory of the table at this `position`.
    pub fn prediction_of(&self, position: usize) -> Option<&Prediction> {
        self.smaller.get(position).or(self.prediction.as_ref())
    }
}

/// The verdict on one case, and what it rests on.
#[derive(Debug, Clone, Serialize)]
pub struct Judgement {
    /// The outcome.
    pub verdict: Verdict,
    /// The points that were tested, and those that were not.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The columns of the user's table that are no observable, and so cannot be judged.
    pub columns_not_judged: Vec<String>,
    /// The point that decides the verdict, or comes nearest to it.
    pub worst: Option<Worst>,
    /// Why the verdict is not `agree`.
    pub reasons: Vec<String>,
    /// What would decide an inconclusive case.
    pub advice: Option<Advice>,
    /// What more runs and paths would do, unless something else keeps the case from `agree`.
    #[serde(skip)]
    pub outlook: Option<Outlook>,
    /// Whether a point fails where only the diffusion could predict the runs.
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

    /// The verdict on two N together. It takes the reasons of the worse, or else of the `larger`.
    fn with(self, larger: Self) -> Self {
        let (mut worse, better) =
            if self.verdict > larger.verdict { (self, larger) } else { (larger, self) };
        worse.coverage.add(&better.coverage);
        worse.wants_paths |= better.wants_paths;
        worse.outlook = worse.outlook.zip(better.outlook.as_ref()).map(|(mut all, more)| {
            all.prospects.extend(&more.prospects);
            all
        });
        if let (Some(Advice::Simulate(effort)), Some(other)) = (&mut worse.advice, better.effort())
        {
            *effort = effort.max(other);
        }
        worse
    }
}

/// A tested point.
#[derive(Debug, Clone, Serialize)]
pub struct Worst {
    /// The observable at the worst point.
    pub observable: String,
    /// The α of that point.
    pub alpha: f64,
    /// The N of that point.
    #[serde(rename = "N")]
    pub size: Option<usize>,
    /// The test at that point.
    #[serde(flatten)]
    pub test: Test,
}

/// The number of intervals that share the chance of a false `disagree`.
pub fn count_tests(cases: &[Case]) -> usize {
    let of_part = |case: &Case| {
        let size = case.simulation.largest_size();
        let alphas = case.reported_steps(size).into_iter().map(|steps| steps as f64 / size as f64);
        let may_have_paths = case.has_paths() || case.auto.fluctuations;
        let of_escape = if may_have_paths && case.escape.is_some() { QUARTILES.len() } else { 0 };
        alphas.filter(|&alpha| is_in_window(case, alpha)).count() * tested_observables(case).len()
            + of_escape
    };
    let of_case = |case: &Case| -> usize {
        case.judged_sizes().iter().map(|&size| of_part(case.at(size))).sum()
    };
    cases.iter().filter(|case| case.has_runs()).map(of_case).sum::<usize>().max(1)
}

/// Tests each of the [`Case::judged_sizes`] of a `result` that has runs and a theory, and leaves each test
/// in its cell. Under the diffusion the times of escape are tested too.
pub fn judge(case: &Case, result: &mut CaseResult, risk: Risk, control: Control<'_>) -> Judgement {
    let CaseResult { tables, prediction, smaller, escape, .. } = result;
    let lost = Vec::from_iter(tables.iter().filter_map(|table| lost_runs(case, table)));
    let (sizes, count) = (case.judged_sizes(), tables.len());
    let at_size = |(position, table): (usize, &mut Table)| {
        let (size, prediction) = (table.size?, smaller.get(position).or(prediction.as_ref())?);
        let escapes = escape.as_ref().map(|study| &study.sizes[position]);
        let part = (case.at(size), prediction);
        let mut judgement = judge_table(part, (table, escapes), lost.clone(), risk, control);
        if sizes.len() > 1 {
            let own = judgement.reasons.iter_mut().skip(lost.len());
            own.for_each(|reason| *reason = format!("at N = {size}, {reason}"));
        }
        Some(judgement)
    };
    let judged = tables.iter_mut().enumerate().skip(count - sizes.len()).filter_map(at_size);
    let judgement = judged.reduce(Judgement::with).expect("a case with runs has a table");
    Judgement { wants_paths: judgement.wants_paths && result.could_use_paths(case), ..judgement }
}

/// The verdict at one N, of which there may be `reasons` already.
fn judge_table(
    (case, prediction): (&Case, &Prediction),
    (table, escapes): (&mut Table, Option<&EscapeTimes>),
    mut reasons: Vec<String>,
    risk: Risk,
    control: Control<'_>,
) -> Judgement {
    let coverage = test_points(case, prediction, table, risk);
    let confirmation = confirm(case, prediction, table, control);
    drop_undecided_extras(case, table);
    let table = &*table;
    reasons.extend(obstacles(case, prediction, table, &coverage, !reasons.is_empty()));
    let floor = if reasons.is_empty() { Verdict::Agree } else { Verdict::Inconclusive };

    let end = table.alphas[table.alphas.len() - 1];
    let quartiles = escapes.map(|it| it.tests(case, end, risk)).unwrap_or_default();
    let names = case.observables.names();
    let points =
        table.tests().map(|(alpha, observable, _, test)| (&*names[observable], alpha, test));
    let of_escapes = quartiles.iter().map(|it| (it.name, it.test.expected, &it.test));
    let worst = points.chain(of_escapes).max_by(|a, b| a.2.severity(b.2));
    let worst = worst.map(|(name, alpha, &test)| Worst {
        observable: name.to_owned(),
        alpha,
        size: table.size,
        test,
    });
    let verdict = worst.as_ref().map_or(floor, |worst| worst.test.verdict.max(floor));

    let is_undecided = verdict == Verdict::Inconclusive && floor == Verdict::Agree;
    let advice =
        is_undecided.then(|| Advice::new(case, prediction, (table, &quartiles), risk)).flatten();
    reasons.extend(worst.as_ref().and_then(|worst| worst.complaint(table.runs)));
    reasons.extend(confirmation);
    let failing = || table.tests().filter(|(.., test)| test.verdict != Verdict::Agree);
    let notes =
        || failing().flat_map(|(alpha, _, cell, _)| cell.notes.iter().map(move |it| (alpha, it)));
    // The most specific cause is told, and not the earliest.
    let cause = notes().find(|(_, note)| matches!(note, Note::Departed | Note::Caveat(_)));
    let cause = cause.or_else(|| notes().find(|(_, note)| note.is_finite_size()));
    let is_off = cause.is_some() || failing().any(|(.., it)| !it.interval.meets(it.band));
    if verdict != Verdict::Disagree {
        reasons.extend(cause.map(|(alpha, note)| format!("from α = {}: {note}", Alpha(alpha))));
        reasons.extend(prediction.known_departure.filter(|_| is_off).map(str::to_owned));
    }
    if verdict != Verdict::Agree {
        reasons.extend(table.why_measured(case).filter(|_| is_off));
        reasons.extend(prediction.approximation.map(str::to_owned));
    }
    let has_given_up =
        notes().any(|(_, note)| *note == Note::BeyondExpansion || note.is_finite_size());
    Judgement {
        verdict,
        coverage,
        columns_not_judged: case.theory.unread_columns.clone(),
        worst,
        reasons,
        advice,
        outlook: (floor == Verdict::Agree).then(|| Outlook::new(case, table, &quartiles, risk)),
        wants_paths: is_undecided && has_given_up,
    }
}

impl Worst {
    fn complaint(&self, runs: u64) -> Option<String> {
        let Self { observable, alpha, test: Test { interval, band, verdict, errors, .. }, .. } =
            self;
        let sources = [
            (STANDARD_ERRORS * errors.paths + errors.steps, "the error of too few paths"),
            (errors.left_out, "what the diffusion leaves out at so small an N"),
            (errors.interpolation, "the error of interpolating theory.file; give that a row there"),
            (errors.numerical, "the theory's numerical error"),
        ];
        let largest = sources.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let largest = largest.filter(|it| 4.0 * it.0 >= interval.high - interval.low);
        let (relation, excuse) = match (verdict, largest) {
            (Verdict::Agree, _) => return None,
            (Verdict::Disagree, _) => ("lies outside", String::new()),
            (_, Some((_, source))) if interval.meets(*band) => {
                ("is not inside", format!("; most of that interval is {source}"))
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
