//! A results directory, opened without its experiment file at hand.

use std::path::Path;

use orderpar_batch::{Directory, Job};
use orderpar_config::Draft;

use crate::decide::Plan;
use crate::{Error, Experiment};

/// A directory with the experiment that it was last run for.
pub(crate) struct StoredJob {
    pub directory: Directory,
    pub experiment: Experiment,
    /// The experiment with the runs and the paths of the latest looks.
    pub extended: orderpar_model::Experiment,
    /// The runs of the extended experiment.
    pub job: Job,
}

impl StoredJob {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_with(path, &[])
    }

    pub fn open_with(path: &Path, overrides: &[String]) -> Result<Self, Error> {
        let directory = Directory::open(path).map_err(Error::batch)?;
        // A running job may replace or remove the file just as it is read.
        let read = || {
            let mut draft =
                Draft::from_file(&directory.latest_experiment()).map_err(Error::input)?;
            draft.name.clone_from(&directory.manifest().name);
            Experiment::read(draft.set(overrides), &[])
        };
        let experiment = read().or_else(|_| read())?;
        experiment.inner.require_time().map_err(Error::input)?;
        let mut extended = (*experiment.inner).clone();
        let latest = std::fs::read(directory.latest_experiment()).unwrap_or_default();
        Plan::read(&directory, latest).iter().for_each(|plan| plan.extend(&mut extended));
        Ok(Self { job: Job::new(&extended.cases), directory, experiment, extended })
    }

    /// Refuses a shard of another experiment or another random stream.
    pub fn admit(&self, other: &Self) -> Result<(), Error> {
        other.directory.require_stream(self.directory.manifest().stream).map_err(Error::batch)?;
        let first_looks = Job::new(&other.experiment.inner.cases);
        let in_cases =
            || (!self.job.covers(&first_looks)).then(|| "its cases or its N differ".to_owned());
        let Some(difference) =
            other.directory.manifest().difference(self.directory.manifest()).or_else(in_cases)
        else {
            return Ok(());
        };
        let (there, here) = (other.directory.path().display(), self.directory.path().display());
        Err(Error::bad_input(format!(
            "{there}: holds a different experiment than {here}: {difference}; \
                 merge only shards of one job"
        )))
    }
}
