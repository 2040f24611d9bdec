//! Has the runs of an experiment computed.

use std::time::Instant;

use orderpar_batch::{BatchError, Control, Job, Shard, Store, execute, machine_memory};
use orderpar_compare::Cell;
use orderpar_model::{Case, Engine, Experiment};
use orderpar_report::Provenance;
use orderpar_sim::SimError;

use crate::options::Call;
use crate::{Error, ErrorKind, Event};

/// A wait from which a faster engine is worth a mention.
const LONG_SECONDS: f64 = 30.0;

/// Where finished runs are kept.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Keeping {
    InMemory,
    OnDisk,
}

/// Refuses a job that the machine cannot hold, before anything is allocated.
pub(crate) fn require_memory(
    experiment: &Experiment,
    job: &Job,
    keeping: Keeping,
) -> Result<(), Error> {
    let records = match keeping {
        Keeping::InMemory => job.record_bytes().sum(),
        Keeping::OnDisk => job.record_bytes().fold(0.0, f64::max),
    };
    let cells = |case: &Case| {
        (case.simulation.sizes.len() * case.alphas.len()) as f64
            * case.observables.names().len() as f64
    };
    let parts = [
        (
            job.training_bytes(rayon::current_num_threads()),
            "simulation.N",
            "lower it or --threads, or set `simulation.engine = \"reduced\"`",
        ),
        (records, "simulation.runs", "lower it or `time.points`"),
        (
            experiment.cases.iter().map(cells).sum::<f64>() * 2.0 * size_of::<Cell>() as f64,
            "time.points",
            "lower it or the number of cases",
        ),
    ];
    let needed: f64 = parts.iter().map(|part| part.0).sum();
    let Some(available) =
        machine_memory().map(|bytes| bytes as f64).filter(|&available| needed > available)
    else {
        return Ok(());
    };
    let (_, key, remedy) =
        parts.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three parts");
    let [needed, available] =
        [needed, available].map(|bytes| orderpar_compare::Brief(bytes / f64::from(1 << 30)));
    let problem = format!(
        "the job needs about {needed} GiB of memory, and this machine has {available} GiB; {remedy}"
    );
    Err(Error::input(experiment.error(key, problem)))
}

/// Computes what `store` lacks of one shard of `job`.
pub(crate) fn train(
    experiment: &Experiment,
    job: &Job,
    store: &impl Store,
    shard: Shard,
    call: &Call<'_>,
) -> Result<Provenance, Error> {
    let before = job.status(store, shard);
    if before.runs_done < before.runs_total {
        suggest_reduced_engine(experiment, call);
    }
    let control = Control {
        simd: call.simd,
        shard,
        checkpoint_every: call.options.checkpoint_every,
        should_stop: &|| call.should_stop(),
        progress: &|fraction| call.tell(Event::Training(fraction)),
    };
    let began = Instant::now();
    call.tell(Event::Training(0.0));
    let execution = execute(job, store, &control);
    call.tell(Event::TrainingEnded);
    let execution = execution.map_err(|error| match error {
        BatchError::Simulation(SimError::Modulation(cause)) => {
            Error::modulation(experiment, format!("in a run, {cause}"))
        }
        BatchError::Simulation(
            cause @ (SimError::SingularFisher(_) | SimError::NoOptimalStep(_)),
        ) => Error::input(experiment.error("training.rule", format!("in a run, {cause}"))),
        other => Error::batch(other),
    })?;
    if execution.checkpoints_lost > 0 {
        call.tell(Event::Notice("a checkpoint could not be restored, so its runs began again"));
    }
    if !execution.is_complete {
        let done = before.examples_done.saturating_add(execution.examples) as f64
            / before.examples_total.max(1) as f64;
        return Err(Error::new(
            ErrorKind::Interrupted,
            format!("interrupted with {:.1}% of the examples done", 100.0 * done),
        ));
    }
    Ok(Provenance {
        examples_computed: execution.examples,
        simulation_seconds: began.elapsed().as_secs_f64(),
        ..provenance(before.examples_total, call)
    })
}

/// The facts of a call that has trained nothing.
pub(crate) fn provenance(examples_total: u64, call: &Call<'_>) -> Provenance {
    Provenance {
        examples_total,
        threads: rayon::current_num_threads(),
        simd: call.simd_name,
        stream_version: orderpar_sim::STREAM_VERSION,
        ..Provenance::default()
    }
}

fn suggest_reduced_engine(experiment: &Experiment, call: &Call<'_>) {
    let could_be_reduced = |case: &&Case| {
        case.simulation.engine == Engine::Microscopic
            && case.dynamics.obstacle_to_reduction().is_none()
    };
    let mut cases: Vec<Case> = experiment.cases.iter().filter(could_be_reduced).cloned().collect();
    let seconds = |cases: &[Case]| Job::new(cases).seconds() / rayon::current_num_threads() as f64;
    let microscopic = seconds(&cases);
    if microscopic < LONG_SECONDS {
        return;
    }
    cases.iter_mut().for_each(|case| case.simulation.engine = Engine::Reduced);
    let gain = microscopic / seconds(&cases);
    if gain > 2.0 {
        call.tell(Event::Notice(&format!(
            "this will take about {:.0} min; the reduced engine has the same law and would be about {gain:.0} times faster: --set simulation.engine=reduced",
            (microscopic / 60.0).ceil()
        )));
    }
}
