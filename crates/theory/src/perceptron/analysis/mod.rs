//! The learning curve at large α.

mod critical;
mod extrapolation;
mod limit;
mod scale_free;
mod settling;
mod shortcuts;

use orderpar_model::perceptron::Perceptron;
use serde::Serialize;

use super::state::State;
use crate::TheoryError;
use settling::Settling;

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
        Some(alpha) => shortcuts::tail(perceptron, start, alpha)?,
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
