//! The networks before the first example, as coordinates in an orthonormal basis.

use std::ops::Range;

use ndarray::{Array2, array, s};
use orderpar_math::linalg::{pivoted_cholesky, semidefinite_cholesky};
use orderpar_model::perceptron::Perceptron;
use orderpar_model::two_layer::{Architecture, FieldCovariance};
use orderpar_model::{Dynamics, Ensemble, Init, Model};

use crate::SimError;
use crate::wiring::Wiring;

const IMPOSSIBLE: SimError = SimError::Invalid("no vectors have the initial overlaps");

/// The components of one of the [`Wiring::parts`].
pub(crate) fn components(ensemble: &Ensemble, part: usize) -> Range<usize> {
    let mut ranges = ensemble.dynamics.spectrum().ranges(ensemble.size);
    ranges.swap_remove(part % ranges.len())
}

/// A lower triangular matrix with a row for each vector in one of the [`Wiring::parts`], teachers first.
/// Together the parts have the given overlaps. A random student has its whole length in each. An exact one that is
/// wide gets only as many columns as it needs, and is not triangular.
pub(crate) fn coordinates(
    Ensemble { dynamics, size, .. }: &Ensemble,
    part: usize,
) -> Result<Array2<f64>, SimError> {
    if let Some(network) =
        dynamics.two_layer().filter(|it| it.is_wide(*size) && dynamics.init == Init::Exact)
    {
        let vectors =
            pivoted_cholesky(&network.student.gram(&network.teacher.t), network.teachers());
        return (vectors.ncols() <= *size).then_some(vectors).ok_or(IMPOSSIBLE);
    }
    let (blocks, teachers) = (dynamics.spectrum().blocks(), Wiring::of(dynamics).teachers);
    if let Some((own, network)) =
        blocks[part % blocks.len()].overlaps.as_ref().zip(dynamics.two_layer())
    {
        let q = if dynamics.init == Init::Exact { &own.q } else { &network.student.q };
        return semidefinite_cholesky(&FieldCovariance { q: q.clone(), ..own.clone() }.gram())
            .map_err(|_| IMPOSSIBLE);
    }
    let (block, mut vectors) =
        (&blocks[part % blocks.len()], whole_coordinates(dynamics, part / blocks.len())?);
    vectors.slice_mut(s![.., ..teachers]).map_inplace(|it| *it *= block.teacher_share.sqrt());
    if dynamics.init == Init::Exact {
        vectors.slice_mut(s![.., teachers..]).map_inplace(|it| *it *= block.share.sqrt());
    }
    Ok(vectors)
}

/// Under a spectrum by component, turns the normals of teacher axis number `axis` into ±√t. Gaussian
/// components would make the teacher's share in each random by 100%.
pub(crate) fn weigh_components<'a>(
    dynamics: &Dynamics,
    axis: usize,
    normals: impl IntoIterator<Item = &'a mut f64>,
) {
    // The signs of two axes may coincide where the teacher has any weight. A trace of the normals then
    // still gives the later one a direction.
    let trace = if axis == 0 { 0.0 } else { 1e-9 };
    let shares = dynamics.spectrum().components().into_iter().flat_map(|it| &it.teacher_shares);
    for (normal, share) in normals.into_iter().zip(shares) {
        *normal = share.sqrt().copysign(*normal) + trace * *normal;
    }
}

fn whole_coordinates(dynamics: &Dynamics, branch: usize) -> Result<Array2<f64>, SimError> {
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
    semidefinite_cholesky(&gram).map_err(|_| IMPOSSIBLE)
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
