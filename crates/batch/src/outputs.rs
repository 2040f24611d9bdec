//! Writes files into a folder that may hold a user's own.

use std::path::{Path, PathBuf};

use crate::BatchError;
use crate::error::refused;
use crate::ledger::{Ledger, keep};
use crate::staging::{self, Contents, Staged};

/// Refuses to go on if a file of one of these `names` is not as orderpar wrote it.
pub fn require_own<'a>(
    directory: &Path,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<(), BatchError> {
    let ledger = Ledger::of(directory);
    names.into_iter().find(|name| ledger.is_foreign(name)).map_or(Ok(()), |name| {
        let problem = format!(
            "its {name} is not as orderpar wrote it, and would be lost; move it, or use another directory"
        );
        Err(refused(directory, problem))
    })
}

/// Writes `files` together under `directory`, unless that would replace a user's file. If they replace
/// earlier output, that is kept, and its new folder returned.
pub fn write_outputs(
    directory: &Path,
    files: &[(String, Vec<u8>)],
) -> Result<Option<PathBuf>, BatchError> {
    let is_replaced = |(name, bytes): &&(String, Vec<u8>)| {
        let path = directory.join(name);
        path.exists() && !staging::holds(&path, bytes)
    };
    let replaced = Vec::from_iter(files.iter().filter(is_replaced).map(|file| file.0.as_str()));
    require_own(directory, replaced.iter().copied())?;
    let contents = files.iter().map(|(name, bytes)| {
        let write: Contents<'_> = Box::new(|file| file.write_all(bytes));
        (name.clone(), write)
    });
    let staged = Staged::new(directory, contents)?;
    let kept = keep(directory, staged.names().filter(|_| !replaced.is_empty()))?;
    let ledger = Ledger::of(directory);
    staged.commit(|name, bytes| ledger.add(name, bytes)).map(|()| kept)
}
