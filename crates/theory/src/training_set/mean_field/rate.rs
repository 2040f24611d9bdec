//! The time scale that the steps have to resolve.

use ndarray::Array1;
use orderpar_math::linalg::clamped_cholesky;
use rand::SeedableRng;

use super::population::normals;
use crate::Random;
use crate::TheoryError;
use crate::training_set::description::{Description, FrozenRule, Macrostate};

/// The fresh examples from which the rate is estimated.
const SAMPLES: usize = 400;
/// What stands for the infinite rate at J = 0.
const RATE_AT_ORIGIN: f64 = 25.0;

/// A rough bound on how fast anything changes at `state`, per unit of α.
pub fn fastest_rate(
    description: &impl Description,
    state: &Macrostate,
    alpha: f64,
    ratio: f64,
    size: f64,
) -> Result<f64, TheoryError> {
    let (units, teachers) = state.inside.dim();
    let (mut random, factor) = (Random::seed_from_u64(0), clamped_cholesky(&state.outside));
    let draw = |_| {
        let z: Vec<f64> = normals(&mut random, teachers).collect();
        let label = description.label(&z, &mut random);
        let across: Array1<f64> = normals(&mut random, units).collect();
        ((state.inside.dot(&Array1::from(z)) + factor.dot(&across)).to_vec(), label)
    };
    let examples: Vec<_> = (0..SAMPLES).map(draw).collect();
    // The mean kick of one unit with its field shifted, the mean square of all kicks, and the drift
    // of the slow parameters.
    let means = |state: &Macrostate, unit: usize, shift: f64| {
        let rule = description.rule(state, alpha, size);
        let (mut kick, mut slow) = (vec![0.0; units], vec![0.0; state.slow.len()]);
        let (mut sum, mut squares) = (0.0, 0.0);
        for (fields, label) in &examples {
            let mut fields = fields.clone();
            fields[unit] += shift;
            rule.kick(&fields, *label, &mut kick, &mut slow)?;
            sum += kick[unit];
            squares += kick.iter().map(|u| u * u).sum::<f64>();
        }
        let count = SAMPLES as f64;
        Ok::<_, TheoryError>((sum / count, squares / count, Array1::from(slow) / count))
    };

    // The trace of the Jacobian, by differences wide enough to straddle a jump of the rule.
    let squared_length = state.squared_length().max(1e-200);
    let shift = 0.2 * squared_length.sqrt().max(1e-6);
    let mut stiffness = 0.0;
    for unit in 0..units {
        stiffness +=
            (means(state, unit, shift)?.0 - means(state, unit, -shift)?.0).abs() / (2.0 * shift);
    }
    // Few examples spread the spectrum of their covariance, up to (1 + 1/√a)².
    stiffness *= (0.4 * (1.0 + ratio.sqrt().recip()).powi(2)).max(1.0);
    let (_, squares, drift) = means(state, 0, 0.0)?;
    for index in (0..drift.len()).filter(|&index| drift[index] != 0.0) {
        let mut moved = state.clone();
        moved.slow[index] += 0.01;
        stiffness += (means(&moved, 0, 0.0)?.2[index] - drift[index]).abs() / 0.01;
    }
    // How fast the kicks turn the weights, by their mean and by their noise.
    let turning = squares / (units as f64 * squared_length);
    let turning = turning.max(turning.sqrt());
    // Near J = 0 a rule with a jump is infinitely stiff, but only for an instant.
    let rate = if turning > RATE_AT_ORIGIN && squared_length < 0.01 {
        RATE_AT_ORIGIN
    } else {
        stiffness.max(turning)
    };
    Ok(rate + description.decay(alpha).abs())
}
