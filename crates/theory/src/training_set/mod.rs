//! Learning from a fixed set of p = aN examples, drawn with replacement, at N → ∞.
//!
//! An example that comes again is not independent of the weights, so the order parameters obey no
//! closed equations. Hebb's rule and linear networks can be solved all the same, and everything else
//! goes to the dynamical mean-field theory. `docs/training-sets.md` writes the equations out.

mod hebb;
mod linear;
mod mean_field;
mod quadrature;

use orderpar_model::{Dynamics, Model};

use crate::two_layer::require_few_units;
use crate::{Curve, TheoryError};
use hebb::Hebb;
use linear::Linear;
use orderpar_model::perceptron::Knowledge;

/// The most student units in the mean-field theory, whose cost grows as their cube.
const MOST_STUDENTS: usize = 16;
/// Whether there is a theory for this training set, or the reason why not.
pub fn availability(dynamics: &Dynamics) -> Result<(), TheoryError> {
    available_ratio(dynamics).map(drop)
}

/// The recorded quantities at each of `alphas`, which increase strictly.
///
/// The errors are empty where the solution is exact. Otherwise they bound the sampling and step
/// errors of the mean-field theory together, and the curve stops where it would cost too much.
pub fn curve(dynamics: &Dynamics, alphas: &[f64]) -> Result<Curve, TheoryError> {
    let ratio = available_ratio(dynamics)?;
    let exact = match &dynamics.model {
        Model::Perceptron(perceptron) => {
            Hebb::new(perceptron, ratio).map(|hebb| hebb.curve(alphas))
        }
        Model::TwoLayer(net) => Linear::new(net, ratio).map(|linear| linear.curve(alphas)),
    };
    exact.map_or_else(|| mean_field::curve(dynamics, ratio, alphas), Ok)
}

fn available_ratio(dynamics: &Dynamics) -> Result<f64, TheoryError> {
    let Some(ratio) = dynamics.training_set else {
        return TheoryError::unavailable("there is no `data.training_set`");
    };
    let Some(net) = dynamics.two_layer() else { return Ok(ratio) };
    require_few_units(net)?;
    if !net.training.rule.is_backprop() {
        TheoryError::unavailable(
            "with `data.training_set`, the theory covers only `training.rule = \"backprop\"`",
        )
    } else if net.has_fast_variables() {
        TheoryError::unavailable(
            "with `data.training_set`, the theory covers no fast `training.second_layer` or \
             `training.thresholds`",
        )
    } else if net.students() > MOST_STUDENTS && Linear::new(net, ratio).is_none() {
        TheoryError::unavailable(format!(
            "with `data.training_set`, the theory covers `student.hidden` up to {MOST_STUDENTS}"
        ))
    } else {
        Ok(ratio)
    }
}

/// ∫₀ᵗ exp(−`rate` s) ds.
fn faded_time(rate: f64, time: f64) -> f64 {
    if rate == 0.0 { time } else { -(-rate * time).exp_m1() / rate }
}

/// The state of a perceptron with J·B = `r` and the squared length `outside` across B.
fn perceptron_state(alpha: f64, r: f64, outside: f64) -> Knowledge {
    let q = outside + r * r;
    let (rho, one_minus_rho_squared) =
        if q > 0.0 { (r / q.sqrt(), outside / q) } else { (0.0, 1.0) };
    Knowledge { alpha, q, one_minus_q: 1.0 - q, rho, one_minus_rho_squared, disagreement: 0.0 }
}
