//! The optimal rule's phase boundaries in its assumed noise (Riegler 1997, Figures 2.10 and 2.12).

use orderpar_math::roots::bisect;
use orderpar_model::perceptron::Perceptron;

use super::limit::{final_beliefs, oracle_twin, true_noise};
use super::scale_free::teacher_attracts;
use super::settling::LATE;
use super::summary::Asymptotics;
use crate::TheoryError;

/// ln Λ for the least Λ that is told from zero.
const LEAST_LOG_FLIP: f64 = -600.0;

/// Adds each boundary that holds for this variant. While one belief varies, the other stays.
pub(super) fn add_boundaries(
    perceptron: &Perceptron,
    mut analysis: Asymptotics,
) -> Result<Asymptotics, TheoryError> {
    let Some((assumed_flip, assumed_overlap)) = final_beliefs(perceptron) else {
        return Ok(analysis);
    };
    let (flip, overlap) = true_noise(perceptron);
    let signal = (1.0 - 2.0 * flip) * overlap;
    let only_flips = overlap == 1.0 && assumed_overlap == 1.0;
    let is_static = perceptron.drift.at(LATE) < 1e-15;
    if signal <= 0.0 {
        return Ok(analysis);
    }
    if !perceptron.is_oracle() {
        if !only_flips {
            return Ok(
                analysis.noting("with weight noise, only overlap = \"oracle\" has critical levels")
            );
        }
        if is_static && perceptron.weight_decay.at(LATE) < 1e-15 {
            // With queries, steps that assume any less than the true noise die out too fast.
            analysis.critical_assumed_flip_probability =
                if perceptron.queries { Some(flip) } else { critical_flip(perceptron, 1.0)? };
        }
        return Ok(analysis);
    }
    // At ρ = 0, dρ²/dα has the sign of 2 (1 − 2λ) ω − (1 − 2Λ) Ω.
    if flip > 0.0 || only_flips {
        let boundary = 0.5 - signal / assumed_overlap;
        analysis.no_learning_assumed_flip_probability = (boundary >= 0.0).then_some(boundary);
        if is_static {
            analysis.critical_assumed_flip_probability =
                critical_flip(perceptron, assumed_overlap)?;
        }
    }
    if overlap < 1.0 && assumed_flip < 0.5 {
        let boundary = 2.0 * signal / (1.0 - 2.0 * assumed_flip);
        analysis.no_learning_assumed_weight_overlap = (boundary <= 1.0).then_some(boundary);
        let converges =
            |assumed| teacher_attracts(&oracle_twin(perceptron, (assumed_flip, assumed)));
        if is_static && converges(1e-9)? && !converges(1.0)? {
            analysis.critical_assumed_weight_overlap = Some(bisect(1e-9, 1.0, converges)?);
        }
    }
    Ok(analysis)
}

/// Λ_c of (2.51), which falls off exponentially in 1/λ, so the search runs over ln Λ.
fn critical_flip(
    perceptron: &Perceptron,
    assumed_overlap: f64,
) -> Result<Option<f64>, TheoryError> {
    let converges = |log_flip: f64| {
        teacher_attracts(&oracle_twin(perceptron, (log_flip.exp(), assumed_overlap)))
    };
    let largest = (0.5f64 - 1e-9).ln();
    Ok(match (converges(largest)?, converges(LEAST_LOG_FLIP)?) {
        (false, _) => None,
        (true, true) => Some(0.0),
        (true, false) => Some(bisect(largest, LEAST_LOG_FLIP, converges)?.exp()),
    })
}
