//! An experiment before it is checked: a text, and what is laid over it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orderpar_model::{Case, Experiment, InputError};

use crate::attachments::Attachments;
use crate::context::Context;
use crate::document::Document;
use crate::error::{FileText, Parsed, Place};
use crate::reader::Reader;
use crate::setting::Setting;
use crate::text::{Decoded, MAX_EXPERIMENT_MIB};
use crate::{case, keys, migration, plots, resolved, sweep, text};

/// The most memory that the expanded cases may take, before anything is computed.
const MAX_CASE_BYTES: usize = 2 << 30;

/// All that an [`Experiment`] is read from.
#[derive(Debug, Clone)]
pub struct Draft {
    /// The experiment's name.
    pub name: String,
    /// What error messages call the text.
    pub label: String,
    /// Each of the form `table.key=value`, or `!table.key` to take a key out. Later ones win.
    pub overrides: Vec<String>,
    /// Tables in memory, each under a name that the text or an override gives in place of a path.
    pub tables: BTreeMap<String, Arc<[u8]>>,
    text: Arc<str>,
    /// Where relative paths start.
    folder: PathBuf,
}

impl Draft {
    /// TOML that is in no file. Its paths start at the working directory.
    pub fn from_text(text: &str) -> Self {
        Self {
            name: "experiment".to_owned(),
            label: "<text>".to_owned(),
            overrides: Vec::new(),
            tables: BTreeMap::new(),
            text: text.into(),
            folder: std::env::current_dir().unwrap_or_default(),
        }
    }

    /// The file at `path`.
    pub fn from_file(path: &Path) -> Result<Self, InputError> {
        let label = path.display().to_string();
        let blame = |problem| InputError::new(format!("{label} {problem}"));
        let bytes = text::read(path, MAX_EXPERIMENT_MIB).map_err(blame)?;
        let decoded = Decoded::new(&bytes);
        decoded.require_text().map_err(blame)?;
        let text =
            decoded.text.trim_end_matches('\u{1A}').replace("\r\n", "\n").replace('\r', "\n");
        let mut draft = Self::from_text(&migration::stored_experiment(path, &text).unwrap_or(text));
        draft.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        draft.label = label;
        draft.folder.extend(path.parent());
        Ok(draft)
    }

    /// Adds `overrides`.
    #[must_use]
    pub fn set(mut self, overrides: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.overrides.extend(overrides.into_iter().map(|text| text.as_ref().to_owned()));
        self
    }

    /// Checks it, and expands its cases.
    pub fn read(&self) -> Result<Experiment, InputError> {
        text::require_at_most(MAX_EXPERIMENT_MIB, self.text.as_bytes())
            .map_err(|problem| InputError::new(format!("{} {problem}", self.label)))?;
        let source = FileText { label: &self.label, text: &self.text };
        let document = Document::parse(source, &self.overrides)?;
        let mut context =
            Context::new(source, Attachments::new(self.folder.clone(), self.tables.clone()));
        context.named_overlaps = document.named_overlaps();
        let cases = read_cases(&document, &context)?;
        if let Some(Setting { key, place, .. }) = document.settings().find(|it| !it.used.get()) {
            return Err(source.error(place, &why_unused(key)).at(key));
        }
        let heading = document.base.heading.as_ref().and_then(|title| title.value.as_str());
        let title = heading.unwrap_or(&self.name);
        Ok(Experiment {
            name: self.name.clone(),
            source: self.label.clone(),
            title: title.to_owned(),
            plots: plots::read(&document.plots, &cases, &context)?,
            resolved: resolved::resolve(&document, title, &context),
            cases,
        })
    }
}

fn read_cases(document: &Document, context: &Context<'_>) -> Parsed<Vec<Case>> {
    let variants = sweep::variants(document, context)?;
    let mut cases = Vec::new();
    let mut bytes = 0;
    for variant in &variants {
        let swept: Vec<Setting> = variant.swept.iter().map(|it| it.setting.clone()).collect();
        let own = variant.section.map_or(&[][..], |section| &section.settings);
        let subject =
            if variants.len() > 1 { format!(" in case `{}`", variant.name) } else { String::new() };
        let reader = Reader::new(
            context,
            vec![&document.base.settings, own, &swept, &document.overrides],
            subject,
        );
        let case = case::read(&reader, variant)?;
        let components = case.dynamics.spectrum().components().map_or(0, |it| it.variances.len());
        bytes += (1 + case.by_size.len())
            * (8 * case.alphas.len() + 100 * case.observables.names().len() + 16 * components);
        cases.push(case);
        // The cases so far stand for the rest, so that the refusal comes at once.
        if bytes / cases.len() * variants.len() > MAX_CASE_BYTES {
            let problem = "the cases would not fit in memory; \
                           lower the size of `sweep`, `time.points` or `hidden`";
            return Err(context.source.error(&Place::Absent, problem).at("sweep"));
        }
    }
    Ok(cases)
}

fn why_unused(key: &str) -> String {
    match keys::find(key).map(|key| key.scope) {
        None | Some("") => {
            format!("`{key}` has no effect, since every case sets its own; remove it")
        }
        Some(scope) => {
            format!("`{key}` has no effect in any case: it is only for {scope}; remove it")
        }
    }
}
