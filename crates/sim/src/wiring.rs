//! Which units see which inputs.

use orderpar_model::two_layer::Architecture;
use orderpar_model::{Dynamics, Model};

/// Which units see which inputs. A tree is K branches with one unit of each network; anything else
/// is one branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Wiring {
    pub branches: usize,
    /// The teacher's units in a branch.
    pub teachers: usize,
    /// The student's units in a branch.
    pub students: usize,
    /// The momenta of a heavy ball: one for each student unit, or none.
    pub momenta: usize,
}

impl Wiring {
    pub fn of(dynamics: &Dynamics) -> Self {
        let Model::TwoLayer(network) = &dynamics.model else { return Self::square(1) };
        let (teachers, students) = (network.teachers(), network.students());
        let momenta = network.training.optimiser.friction().map_or(0, |_| students);
        match network.architecture {
            Architecture::Tree => Self { branches: students, ..Self::square(1) },
            Architecture::Full => Self { branches: 1, teachers, students, momenta },
        }
    }

    /// One branch, with so many `units` in each network.
    pub const fn square(units: usize) -> Self {
        Self { branches: 1, teachers: units, students: units, momenta: 0 }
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
