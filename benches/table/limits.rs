//! What one core of this machine can do at most.

use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::timing::seconds;

/// Enough independent operations to keep every unit of the core busy.
const CHAINS: usize = 12;

/// The seconds for one fused multiply-add of `f32`, from registers.
pub fn multiply_add() -> f64 {
    let (rounds, mut lanes) = (200_000, 0);
    let elapsed = seconds(|| lanes = dispatch!(Level::new(), simd => spin(simd, rounds)));
    elapsed / (rounds * CHAINS * lanes) as f64
}

#[inline(always)]
fn spin<S: Simd>(simd: S, rounds: usize) -> usize {
    let half = black_box(S::f32s::splat(simd, 0.5));
    let mut chains = black_box([half; CHAINS]);
    for _ in 0..rounds {
        for chain in &mut chains {
            *chain = chain.mul_add(half, half);
        }
    }
    black_box(chains);
    S::f32s::LEN
}

/// The seconds to read one byte, when a buffer of `bytes` is read again and again.
pub fn read(bytes: usize) -> f64 {
    let (buffer, passes) = (vec![1_u64; bytes / 8], 1 + 20_000_000 / bytes);
    let sum = |words: &[u64]| dispatch!(Level::new(), _simd => words.iter().fold(0, |sum, word| sum ^ word));
    let elapsed = seconds(|| (0..passes).for_each(|_| _ = black_box(sum(black_box(&buffer)))));
    elapsed / (passes * bytes) as f64
}
