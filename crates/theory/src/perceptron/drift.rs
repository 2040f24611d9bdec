//! The right side of the equations of motion, in the order parameters themselves.

use orderpar_model::perceptron::Perceptron;

use super::motion::Velocities;
use super::position::Position;
use crate::{OVERLAP_SLACK, TheoryError};

/// Whether a vector has these overlaps, or nearly so.
pub fn has_possible_overlaps(q: f64, r: f64) -> bool {
    q >= 0.0 && r * r <= q + OVERLAP_SLACK * (1.0 + q)
}

/// dQ/dα, dR/dα and dE/dα at the Q and R of `perceptron`, and at E = `disagreement`.
pub fn drift(
    perceptron: &Perceptron,
    disagreement: f64,
    alpha: f64,
) -> Result<[f64; 3], TheoryError> {
    let position = Position { disagreement, ..Position::initial(perceptron)? };
    let rates = Velocities::at(perceptron, position.knowledge(perceptron, alpha))?;
    Ok([rates.of_q(), rates.of_overlaps()[0], rates.of_disagreement()])
}
