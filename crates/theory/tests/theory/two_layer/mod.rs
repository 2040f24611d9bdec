//! Two-layer networks on fresh examples.

mod analysis;
mod curves;
mod fast;
mod fluctuations;
mod optimize;
mod reference;
mod rules;
mod symmetry;

use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;
use orderpar_theory::TheoryError;
use orderpar_theory::two_layer::{Analysis, Wanted, analyze};
use serde_json::Value;

use crate::{case, number};

/// The network that the lines of an experiment file describe. Semicolons separate lines too.
fn network(lines: &str) -> TwoLayer {
    case("two-layer", &format!("time.alpha_max = 1; {lines}")).dynamics.two_layer().unwrap().clone()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64, absolute: f64, what: &str) {
    let allowed = (relative * expected.abs()).max(absolute);
    assert!((actual - expected).abs() <= allowed, "{what}: {actual} is not {expected}");
}

/// The rows of a curve that must reach its end.
#[track_caller]
fn rows(net: &TwoLayer, alphas: &[f64]) -> Vec<Vec<f64>> {
    let curve = orderpar_theory::two_layer::curve(net, FastVariables::Exact, alphas, None).unwrap();
    assert_eq!(curve.stopped, None);
    curve.rows
}

/// The quick part of an analysis.
fn spectrum(net: &TwoLayer, fast: FastVariables) -> Result<Analysis, TheoryError> {
    analyze(net, fast, Wanted { route: false, trapping: false })
}

/// The position of a quantity in a row.
fn column(net: &TwoLayer, name: &str) -> usize {
    net.recorded().iter().position(|quantity| quantity.to_string() == name).unwrap()
}

/// The lines for the teacher and the start of an entry in `advanced.json`.
fn start_of(entry: &Value) -> String {
    let [t, r, q, noise] = ["T", "R0", "Q0", "noise_var"].map(|key| &entry["parameters"][key]);
    format!(
        "teacher.T = {t}; student.R = {r}; student.Q = {q}; teacher.noise_std = {}",
        number(noise).sqrt()
    )
}
