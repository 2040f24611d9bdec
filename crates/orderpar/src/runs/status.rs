//! How far a job is.

use std::fmt;
use std::path::Path;

use orderpar_batch::{Directory, Job, Shard};

use crate::Error;
use crate::runs::stored_job::StoredJob;

/// The most shards that a message lists.
const MAX_LISTED: usize = 50;

/// How far a job is. It displays as a line for people.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Examples in finished runs and in checkpoints.
    pub examples_done: u64,
    /// Examples in the whole job.
    pub examples_total: u64,
    /// Finished runs, over all cases and N.
    pub runs_done: u64,
    /// Runs in the whole job.
    pub runs_total: u64,
    /// Up to fifty shards that lack runs, if the job was split.
    pub unfinished_shards: Vec<crate::Shard>,
}

impl Status {
    pub(crate) fn new(
        counts: orderpar_batch::Status,
        unfinished_shards: Vec<crate::Shard>,
    ) -> Self {
        let orderpar_batch::Status { examples_done, examples_total, runs_done, runs_total } =
            counts;
        Self { examples_done, examples_total, runs_done, runs_total, unfinished_shards }
    }

    /// Of `job` in `directory`, where `seen` are the shards known to have started.
    pub(crate) fn of(job: &Job, directory: &Directory, seen: &[Shard]) -> Self {
        let most_seen = seen
            .iter()
            .max_by_key(|shard| seen.iter().filter(|other| other.count() == shard.count()).count());
        let counts = job.status(directory, Shard::WHOLE);
        let split = most_seen.into_iter().filter(|_| counts.runs_done < counts.runs_total);
        let shards = split.flat_map(|&shard| job.unfinished_shards(directory, shard));
        Self::new(counts, shards.take(MAX_LISTED).map(crate::Shard).collect())
    }

    /// Whether every run is finished.
    pub fn is_complete(&self) -> bool {
        self.runs_done == self.runs_total
    }

    /// The status as a JSON object.
    pub fn to_json(&self) -> String {
        let status = serde_json::json!({
            "complete": self.is_complete(),
            "examples_done": self.examples_done,
            "examples_total": self.examples_total,
            "runs_done": self.runs_done,
            "runs_total": self.runs_total,
            "unfinished_shards": self.shard_names(),
        });
        format!("{status:#}")
    }

    fn shard_names(&self) -> Vec<String> {
        self.unfinished_shards.iter().map(ToString::to_string).collect()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { examples_done, examples_total, runs_done, runs_total, .. } = *self;
        let share =
            if examples_total == 0 { 1.0 } else { examples_done as f64 / examples_total as f64 };
        write!(
            f,
            "{runs_done} of {runs_total} runs and \
             {examples_done} of {examples_total} examples are done ({:.1}%)",
            (1000.0 * share).floor() / 10.0
        )?;
        if !self.unfinished_shards.is_empty() {
            write!(f, "; missing or unfinished shards: {}", self.shard_names().join(", "))?;
        }
        Ok(())
    }
}

/// How far the job in a results directory is. The job may be running.
pub fn status(directory: impl AsRef<Path>) -> Result<Status, Error> {
    let StoredJob { directory, job, .. } = StoredJob::open(&orderpar_config::expanded(directory))?;
    Ok(Status::of(&job, &directory, &directory.shards_seen().map_err(Error::batch)?))
}
