//! Standard normals by the Box–Muller transform, in single precision.
//!
//! Two 32-bit words give a pair. A chunk's chain of dependent operations is too long for the CPU to
//! overlap it with the next one's. So it is cut into three stages, which work on different chunks.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::{Generator, SIGN_BIT, Sink, TWO_TO_31, Words, signed};
use crate::simd::{Level, dispatch, is_wide};

/// −4 artanh(s)/s in s², for |s| ≤ (√2 − 1)/(√2 + 1). Lowest power first, as below.
const LOGARITHM: [f32; 3] = [-4.000_000_5, -1.333_043_8, -0.825_948_4];
/// sin(πt/2)/t in t², for |t| ≤ 1.
const SINE: [f32; 5] = [FRAC_PI_2, -0.645_963_8, 0.079_689_93, -0.004_674_157_6, 0.000_151_678_52];
/// cos(πt/2) in t², for |t| ≤ 1.
const COSINE: [f32; 5] =
    [0.999_999_94, -1.233_698_2, 0.253_650_75, -0.020_810_628, 0.000_858_190_5];

impl Generator {
    /// Draws standard normals. They are right to a few units of `f32` round-off and reach 8.07.
    #[inline(never)]
    pub fn fill_normal(&mut self, level: Level, sink: impl Sink) {
        dispatch!(level, simd => normals(simd, self, sink));
    }
}

#[inline(always)]
fn normals<S: Simd>(simd: S, from: &mut Generator, sink: impl Sink) {
    // AVX-512 has the registers to run all three stages in one loop. Narrower levels do better in three.
    if const { is_wide::<S>() } && sink.chunks() >= 2 {
        in_one_loop(simd, from, sink);
    } else {
        in_three_loops(simd, from, sink);
    }
}

/// Each stage trails the one before it by a chunk.
#[inline(always)]
fn in_one_loop<S: Simd>(simd: S, from: &mut Generator, mut sink: impl Sink) {
    let (count, mut words) = (sink.chunks(), Words::load(simd, from));
    let (radial, angular) = draw(&mut words);
    let mut ripe = (squared_radius(radial), angular);
    let mut drawn = draw(&mut words);
    for chunk in 0..count - 2 {
        let (square, angular) = ripe;
        ripe = (squared_radius(drawn.0), drawn.1);
        drawn = draw(&mut words);
        sink.put(chunk, pair(square, angular));
    }
    sink.put(count - 2, pair(ripe.0, ripe.1));
    sink.put(count - 1, pair(squared_radius(drawn.0), drawn.1));
    words.store(from);
}

#[inline(always)]
fn in_three_loops<S: Simd>(simd: S, from: &mut Generator, mut sink: impl Sink) {
    /// The chunks that go through them together, and stay in the first-level cache.
    const GROUP: usize = 64;
    for first in (0..sink.chunks()).step_by(GROUP) {
        let (group, mut words) = (first..sink.chunks().min(first + GROUP), Words::load(simd, from));
        for chunk in group.clone() {
            let (radial, angular) = draw(&mut words);
            sink.put(chunk, [radial, angular.bitcast()]);
        }
        words.store(from);
        // Two at a time, so that both divisions are under way before anything waits for them.
        for two in group.start / 2..group.end / 2 {
            let (even, odd) = (2 * two, 2 * two + 1);
            let early = Logarithm::begin(sink.half(simd, even, 0));
            let late = Logarithm::begin(sink.half(simd, odd, 0));
            sink.put(even, [early.end(), sink.half(simd, even, 1)]);
            sink.put(odd, [late.end(), sink.half(simd, odd, 1)]);
        }
        if group.end % 2 == 1 {
            let last = group.end - 1;
            sink.put(last, [squared_radius(sink.half(simd, last, 0)), sink.half(simd, last, 1)]);
        }
        // Two chunks of a block share their address.
        for two in group.start / 2..group.end / 2 {
            make_pairs(simd, &mut sink, 2 * two);
            make_pairs(simd, &mut sink, 2 * two + 1);
        }
        if group.end % 2 == 1 {
            make_pairs(simd, &mut sink, group.end - 1);
        }
    }
}

/// The last stage, for a `chunk` that holds squared radii and the words for their angles.
#[inline(always)]
fn make_pairs<S: Simd>(simd: S, sink: &mut impl Sink, chunk: usize) {
    sink.put(chunk, pair(sink.half(simd, chunk, 0), sink.half(simd, chunk, 1).to_bits()));
}

/// The [`uniform`] number for the radius of each pair, and the word for its angle.
#[inline(always)]
fn draw<S: Simd>(words: &mut Words<S>) -> (f32x16<S>, u32x16<S>) {
    let (radial, angular) = (words.next(), words.next());
    (uniform(radial, angular), angular)
}

/// A number uniform on (−2³¹, 0).
///
/// The integer alone would end the tails at 6.6, so the angle's lowest 16 bits fill in between the
/// integers. Their fraction is never whole, which keeps the sum away from zero.
#[inline(always)]
pub(super) fn uniform<S: Simd>(radial: u32x16<S>, angular: u32x16<S>) -> f32x16<S> {
    let (whole, fraction) = (signed(radial | SIGN_BIT), signed(angular | 0xffff_0001));
    fraction.mul_add_precise(-1.0 / 65_536.0, whole)
}

/// The two normals with this radius and this word for their angle.
#[inline(always)]
pub(super) fn pair<S: Simd>(squared_radius: f32x16<S>, angular: u32x16<S>) -> [f32x16<S>; 2] {
    // The angle covers half the circle, and its lowest bit chooses the half.
    let radius = f32x16::from_bits(squared_radius.sqrt().to_bits() ^ (angular << 31));
    let turn = signed(angular) * (1.0 / TWO_TO_31);
    [radius * (turn * horner(turn * turn, &SINE)), radius * horner(turn * turn, &COSINE)]
}

/// −2 ln(−`uniform`/2³¹).
#[inline(always)]
pub(super) fn squared_radius<S: Simd>(uniform: f32x16<S>) -> f32x16<S> {
    Logarithm::begin(uniform).end()
}

/// The logarithm of a uniform number, half done: uniform = 2ᵉ m with m within a factor √2 of −2³¹, and ln(−m/2³¹) =
/// 2 artanh s.
struct Logarithm<S: Simd> {
    s: f32x16<S>,
    /// −2 ln 2ᵉ.
    of_exponent: f32x16<S>,
}

impl<S: Simd> Logarithm<S> {
    #[inline(always)]
    fn begin(uniform: f32x16<S>) -> Self {
        let bits = uniform.to_bits();
        let exponent = (bits - (-FRAC_1_SQRT_2 * TWO_TO_31).to_bits()) & 0xff80_0000;
        let mantissa = f32x16::from_bits(bits - exponent);
        Self {
            s: (mantissa + TWO_TO_31) / (mantissa - TWO_TO_31),
            of_exponent: signed(exponent) * (-2.0 * LN_2 / 8_388_608.0),
        }
    }

    #[inline(always)]
    fn end(self) -> f32x16<S> {
        self.s.mul_add_precise(horner(self.s * self.s, &LOGARITHM), self.of_exponent)
    }
}

#[inline(always)]
fn horner<S: Simd, const TERMS: usize>(x: f32x16<S>, coefficients: &[f32; TERMS]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[TERMS - 1]);
    for &coefficient in coefficients[..TERMS - 1].iter().rev() {
        sum = sum.mul_add_precise(x, coefficient);
    }
    sum
}
