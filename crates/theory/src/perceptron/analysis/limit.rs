//! The noise and the optimal rule's beliefs at large α.

use orderpar_model::Schedule;
use orderpar_model::perceptron::{Assumed, OptimalRule, Overlap, Perceptron, PerceptronRule};

use super::settling::LATE;
use crate::perceptron::fields::FieldLaw;
use crate::perceptron::position::Position;

/// λ and ω at large α.
pub(super) fn true_noise(perceptron: &Perceptron) -> (f64, f64) {
    (perceptron.flip_probability.at(LATE), perceptron.weight_overlap.at(LATE))
}

/// The optimal rule's Λ and Ω at large α. Adaptive ones must end at the truth as ρ → 1.
pub(super) fn final_beliefs(perceptron: &Perceptron) -> Option<(f64, f64)> {
    let rule = perceptron.optimal_rule()?;
    let disagreement = perceptron.prediction_error(0.0, LATE);
    let mut perfect = Position::new(f64::INFINITY, f64::INFINITY, disagreement);
    let law = FieldLaw::at(perceptron, &perfect.knowledge(perceptron, LATE));
    perfect.far_disagreement = law.far_disagreement();
    let beliefs = rule.assumed_noise(&perfect.knowledge(perceptron, LATE));
    if rule.adaptive_quantities().is_empty() {
        return Some(beliefs);
    }
    let truth = true_noise(perceptron);
    let is_true = (beliefs.0 - truth.0).abs() + (beliefs.1 - truth.1).abs() < 1e-10;
    (is_true && perceptron.estimator_rate(LATE) > 0.0).then_some(truth)
}

/// This `perceptron` under the oracle rule with the given Λ and Ω.
pub(super) fn oracle_twin(perceptron: &Perceptron, (flip, overlap): (f64, f64)) -> Perceptron {
    let rule = OptimalRule {
        overlap: Overlap::Oracle,
        flip_probability: Assumed::Given(Schedule::Constant(flip)),
        weight_overlap: Assumed::Given(Schedule::Constant(overlap)),
        estimator_rate: Schedule::Constant(0.0),
        estimator_start: 0.0,
    };
    Perceptron { rule: PerceptronRule::Optimal(rule), ..perceptron.clone() }
}
