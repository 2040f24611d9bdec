//! What to run next, for all the cases of an experiment at once.

use orderpar_compare::{Brief, Effort};
use orderpar_math::numbers::rounded;
use orderpar_model::Experiment;
use serde::Serialize;

/// The job that would decide every case that more simulation can.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct AdvisedJob {
    /// Its settings.
    #[serde(flatten)]
    pub effort: Effort,
    /// The time that it would train for, with the threads of this call.
    pub seconds: f64,
    /// The same on the reduced engine, where that applies and is much faster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_reduced: Option<f64>,
    /// An override that can decide at the present N, where the linear theory has given up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternative: Option<&'static str>,
}

impl AdvisedJob {
    /// A sentence that ends with the overrides to copy.
    pub(crate) fn sentence(&self, experiment: &Experiment) -> String {
        let Effort { runs, size, alpha_max, .. } = self.effort;
        let range = alpha_max.map(|last| format!("as far as α = {last} and ")).unwrap_or_default();
        let reduced =
            self.seconds_reduced.map(|it| format!(" ({} on the reduced engine)", duration(it)));
        let settings = self.effort.overrides().into_iter();
        // An override would also give runs to the cases that are theory alone.
        let how = if experiment.cases.iter().all(|case| case.has_runs()) {
            settings.map(|setting| format!("--set {setting}")).collect::<Vec<_>>().join(" ")
        } else {
            format!("set {} in each case with runs", settings.collect::<Vec<_>>().join(", "))
        };
        format!(
            "{range}in about {}{} of training, about {runs} runs at N = {size} would decide: {how}",
            duration(self.seconds),
            reduced.unwrap_or_default()
        )
    }
}

/// In the largest unit of which it has two.
fn duration(seconds: f64) -> String {
    let units = [(3.156e7, "years"), (86_400.0, "days"), (3600.0, "h"), (60.0, "min")];
    let (length, unit) =
        units.into_iter().find(|unit| seconds >= 2.0 * unit.0).unwrap_or((1.0, "s"));
    format!("{} {unit}", Brief(rounded((seconds / length).round().max(1.0), 2)))
}
