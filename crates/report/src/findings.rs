//! Everything that is known about an experiment.

use orderpar_compare::{Advice, Brief, CaseResult, Coverage, Verdict};
use orderpar_model::{Case, Experiment};
use serde::{Deserialize, Serialize};

use crate::{AdvisedJob, Choices};

/// A case's behaviour at large α, by field.
pub type Analysis = serde_json::Map<String, serde_json::Value>;

/// κ, the modulation there, and the chance that J·ξ has the clean label's sign.
pub const PROFILE_COLUMNS: [&str; 3] = ["kappa", "modulation", "p_correct"];

/// The [`PROFILE_COLUMNS`] at each κ.
pub type Profile = Vec<[f64; PROFILE_COLUMNS.len()]>;

/// The results of an experiment. Each list is empty or has one entry for each case.
#[derive(Debug, Clone, Default)]
pub struct Findings {
    /// Curves and verdicts.
    pub cases: Vec<CaseResult>,
    /// What was chosen for them, if there is a verdict.
    pub choices: Vec<Choices>,
    /// The analysis of large α, for the cases where it was asked for.
    pub analyses: Vec<Option<Analysis>>,
    /// The rule against the aligned field, likewise.
    pub profiles: Vec<Option<Profile>>,
    /// What would decide the inconclusive cases.
    pub advice: Option<AdvisedJob>,
    /// How the runs came about.
    pub provenance: Provenance,
}

/// The facts of one call, which unlike the curves differ from call to call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// Whether some runs are missing.
    pub partial: bool,
    /// The examples that this call computed, as opposed to found.
    pub examples_computed: u64,
    /// The examples in the whole job.
    pub examples_total: u64,
    /// The wall time of this call, up to the writing of its files.
    pub seconds: f64,
    /// The part of it spent on training.
    pub simulation_seconds: f64,
    /// The threads that it used.
    pub threads: usize,
    /// The vector instructions that it used.
    pub simd: String,
    /// The version of the random stream.
    pub stream_version: u32,
}

