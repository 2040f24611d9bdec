//! The output unit.

use orderpar_math::lanes::{Real, Response, mean_sign};
use orderpar_math::linalg::dot;

use super::Unit;

/// The output unit's function f.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Output {
    /// x.
    Linear,
    /// erf(x/√2).
    Erf,
}

impl Output {
    /// The unit that has this function.
    #[inline(always)]
    pub fn unit(self) -> &'static Unit {
        match self {
            Self::Linear => &Unit::Linear,
            Self::Erf => &Unit::Erf,
        }
    }

    /// f and f′ by the fast kernels.
    #[inline(always)]
    pub fn in_lanes<R: Real>(self, x: R) -> Response<R> {
        match self {
            Self::Linear => Response { value: x, slope: x.constant(1.0) },
            Self::Erf => mean_sign(x),
        }
    }

    /// Whether the network's answer is Σ w g itself.
    pub fn is_linear(self) -> bool {
        self.unit().is_linear()
    }

    /// How much steeper than one hidden unit the networks with the second layers `v` and `w` can be,
    /// as a [`Cubature`](super::gaussian::Cubature) needs to know.
    pub fn gain(self, v: &[f64], w: &[f64]) -> f64 {
        /// On fields of unit variance, erf has the mean squared slope 2/(π√3). A unit and the output together
        /// suggest its square, 0.135. This is tuned near that, so that the grid's error does not grow with w.
        const PER_SQUARED_WEIGHT: f64 = 0.12;
        if self.is_linear() {
            1.0
        } else {
            (1.0 + PER_SQUARED_WEIGHT * (dot(v, v) + dot(w, w))).sqrt()
        }
    }
}
