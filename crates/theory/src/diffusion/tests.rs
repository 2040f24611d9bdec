//! The scheme on a process whose law is known.

use ndarray::{Array1, array};
use orderpar_model::Init;
use rand::Rng;
use rand_distr::StandardNormal;

use super::*;

/// dx = −λ (x − 1) dα + dW/√N from x = 1, with λ = 3 up to α = 2 and 30 after it.
struct Relaxing;

impl Process for Relaxing {
    fn start(&mut self, _: &mut Random) -> Array1<f64> {
        array![1.0]
    }

    fn slope(&self, alpha: f64, at: &Array1<f64>) -> Result<Array1<f64>, Lost> {
        Ok((1.0 - at) * if alpha < 2.0 { 3.0 } else { 30.0 })
    }

    fn kick(
        &self,
        _: f64,
        at: &Array1<f64>,
        variance: f64,
        random: &mut Random,
    ) -> Result<Array1<f64>, Lost> {
        Ok(at + variance.sqrt() * random.sample::<f64, _>(StandardNormal))
    }

    fn scales(&self, _: &Array1<f64>) -> Array1<f64> {
        array![1.0]
    }

    fn row(&self, _: f64, at: &Array1<f64>) -> Result<Vec<f64>, Lost> {
        Ok(at.to_vec())
    }
}

/// The variance of 20,000 normals errs by 1%. Four times that, beside the scheme's own 2%, gives a false
/// alarm less than once in a thousand. The same test rejects the coarse twins, which are too wide.
#[test]
fn a_relaxing_mode_has_its_stationary_variance_at_any_size() {
    let (alphas, count) = ([0.0, 2.0, 3.0], 20_000);
    for size in [1000, 1_000_000_000] {
        let request = PathRequest {
            size,
            indices: 0..count,
            allowance: 1.0,
            init: Init::Exact,
            alphas: &alphas,
        };
        let paths = ensemble(&request, 1, || Splitting::new(Relaxing, size, &alphas, &[2.0]));
        for (point, rate) in [(1, 3.0), (2, 30.0)] {
            let ratio = |values: &[f64]| {
                let squares = values.chunks(3).map(|path| (path[point] - 1.0).powi(2));
                squares.sum::<f64>() / (values.len() / 3) as f64 * 2.0 * rate * size as f64
            };
            let fits = |values: &[f64]| (ratio(values) - 1.01).abs() < 0.05;
            assert!(fits(&paths.values), "{}", ratio(&paths.values));
            assert!(!fits(&paths.coarse), "{}", ratio(&paths.coarse));
        }
    }
}
