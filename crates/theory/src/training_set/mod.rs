//! Learning from a fixed set of p = aN examples, drawn with replacement, at N → ∞.
//!
//! An example that comes again is not independent of the weights, so the order parameters obey no
//! closed equations. Hebb's rule and linear networks can be solved all the same, and everything else
//! goes to the dynamical mean-field theory. `docs/training-sets.md` writes the equations out.

mod formulas;
mod hebb;
mod linear;
mod mean_field;
mod quadrature;

use orderpar_model::{Dynamics, FastVariables, Feature, Model};

use crate::{Curve, TheoryError};
use hebb::Hebb;
use linear::Linear;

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
    exact.map_or_else(|| mean_field::curve(dynamics, ratio, alphas), Ok)
}
