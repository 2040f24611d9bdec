//! The learning curve at large α.

mod critical;
mod extrapolation;
mod scale_free;
mod settling;

use std::f64::consts::{FRAC_1_PI, PI};

use orderpar_model::Schedule;
use orderpar_model::perceptron::{Assumed, OptimalRule, Overlap, Perceptron, Rule};
use orderpar_model::special::SQRT_2_OVER_PI;
use serde::Serialize;

use super::fields::AverageError;
use super::state::{State, is_scale_free};
use super::trajectory::{Limits, Trajectory};
use crate::TheoryError;
use settling::{LATE, Settling};

/// How ε_g behaves as α → ∞, and where that behaviour changes.
///
/// At most one of `exponent`, `plateau` and `decay_rate` is given, and `note` says why if none is.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Analysis {
    /// ε_g ≈ `prefactor` · α^`exponent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exponent: Option<f64>,
    /// See `exponent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefactor: Option<f64>,
    /// The limit of an ε_g that does not decay to zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plateau: Option<f64>,
    /// ε_g ∝ exp(−`decay_rate` · α).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decay_rate: Option<f64>,
    /// Λ_c: the optimal rule keeps a finite error if it assumes less output noise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub critical_assumed_flip_probability: Option<f64>,
    /// Ω_c: the oracle rule keeps a finite error if it assumes a larger weight overlap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub critical_assumed_weight_overlap: Option<f64>,
    /// The Λ up to which the oracle rule never leaves ε_g = 1/2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_learning_assumed_flip_probability: Option<f64>,
    /// The Ω from which the oracle rule never leaves ε_g = 1/2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_learning_assumed_weight_overlap: Option<f64>,
    /// Why something is missing, or how far an extrapolated value can be trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The behaviour at large α, from the experiment's own start.
pub fn analyze(perceptron: &Perceptron) -> Result<Analysis, TheoryError> {
    let start = State::initial(perceptron)?;
    let settling = match Settling::of(perceptron) {
        Ok(settling) => settling,
        Err(reason) => return Ok(Analysis::default().noting(&reason)),
    };
    let known = match settling.constant_from {
        Some(alpha) => without_integrating(perceptron, start, alpha)?,
        None => None,
    };
    let tail = match known {
        Some(tail) => tail,
        None => extrapolation::tail(perceptron, start, settling.last_breakpoint)?,
    };
    critical::add_boundaries(perceptron, tail)
}

impl Analysis {
    fn power(exponent: f64, prefactor: f64) -> Self {
        Self { exponent: Some(exponent), prefactor: Some(prefactor), ..Self::default() }
    }

    fn plateau(eps_g: f64) -> Self {
        Self { plateau: Some(eps_g), ..Self::default() }
    }

    fn exponential(rate: f64) -> Self {
        Self { decay_rate: Some(rate), ..Self::default() }
    }

    fn noting(self, remark: &str) -> Self {
        let note = self.note.map_or(remark.to_owned(), |note| format!("{note}; {remark}"));
        Self { note: Some(note), ..self }
    }
}

