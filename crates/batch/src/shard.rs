//! Splits a job into parts of equal cost, in the same way on every machine.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::Job;

const MAX_SHARDS: u32 = 100_000;

/// Part I of N, written `I/N` with I from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    count: u32,
    index: u32,
}

/// A text that is not `I/N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a shard is I/N with I from 0 to N − 1 and N at most {MAX_SHARDS}, such as 0/4")]
pub struct InvalidShard;

impl Shard {
    /// The whole job.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Part `index` of `count`.
    pub fn new(index: u32, count: u32) -> Result<Self, InvalidShard> {
        (index < count && count <= MAX_SHARDS).then_some(Self { index, count }).ok_or(InvalidShard)
    }

    /// The number of parts.
    pub fn count(self) -> u32 {
        self.count
    }

    /// This shard and the others of its split.
    pub fn siblings(self) -> impl Iterator<Item = Self> {
        (0..self.count).map(move |index| Self { index, ..self })
    }

    pub(crate) fn file_name(self) -> String {
        format!("{}-of-{}", self.index, self.count)
    }

    pub(crate) fn from_file_name(name: &str) -> Option<Self> {
        name.replace("-of-", "/").parse().ok()
    }
}

impl FromStr for Shard {
    type Err = InvalidShard;

    fn from_str(text: &str) -> Result<Self, InvalidShard> {
        let (index, count) = text.split_once('/').ok_or(InvalidShard)?;
        let number = |text: &str| text.trim().parse().map_err(|_| InvalidShard);
        Self::new(number(index)?, number(count)?)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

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

#[cfg(test)]
mod tests {
    use orderpar_model::Experiment;

    use super::*;
    use crate::ranges::count;

    #[test]
    fn shards_cover_each_run_once_at_nearly_equal_cost() {
        let text = "model = 'two-layer'\ntime.alpha_max = 10\nsimulation = { N = [100, 300, 1000], runs = 101 }\n\
                    sweep = { 'training.eta' = [1, 2, 3], 'simulation.engine' = ['microscopic', 'reduced'] }";
        let job = Job::new(&Experiment::from_toml(text).unwrap().cases);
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

    #[test]
    fn only_a_part_of_the_whole_is_a_shard() {
        assert_eq!("3/4".parse(), Shard::new(3, 4));
        for text in ["4/4", "0/0", "-1/4", "1", "a/b"] {
            assert_eq!(text.parse::<Shard>(), Err(InvalidShard));
        }
    }
}
