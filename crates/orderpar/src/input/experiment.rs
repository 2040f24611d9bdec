//! An experiment: how it is read and changed. `verbs` has what can be done with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orderpar_config::{Draft, expanded};
use orderpar_model as model;
use serde_json::json;

use crate::input::presets;
use crate::{Error, Preset};

/// A checked experiment file, with its cases and sweeps expanded.
#[derive(Debug, Clone)]
pub struct Experiment {
    pub(crate) inner: Arc<model::Experiment>,
    /// What it was read from, to read again with further overrides.
    draft: Arc<Draft>,
}

/// A table in memory, which an experiment names as it would a file.
#[derive(Debug, Clone)]
pub struct Table {
    name: String,
    contents: Arc<[u8]>,
}

impl Table {
    /// `contents` are those that a file would have, such as CSV.
    pub fn new(name: &str, contents: impl AsRef<[u8]>) -> Self {
        Self { name: name.to_owned(), contents: contents.as_ref().into() }
    }

    /// What stands for its path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The table's text.
    pub fn contents(&self) -> &[u8] {
        &self.contents
    }
}

impl Experiment {
    /// Reads the file at this path or, if there is none, the preset of this name.
    pub fn load(file_or_preset: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(file_or_preset, [""; 0])
    }

    /// Like [`Self::load`], with `overrides` as for [`Self::set`].
    pub fn load_with(
        file_or_preset: impl AsRef<Path>,
        overrides: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let path = &expanded(file_or_preset);
        if path.exists() && !path.is_dir() {
            return Self::read(Draft::from_file(path).map_err(Error::input)?.set(overrides), &[]);
        }
        let name = path.to_string_lossy();
        let preset = presets::find(&name).map_err(|remedy| {
            let problem = if path.is_dir() {
                "a folder, not an experiment file"
            } else {
                "no such file or preset"
            };
            Error::bad_input(format!("{name}: {problem}; {remedy}"))
        })?;
        Self::read(draft_of(preset).set(overrides), &[])
    }

    /// Like [`Self::load_with`], for a run into `directory`. That directory's own `experiment.toml`
    /// stands for the job last started there, even if the results beside it are an earlier job's.
    pub fn load_for(
        directory: impl AsRef<Path>,
        file_or_preset: impl AsRef<Path>,
        overrides: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let file = orderpar_batch::file_to_run(&expanded(file_or_preset), &expanded(directory));
        Self::load_with(file, overrides)
    }

    /// Reads the text of an experiment file. Paths in it start at the working directory.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Self::from_toml_with(text, &[])
    }

    /// Like [`Self::from_toml`], for a text that names `tables` in place of files.
    pub fn from_toml_with(text: &str, tables: &[Table]) -> Result<Self, Error> {
        Self::read(Draft::from_text(text), tables)
    }

    /// A copy with `overrides` applied to every case. `training.eta=0.5` sets a key, and
    /// `!training.eta` takes a key or a table out.
    pub fn set(&self, overrides: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        self.set_with(overrides, &[])
    }

    /// Like [`Self::set`], for overrides that name `tables` in place of files.
    pub fn set_with(
        &self,
        overrides: impl IntoIterator<Item = impl AsRef<str>>,
        tables: &[Table],
    ) -> Result<Self, Error> {
        Self::read(Draft::clone(&self.draft).set(overrides), tables)
    }

    /// The file as a results directory keeps it, with overrides applied and defaults written out, and
    /// the tables that it names. [`Self::from_toml_with`] reads them back.
    pub fn to_toml(&self) -> (&str, Vec<Table>) {
        let resolved = &self.inner.resolved;
        let tables = resolved.files.iter().map(|(name, contents)| Table::new(name, contents));
        (&resolved.toml, tables.collect())
    }

    /// The names of its cases.
    pub fn cases(&self) -> impl Iterator<Item = &str> {
        self.inner.cases.iter().map(|case| case.name.as_str())
    }

    /// `results/NAME-HASH`. The hash covers the dynamics outside cases and sweeps, so a changed
    /// parameter gets a new directory and a larger study reuses the old one.
    pub fn default_directory(&self) -> PathBuf {
        self.hashed_directory("", "")
    }

    /// `results/NAME-HASH-optimize`, for [`Self::optimize`]. This hash covers the `optimize` table too.
    pub fn default_optimize_directory(&self) -> PathBuf {
        let searches: BTreeSet<String> = self
            .inner
            .cases
            .iter()
            .map(|case| case.optimize.as_ref().map_or("null".to_owned(), |it| it.key()))
            .collect();
        self.hashed_directory(&String::from_iter(searches), "-optimize")
    }

    fn hashed_directory(&self, more: &str, suffix: &str) -> PathBuf {
        let hash = model::digest(format!("{}{more}", json!(self.inner.resolved.identity)));
        Path::new("results").join(format!("{}-{}{suffix}", self.inner.name, &hash[..8]))
    }

    pub(crate) fn from_preset(preset: Preset) -> Result<Self, Error> {
        Self::read(draft_of(preset), &[])
    }

    pub(crate) fn read(mut draft: Draft, tables: &[Table]) -> Result<Self, Error> {
        draft.tables.extend(tables.iter().map(|it| (it.name.clone(), Arc::clone(&it.contents))));
        Ok(Self { inner: Arc::new(draft.read().map_err(Error::input)?), draft: Arc::new(draft) })
    }
}

fn draft_of(preset: Preset) -> Draft {
    let mut draft = Draft::from_text(preset.text());
    (draft.name, draft.label) = (preset.name().to_owned(), preset.name().to_owned());
    draft
}
