//! Every curve and constant of `tests/reference/perceptron.json`.

use serde_json::Value;

use super::{analysis, assert_close, rows};
use crate::{numbers, reference_file};

fn reference() -> Value {
    reference_file("perceptron")
}

/// The file's symbols as settings.
fn settings(parameters: &Value) -> String {
    let keys = [
        ("lambda", "flip_probability"),
        ("omega", "weight_overlap"),
        ("Lambda", "assumed_flip_probability"),
        ("Omega", "assumed_weight_overlap"),
        ("gamma", "estimator_rate"),
        ("E", "estimator_start"),
        ("drift", "drift"),
        ("queries", "queries"),
        ("eta", "eta"),
        ("Q", "Q"),
    ];
    let setting = |(symbol, key)| Some(format!("{key} = {};", parameters.get(symbol)?));
    keys.into_iter().filter_map(setting).collect()
}

#[test]
fn every_curve() {
    for entry in reference()["curves"].as_array().unwrap() {
        let mut text = format!("rule = {};", entry["rule"]);
        text += &(settings(&entry["parameters"]) + &settings(&entry["initial_state"]));
        if entry["variant"] != "none" {
            text += &format!("overlap = {};", entry["variant"]);
        }
        text += match entry["parameters"]["adapt"].as_str() {
            Some("Lambda") => "assumed_flip_probability = 'adaptive'",
            Some(_) => "assumed_weight_overlap = 'adaptive'",
            None => "",
        };
        let rows = rows(&text, &numbers(&entry["alpha"]));
        for (name, column) in [("eps_g", 0), ("Q", 2), ("E", 4)] {
            for (row, expected) in rows.iter().zip(entry.get(name).map_or(Vec::new(), numbers)) {
                assert_close(row[column], expected, 2e-8, &format!("{name} of {text}"));
            }
        }
    }
}

/// Checks `fields` of the analysis against the keys of each entry in a table of constants.
fn check_table(table: &str, extra: &str, fields: &[(&str, &str)], exponent: Option<f64>) {
    for entry in reference()["constants"][table].as_array().unwrap() {
        let text = format!("rule = 'optimal'; {extra}; {}", settings(entry));
        let analysis = analysis(&text);
        assert_eq!(analysis.exponent, exponent, "{text}");
        let analysis = serde_json::to_value(analysis).unwrap();
        for (field, key) in fields {
            match entry[key].as_f64() {
                Some(expected) => {
                    assert_close(analysis[field].as_f64().unwrap(), expected, 1e-7, &text);
                }
                None => assert_eq!(analysis.get(field), None, "{text}"),
            }
        }
    }
}

const ORACLE: &str = "overlap = 'oracle'";

#[test]
fn every_prefactor() {
    let prefactor = [("prefactor", "value")];
    for variant in ["", ORACLE] {
        check_table("C_o", variant, &prefactor, Some(-1.0));
        check_table("C_o_mismatched", variant, &prefactor, Some(-1.0));
        check_table("C_w", variant, &prefactor, Some(-0.5));
        check_table("C_w_both_noises", variant, &prefactor, Some(-0.5));
        check_table("C_w_queries", &format!("{variant}; queries = true"), &prefactor, Some(-0.5));
    }
    check_table("C_w_mismatched_oracle", ORACLE, &prefactor, Some(-0.5));
    let expected = reference()["constants"]["rosenblatt_prefactor"].as_f64().unwrap();
    assert_close(analysis("rule = 'rosenblatt'").prefactor.unwrap(), expected, 1e-8, "Rosenblatt");
}

#[test]
fn every_phase_boundary() {
    let flip = ("critical_assumed_flip_probability", "Lambda_c");
    let no_learning = ("no_learning_assumed_flip_probability", "Lambda_half_oracle");
    check_table("critical_output", ORACLE, &[flip, no_learning], Some(-1.0));
    check_table("critical_output", "", &[flip, (no_learning.0, "none")], Some(-1.0));
    let overlap = ("critical_assumed_weight_overlap", "Omega_c");
    let no_learning = ("no_learning_assumed_weight_overlap", "Omega_half");
    check_table("critical_weight_oracle", ORACLE, &[overlap, no_learning], Some(-0.5));
    let neither = [(overlap.0, "none"), (no_learning.0, "none")];
    check_table("critical_weight_oracle", "", &neither, Some(-0.5));
}

#[test]
fn every_plateau() {
    check_table("plateau_oracle", ORACLE, &[("plateau", "eps_g")], None);
    check_table("plateau_drift_oracle", ORACLE, &[("plateau", "eps_g")], None);
    let expected = reference()["constants"]["drift_prefactor_noiseless"].as_f64().unwrap();
    let plateau = analysis("rule = 'optimal'; overlap = 'oracle'; drift = 1e-15").plateau.unwrap();
    assert_close(plateau / 1e-5, expected, 1e-7, "slow drift");
}
