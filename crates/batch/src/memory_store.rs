//! Runs that are kept in memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use orderpar_model::Ensemble;

use crate::frame::Label;
use crate::job::Entry;
use crate::mutex::locked;
use crate::ranges::RunSet;
use crate::{BatchError, Job, Store};

/// The runs of a job that leaves no directory. It must be finished before it is loaded.
#[derive(Debug, Default)]
pub struct MemoryStore {
    ensembles: Mutex<HashMap<String, Finished>>,
}

/// The key of an ensemble, the number of its finished runs, and their records.
pub type FinishedRuns = (String, u64, Vec<f64>);

/// The finished runs of an ensemble, and room for the records of all.
type Finished = (RunSet, Arc<Vec<f64>>);

impl MemoryStore {
    /// A store with what [`Job::finished_in`] gave.
    pub fn holding(ensembles: Vec<FinishedRuns>) -> Self {
        let held = |(key, count, records): FinishedRuns| {
            let mut done = RunSet::default();
            done.insert(0..count);
            (key, (done, Arc::new(records)))
        };
        Self { ensembles: Mutex::new(ensembles.into_iter().map(held).collect()) }
    }
}

impl Job {
    /// The finished runs of each of its ensembles that has any in `store`.
    pub fn finished_in(&self, store: &dyn Store) -> Result<Vec<FinishedRuns>, BatchError> {
        let has_any = |it: &&Entry| store.gaps(&it.key, 0..it.runs).first() != Some(&(0..it.runs));
        let finished = |entry: &Entry| {
            let records = store.load_part(&entry.ensemble, 0..entry.runs)?;
            Ok((entry.key.clone(), (records.len() / entry.ensemble.run_length()) as u64, records))
        };
        self.entries.iter().filter(has_any).map(finished).collect()
    }
}

impl Store for MemoryStore {
    fn make_room(&self, job: &Job) {
        let ensembles = &mut *locked(&self.ensembles);
        for entry in &job.entries {
            let (_, records) = ensembles.entry(entry.key.clone()).or_default();
            let length = entry.runs as usize * entry.ensemble.run_length();
            if length > records.len() {
                let mut room = vec![0.0; length];
                room[..records.len()].copy_from_slice(records);
                *records = Arc::new(room);
            }
        }
    }

    fn gaps(&self, key: &str, wanted: Range<u64>) -> Vec<Range<u64>> {
        locked(&self.ensembles).get(key).map_or(&RunSet::default(), |held| &held.0).gaps(wanted)
    }

    fn add(&self, label: Label, records: &[f64]) -> Result<(), BatchError> {
        let ensembles = &mut *locked(&self.ensembles);
        let (done, all) = ensembles.get_mut(&label.keys[0]).expect("room was made for the job");
        let run_length = records.len() / (label.runs.end - label.runs.start) as usize;
        Arc::make_mut(all)[label.runs.start as usize * run_length..][..records.len()]
            .copy_from_slice(records);
        done.insert(label.runs);
        Ok(())
    }

    fn load(&self, ensemble: &Ensemble, _runs: u64) -> Result<Arc<Vec<f64>>, BatchError> {
        Ok(Arc::clone(&locked(&self.ensembles)[&ensemble.key()].1))
    }

    fn load_part(&self, ensemble: &Ensemble, runs: Range<u64>) -> Result<Vec<f64>, BatchError> {
        let [start, end] = [runs.start, runs.end].map(|run| run as usize * ensemble.run_length());
        let records = self.load(ensemble, runs.end)?;
        Ok(records[start.min(records.len())..end.min(records.len())].to_vec())
    }
}
