//! Where finished runs go.

use std::ops::Range;
use std::sync::Arc;

use orderpar_model::{Case, Ensemble};

use crate::assignment::Assignment;
use crate::frame::{Frame, Label};
use crate::job::Entry;
use crate::{BatchError, Job};

/// A keeper of runs. The methods on checkpoints default to keeping none.
pub trait Store: Sync {
    /// Prepares to take the runs of `job`.
    fn make_room(&self, _job: &Job) {}

    /// The parts of `wanted` that the ensemble `key` lacks.
    fn gaps(&self, key: &str, wanted: Range<u64>) -> Vec<Range<u64>>;

    /// Keeps the `records` of finished runs, which `label` describes.
    fn add(&self, label: Label, records: &[f64]) -> Result<(), BatchError>;

    /// The records of those of the first `runs` that are finished, in the order of their indices.
    fn load(&self, ensemble: &Ensemble, runs: u64) -> Result<Arc<Vec<f64>>, BatchError> {
        self.load_part(ensemble, 0..runs).map(Arc::new)
    }

    /// The records of the finished runs of `case` at N = `size`, from all its ensembles. Others may follow.
    fn load_case(&self, case: &Case, size: usize) -> Result<Arc<Vec<f64>>, BatchError> {
        if case.simulation.pooled_runs == 0 {
            return self.load(&case.ensemble(size), case.simulation.runs);
        }
        let parts = case.ensembles(size).map(|(ensemble, runs)| self.load_part(&ensemble, 0..runs));
        Ok(Arc::new(parts.collect::<Result<Vec<_>, _>>()?.concat()))
    }

    /// The records of those in a range of `runs` that are finished.
    fn load_part(&self, ensemble: &Ensemble, runs: Range<u64>) -> Result<Vec<f64>, BatchError>;

    /// How `job` is split into `count` shards here.
    fn assignment(&self, job: &Job, count: u32) -> Assignment {
        Assignment::new(job, count, Entry::seconds_per_run)
    }

    /// Makes what has been added survive a loss of power.
    fn sync(&self) -> Result<(), BatchError> {
        Ok(())
    }

    /// The tasks that were left unfinished.
    fn checkpoints(&self) -> Vec<Label> {
        Vec::new()
    }

    /// The state of one of [`Self::checkpoints`], unless it has been damaged since.
    fn read_checkpoint(&self, _label: &Label) -> Option<Vec<u8>> {
        None
    }

    /// Replaces the checkpoint of the same keys and runs.
    fn write_checkpoint(&self, _state: &dyn Fn() -> Frame) -> Result<(), BatchError> {
        Ok(())
    }

    /// Drops the checkpoint of a task whose runs have been added.
    fn remove_checkpoint(&self, _label: &Label) -> Result<(), BatchError> {
        Ok(())
    }
}

impl Job {
    /// For each entry, the runs of its `share` that `store` does not have.
    pub(crate) fn lacking(
        &self,
        store: &dyn Store,
        share: &[Vec<Range<u64>>],
    ) -> Vec<Vec<Range<u64>>> {
        let gaps = |(entry, share): (&Entry, &Vec<Range<u64>>)| {
            share.iter().flat_map(|runs| store.gaps(&entry.key, runs.clone())).collect()
        };
        self.entries.iter().zip(share).map(gaps).collect()
    }
}
