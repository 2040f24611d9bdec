//! Opens what jobs of format 1 have stored, with the meaning that it had.

use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use toml::{Table, Value};

use crate::setting::insert;

/// The first line of a resolved file, which tells it from one of format 1.
pub(crate) const HEADER: &str = "# orderpar, format 2";

/// The keys at the top of a file that reached only its perceptrons, if it had any.
const FOR_PERCEPTRONS: [&str; 2] = ["flip_probability", "drift"];

/// The UTF-8 of the stored copy of a table in UTF-16 without a byte-order mark, or in Windows-1252. A
/// copy's name is the hash of its bytes and identifies the experiment, so the file stays as it is.
pub(crate) fn to_utf8(bytes: &[u8]) -> Option<String> {
    let encoding = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_err() => WINDOWS_1252,
        _ => return None,
    };
    Some(encoding.decode(bytes).0.into_owned())
}

/// The `text` of the experiment at `path` in today's terms, if a job of format 1 has stored it and it has
/// two-layer cases that were kept from [`FOR_PERCEPTRONS`]. Those cases then set the keys to zero.
pub(crate) fn stored_experiment(path: &Path, text: &str) -> Option<String> {
    let manifest = || {
        let bytes = std::fs::read(path.with_file_name("orderpar.json")).ok()?;
        serde_json::from_slice::<serde_json::Value>(&bytes).ok()
    };
    let is_stored = ["experiment.toml", "pending.toml"].iter().any(|name| path.ends_with(name))
        && !text.contains(HEADER)
        && manifest()?["format"] == 1;
    let mut root: Table = is_stored.then(|| text.parse().ok())??;
    let shared = Vec::from_iter(FOR_PERCEPTRONS.into_iter().filter(|key| sets(&root, key)));
    let sections =
        root.get("case").and_then(Value::as_array).cloned().unwrap_or(vec![Table::new().into()]);
    let (mut cases, mut has_kind) = (Vec::new(), [false; 2]);
    for section in sections.iter().filter_map(Value::as_table) {
        let (models, is_swept) = models(section).or_else(|| models(&root))?;
        let is_perceptron = |model: &Value| model.to_string().to_lowercase().contains("perceptron");
        let by_kind: (Vec<Value>, Vec<Value>) = models.into_iter().partition(is_perceptron);
        for (kind, models) in
            <[_; 2]>::from(by_kind).into_iter().enumerate().filter(|it| !it.1.is_empty())
        {
            let mut case = section.clone();
            if is_swept {
                insert(&mut case, "sweep.model", models.into());
            }
            for key in shared.iter().filter(|key| kind == 1 && !sets(section, key)) {
                insert(&mut case, &format!("teacher.{key}"), 0.into());
            }
            has_kind[kind] = true;
            cases.push(case);
        }
    }
    if let Some(Value::Table(sweep)) = root.get_mut("sweep") {
        sweep.remove("model");
    }
    root.insert("case".to_owned(), cases.into());
    (has_kind == [true; 2] && !shared.is_empty()).then(|| root.to_string())
}

fn sets(section: &Table, key: &str) -> bool {
    let has = |table: &str, key: &str| section.get(table).is_some_and(|it| it.get(key).is_some());
    has("teacher", key) || has("sweep", &format!("teacher.{key}"))
}

/// The models that a section names, and whether it sweeps them.
fn models(section: &Table) -> Option<(Vec<Value>, bool)> {
    let swept = section.get("sweep").and_then(|sweep| sweep.get("model")?.as_array());
    swept
        .map(|models| (models.clone(), true))
        .or_else(|| Some((vec![section.get("model")?.clone()], false)))
}
