//! Which units see which inputs.

use orderpar_kernels::block::SLOTS;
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
    /// The averages of its units, if they are kept.
    pub averages: usize,
    /// Whether the optimiser adds the vectors of different units to each other.
    pub mixes: bool,
    /// The blocks of a spectrum, into which a single branch is cut.
    pub blocks: usize,
    /// The entries of w, in all heads and branches.
    pub weights: usize,
    /// The pushes of one example in all branches, with the mixings of a typed model.
    pub pushes: usize,
    /// The inputs of one example.
    pub tokens: usize,
    /// Whether the user has typed the whole model.
    pub is_typed: bool,
    /// Whether there is a spectrum, a choice of sources or a drift of two layers.
    pub has_structure: bool,
}

impl Wiring {
    pub fn of(dynamics: &Dynamics) -> Self {
        let Model::TwoLayer(network) = &dynamics.model else { return Self::square(1) };
        let (teachers, students) = (network.teachers(), network.students());
        let (optimiser, averaged) =
            (network.training.optimiser, usize::from(network.average.is_some()));
        match network.architecture {
            Architecture::Tree => Self {
                branches: students,
                averages: averaged,
                weights: students,
                pushes: students,
                ..Self::square(1)
            },
            Architecture::Full => Self {
                branches: 1,
                teachers,
                students,
                extras: optimiser.moving_vectors(students) - students,
                averages: averaged * students,
                mixes: !optimiser.follows_gradient(),
                blocks: network.spectrum.blocks().len(),
                weights: network.student.w.len(),
                pushes: network.moved_units().len(),
                tokens: network.tokens(),
                is_typed: network.typed.is_some(),
                has_structure: network.has_structure(),
            },
        }
    }

    /// Whether the pushes of the reduced engine are pooled before they make a step.
    pub fn pools(self, batch: u64) -> bool {
        !self.mixes && (batch > 1 || self.extras > 0 || self.has_further_pushes())
    }

    /// Whether an example does more than push each unit along one input.
    pub fn has_further_pushes(self) -> bool {
        self.pushes > self.branches * self.students
    }

    /// The slots of the microscopic engine's blocks that the tokens of one example take.
    pub fn slots(self) -> usize {
        if self.tokens <= SLOTS / 2 { self.tokens } else { self.tokens.next_multiple_of(SLOTS) }
    }

    /// The examples that begin in each such block.
    pub fn examples_per_block(self) -> usize {
        SLOTS.div_ceil(self.slots())
    }

    /// One branch, with so many `units` in each network.
    pub const fn square(units: usize) -> Self {
        Self {
            branches: 1,
            teachers: units,
            students: units,
            extras: 0,
            averages: 0,
            mixes: false,
            blocks: 1,
            weights: units,
            pushes: units,
            tokens: 1,
            is_typed: false,
            has_structure: false,
        }
    }

    /// The sets of inputs in which the vectors have overlaps of their own: branches or blocks.
    #[inline(always)]
    pub fn parts(self) -> usize {
        self.branches * self.blocks
    }

    /// The student's vectors with the extra ones and then the averages, in a branch.
    #[inline(always)]
    pub const fn moving(self) -> usize {
        self.students + self.extras + self.averages
    }

    /// The directions that all vectors of a branch can span.
    #[inline(always)]
    pub const fn axes(self) -> usize {
        self.teachers + self.moving()
    }

    /// The weight vectors in a branch.
    #[inline(always)]
    pub fn vectors(self) -> usize {
        self.teachers + self.students
    }
}
