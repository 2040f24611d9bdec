//! Why a perceptron's curve cannot go on.

use super::fields::AverageError;

/// Why the equations have no slope at some state.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum Obstacle {
    #[error(transparent)]
    Average(#[from] AverageError),
    #[error("the oracle rule falls back to rho = 0")]
    LostOverlap,
    #[error("the modulation needs more digits of Q or rho than there are")]
    RoundOff,
    #[error("the modulation jumps with Q or rho")]
    Jump,
    #[error("the modulation switches")]
    Switch,
    #[error("Q diverges")]
    Diverges,
    #[error("the error vanishes")]
    Arrived,
    #[error("the theory ends")]
    TooLate,
}
