//! Sets of run indices.

use std::collections::BTreeMap;
use std::ops::Range;

/// Disjoint ranges, joined where they touch.
#[derive(Debug, Clone, Default)]
pub(crate) struct RunSet {
    /// The end of each range, by its start.
    ends: BTreeMap<u64, u64>,
}

impl RunSet {
    pub fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        while let Some((&other_start, &other_end)) = self.ends.range(..=end).next_back()
            && other_end >= start
        {
            self.ends.remove(&other_start);
            (start, end) = (start.min(other_start), end.max(other_end));
        }
        if start < end {
            self.ends.insert(start, end);
        }
    }

    /// The parts of `wanted` that are not in the set, in increasing order.
    pub fn gaps(&self, wanted: Range<u64>) -> Vec<Range<u64>> {
        let mut gaps = Vec::new();
        let mut next = self
            .ends
            .range(..=wanted.start)
            .next_back()
            .map_or(0, |(_, &end)| end)
            .max(wanted.start);
        for (&start, &end) in self.ends.range(next.min(wanted.end)..wanted.end) {
            gaps.push(next..start);
            next = end;
        }
        gaps.push(next..wanted.end);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }
}

/// The number of runs in `ranges`.
pub(crate) fn count(ranges: &[Range<u64>]) -> u64 {
    ranges.iter().map(|range| range.end - range.start).sum()
}

/// `range` in pieces of `length`, the last one shorter.
pub(crate) fn pieces(range: Range<u64>, length: u64) -> impl Iterator<Item = Range<u64>> {
    range
        .clone()
        .step_by(length as usize)
        .map(move |start| start..start.saturating_add(length).min(range.end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn gaps_are_what_was_never_inserted(
            inserted in prop::collection::vec((0..40_u64, 0..8_u64), 0..10),
            (start, length) in (0..40_u64, 0..40_u64),
        ) {
            let mut set = RunSet::default();
            inserted.iter().for_each(|&(start, length)| set.insert(start..start + length));
            let is_missing = |run: &u64| {
                !inserted.iter().any(|&(start, length)| (start..start + length).contains(run))
            };
            let gaps: Vec<u64> = set.gaps(start..start + length).into_iter().flatten().collect();
            prop_assert_eq!(gaps, (start..start + length).filter(is_missing).collect::<Vec<_>>());
        }
    }
}
