//! Tells the files that orderpar has written in a directory from those that a user has made or edited.
//!
//! The ledger has a line for each version of each file: its checksum, its length and its name. A line is
//! added before its file appears, so a crash leaves no file of ours that looks foreign.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::During;
use crate::{BatchError, staging};

const FILE: &str = ".orderpar.written";

/// Holds a numbered folder for each set of files that has been replaced.
const EARLIER: &str = "earlier";

/// The ledger of one directory, as it was when read.
pub(crate) struct Ledger<'a> {
    directory: &'a Path,
    lines: BTreeSet<String>,
}

fn line(name: &str, bytes: &[u8]) -> String {
    format!("{:08x} {} {name}", crc32fast::hash(bytes), bytes.len())
}

/// Whether orderpar has written to `directory`, and kept account of it.
pub(crate) fn has_ledger(directory: &Path) -> bool {
    directory.join(FILE).exists()
}

impl<'a> Ledger<'a> {
    pub fn of(directory: &'a Path) -> Self {
        let text = fs::read_to_string(directory.join(FILE)).unwrap_or_default();
        Self { directory, lines: text.lines().map(str::to_owned).collect() }
    }

    /// Whether there is a file of this `name` that is not as orderpar wrote it.
    pub fn is_foreign(&self, name: &str) -> bool {
        let path = self.directory.join(name);
        path.is_file()
            && !fs::read(path).is_ok_and(|bytes| self.lines.contains(&line(name, &bytes)))
    }

    /// The names under which orderpar has ever written there.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| line.splitn(3, ' ').nth(2))
    }

    /// Takes these contents under this `name` as orderpar's.
    pub fn add(&self, name: &str, bytes: &[u8]) -> Result<(), BatchError> {
        let (line, path) = (line(name, bytes), self.directory.join(FILE));
        if self.lines.contains(&line) {
            return Ok(());
        }
        let file = fs::File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
            .during("write", &path)
    }
}

/// Copies those of `names` that exist, and the tables that an experiment among them needs, into a new
/// folder under `directory`. Returns that folder, if there was anything to keep.
pub(crate) fn keep<'a>(
    directory: &Path,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Option<PathBuf>, BatchError> {
    let read = |name: &str| Some((name.to_owned(), fs::read(directory.join(name)).ok()?));
    let names = BTreeSet::from_iter(names.into_iter().filter(|name| !name.starts_with("inputs/")));
    let mut files = Vec::from_iter(names.into_iter().filter_map(read));
    if files.is_empty() {
        return Ok(None);
    }
    let experiments = files.iter().filter(|file| file.0.ends_with(".toml"));
    let text = String::from_iter(experiments.map(|file| String::from_utf8_lossy(&file.1)));
    let tables = staging::list(&directory.join("inputs"))?;
    let tables = tables.iter().map(|path| format!("inputs/{}", staging::file_name(path)));
    files.extend(tables.filter(|name| text.contains(name)).filter_map(|name| read(&name)));

    let folder = new_folder(&directory.join(EARLIER))?;
    files.iter().try_for_each(|(name, bytes)| staging::write_file(&folder.join(name), bytes))?;
    Ok(Some(folder))
}

/// Creates the folder in `parent` with the first number that is free.
fn new_folder(parent: &Path) -> Result<PathBuf, BatchError> {
    staging::create_folder(parent).during("write", parent)?;
    let mut number = 1;
    loop {
        let folder = parent.join(number.to_string());
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            outcome => return outcome.during("write", &folder).map(|()| folder),
        }
    }
}
