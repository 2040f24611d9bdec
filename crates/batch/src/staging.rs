//! Writes files aside and renames them, so that a reader sees the old contents or the new.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::BatchError;
use crate::error::During;

/// Begins the name of every file that is still being written.
pub(crate) const PREFIX: &str = ".orderpar-";

/// Writes all `files` under `directory`, and replaces none until all are safely written.
pub fn write_together<W>(
    directory: &Path,
    files: impl IntoIterator<Item = (String, W)>,
) -> Result<(), BatchError>
where
    W: FnOnce(&mut dyn Write) -> io::Result<()>,
{
    let stage = |(name, write): (String, W)| {
        let path = directory.join(name);
        Ok((stage(&path, write)?, path))
    };
    let staged: Vec<(TempPath, PathBuf)> =
        files.into_iter().map(stage).collect::<Result<_, BatchError>>()?;
    staged.into_iter().try_for_each(|(file, path)| file.persist(&path).during("write", &path))
}

/// Replaces the file at `path`.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<(), BatchError> {
    // Renaming onto a link, a device or a pipe would put a file in its place.
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes).during("write", path);
    }
    stage(path, |file| file.write_all(bytes))?.persist(path).during("write", path)
}

/// A complete file beside `path`, which is removed unless it is persisted.
pub(crate) fn stage(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<TempPath, BatchError> {
    let file = create(path.parent().unwrap_or(path), PREFIX, "").during("write", path)?;
    let mut buffer = BufWriter::new(file.as_file());
    write(&mut buffer)
        .and_then(|()| buffer.flush())
        .and_then(|()| file.as_file().sync_data())
        .during("write", path)?;
    drop(buffer);
    Ok(file.into_temp_path())
}

/// A file with a fresh name and ordinary permissions, since results are shared.
pub(crate) fn create(folder: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    let open = |path: &Path| fs::File::options().write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(prefix).suffix(suffix).rand_bytes(12).make_in(folder, open)
}

/// The files in `folder`, which need not exist, in the order of their names.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, BatchError> {
    let mut paths = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .during("read", folder)?,
    };
    paths.sort();
    Ok(paths)
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("?")
}

/// Removes a file that may be gone already.
pub(crate) fn remove(path: &Path) -> Result<(), BatchError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.during("remove", path),
    }
}
