//! Refuses a job that would not fit in memory.

use orderpar_batch::Job;
use orderpar_compare::{Brief, Cell};
use orderpar_model::{Case, Experiment};

use crate::Error;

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
    let [needed, available] = [needed, available].map(|bytes| Brief(bytes / f64::from(1 << 30)));
    let problem = format!(
        "the job needs about {needed} GiB of memory, and this machine has {available} GiB; {remedy}"
    );
    Err(Error::input(experiment.error(key, problem)))
}

/// The bytes of memory that this machine or container has, if that can be found out.
fn machine_memory() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = Some(system.total_memory()).filter(|&bytes| bytes > 0)?;
    Some(system.cgroup_limits().map_or(total, |limits| limits.total_memory.min(total)))
}
