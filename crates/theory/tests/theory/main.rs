//! The theory through its public interface.

mod perceptron;
mod training_set;
mod two_layer;

use orderpar_model::Case;
use serde_json::Value;

/// The case that the lines of an experiment file describe. Semicolons separate lines too.
fn case(model: &str, lines: &str) -> Case {
    let text = format!("model = '{model}'\n{}", lines.replace(';', "\n"));
    orderpar_config::from_toml(&text)
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .cases
        .remove(0)
}

/// A file of `tests/reference`.
fn reference_file(name: &str) -> Value {
    let path = format!("{}/../../tests/reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(number).collect()
}
