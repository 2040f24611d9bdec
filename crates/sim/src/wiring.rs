//! What an engine must provide for: which units see which inputs, and what else is random or changes.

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

/// Whether the teacher moves.
pub(crate) fn has_drift(dynamics: &Dynamics) -> bool {
    dynamics.perceptron().is_some_and(|model| !model.drift.is_zero())
}

/// Whether a label can differ from the teacher's output.
pub(crate) fn has_noise(dynamics: &Dynamics) -> bool {
    match &dynamics.model {
        Model::Perceptron(model) => {
            !model.flip_probability.is_zero() || model.weight_overlap.constant() != Some(1.0)
        }
        Model::TwoLayer(network) => !network.teacher.noise_std.is_zero(),
    }
}

/// Whether any rate, decay or noise level changes with α.
pub(crate) fn varies(dynamics: &Dynamics) -> bool {
    dynamics.schedules().iter().any(|(_, schedule)| schedule.constant().is_none())
}
