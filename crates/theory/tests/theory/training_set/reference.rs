//! The entries `restricted_*` of `tests/reference/advanced.json`.

use std::sync::Arc;

use orderpar_model::Dynamics;
use orderpar_theory::Curve;
use serde_json::Value;

use super::{dynamics, whole_curve};
use crate::{numbers, reference_file};

fn described(parameters: &Value) -> Arc<Dynamics> {
    let [t, r, q, ratio, eta, decay, flip] =
        ["T", "R0", "Q0", "ratio", "eta", "gamma", "flip"].map(|key| &parameters[key]);
    let common = format!(
        "data.training_set = {ratio}; training.eta = {eta}; training.weight_decay = {decay}"
    );
    let unit = |rule| {
        let start = format!("student = {{ Q = {}, R = {} }}", q[0][0], r[0][0]);
        let own = format!("training.rule = '{rule}'; teacher.flip_probability = {flip}");
        dynamics("perceptron", &format!("{common}; {start}; {own}"))
    };
    let network = |activation| {
        let noise = parameters["noise_var"].as_f64().unwrap().sqrt();
        let nets = format!(
            "student = {{ Q = {q}, R = {r} }}; teacher = {{ T = {t}, noise_std = {noise} }}"
        );
        dynamics("two-layer", &format!("{common}; {nets}; network.activation = '{activation}'"))
    };
    match parameters["rule"].as_str().unwrap() {
        "hebb" => unit("hebb"),
        "perceptron" => unit("rosenblatt"),
        "linear" => network("linear"),
        _ => network("erf"),
    }
}

fn solved(name: &str) -> (Value, Curve) {
    let all = reference_file("advanced");
    let parameters = &all[name]["parameters"];
    (all[name].clone(), whole_curve(&described(parameters), &numbers(&parameters["alpha"])))
}

/// ε_g at each α, then ε_t.
fn both_errors(rows: &[Vec<f64>]) -> Vec<f64> {
    rows.iter().map(|row| row[0]).chain(rows.iter().map(|row| row[row.len() - 1])).collect()
}

fn both_rows(table: &Value) -> Vec<f64> {
    [numbers(&table[0]), numbers(&table[1])].concat()
}

#[track_caller]
fn assert_relative(actual: &[f64], expected: &[f64], accuracy: &Value) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(
            (actual / expected - 1.0).abs() < accuracy.as_f64().unwrap(),
            "{actual} is not {expected}"
        );
    }
}

#[test]
fn hebb() {
    let (entry, curve) = solved("restricted_hebb");
    let accuracy = &entry["relative_accuracy"];
    assert_relative(&both_errors(&curve.rows), &both_rows(&entry["exact"]), accuracy);
    for (column, key) in [(2, "Q"), (3, "R")] {
        let values: Vec<f64> = curve.rows.iter().map(|row| row[column]).collect();
        assert_relative(&values, &numbers(&entry[key]), accuracy);
    }
    assert!(curve.errors.is_empty());
}

#[test]
fn linear() {
    let (entry, curve) = solved("restricted_linear");
    let expected = both_rows(&entry["exact"]);
    assert_relative(&both_errors(&curve.rows), &expected, &entry["relative_accuracy"]);
    assert!(curve.errors.is_empty());
}

/// Within the stated accuracy of the reference's own solver, and within our errors of its simulation.
fn check_mean_field(name: &str) {
    let (entry, curve) = solved(name);
    let (values, errors) = (both_errors(&curve.rows), both_errors(&curve.errors));
    let table = |source: &str| ["mean", "standard_error"].map(|key| both_rows(&entry[source][key]));
    let ([solver, solver_error], [simulated, simulated_error]) =
        (table("mean_field"), table("simulation"));
    for (i, (value, error)) in values.iter().zip(errors).enumerate() {
        let allowed = 0.02 * solver[i] + 3.0 * solver_error[i];
        assert!((value - solver[i]).abs() < allowed, "{value} is not {}", solver[i]);
        let allowed = error + 3.0 * simulated_error[i];
        assert!((value - simulated[i]).abs() < allowed, "{value} is not {}", simulated[i]);
        let is_eps_g = i < curve.rows.len();
        assert!(
            error < if is_eps_g { 0.02 } else { 0.05 } * value,
            "{value} has an error of {error}"
        );
    }
}

#[test]
fn perceptron() {
    check_mean_field("restricted_perceptron");
}

#[test]
fn committee() {
    check_mean_field("restricted_committee");
}
