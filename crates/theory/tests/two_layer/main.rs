//! The two-layer theory through its public interface.

mod analysis;
mod curves;
mod fast;
mod fluctuations;
mod reference;
mod symmetry;

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{Experiment, FastVariables};

/// The network that the lines of an experiment file describe. Semicolons separate lines too.
fn network(lines: &str) -> TwoLayer {
    let text = format!("model = 'two-layer'\ntime.alpha_max = 1\n{}", lines.replace(';', "\n"));
    let experiment = Experiment::from_toml(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    experiment.cases[0].dynamics.two_layer().unwrap().clone()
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

/// The position of a quantity in a row.
fn column(net: &TwoLayer, name: &str) -> usize {
    net.recorded().iter().position(|quantity| quantity.to_string() == name).unwrap()
}
