//! Which random stream serves what.

use orderpar_kernels::random::Generator;
use orderpar_model::Ensemble;

/// What a stream is for. Each use has its own, so that noise, drift or another start never
/// changes the examples that a run sees.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Purpose {
    /// The initial vectors of this branch.
    Start(usize),
    /// The inputs of this branch, or the rows that are picked.
    Inputs(usize),
    /// The noise on the labels or, with a training set, the order of its examples.
    Labels,
    /// The teacher's random walk.
    Drift,
    /// The cluster or task of each example.
    Sources,
    /// The random walk of one teacher axis in one block.
    Turn(usize),
    /// The Gaussian fields that check a quadrature of ε_g.
    Audit,
    /// F and the teacher of a latent source, and then its test examples.
    Latent,
}

impl Purpose {
    /// The stream that follows from the ensemble's seed and N, the run's index and this purpose.
    pub fn stream(self, ensemble: &Ensemble, run: u64) -> Generator {
        let number = match self {
            Self::Labels => 0,
            Self::Drift => 1,
            Self::Start(branch) => 2 + 2 * branch as u64,
            Self::Inputs(branch) => 3 + 2 * branch as u64,
            // Beyond those of any tree.
            Self::Sources => 1 << 40,
            Self::Turn(axis) => (1 << 40) + 1 + axis as u64,
            Self::Audit => 1 << 41,
            Self::Latent => 1 << 42,
        };
        Generator::new(ensemble.seed, ensemble.size as u64, run, number)
    }
}
