//! Interpolation through the Chebyshev points of an interval, which exclude its ends.

use std::f64::consts::PI;

/// `N` points between two α.
pub struct Chebyshev<const N: usize> {
    pub points: [f64; N],
}

impl<const N: usize> Chebyshev<N> {
    fn angle(index: usize) -> f64 {
        PI * (index as f64 + 0.5) / N as f64
    }

    pub fn new(begin: f64, end: f64) -> Self {
        let point = |index| begin + 0.5 * (end - begin) * (1.0 - Self::angle(index).cos());
        Self { points: std::array::from_fn(point) }
    }

    /// The share of each point's value in the interpolant at `alpha`.
    pub fn shares(&self, alpha: f64) -> [f64; N] {
        std::array::from_fn(|own| {
            let others = (0..N).filter(|&other| other != own).map(|other| self.points[other]);
            others.map(|other| (alpha - other) / (self.points[own] - other)).product()
        })
    }

    /// The size of the two highest coefficients, which is well above the interpolation error.
    pub fn tail(value: impl Fn(usize) -> f64) -> f64 {
        let coefficient = |order: usize| {
            let terms =
                (0..N).map(|index| value(index) * (order as f64 * Self::angle(index)).cos());
            2.0 * terms.sum::<f64>() / N as f64
        };
        coefficient(N - 1).abs() + coefficient(N - 2).abs()
    }
}
