//! How far a job is.

use crate::assignment::assign;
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
    /// How much of the job, or of one shard, is in `store`.
    pub fn status(&self, store: &impl Store, shard: Shard) -> Status {
        let lacking = self.lacking(store, shard);
        let mut status = Status::default();
        for ((entry, share), lacking) in self.entries.iter().zip(assign(self, shard)).zip(&lacking)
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
}
