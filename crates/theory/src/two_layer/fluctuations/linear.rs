//! The two linear equations of the 1/N expansion.

use std::convert::Infallible;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, aview1};

use crate::ode;
use crate::ode::Options;
use crate::two_layer::linalg::{self, largest};

/// Stands in for a variance of zero as a scale.
const LEAST_VARIANCE: f64 = 1e-100;

/// Where to solve them.
pub struct Span<'a> {
    pub begin: f64,
    pub alphas: &'a [f64],
}

impl Span<'_> {
    /// Solves dΣ/dα = 𝐉Σ + Σ𝐉ᵀ + D. Near the teacher the entries of Σ differ by many decades, so
    /// errors are measured against typical `variances`.
    pub fn covariances(
        &self,
        jacobian: impl Fn(f64) -> Array2<f64>,
        diffusion: impl Fn(f64) -> Array2<f64>,
        initial: &Array2<f64>,
        variances: &Array1<f64>,
    ) -> Result<Vec<Array2<f64>>, String> {
        let size = variances.len();
        let entries: Vec<(usize, usize)> =
            (0..size).flat_map(|a| (0..=a).map(move |b| (a, b))).collect();
        let places = Vec::from_iter(entries.iter().map(|&(a, b)| [a * size + b, b * size + a]));
        let matrix = |triangle: &Array1<f64>| {
            let mut matrix = vec![0.0; size * size];
            places.iter().zip(triangle).for_each(|(&[lower, upper], &entry)| {
                (matrix[lower], matrix[upper]) = (entry, entry)
            });
            Array2::from_shape_vec((size, size), matrix).expect("it is square")
        };
        let slope = |alpha: f64, triangle: &Array1<f64>| {
            let mut half = diffusion(alpha);
            general_mat_mul(1.0, &jacobian(alpha), &matrix(triangle), 0.5, &mut half);
            let half = linalg::entries(&half);
            places.iter().map(|&[lower, upper]| half[lower] + half[upper]).collect()
        };
        let floor = (1e-16 * largest(variances)).max(LEAST_VARIANCE);
        let spreads = variances.mapv(|variance| variance.max(floor).sqrt());
        let scales = entries.iter().map(|&(a, b)| spreads[a] * spreads[b]).collect();
        let initial = entries.iter().map(|&entry| initial[entry]).collect();
        Ok(self.solve(slope, &initial, &scales)?.iter().map(matrix).collect())
    }

    /// Solves db/dα = 𝐉b + `source`, where b is of about the size of `variance`.
    pub fn means(
        &self,
        jacobian: impl Fn(f64) -> Array2<f64>,
        source: impl Fn(f64) -> Array1<f64>,
        initial: &Array1<f64>,
        variance: f64,
    ) -> Result<Vec<Array1<f64>>, String> {
        let scales =
            Array1::from_elem(initial.len(), variance.max(largest(initial)).max(LEAST_VARIANCE));
        self.solve(|alpha, mean| jacobian(alpha).dot(mean) + source(alpha), initial, &scales)
    }

    fn solve(
        &self,
        slope: impl Fn(f64, &Array1<f64>) -> Array1<f64>,
        initial: &Array1<f64>,
        scales: &Array1<f64>,
    ) -> Result<Vec<Array1<f64>>, String> {
        let scaled_slope = |alpha: f64, scaled: &[f64], out: &mut [f64]| {
            let slope = slope(alpha, &(scales * &aview1(scaled))) / scales;
            out.iter_mut().zip(&slope).for_each(|(out, slope)| *out = *slope);
            Ok::<(), Infallible>(())
        };
        let options =
            Options { relative: 1e-8, absolute: 1e-8, max_steps: 5000, ..Options::default() };
        let start = (initial / scales).to_vec();
        let solution = ode::integrate(scaled_slope, self.begin, &start, self.alphas, &options);
        if solution.stop.is_some() {
            return Err(
                "the equations of the 1/N expansion cannot be integrated this far".to_owned()
            );
        }
        Ok(solution.states.iter().map(|scaled| scales * &aview1(scaled)).collect())
    }
}
