//! The stationary law of the fast variables, in the form that averages take.

use crate::two_layer::state::State;

/// States that differ in their fast variables, with shares that sum to one and may be negative.
pub type Law = Vec<(f64, State)>;
