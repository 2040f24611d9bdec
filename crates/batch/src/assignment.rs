//! Which shard owns which runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::{Job, Shard, Store};

/// For each entry of `job`, the runs that belong to `shard`.
///
/// Every shard takes an equal number of each ensemble's tasks. Those left over go, dearest first,
/// to the shard that has least.
pub(crate) fn assign(job: &Job, shard: Shard) -> Vec<Vec<Range<u64>>> {
    let (index, count) = (u64::from(shard.index), u64::from(shard.count));
    let mut shares = vec![Vec::new(); job.entries.len()];
    let mut leftovers = Vec::new();
    for (position, entry) in job.entries.iter().enumerate() {
        let block = entry.cost.runs_per_task.min(entry.runs.div_ceil(count));
        let each = if count == 1 { entry.runs } else { entry.runs / block / count * block };
        shares[position].extend((each > 0).then_some(index * each..(index + 1) * each));
        let cost = |runs: &Range<u64>| {
            (1e9 * entry.seconds_per_run() * (runs.end - runs.start) as f64) as u128 + 1
        };
        leftovers.extend(
            crate::ranges::pieces(count * each..entry.runs, block)
                .map(|runs| (cost(&runs), position, runs)),
        );
    }
    leftovers.sort_by_key(|leftover| Reverse(leftover.0));
    let mut loads: BinaryHeap<Reverse<(u128, u64)>> =
        (0..count).map(|shard| Reverse((0, shard))).collect();
    for (cost, position, runs) in leftovers {
        let Reverse((load, lightest)) =
            &mut *loads.peek_mut().expect("there is at least one shard");
        *load = load.saturating_add(cost);
        if *lightest == index {
            shares[position].push(runs);
        }
    }
    shares
}

impl Job {
    /// For each entry, the runs of `shard` that `store` does not have.
    pub(crate) fn lacking(&self, store: &impl Store, shard: Shard) -> Vec<Vec<Range<u64>>> {
        let shares = self.entries.iter().zip(assign(self, shard));
        shares
            .map(|(entry, share)| {
                share.into_iter().flat_map(|runs| store.gaps(&entry.key, runs)).collect()
            })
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
            let shares: Vec<_> =
                Shard::new(0, parts).unwrap().siblings().map(|shard| assign(&job, shard)).collect();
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
