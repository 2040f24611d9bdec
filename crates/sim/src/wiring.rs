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
}

impl Wiring {
    pub fn of(dynamics: &Dynamics) -> Self {
        match &dynamics.model {
            Model::Perceptron(_) => Self { branches: 1, teachers: 1, students: 1 },
            Model::TwoLayer(network) => match network.architecture {
                Architecture::Tree => {
                    Self { branches: network.students(), teachers: 1, students: 1 }
                }
                Architecture::Full => {
                    Self { branches: 1, teachers: network.teachers(), students: network.students() }
                }
            },
        }
    }

    /// The vectors in a branch.
    pub fn vectors(self) -> usize {
        self.teachers + self.students
    }
}
