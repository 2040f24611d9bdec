//! The copies of the experiment in a results directory.
//!
//! `experiment.toml` describes the results beside it, so once there are any it changes only with
//! them. Until then a changed experiment waits in `pending.toml`, where `status` and `merge` find it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use orderpar_model::Resolved;

use crate::staging::{self, Contents};
use crate::{BatchError, lock};

const PUBLISHED: &str = "experiment.toml";
const PENDING: &str = "pending.toml";

/// A directory has results if it has one of these.
const RESULTS: [&str; 2] = ["curves.csv", "summary.json"];

/// How long a shard waits for another to save the experiment. Going ahead costs at worst a needless
/// replacement, which is better than waiting for a process that has been suspended.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The file of the experiment that `directory` was last run for.
pub(crate) fn latest(directory: &Path) -> PathBuf {
    let pending = directory.join(PENDING);
    if pending.exists() { pending } else { directory.join(PUBLISHED) }
}

/// The file to read for a run of `file` into `directory`. That directory's own `experiment.toml`
/// stands for its latest job, so that the one command resumes a first job and an extended one alike.
pub fn file_to_run(file: &Path, directory: &Path) -> PathBuf {
    let own = directory.join(PUBLISHED).canonicalize();
    let is_own = own.is_ok_and(|own| file.canonicalize().is_ok_and(|file| file == own));
    if is_own && directory.join(PENDING).exists() { latest(directory) } else { file.to_owned() }
}

/// Makes `experiment` the latest in `directory`, and leaves the results there as they are.
///
/// On NFS, replacing a file fails those who are reading it. So a file that is right stays, and
/// shards that start together take turns, of which only the first finds anything to write.
pub(crate) fn save(directory: &Path, experiment: &Resolved) -> Result<(), BatchError> {
    let lacking = || {
        let has_other_results = RESULTS.iter().any(|name| directory.join(name).exists())
            && !staging::holds(&directory.join(PUBLISHED), experiment.toml.as_bytes());
        let is_pending = has_other_results || directory.join(PENDING).exists();
        outdated(directory, experiment, if is_pending { PENDING } else { PUBLISHED })
    };
    let began = Instant::now();
    while !lacking().is_empty() {
        let turn = lock::try_turn_to_save(directory)?;
        if turn.is_some() || began.elapsed() > PATIENCE {
            let ensure = |(name, bytes)| staging::ensure_file(&directory.join(name), bytes);
            return lacking().into_iter().try_for_each(ensure);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

/// Replaces the results in `directory` by `results`, and `experiment.toml` with them.
pub(crate) fn publish<'a>(
    directory: &Path,
    experiment: &'a Resolved,
    results: Vec<(String, Contents<'a>)>,
) -> Result<(), BatchError> {
    let copies = outdated(directory, experiment, PUBLISHED).into_iter().map(|(name, bytes)| {
        let contents: Contents<'a> = Box::new(move |file| file.write_all(bytes));
        (name.to_owned(), contents)
    });
    staging::write_together(directory, copies.chain(results))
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
