//! The description of a set of independent runs.

use std::sync::Arc;

use crate::Dynamics;

/// How a finite network is simulated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Train real N-vectors.
    Microscopic,
    /// Follow the exact finite-N Markov chain of the overlaps.
    Reduced,
    /// Train real N-vectors as a textbook would, to check the other two.
    Plain,
}

/// The arithmetic of the microscopic engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Precision {
    /// Single precision over masters in double, wherever its floor cannot show.
    Auto,
    /// Double precision throughout.
    Double,
}

/// All that a run depends on besides its index.
#[derive(Debug, Clone, PartialEq)]
pub struct Ensemble {
    /// How the networks learn.
    pub dynamics: Arc<Dynamics>,
    /// How they are simulated.
    pub engine: Engine,
    /// In what arithmetic.
    pub precision: Precision,
    /// The input dimension N; in a tree, that of one branch.
    pub size: usize,
    /// The root of every random stream.
    pub seed: u64,
    /// The numbers of examples after which a run records: strictly increasing, from zero.
    pub steps: Vec<u64>,
}

impl Ensemble {
    /// The α of each record.
    pub fn alphas(&self) -> Vec<f64> {
        self.steps.iter().map(|&steps| steps as f64 / self.size as f64).collect()
    }

    /// p, if the runs learn from a training set.
    pub fn set_size(&self) -> Option<u64> {
        self.dynamics.data.set_size(self.size)
    }

    /// The examples that each record goes through: the training set, and the test examples.
    pub fn reviewed(&self) -> u64 {
        self.set_size().unwrap_or(0) + self.dynamics.data.test_examples
    }

    /// The number of examples in one run.
    pub fn examples(&self) -> u64 {
        self.steps.last().copied().unwrap_or(0)
    }

    /// The number of values that one run records: a row of [`Dynamics::recorded`] for each step.
    pub fn run_length(&self) -> usize {
        self.steps.len() * self.dynamics.recorded().len()
    }
}
