//! What is found out about large α.

use serde::Serialize;

/// How ε_g behaves as α → ∞, and where that behaviour changes.
///
/// At most one of `exponent`, `plateau` and `decay_rate` is given, and `note` says why if none is.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Asymptotics {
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

impl Asymptotics {
    pub(crate) fn power(exponent: f64, prefactor: f64) -> Self {
        Self { exponent: Some(exponent), prefactor: Some(prefactor), ..Self::default() }
    }

    pub(crate) fn plateau(eps_g: f64) -> Self {
        Self { plateau: Some(eps_g), ..Self::default() }
    }

    pub(crate) fn exponential(rate: f64) -> Self {
        Self { decay_rate: Some(rate), ..Self::default() }
    }

    pub(crate) fn noting(self, remark: &str) -> Self {
        let note = self.note.map_or(remark.to_owned(), |note| format!("{note}; {remark}"));
        Self { note: Some(note), ..self }
    }
}
