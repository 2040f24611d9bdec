//! The vectors before the first example, in a random orientation.

use ndarray::{Array1, Array2, ArrayView1};
use orderpar_kernels::line::Octet;
use orderpar_kernels::simd::Level;
use orderpar_kernels::vectors::{
    Vector, add_scaled, dot, entries, entries_mut, gaussian_vector, insert, orthonormalise, scale,
};
use orderpar_model::{Ensemble, Init};

use crate::SimError;
use crate::start::{components, coordinates, random_scale, weigh_components};
use crate::streams::Purpose;
use crate::wiring::Wiring;

/// The vectors of one branch, teachers first. The teachers do not depend on the student.
pub(super) fn initial_vectors(
    ensemble: &Ensemble,
    (run, image): (u64, Option<&Array2<f64>>),
    branch: usize,
    level: Level,
) -> Result<Vec<Vector>, SimError> {
    let wiring = Wiring::of(&ensemble.dynamics);
    if wiring.blocks == 1 {
        let vectors = part_vectors(ensemble, (run, image), branch, level)?;
        let Some(rows) = ensemble.dynamics.spectrum().rows() else { return Ok(vectors) };
        // They were built in the basis of the rows' modes.
        let turned = |vector: &Vector| {
            let mut sum = Array1::zeros(ensemble.size);
            entries(vector)
                .zip(rows.modes.rows())
                .for_each(|(share, mode)| sum.scaled_add(share, &mode));
            padded(sum.view())
        };
        return Ok(vectors.iter().map(turned).collect());
    }
    let mut vectors = vec![vec![Octet::default(); ensemble.size.div_ceil(8)]; wiring.vectors()];
    for block in 0..wiring.blocks {
        for (whole, part) in
            vectors.iter_mut().zip(part_vectors(ensemble, (run, None), block, level)?)
        {
            insert(whole, components(ensemble, block), &part);
        }
    }
    Ok(vectors)
}

/// The first `count` Gaussian vectors of one part, of which the first `exact` are made orthonormal. The axes of a
/// latent teacher's `image` take the place of the first.
pub(super) fn axes(
    ensemble: &Ensemble,
    (run, image): (u64, Option<&Array2<f64>>),
    part: usize,
    (exact, count): (usize, usize),
    level: Level,
) -> Vec<Vector> {
    let (mut generator, size) =
        (Purpose::Start(part).stream(ensemble, run), components(ensemble, part).len());
    let mut vectors: Vec<_> =
        (0..count).map(|_| gaussian_vector(&mut generator, size, level)).collect();
    for axis in 0..Wiring::of(&ensemble.dynamics).teachers {
        weigh_components(&ensemble.dynamics, axis, entries_mut(&mut vectors[axis]));
    }
    vectors
        .iter_mut()
        .zip(image.iter().flat_map(|axes| axes.rows()))
        .for_each(|(vector, axis)| *vector = padded(axis));
    orthonormalise(&mut vectors[..exact], level);
    vectors
}

fn padded(components: ArrayView1<f64>) -> Vector {
    let mut vector = vec![Octet::default(); components.len().div_ceil(8)];
    entries_mut(&mut vector).zip(components).for_each(|(entry, component)| *entry = *component);
    vector
}

fn part_vectors(
    ensemble: &Ensemble,
    origin: (u64, Option<&Array2<f64>>),
    part: usize,
    level: Level,
) -> Result<Vec<Vector>, SimError> {
    let (dynamics, size) = (&ensemble.dynamics, ensemble.size);
    let (wiring, coordinates) = (Wiring::of(dynamics), coordinates(ensemble, part)?);
    let exact = if dynamics.init == Init::Exact { coordinates.ncols() } else { wiring.teachers };
    let drawn = axes(ensemble, origin, part, (exact, coordinates.ncols()), level);
    let vector = |(index, own): (usize, ArrayView1<f64>)| {
        let (mut vector, length) =
            (drawn[index.min(drawn.len() - 1)].clone(), own.get(index).copied().unwrap_or(0.0));
        if index >= wiring.teachers && dynamics.init == Init::Random {
            let square = dot(level, &vector, &vector);
            scale(&mut vector, random_scale(dynamics, size, length, square));
            return vector;
        }
        scale(&mut vector, length);
        for (axis, &coordinate) in own.iter().enumerate().filter(|it| it.0 != index && *it.1 != 0.0)
        {
            add_scaled(level, &mut vector, coordinate, &drawn[axis]);
        }
        vector
    };
    Ok(coordinates.outer_iter().enumerate().map(vector).collect())
}
