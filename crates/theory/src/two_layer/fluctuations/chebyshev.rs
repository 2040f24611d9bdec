//! Interpolation through the Chebyshev points of an interval, which exclude its ends.

use std::f64::consts::PI;

/// Points between two α.
#[derive(Clone)]
pub struct Chebyshev {
    pub points: Vec<f64>,
}

fn angle(index: usize, count: usize) -> f64 {
    PI * (index as f64 + 0.5) / count as f64
}

impl Chebyshev {
    pub fn new(begin: f64, end: f64, count: usize) -> Self {
        let point = |index| begin + 0.5 * (end - begin) * (1.0 - angle(index, count).cos());
        Self { points: (0..count).map(point).collect() }
    }

    /// The share of each point's value in the interpolant at `alpha`.
    pub fn shares(&self, alpha: f64) -> impl Iterator<Item = f64> {
        self.points.iter().enumerate().map(move |(index, own)| {
            let others = self.points[..index].iter().chain(&self.points[index + 1..]);
            others.map(|other| (alpha - other) / (own - other)).product()
        })
    }
}

/// The summed size of the coefficients from the order `first` on, given the `values` at the points.
pub fn tail(values: &[f64], first: usize) -> f64 {
    let count = values.len();
    let coefficient = |order: usize| {
        let wave = (0..count).map(|index| (order as f64 * angle(index, count)).cos());
        2.0 * wave.zip(values).map(|(wave, value)| wave * value).sum::<f64>() / count as f64
    };
    (first..count).map(|order| coefficient(order).abs()).sum()
}
