//! The vectors before the first example, in a random orientation.

use orderpar_kernels::line::Octet;
use orderpar_kernels::simd::Level;
use orderpar_kernels::vectors::{
    Vector, add_scaled, dot, entries_mut, gaussian_vector, insert, orthonormalise, scale,
};
use orderpar_model::{Ensemble, Init};

use crate::SimError;
use crate::start::{components, coordinates, random_scale, weigh_components};
use crate::streams::Purpose;
use crate::wiring::Wiring;

/// The vectors of one branch, teachers first. The teachers do not depend on the student.
pub(super) fn initial_vectors(
    ensemble: &Ensemble,
    run: u64,
    branch: usize,
    level: Level,
) -> Result<Vec<Vector>, SimError> {
    let wiring = Wiring::of(&ensemble.dynamics);
    if wiring.blocks == 1 {
        return part_vectors(ensemble, run, branch, level);
    }
    let mut vectors = vec![vec![Octet::default(); ensemble.size.div_ceil(8)]; wiring.vectors()];
    for block in 0..wiring.blocks {
        for (whole, part) in vectors.iter_mut().zip(part_vectors(ensemble, run, block, level)?) {
            insert(whole, components(ensemble, block), &part);
        }
    }
    Ok(vectors)
}

/// The first `count` Gaussian vectors of one part, of which the first `exact` are made orthonormal.
pub(super) fn axes(
    ensemble: &Ensemble,
    run: u64,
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
    orthonormalise(&mut vectors[..exact], level);
    vectors
}

fn part_vectors(
    ensemble: &Ensemble,
    run: u64,
    part: usize,
    level: Level,
) -> Result<Vec<Vector>, SimError> {
    let (dynamics, size) = (&ensemble.dynamics, ensemble.size);
    let (wiring, coordinates) = (Wiring::of(dynamics), coordinates(dynamics, part)?);
    let exact = if dynamics.init == Init::Exact { wiring.vectors() } else { wiring.teachers };
    let mut vectors = axes(ensemble, run, part, (exact, wiring.vectors()), level);

    // From the last down, so that each finds the basis vectors before it unchanged.
    for index in (0..vectors.len()).rev() {
        let (basis, rest) = vectors.split_at_mut(index);
        let (vector, length) = (&mut rest[0], coordinates[[index, index]]);
        if index >= exact {
            let drawn = dot(level, vector, vector);
            scale(vector, random_scale(dynamics, size, length, drawn));
            continue;
        }
        scale(vector, length);
        for (direction, &coordinate) in basis.iter().zip(coordinates.row(index)) {
            add_scaled(level, vector, coordinate, direction);
        }
    }
    Ok(vectors)
}
