//! Why a task cannot start or go on.

use orderpar_model::perceptron::NonFiniteModulation;
use orderpar_model::two_layer::NonFinite;
use orderpar_model::two_layer::fisher::SingularFisher;
use orderpar_model::two_layer::optimal::NoOptimalStep;

/// A failure of a whole task. A run that diverges is no error: its rows are NaN.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SimError {
    /// The user's rule gave no number.
    #[error(transparent)]
    Modulation(#[from] NonFiniteModulation),
    /// A unit, a target or a loss gave no number.
    #[error(transparent)]
    Formula(#[from] NonFinite),
    /// Natural gradient met a Fisher matrix that it cannot invert.
    #[error(transparent)]
    SingularFisher(#[from] SingularFisher),
    /// The optimal rule for two layers has no step at some state.
    #[error(transparent)]
    NoOptimalStep(#[from] NoOptimalStep),
    /// AVX2 was asked for on a CPU without it.
    #[error("this CPU has no AVX2; use --simd auto")]
    NoAvx2,
    /// The arguments break a condition that the file reader or the scheduler should have met.
    #[error("cannot simulate: {0}")]
    Invalid(&'static str),
    /// The bytes are not a saved state of this task.
    #[error("the saved state is damaged or belongs to other runs")]
    BadSnapshot,
}
