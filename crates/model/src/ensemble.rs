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

/// The examples on which each record measures ε_g, to check the formula that gives it from the overlaps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audit {
    /// Gaussian fields, where the formula is a quadrature: so many in the first runs, and at least so many
    /// in any.
    Fields(u64, u64),
    /// So many real inputs, where those are not Gaussian.
    Inputs(u64),
}

impl Audit {
    /// The examples for each record of `run`. The first runs are enough to find a fault of a quadrature, and
    /// a short run costs far less than its audit. Later ones take a falling number, which dilutes nothing.
    pub fn examples(self, run: u64) -> u64 {
        const FIRST_RUNS: u64 = 128;
        match self {
            Self::Fields(first, least) => (first * FIRST_RUNS / run.max(FIRST_RUNS)).max(least),
            Self::Inputs(examples) => examples,
        }
    }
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

    /// How the ε_g of each record is checked, unless it is a closed form that holds for these inputs, or is
    /// measured on real ones.
    ///
    /// The numbers are enough to show an error of a few percent in the mean of thirty runs. They add an
    /// eighth to the training at most, or else a third of a millisecond to a run.
    pub fn audit(&self) -> Option<Audit> {
        let (data, records) = (&self.dynamics.data, self.steps.len() as u64);
        if self.dynamics.spectrum().is_real() {
            return None;
        } else if data.inputs.is_isotropic() {
            let network = self.dynamics.two_layer()?;
            let audit = Audit::Fields((8192 / records).max(256), data.test_examples.max(8));
            let is_exact = network.has_closed_error() || network.has_polynomial_error();
            return (!is_exact).then_some(audit);
        }
        let in_all = (self.examples() / 8).max((1 << 19) / self.size.max(128) as u64);
        Some(Audit::Inputs(match data.test_examples {
            0 => (in_all / records).clamp(16, 2048),
            given => given,
        }))
    }

    /// The fresh inputs that each record goes through.
    pub fn test_examples(&self) -> u64 {
        match self.audit() {
            Some(Audit::Inputs(examples)) => examples,
            _ => self.dynamics.data.test_examples,
        }
    }

    /// The examples that each record goes through: the training set, and the test examples.
    pub fn reviewed(&self) -> u64 {
        self.set_size().unwrap_or(0) + self.test_examples()
    }

    /// The number of examples in one run.
    pub fn examples(&self) -> u64 {
        self.steps.last().copied().unwrap_or(0)
    }

    /// The number of values in a run's rows of [`Dynamics::recorded`], one row for each step.
    pub fn rows_length(&self) -> usize {
        self.steps.len() * self.dynamics.recorded().len()
    }

    /// The number of values that one run records: its rows, and then under an [`Audit`] the measured ε_g
    /// of each.
    pub fn run_length(&self) -> usize {
        self.rows_length() + self.audit().map_or(0, |_| self.steps.len())
    }
}
