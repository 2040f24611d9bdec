//! The JSON Schema of an experiment file, for editors.

use serde_json::{Value, json};

use super::keys::{self, CASE_KEYS, DERIVED, Key, PLOT_KEYS, Shape};

/// A schema that knows every key, its form and its default. It lists choices in lower case only.
pub fn json_schema() -> String {
    let mut settings = table(CASE_KEYS);
    let derived = json!({
        "description": "Observables of your own, as expressions in the others and alpha",
        "type": "object",
        "additionalProperties": { "type": "string" },
    });
    insert(&mut settings, DERIVED, derived);
    settings["properties"]["sweep"] = json!({
        "description": "Keys in quotes, each with a list of values or { from, to, points, spacing }",
        "type": "object",
        "additionalProperties": { "type": ["array", "object"] },
    });
    let mut case = settings.clone();
    case["properties"]["name"] =
        json!({ "type": "string", "description": "The case's name in the results" });

    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "orderpar experiment",
    });
    for field in ["type", "additionalProperties", "properties"] {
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
        insert(&mut table, key.name, property);
    }
    table
}

fn insert(table: &mut Value, key: &str, property: Value) {
    let name = key.split('.').next().unwrap_or(key);
    let slot = &mut table["properties"][name];
    match keys::child_of(name, key) {
        Some(rest) => {
            if slot.is_null() {
                *slot = empty_table();
            }
            insert(slot, rest, property);
        }
        None => *slot = property,
    }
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
        Shape::Flag => json!({ "type": "boolean" }),
        Shape::Number => json!({ "type": "number" }),
        Shape::Numbers => one_or_list(number()),
        Shape::Count => json!({ "type": "number", "minimum": 0, "multipleOf": 1 }),
        Shape::Counts => one_or_list(form(Shape::Count)),
        Shape::Choice(names) => json!({ "enum": names }),
        Shape::Vector => {
            let (uniform, normal) = (only("uniform", list(number())), only("normal", number()));
            json!({ "anyOf": [number(), list(number()), uniform, normal] })
        }
        Shape::Matrix => json!({ "anyOf": [form(Shape::Vector), list(list(number()))] }),
        Shape::Schedule => {
            json!({ "anyOf": [number(), form(Shape::Text), only("file", form(Shape::Text))] })
        }
        Shape::Rates => one_or_list(form(Shape::Schedule)),
    }
}
