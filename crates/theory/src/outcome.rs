//! What the theory of either model takes and returns.
//!
//! A row holds the values of `Dynamics::recorded`. Every reason is a phrase for the user, in lower
//! case and without a full stop.

use std::ops::Range;

use ndarray::Array2;
use orderpar_model::Init;
use orderpar_model::perceptron::NonFiniteModulation;
use orderpar_model::two_layer::NonFinite;
use serde::{Deserialize, Serialize};

/// A state to integrate from in place of the experiment's own start.
#[derive(Debug, Clone, PartialEq)]
pub struct Start {
    /// Where the curve begins; no earlier α is asked for.
    pub alpha: f64,
    /// The recorded quantities there.
    pub row: Vec<f64>,
}

/// The recorded quantities at N = ∞.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// One finite row for each α asked for, or fewer if the curve stopped.
    pub rows: Vec<Vec<f64>>,
    /// Absolute errors in the shape of `rows`. Empty when the method is good to 1e-6, relative.
    pub errors: Vec<Vec<f64>>,
    /// Why there are fewer rows than α: the solution diverged, or left the theory's range.
    pub stopped: Option<String>,
}

/// The order 1/N at one α.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fluctuation {
    /// N times the ensemble mean's excess over the curve, as a row.
    pub bias: Vec<f64>,
    /// N times the covariance of a row from run to run.
    pub covariance: Array2<f64>,
}

/// The order 1/N at each α asked for, or the reason why the expansion has no value there.
pub type Fluctuations = Vec<Result<Fluctuation, String>>;

/// Which paths of the diffusion to follow.
#[derive(Debug, Clone)]
pub struct PathRequest<'a> {
    /// N.
    pub size: usize,
    /// The indices of the paths, from which their random numbers follow.
    pub indices: Range<u64>,
    /// The counted seconds after which a path is given up.
    pub allowance: f64,
    /// Whether each path draws its start.
    pub init: Init,
    /// Where to record, increasing from zero.
    pub alphas: &'a [f64],
}

/// An ensemble of paths of the diffusion.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Paths {
    /// By path, α and recorded quantity; NaN from where a path is lost.
    pub values: Vec<f64>,
    /// Each path whose index is a multiple of [`PATHS_PER_TWIN`](orderpar_model::PATHS_PER_TWIN) again,
    /// with the same noise and steps twice as long.
    pub coarse: Vec<f64>,
    /// Why the first path that is lost could not go on.
    pub loss: Option<String>,
    /// The counted seconds of all paths. One that was given up counts as twice its allowance.
    pub seconds: f64,
}

/// Why there is no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum TheoryError {
    /// This combination has no theory. It can still be simulated.
    #[error("{0}")]
    Unavailable(String),
    /// The user's rule cannot be evaluated.
    #[error(transparent)]
    Modulation(#[from] NonFiniteModulation),
    /// A unit, a target or a loss cannot.
    #[error(transparent)]
    Formula(#[from] NonFinite),
    /// A numerical method failed.
    #[error("{0}")]
    Numerical(String),
}

impl TheoryError {
    pub(crate) fn unavailable<T>(reason: impl Into<String>) -> Result<T, Self> {
        Err(Self::Unavailable(reason.into()))
    }
}
