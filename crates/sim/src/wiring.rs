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
    /// The momenta of a heavy ball: one for each student unit, or none.
    pub momenta: usize,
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
        let momenta = network.training.optimiser.friction().map_or(0, |_| students);
        match network.architecture {
            Architecture::Tree => Self { branches: students, ..Self::square(1) },
            Architecture::Full => Self {
                branches: 1,
                teachers,
                students,
                momenta,
                blocks: network.spectrum.blocks().len(),
                heads: network.sources.heads(),
                has_structure: network.has_structure(),
            },
        }
    }

    /// The same for the reduced engine, where the momenta of any optimiser have axes of their own.
    pub fn of_chain(dynamics: &Dynamics) -> Self {
        let wiring = Self::of(dynamics);
        let has_momentum =
            dynamics.two_layer().is_some_and(|it| it.training.optimiser.has_momentum());
        Self { momenta: if has_momentum { wiring.students } else { 0 }, ..wiring }
    }

    /// One branch, with so many `units` in each network.
    pub const fn square(units: usize) -> Self {
        Self {
            branches: 1,
            teachers: units,
            students: units,
            momenta: 0,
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

    /// The student's vectors and their momenta, in a branch.
    #[inline(always)]
    pub fn moving(self) -> usize {
        self.students + self.momenta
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
