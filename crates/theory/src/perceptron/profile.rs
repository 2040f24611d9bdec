//! A rule and the trustworthiness of an example, against the aligned field.

use std::convert::Infallible;

use orderpar_math::special::normal_cdf;
use orderpar_model::perceptron::{Knowledge, Perceptron};
use serde::Serialize;

use super::fields::FieldLaw;
use super::position::Position;
use super::quadrature::{graded_edges, partition, sample};
use crate::TheoryError;

/// What the starting student does with an example, and how likely it is to be right about it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct KappaPoint {
    /// The aligned field τ J·ξ/√Q.
    pub kappa: f64,
    /// g(κ).
    pub modulation: f64,
    /// The chance that J·ξ has the sign of B·ξ, given κ. It jumps at κ = 0, where this is the limit
    /// from above.
    pub p_correct: f64,
}

/// The rule at its starting state (Riegler 1997, Figures 2.3, 2.5, 2.6 and 2.9).
pub fn kappa_profile(
    perceptron: &Perceptron,
    kappas: &[f64],
) -> Result<Vec<KappaPoint>, TheoryError> {
    let known = Position::initial(perceptron)?.knowledge(perceptron, 0.0);
    if perceptron.is_oracle() && known.q > 0.0 && known.rho <= 0.0 {
        let reason = "the oracle rule's modulation is infinite at rho <= 0; set student.R > 0";
        return TheoryError::unavailable(reason);
    }
    let (rule, law) = (perceptron.modulation(&known, 0.0), FieldLaw::at(perceptron, &known));
    let point = |&kappa| {
        let p_correct = chance_to_be_right(&law, &known, kappa);
        Ok(KappaPoint { kappa, modulation: rule.at(kappa)?, p_correct })
    };
    kappas.iter().map(point).collect()
}

/// Equations (2.25) and (2.39), for both kinds of noise at once.
fn chance_to_be_right(law: &FieldLaw, known: &Knowledge, kappa: f64) -> f64 {
    if known.one_minus_rho_squared == 0.0 {
        return f64::from(known.rho > 0.0);
    }
    let x = law.sharpness * kappa;
    let (kept, flipped) = ((1.0 - law.flip) * normal_cdf(x), law.flip * normal_cdf(-x));
    let share_flipped = if flipped > 0.0 { flipped / (kept + flipped) } else { 0.0 };
    let share_kept = if flipped > 0.0 { kept / (kept + flipped) } else { 1.0 };
    let [kept_clean, kept_dirty] = chances_before_flip(law, known, kappa);
    let [flipped_clean, flipped_dirty] = chances_before_flip(law, known, -kappa);
    // The student is right if it agrees with a clean label or disagrees with a wrong one.
    if kappa >= 0.0 {
        share_kept * kept_clean + share_flipped * flipped_dirty
    } else {
        share_kept * kept_dirty + share_flipped * flipped_clean
    }
}

/// The chances that weight noise has left the label as it was, and that it has changed it.
fn chances_before_flip(law: &FieldLaw, known: &Knowledge, kappa: f64) -> [f64; 2] {
    let noise = ((1.0 - law.overlap) * (1.0 + law.overlap)).sqrt();
    if noise == 0.0 {
        return [1.0, 0.0];
    }
    // The noisy teacher's aligned field is n t, with t > 0 a normal about aκ. Given t, the clean
    // teacher's is positive with the chance Φ(offset + gain · t).
    let s = known.one_minus_rho_squared.sqrt();
    let (offset, gain) = (known.rho * kappa * noise / (s * law.spread), law.overlap * s / noise);
    let mean = law.sharpness * kappa;
    let peak = mean.max(0.0);
    let at = |t: f64| {
        let density = (-0.5 * (t - peak) * (t + peak - 2.0 * mean)).exp();
        Ok::<_, Infallible>(
            [1.0, -1.0].map(|side| density * normal_cdf(side * (offset + gain * t))),
        )
    };
    let edges = graded_edges(peak, 1.0 / (1.0 + peak - mean), 10.0).chain(graded_edges(
        -offset / gain,
        1.0 / gain.abs(),
        10.0,
    ));
    let Ok(samples) =
        sample(&partition(edges.collect(), 0.0, peak + 10.0), at, |x| [x[0] + x[1], x[1]]);
    let total = |side: usize| samples.iter().flatten().map(|(weight, x)| weight * x[side]).sum();
    let (clean, dirty): (f64, f64) = (total(0), total(1));
    // Far out, the Gaussian is too narrow for any node, and its peak stands for it.
    let Ok(at_peak) = at(peak);
    if clean + dirty > 0.0 { [clean, dirty].map(|x| x / (clean + dirty)) } else { at_peak }
}
