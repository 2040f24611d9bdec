//! The values that numbers may take.

use std::ops::RangeInclusive;

/// The values that a number may take.
#[derive(Debug, Clone)]
pub(crate) struct Bounds(pub RangeInclusive<f64>, pub &'static str);

/// Whole numbers up to here are exact as `f64`.
pub(crate) const MAX_COUNT: u64 = 1 << 53;

pub(crate) const ANY: Bounds = Bounds(f64::MIN..=f64::MAX, "finite");
pub(crate) const NON_NEGATIVE: Bounds = Bounds(0.0..=f64::MAX, "finite and not negative");
pub(crate) const FLIP_PROBABILITY: Bounds = Bounds(0.0..=0.5, "between 0 and 0.5");
pub(crate) const POSITIVE: Bounds = Bounds(f64::MIN_POSITIVE..=f64::MAX, "finite and positive");

/// What round-off leaves of zero, or of an equality, relative to the largest of some numbers. It allows for
/// a computation in single precision.
pub(crate) const ROUND_OFF: f64 = 1e-6;

/// `amounts`, with zero for each that is negative by round-off, as computed eigenvalues are.
pub(crate) fn without_round_off(mut amounts: Vec<f64>) -> Vec<f64> {
    let slack = ROUND_OFF * amounts.iter().copied().filter(|it| it.is_finite()).fold(0.0, f64::max);
    amounts.iter_mut().filter(|it| (-slack..0.0).contains(*it)).for_each(|it| *it = 0.0);
    amounts
}
