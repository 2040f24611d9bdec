//! The saved states of unfinished tasks, one to a file.

use std::fs::File;
use std::path::{Path, PathBuf};

use orderpar_model::digest;

use crate::frame::{Frame, Label};
use crate::{BatchError, staging};

const FOLDER: &str = "checkpoints";
const EXTENSION: &str = "state";

#[derive(Debug)]
pub(crate) struct Checkpoints {
    folder: PathBuf,
}

impl Checkpoints {
    pub fn new(directory: &Path) -> Self {
        Self { folder: directory.join(FOLDER) }
    }

    /// Each file, with its label if it is intact.
    pub fn list(&self) -> Result<Vec<(PathBuf, Option<Label>)>, BatchError> {
        let paths = staging::list(&self.folder)?.into_iter();
        let paths =
            paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        let labelled = paths.map(|path| (read(&path).map(|frame| frame.label), path));
        // A file that a running job has just removed is not damaged.
        Ok(labelled.filter(|(_, path)| path.exists()).map(|(label, path)| (path, label)).collect())
    }

    pub fn read(&self, label: &Label) -> Option<Vec<u8>> {
        read(&self.path(label)).filter(|frame| frame.label == *label).map(|frame| frame.payload)
    }

    pub fn write(&self, frame: &Frame) -> Result<(), BatchError> {
        staging::write_file(&self.path(&frame.label), &frame.encode())
    }

    pub fn remove(&self, label: &Label) -> Result<(), BatchError> {
        staging::remove(&self.path(label))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, label: &Label) -> PathBuf {
        let task =
            digest(format!("{} {} {}", label.keys.join(" "), label.runs.start, label.runs.end));
        self.folder.join(task).with_extension(EXTENSION)
    }
}

fn read(path: &Path) -> Option<Frame> {
    let mut file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    Some(Frame::read(&mut file, 0, length).ok()??.0)
}
