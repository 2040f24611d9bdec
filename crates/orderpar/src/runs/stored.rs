//! The runs of a results directory, read without training.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use orderpar_batch::Directory;
use orderpar_report::{self as report, Provenance, Purpose};

use crate::input::options::Call;
use crate::judge::evaluate::Goal;
use crate::runs::kept_runs::KeptRuns;
use crate::runs::stored_job::StoredJob;
use crate::runs::train::provenance;
use crate::verbs::write_runs;
use crate::{Error, Experiment, Layout, Options, Outcome, Status};

/// A finished job in a results directory. Nothing here trains its runs, or writes to the directory.
pub struct Stored {
    experiment: Experiment,
    /// The experiment with the runs and the paths of its last looks.
    extended: orderpar_model::Experiment,
    directory: Arc<Directory>,
    examples: u64,
}

impl Stored {
    /// Opens the job that was last started in `directory`, with `overrides` as for
    /// [`Experiment::load_with`]. It is an error if any of the runs that they ask for is missing.
    pub fn open(
        directory: impl AsRef<Path>,
        overrides: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let path = &orderpar_config::expanded(directory);
        let overrides = Vec::from_iter(overrides.into_iter().map(|text| text.as_ref().to_owned()));
        let StoredJob { directory, experiment, extended, job } =
            StoredJob::open_with(path, &overrides)?;
        let status = Status::of(&job, &directory, &[]);
        if !status.is_complete() {
            return Err(Error::bad_input(format!(
                "{}: runs are missing: {status}; finish them with `orderpar run`, or ask for fewer \
                 with --set simulation.runs",
                path.display()
            )));
        }
        let directory = Arc::new(directory.for_reading());
        Ok(Self { experiment, extended, directory, examples: status.examples_total })
    }

    /// The experiment that the directory holds.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// The stored runs beside the theory, as [`Experiment::run`] gives them.
    pub fn outcome(&self, options: &Options) -> Result<Outcome, Error> {
        let plots = report::planned_plots(&self.experiment.inner, Purpose::Comparison);
        self.evaluate(Goal::Report(&plots), options)
    }

    /// The statistics of the runs of all its looks, as [`Experiment::simulate`] gives them.
    pub fn statistics(&self, options: &Options) -> Result<Outcome, Error> {
        self.experiment.require_runs()?;
        self.evaluate(Goal::Simulation, options)
    }

    /// Like [`Self::statistics`], and writes every value of every run to `sink` as CSV.
    pub fn write_runs(
        &self,
        sink: impl Write + Send,
        layout: Layout,
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.experiment.require_runs()?;
        options.call(|call| write_runs(&self.extended, self.runs(call), sink, layout, call))
    }

    fn evaluate(&self, goal: Goal<'_>, options: &Options) -> Result<Outcome, Error> {
        options.call(|call| {
            let (runs, provenance) = self.runs(call);
            Outcome::of(&self.extended, &runs, goal, provenance, call)
        })
    }

    fn runs(&self, call: &Call<'_>) -> (KeptRuns, Provenance) {
        (KeptRuns::Directory(Arc::clone(&self.directory)), provenance(self.examples, call))
    }
}
