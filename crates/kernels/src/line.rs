//! The unit in which vectors are held.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::simd::{Level, dispatch};

/// A cache line of weights or of partial sums.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(align(64))]
pub struct Line<T, const LENGTH: usize>(pub [T; LENGTH]);

impl<T: Default + Copy, const LENGTH: usize> Default for Line<T, LENGTH> {
    fn default() -> Self {
        Self([T::default(); LENGTH])
    }
}

/// Eight components of a vector in double precision.
pub type Octet = Line<f64, 8>;

/// The first `count` octets of some `lines`, which hold at least as many, in double precision.
pub fn widened<'a>(
    level: Level,
    lines: impl Iterator<Item = &'a [f32; 16]>,
    count: usize,
) -> Vec<Octet> {
    let mut octets = vec![Octet::default(); count.next_multiple_of(2)];
    let pairs = octets.as_chunks_mut().0.iter_mut().zip(lines);
    dispatch!(level, simd => for ([first, second], line) in pairs {
        let (low, high) = f32x16::load_array_ref(simd, line).widen();
        (first.0, second.0) = (*low, *high);
    });
    octets.truncate(count);
    octets
}
