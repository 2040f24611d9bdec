//! The theory of a fixed training set through its public interface.

mod exact;
mod limits;
mod mean_field;
mod reference;

use std::sync::Arc;

use orderpar_model::{Dynamics, Experiment};
use orderpar_theory::{Curve, training_set};

/// The dynamics that the lines of an experiment file describe. Semicolons separate lines too.
fn dynamics(model: &str, lines: &str) -> Arc<Dynamics> {
    let text = format!("model = '{model}'\ntime.alpha_max = 100\n{}", lines.replace(';', "\n"));
    let experiment = Experiment::from_toml(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    Arc::clone(&experiment.cases[0].dynamics)
}

/// A curve that reaches every one of `alphas`.
#[track_caller]
fn whole_curve(dynamics: &Dynamics, alphas: &[f64]) -> Curve {
    let curve = training_set::curve(dynamics, alphas).unwrap();
    assert_eq!((curve.rows.len(), &curve.stopped), (alphas.len(), &None));
    assert!(curve.rows.iter().all(|row| row.len() == dynamics.recorded().len()));
    curve
}

/// The theory of the same dynamics on fresh examples, with ε_p for ε_t.
fn fresh_curve(dynamics: &Dynamics, alphas: &[f64]) -> Curve {
    let mut curve = match &dynamics.model {
        orderpar_model::Model::Perceptron(model) => {
            orderpar_theory::perceptron::curve(model, alphas, None)
        }
        orderpar_model::Model::TwoLayer(net) => orderpar_theory::two_layer::curve(
            net,
            orderpar_model::FastVariables::Exact,
            alphas,
            None,
        ),
    }
    .unwrap();
    for (row, &alpha) in curve.rows.iter_mut().zip(alphas) {
        row.push(dynamics.prediction_error(row[0], alpha));
    }
    curve
}

/// From zero to `end`.
fn evenly(end: f64, intervals: u32) -> Vec<f64> {
    (0..=intervals).map(|i| end * f64::from(i) / f64::from(intervals)).collect()
}
