//! The append-only chunks that hold finished runs.
//!
//! Each process appends to a new file of its own. So shards need no coordination, and nothing is
//! ever written after a tail that a crash has torn.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::During;
use crate::frame::{self, Frame};
use crate::ranges::RunSet;
use crate::{BatchError, staging};

const FOLDER: &str = "runs";
const EXTENSION: &str = "chunk";

#[derive(Debug)]
pub(crate) struct Journal {
    folder: PathBuf,
    /// By the key of the ensemble.
    index: HashMap<String, (RunSet, Vec<Location>)>,
    /// This process's chunk and its length, once there is something to put in it.
    own: Option<(File, Arc<Path>, u64)>,
    /// The chunks in which some bytes fail their checksum.
    pub damaged: Vec<PathBuf>,
}

/// Where the frame of some runs is.
#[derive(Debug, Clone)]
pub(crate) struct Location {
    pub runs: Range<u64>,
    path: Arc<Path>,
    offset: u64,
}

impl Location {
    pub fn read(&self) -> Result<Frame, BatchError> {
        let read = || {
            let mut file = File::open(&self.path)?;
            let length = file.metadata()?.len();
            let frame = Frame::read(&mut file, self.offset, length)?;
            frame.map(|(frame, _)| frame).ok_or_else(|| {
                io::Error::other("it was damaged while in use; run again to redo the lost work")
            })
        };
        read().during("read", &self.path)
    }
}

impl Journal {
    /// Reads and checks every chunk under `directory`.
    pub fn open(directory: &Path) -> Result<Self, BatchError> {
        let mut journal = Self {
            folder: directory.join(FOLDER),
            index: HashMap::new(),
            own: None,
            damaged: Vec::new(),
        };
        for path in staging::list(&journal.folder)? {
            if path.extension().is_some_and(|extension| extension == EXTENSION) {
                let shared = Arc::from(path.as_path());
                let scan = |mut file| {
                    frame::scan(&mut file, |offset, frame| journal.enter(&frame, &shared, offset))
                };
                if File::open(&path).and_then(scan).during("read", &path)? {
                    journal.damaged.push(path);
                }
            }
        }
        Ok(journal)
    }

    /// A copy of the index, with absolute paths.
    pub fn for_reading(&self) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let (mut index, mut paths) = (self.index.clone(), HashMap::new());
        for Location { path, .. } in index.values_mut().flat_map(|entry| &mut entry.1) {
            *path =
                Arc::clone(paths.entry(Arc::clone(path)).or_insert_with(|| absolute(path).into()));
        }
        Self { folder: absolute(&self.folder), index, own: None, damaged: Vec::new() }
    }

    fn enter(&mut self, frame: &Frame, path: &Arc<Path>, offset: u64) {
        if let [key] = &frame.label.keys[..] {
            let (done, locations) = self.index.entry(key.clone()).or_default();
            done.insert(frame.label.runs.clone());
            locations.push(Location {
                runs: frame.label.runs.clone(),
                path: Arc::clone(path),
                offset,
            });
        }
    }

    pub fn gaps(&self, key: &str, wanted: Range<u64>) -> Vec<Range<u64>> {
        self.index.get(key).map_or(&RunSet::default(), |entry| &entry.0).gaps(wanted)
    }

    /// The frames that hold any of the `wanted` runs, in the order of their first run. They may overlap.
    pub fn locations(&self, key: &str, wanted: &Range<u64>) -> Vec<Location> {
        let all = self.index.get(key).into_iter().flat_map(|entry| &entry.1);
        let is_wanted = |it: &&Location| it.runs.start < wanted.end && wanted.start < it.runs.end;
        let mut locations = Vec::from_iter(all.filter(is_wanted).cloned());
        locations.sort_by_key(|location| location.runs.start);
        locations
    }

    pub fn append(&mut self, frame: &Frame) -> Result<(), BatchError> {
        // After a failed write the chunk stays taken, and the next frame opens a new one.
        let (mut file, path, offset) = match self.own.take() {
            Some(own) => own,
            None => {
                let created = staging::create(&self.folder, "", &format!(".{EXTENSION}"));
                let (file, path) =
                    created.and_then(|file| Ok(file.keep()?)).during("write", &self.folder)?;
                staging::sync_folder(&self.folder).during("write", &self.folder)?;
                (file, Arc::from(path), 0)
            }
        };
        let bytes = frame.encode();
        file.write_all(&bytes)
            .or_else(|error| file.set_len(offset).and(Err(error)))
            .during("write", &path)?;
        self.enter(frame, &path, offset);
        self.own = Some((file, path, offset + bytes.len() as u64));
        Ok(())
    }

    /// Counts the runs of `other` as present, where they are.
    pub fn include(&mut self, other: Self) {
        for (key, (_, locations)) in other.index {
            let (done, own) = self.index.entry(key).or_default();
            locations.iter().for_each(|location| done.insert(location.runs.clone()));
            own.extend(locations);
        }
        self.damaged.extend(other.damaged);
    }

    /// A handle that can wait for the disk while other threads go on appending.
    pub fn own_chunk(&self) -> Result<Option<(File, Arc<Path>)>, BatchError> {
        let handle = |(file, path, _): &(File, Arc<Path>, u64)| {
            Ok((file.try_clone().during("write", path)?, Arc::clone(path)))
        };
        self.own.as_ref().map(handle).transpose()
    }
}
