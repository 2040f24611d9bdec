//! Where finite networks are known to leave the curve by more than the order 1/N explains.

use orderpar_model::Quantity;
use orderpar_model::perceptron::{Assumed, Perceptron};
use orderpar_model::special::SQRT_2_OVER_PI;

use super::state::first_modulation;

/// The relative bias of ε_g from which a growing one is worth a warning.
const NOTABLE_BIAS: f64 = 0.03;

/// The reason, and a remedy, if `quantity` in networks of this `size` is known to leave the curve
/// by `alpha`.
pub fn finite_size_caveat(
    perceptron: &Perceptron,
    size: usize,
    alpha: f64,
    quantity: Quantity,
) -> Option<String> {
    let rule = perceptron.optimal_rule()?;
    let size = size as f64;
    let (flip, overlap) =
        (perceptron.flip_probability.at(alpha), perceptron.weight_overlap.at(alpha));
    let signal = 1.0 - 2.0 * flip;
    // With queries, ln ε_g falls by this over π.
    let progress = if perceptron.queries && overlap == 1.0 { signal * signal * alpha } else { 0.0 };
    // A fit, within 15% at λ = 0, to the term of order 1/N for the self-estimated rule.
    let weight_noise_bias =
        0.15 * signal.powi(3) * overlap * overlap * (1.0 - overlap * overlap).sqrt() * alpha / size;
    let is_near = |assumed: &Assumed, truth: f64| match assumed {
        Assumed::Given(schedule) => (schedule.at(alpha) - truth).abs() < 0.05,
        Assumed::Adaptive | Assumed::AdaptiveFast => true,
    };
    let reason = if perceptron.is_oracle() {
        if first_modulation(perceptron, alpha, 0.0)? >= 2.0 * SQRT_2_OVER_PI * signal * overlap {
            "the oracle rule assumes too little noise to leave eps_g = 1/2, but its floor of \
             1/sqrt(N) on rho holds a finite network below that while Q grows without bound; raise \
             N, raise assumed_flip_probability or lower assumed_weight_overlap"
        } else if perceptron.r <= 0.0
            && alpha > 0.0
            && matches!(quantity, Quantity::Q | Quantity::R)
        {
            "from rho <= 0 the first few examples set the length of the oracle rule's J, so Q and \
             R have no limit; judge eps_g or rho, or start from student.R > 0"
        } else if 0.6 * progress / size >= NOTABLE_BIAS {
            "with queries, the oracle rule's runs get ahead of the curve unless alpha is far \
             below N; raise N or lower check.alpha_max"
        } else {
            return None;
        }
    } else if !is_near(&rule.flip_probability, flip) || !is_near(&rule.weight_overlap, overlap) {
        return None;
    } else if progress >= 2.0 * size.cbrt() {
        // Steps shrink on a fixed schedule, against which the error's lag is a marginal mode.
        "with queries, self-estimated runs that fall behind freeze and dominate the mean; set \
         check.statistic = \"median\", raise N or lower check.alpha_max"
    } else if !perceptron.queries && weight_noise_bias >= NOTABLE_BIAS {
        "with weight noise, the self-estimated rule follows the curve only while alpha is well \
         below N; raise N, lower check.alpha_max or set training.overlap = \"oracle\""
    } else {
        return None;
    };
    Some(reason.to_owned())
}
