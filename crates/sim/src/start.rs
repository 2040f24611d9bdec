//! The networks before the first example, as coordinates in an orthonormal basis.

use ndarray::{Array2, array};
use orderpar_model::linalg::semidefinite_cholesky;
use orderpar_model::perceptron::Perceptron;
use orderpar_model::two_layer::Architecture;
use orderpar_model::{Dynamics, Model};

use crate::SimError;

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

/// A lower triangular matrix with a row for each vector of `branch`, teachers first, that has the
/// given overlaps.
pub(crate) fn coordinates(dynamics: &Dynamics, branch: usize) -> Result<Array2<f64>, SimError> {
    let gram = match &dynamics.model {
        Model::Perceptron(model) => array![[1.0, model.r], [model.r, model.q]],
        Model::TwoLayer(network) => match network.architecture {
            Architecture::Full => network.student.gram(&network.teacher.t),
            Architecture::Tree => {
                let unit = [branch, branch];
                let r = network.student.r[unit];
                array![[network.teacher.t[unit], r], [r, network.student.q[unit]]]
            }
        },
    };
    semidefinite_cholesky(&gram)
        .map_err(|_| SimError::Invalid("no vectors have the initial overlaps"))
}

/// The factor that turns standard normals of squared length `drawn` into a random student whose
/// expected length is `length`.
///
/// The self-estimated rule needs Q < 1, so a draw beyond that gets its expected length instead.
pub(crate) fn random_scale(dynamics: &Dynamics, size: usize, length: f64, drawn: f64) -> f64 {
    let needs_room = dynamics.perceptron().is_some_and(Perceptron::estimates_overlap);
    let size = size as f64;
    length / if needs_room && length * length * drawn >= size { drawn } else { size }.sqrt()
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
