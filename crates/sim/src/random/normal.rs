//! Standard normals by the Box–Muller transform, in single precision.
//!
//! Two 32-bit words give a pair. The work is cut into three short loops, because the CPU cannot
//! overlap the iterations of one long one.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::{Chunk, Generator, SIGN_BIT, TWO_TO_31, Words, signed};
use crate::simd::{Level, dispatch};

/// The chunks that go through the three loops together, and stay in the first-level cache.
const GROUP: usize = 64;

/// −4 artanh(s)/s in s², for |s| ≤ (√2 − 1)/(√2 + 1). Lowest power first, as below.
const LOGARITHM: [f32; 3] = [-4.000_000_5, -1.333_043_8, -0.825_948_4];
/// sin(πt/2)/t in t², for |t| ≤ 1.
const SINE: [f32; 5] = [FRAC_PI_2, -0.645_963_8, 0.079_689_93, -0.004_674_157_6, 0.000_151_678_52];
/// cos(πt/2) in t², for |t| ≤ 1.
const COSINE: [f32; 5] =
    [0.999_999_94, -1.233_698_2, 0.253_650_75, -0.020_810_628, 0.000_858_190_5];

impl Generator {
    /// Draws standard normals. They are right to a few units of `f32` round-off and reach 8.07.
    pub fn fill_normal(&mut self, level: Level, chunks: &mut [Chunk]) {
        dispatch!(level, simd => normals(simd, self, chunks));
    }
}

#[inline(always)]
fn normals<S: Simd>(simd: S, from: &mut Generator, chunks: &mut [Chunk]) {
    for group in chunks.chunks_mut(GROUP) {
        let mut words = Words::load(simd, from);
        for chunk in group.iter_mut() {
            prepare(words.next(), words.next(), chunk);
        }
        words.store(from);
        transform(simd, group);
    }
}

/// Stores a number uniform on (−2³¹, 0), and the angle's word.
///
/// The integer alone would end the tails at 6.6, so the angle's lowest 16 bits fill in between the
/// integers. Their fraction is never whole, which keeps the sum away from zero.
#[inline(always)]
pub(super) fn prepare<S: Simd>(radial: u32x16<S>, angular: u32x16<S>, chunk: &mut Chunk) {
    let (whole, fraction) = (signed(radial | SIGN_BIT), signed(angular | 0xffff_0001));
    chunk.set_half(0, fraction.mul_add_precise(-1.0 / 65_536.0, whole));
    chunk.set_half::<S>(1, angular.bitcast());
}

/// Turns prepared chunks into normals.
#[inline(always)]
pub(super) fn transform<S: Simd>(simd: S, chunks: &mut [Chunk]) {
    for chunk in chunks.iter_mut() {
        chunk.set_half(0, squared_radius(chunk.half(simd, 0)));
    }
    for chunk in chunks {
        // The angle covers half the circle, and its lowest bit chooses the half.
        let angular = chunk.half(simd, 1).to_bits();
        let radius = f32x16::from_bits(chunk.half(simd, 0).sqrt().to_bits() ^ (angular << 31));
        let turn = signed(angular) * (1.0 / TWO_TO_31);
        chunk.set_half(0, radius * (turn * horner(turn * turn, &SINE)));
        chunk.set_half(1, radius * horner(turn * turn, &COSINE));
    }
}

/// −2 ln(−`uniform`/2³¹).
#[inline(always)]
fn squared_radius<S: Simd>(uniform: f32x16<S>) -> f32x16<S> {
    // uniform = 2ᵉ m with m within a factor √2 of −2³¹, and ln(−m/2³¹) = 2 artanh s.
    let bits = uniform.to_bits();
    let exponent = (bits - (-FRAC_1_SQRT_2 * TWO_TO_31).to_bits()) & 0xff80_0000;
    let mantissa = f32x16::from_bits(bits - exponent);
    let s = (mantissa + TWO_TO_31) / (mantissa - TWO_TO_31);
    s.mul_add_precise(horner(s * s, &LOGARITHM), signed(exponent) * (-2.0 * LN_2 / 8_388_608.0))
}

#[inline(always)]
fn horner<S: Simd, const TERMS: usize>(x: f32x16<S>, coefficients: &[f32; TERMS]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[TERMS - 1]);
    for &coefficient in coefficients[..TERMS - 1].iter().rev() {
        sum = sum.mul_add_precise(x, coefficient);
    }
    sum
}
