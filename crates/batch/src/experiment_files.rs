//! The copies of the experiment in a results directory.
//!
//! `experiment.toml` describes the results beside it, so once there are any it changes only with
//! them. Until then a changed experiment waits in `pending.toml`, where `status` and `merge` find it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use orderpar_model::Resolved;

use crate::ledger::{Ledger, has_ledger, keep};
use crate::staging::{self, Contents, Staged};
use crate::{BatchError, lock};

const PUBLISHED: &str = "experiment.toml";
const PENDING: &str = "pending.toml";

/// A directory has results if it has one of these.
const RESULTS: [&str; 2] = ["curves.csv", "summary.json"];

/// How long a shard waits for another to save the experiment. Going ahead costs at worst a needless
/// replacement, which is better than waiting for a process that has been suspended.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The file of the experiment that the results in `directory` are for.
pub(crate) fn published(directory: &Path) -> PathBuf {
    directory.join(PUBLISHED)
}

/// The file of the experiment that `directory` was last run for.
pub(crate) fn latest(directory: &Path) -> PathBuf {
    let pending = directory.join(PENDING);
    if pending.exists() { pending } else { published(directory) }
}

/// The file to read for a run of `file` into `directory`. That directory's own `experiment.toml`
/// stands for its latest job, so that the one command resumes a first job and an extended one alike. Once
/// a user has edited it, it stands for itself.
pub fn file_to_run(file: &Path, directory: &Path) -> PathBuf {
    let own = published(directory).canonicalize();
    let is_own = own.is_ok_and(|own| file.canonicalize().is_ok_and(|file| file == own));
    let is_edited = || has_ledger(directory) && Ledger::of(directory).is_foreign(PUBLISHED);
    if is_own && directory.join(PENDING).exists() && !is_edited() {
        latest(directory)
    } else {
        file.to_owned()
    }
}

/// Makes `experiment` the latest in `directory`, and leaves the results there as they are. If a user has
/// edited either copy, all is kept as it is now in a folder that is returned.
///
/// On NFS, replacing a file fails those who are reading it. So a file that is right stays, and
/// shards that start together take turns, of which only the first finds anything to write.
pub(crate) fn save(directory: &Path, experiment: &Resolved) -> Result<Option<PathBuf>, BatchError> {
    let lacking = || {
        let has_other_results = RESULTS.iter().any(|name| directory.join(name).exists())
            && !staging::holds(&published(directory), experiment.toml.as_bytes());
        let is_pending = has_other_results || directory.join(PENDING).exists();
        outdated(directory, experiment, if is_pending { PENDING } else { PUBLISHED })
    };
    let began = Instant::now();
    while !lacking().is_empty() {
        let turn = lock::try_turn_to_save(directory)?;
        if turn.is_some() || began.elapsed() > PATIENCE {
            let ledger = Ledger::of(directory);
            let kept = keep_edits(directory, &ledger)?;
            for (name, bytes) in lacking() {
                ledger.add(name, bytes)?;
                staging::ensure_file(&directory.join(name), bytes)?;
            }
            return Ok(kept);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(None)
}

/// Keeps an edited experiment with the results beside it. From then on the copy may be replaced.
fn keep_edits(directory: &Path, ledger: &Ledger<'_>) -> Result<Option<PathBuf>, BatchError> {
    let edited =
        Vec::from_iter([PUBLISHED, PENDING].into_iter().filter(|it| ledger.is_foreign(it)));
    if edited.is_empty() {
        return Ok(None);
    }
    let kept = keep(directory, ledger.names().chain(edited.iter().copied()))?;
    for name in edited {
        ledger.add(name, &std::fs::read(directory.join(name)).unwrap_or_default())?;
    }
    Ok(kept)
}

/// The results that a directory holds, as new ones are about to replace them.
#[derive(Debug, Default)]
pub struct Earlier {
    /// The names of the files that it refers to.
    pub names: Vec<String>,
    /// Whether the new results have all that these have.
    pub is_contained: bool,
}

/// Replaces the `earlier` results in `directory` by `results`, and `experiment.toml` with them. Unless
/// they are contained in the new ones and nobody has edited them, they are kept in a folder that is returned.
pub(crate) fn publish<'a>(
    directory: &Path,
    experiment: &'a Resolved,
    results: Vec<(String, Contents<'a>)>,
    earlier: &Earlier,
) -> Result<Option<PathBuf>, BatchError> {
    let copies = outdated(directory, experiment, PUBLISHED).into_iter().map(|(name, bytes)| {
        let contents: Contents<'a> = Box::new(move |file| file.write_all(bytes));
        (name.to_owned(), contents)
    });
    let (staged, ledger) = (Staged::new(directory, copies.chain(results))?, Ledger::of(directory));
    let new = Vec::from_iter(staged.names().map(str::to_owned));
    let touched = || new.iter().chain(&earlier.names).map(String::as_str).chain([PUBLISHED]);
    let is_lost =
        !earlier.is_contained || touched().chain([PENDING]).any(|it| ledger.is_foreign(it));
    let edited_pending = ledger.is_foreign(PENDING).then_some(PENDING);
    let kept = keep(directory, touched().chain(edited_pending).filter(|_| is_lost))?;
    ledger.add(PUBLISHED, experiment.toml.as_bytes())?;
    staged.commit(|name, bytes| ledger.add(name, bytes))?;
    for name in
        earlier.names.iter().filter(|old| !new.iter().any(|it| it.eq_ignore_ascii_case(old)))
    {
        // A plot that stays behind is harmless, and no reason to fail after a complete result.
        let _ = std::fs::remove_file(directory.join(name));
    }
    Ok(kept)
}

/// Forgets the pending experiment, whose results have been published.
pub(crate) fn remove_pending(directory: &Path) -> Result<(), BatchError> {
    staging::remove(&directory.join(PENDING))
}

/// What `directory` lacks of `experiment` under `name`. The tables come before the file that needs
/// them, and never clash with another experiment's, since they are named by their contents.
fn outdated<'a>(
    directory: &Path,
    experiment: &'a Resolved,
    name: &'a str,
) -> Vec<(&'a str, &'a [u8])> {
    let tables = experiment.files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]));
    let files = tables.chain([(name, experiment.toml.as_bytes())]);
    files.filter(|(name, bytes)| !staging::holds(&directory.join(name), bytes)).collect()
}
