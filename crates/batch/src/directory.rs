//! A results directory as a store of runs.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use orderpar_model::{Ensemble, Experiment, digest};

use crate::assignment::Assignment;
use crate::checkpoint::Checkpoints;
use crate::error::{During, refused};
use crate::frame::{Frame, Label};
use crate::job::Entry;
use crate::journal::Journal;
use crate::lock::{self, Lock};
use crate::mutex::locked;
use crate::{
    BatchError, Contents, Earlier, Job, Manifest, Shard, Store, experiment_files, migration,
    staging,
};

/// Where a results directory keeps what the theory has computed.
pub const THEORY_FOLDER: &str = "theory";

/// The runs, checkpoints and experiment file of one job.
#[derive(Debug)]
pub struct Directory {
    path: PathBuf,
    manifest: Manifest,
    journal: Mutex<Journal>,
    checkpoints: Checkpoints,
    /// The checkpoint files found on opening, with the labels of the intact ones.
    found: Vec<(PathBuf, Option<Label>)>,
    lock: Option<Lock>,
}

impl Directory {
    /// Opens an existing directory to read it, even while a job writes to it.
    pub fn open(path: &Path) -> Result<Self, BatchError> {
        Self::scan(path, Manifest::read(path)?, None)
    }

    /// Creates a directory or reopens one of the same experiment, and locks `shard` in it.
    pub fn claim(path: &Path, manifest: &Manifest, shard: Shard) -> Result<Self, BatchError> {
        let manifest = manifest.claim(path)?;
        Self::scan(path, manifest, Some(Lock::acquire(path, shard)?))
    }

    fn scan(path: &Path, manifest: Manifest, lock: Option<Lock>) -> Result<Self, BatchError> {
        let checkpoints = Checkpoints::new(path);
        // Checkpoints first: a task that ends between the two scans is then seen twice, not never.
        let found = checkpoints.list()?;
        let journal = Mutex::new(Journal::open(path)?);
        Ok(Self { path: path.to_owned(), manifest, journal, checkpoints, found, lock })
    }

    /// A copy to read the finished runs from. It holds no lock and no open file, and does not depend
    /// on the working directory.
    pub fn for_reading(&self) -> Self {
        let path = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        Self {
            manifest: self.manifest.clone(),
            journal: Mutex::new(locked(&self.journal).for_reading()),
            checkpoints: Checkpoints::new(&path),
            found: Vec::new(),
            lock: None,
            path,
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether this process has locked it, and so may add to it.
    pub fn is_claimed(&self) -> bool {
        self.lock.is_some()
    }

    /// What [`Self::keep`] has kept under `name`, unless that is damaged.
    pub fn kept(&self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = std::fs::read(self.path.join(name)).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(4)?);
        (checksum == crc32fast::hash(&bytes).to_le_bytes()).then_some(bytes)
    }

    /// All that [`Self::keep`] has kept of the theory, by name.
    pub fn kept_theory(&self) -> Vec<(String, Vec<u8>)> {
        let paths = staging::list(&self.path.join(THEORY_FOLDER)).unwrap_or_default();
        let names = paths.iter().map(|it| format!("{THEORY_FOLDER}/{}", staging::file_name(it)));
        names.filter_map(|name| self.kept(&name).map(|bytes| (name, bytes))).collect()
    }

    /// Keeps `bytes` that could be computed again under `name`, with their checksum.
    pub fn keep(&self, name: &str, bytes: &[u8]) -> Result<(), BatchError> {
        let checksum = crc32fast::hash(bytes).to_le_bytes();
        staging::write_file(&self.path.join(name), &[bytes, &checksum].concat())
    }

    /// What it is for.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The shards that have ever been started here.
    pub fn shards_seen(&self) -> Result<Vec<Shard>, BatchError> {
        lock::shards_seen(&self.path)
    }

    /// Keeps how `job` is split into `count` shards, unless that is settled already. A later release then
    /// gives each shard the same runs, whatever it takes their costs to be.
    pub fn settle_assignment(&self, job: &Job, count: u32) -> Result<(), BatchError> {
        let path = self.assignment_file(job, count);
        if count == 1 || path.exists() {
            return Ok(());
        }
        let text = serde_json::to_vec(&self.assignment(job, count)).during("write", &path)?;
        staging::write_if_absent(&path, &text)
    }

    fn assignment_file(&self, job: &Job, count: u32) -> PathBuf {
        let runs =
            String::from_iter(job.entries.iter().map(|it| format!("{} {} ", it.key, it.runs)));
        self.path.join("shards").join(format!("{count}-{}.json", &digest(runs)[..16]))
    }

    /// The files of which some part fails its checksum.
    pub fn damaged(&self) -> Vec<PathBuf> {
        let checkpoints =
            self.found.iter().filter(|found| found.1.is_none()).map(|found| found.0.clone());
        locked(&self.journal).damaged.iter().cloned().chain(checkpoints).collect()
    }

    /// Refuses runs of another `stream` than those that are here.
    pub fn require_stream(&self, stream: u32) -> Result<(), BatchError> {
        let own = self.manifest.stream;
        if own == stream {
            return Ok(());
        }
        let problem = format!(
            "holds runs of random stream {own}, which cannot be mixed with runs of stream {stream}; \
             use another directory for new runs"
        );
        Err(refused(&self.path, problem))
    }

    /// The file of the experiment that was last run here, which may have no results yet.
    pub fn latest_experiment(&self) -> PathBuf {
        experiment_files::latest(&self.path)
    }

    /// The file of the experiment that the results here are for.
    pub fn published_experiment(&self) -> PathBuf {
        experiment_files::published(&self.path)
    }

    /// Keeps the resolved experiment and the tables that it refers to, as the latest. Returns the folder
    /// that keeps a user's edits to an earlier one, if there are any.
    pub fn save_experiment(&self, experiment: &Experiment) -> Result<Option<PathBuf>, BatchError> {
        experiment_files::save(&self.path, &experiment.resolved)
    }

    /// Writes `results` together with the experiment that they are for, or else changes nothing.
    /// Returns the folder that keeps the `earlier` ones, if they would be lost.
    pub fn publish<'a>(
        &self,
        experiment: &'a Experiment,
        results: Vec<(String, Contents<'a>)>,
        earlier: &Earlier,
    ) -> Result<Option<PathBuf>, BatchError> {
        experiment_files::publish(&self.path, &experiment.resolved, results, earlier)
    }

    /// Counts the finished runs of `other` as present here, without copying them.
    pub fn include(&mut self, other: Self) {
        locked(&self.journal)
            .include(other.journal.into_inner().unwrap_or_else(PoisonError::into_inner));
    }

    /// Copies from `source` the runs of `job` that are lacking here.
    pub fn copy_runs(&self, source: &Self, job: &Job) -> Result<(), BatchError> {
        self.require_stream(source.manifest.stream)?;
        for entry in &job.entries {
            let locations = locked(&source.journal).locations(&entry.key, &(0..u64::MAX));
            for location in locations
                .iter()
                .filter(|location| !self.gaps(&entry.key, location.runs.clone()).is_empty())
            {
                locked(&self.journal).append(&location.read()?)?;
            }
        }
        self.sync()
    }

    /// Removes what a finished job no longer needs, and what crashes left behind. The whole
    /// directory must be locked, and its results published.
    pub fn tidy(&self) -> Result<(), BatchError> {
        experiment_files::remove_pending(&self.path)?;
        let is_spent = |label: &Label| {
            label.keys.iter().all(|key| self.gaps(key, label.runs.clone()).is_empty())
        };
        let spent = self
            .found
            .iter()
            .filter(|found| found.1.as_ref().is_none_or(is_spent))
            .map(|found| found.0.clone());
        let folders = [&self.path, self.checkpoints.folder(), &self.path.join(THEORY_FOLDER)];
        let files = folders.map(staging::list).into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        let unfinished =
            files.into_iter().filter(|path| staging::file_name(path).starts_with(staging::PREFIX));
        spent.chain(unfinished).try_for_each(|path| staging::remove(&path))
    }
}

impl Store for Directory {
    fn gaps(&self, key: &str, wanted: Range<u64>) -> Vec<Range<u64>> {
        locked(&self.journal).gaps(key, wanted)
    }

