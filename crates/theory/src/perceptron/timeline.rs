//! How the equations depend on α itself: through schedules, and through a custom rule.

use orderpar_model::perceptron::{Perceptron, Rule};
use orderpar_model::{Dynamics, Init, Inputs, Model};

/// The κ at which a custom rule's dependence on α is looked at.
const PROBED_KAPPAS: [f64; 3] = [-0.7, 0.0, 0.7];

/// The setting that the theory describes.
pub(super) fn dynamics(perceptron: &Perceptron) -> Dynamics {
    let model = Model::Perceptron(perceptron.clone());
    Dynamics { model, init: Init::Exact, inputs: Inputs::Gaussian, training_set: None }
}

/// The α in (0, `end`) at which the equations jump or have a kink, in increasing order.
pub(super) fn breakpoints(perceptron: &Perceptron, end: f64) -> Vec<f64> {
    let mut points = dynamics(perceptron).breakpoints(end);
    if let Rule::Custom(expression) = &perceptron.rule {
        for kappa in PROBED_KAPPAS {
            points.extend(expression.breakpoints(&probe(kappa, 0.0), 3, 0.0, end));
        }
    }
    // A search finds the user's 80 as 79.99999999999999, which would put α = 80 after the jump.
    for point in &mut points {
        let short: f64 = format!("{point:.9e}").parse().unwrap_or(*point);
        if (short - *point).abs() < 1e-14 * short {
            *point = short;
        }
    }
    points.sort_by(f64::total_cmp);
    points.dedup_by(|later, earlier| *later - *earlier <= 1e-13 * *later);
    points.retain(|&point| point < end);
    points
}

/// The ends of the smooth pieces between `start` and `end`.
pub(super) fn piece_ends(perceptron: &Perceptron, start: f64, end: f64) -> Vec<f64> {
    let ends = breakpoints(perceptron, end).into_iter().chain([end]);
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
    for (key, schedule) in dynamics(perceptron).schedules() {
        controls.push((key, sampled(&|alpha| schedule.at(alpha))));
    }
    if let Rule::Custom(expression) = &perceptron.rule {
        for kappa in PROBED_KAPPAS {
            let values = sampled(&|alpha| expression.evaluate(&probe(kappa, alpha)));
            controls.push(("modulation".to_owned(), values));
        }
    }
    controls
}

/// The variables of a custom rule at an ordinary state.
fn probe(kappa: f64, alpha: f64) -> [f64; 4] {
    [kappa, 0.4, 0.6, alpha]
}