/// The tail where a closed form or a flow in ρ alone gives it. Nothing depends on α past `settled`.
fn without_integrating(
    perceptron: &Perceptron,
    start: State,
    settled: f64,
) -> Result<Option<Analysis>, TheoryError> {
    let (flip, overlap) = true_noise(perceptron);
    let is_static = perceptron.drift.at(LATE) == 0.0 && perceptron.weight_decay.at(LATE) == 0.0;
    // dR/dα for Hebb's rule at η = 1.
    let gain = SQRT_2_OVER_PI * (1.0 - 2.0 * flip) * overlap;
    let learns = |eta: &Schedule| is_static && gain > 0.0 && eta.at(LATE) > 0.0;
    match &perceptron.rule {
        // With weight noise a query tells ever less as ρ → 1, which the closed form leaves out.
        Rule::Hebb(eta) | Rule::Rosenblatt(eta) if perceptron.queries && learns(eta) => {
            return Ok((overlap == 1.0).then(|| Analysis::power(-0.5, 0.5 / (PI * gain))));
        }
        Rule::Hebb(eta) if learns(eta) => return Ok(Some(Analysis::power(-0.5, FRAC_1_PI / gain))),
        Rule::Rosenblatt(eta) if learns(eta) && flip == 0.0 && overlap == 1.0 => {
            return Ok(Some(Analysis::power(-1.0 / 3.0, FRAC_1_PI * (2.0f64 / 3.0).cbrt())));
        }
        Rule::Hebb(_) | Rule::Rosenblatt(_) | Rule::Custom(_) => return Ok(None),
        Rule::AdaTron(_) | Rule::Optimal(_) => {}
    }
    let path = Trajectory::follow(perceptron, (0.0, start), &[settled + 0.1], Limits::default())?;
    if path.stop.is_some() {
        return Ok(None);
    }
    if is_scale_free(perceptron) {
        return scale_free::tail(perceptron, path.state, path.tied);
    }
    let Some(assumed) = final_beliefs(perceptron) else { return Ok(None) };
    let twin = oracle_twin(perceptron, assumed);
    if path.tied {
        return scale_free::tail(&twin, path.state, true);
    }
    // From any start, 1 − Q closes in on 1 − ρ² if the beliefs are true, or if all noise is output
    // noise. Queries give an estimate nothing to go on, and without weight noise they may freeze.
    let is_adaptive = perceptron.estimator_rate(LATE) > 0.0;
    let closes_in = match (assumed == (flip, overlap), perceptron.queries) {
        (is_true, true) => is_true && overlap < 1.0 && !is_adaptive,
        (is_true, false) => is_true || (overlap == 1.0 && assumed.1 == 1.0),
    };
    if is_static && gain > 0.0 && closes_in {
        return scale_free::final_approach(&twin);
    }
    Ok(None)
}

/// λ and ω at large α.
fn true_noise(perceptron: &Perceptron) -> (f64, f64) {
    (perceptron.flip_probability.at(LATE), perceptron.weight_overlap.at(LATE))
}

/// The optimal rule's Λ and Ω at large α. Adaptive ones must end at the truth as ρ → 1.
fn final_beliefs(perceptron: &Perceptron) -> Option<(f64, f64)> {
    let rule = perceptron.optimal_rule()?;
    let disagreement = perceptron.prediction_error(0.0, LATE);
    let perfect = State { tilt: f64::INFINITY, size: f64::INFINITY, disagreement };
    let beliefs = rule.assumed_noise(&perfect.knowledge(perceptron, LATE));
    if rule.adaptive_quantity().is_none() {
        return Some(beliefs);
    }
    let truth = true_noise(perceptron);
    let is_true = (beliefs.0 - truth.0).abs() + (beliefs.1 - truth.1).abs() < 1e-12;
    (is_true && perceptron.estimator_rate(LATE) > 0.0).then_some(truth)
}

/// The same problem for the oracle rule with the given Λ and Ω.
fn oracle_twin(perceptron: &Perceptron, (flip, overlap): (f64, f64)) -> Perceptron {
    let rule = OptimalRule {
        overlap: Overlap::Oracle,
        flip_probability: Assumed::Given(Schedule::Constant(flip)),
        weight_overlap: Assumed::Given(Schedule::Constant(overlap)),
        estimator_rate: Schedule::Constant(0.0),
        estimator_start: 0.0,
    };
    Perceptron { rule: Rule::Optimal(rule), ..perceptron.clone() }
}

/// The point between `inside` and `outside` at which `holds` stops being true.
fn bisect(
    mut inside: f64,
    mut outside: f64,
    holds: impl Fn(f64) -> Result<bool, TheoryError>,
) -> Result<f64, TheoryError> {
    while (outside - inside).abs() > 1e-12 {
        let middle = 0.5 * (inside + outside);
        *(if holds(middle)? { &mut inside } else { &mut outside }) = middle;
    }
    Ok(0.5 * (inside + outside))
}

impl From<AverageError> for TheoryError {
    fn from(error: AverageError) -> Self {
        match error {
            AverageError::Modulation(error) => Self::Modulation(error),
            AverageError::Divergent => Self::Numerical(error.to_string()),
        }
    }
}
