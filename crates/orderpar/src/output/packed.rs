//! An outcome as bytes.
//!
//! They hold what a results directory does: the runs, the choices and the theory. The verdict is drawn from those
//! again, so no type of the findings is a stored format.

use std::sync::Arc;

use orderpar_batch::{Directory, FinishedRuns, Job, MemoryStore};
use orderpar_report::{self as report, Choices, Provenance, Purpose};
use serde::{Deserialize, Serialize};

use crate::decide::Plan;
use crate::judge::evaluate::Goal;
use crate::runs::kept_runs::KeptRuns;
use crate::{Error, Experiment, Options, Outcome};

/// The version of the layout.
const FORMAT: u32 = 1;

/// [`FORMAT`], the [`Header`] as JSON, the runs, and the answers of the theory by name.
type Packed = (u32, String, Vec<FinishedRuns>, Vec<(String, Vec<u8>)>);

/// A [`Goal`] without its plots.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Asked {
    Theory { finite_size: bool },
    Simulation,
    Check,
    Report,
}

#[derive(Serialize, Deserialize)]
struct Header {
    asked: Asked,
    choices: Vec<Choices>,
    provenance: Provenance,
    files: Vec<String>,
}

impl Asked {
    pub fn of(goal: Goal<'_>) -> Self {
        match goal {
            Goal::Theory { finite_size } => Self::Theory { finite_size },
            Goal::Simulation => Self::Simulation,
            Goal::Check => Self::Check,
            Goal::Report(_) => Self::Report,
        }
    }
}

impl Outcome {
    /// The outcome with its runs, for [`Self::from_bytes`] in this or any later version.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let choices = match &self.findings.choices[..] {
            [] => Plan::new(&self.experiment).cases,
            made => made.to_vec(),
        };
        let (provenance, files) = (self.findings.provenance.clone(), self.files.clone());
        let header = serde_json::json!(Header { asked: self.asked, choices, provenance, files });
        let runs = Job::new(&self.experiment.cases).finished_in(&*self.runs.store()?);
        let mut theory = self.theory.all();
        theory.extend(self.runs.directory().into_iter().flat_map(Directory::kept_theory));
        let packed: Packed = (FORMAT, header.to_string(), runs.map_err(Error::batch)?, theory);
        Ok(postcard::to_stdvec(&packed).expect("an outcome is plain data"))
    }

    /// The outcome of `experiment` that gave these `bytes`.
    pub fn from_bytes(
        experiment: &Experiment,
        bytes: &[u8],
        options: &Options,
    ) -> Result<Self, Error> {
        let unreadable = || {
            Error::bad_input(
                "this result is damaged, or from a newer orderpar; restore it, or upgrade",
            )
        };
        let Ok((FORMAT, header, runs, theory)) = postcard::from_bytes::<Packed>(bytes) else {
            return Err(unreadable());
        };
        let Header { asked, choices, provenance, files } =
            serde_json::from_str(&header).map_err(|_| unreadable())?;
        if choices.len() != experiment.inner.cases.len() {
            return Err(Error::bad_input("this result is of another experiment; give its own"));
        }
        theory.into_iter().for_each(|(name, answer)| options.recent.add(name, answer));
        let plots = report::planned_plots(&experiment.inner, Purpose::Comparison);
        let goal = match asked {
            Asked::Theory { finite_size } => Goal::Theory { finite_size },
            Asked::Simulation => Goal::Simulation,
            Asked::Check => Goal::Check,
            Asked::Report => Goal::Report(&plots),
        };
        let runs = KeptRuns::Unpacked(Arc::new(MemoryStore::holding(runs)), choices);
        let mut outcome = options
            .call(|call| Self::of(&experiment.inner, &runs, goal, provenance.clone(), call))?;
        (outcome.findings.provenance, outcome.files) = (provenance, files);
        Ok(outcome)
    }
}
