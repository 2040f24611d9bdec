//! What can go wrong while computing and keeping runs.

use std::io;
use std::path::{Path, PathBuf};

use orderpar_sim::SimError;

/// A failure of a batch job.
#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    /// The directory is not one that this job may use.
    #[error("{}: {problem}", .directory.display())]
    Refused {
        /// The directory.
        directory: PathBuf,
        /// What it holds, and what to do.
        problem: String,
    },
    /// A living process has the same work.
    #[error("{}: another process is working on {work}; wait for it or stop it", .directory.display())]
    Busy {
        /// The directory.
        directory: PathBuf,
        /// What that process has claimed.
        work: String,
    },
    /// The file system refuses locks, so nothing would keep two processes off the same work.
    #[error(
        "cannot lock {}: its file system does not support locks ({source}); give --out a \
         directory on one that does, such as a local disk, and copy any stored work there first, \
         or have it mounted with locks (`-o flock` on Lustre)",
        .path.display()
    )]
    NoLocks {
        /// The lock file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The file system failed.
    #[error("cannot {action} {}: {source}", .path.display())]
    Io {
        /// Such as "write".
        action: &'static str,
        /// The file or directory.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A run failed.
    #[error(transparent)]
    Simulation(#[from] SimError),
}

/// Adds what was being done to an error of the file system.
pub(crate) trait During<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T, BatchError>;
}

impl<T, E: Into<io::Error>> During<T> for Result<T, E> {
    fn during(self, action: &'static str, path: &Path) -> Result<T, BatchError> {
        self.map_err(|source| BatchError::Io {
            action,
            path: path.to_owned(),
            source: source.into(),
        })
    }
}

pub(crate) fn refused(directory: &Path, problem: impl Into<String>) -> BatchError {
    BatchError::Refused { directory: directory.to_owned(), problem: problem.into() }
}
