//! Writes files aside and renames them, so that a reader sees the old contents or the new.
//!
//! A new name survives a loss of power only once its folder is synced, so each write ends with that.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::BatchError;
use crate::error::During;

/// Begins the name of every file that is still being written.
pub(crate) const PREFIX: &str = ".orderpar-";

/// What writes a file.
pub type Contents<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// Files that are safely written, and have not yet replaced anything.
pub(crate) struct Staged<'a> {
    directory: &'a Path,
    files: Vec<(String, TempPath)>,
}

impl<'a> Staged<'a> {
    pub fn new<'b>(
        directory: &'a Path,
        files: impl IntoIterator<Item = (String, Contents<'b>)>,
    ) -> Result<Self, BatchError> {
        let stage =
            |(name, write): (String, _)| stage(&directory.join(&name), write).map(|it| (name, it));
        Ok(Self { directory, files: files.into_iter().map(stage).collect::<Result<_, _>>()? })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.0.as_str())
    }

    /// Tells `note` the name and the contents of each file, and then puts them all in place.
    pub fn commit(
        self,
        note: impl Fn(&str, &[u8]) -> Result<(), BatchError>,
    ) -> Result<(), BatchError> {
        for (name, file) in &self.files {
            note(name, &fs::read(file).during("read", file)?)?;
        }
        let mut folders = BTreeSet::new();
        for (name, file) in self.files {
            let path = self.directory.join(name);
            replace(file, &path)?;
            folders.insert(folder_of(&path).to_owned());
        }
        folders.iter().try_for_each(|folder| sync_folder(folder).during("write", folder))
    }
}

/// Replaces the file at `path`.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<(), BatchError> {
    // Renaming onto a link, a device or a pipe would put a file in its place.
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes).during("write", path);
    }
    replace(stage(path, |file| file.write_all(bytes))?, path)?;
    sync_folder(folder_of(path)).during("write", path)
}

/// On Windows, `persist` fails where a reader has the old file open, and the standard rename does not.
fn replace(mut staged: TempPath, path: &Path) -> Result<(), BatchError> {
    fs::rename(&staged, path).during("write", path)?;
    staged.disable_cleanup(true);
    Ok(())
}

/// Makes the contents of `file` survive a loss of power.
pub(crate) fn sync_file(file: &fs::File) -> io::Result<()> {
    cfg_select! {
        // There the standard call asks the drive to empty its cache, which network shares refuse.
        target_vendor = "apple" => { file.sync_data().or_else(|_| Ok(rustix::fs::fsync(file)?)) }
        _ => { file.sync_data() }
    }
}

/// Writes the file at `path` unless there is one, even if another node has only just put it there.
pub(crate) fn write_if_absent(path: &Path, bytes: &[u8]) -> Result<(), BatchError> {
    match stage(path, |file| file.write_all(bytes))?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists || path.exists() => {}
        outcome => outcome.during("write", path)?,
    }
    sync_folder(folder_of(path)).during("write", path)
}

/// Makes the file at `path` hold `bytes`, and replaces it only if it holds something else.
pub(crate) fn ensure_file(path: &Path, bytes: &[u8]) -> Result<(), BatchError> {
    write_if_absent(path, bytes)?;
    if holds(path, bytes) { Ok(()) } else { write_file(path, bytes) }
}

/// Whether the file at `path` has exactly these contents.
pub fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::read(path).is_ok_and(|found| found == bytes)
}

/// A complete file beside `path`, which is removed unless it is persisted.
fn stage(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<TempPath, BatchError> {
    let file = create(folder_of(path), PREFIX, "").during("write", path)?;
    let mut buffer = BufWriter::new(file.as_file());
    write(&mut buffer)
        .and_then(|()| buffer.flush())
        .and_then(|()| sync_file(file.as_file()))
        .during("write", path)?;
    drop(buffer);
    Ok(file.into_temp_path())
}

/// A file with a fresh name and ordinary permissions, since results are shared.
pub(crate) fn create(folder: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    create_folder(folder)?;
    let open = |path: &Path| fs::File::options().write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(prefix).suffix(suffix).rand_bytes(12).make_in(folder, open)
}

/// Creates `folder` and those above it, as far as they are missing.
pub(crate) fn create_folder(folder: &Path) -> io::Result<()> {
    let is_missing = |path: &&Path| !path.as_os_str().is_empty() && !path.exists();
    let missing: Vec<&Path> = folder.ancestors().take_while(is_missing).collect();
    fs::create_dir_all(folder)?;
    missing.into_iter().try_for_each(|path| sync_folder(folder_of(path)))
}

/// Makes the names in `folder` survive a loss of power, where its file system can.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    // Systems that cannot open or sync a folder say so with many different errors. So only those
    // count that mean a loss.
    match fs::File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if is_disk_failure(&error) => Err(error),
        _ => Ok(()),
    }
}

fn is_disk_failure(error: &io::Error) -> bool {
    #[cfg(unix)]
    if rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::IO) {
        return true;
    }
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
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
