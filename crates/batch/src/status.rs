//! How far a job is.

use crate::ranges::count;
use crate::{Job, Shard, Store};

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

impl Job {
    /// The shards of the split of `shard` that lack runs in `store`.
    pub fn unfinished_shards(
        &self,
        store: &dyn Store,
        shard: Shard,
    ) -> impl Iterator<Item = Shard> {
        let assignment = store.assignment(self, shard.count);
        shard.siblings().filter(move |&sibling| {
            self.lacking(store, &assignment.share(self, sibling))
                .iter()
                .any(|gaps| !gaps.is_empty())
        })
    }

    /// How much of the job, or of one shard, is in `store`.
    pub fn status(&self, store: &dyn Store, shard: Shard) -> Status {
        let share = store.assignment(self, shard.count).share(self, shard);
        let lacking = self.lacking(store, &share);
        let mut status = Status::default();
        for ((entry, share), lacking) in self.entries.iter().zip(share).zip(&lacking) {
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
}
