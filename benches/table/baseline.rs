//! A soft committee machine as one would first write it: ndarray, and rand_distr's normals.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};
use std::hint::black_box;

use ndarray::{Array1, Array2};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::timing::seconds;
use crate::work::rate;

/// The seconds that one example takes, with K = M = `units` and N = `size`.
pub fn time(units: usize, size: usize) -> f64 {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let scale = 1.0 / (size as f64).sqrt();
    let mut weight = || scale * random.sample::<f64, _>(StandardNormal);
    let teacher = Array2::from_shape_simple_fn((units, size), &mut weight);
    let mut student = Array2::from_shape_simple_fn((units, size), &mut weight);
    let output =
        |fields: &Array1<f64>| fields.fold(0.0, |sum, x| sum + libm::erf(x * FRAC_1_SQRT_2));

    let examples = 100_000_000 / (size * (4 + units));
    let elapsed = seconds(|| {
        for _ in 0..examples {
            let input = Array1::<f64>::from_shape_simple_fn(size, || random.sample(StandardNormal));
            let fields = student.dot(&input);
            let error = output(&teacher.dot(&input)) - output(&fields);
            for (mut unit, x) in student.rows_mut().into_iter().zip(fields) {
                let slope = FRAC_2_PI.sqrt() * (-0.5 * x * x).exp();
                unit.scaled_add(rate(units) / size as f64 * error * slope, &input);
            }
        }
    });
    black_box(student);
    elapsed / examples as f64
}
