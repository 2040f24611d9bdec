//! What was chosen for a case where its file says "auto", and what each look at its runs found.

use orderpar_compare::Verdict;
use serde::{Deserialize, Serialize};

/// The methods and the looks of one case.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Choices {
    /// Whether the diffusion was chosen in place of the linear theory.
    pub diffusion: bool,
    /// Whether the median was chosen in place of the mean.
    pub median: bool,
    /// Each method that was chosen or passed over, with its reason.
    pub methods: Vec<String>,
    /// The looks so far, of which the last is in force.
    pub looks: Vec<Look>,
    /// Why the last look is inconclusive and has no successor, if that is for want of means.
    pub limit: Option<String>,
}

/// One look. It takes in the runs and the paths of those before it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Look {
    /// The runs at each N.
    pub runs: u64,
    /// The runs that the reduced engine has added to the first ones.
    pub pooled_runs: u64,
    /// The paths at each N, or zero.
    pub paths: u64,
    /// What it has taken from `simulation.budget`.
    pub seconds: f64,
    /// What it found, unless it is under way.
    pub verdict: Option<Verdict>,
}

impl Choices {
    /// A line on the methods, if any were chosen, and one on the looks, if they `could_be_several`.
    pub(crate) fn lines(&self, could_be_several: bool) -> Vec<String> {
        let looks =
            Vec::from_iter(self.looks.iter().filter(|_| could_be_several).map(Look::phrase));
        let looks = [looks, Vec::from_iter(self.limit.clone())].concat();
        let line = |(name, parts): (&str, &[String])| {
            (!parts.is_empty()).then(|| format!("{name}: {}", parts.join("; ")))
        };
        [("chosen", &self.methods[..]), ("looks", &looks)].into_iter().filter_map(line).collect()
    }
}

impl Look {
    fn phrase(&self) -> String {
        let mut text = format!("{} runs", self.runs);
        text.extend(
            (self.pooled_runs > 0)
                .then(|| format!(" ({} on the reduced engine)", self.pooled_runs)),
        );
        text.extend((self.paths > 0).then(|| format!(" and {} paths", self.paths)));
        text.extend(self.verdict.map(|verdict| format!(", {verdict}")));
        text
    }
}
