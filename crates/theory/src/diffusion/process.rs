//! What a model must supply for its paths.

use ndarray::Array1;

use crate::{DIVERGENCE, Random};

/// Why a path cannot go on.
#[derive(Debug, Clone)]
pub(crate) struct Lost(pub String);

impl<E: std::error::Error> From<E> for Lost {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl Lost {
    pub fn diverged() -> Self {
        Self(DIVERGENCE.to_owned())
    }

    pub fn stalled() -> Self {
        Self("the steps become too short".to_owned())
    }
}

/// A diffusion in some coordinates.
pub(crate) trait Process {
    /// Begins a new path.
    fn start(&mut self, random: &mut Random) -> Array1<f64>;

    /// F.
    fn slope(&self, alpha: f64, at: &Array1<f64>) -> Result<Array1<f64>, Lost>;

    /// Where a kick of mean zero and covariance `variance` · D leads. The same random numbers give
    /// nearly the same kick at nearly the same state.
    fn kick(
        &self,
        alpha: f64,
        at: &Array1<f64>,
        variance: f64,
        random: &mut Random,
    ) -> Result<Array1<f64>, Lost>;

    /// The size against which a change of each coordinate is measured, given the sizes of all.
    fn scales(&self, at: &Array1<f64>) -> Array1<f64>;

    /// The absolute error that round-off leaves in each component of F, unless that is relative.
    fn round_off(&self, _at: &Array1<f64>) -> f64 {
        0.0
    }

    /// The recorded quantities, which are finite.
    fn row(&self, alpha: f64, at: &Array1<f64>) -> Result<Vec<f64>, Lost>;
}
