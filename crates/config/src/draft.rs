//! An experiment before it is checked: a text, and what is laid over it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orderpar_model::{Case, Dynamics, Experiment, InputError, Schedule};

use crate::attachments::Attachments;
use crate::bounds::ANY;
use crate::context::Context;
use crate::definitions::{Definitions, formula_of_steps};
use crate::document::Document;
use crate::error::{FileText, Parsed, Place};
use crate::reader::Reader;
use crate::schedules::schedule;
use crate::setting::Setting;
use crate::sweep::Variant;
use crate::text::{Decoded, MAX_EXPERIMENT_MIB};
use crate::{case, dynamics, keys, migration, plots, resolved, sweep, text};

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
        let subject =
            if variants.len() > 1 { format!(" in case `{}`", variant.name) } else { String::new() };
        let case = with_reader((document, context), variant, (&[], subject), |reader| {
            case::read(reader, variant)
        })?;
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

/// What `read` finds in the settings of a `variant`, with a `last` layer over them. A definition that names a schedule's
/// file has become a formula.
fn with_reader<T>(
    (document, context): (&Document, &Context<'_>),
    variant: &Variant<'_>,
    (last, subject): (&[Setting], String),
    read: impl FnOnce(&Reader<'_>) -> Parsed<T>,
) -> Parsed<T> {
    let swept: Vec<Setting> = variant.swept.iter().map(|it| it.setting.clone()).collect();
    let own = variant.section.map_or(&[][..], |section| &section.settings);
    let mut layers = vec![&document.base.settings[..], own, &swept, &document.overrides, last];
    let of_file = |setting: &Setting| {
        // A copy with its own flag, since reading the file does not show that the name is used.
        let layer = [Setting::new(&setting.key, setting.value.clone(), setting.place.clone())];
        let reader = Reader::new(context, vec![&layer], subject.clone());
        let entry = reader.written(&setting.key).expect("the layer holds the key");
        let Schedule::Steps(steps) = schedule(&entry, &ANY, 0.0)? else {
            unreachable!("a table names a file")
        };
        Ok(Setting { value: formula_of_steps(&steps).into(), ..setting.clone() })
    };
    let definitions = Definitions::new(&layers);
    let files = definitions.in_force().filter(|setting| setting.value.is_table()).map(of_file);
    let files = files.collect::<Parsed<Vec<_>>>()?;
    layers.push(&files);
    read(&Reader::new(context, layers, subject))
}

/// The dynamics of the case at `index`, at its largest N, where each of some defined names follows its steps (α, value).
pub fn redefined(
    experiment: &Experiment,
    index: usize,
    steps: &[(&str, Vec<(f64, f64)>)],
) -> Result<Dynamics, InputError> {
    let source = FileText { label: &experiment.source, text: &experiment.resolved.toml };
    let document = Document::parse(source, &[])?;
    let context =
        Context::new(source, Attachments::new(PathBuf::new(), experiment.resolved.files.clone()));
    let setting = |(name, steps): &(&str, Vec<_>)| {
        Setting::new(&format!("define.{name}"), formula_of_steps(steps).into(), Place::Absent)
    };
    let (last, variants) =
        (Vec::from_iter(steps.iter().map(setting)), sweep::variants(&document, &context)?);
    with_reader((&document, &context), &variants[index], (&last, String::new()), |reader| {
        dynamics::read(
            reader,
            &case::premises(reader, experiment.cases[index].simulation.largest_size())?.1,
        )
    })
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
