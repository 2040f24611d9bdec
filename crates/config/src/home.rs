//! Paths as people type them.

use std::path::{Path, PathBuf};

/// `path` with the home folder for a leading `~`, and the working directory for no path at all.
pub fn expanded(path: impl AsRef<Path>) -> PathBuf {
    match (path.as_ref(), std::env::home_dir()) {
        (path, _) if path.as_os_str().is_empty() => ".".into(),
        (path, Some(home)) => {
            path.strip_prefix("~").map_or(path.to_owned(), |rest| home.join(rest))
        }
        (path, None) => path.to_owned(),
    }
}
