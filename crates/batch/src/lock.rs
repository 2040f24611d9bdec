//! Keeps two jobs off the same work.
//!
//! The locks are the operating system's, so they end with their process, however it dies. The
//! files themselves stay, and tell a merge how the job was split.

use std::path::Path;

use crate::error::During;
use crate::lock_file::{Access, LockFile};
use crate::{BatchError, Shard, staging};

const FOLDER: &str = "locks";
const WHOLE: &str = "all";
const SAVING: &str = "experiment";

/// Holds its locks until it is dropped.
#[derive(Debug)]
pub(crate) struct Lock {
    _files: Vec<LockFile>,
}

impl Lock {
    /// The whole job excludes everyone. A shard excludes itself and the shards of other splits.
    pub fn acquire(directory: &Path, shard: Shard) -> Result<Self, BatchError> {
        let folder = directory.join(FOLDER);
        staging::create_folder(&folder).during("write", directory)?;
        let lock = |name: &str, access: Access, work: String| {
            LockFile::try_new(&folder.join(name), access)?
                .ok_or_else(|| BatchError::Busy { directory: directory.to_owned(), work })
        };
        if shard == Shard::WHOLE {
            let file = lock(WHOLE, Access::Exclusive, "this job".to_owned())?;
            return Ok(Self { _files: vec![file] });
        }
        let files = vec![
            lock(WHOLE, Access::Shared, "the whole job".to_owned())?,
            lock(&shard.file_name(), Access::Exclusive, format!("shard {shard}"))?,
        ];
        for other in
            shards_seen(directory)?.into_iter().filter(|other| other.count() != shard.count())
        {
            lock(
                &other.file_name(),
                Access::Shared,
                format!("shard {other}, which overlaps this one"),
            )?;
        }
        Ok(Self { _files: files })
    }
}

/// The right to save the experiment in a claimed `directory`, unless another shard has it.
pub(crate) fn try_turn_to_save(directory: &Path) -> Result<Option<LockFile>, BatchError> {
    LockFile::try_new(&directory.join(FOLDER).join(SAVING), Access::Exclusive)
}

/// The shards that have ever been started in `directory`.
pub(crate) fn shards_seen(directory: &Path) -> Result<Vec<Shard>, BatchError> {
    let paths = staging::list(&directory.join(FOLDER))?;
    Ok(paths.iter().filter_map(|path| Shard::from_file_name(staging::file_name(path))).collect())
}
