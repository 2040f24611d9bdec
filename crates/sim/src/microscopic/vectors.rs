//! Whole vectors in double precision: their algebra, and a start in a random orientation.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use orderpar_math::lanes::{Pack, Real};
use orderpar_model::{Ensemble, Init};

use super::line::{Octet, widened};
use crate::SimError;
use crate::random::{Chunk, Generator, Purpose};
use crate::simd::{Level, dispatch};
use crate::start::{components, coordinates, random_scale, weigh_components};
use crate::wiring::Wiring;

/// A vector, padded with zeros to whole octets.
pub(super) type Vector = Vec<Octet>;

pub(super) fn entries(vector: &[Octet]) -> impl Iterator<Item = f64> {
    vector.iter().flat_map(|octet| octet.0)
}

pub(super) fn entries_mut(vector: &mut [Octet]) -> impl Iterator<Item = &mut f64> {
    vector.iter_mut().flat_map(|octet| &mut octet.0)
}

/// Copies the vector of one block into its `place` in the `whole`.
pub(super) fn insert(whole: &mut [Octet], place: Range<usize>, part: &[Octet]) {
    place.zip(entries(part)).for_each(|(index, value)| whole[index / 8].0[index % 8] = value);
}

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
        (Generator::new(ensemble, run, Purpose::Start(part)), components(ensemble, part).len());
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

pub(super) fn gaussian_vector(generator: &mut Generator, size: usize, level: Level) -> Vec<Octet> {
    let mut chunks = vec![Chunk::default(); size.div_ceil(crate::random::CHUNK)];
    generator.fill_normal(level, &mut chunks[..]);
    let mut vector =
        widened(level, chunks.iter().flat_map(|chunk| chunk.0.as_chunks().0), size.div_ceil(8));
    if let Some(last) = vector.get_mut(size / 8) {
        last.0[size % 8..].fill(0.0);
    }
    vector
}

/// Gram–Schmidt. Where a vector loses most of its length, a second round removes the round-off.
fn orthonormalise(vectors: &mut [Vec<Octet>], level: Level) {
    for index in 0..vectors.len() {
        let (basis, rest) = vectors.split_at_mut(index);
        let vector = &mut rest[0];
        let mut square = dot(level, vector, vector);
        for _ in 0..2 {
            for direction in basis.iter() {
                let overlap = dot(level, vector, direction);
                add_scaled(level, vector, -overlap, direction);
            }
            let before = std::mem::replace(&mut square, dot(level, vector, vector));
            if square > 0.5 * before {
                break;
            }
        }
        scale(vector, 1.0 / square.sqrt());
    }
}

pub(super) fn dot(level: Level, first: &[Octet], second: &[Octet]) -> f64 {
    dispatch!(level, simd => {
        let mut total = f64x8::splat(simd, 0.0);
        for (a, b) in first.iter().zip(second) {
            total += f64x8::simd_from(simd, a.0) * f64x8::simd_from(simd, b.0);
        }
        total.reduce_sum()
    })
}

/// |`vector` − `factor` · `direction`|², from the difference itself.
pub(super) fn squared_distance(
    level: Level,
    vector: &[Octet],
    factor: f64,
    direction: &[Octet],
) -> f64 {
    dispatch!(level, simd => {
        let mut total = f64x8::splat(simd, 0.0);
        for (a, b) in vector.iter().zip(direction) {
            let difference = f64x8::simd_from(simd, a.0) - f64x8::simd_from(simd, b.0) * factor;
            total += difference * difference;
        }
        total.reduce_sum()
    })
}

/// `target` += `factor` · `source`.
pub(super) fn add_scaled(level: Level, target: &mut [Octet], factor: f64, source: &[Octet]) {
    dispatch!(level, simd => for (a, b) in target.iter_mut().zip(source) {
        a.0 = *(f64x8::simd_from(simd, a.0) + f64x8::simd_from(simd, b.0) * factor);
    });
}

/// Zeroes the components that have all but decayed.
pub(super) fn drop_negligible(level: Level, vector: &mut [Octet]) {
    dispatch!(level, simd => for octet in vector {
        crate::rules::drop_negligible(Pack::<f64x8<_>>::load(simd, &octet.0)).store(&mut octet.0);
    });
}

pub(super) fn scale(vector: &mut [Octet], factor: f64) {
    vector.iter_mut().for_each(|octet| octet.0 = octet.0.map(|weight| weight * factor));
}
