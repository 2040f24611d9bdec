//! Splits a job into shards, and trains one.

use std::path::Path;

use orderpar_batch::Job;
use orderpar_config::expanded;

use crate::runs::stored_job::StoredJob;
use crate::runs::train;
use crate::{Error, Experiment, Options, Shard, Status};

impl Experiment {
    /// Simulates one part of the job into `directory`, for [`merge`](crate::merge) to finish.
    pub fn run_shard(
        &self,
        directory: impl AsRef<Path>,
        shard: Shard,
        options: &Options,
    ) -> Result<Status, Error> {
        let path = &expanded(directory);
        options.call(|call| {
            let (directory, _) = train::into_directory(&self.inner, path, shard.0, call)?;
            Ok(Status::new(Job::new(&self.inner.cases).status(&directory, shard.0), Vec::new()))
        })
    }

    /// Stores the experiment in `directory` as a job of `count` shards, and gives those that lack runs, for
    /// [`run_stored_shard`].
    pub fn split(
        &self,
        directory: impl AsRef<Path>,
        count: u64,
        options: &Options,
    ) -> Result<Vec<Shard>, Error> {
        let first = u32::try_from(count).ok().and_then(|it| orderpar_batch::Shard::new(0, it).ok());
        let problem = format!("must be from 1 to {}, not {count}", orderpar_batch::MAX_SHARDS);
        let (first, path) =
            (first.ok_or(Error::argument("shards", problem))?, &expanded(directory));
        options.call(|call| {
            let (directory, job) = train::prepare(&self.inner, path, first, call)?;
            Ok(job.unfinished_shards(&directory, first).map(Shard).collect())
        })
    }
}

/// Like [`Experiment::run_shard`], for the experiment that `directory` holds.
pub fn run_stored_shard(
    directory: impl AsRef<Path>,
    shard: Shard,
    options: &Options,
) -> Result<Status, Error> {
    let experiment = StoredJob::open(&expanded(&directory))?.experiment;
    experiment.run_shard(directory, shard, options)
}
