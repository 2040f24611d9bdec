//! Whole vectors in double precision.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use orderpar_math::lanes::{Pack, Real};

use crate::line::{Octet, widened};
use crate::random::{Chunk, Generator};
use crate::simd::{Level, dispatch};

/// A vector, padded with zeros to whole octets.
pub type Vector = Vec<Octet>;

/// The components, with the padding.
pub fn entries(vector: &[Octet]) -> impl Iterator<Item = f64> {
    vector.iter().flat_map(|octet| octet.0)
}

/// The components of a `vector`, to change them.
pub fn entries_mut(vector: &mut [Octet]) -> impl Iterator<Item = &mut f64> {
    vector.iter_mut().flat_map(|octet| &mut octet.0)
}

/// Copies the vector of one block into its `place` in the `whole`.
pub fn insert(whole: &mut [Octet], place: Range<usize>, part: &[Octet]) {
    place.zip(entries(part)).for_each(|(index, value)| whole[index / 8].0[index % 8] = value);
}

/// `size` standard normals.
pub fn gaussian_vector(generator: &mut Generator, size: usize, level: Level) -> Vec<Octet> {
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
pub fn orthonormalise(vectors: &mut [Vec<Octet>], level: Level) {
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

/// The scalar product.
pub fn dot(level: Level, first: &[Octet], second: &[Octet]) -> f64 {
    dispatch!(level, simd => {
        let mut total = f64x8::splat(simd, 0.0);
        for (a, b) in first.iter().zip(second) {
            total += f64x8::simd_from(simd, a.0) * f64x8::simd_from(simd, b.0);
        }
        total.reduce_sum()
    })
}

/// |`vector` − `factor` · `direction`|², from the difference itself.
pub(crate) fn squared_distance(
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
pub fn add_scaled(level: Level, target: &mut [Octet], factor: f64, source: &[Octet]) {
    dispatch!(level, simd => for (a, b) in target.iter_mut().zip(source) {
        a.0 = *(f64x8::simd_from(simd, a.0) + f64x8::simd_from(simd, b.0) * factor);
    });
}

/// Zero in place of a weight that has all but decayed, long before it would become denormal and
/// slow the CPU down.
#[inline(always)]
pub fn drop_negligible<R: Real>(weight: R) -> R {
    weight.unless(weight.abs().below(1e-100))
}

/// Zeroes the components that have all but decayed.
pub(crate) fn drop_all_negligible(level: Level, vector: &mut [Octet]) {
    dispatch!(level, simd => for octet in vector {
        drop_negligible(Pack::<f64x8<_>>::load(simd, &octet.0)).store(&mut octet.0);
    });
}

/// `vector` *= `factor`.
#[inline(always)]
pub fn scale(vector: &mut [Octet], factor: f64) {
    vector.iter_mut().for_each(|octet| octet.0 = octet.0.map(|weight| weight * factor));
}
