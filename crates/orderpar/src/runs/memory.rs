//! Refuses a job that would not fit in memory.

use orderpar_batch::{Job, Shard};
use orderpar_compare::{Brief, Cell};
use orderpar_model::{Case, Experiment};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Error;

/// What a call does with finished runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Keeping {
    /// It trains them and holds them all.
    InMemory,
    /// It trains and stores them, and reads them back one ensemble at a time.
    OnDisk,
    /// It trains and stores them, and leaves the reading to a merge.
    ForMerge,
    /// It reads them one ensemble at a time, and trains none.
    Merging,
}

impl Keeping {
    /// For a call that trains `shard` into a results directory.
    pub fn on_disk(shard: Shard) -> Self {
        if shard == Shard::WHOLE { Self::OnDisk } else { Self::ForMerge }
    }
}

/// One use of memory, and how to lessen it.
struct Need {
    bytes: f64,
    /// Whether it falls on this process, and not on a later merge.
    is_own: bool,
    key: &'static str,
    remedy: &'static str,
}

/// Refuses a job that the machine or this process cannot hold, before anything is allocated.
pub(crate) fn require_memory(
    experiment: &Experiment,
    job: &Job,
    keeping: Keeping,
) -> Result<(), Error> {
    let require = |needs: &[Need], available: Option<u64>, limit: fn(Brief, &str) -> String| {
        let needed: f64 = needs.iter().map(|need| need.bytes).sum();
        let available = available.map_or(f64::INFINITY, |bytes| bytes as f64);
        let largest = needs.iter().max_by(|a, b| a.bytes.total_cmp(&b.bytes));
        let Some(Need { key, remedy, .. }) = largest.filter(|_| needed > available) else {
            return Ok(());
        };
        let [needed, available] =
            [needed, available].map(|bytes| Brief(bytes / f64::from(1 << 30)));
        let limit = limit(available, remedy);
        let problem = format!("the job needs about {needed} GiB of memory, and {limit}");
        Err(Error::input(experiment.error(key, problem)))
    };
    let Ok(mut system) = System::new() else { return Ok(()) };
    let mut needs = needs(experiment, job, keeping);
    require(&needs, machine_memory(&mut system), |size, remedy| {
        format!("this machine has {size} GiB; {remedy}")
    })?;
    // A scheduler may rightly give a shard far less than its merge.
    needs.retain(|need| need.is_own);
    require(&needs, address_space_left(&mut system), |size, remedy| {
        format!("`ulimit -v` leaves it {size} GiB; {remedy}, or raise that limit")
    })?;
    require(&needs, cgroup_limit(&mut system), |size, remedy| {
        format!(
            "its cgroup's limit is {size} GiB; {remedy}, or ask for more memory, with Slurm's \
             --mem or the container's settings"
        )
    })
}

fn needs(experiment: &Experiment, job: &Job, keeping: Keeping) -> Vec<Need> {
    let threads = if keeping == Keeping::Merging { 0 } else { rayon::current_num_threads() };
    let records = match keeping {
        Keeping::InMemory => job.record_bytes().sum(),
        _ => job.record_bytes().fold(0.0, f64::max),
    };
    let cells = |case: &Case| {
        (case.simulation.sizes.len() * case.alphas.len()) as f64
            * case.observables.names().len() as f64
    };
    // Each thread sorts one point of all runs, and each run has its order of the units.
    let sorted = |case: &Case| {
        let at_once = rayon::current_num_threads().min(case.alphas.len()) + 1;
        8.0 * case.simulation.runs as f64 * (at_once * case.observables.names().len()) as f64
    };
    let reads_runs = keeping != Keeping::ForMerge;
    vec![
        Need {
            bytes: job.training_bytes(threads),
            is_own: true,
            key: "simulation.N",
            remedy: "lower it or --threads, or set `simulation.engine = \"reduced\"`",
        },
        Need {
            bytes: records + experiment.cases.iter().map(sorted).fold(0.0, f64::max),
            is_own: reads_runs,
            key: "simulation.runs",
            remedy: "lower it or `time.points`",
        },
        Need {
            bytes: experiment.cases.iter().map(cells).sum::<f64>() * 2.0 * size_of::<Cell>() as f64,
            is_own: reads_runs,
            key: "time.points",
            remedy: "lower it or the number of cases",
        },
    ]
}

/// The bytes of memory that this machine has, if that can be found out.
fn machine_memory(system: &mut System) -> Option<u64> {
    system.refresh_memory();
    Some(system.total_memory()).filter(|&bytes| bytes > 0)
}

fn this_process(system: &mut System) -> Option<&Process> {
    let pid = sysinfo::get_current_pid().ok()?;
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    system.process(pid)
}

/// The bytes that this process may still map, if `ulimit -v` or `ulimit -d` bounds that.
#[cfg(unix)]
fn address_space_left(system: &mut System) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    let limit =
        [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current).min()?;
    Some(limit.saturating_sub(this_process(system).map_or(0, Process::virtual_memory)))
}

#[cfg(not(unix))]
fn address_space_left(_: &mut System) -> Option<u64> {
    None
}

/// The least limit in bytes on this process's control group and those above it, which is how Slurm
/// and containers ration memory.
fn cgroup_limit(system: &mut System) -> Option<u64> {
    let own = this_process(system).and_then(Process::cgroup_limits);
    // A group that keeps no account of memory gives nothing, but a container's limit still holds.
    Some(own.or_else(|| system.cgroup_limits())?.total_memory)
}
