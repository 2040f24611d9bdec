//! Where the examples come from.

pub use orderpar_math::law::Inputs;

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
