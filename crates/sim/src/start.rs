//! The networks before the first example, as coordinates in an orthonormal basis.

use ndarray::{Array2, array};
use orderpar_math::linalg::semidefinite_cholesky;
use orderpar_model::perceptron::Perceptron;
use orderpar_model::two_layer::Architecture;
use orderpar_model::{Dynamics, Model};

use crate::SimError;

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
