//! The steps that need only overlaps and fields, and the rates at each example.

pub(crate) mod conditions;
mod modulation;
mod optimal_functions;
pub(crate) mod perceptron;
pub(crate) mod rates;
pub(crate) mod sphere;
pub(crate) mod student;

/// The cosine and the sine of a drifting teacher's turn in one step, where the cosine is 1 − `loss`.
fn turn(loss: f64) -> (f64, f64) {
    (1.0 - loss, (loss * (2.0 - loss)).sqrt())
}
