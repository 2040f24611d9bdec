//! How the equations depend on α itself: through schedules, and through a custom rule.

use orderpar_model::perceptron::{PROBED_STATES, Perceptron};

/// The ends of the smooth pieces between `start` and `end`.
pub(super) fn piece_ends(perceptron: &Perceptron, start: f64, end: f64) -> Vec<f64> {
    let ends = perceptron.breakpoints(end).into_iter().chain([end]);
    ends.filter(|&alpha| alpha > start).collect()
}

/// An α that is past a breakpoint at `alpha`, whatever its round-off.
pub(super) fn just_after(alpha: f64) -> f64 {
    alpha * (1.0 + 1e-12) + 1e-30
}

/// An α that is short of a breakpoint at `alpha`.
pub(super) fn just_before(alpha: f64) -> f64 {
    alpha * (1.0 - 1e-12)
}

/// Each thing that may depend on α, by its key, with its values at `alphas`.
pub(super) fn controls(perceptron: &Perceptron, alphas: &[f64]) -> Vec<(String, Vec<f64>)> {
    let sampled = |at: &dyn Fn(f64) -> f64| alphas.iter().map(|&alpha| at(alpha)).collect();
    let mut controls = Vec::new();
    for (key, schedule) in perceptron.schedules() {
        controls.push((key, sampled(&|alpha| schedule.at(alpha))));
    }
    if let Some(expression) = perceptron.custom_rule() {
        for [kappa, q, rho] in PROBED_STATES {
            let values = sampled(&|alpha| expression.evaluate(&[kappa, q, rho, alpha]));
            controls.push(("modulation".to_owned(), values));
        }
    }
    controls
}
