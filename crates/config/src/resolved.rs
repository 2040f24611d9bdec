//! Writes a document back with its overrides and defaults, and says what identifies it.

use std::collections::BTreeMap;

use orderpar_model::Resolved;
use toml::{Table, Value};

use crate::attachments::Attachments;
use crate::context::Context;
use crate::document::{Document, GRID_KEYS};
use crate::entry::{as_number, canonical_choice};
use crate::keys;
use crate::keys::{CASE_KEYS, Shape};
use crate::migration::HEADER;
use crate::setting::{Section, Setting, insert};

pub(crate) fn resolve(document: &Document, title: &str, context: &Context<'_>) -> Resolved {
    let attachments = &context.attachments;
    let written: Vec<&Setting> = document.base.settings.iter().chain(&document.overrides).collect();
    let find = |key: &str| written.iter().rfind(|setting| setting.key == key);

    let mut root = Table::from_iter([("title".to_owned(), Value::from(title))]);
    for key in CASE_KEYS.iter().map(|key| key.name) {
        let clashes = GRID_KEYS.contains(&key) && find("time.alphas").is_some();
        // Only the verb of that name looks at `optimize`, so its defaults would be clutter.
        // `theory.paths` would be refused once an override chose the linear theory.
        let is_omitted =
            clashes || key == "theory.paths" || keys::child_of("optimize", key).is_some();
        if let Some(setting) = find(key) {
            insert(&mut root, key, relocated(setting, attachments));
        } else if context.defaults_used.borrow().contains(key) && !is_omitted {
            insert(&mut root, key, keys::default_of(key, None).expect("the default was used"));
        }
    }
    let is_named = |key: &str| keys::find(key).is_some_and(|it| it.name.contains('*'));
    for setting in written.iter().filter(|setting| is_named(&setting.key)) {
        insert(&mut root, &setting.key, relocated(setting, attachments));
    }
    insert_sweep(&mut root, &document.base, attachments);
    let cases = document.cases.iter().map(|section| {
        let mut table = Table::new();
        for setting in section.heading.iter().chain(&section.settings) {
            insert(&mut table, &setting.key, relocated(setting, attachments));
        }
        insert_sweep(&mut table, section, attachments);
        table
    });
    let plots = document.plots.iter().map(|layer| {
        layer
            .iter()
            .map(|setting| (keys::leaf(&setting.key).to_owned(), setting.value.clone()))
            .collect()
    });
    for (name, tables) in [("case", cases.collect::<Vec<Table>>()), ("plot", plots.collect())] {
        if !tables.is_empty() {
            root.insert(name.to_owned(), tables.into());
        }
    }
    Resolved {
        toml: format!("{HEADER}\n{root}"),
        files: attachments.copies(),
        identity: identity(&written, attachments),
    }
}

fn insert_sweep(table: &mut Table, section: &Section, attachments: &Attachments) {
    if !section.sweep.is_empty() {
        let axes = section
            .sweep
            .iter()
            .map(|setting| (setting.key.clone(), relocated(setting, attachments)));
        table.insert("sweep".to_owned(), Value::Table(axes.collect()));
    }
}

/// The value, with each path pointing at the copy in the results directory.
fn relocated(setting: &Setting, attachments: &Attachments) -> Value {
    fn visit(value: &mut Value, is_path: bool, attachments: &Attachments) {
        match value {
            Value::String(path) if is_path => {
                if let Some(file) = attachments.get(path) {
                    path.clone_from(&file.stored_as);
                }
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| visit(item, is_path, attachments))
            }
            Value::Table(table) => {
                table.iter_mut().for_each(|(name, item)| visit(item, name == "file", attachments))
            }
            _ => {}
        }
    }
    let mut value = setting.value.clone();
    visit(
        &mut value,
        keys::find(&setting.key).is_some_and(|key| keys::leaf(key.name) == "file"),
        attachments,
    );
    value
}

fn identity(written: &[&Setting], attachments: &Attachments) -> BTreeMap<String, String> {
    let model = written
        .iter()
        .find(|setting| setting.key == "model")
        .map(|setting| canonical(&setting.value, true));
    let entry = |setting: &&Setting| {
        let is_choice = match keys::find(&setting.key)?.shape {
            Shape::NameOrFormula(names) => names().contains(&&*canonical(&setting.value, true)),
            shape => matches!(shape, Shape::Choice(_) | Shape::Flag),
        };
        let value = canonical(&relocated(setting, attachments), is_choice);
        let default = keys::default_of(&setting.key, model.as_deref())
            .map(|default| canonical(&default, is_choice));
        // The first look of the default engine is microscopic, so the two share their runs.
        let is_default = Some(&value) == default.as_ref()
            || (setting.key == "simulation.engine" && value == "microscopic");
        (keys::shapes_runs(&setting.key) && !is_default).then(|| (setting.key.clone(), value))
    };
    written.iter().filter_map(entry).collect()
}

/// One spelling for values that mean the same, such as `1` and `1.0`. Stored work is known by it.
pub(crate) fn canonical(value: &Value, is_choice: bool) -> String {
    match (value, as_number(value)) {
        (Value::Integer(integer), _) => integer.to_string(),
        (_, Some(number)) => number.to_string(),
        (Value::String(text), _) if is_choice => canonical_choice(text),
        (Value::String(text), _) => text.split_whitespace().collect(),
        (Value::Array(items), _) => {
            let items: Vec<String> = items.iter().map(|item| canonical(item, false)).collect();
            format!("[{}]", items.join(", "))
        }
        (Value::Table(table), _) => {
            let items =
                table.iter().map(|(name, item)| format!("{name} = {}", canonical(item, false)));
            format!("{{ {} }}", items.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}
