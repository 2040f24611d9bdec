//! What was found for one case.

use orderpar_report::reasons_of;

use crate::decide::overrides;
use crate::{Outcome, Verdict};

/// The verdict on one case, and what goes with it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CaseOutcome<'a> {
    /// The case's name.
    pub name: &'a str,
    /// Each key that a sweep sets for it, and the number, if its value is one.
    pub swept: Vec<(&'a str, Option<f64>)>,
    /// For each of those keys, its part of the name, such as `eta=0.5`.
    pub labels: Vec<&'a str>,
    /// None if it has no runs that were set against a theory.
    pub verdict: Option<Verdict>,
    /// Why the verdict is not [`Verdict::Agree`].
    pub reasons: Vec<String>,
    /// Overrides that should decide it, if it is inconclusive and more simulation can.
    pub advice: Vec<String>,
    /// What else the user should know.
    pub warnings: &'a [String],
}

impl Outcome {
    /// Each case, in the order of the experiment.
    pub fn cases(&self) -> impl Iterator<Item = CaseOutcome<'_>> {
        self.experiment.cases.iter().zip(&self.findings.cases).map(|(case, result)| {
            let judgement = result.judgement.as_ref();
            let swept =
                case.swept.iter().map(|(key, _)| (key.as_str(), case.numbers.get(key).copied()));
            CaseOutcome {
                name: &case.name,
                swept: swept.collect(),
                labels: case.swept.iter().map(|(_, label)| label.as_str()).collect(),
                verdict: judgement.map(|it| Verdict::of(it.verdict)),
                reasons: reasons_of(result),
                advice: judgement.and_then(|it| it.effort()).map_or_else(Vec::new, |it| {
                    overrides(
                        &[case],
                        it,
                        it.size > case.simulation.largest_size() as u64
                            || case.simulation.sizes.len() == 1,
                    )
                }),
                warnings: &result.warnings,
            }
        })
    }
}
