//! Weighted straight lines.

use serde::Serialize;

/// A value with its standard error.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// The value's standard error.
    pub error: f64,
}

/// y = `intercept` + `slope` · x.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Line {
    /// The value at x = 0.
    pub intercept: Estimate,
    /// The slope.
    pub slope: Estimate,
}

impl Line {
    /// Least squares through independent points, of which there must be two with an error.
    ///
    /// Where the points scatter more than their errors allow, as when the next order in 1/N shows,
    /// the line's errors grow by √(χ²/dof).
    pub(crate) fn fit(points: &[(f64, Estimate)]) -> Option<Self> {
        let is_usable = |(_, y): &(f64, Estimate)| y.error > 0.0 && (y.value + y.error).is_finite();
        if points.len() < 2 || !points.iter().all(is_usable) {
            return None;
        }
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            points.iter().map(|(x, y)| term(*x, y.value) / (y.error * y.error)).sum()
        };
        let weight = sum(&|_, _| 1.0);
        let (mean_x, mean_y) = (sum(&|x, _| x) / weight, sum(&|_, y| y) / weight);
        let leverage = sum(&|x, _| (x - mean_x).powi(2));
        let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / leverage;
        let misfit = sum(&|x, y| (y - mean_y - slope * (x - mean_x)).powi(2));
        let inflation =
            if points.len() > 2 { (misfit / (points.len() - 2) as f64).max(1.0) } else { 1.0 };
        let estimate =
            |value, variance: f64| Estimate { value, error: (inflation * variance).sqrt() };
        let line = Self {
            intercept: estimate(mean_y - slope * mean_x, 1.0 / weight + mean_x * mean_x / leverage),
            slope: estimate(slope, 1.0 / leverage),
        };
        slope.is_finite().then_some(line)
    }

    /// The value at `x`.
    pub fn at(&self, x: f64) -> f64 {
        self.intercept.value + self.slope.value * x
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// With two points the errors are exact. The mean of 4000 squared normals leaves 1 ± 0.1 with
    /// chance 1e-5, and errors that were 10% off would leave it for certain.
    #[test]
    fn the_errors_are_those_of_repeated_fits() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let (mut intercepts, mut slopes) = (0.0, 0.0);
        for _ in 0..4000 {
            let points = [(1.0, 0.1), (4.0, 0.5)].map(|(x, error)| {
                (
                    x,
                    Estimate {
                        value: 2.0 - 3.0 * x + error * rng.sample::<f64, _>(StandardNormal),
                        error,
                    },
                )
            });
            let line = Line::fit(&points).unwrap();
            intercepts += ((line.intercept.value - 2.0) / line.intercept.error).powi(2) / 4000.0;
            slopes += ((line.slope.value + 3.0) / line.slope.error).powi(2) / 4000.0;
        }
        assert!(
            (intercepts - 1.0).abs() < 0.1 && (slopes - 1.0).abs() < 0.1,
            "{intercepts} {slopes}"
        );
    }

    #[test]
    fn a_bad_fit_has_wider_errors() {
        let points = [(-1.0, 1.0), (0.0, -2.0), (1.0, 1.0)]
            .map(|(x, value)| (x, Estimate { value, error: 0.01 }));
        assert!((Line::fit(&points).unwrap().slope.error - 3.0_f64.sqrt()).abs() < 1e-12);
    }
}
