//! Expansions in the Hermite polynomials that are orthonormal under the standard normal law.

use std::convert::Infallible;
use std::sync::OnceLock;

use ndarray::{Array1, Array2};

use crate::roots::bisect;

/// The longest expansion.
pub const MOST_TERMS: usize = 96;

/// Takes a function's values at the Gauss-Hermite nodes to as many of its coefficients.
#[derive(Debug)]
pub struct HermiteTransform {
    /// In increasing order.
    pub nodes: Array1<f64>,
    /// The values, as a row, times this matrix give the coefficients.
    pub matrix: Array2<f64>,
}

/// The polynomials of degree 0, 1, 2 and so on, at `x`.
fn polynomials(x: f64) -> impl Iterator<Item = f64> {
    (0_u32..).scan((0.0, 1.0), move |(lower, value), degree| {
        let next = (x * *value - f64::from(degree).sqrt() * *lower) / f64::from(degree + 1).sqrt();
        *lower = std::mem::replace(value, next);
        Some(*lower)
    })
}

impl HermiteTransform {
    /// The transform to so many `terms`, from one to [`MOST_TERMS`]. Each is computed once.
    pub fn of(terms: usize) -> &'static Self {
        static KNOWN: [OnceLock<HermiteTransform>; MOST_TERMS] =
            [const { OnceLock::new() }; MOST_TERMS];
        KNOWN[terms - 1].get_or_init(|| Self::new(terms))
    }

    /// The nodes and weights of the Gauss-Hermite rule that is exact up to this `degree`.
    pub fn exact_rule(degree: u32) -> Vec<(f64, f64)> {
        let transform = Self::of(degree as usize / 2 + 1);
        transform.nodes.iter().copied().zip(transform.matrix.column(0).iter().copied()).collect()
    }

    fn new(terms: usize) -> Self {
        // The roots lie within 2√n of zero, and are more than 2/√n apart.
        let (root, count) = ((terms as f64).sqrt(), 4 * terms + 1);
        let edges = Array1::linspace(-2.0 * root, 2.0 * root, count + 1);
        let is_positive = |x| polynomials(x).nth(terms) > Some(0.0);
        let cells = edges.windows(2).into_iter().map(|ends| (ends[0], ends[1]));
        let nodes: Array1<f64> = cells
            .filter(|&(low, high)| is_positive(low) != is_positive(high))
            .map(|(low, high)| {
                let Ok(node) =
                    bisect(low, high, |x| Ok::<_, Infallible>(is_positive(x) == is_positive(low)));
                node
            })
            .collect();
        let mut matrix = Array2::zeros((terms, terms));
        for (mut row, &node) in matrix.rows_mut().into_iter().zip(&nodes) {
            let values: Array1<f64> = polynomials(node).take(terms).collect();
            // The weight of a node is one over the sum of the squares there (Christoffel).
            row.assign(&(&values / values.dot(&values)));
        }
        Self { nodes, matrix }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// exp(x) has the coefficients √(e/j!).
    #[test]
    fn the_exponential_has_its_known_coefficients() {
        for terms in [21, 32, MOST_TERMS] {
            let transform = HermiteTransform::of(terms);
            let mut expected = libm::exp(0.5);
            for (degree, found) in
                (1..8).zip(transform.nodes.mapv(libm::exp).dot(&transform.matrix))
            {
                assert!(
                    (found - expected).abs() < 1e-11,
                    "{terms} terms: {found} is not {expected}"
                );
                expected /= f64::from(degree).sqrt();
            }
        }
    }
}
