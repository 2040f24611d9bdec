//! A custom rule gets 1 − Q and 1 − ρ² by subtraction, and so loses digits as learning succeeds.

use orderpar_model::perceptron::{Knowledge, Perceptron};

use super::fields::Drives;
use super::position::Position;

/// Whether a custom rule uses Q or ρ.
pub(super) fn reads_state(perceptron: &Perceptron) -> bool {
    perceptron.custom_rule().is_some_and(|g| g.uses(1) || g.uses(2))
}

/// The relative change of a custom rule's ⟨g²⟩ with the last bits of Q and ρ.
pub(super) fn round_off(perceptron: &Perceptron, alpha: f64, state: Position) -> f64 {
    if !reads_state(perceptron) {
        return 0.0;
    }
    let known = state.representable(perceptron).knowledge(perceptron, alpha);
    let square = |known| Drives::at(perceptron, &known).map_or(f64::NAN, |mean| mean.square);
    let nudged = |x: f64| x * (1.0 - f64::EPSILON);
    let exact = square(known);
    [Knowledge { q: nudged(known.q), ..known }, Knowledge { rho: nudged(known.rho), ..known }]
        .into_iter()
        .fold(0.0, |worst: f64, known| worst.max((square(known) / exact - 1.0).abs()))
}

/// Whether [`round_off`] passes `limit`, which it can only do with Q or |ρ| close to one.
pub(super) fn lacks_digits(
    perceptron: &Perceptron,
    alpha: f64,
    coordinates: &[f64],
    limit: f64,
) -> bool {
    let state = Position::from_coordinates(coordinates);
    let gap = state.size.abs().min(state.tilt.cosh().powi(-2));
    gap * limit < 10.0 * f64::EPSILON && round_off(perceptron, alpha, state) > limit
}
