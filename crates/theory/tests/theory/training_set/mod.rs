//! Both models on a fixed training set.

mod exact;
mod limits;
mod mean_field;
mod reference;

use std::sync::Arc;

use orderpar_model::{Dynamics, FastVariables, Model};
use orderpar_theory::{Curve, training_set};

use crate::case;

fn dynamics(model: &str, lines: &str) -> Arc<Dynamics> {
    case(model, &format!("time.alpha_max = 100; {lines}")).dynamics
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
        Model::Perceptron(model) => orderpar_theory::perceptron::curve(model, alphas, None),
        Model::TwoLayer(net) => {
            orderpar_theory::two_layer::curve(net, FastVariables::Exact, alphas, None)
        }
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
