//! Where the examples come from.

/// The inputs of a problem.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Data {
    /// The law of each input component.
    pub inputs: Inputs,
    /// p/N, if each example is drawn with replacement from a fixed set of p. Each run has its own
    /// set, whose label noise is drawn once. The noise levels are then constant, and there are
    /// neither queries nor drift.
    pub training_set: Option<f64>,
    /// The fresh examples on which each record measures ε_g, or zero.
    pub test_examples: u64,
}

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

impl Data {
    /// Whether every example is new, and so independent of the weights.
    pub fn is_fresh(&self) -> bool {
        self.training_set.is_none()
    }

    /// p at N = `size`, if there is a training set.
    pub fn set_size(&self, size: usize) -> Option<u64> {
        self.training_set.map(|ratio| ((ratio * size as f64 + 0.5) as u64).max(1))
    }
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
