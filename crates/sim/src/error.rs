//! Why a task cannot start or go on.

use orderpar_kernels::simd::NoAvx2;
use orderpar_kernels::snapshot::BadSnapshot;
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
    /// The vector instructions that were asked for are not there.
    #[error(transparent)]
    NoAvx2(#[from] NoAvx2),
    /// The arguments break a condition that the file reader or the scheduler should have met.
    #[error("cannot simulate: {0}")]
    Invalid(&'static str),
    /// The bytes are not a saved state of this task.
    #[error(transparent)]
    BadSnapshot(#[from] BadSnapshot),
}
