//! The distinct ensembles that an experiment calls for.

use std::collections::HashMap;
use std::ops::Range;

use orderpar_model::{Case, Ensemble};
use orderpar_sim::Cost;

use crate::ranges::count;
use crate::store::Store;
use crate::{Shard, shard};

/// All the runs of an experiment. Cases that differ only in how they are judged share theirs.
#[derive(Debug, Clone)]
pub struct Job {
    pub(crate) entries: Vec<Entry>,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub ensemble: Ensemble,
    pub key: String,
    pub runs: u64,
    pub cost: Cost,
}

/// How far a job is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Status {
    /// Examples in finished runs and in checkpoints.
    pub examples_done: u64,
    /// Examples in the whole job.
    pub examples_total: u64,
    /// Finished runs.
    pub runs_done: u64,
    /// Runs in the whole job.
    pub runs_total: u64,
}

impl Entry {
    pub fn seconds_per_run(&self) -> f64 {
        // The start and each record cost about as much as a few examples.
        let examples = self.ensemble.examples() as f64 + 4.0 * self.ensemble.steps.len() as f64;
        examples * self.cost.seconds_per_example
    }

    pub fn record_bytes(&self) -> f64 {
        8.0 * self.runs as f64 * self.ensemble.run_length() as f64
    }
}

impl Job {
    /// The job of those `cases` that have runs.
    pub fn new<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        let mut positions = HashMap::new();
        for case in cases.into_iter().filter(|case| case.has_runs()) {
            for &size in &case.simulation.sizes {
                let ensemble = case.ensemble(size);
                let key = ensemble.key();
                let position = *positions.entry(key.clone()).or_insert(entries.len());
                if position == entries.len() {
                    entries.push(Entry {
                        cost: orderpar_sim::cost(&ensemble),
                        ensemble,
                        key,
                        runs: 0,
                    });
                }
                entries[position].runs = entries[position].runs.max(case.simulation.runs);
            }
        }
        Self { entries }
    }

    /// Whether every ensemble of `other` is one of this job's.
    pub fn covers(&self, other: &Self) -> bool {
        let positions = self.positions();
        other.entries.iter().all(|entry| positions.contains_key(entry.key.as_str()))
    }

    /// A rough time on one core, the same on every machine.
    pub fn seconds(&self) -> f64 {
        self.entries.iter().map(|entry| entry.runs as f64 * entry.seconds_per_run()).sum()
    }

    /// The memory that `threads` need to train networks.
    pub fn training_bytes(&self, threads: usize) -> f64 {
        let runs = self.entries.iter().map(|entry| entry.runs as f64).sum::<f64>();
        let largest = self.entries.iter().map(|entry| entry.cost.bytes_per_task).max().unwrap_or(0);
        largest as f64 * runs.min(threads as f64)
    }

    /// The size of each ensemble's records.
    pub fn record_bytes(&self) -> impl Iterator<Item = f64> {
        self.entries.iter().map(Entry::record_bytes)
    }

    /// How much of the job, or of one shard, is in `store`.
    pub fn status(&self, store: &impl Store, shard: Shard) -> Status {
        let lacking = self.lacking(store, shard);
        let mut status = Status::default();
        for ((entry, share), lacking) in
            self.entries.iter().zip(shard::assign(self, shard)).zip(&lacking)
        {
            let (total, done) = (count(&share), count(&share) - count(lacking));
            let examples = |runs: u64| runs.saturating_mul(entry.ensemble.examples());
            status.runs_total += total;
            status.runs_done += done;
            status.examples_total = status.examples_total.saturating_add(examples(total));
            status.examples_done = status.examples_done.saturating_add(examples(done));
        }
        let resumable = crate::plan::resumable(self, store, &mut { lacking });
        status.examples_done += resumable.iter().map(|item| item.examples_done()).sum::<u64>();
        status
    }

    /// For each entry, the runs of `shard` that `store` does not have.
    pub(crate) fn lacking(&self, store: &impl Store, shard: Shard) -> Vec<Vec<Range<u64>>> {
        let shares = self.entries.iter().zip(shard::assign(self, shard));
        shares
            .map(|(entry, share)| {
                share.into_iter().flat_map(|runs| store.gaps(&entry.key, runs)).collect()
            })
            .collect()
    }

    pub(crate) fn positions(&self) -> HashMap<&str, usize> {
        self.entries.iter().map(|entry| entry.key.as_str()).zip(0..).collect()
    }
}
