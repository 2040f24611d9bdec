//! The steps that need only overlaps and fields, and the rates at each example.

pub(crate) mod conditions;
mod modulation;
pub(crate) mod perceptron;
pub(crate) mod rates;
pub(crate) mod step;
pub(crate) mod student;
pub(crate) mod two_layer;

use orderpar_math::lanes::Real;

/// Zero in place of a weight that has all but decayed, long before it would become denormal and
/// slow the CPU down.
#[inline(always)]
pub(crate) fn drop_negligible<R: Real>(weight: R) -> R {
    weight.unless(weight.abs().below(1e-100))
}

/// The cosine and the sine of a drifting teacher's turn in one step, where the cosine is 1 − `loss`.
fn turn(loss: f64) -> (f64, f64) {
    (1.0 - loss, (loss * (2.0 - loss)).sqrt())
}
