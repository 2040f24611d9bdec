//! The time that the advised runs would take.

use orderpar_batch::Job;
use orderpar_model::{Case, Engine, Experiment, Feature};
use orderpar_report::{AdvisedJob, Findings};

/// Training that took less than this many seconds says too little about the machine's speed.
const TELLING_SECONDS: f64 = 0.05;

/// The reduced engine is worth a mention when it saves this many seconds, and half the time.
const WORTH_SAVING: f64 = 10.0;

/// The job that would decide the inconclusive cases, if there is one.
pub(crate) fn advised_job(experiment: &Experiment, findings: &Findings) -> Option<AdvisedJob> {
    let effort = findings.common_effort(experiment)?;
    let mut cases: Vec<Case> =
        experiment.cases.iter().filter(|case| case.has_runs()).cloned().collect();
    // The costs are those of one core of a reference machine, which this call's own time corrects.
    let facts = &findings.provenance;
    let pace = if facts.simulation_seconds > TELLING_SECONDS && facts.examples_computed > 0 {
        let share = facts.examples_computed as f64 / facts.examples_total as f64;
        facts.simulation_seconds / (share * Job::new(&cases).seconds())
    } else {
        1.0 / facts.threads as f64
    };
    for case in &mut cases {
        (case.simulation.runs, case.simulation.sizes) = (effort.runs, vec![effort.size as usize]);
    }
    let seconds = pace * Job::new(&cases).seconds();

    let is_reducible =
        cases.iter().all(|case| case.dynamics.supports(Feature::Engine(Engine::Reduced)).is_ok());
    cases.iter_mut().for_each(|case| case.simulation.engine = Engine::Reduced);
    let seconds_reduced = is_reducible
        .then(|| pace * Job::new(&cases).seconds())
        .filter(|&reduced| seconds - reduced > WORTH_SAVING.max(reduced));
    let wants_paths =
        findings.cases.iter().flat_map(|case| &case.judgement).any(|it| it.wants_paths);
    let alternative = wants_paths.then_some("theory.fluctuations=diffusion");
    Some(AdvisedJob { effort, seconds, seconds_reduced, alternative })
}
