//! What a student descends.

use orderpar_math::lanes::Real;

/// The cost of an output, given the label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// ½ (label − output)².
    Square,
}

impl Loss {
    /// The loss itself.
    #[inline(always)]
    pub fn value<R: Real>(self, output: R, label: R) -> R {
        self.weighted(output.constant(1.0), output, label)
    }

    /// `weight` times the loss, as a term of an average.
    #[inline(always)]
    pub fn weighted<R: Real>(self, weight: R, output: R, label: R) -> R {
        match self {
            Self::Square => weight * 0.5 * (label - output) * (label - output),
        }
    }

    /// Minus its slope in the output.
    #[inline(always)]
    pub fn descent<R: Real>(self, output: R, label: R) -> R {
        match self {
            Self::Square => label - output,
        }
    }

    /// What Gaussian noise on the label adds to its mean.
    pub fn of_noise(self, noise_std: f64) -> f64 {
        match self {
            Self::Square => 0.5 * noise_std * noise_std,
        }
    }

    /// Whether it is quadratic, so that its averages are sums over a few fields at a time.
    pub fn is_quadratic(self) -> bool {
        match self {
            Self::Square => true,
        }
    }
}
