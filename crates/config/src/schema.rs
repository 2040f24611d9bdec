//! The JSON Schema of an experiment file, for editors.

use serde_json::{Value, json};

use crate::keys::{CASE_KEYS, Key, PLOT_KEYS, Shape};
use crate::{choices, keys};

/// A schema that knows every key, its form and its default, in each spelling that the reader takes.
pub fn json_schema() -> String {
    let mut settings = table(CASE_KEYS);
    settings["properties"]["sweep"] = json!({
        "description": "Keys in quotes, each with a list of values or { from, to, points, spacing }",
        "type": "object",
        "additionalProperties": { "type": ["array", "object"] },
    });
    settings["patternProperties"]["^sweep\\."] = json!({ "type": ["array", "object"] });
    let mut case = settings.clone();
    case["properties"]["name"] =
        json!({ "type": "string", "description": "The case's name in the results" });

    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "orderpar experiment",
    });
    for field in ["type", "additionalProperties", "properties", "patternProperties"] {
        schema[field] = settings[field].take();
    }
    let properties = &mut schema["properties"];
    properties["title"] = json!({ "type": "string", "description": "The heading of the report" });
    properties["case"] = json!({ "type": "array", "items": case });
    properties["plot"] =
        json!({ "type": "array", "items": table(PLOT_KEYS)["properties"]["plot"] });
    format!("{schema:#}")
}

fn empty_table() -> Value {
    json!({ "type": "object", "additionalProperties": false, "properties": {} })
}

fn table(keys: &[Key]) -> Value {
    let mut table = empty_table();
    for key in keys {
        let mut property = form(key.shape);
        property["description"] = key.help.into();
        if let Some(default) = keys::default_of(key.name, None) {
            property["default"] = json!(default);
        }
        insert(&mut table, key.name, &property);
    }
    table
}

/// Any part of a key's path may be written as one name in quotes, such as `"training.eta"`. Those
/// names are patterns, so that an editor accepts them without proposing them.
fn insert(table: &mut Value, key: &str, property: &Value) {
    for end in key.match_indices('.').map(|dot| dot.0).chain([key.len()]) {
        let name = &key[..end];
        let own = match name.contains(['.', '*']) {
            true => {
                &mut table["patternProperties"]
                    [format!("^{}$", name.replace('.', "\\.").replace('*', "[^.]+"))]
            }
            false => &mut table["properties"][name],
        };
        match key.get(end + 1..) {
            None => *own = property.clone(),
            Some(rest) => {
                if own.is_null() {
                    *own = empty_table();
                }
                insert(own, rest, property);
            }
        }
    }
}

/// Text that is one of `names`, in any letter case and with any separator.
fn any_spelling(names: &[&str]) -> Value {
    let spellings = |c: char| match c {
        '-' => "[-_ ]".to_owned(),
        _ => format!("[{c}{}]", c.to_ascii_uppercase()),
    };
    let patterns: Vec<String> =
        names.iter().map(|name| name.chars().map(spellings).collect()).collect();
    json!({ "type": "string", "pattern": format!("^\\s*({})\\s*$", patterns.join("|")) })
}

fn form(shape: Shape) -> Value {
    let list = |item: Value| json!({ "type": "array", "items": item });
    let one_or_list = |item: Value| json!({ "anyOf": [item, list(item.clone())] });
    let only = |name: &str, value: Value| {
        let mut table = empty_table();
        table["properties"][name] = value;
        table["required"] = json!([name]);
        table
    };
    let number = || form(Shape::Number);
    match shape {
        Shape::Text => json!({ "type": "string" }),
        Shape::Texts => one_or_list(form(Shape::Text)),
        Shape::Flag => {
            json!({ "anyOf": [{ "type": "boolean" }, any_spelling(&["true", "false"])] })
        }
        Shape::Number => json!({ "type": ["number", "string"] }),
        Shape::Numbers => one_or_list(number()),
        Shape::Count => json!({ "type": ["number", "string"], "minimum": 0, "multipleOf": 1 }),
        Shape::CountOrAuto => {
            json!({ "anyOf": [form(Shape::Count), form(Shape::Choice(|| vec!["auto"]))] })
        }
        Shape::Counts => one_or_list(form(Shape::Count)),
        Shape::Choice(names) => json!({ "anyOf": [{ "enum": names() }, any_spelling(&names())] }),
        Shape::NameOrFormula(names) => json!({ "anyOf": [{ "enum": names() }, form(Shape::Text)] }),
        Shape::Vector => {
            let (uniform, normal) = (only("uniform", list(number())), only("normal", number()));
            json!({ "anyOf": [number(), list(number()), uniform, normal] })
        }
        Shape::Matrix => {
            let one = json!({ "anyOf": [form(Shape::Vector), list(list(number()))] });
            one_or_list(one)
        }
        Shape::Schedule => {
            let mut file = only("file", form(Shape::Text));
            file["properties"]["columns"] = form(Shape::Columns);
            json!({ "anyOf": [number(), form(Shape::Text), file] })
        }
        Shape::Rates => one_or_list(form(Shape::Schedule)),
        Shape::Formulas => json!({ "type": ["number", "string", "array"] }),
        Shape::Definition => json!({ "anyOf": [form(Shape::Formulas), form(Shape::Schedule)] }),
        Shape::Controls => {
            let named = form(Shape::Choice(|| choices::words(choices::CONTROLS)));
            json!({ "anyOf": [named, { "type": "object", "additionalProperties": list(number()) }] })
        }
        Shape::Columns => {
            let pointers = json!({ "type": "object", "additionalProperties": { "type": ["string", "number"] } });
            json!({ "anyOf": [list(form(Shape::Text)), pointers] })
        }
    }
}
