//! Random streams: eight SFC64 generators side by side, and the laws drawn from them.

mod chi_squared;
mod normal;
#[cfg(test)]
mod tests;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16, u64x8};
use orderpar_math::law::Inputs;
use serde::{Deserialize, Serialize};

use crate::simd::{Level, dispatch};

/// The numbers in a [`Chunk`].
pub const CHUNK: usize = 32;

const TWO_TO_31: f32 = 2_147_483_648.0;
const SIGN_BIT: u32 = 1 << 31;

/// The fewest numbers that can be drawn at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Chunk(pub [f32; CHUNK]);

impl Chunk {
    #[inline(always)]
    fn half<S: Simd>(&self, simd: S, half: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0[16 * half..][..16])
    }

    #[inline(always)]
    fn set_half<S: Simd>(&mut self, half: usize, values: f32x16<S>) {
        values.store_slice(&mut self.0[16 * half..][..16]);
    }
}

/// Where draws go. It is passed by value, so that a loop keeps its address and length in registers.
pub trait Sink {
    /// How many chunks it takes.
    fn chunks(&self) -> usize;
    /// Takes the two halves of one.
    fn put<S: Simd>(&mut self, chunk: usize, halves: [f32x16<S>; 2]);
    /// Gives one of them back.
    fn half<S: Simd>(&self, simd: S, chunk: usize, half: usize) -> f32x16<S>;
}

impl Sink for &mut [Chunk] {
    fn chunks(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn put<S: Simd>(&mut self, chunk: usize, [first, second]: [f32x16<S>; 2]) {
        self[chunk].set_half(0, first);
        self[chunk].set_half(1, second);
    }

    #[inline(always)]
    fn half<S: Simd>(&self, simd: S, chunk: usize, half: usize) -> f32x16<S> {
        self[chunk].half(simd, half)
    }
}

/// Eight lanes of Doty-Humphrey's SFC64. The counter gives each a period of at least 2⁶⁴.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Generator {
    /// SFC64's a, b, c and counter.
    state: [[u64; 8]; 4],
}

impl Generator {
    /// Number `stream` among those of one `run`, at this `seed` and N = `size`.
    pub fn new(seed: u64, size: u64, run: u64, stream: u64) -> Self {
        let root = mix(0, seed);
        let mut state = [[1; 8]; 4];
        for lane in 0..8 {
            // Each step can be undone, so under one seed no two lanes ever share a state.
            let a = mix(root, 8 * stream + lane as u64);
            let b = mix(a, run);
            let c = mix(b, size);
            (state[0][lane], state[1][lane], state[2][lane]) = (mix(c, a), b, c);
        }
        Self { state }
    }

    /// Stream number `index` of a family that this one stands for.
    pub fn fork(&self, index: u64) -> Self {
        let mut state = self.state;
        state[..3].as_flattened_mut().iter_mut().for_each(|word| *word = mix(*word, index));
        Self { state }
    }

    /// Term `index` of a sequence that is uniform on 0..`count`, to one part in 2⁶⁴/`count`. It
    /// does not move the stream.
    pub fn integer_below(&self, count: u64, index: u64) -> u64 {
        let word = mix(mix(self.state[0][0], index), self.state[1][0]);
        ((u128::from(word) * u128::from(count)) >> 64) as u64
    }

    /// Term `index` of a sequence that is uniform on [0, 1), likewise.
    pub fn chance(&self, index: u64) -> f64 {
        const STEPS: u64 = 1 << f64::MANTISSA_DIGITS;
        self.integer_below(STEPS, index) as f64 / STEPS as f64
    }

    /// Draws from `law`, with mean zero and unit variance.
    #[inline(always)]
    pub fn fill(&mut self, level: Level, law: Inputs, chunks: impl Sink) {
        match law {
            Inputs::Gaussian => self.fill_normal(level, chunks),
            Inputs::Binary => dispatch!(level, simd => signs(simd, self, chunks)),
            Inputs::Uniform => {
                let scale = 3.0_f32.sqrt() / TWO_TO_31;
                dispatch!(level, simd => uniforms(simd, self, u32::MAX, scale, chunks));
            }
        }
    }

    /// Draws from [0, 1], with a spacing of 2⁻³¹ near zero.
    pub fn fill_chances(&mut self, level: Level, chunks: &mut [Chunk]) {
        dispatch!(level, simd => draw_chances(simd, self, chunks));
    }
}

/// The output function of SplitMix64, at `index` steps from `start`.
fn mix(start: u64, index: u64) -> u64 {
    let z = start.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// A [`Generator`] while it is in registers.
struct Words<S: Simd> {
    state: [u64x8<S>; 4],
    /// Hidden from the compiler, which would otherwise make it anew in each round of a loop.
    one: u64x8<S>,
}

impl<S: Simd> Words<S> {
    #[inline(always)]
    fn load(simd: S, generator: &Generator) -> Self {
        let [a, b, c, counter] = generator.state;
        Self {
            state: [
                a.simd_into(simd),
                b.simd_into(simd),
                c.simd_into(simd),
                counter.simd_into(simd),
            ],
            one: u64x8::splat(simd, std::hint::black_box(1)),
        }
    }

    #[inline(always)]
    fn store(self, generator: &mut Generator) {
        let [a, b, c, counter] = self.state;
        generator.state = [*a, *b, *c, *counter];
    }

    #[inline(always)]
    fn next(&mut self) -> u32x16<S> {
        let [a, b, c, counter] = self.state;
        let output = a + b + counter;
        self.state =
            [b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + output, counter + self.one];
        output.bitcast()
    }
}

/// Each word as a signed integer, rounded to `f32`.
#[inline(always)]
fn signed<S: Simd>(words: u32x16<S>) -> f32x16<S> {
    words.cast_signed().to_float()
}

#[inline(always)]
fn uniforms<S: Simd>(simd: S, from: &mut Generator, mask: u32, scale: f32, mut sink: impl Sink) {
    let mut words = Words::load(simd, from);
    for chunk in 0..sink.chunks() {
        sink.put(chunk, [signed(words.next() & mask) * scale, signed(words.next() & mask) * scale]);
    }
    words.store(from);
}

#[inline(always)]
fn draw_chances<S: Simd>(simd: S, from: &mut Generator, chunks: &mut [Chunk]) {
    uniforms(simd, from, !SIGN_BIT, 1.0 / TWO_TO_31, chunks);
}

/// ±1, using every bit of each word.
#[inline(always)]
fn signs<S: Simd>(simd: S, from: &mut Generator, mut sink: impl Sink) {
    let mut words = Words::load(simd, from);
    let (count, one) = (sink.chunks(), 1.0_f32.to_bits());
    for first in (0..count).step_by(16) {
        let mut bits = words.next();
        for chunk in first..count.min(first + 16) {
            let shifted = bits + bits;
            sink.put::<S>(
                chunk,
                [((bits & SIGN_BIT) | one).bitcast(), ((shifted & SIGN_BIT) | one).bitcast()],
            );
            bits = shifted + shifted;
        }
    }
    words.store(from);
}
