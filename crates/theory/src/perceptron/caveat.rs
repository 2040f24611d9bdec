//! What is known of how finite networks with the optimal rule leave their curve.

use orderpar_math::special::SQRT_2_OVER_PI;
use orderpar_model::Quantity;
use orderpar_model::perceptron::Perceptron;

use super::position::first_modulation;

/// The reason, and a remedy, if `quantity` need not approach the curve at `alpha` as N grows.
pub fn missing_limit(
    perceptron: &Perceptron,
    alpha: f64,
    quantity: Quantity,
) -> Option<&'static str> {
    if !perceptron.is_oracle() || alpha == 0.0 {
        return None;
    }
    let signal = 1.0 - 2.0 * perceptron.flip_probability.at(alpha);
    let overlap = perceptron.weight_overlap.at(alpha);
    // Beyond this modulation at ρ = 0, the noise of a step outweighs its signal.
    if first_modulation(perceptron, alpha)? >= 2.0 * SQRT_2_OVER_PI * signal * overlap {
        return Some(
            "the oracle rule assumes too little noise to leave eps_g = 1/2, but its floor of \
             1/sqrt(N) on rho holds a finite network below that while Q grows without bound; raise \
             assumed_flip_probability or lower assumed_weight_overlap",
        );
    }
    (perceptron.r <= 0.0 && matches!(quantity, Quantity::Q | Quantity::R)).then_some(
        "from rho <= 0 the first few examples set the length of the oracle rule's J, so Q and R \
         have no limit; judge eps_g or rho, or start exactly, from student.R > 0",
    )
}

/// How runs of this rule leave the curve at large α, and what helps. It explains a miss, and has no
/// part in the verdict.
pub fn known_departure(perceptron: &Perceptron) -> Option<&'static str> {
    perceptron.optimal_rule()?;
    let has_weight_noise = perceptron.weight_overlap.constant() != Some(1.0);
    match (perceptron.is_oracle(), perceptron.queries, has_weight_noise) {
        (true, true, false) => Some(
            "with queries, the oracle rule's runs get ahead of the curve unless alpha is far below \
             N; raise N or lower check.alpha_max",
        ),
        // Steps shrink on a fixed schedule, against which the error's lag is a marginal mode.
        (false, true, false) => Some(
            "with queries, self-estimated runs that fall behind freeze and dominate the mean; set \
             check.statistic = \"median\", raise N or lower check.alpha_max",
        ),
        (false, false, true) => Some(
            "with weight noise, the self-estimated rule follows the curve only while alpha is well \
             below N; raise N, lower check.alpha_max or set training.overlap = \"oracle\"",
        ),
        _ => None,
    }
}
