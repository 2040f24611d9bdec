//! Keeps two processes off the same work.
//!
//! The locks are the operating system's, so they end with their process, however it dies. The
//! files themselves stay, and tell a merge how the job was split.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use crate::error::During;
use crate::{BatchError, Shard, staging};

const FOLDER: &str = "locks";
const WHOLE: &str = "all";

/// Holds its locks until it is dropped.
#[derive(Debug)]
pub(crate) struct Lock {
    _files: Vec<File>,
}

impl Lock {
    /// The whole job excludes everyone. A shard excludes itself and the shards of other splits.
    pub fn acquire(directory: &Path, shard: Shard) -> Result<Self, BatchError> {
        let folder = directory.join(FOLDER);
        fs::create_dir_all(&folder).during("write", directory)?;
        let lock = |name: &str, attempt: fn(&File) -> Result<(), TryLockError>, work: String| {
            let path = folder.join(name);
            let file = File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(&path)
                .during("write", &path)?;
            match attempt(&file) {
                Ok(()) => Ok(file),
                Err(TryLockError::WouldBlock) => {
                    Err(BatchError::Busy { directory: directory.to_owned(), work })
                }
                Err(TryLockError::Error(error)) => Err(error).during("lock", &path),
            }
        };
        if shard == Shard::WHOLE {
            return Ok(Self { _files: vec![lock(WHOLE, File::try_lock, "this job".to_owned())?] });
        }
        let files = vec![
            lock(WHOLE, File::try_lock_shared, "the whole job".to_owned())?,
            lock(&shard.file_name(), File::try_lock, format!("shard {shard}"))?,
        ];
        for other in
            shards_seen(directory)?.into_iter().filter(|other| other.count() != shard.count())
        {
            lock(
                &other.file_name(),
                File::try_lock_shared,
                format!("shard {other}, which overlaps this one"),
            )?;
        }
        Ok(Self { _files: files })
    }
}

/// The shards that have ever been started in `directory`.
pub(crate) fn shards_seen(directory: &Path) -> Result<Vec<Shard>, BatchError> {
    let paths = staging::list(&directory.join(FOLDER))?;
    Ok(paths.iter().filter_map(|path| Shard::from_file_name(staging::file_name(path))).collect())
}
