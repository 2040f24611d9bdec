//! The distinct ensembles that an experiment calls for.

use std::collections::HashMap;

use orderpar_model::{Case, Ensemble};
use orderpar_sim::Cost;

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
            for (ensemble, runs) in case.simulation.sizes.iter().flat_map(|&it| case.ensembles(it))
            {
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
                entries[position].runs = entries[position].runs.max(runs);
            }
        }
        Self { entries }
    }

    /// Whether every ensemble of `other` is one of this job's.
    pub fn covers(&self, other: &Self) -> bool {
        let positions = self.positions();
        other.entries.iter().all(|entry| positions.contains_key(entry.key.as_str()))
    }

    /// Whether every run of `other` is one of this job's.
    pub fn contains(&self, other: &Self) -> bool {
        let positions = self.positions();
        let has = |it: &Entry| {
            positions.get(&*it.key).is_some_and(|&at| self.entries[at].runs >= it.runs)
        };
        other.entries.iter().all(has)
    }

    /// A rough time on one core, the same on every machine.
    pub fn seconds(&self) -> f64 {
        self.entries.iter().map(|entry| entry.runs as f64 * entry.seconds_per_run()).sum()
    }

    /// The memory that `threads` need to train networks.
    pub fn training_bytes(&self, threads: usize) -> f64 {
        let runs = self.entries.iter().map(|entry| entry.runs as f64).sum::<f64>();
        // A task may hold several ensembles of one N.
        let mut of_size = HashMap::<usize, usize>::new();
        self.entries.iter().for_each(|it| *of_size.entry(it.ensemble.size).or_default() += 1);
        let bytes = |entry: &Entry| {
            let shared = entry.cost.max_shared.min(of_size[&entry.ensemble.size]);
            entry.cost.bytes_per_task as f64 * runs.min((threads * shared) as f64)
        };
        self.entries.iter().map(bytes).fold(0.0, f64::max)
    }

    /// The size of each ensemble's records.
    pub fn record_bytes(&self) -> impl Iterator<Item = f64> {
        self.entries.iter().map(Entry::record_bytes)
    }

    pub(crate) fn positions(&self) -> HashMap<&str, usize> {
        self.entries.iter().map(|entry| entry.key.as_str()).zip(0..).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_that_share_their_examples_are_in_memory_together() {
        let bytes = |rates: &str| {
            let text = format!(
                "model = 'two-layer'\ntime.alpha_max = 1\nsweep.training.eta = {rates}\n\
                 simulation = {{ N = 1000, runs = 10, engine = 'microscopic' }}"
            );
            Job::new(&orderpar_config::from_toml(&text).unwrap().cases).training_bytes(2)
        };
        assert_eq!(bytes("[1, 2, 3]"), 3.0 * bytes("[1]"));
    }
}
