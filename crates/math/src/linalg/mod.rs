//! Linear algebra with the same bits on every machine, which ndarray's and faer's lacks.

mod cholesky;
mod lu;

pub use cholesky::{NotSemidefinite, clamped_cholesky, semidefinite_cholesky};
pub use lu::{Lu, Singular};

/// The scalar product, as far as the shorter of the two goes.
#[inline]
pub fn dot<'a>(
    left: impl IntoIterator<Item = &'a f64>,
    right: impl IntoIterator<Item = &'a f64>,
) -> f64 {
    left.into_iter().zip(right).map(|(a, b)| a * b).sum()
}
