//! A checked experiment.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Case, InputError, Plot};

/// The contents of an experiment file, with cases and sweeps expanded.
#[derive(Debug, Clone)]
pub struct Experiment {
    /// The preset's name, or the file's without its extension.
    pub name: String,
    /// The file or preset, as error messages call it.
    pub source: String,
    /// The heading of the report.
    pub title: String,
    /// At least one, with distinct names.
    pub cases: Vec<Case>,
    /// The plots that the file asks for.
    pub plots: Vec<Plot>,
    /// What a results directory keeps of the file.
    pub resolved: Resolved,
}

/// An experiment in a form that runs again from a results directory.
#[derive(Debug, Clone)]
pub struct Resolved {
    /// The file, with overrides applied and defaults written out.
    pub toml: String,
    /// The CSV files that it refers to, by relative path.
    pub files: BTreeMap<String, Arc<[u8]>>,
    /// The keys outside cases and sweeps that shape the runs and differ from their defaults. Two
    /// experiments may share a results directory when these are equal.
    pub identity: BTreeMap<String, String>,
}

impl Experiment {
    /// An error about the experiment as a whole, found after it was read.
    pub fn error(&self, key: &str, problem: impl std::fmt::Display) -> InputError {
        InputError::new(format!("{}: `{key}`: {problem}", self.source)).at(key)
    }

    /// Refuses a file without `time`, which only the analysis of large α can do without.
    pub fn require_time(&self) -> Result<(), InputError> {
        match self.cases.iter().find(|case| case.alphas.is_empty()) {
            None => Ok(()),
            Some(case) => Err(self.error(
                "time.alpha_max",
                format!("missing in case `{}`; add `time = {{ alpha_max = 20 }}`", case.name),
            )),
        }
    }
}