    fn add(&self, label: Label, records: &[f64]) -> Result<(), BatchError> {
        let payload = records.iter().flat_map(|value| value.to_le_bytes()).collect();
        locked(&self.journal).append(&Frame { label, payload })
    }

    fn load_part(&self, ensemble: &Ensemble, runs: Range<u64>) -> Result<Vec<f64>, BatchError> {
        let run_length = ensemble.run_length();
        let locations = locked(&self.journal).locations(&ensemble.key(), &runs);
        let mut records = Vec::with_capacity((runs.end - runs.start) as usize * run_length);
        let mut next = runs.start;
        for location in locations {
            let Range { start, end } = location.runs;
            let new = start.max(next)..end.min(runs.end);
            if new.is_empty() {
                continue;
            }
            let payload = location.read()?.payload;
            let values =
                Vec::from_iter(payload.as_chunks().0.iter().map(|&it| f64::from_le_bytes(it)));
            let values = migration::with_audit(ensemble, end - start, values);
            if values.len() as u64 != (end - start).saturating_mul(run_length as u64) {
                return Err(refused(
                    &self.path,
                    "holds runs that do not fit their experiment; use another directory",
                ));
            }
            let [from, to] = [new.start, new.end].map(|run| (run - start) as usize * run_length);
            records.extend(&values[from..to]);
            next = new.end;
        }
        Ok(records)
    }

    fn assignment(&self, job: &Job, count: u32) -> Assignment {
        let stored = std::fs::read(self.assignment_file(job, count)).ok();
        stored.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_else(|| {
            let is_format_1 = self.manifest.format == 1;
            let seconds =
                if is_format_1 { migration::seconds_per_run } else { Entry::seconds_per_run };
            Assignment::new(job, count, seconds)
        })
    }

    fn sync(&self) -> Result<(), BatchError> {
        let chunk = locked(&self.journal).own_chunk()?;
        chunk.map_or(Ok(()), |(file, path)| staging::sync_file(&file).during("write", &path))
    }

    fn checkpoints(&self) -> Vec<Label> {
        self.found.iter().filter_map(|found| found.1.clone()).collect()
    }

    fn read_checkpoint(&self, label: &Label) -> Option<Vec<u8>> {
        self.checkpoints.read(label)
    }

    fn write_checkpoint(&self, state: &dyn Fn() -> Frame) -> Result<(), BatchError> {
        self.checkpoints.write(&state())
    }

    fn remove_checkpoint(&self, label: &Label) -> Result<(), BatchError> {
        self.checkpoints.remove(label)
    }
}
