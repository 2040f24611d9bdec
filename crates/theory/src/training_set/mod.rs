//! Learning from a fixed set of p = aN examples, drawn with replacement, at N → ∞.
//!
//! An example that comes again is not independent of the weights, so the order parameters obey no
//! closed equations. Hebb's rule and linear networks can be solved all the same, and everything else
//! goes to the dynamical mean-field theory, or to the replica closure, which approximates it.
//! `docs/training-sets.md` writes the equations out.

mod description;
mod examples;
mod formulas;
mod hebb;
mod linear;
mod mean_field;
mod network;
mod perceptron;
mod quadrature;
mod replica;

use orderpar_model::{Dynamics, FastVariables, Feature, Model};

use crate::{Curve, TheoryError};
use hebb::Hebb;
use linear::Linear;
use network::Network;
use perceptron::Single;

/// The recorded quantities at each of `alphas`, which increase strictly.
///
/// The errors are empty where the solution is exact. Otherwise they bound the sampling and step
/// errors of the mean-field theory together, and the curve stops where it would cost too much.
pub fn curve(dynamics: &Dynamics, alphas: &[f64]) -> Result<Curve, TheoryError> {
    dynamics.supports(Feature::Curve(FastVariables::Exact)).map_err(TheoryError::Unavailable)?;
    let Some(ratio) = dynamics.data.training_set else {
        return TheoryError::unavailable("there is no `data.training_set`");
    };
    let exact = match &dynamics.model {
        Model::Perceptron(perceptron) => {
            Hebb::new(perceptron, ratio).map(|hebb| hebb.curve(alphas))
        }
        Model::TwoLayer(net) => Linear::new(net, ratio).map(|linear| linear.curve(alphas)),
    };
    let mean_field = || match &dynamics.model {
        Model::Perceptron(model) => mean_field::curve(dynamics, &Single(model), ratio, alphas),
        Model::TwoLayer(net) => mean_field::curve(dynamics, &Network::new(net), ratio, alphas),
    };
    exact.map_or_else(mean_field, Ok)
}

/// The curve by the replica closure. Its errors are those of sampling, and not of the approximation.
pub fn replica_curve(dynamics: &Dynamics, alphas: &[f64]) -> Result<Curve, TheoryError> {
    dynamics.supports(Feature::Replica).map_err(TheoryError::Unavailable)?;
    let ratio =
        dynamics.data.training_set.expect("the closure is supported for a training set only");
    match &dynamics.model {
        Model::Perceptron(model) => replica::curve(dynamics, &Single(model), ratio, alphas),
        Model::TwoLayer(net) => replica::curve(dynamics, &Network::new(net), ratio, alphas),
    }
}
