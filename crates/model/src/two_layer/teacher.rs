//! The network that gives the labels.

use ndarray::Array2;

use crate::Schedule;

/// The network that gives the labels.
#[derive(Debug, Clone, PartialEq)]
pub struct Teacher {
    /// B_n·B_m, positive semidefinite.
    pub t: Array2<f64>,
    /// The second-layer weights.
    pub v: Vec<f64>,
    /// The thresholds.
    pub theta: Vec<f64>,
    /// σ, the standard deviation of the noise on the label.
    pub noise_std: Schedule,
}

impl Teacher {
    /// M.
    pub fn units(&self) -> usize {
        self.v.len()
    }

    /// Whether a label can differ from the teacher's output.
    pub fn has_noise(&self) -> bool {
        !self.noise_std.is_zero()
    }

    /// Whether any threshold differs from zero.
    pub fn has_thresholds(&self) -> bool {
        self.theta.iter().any(|&theta| theta != 0.0)
    }
}
