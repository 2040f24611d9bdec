//! The file that marks a directory as ours, and says whose runs it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use orderpar_model::Experiment;
use serde::{Deserialize, Serialize};

use crate::error::{During, refused};
use crate::{BatchError, staging};

const FILE: &str = "orderpar.json";

/// What systems leave in a folder that its user takes for empty.
const LITTER: [&str; 4] = [".DS_Store", "desktop.ini", "Thumbs.db", "lost+found"];

/// The layout of a results directory.
const FORMAT_VERSION: u32 = 2;

/// What a results directory is for. It never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the layout.
    pub format: u32,
    /// The version of the random stream that made the runs.
    pub stream: u32,
    /// The experiment's name.
    pub name: String,
    /// See [`orderpar_model::Resolved::identity`].
    pub identity: BTreeMap<String, String>,
}

impl Manifest {
    /// The manifest of a new directory for `experiment`.
    pub fn new(experiment: &Experiment) -> Self {
        Self {
            format: FORMAT_VERSION,
            stream: orderpar_sim::STREAM_VERSION,
            name: experiment.name.clone(),
            identity: experiment.resolved.identity.clone(),
        }
    }

    /// The manifest of an existing directory.
    pub fn read(directory: &Path) -> Result<Self, BatchError> {
        let absent =
            || refused(directory, format!("not a results directory, since it has no {FILE}"));
        Self::read_if_present(directory)?.ok_or_else(absent)
    }

    fn read_if_present(directory: &Path) -> Result<Option<Self>, BatchError> {
        let path = directory.join(FILE);
        let bytes = match fs::read(&path) {
            Err(_) if directory.is_file() => {
                return Err(refused(directory, "a file, where a directory is needed"));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.during("read", &path)?,
        };
        let damaged = |error| {
            refused(
                directory,
                format!("{FILE} is damaged ({error}); restore it or use another directory"),
            )
        };
        let fields: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if let Some(format) =
            fields["format"].as_u64().filter(|&format| format > u64::from(FORMAT_VERSION))
        {
            return Err(refused(
                directory,
                format!("written in format {format} by a newer orderpar; upgrade to open it"),
            ));
        }
        serde_json::from_value(fields).map(Some).map_err(damaged)
    }

    /// Puts this manifest in an empty or new `directory`, or returns the one there if it is for the
    /// same experiment.
    pub(crate) fn claim(&self, directory: &Path) -> Result<Self, BatchError> {
        // Listed first, so that the files of a shard that starts meanwhile do not look foreign.
        let contents = if directory.is_dir() { staging::list(directory)? } else { Vec::new() };
        if Self::read_if_present(directory)?.is_none() {
            let is_litter =
                |name: &str| name.starts_with(staging::PREFIX) || LITTER.contains(&name);
            if let Some(foreign) =
                contents.iter().map(|path| staging::file_name(path)).find(|name| !is_litter(name))
            {
                let problem = format!(
                    "holds files that are not orderpar's, such as `{foreign}`; \
                     give --out an empty or new directory"
                );
                return Err(refused(directory, problem));
            }
            let path = directory.join(FILE);
            let text = serde_json::to_vec_pretty(self).during("write", &path)?;
            staging::write_if_absent(&path, &text)?;
        }
        let stored = Self::read(directory)?;
        match stored.difference(self) {
            None => Ok(stored),
            Some(difference) => Err(refused(
                directory,
                format!("holds a different experiment: {difference}; use another directory"),
            )),
        }
    }

    /// How this experiment, "there", differs from `here`. The engine does not count, since each keeps its
    /// runs under keys of its own.
    pub fn difference(&self, here: &Self) -> Option<String> {
        let keys: BTreeSet<&String> = self.identity.keys().chain(here.identity.keys()).collect();
        let differences =
            keys.into_iter().filter(|key| *key != "simulation.engine").filter_map(|key| {
                let [there, here] = [self, here]
                    .map(|side| side.identity.get(key).map_or("the default", String::as_str));
                (there != here).then(|| format!("`{key}` is {there} there and {here} here"))
            });
        Some(differences.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
    }
}
