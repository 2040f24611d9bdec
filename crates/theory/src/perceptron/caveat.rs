//! Where finite networks are known to leave the curve by more than the order 1/N explains.

use orderpar_model::perceptron::Perceptron;
use orderpar_model::special::SQRT_2_OVER_PI;

use super::state::{first_modulation, is_oracle};

/// The reason, and a remedy, if networks of this `size` are known to leave the curve by `alpha`.
pub fn finite_size_caveat(perceptron: &Perceptron, size: usize, alpha: f64) -> Option<String> {
    perceptron.optimal_rule()?;
    let size = size as f64;
    let signal = 1.0 - 2.0 * perceptron.flip_probability.at(alpha);
    let overlap = perceptron.weight_overlap.at(alpha);
    // With queries, ln ε_g falls by this over π.
    let progress = if perceptron.queries && overlap == 1.0 { signal * signal * alpha } else { 0.0 };
    let reason = if is_oracle(perceptron) {
        if first_modulation(perceptron, alpha, 0.0)? >= 2.0 * SQRT_2_OVER_PI * signal * overlap {
            "the oracle rule assumes too little noise to leave eps_g = 1/2, but its floor of \
             1/sqrt(N) on rho holds a finite network below that while Q grows without bound; raise \
             N, raise assumed_flip_probability or lower assumed_weight_overlap"
        } else if progress >= 0.02 * size {
            "with queries, the oracle rule's runs get ahead of the curve unless alpha is far \
             below N; raise N or lower check.alpha_max"
        } else if perceptron.r <= 0.0 && alpha > 0.0 {
            "from rho <= 0 the first few examples set the length of the oracle rule's J, so Q and \
             R have no limit and eps_g converges slowly in N; judge eps_g at a larger N, or start \
             from student.R > 0"
        } else {
            return None;
        }
    } else if progress >= 2.0 * size.cbrt() {
        // Steps shrink on a fixed schedule, against which the error's lag is a marginal mode.
        "with queries, self-estimated runs that fall behind freeze and dominate the mean; set \
         check.statistic = \"median\", raise N or lower check.alpha_max"
    } else if overlap < 1.0 && alpha >= 0.1 * size {
        "with weight noise, the self-estimated rule follows the curve only while alpha is far \
         below N; raise N, lower check.alpha_max or set training.overlap = \"oracle\""
    } else {
        return None;
    };
    Some(reason.to_owned())
}
