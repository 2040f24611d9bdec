//! Which units see which inputs.

use orderpar_model::two_layer::Architecture;
use orderpar_model::{Dynamics, Model};

/// A tree is K branches with one unit of each network; anything else is one branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Wiring {
    pub branches: usize,
    /// The teacher's units in a branch.
    pub teachers: usize,
    /// The student's units in a branch.
    pub students: usize,
    /// The student's extra vectors, such as momenta.
    pub extras: usize,
    /// Whether the optimiser adds the vectors of different units to each other.
    pub mixes: bool,
    /// The blocks of a spectrum, into which a single branch is cut.
    pub blocks: usize,
    /// The student's second layers.
    pub heads: usize,
    /// Whether there is a spectrum, a choice of sources or a drift of two layers.
    pub has_structure: bool,
}

impl Wiring {
    pub fn of(dynamics: &Dynamics) -> Self {
        let Model::TwoLayer(network) = &dynamics.model else { return Self::square(1) };
        let (teachers, students) = (network.teachers(), network.students());
        let optimiser = network.training.optimiser;
        match network.architecture {
            Architecture::Tree => Self { branches: students, ..Self::square(1) },
            Architecture::Full => Self {
                branches: 1,
                teachers,
                students,
                extras: optimiser.moving_vectors(students) - students,
                mixes: !optimiser.follows_gradient(),
                blocks: network.spectrum.blocks().len(),
                heads: network.sources.heads(),
                has_structure: network.has_structure(),
            },
        }
    }

    /// Whether the pushes of the reduced engine are pooled before they make a step.
    pub fn pools(self, batch: u64) -> bool {
        !self.mixes && (batch > 1 || self.extras > 0)
    }

    /// One branch, with so many `units` in each network.
    pub const fn square(units: usize) -> Self {
        Self {
            branches: 1,
            teachers: units,
            students: units,
            extras: 0,
            mixes: false,
            blocks: 1,
            heads: 1,
            has_structure: false,
        }
    }

    /// The sets of inputs in which the vectors have overlaps of their own: branches or blocks.
    #[inline(always)]
    pub fn parts(self) -> usize {
        self.branches * self.blocks
    }

    /// The student's vectors with the extra ones, in a branch.
    #[inline(always)]
    pub fn moving(self) -> usize {
        self.students + self.extras
    }

    /// The directions that all vectors of a branch can span.
    #[inline(always)]
    pub fn axes(self) -> usize {
        self.teachers + self.moving()
    }

    /// The weight vectors in a branch.
    #[inline(always)]
    pub fn vectors(self) -> usize {
        self.teachers + self.students
    }
}
