//! What to run next, for all the cases of an experiment at once.

use orderpar_compare::{Brief, Effort};
use orderpar_math::numbers::rounded;
use orderpar_model::Experiment;
use serde::Serialize;

/// The job that would decide every case that more work can.
#[derive(Debug, Clone, Serialize)]
pub struct AdvisedJob {
    /// The settings that are advised.
    #[serde(flatten)]
    pub effort: Effort,
    /// The settings as overrides, such as `simulation.runs=400`.
    pub overrides: Vec<String>,
    /// The time that its runs and paths would take, with the threads of this call.
    pub seconds: f64,
    /// The seconds on the reduced engine, where that applies and is much faster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_reduced: Option<f64>,
}

impl AdvisedJob {
    /// A sentence that ends with the overrides to copy.
    pub(crate) fn sentence(&self, experiment: &Experiment) -> String {
        let Effort { runs, size, alpha_max, paths, budget } = self.effort;
        let range = alpha_max.map(|last| format!("as far as α = {last} and ")).unwrap_or_default();
        let reduced =
            self.seconds_reduced.map(|it| format!(" ({} on the reduced engine)", duration(it)));
        let means = match (budget, paths) {
            (Some(_), _) => "the diffusion, with runs as needed,".to_owned(),
            (_, Some(paths)) => format!("about {runs} runs and {paths} paths"),
            _ => format!("about {runs} runs"),
        };
        // An override would also give runs to the cases that are theory alone.
        let how = if experiment.cases.iter().all(|case| case.has_runs()) {
            format!("--set {}", self.overrides.join(" --set "))
        } else {
            format!("set {} in each case with runs", self.overrides.join(", "))
        };
        format!(
            "{range}in about {}{}, {means} at N = {size} would decide: {how}",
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
