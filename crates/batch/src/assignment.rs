//! Which shard owns which runs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::job::Entry;
use crate::ranges::pieces;
use crate::{Job, Shard};

/// A job split into shards, by the key of each ensemble.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assignment(BTreeMap<String, Split>);

/// The runs of one ensemble.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Split {
    /// Shard i owns the runs from i times this on, and so many of them.
    each: u64,
    /// The runs that are left over, by shard.
    rest: BTreeMap<u32, Vec<Range<u64>>>,
}

impl Assignment {
    /// Each of `count` shards takes an equal number of each ensemble's tasks. Those left over go, dearest
    /// first, to the shard that has least.
    pub(crate) fn new(job: &Job, count: u32, seconds_per_run: fn(&Entry) -> f64) -> Self {
        let (mut splits, mut leftovers, shards) = (BTreeMap::new(), Vec::new(), u64::from(count));
        for entry in &job.entries {
            let block = entry.cost.runs_per_task.min(entry.runs.div_ceil(shards));
            let each = if count == 1 { entry.runs } else { entry.runs / block / shards * block };
            splits.insert(entry.key.clone(), Split { each, rest: BTreeMap::new() });
            for runs in pieces(shards * each..entry.runs, block) {
                let nanoseconds = 1e9 * seconds_per_run(entry) * (runs.end - runs.start) as f64;
                leftovers.push((nanoseconds as u128 + 1, &entry.key, runs));
            }
        }
        leftovers.sort_by_key(|leftover| Reverse(leftover.0));
        let mut loads = BinaryHeap::from_iter((0..count).map(|shard| Reverse((0_u128, shard))));
        for (cost, key, runs) in leftovers {
            let Reverse((load, lightest)) =
                &mut *loads.peek_mut().expect("there is at least one shard");
            *load = load.saturating_add(cost);
            let split = splits.get_mut(key).expect("every entry has a split");
            split.rest.entry(*lightest).or_default().push(runs);
        }
        Self(splits)
    }

    /// For each entry of `job`, the runs that belong to `shard`.
    pub(crate) fn share(&self, job: &Job, shard: Shard) -> Vec<Vec<Range<u64>>> {
        let share = |Split { each, rest }: &Split| {
            let first = u64::from(shard.index).saturating_mul(*each);
            let even = Some(first..first.saturating_add(*each)).filter(|runs| !runs.is_empty());
            even.into_iter().chain(rest.get(&shard.index).into_iter().flatten().cloned()).collect()
        };
        job.entries
            .iter()
            .map(|entry| self.0.get(&entry.key).map_or_else(Vec::new, share))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ranges::count;

    #[test]
    fn shards_cover_each_run_once_at_nearly_equal_cost() {
        let text = "model = 'two-layer'\ntime.alpha_max = 10\nsimulation = { N = [100, 300, 1000], runs = 101 }\n\
                    sweep = { 'training.eta' = [1, 2, 3], 'simulation.engine' = ['microscopic', 'reduced'] }";
        let job = Job::new(&orderpar_config::from_toml(text).unwrap().cases);
        for parts in [1, 2, 7, 16] {
            let assignment = Assignment::new(&job, parts, Entry::seconds_per_run);
            let shards = Shard::new(0, parts).unwrap().siblings();
            let shares = Vec::from_iter(shards.map(|shard| assignment.share(&job, shard)));
            for entry in 0..job.entries.len() {
                let mut runs: Vec<u64> =
                    shares.iter().flat_map(|share| share[entry].clone()).flatten().collect();
                runs.sort_unstable();
                assert_eq!(runs, (0..101).collect::<Vec<_>>());
            }
            for share in &shares {
                let seconds: f64 = job
                    .entries
                    .iter()
                    .zip(share)
                    .map(|(entry, runs)| count(runs) as f64 * entry.seconds_per_run())
                    .sum();
                assert!((seconds * f64::from(parts) / job.seconds() - 1.0).abs() < 0.05);
            }
        }
    }
}
