//! The functions g and f, and their derivatives.

use std::f64::consts::FRAC_1_SQRT_2;

use super::{Activation, Output};
use crate::linalg::dot;
use crate::special::{normal_cdf, normal_density};

impl Activation {
    /// g(x).
    #[inline]
    pub fn value(self, x: f64) -> f64 {
        match self {
            Self::Erf => libm::erf(x * FRAC_1_SQRT_2),
            Self::Relu if x <= 0.0 => 0.0,
            Self::Relu | Self::Linear => x,
            Self::Tanh => libm::tanh(x),
        }
    }

    /// g′(x).
    #[inline]
    pub fn slope(self, x: f64) -> f64 {
        match self {
            Self::Erf => 2.0 * normal_density(x),
            Self::Relu if x <= 0.0 => 0.0,
            Self::Relu | Self::Linear => 1.0,
            Self::Tanh => {
                // 1 − tanh² would lose the tails.
                let decay = libm::exp(-2.0 * x.abs());
                4.0 * decay / ((1.0 + decay) * (1.0 + decay))
            }
        }
    }

    /// Whether g(−x) = −g(x).
    pub fn is_odd(self) -> bool {
        self != Self::Relu
    }
}

impl Output {
    /// f(x).
    #[inline]
    pub fn value(self, x: f64) -> f64 {
        self.function().value(x)
    }

    /// f′(x).
    #[inline]
    pub fn slope(self, x: f64) -> f64 {
        self.function().slope(x)
    }

    /// The gain that a [`Cubature`](super::gaussian::Cubature) needs for networks with the second layers `v` and `w`.
    pub fn gain(self, v: &[f64], w: &[f64]) -> f64 {
        match self {
            Self::Linear => 1.0,
            Self::Erf => (1.0 + 0.12 * (dot(v, v) + dot(w, w))).sqrt(),
        }
    }

    #[inline]
    fn function(self) -> Activation {
        match self {
            Self::Linear => Activation::Linear,
            Self::Erf => Activation::Erf,
        }
    }
}

/// The y with erf(y/√2) = `value`, by Newton's method on the logarithm of the tail.
pub(super) fn inverse_erf(value: f64) -> f64 {
    let tail = (0.5 * (1.0 - value.abs())).max(1e-17);
    let mut y = (-2.0 * libm::log(2.0 * tail)).sqrt();
    for _ in 0..6 {
        y += libm::log(normal_cdf(-y) / tail) * normal_cdf(-y) / normal_density(y);
    }
    y.copysign(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn erf_is_inverted_in_its_tails_too() {
        for y in [-5.0, -0.3, 0.0, 1e-3, 2.0] {
            assert!((inverse_erf(Activation::Erf.value(y)) - y).abs() < 1e-9, "{y}");
        }
    }

    #[test]
    fn slopes_are_derivatives() {
        for g in [Activation::Erf, Activation::Relu, Activation::Linear, Activation::Tanh] {
            for x in [-3.0, -0.4, 0.7, 2.5] {
                let difference = (g.value(x + 1e-5) - g.value(x - 1e-5)) / 2e-5;
                assert!((g.slope(x) - difference).abs() < 1e-9, "{g:?} at {x}");
            }
        }
        assert_eq!(Activation::Relu.slope(0.0), 0.0);
    }
}
