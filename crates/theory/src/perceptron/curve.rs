//! The learning curve.

use orderpar_model::perceptron::Perceptron;

use super::position::Position;
use super::round_off::round_off;
use super::trajectory::{Limits, Trajectory};
use crate::{Curve, Start, TheoryError};

/// The recorded quantities at N = ∞, at increasing `alphas`.
///
/// A `start` is read for its ε_g, Q and E. Once the oracle rule has been at ρ ≤ 0, J = 0 included,
/// the length of J has no limit, and the rows give √Q = ρ.
pub fn curve(
    perceptron: &Perceptron,
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<Curve, TheoryError> {
    let start = match start {
        Some(start) => (start.alpha, Position::from_row(perceptron, &start.row)?),
        None => (0.0, Position::initial(perceptron)?),
    };
    let path = Trajectory::follow(perceptron, start, alphas, Limits::default())?;
    let bound = Perceptron::DIVERGENCE_BOUND;
    let mut curve = Curve { stopped: path.stop.map(|stop| stop.to_string()), ..Curve::default() };
    let mut is_rough = false;
    for (&alpha, state) in alphas.iter().zip(path.states) {
        let row = state.row(perceptron, alpha);
        if !row.iter().all(|value| value.abs() <= bound) {
            curve.stopped = Some(format!("Q passes {bound:e} before alpha = {alpha}"));
            break;
        }
        let noise = round_off(perceptron, alpha, state);
        is_rough |= noise > 1e-6;
        curve.errors.push(row.iter().map(|value| noise.max(1e-8) * value.abs()).collect());
        curve.rows.push(row);
    }
    if !is_rough {
        curve.errors.clear();
    }
    Ok(curve)
}