impl Findings {
    /// The worst verdict of any case; inconclusive if none is judged.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.cases.iter().filter_map(|case| Some(case.judgement.as_ref()?.verdict));
        verdicts.max().unwrap_or(Verdict::Inconclusive)
    }

    /// Whether any case has runs and a verdict.
    pub fn is_judged(&self) -> bool {
        self.cases.iter().any(|case| case.judgement.is_some())
    }

    /// Why the verdict is not `agree` and what to do, a line each.
    pub fn reasons(&self, experiment: &Experiment) -> Vec<String> {
        if !self.is_judged() {
            return vec!["nothing to judge: no case has runs".to_owned()];
        }
        let mut lines = self.lines(experiment, |index| reasons_of(&self.cases[index]));
        if let Some(advice) = self.advice.as_ref().map(|job| job.sentence(experiment)) {
            // Under the names of the cases that it helps, unless it is all that need help.
            let is_advised = |result: &CaseResult| {
                result.judgement.as_ref().is_some_and(|judgement| judgement.effort().is_some())
            };
            let mut undecided = self.cases.iter().filter(|result| {
                result.judgement.as_ref().is_some_and(|it| it.verdict == Verdict::Inconclusive)
            });
            if undecided.all(is_advised) {
                lines.push(advice);
            } else {
                lines.extend(self.lines(experiment, |index| {
                    Vec::from_iter(is_advised(&self.cases[index]).then(|| advice.clone()))
                }));
            }
        }
        lines
    }

    /// The points of all cases together.
    pub(crate) fn coverage(&self) -> Coverage {
        let mut all = Coverage::default();
        self.cases.iter().flat_map(|case| &case.judgement).for_each(|it| all.add(&it.coverage));
        all
    }

    /// What was done to any rows, what was chosen, what each look found, and the columns of the user's table that are not judged.
    pub(crate) fn notes(&self, experiment: &Experiment) -> Vec<String> {
        self.lines(experiment, |index| {
            let (case, result) = (&experiment.cases[index], &self.cases[index]);
            let choices = self.choices.get(index).filter(|_| result.judgement.is_some());
            let lines = choices.into_iter().flat_map(|it| it.lines(case.looks() > 1));
            let of_rows = case.dynamics.spectrum().rows().map(|rows| {
                format!(
                    "inputs: {} rows of {}, less their mean and divided by {}; p/N = {}, and their squared lengths vary by {:.0}%",
                    rows.count(),
                    rows.size(),
                    Brief(rows.scale),
                    Brief(rows.count() as f64 / rows.size() as f64),
                    100.0 * rows.length_spread
                )
            });
            of_rows.into_iter().chain(slow_betas(case)).chain(lines).chain(unjudged_columns(result)).collect()
        })
    }

    /// What else the user should know, a line each.
    pub fn warnings(&self, experiment: &Experiment) -> Vec<String> {
        self.lines(experiment, |index| self.cases[index].warnings.clone())
    }

    pub(crate) fn by_case<'a>(
        &'a self,
        experiment: &'a Experiment,
    ) -> impl Iterator<Item = (&'a Case, &'a CaseResult)> + Clone {
        experiment.cases.iter().zip(&self.cases)
    }

    /// Names the case of each line, and says once what many cases say alike.
    fn lines(
        &self,
        experiment: &Experiment,
        of_case: impl Fn(usize) -> Vec<String>,
    ) -> Vec<String> {
        let mut lines: Vec<(String, &str, usize)> = Vec::new();
        let mut positions = std::collections::HashMap::new();
        for (index, (case, _)) in self.by_case(experiment).enumerate() {
            for line in of_case(index) {
                let position = *positions.entry(line.clone()).or_insert(lines.len());
                match lines.get_mut(position) {
                    Some(known) => known.2 += 1,
                    None => lines.push((line, &case.name, 0)),
                }
            }
        }
        let labelled = |(line, case, others)| match others {
            _ if others + 1 == experiment.cases.len() => line,
            0 => format!("{case}: {line}"),
            _ => format!("{case} and {others} more: {line}"),
        };
        lines.into_iter().map(labelled).collect()
    }
}

/// A case's reasons, and any advice that is its own alone.
pub fn reasons_of(result: &CaseResult) -> Vec<String> {
    let Some(judgement) = &result.judgement else { return Vec::new() };
    let mut reasons = judgement.reasons.clone();
    if let Some(Advice::Widen { narrow_band, is_error }) = &judgement.advice {
        let remedy = if *is_error { "raise `check.tolerance`" } else { "set `check.absolute`" };
        reasons.push(format!(
            "no practical number of runs would decide, since the band of {narrow_band} is too \
             narrow; {remedy}"
        ));
    }
    reasons
}

pub(crate) fn unjudged_columns(result: &CaseResult) -> Option<String> {
    let columns = &result.judgement.as_ref()?.columns_not_judged;
    (!columns.is_empty()).then(|| {
        format!(
            "note: these columns of theory.file are no observable, and are not judged: {}; \
             `theory.columns` says which observable a column holds",
            columns.join(", ")
        )
    })
}

/// Says which of Adam's β the theory takes for slow, since a plain number near one is among them.
fn slow_betas(case: &Case) -> impl Iterator<Item = String> {
    let (size, batch) = (case.simulation.largest_size(), case.dynamics.batch() as f64);
    let betas = case.dynamics.two_layer().and_then(|it| it.training.optimiser.betas());
    ["β₁", "β₂"].into_iter().zip(betas.into_iter().flatten()).filter_map(move |(name, beta)| {
        let rate = Brief(batch * beta.rate()?);
        Some(format!("{name} is slow at N = {size}, and the theory takes it as \"1 - {rate}/N\""))
    })
}
