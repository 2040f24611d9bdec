//! Everything that is known about an experiment.

use orderpar_compare::{Advice, CaseResult, Verdict};
use orderpar_model::{Case, Experiment};
use serde::Serialize;

/// A case's behaviour at large α, by field.
pub type Analysis = serde_json::Map<String, serde_json::Value>;

/// κ, the modulation there, and the chance that J·ξ has the clean label's sign.
pub type Profile = Vec<[f64; 3]>;

/// The results of an experiment. Each list is empty or has one entry for each case.
#[derive(Debug, Clone, Default)]
pub struct Findings {
    /// Curves and verdicts.
    pub cases: Vec<CaseResult>,
    /// The analysis of large α, for the cases where it was asked for.
    pub analyses: Vec<Option<Analysis>>,
    /// The rule against the aligned field, likewise.
    pub profiles: Vec<Option<Profile>>,
    /// How the runs came about.
    pub provenance: Provenance,
}

/// The facts of one call, which unlike the curves differ from call to call.
#[derive(Debug, Clone, Default, Serialize)]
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
    pub simd: &'static str,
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
        let mut lines = self.lines(experiment, |result| {
            reasons_of(result, |advice| matches!(advice, Advice::Widen { .. }))
        });
        if let Some(common) = self.advice() {
            // Under the names of the cases that it helps, unless it is all that need help.
            let is_advised =
                |result: &CaseResult| matches!(advice_of(result), Some(Advice::Simulate { .. }));
            let mut undecided = self.cases.iter().filter(|result| {
                result.judgement.as_ref().is_some_and(|it| it.verdict == Verdict::Inconclusive)
            });
            if undecided.all(is_advised) {
                lines.push(common.to_string());
            } else {
                lines.extend(self.lines(experiment, |result| {
                    Vec::from_iter(is_advised(result).then(|| common.to_string()))
                }));
            }
        }
        lines
    }

    /// The runs and the N that would decide every case that more simulation can.
    pub(crate) fn advice(&self) -> Option<Advice> {
        let advised = self.cases.iter().filter_map(|case| match advice_of(case)? {
            Advice::Simulate { runs, size } => Some((*runs, *size)),
            Advice::Widen { .. } => None,
        });
        let (runs, size) = advised.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
        Some(Advice::Simulate { runs, size })
    }

    /// What else the user should know, a line each.
    pub fn warnings(&self, experiment: &Experiment) -> Vec<String> {
        self.lines(experiment, |result| result.warnings.clone())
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
        of_case: impl Fn(&CaseResult) -> Vec<String>,
    ) -> Vec<String> {
        let mut lines: Vec<(String, &str, usize)> = Vec::new();
        let mut positions = std::collections::HashMap::new();
        for (case, result) in self.by_case(experiment) {
            for line in of_case(result) {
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

fn advice_of(result: &CaseResult) -> Option<&Advice> {
    result.judgement.as_ref()?.advice.as_ref()
}

/// A case's reasons, and its advice if that `is_wanted`.
pub(crate) fn reasons_of(result: &CaseResult, is_wanted: fn(&Advice) -> bool) -> Vec<String> {
    let Some(judgement) = &result.judgement else { return Vec::new() };
    let advice = judgement.advice.iter().filter(|advice| is_wanted(advice)).map(Advice::to_string);
    judgement.reasons.iter().cloned().chain(advice).collect()
}
