//! Linear algebra with the same bits on every machine, which ndarray's and faer's lacks.

mod cholesky;
mod eigen;
mod lu;
mod panel;

pub use cholesky::{
    NotSemidefinite, clamped_cholesky, coordinates_from_overlaps, pivoted_cholesky,
    semidefinite_cholesky,
};
pub use eigen::symmetric_eigen;
pub use lu::{Lu, Singular};
pub use panel::{PANEL, panel_product};

/// Adds `factor` times the `terms` to the `sums`, as far as the shorter of the two goes.
#[inline(always)]
pub fn add_scaled<'a>(sums: &mut [f64], factor: f64, terms: impl IntoIterator<Item = &'a f64>) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}

/// The scalar product, as far as the shorter of the two goes.
#[inline]
pub fn dot<'a>(
    left: impl IntoIterator<Item = &'a f64>,
    right: impl IntoIterator<Item = &'a f64>,
) -> f64 {
    left.into_iter().zip(right).map(|(a, b)| a * b).sum()
}
