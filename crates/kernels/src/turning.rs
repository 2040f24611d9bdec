//! Orthonormal axes that turn at random, as those of a drifting teacher do at every example.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};

use crate::line::Octet;
use crate::simd::{Level, dispatch};
use crate::vectors::Vector;

/// Four sums hide the latency of each other's additions.
#[inline(always)]
fn product<S: Simd, A>(
    simd: S,
    (first, entries): (&[A], impl Fn(&A) -> [f64; 8]),
    second: &[[f64; 8]],
) -> f64 {
    let (mut sums, (first, second)) = (
        [f64x8::splat(simd, 0.0); 4],
        (first.as_chunks::<4>(), second[..first.len()].as_chunks::<4>()),
    );
    for (a, b) in first.0.iter().zip(second.0) {
        for index in 0..4 {
            sums[index] +=
                f64x8::load_array(simd, entries(&a[index])) * f64x8::load_array(simd, b[index]);
        }
    }
    for (a, b) in first.1.iter().zip(second.1) {
        sums[0] += f64x8::load_array(simd, entries(a)) * f64x8::load_array(simd, *b);
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}

/// The scalar product of an `axis` and the first of some `components`, which also cover its padding.
pub fn overlap(level: Level, axis: &[Octet], components: &[f64]) -> f64 {
    dispatch!(level, simd => product(simd, (axis, |octet| octet.0), components.as_chunks().0))
}

/// Copies `lines`, each of a multiple of sixteen numbers, into the first of the `components`.
pub fn widen<'a>(level: Level, lines: impl Iterator<Item = &'a [f32]>, components: &mut [f64]) {
    let mut targets = components.as_chunks_mut::<16>().0.iter_mut();
    dispatch!(level, simd => for line in lines {
        for (narrow, wide) in line.as_chunks().0.iter().zip(&mut targets) {
            let (low, high) = f32x16::load_array_ref(simd, narrow).widen();
            low.store_slice(&mut wide[..8]);
            high.store_slice(&mut wide[8..]);
        }
    });
}

/// Turns axis `n` by an angle, towards the part of `direction` that is orthogonal to all the `axes`. That must be
/// padded with zeros as they are, and is used up.
pub fn turn(
    level: Level,
    axes: &mut [Vector],
    n: usize,
    direction: &mut [f64],
    (cosine, sine): (f64, f64),
) {
    let count = axes[n].len();
    let direction = &mut direction.as_chunks_mut::<8>().0[..count];
    dispatch!(level, simd => {
        for axis in axes.iter() {
            let overlap = product(simd, (axis, |octet| octet.0), direction);
            for (own, axis) in direction.iter_mut().zip(axis) {
                *own = *(f64x8::load_array(simd, *own) - f64x8::load_array(simd, axis.0) * overlap);
            }
        }
        let share = sine / product(simd, (direction, |octet| *octet), direction).sqrt();
        for (axis, towards) in axes[n].iter_mut().zip(&*direction) {
            axis.0 = *(f64x8::load_array(simd, axis.0) * cosine + f64x8::load_array(simd, *towards) * share);
        }
    });
}
