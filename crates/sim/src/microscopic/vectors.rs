//! Dense initial vectors, in a random orientation.

use orderpar_model::{Ensemble, Init};

use super::kernels::{self, Octet};
use crate::SimError;
use crate::random::{Chunk, Generator, Purpose};
use crate::simd::{Level, dispatch};
use crate::start::{coordinates, random_scale};
use crate::wiring::Wiring;

/// The vectors of one branch, teachers first. The teachers do not depend on the student.
pub(super) fn initial_vectors(
    ensemble: &Ensemble,
    run: u64,
    branch: usize,
    level: Level,
) -> Result<Vec<Vec<Octet>>, SimError> {
    let (dynamics, size) = (&ensemble.dynamics, ensemble.size);
    let wiring = Wiring::of(dynamics);
    let coordinates = coordinates(dynamics, branch)?;
    let mut generator = Generator::new(ensemble, run, Purpose::Start(branch));
    let mut vectors: Vec<_> =
        (0..wiring.vectors()).map(|_| gaussian_vector(&mut generator, size, level)).collect();

    let exact = if dynamics.init == Init::Exact { wiring.vectors() } else { wiring.teachers };
    orthonormalise(&mut vectors[..exact], level);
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

fn gaussian_vector(generator: &mut Generator, size: usize, level: Level) -> Vec<Octet> {
    let mut chunks = vec![Chunk::default(); size.div_ceil(crate::random::CHUNK)];
    generator.fill_normal(level, &mut chunks);
    let normals = chunks.iter().flat_map(|chunk| chunk.0.as_chunks::<8>().0);
    let mut vector: Vec<_> =
        normals.take(size.div_ceil(8)).map(|normals| Octet(normals.map(f64::from))).collect();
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

fn dot(level: Level, first: &[Octet], second: &[Octet]) -> f64 {
    dispatch!(level, simd => kernels::dot(simd, first, second))
}

fn add_scaled(level: Level, target: &mut [Octet], factor: f64, source: &[Octet]) {
    dispatch!(level, simd => kernels::add_scaled(simd, target, factor, source));
}

fn scale(vector: &mut [Octet], factor: f64) {
    vector.iter_mut().flat_map(|octet| &mut octet.0).for_each(|weight| *weight *= factor);
}
