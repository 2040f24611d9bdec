//! Cuts the runs that are lacking into items of work for the threads.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::frame::Label;
use crate::ranges::pieces;
use crate::{Job, Shard, Store};

/// Short runs are bundled up to this time, so that storing them costs nothing to speak of.
const ITEM_SECONDS: f64 = 0.1;

/// Items for each thread, at least, so that none is left alone with a long one at the end.
const ITEMS_PER_THREAD: f64 = 64.0;

/// One range of runs, for several ensembles that share their inputs.
#[derive(Debug, Clone)]
pub(crate) struct Item {
    /// Positions in the job.
    pub entries: Vec<usize>,
    pub runs: Range<u64>,
    /// How many of the runs are trained together.
    pub runs_per_task: u64,
    /// Where to carry on from. The item is then a single task.
    pub checkpoint: Option<Label>,
}

impl Item {
    pub fn seconds(&self, job: &Job) -> f64 {
        let per_run: f64 =
            self.entries.iter().map(|&entry| job.entries[entry].seconds_per_run()).sum();
        per_run * (self.runs.end - self.runs.start) as f64
    }

    pub fn examples(&self, job: &Job) -> f64 {
        let per_run: f64 =
            self.entries.iter().map(|&entry| job.entries[entry].ensemble.examples() as f64).sum();
        per_run * (self.runs.end - self.runs.start) as f64
    }

    pub fn examples_done(&self) -> u64 {
        self.checkpoint.as_ref().map_or(0, |label| label.examples)
    }
}

/// Unfinished tasks first, then the longest tasks, so that short ones fill the gaps at the end.
pub(crate) fn plan(job: &Job, store: &dyn Store, shard: Shard, threads: usize) -> Vec<Item> {
    let mut lacking = job.lacking(store, &store.assignment(job, shard.count).share(job, shard));
    let resumed = resumable(job, store, &mut lacking);
    let mut groups = groups(job, &lacking);
    split_for_idle_threads(&mut groups, threads);
    let task_seconds = |item: &Item| {
        item.seconds(job) * item.runs_per_task as f64 / (item.runs.end - item.runs.start) as f64
    };
    groups.sort_by(|a, b| task_seconds(b).total_cmp(&task_seconds(a)));

    let total: f64 = groups.iter().map(|group| group.seconds(job)).sum();
    let target = ITEM_SECONDS.min(total / (ITEMS_PER_THREAD * threads as f64));
    let fresh = groups.iter().flat_map(|group| {
        let tasks = ((target / task_seconds(group)) as u64).max(1);
        pieces(group.runs.clone(), tasks.saturating_mul(group.runs_per_task))
            .map(|runs| Item { runs, ..group.clone() })
    });
    resumed.into_iter().chain(fresh).collect()
}

/// An item for each checkpoint all of whose runs are still `lacking`, from which it takes them.
pub(crate) fn resumable(
    job: &Job,
    store: &dyn Store,
    lacking: &mut [Vec<Range<u64>>],
) -> Vec<Item> {
    let positions = job.positions();
    let mut labels = store.checkpoints();
    labels.sort_by_key(|label| std::cmp::Reverse(label.examples));
    let mut resume = |label: Label| {
        let runs = label.runs.clone();
        let place = |key: &String| {
            let entry = *positions.get(key.as_str())?;
            let gap = lacking[entry]
                .iter()
                .position(|gap| gap.start <= runs.start && runs.end <= gap.end)?;
            Some((entry, gap))
        };
        let places: Vec<(usize, usize)> = label.keys.iter().map(place).collect::<Option<_>>()?;
        for &(entry, gap) in &places {
            let Range { start, end } = lacking[entry].remove(gap);
            lacking[entry].extend(
                [start..runs.start, runs.end..end].into_iter().filter(|rest| !rest.is_empty()),
            );
        }
        let entries = places.into_iter().map(|place| place.0).collect();
        Some(Item { entries, runs_per_task: runs.end - runs.start, runs, checkpoint: Some(label) })
    };
    labels.into_iter().filter_map(&mut resume).collect()
}

/// Gathers ensembles that lack the same runs and can draw each input once.
fn groups(job: &Job, lacking: &[Vec<Range<u64>>]) -> Vec<Item> {
    let mut groups: Vec<Item> = Vec::new();
    // The groups that still have room, among those that might fit.
    let mut open: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, (entry, gaps)) in job.entries.iter().zip(lacking).enumerate() {
        let ensemble = &entry.ensemble;
        for runs in gaps {
            let candidates = open
                .entry((ensemble.size, ensemble.seed, ensemble.examples(), runs.start, runs.end))
                .or_default();
            let first = |group: usize| &job.entries[groups[group].entries[0]];
            let fitting = candidates
                .iter()
                .position(|&group| orderpar_sim::shares_inputs(&first(group).ensemble, ensemble));
            let slot = fitting.unwrap_or_else(|| {
                candidates.push(groups.len());
                let runs_per_task = entry.cost.runs_per_task.min(runs.end - runs.start);
                groups.push(Item {
                    entries: Vec::new(),
                    runs: runs.clone(),
                    runs_per_task,
                    checkpoint: None,
                });
                candidates.len() - 1
            });
            let members = &mut groups[candidates[slot]].entries;
            members.push(position);
            if members.iter().any(|&member| members.len() >= job.entries[member].cost.max_shared) {
                candidates.swap_remove(slot);
            }
        }
    }
    groups
}

/// Sharing inputs and filling lanes save work, but not if they leave cores idle.
fn split_for_idle_threads(groups: &mut Vec<Item>, threads: usize) {
    let tasks = |group: &Item| (group.runs.end - group.runs.start).div_ceil(group.runs_per_task);
    while groups.iter().map(tasks).sum::<u64>() < threads as u64 {
        let Some(widest) =
            groups.iter_mut().max_by_key(|group| group.entries.len() as u64 * group.runs_per_task)
        else {
            return;
        };
        if widest.entries.len() > 1 {
            let half = Item {
                entries: widest.entries.split_off(widest.entries.len() / 2),
                ..widest.clone()
            };
            groups.push(half);
        } else if widest.runs_per_task > 1 {
            widest.runs_per_task = widest.runs_per_task.div_ceil(2);
        } else {
            return;
        }
    }
}
