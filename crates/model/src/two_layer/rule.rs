//! The rules that a two-layer student may follow.

use serde::Serialize;

/// How the first layer steps.
///
/// Every rule but backpropagation is for a fully connected network of erf units with a linear
/// output, a fixed second layer, no thresholds, and one rate for all units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum Rule {
    /// Along the gradient of the example's loss.
    Backprop,
    /// Along that gradient times (F + `ridge`)⁻¹, where F is the student's Fisher matrix.
    NaturalGradient {
        /// ρ ≥ 0, which keeps the inverse finite where two units coincide.
        ridge: f64,
    },
    /// A heavy ball with the coefficient matrix I − kF/N and the step kη/N², from rest.
    MatrixMomentum {
        /// k > 0.
        momentum: f64,
        /// Which F.
        fisher: Fisher,
    },
    /// The step along ξ that lowers ε_g fastest. It has no rate and no decay, and is told R.
    Optimal,
}

/// The Fisher matrix of matrix momentum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Fisher {
    /// Averaged over all inputs.
    Exact,
    /// Of the present example alone.
    Single,
}

impl Rule {
    /// Whether this is plain gradient descent.
    pub fn is_backprop(&self) -> bool {
        *self == Self::Backprop
    }
}
