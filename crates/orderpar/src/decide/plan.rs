//! The choices for all cases of an experiment, and their copy in a results directory.
//!
//! The choices follow from the experiment alone, so the copy only saves making them again. It also tells
//! `status` which look is under way, and lets a later release finish that look whatever its costs are.

use orderpar_batch::Directory;
use orderpar_compare::Counts;
use orderpar_model::{Case, Experiment, FluctuationTheory, Statistic, digest};
use orderpar_report::{Choices, Look};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::runs::kept_runs::KeptRuns;

const FILE: &str = "looks.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    /// The digest of the resolved experiment.
    experiment: String,
    names: Vec<String>,
    pub cases: Vec<Choices>,
}

impl Plan {
    /// One look at each case as it stands.
    pub fn new(experiment: &Experiment) -> Self {
        let of_case = |case| Choices { looks: vec![look_at(case)], ..Choices::default() };
        Self {
            experiment: digest(&experiment.resolved.toml),
            names: experiment.cases.iter().map(|case| case.name.clone()).collect(),
            cases: experiment.cases.iter().map(of_case).collect(),
        }
    }

    /// The plan for `experiment` that is kept with its `runs`, if any is.
    pub fn kept_with(runs: &KeptRuns, experiment: &Experiment) -> Option<Self> {
        match runs {
            KeptRuns::Unpacked(_, cases) => {
                Some(Self { cases: cases.clone(), ..Self::new(experiment) })
            }
            _ => Self::read(runs.directory()?, &experiment.resolved.toml),
        }
    }

    /// The plan in `directory`, if it is for the resolved experiment of this `text`.
    pub fn read(directory: &Directory, text: impl AsRef<[u8]>) -> Option<Self> {
        let plan: Self =
            serde_json::from_slice(&std::fs::read(directory.path().join(FILE)).ok()?).ok()?;
        (plan.experiment == digest(text)).then_some(plan)
    }

    pub fn write(&self, directory: &Directory) -> Result<(), Error> {
        let text = serde_json::to_vec_pretty(self).expect("a plan is plain data");
        orderpar_batch::write_file(&directory.path().join(FILE), &text).map_err(Error::batch)
    }

    /// Gives each case of this name the runs and the paths of its last look, where it leaves them open.
    pub fn extend(&self, experiment: &mut Experiment) {
        for case in &mut experiment.cases {
            let choices = self.names.iter().zip(&self.cases).find(|it| *it.0 == case.name);
            if let Some(&look) = choices.and_then(|it| it.1.looks.last()) {
                take(case, look);
            }
        }
    }

    /// The `experiment` with all that has been chosen in force.
    pub fn applied_to(&self, experiment: &Experiment) -> Experiment {
        let mut experiment = experiment.clone();
        for (case, choices) in experiment.cases.iter_mut().zip(&self.cases) {
            if choices.diffusion {
                case.change(|case| case.theory.fluctuations = FluctuationTheory::Diffusion);
            }
            if choices.median {
                case.change(|case| case.check.statistic = Statistic::Median);
            }
            choices.looks.last().into_iter().for_each(|&look| take(case, look));
        }
        experiment
    }
}

/// The look at `case` as it stands.
pub(crate) fn look_at(case: &Case) -> Look {
    let Counts { runs, paths } = Counts::of(case);
    Look { runs, pooled_runs: case.simulation.pooled_runs, paths, seconds: 0.0, verdict: None }
}

/// Gives `case` the runs and the paths of `look`, where it leaves them open.
pub(crate) fn take(case: &mut Case, look: Look) {
    case.change(|case| {
        if case.auto.runs {
            (case.simulation.runs, case.simulation.pooled_runs) = (look.runs, look.pooled_runs);
        }
        if case.auto.paths {
            case.theory.paths = case.theory.paths.max(look.paths);
        }
    });
}
