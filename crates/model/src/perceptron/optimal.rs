//! What the optimal rule assumes about its overlap and the noise (Riegler 1997, sections 2.3–2.5).

use std::f64::consts::{FRAC_1_PI, PI};

use super::two_noises::{self, ESTIMATE_CAP};
use super::{Knowledge, Modulation};
use crate::{Quantity, Schedule};

/// The optimal rule's beliefs. If a noise level is adaptive, the overlap is self-estimated.
#[derive(Debug, Clone, PartialEq)]
pub struct OptimalRule {
    /// Where it gets ρ.
    pub overlap: Overlap,
    /// Λ, its value for λ.
    pub flip_probability: Assumed,
    /// Ω, its value for ω.
    pub weight_overlap: Assumed,
    /// γ in E ← E + (γ/N)(d − E), where d is 1 for κ < 0, 0 for κ > 0, and one half for κ = 0.
    pub estimator_rate: Schedule,
    /// The initial E.
    pub estimator_start: f64,
}

/// Where the optimal rule gets ρ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    /// It takes √Q, which a real learner can know.
    SelfEstimated,
    /// It is told the true value.
    Oracle,
}

/// A noise level as the rule sees it. The estimates use e = min(E, 0.49). Where both levels are adaptive, they come
/// from two rates instead.
#[derive(Debug, Clone, PartialEq)]
pub enum Assumed {
    /// Told, rightly or wrongly.
    Given(Schedule),
    /// Λ = e, or Ω = min(1, cos(πe)/√Q).
    Adaptive,
    /// For Λ only: solve e = Λ + (1 − 2Λ) arccos(Ω√Q)/π, which takes the student's own errors
    /// out of e.
    AdaptiveFast,
}

impl OptimalRule {
    /// The noise levels that are estimated from the disagreements.
    pub fn adaptive_quantities(&self) -> &'static [Quantity] {
        match (&self.flip_probability, &self.weight_overlap) {
            (Assumed::Given(_), Assumed::Given(_)) => &[],
            (Assumed::Given(_), _) => &[Quantity::AssumedWeightOverlap],
            (_, Assumed::Given(_)) => &[Quantity::AssumedFlipProbability],
            _ => &[Quantity::AssumedFlipProbability, Quantity::AssumedWeightOverlap],
        }
    }

    /// Whether both are, so that the rule keeps a second rate.
    #[inline]
    pub fn estimates_both(&self) -> bool {
        self.adaptive_quantities().len() == 2
    }

    /// Λ and Ω at `state`.
    #[inline]
    pub fn assumed_noise(&self, state: &Knowledge) -> (f64, f64) {
        if self.estimates_both() {
            return two_noises::beliefs(state.disagreement, state.far_disagreement, state.q);
        }
        let rate = state.disagreement.min(ESTIMATE_CAP);
        let overlap = match &self.weight_overlap {
            Assumed::Given(schedule) => schedule.at(state.alpha),
            Assumed::Adaptive | Assumed::AdaptiveFast => {
                (libm::cos(PI * rate) / state.q.sqrt()).min(1.0)
            }
        };
        let flip = match &self.flip_probability {
            Assumed::Given(schedule) => schedule.at(state.alpha),
            Assumed::Adaptive => rate,
            Assumed::AdaptiveFast => {
                let sine = uncertainty(overlap, state.one_minus_q);
                let own = FRAC_1_PI * libm::atan2(sine, overlap * state.q.sqrt());
                if rate > own { (rate - own) / (1.0 - 2.0 * own) } else { 0.0 }
            }
        };
        (flip, overlap)
    }

    #[inline]
    pub(super) fn modulation(&self, state: &Knowledge, least_rho: f64) -> Modulation<'static> {
        let (flip_probability, overlap) = self.assumed_noise(state);
        let length = state.q.sqrt();
        // The assumed ρ, 1 − ρ² and √Q/ρ.
        let (rho, complement, scale) = match self.overlap {
            Overlap::Oracle if length == 0.0 => (0.0, 1.0, 1.0),
            Overlap::Oracle if state.rho < least_rho => {
                (least_rho, 1.0 - least_rho * least_rho, length / least_rho)
            }
            Overlap::Oracle => (state.rho, state.one_minus_rho_squared, length / state.rho),
            Overlap::SelfEstimated => (length, state.one_minus_q, 1.0),
        };
        if complement <= 0.0 {
            return Modulation::Constant(0.0);
        }
        let spread = uncertainty(overlap, complement);
        Modulation::Optimal {
            amplitude: scale * overlap * complement / spread,
            slope: overlap * rho / spread,
            flip_probability,
        }
    }

    pub(super) fn schedules(&self) -> Vec<(&'static str, &Schedule)> {
        let mut schedules = vec![("estimator_rate", &self.estimator_rate)];
        if let Assumed::Given(schedule) = &self.flip_probability {
            schedules.push(("assumed_flip_probability", schedule));
        }
        if let Assumed::Given(schedule) = &self.weight_overlap {
            schedules.push(("assumed_weight_overlap", schedule));
        }
        schedules
    }
}

/// ν = √(1 − Ω²r²), from Ω and 1 − r².
#[inline]
fn uncertainty(overlap: f64, one_minus_r_squared: f64) -> f64 {
    ((1.0 - overlap) * (1.0 + overlap) + overlap * overlap * one_minus_r_squared).sqrt()
}
