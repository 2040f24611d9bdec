//! Rewrites an experiment so that its cases follow given schedule files.

use orderpar_model::{Experiment, InputError};
use toml::{Table, Value};

use crate::attachments::Attachments;
use crate::context::Context;
use crate::document::Document;
use crate::error::FileText;
use crate::setting::{Setting, insert};
use crate::{keys, sweep};

/// The resolved file with its sweeps written out as cases and without its plots. Each case takes
/// the keys in its entry of `schedules` from the file named there. One that takes `training.L` changes
/// to the optimal rule, and a defined name becomes an observable.
pub fn rescheduled(
    experiment: &Experiment,
    schedules: &[(Vec<String>, String)],
) -> Result<String, InputError> {
    let source = FileText { label: &experiment.source, text: &experiment.resolved.toml };
    let document = Document::parse(source, &[])?;
    let context = Context::new(source, Attachments::default());
    // The search is done, and its controls are constants no longer.
    let has_defined = schedules.iter().flat_map(|it| &it.0).any(|key| key.starts_with("define."));
    let is_kept = |setting: &&Setting| !(has_defined && setting.key.starts_with("optimize."));
    let mut root = Table::new();
    for setting in document.base.heading.iter().chain(&document.base.settings).filter(is_kept) {
        insert(&mut root, &setting.key, setting.value.clone());
    }
    let mut cases = Vec::new();
    for (variant, (keys, file)) in sweep::variants(&document, &context)?.iter().zip(schedules) {
        let mut case = Table::from_iter([("name".to_owned(), Value::from(variant.name.as_str()))]);
        let own = variant.section.into_iter().flat_map(|section| &section.settings);
        for setting in own.chain(variant.swept.iter().map(|swept| &swept.setting)).filter(is_kept) {
            insert(&mut case, &setting.key, setting.value.clone());
        }
        let is_only_case = variant.section.is_none() && variant.swept.is_empty();
        let schedule = Table::from_iter([("file".to_owned(), Value::from(file.as_str()))]);
        let own = if is_only_case { &mut root } else { &mut case };
        for key in keys {
            insert(own, key, schedule.clone().into());
            if let Some(name) = keys::child_of("define", key) {
                insert(own, &format!("observe.derived.{name}"), name.into());
            }
        }
        if takes_gain(keys) {
            insert(own, "training.rule", "optimal".into());
            remove_rates(own);
        }
        cases.extend((!is_only_case).then_some(case));
    }
    if !cases.is_empty() {
        // What every case sets, or none reads, is refused at the top.
        if schedules.iter().all(|(keys, _)| takes_gain(keys)) {
            remove_rates(&mut root);
        }
        root.insert("case".to_owned(), cases.into());
    }
    Ok(root.to_string())
}

fn takes_gain(keys: &[String]) -> bool {
    keys.iter().any(|key| key == "training.L")
}

/// Removes what the optimal rule has no use for.
fn remove_rates(table: &mut Table) {
    if let Some(Value::Table(training)) = table.get_mut("training") {
        training.retain(|key, _| {
            !["eta", "weight_decay", "ridge", "momentum", "fisher"].contains(&key)
        });
    }
}
