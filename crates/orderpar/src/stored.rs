//! The runs of a results directory, read without training.

use std::io::Write;
use std::path::Path;

use orderpar_batch::Directory;

use crate::evaluate::{Evaluation, Goal};
use crate::stored_job::StoredJob;
use crate::train::provenance;
use crate::{Error, Experiment, Layout, Options, Outcome, Status};

/// A finished job in a results directory. Nothing here trains, or writes to the directory.
pub struct Stored {
    experiment: Experiment,
    directory: Directory,
    examples: u64,
}

impl Stored {
    /// Opens the job that was last started in `directory`, with `overrides` as for
    /// [`Experiment::load_with`]. It is an error if any of the runs that they ask for is missing.
    pub fn open(
        directory: impl AsRef<Path>,
        overrides: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let path = directory.as_ref();
        let overrides = Vec::from_iter(overrides.into_iter().map(|text| text.as_ref().to_owned()));
        let StoredJob { directory, experiment, job } = StoredJob::open_with(path, &overrides)?;
        let status = Status::of(&job, &directory, &[]);
        if !status.is_complete() {
            return Err(Error::bad_input(format!(
                "{}: runs are missing: {status}; finish them with `orderpar run`, or ask for fewer \
                 with --set simulation.runs",
                path.display()
            )));
        }
        Ok(Self {
            experiment: Experiment::new(experiment),
            directory,
            examples: status.examples_total,
        })
    }

    /// Its experiment.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// The statistics of its runs, as [`Experiment::simulate`] gives them.
    pub fn statistics(&self, options: &Options) -> Result<Outcome, Error> {
        self.experiment.require_runs()?;
        let evaluation = Evaluation::new(&self.experiment.inner, &self.directory, Goal::Simulation);
        options.call(|call| {
            self.experiment.outcome(&evaluation, provenance(self.examples, call), call)
        })
    }

    /// The same, and writes every value of every run to `sink` as CSV.
    pub fn write_runs(
        &self,
        sink: impl Write + Send,
        layout: Layout,
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.experiment.require_runs()?;
        options.call(|call| {
            self.experiment.write_runs(
                (&self.directory, provenance(self.examples, call)),
                sink,
                layout,
                call,
            )
        })
    }
}
