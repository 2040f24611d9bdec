//! The laws from which the components of an input are drawn.

/// The law of an input component. Each has mean zero and unit variance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Inputs {
    /// Standard normal.
    Gaussian,
    /// ±1.
    Binary,
    /// Uniform on (−√3, √3).
    Uniform,
}

impl Inputs {
    /// The mean of a component's fourth power.
    pub fn kurtosis(self) -> f64 {
        match self {
            Self::Gaussian => 3.0,
            Self::Binary => 1.0,
            Self::Uniform => 1.8,
        }
    }

    /// Whether the inputs look the same in every direction at finite N, so that the fields are
    /// exactly Gaussian.
    pub fn is_isotropic(self) -> bool {
        match self {
            Self::Gaussian => true,
            Self::Binary | Self::Uniform => false,
        }
    }
}
