//! From the text of an experiment file to a checked [`Experiment`].
//!
//! The file is flattened into settings that remember where they were written. Each case then reads
//! the keys that its model and rule need, and a key that no case has read is an error.
//!
//! Internal to `orderpar`, with no stable interface.

mod arrays;
mod attachments;
mod case;
mod choices;
mod columns;
mod comparison;
mod context;
mod document;
mod dynamics;
mod entry;
mod error;
mod flatten;
mod formulas;
mod grid;
mod keys;
mod migration;
mod optimize;
mod overlaps;
mod perceptron;
mod plots;
mod premises;
mod reader;
mod rescheduled;
mod resolved;
mod schedules;
mod schema;
mod setting;
mod shares;
mod simulation;
mod size;
mod sources;
mod spectrum;
mod sweep;
mod table;
mod text;
mod training;
mod two_layer;

use std::path::Path;

use orderpar_model::{Case, Experiment, InputError};

use context::Context;
use document::Document;
use error::{FileText, Parsed, Place};
use reader::Reader;
pub use rescheduled::rescheduled;
pub use schema::json_schema;
use setting::Setting;
use text::{Decoded, MAX_EXPERIMENT_MIB};

/// The most memory that the expanded cases may take, before anything is computed.
const MAX_CASE_BYTES: usize = 2 << 30;

/// Where the text of an experiment comes from.
#[derive(Debug, Clone, Copy)]
pub struct Origin<'a> {
    /// The experiment's name.
    pub name: &'a str,
    /// What error messages call the file.
    pub label: &'a str,
    /// Where relative paths start.
    pub folder: &'a Path,
}

/// Reads the file at `path`, with `overrides` of the form `table.key=value`.
pub fn from_file(path: &Path, overrides: &[String]) -> Result<Experiment, InputError> {
    let label = path.display().to_string();
    let blame = |problem| InputError::new(format!("{label} {problem}"));
    let bytes = text::read(path, MAX_EXPERIMENT_MIB).map_err(blame)?;
    let decoded = Decoded::new(&bytes);
    decoded.require_text().map_err(blame)?;
    let text = decoded.text.trim_end_matches('\u{1A}').replace("\r\n", "\n").replace('\r', "\n");
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let folder = path.parent().unwrap_or(Path::new(""));
    from_text(&text, Origin { name: &name, label: &label, folder }, overrides)
}

/// Reads TOML that is in no file. Its paths start at the working directory.
pub fn from_toml(text: &str) -> Result<Experiment, InputError> {
    from_text(text, Origin { name: "experiment", label: "<text>", folder: Path::new("") }, &[])
}

/// Reads TOML from any origin.
pub fn from_text(
    text: &str,
    origin: Origin<'_>,
    overrides: &[String],
) -> Result<Experiment, InputError> {
    text::require_at_most(MAX_EXPERIMENT_MIB, text.as_bytes())
        .map_err(|problem| InputError::new(format!("{} {problem}", origin.label)))?;
    let source = FileText { label: origin.label, text };
    let document = Document::parse(source, overrides)?;
    let shared_with_perceptrons = document.shared_with_perceptrons();
    let context = Context { shared_with_perceptrons, ..Context::new(source, origin.folder) };
    let cases = read_cases(&document, &context)?;
    if let Some(setting) = document.settings().find(|setting| !setting.used.get()) {
        return Err(source.error(&setting.place, &why_unused(&setting.key)));
    }
    let heading = document.base.heading.as_ref().and_then(|title| title.value.as_str());
    let title = heading.unwrap_or(origin.name);
    Ok(Experiment {
        name: origin.name.to_owned(),
        source: origin.label.to_owned(),
        title: title.to_owned(),
        plots: plots::read(&document.plots, &cases, &context)?,
        resolved: resolved::resolve(&document, title, &context),
        cases,
    })
}

fn read_cases(document: &Document, context: &Context<'_>) -> Parsed<Vec<Case>> {
    let variants = sweep::variants(document, context)?;
    let mut cases = Vec::new();
    let mut bytes = 0;
    for variant in &variants {
        let swept: Vec<Setting> = variant.swept.iter().map(|value| value.0.clone()).collect();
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
            return Err(context.source.error(&Place::Absent, problem));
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
