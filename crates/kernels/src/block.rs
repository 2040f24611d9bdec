//! Four inputs, laid out for the loops over N.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};
use orderpar_math::law::Inputs;

use crate::line::{Octet, widened};
use crate::random::{Generator, Sink};
use crate::simd::Level;

/// The inputs in a block.
pub const SLOTS: usize = 4;
/// The most blocks that a pass learns from, and the most whose fields it takes.
pub const DEPTH: usize = 2;
/// The components of one input that lie side by side: a cache line of `f32`.
pub const WIDTH: usize = 16;

/// [`WIDTH`] consecutive components of each of a block's inputs.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct InputSegment(pub [[f32; WIDTH]; SLOTS]);

/// The inputs that one pass takes together.
#[derive(Clone)]
pub struct Block {
    size: usize,
    /// In the order of the components.
    pub segments: Vec<InputSegment>,
    /// The cluster or task of each input.
    pub sources: [usize; SLOTS],
}

impl Block {
    /// Inputs of zeros, for N = `size`.
    pub fn new(size: usize) -> Self {
        Self {
            size,
            segments: vec![InputSegment::default(); size.div_ceil(WIDTH)],
            sources: [0; SLOTS],
        }
    }

    /// The components of the input in `slot`, with its padding.
    pub fn input(&self, level: Level, slot: usize) -> Vec<Octet> {
        widened(level, self.segments.iter().map(|segment| &segment.0[slot]), self.size.div_ceil(8))
    }

    /// Draws all four inputs from `law`. The components beyond N stay zero, and so do the weights there.
    #[inline(always)]
    pub fn draw(&mut self, level: Level, law: Inputs, generator: &mut Generator) {
        let inlet = Inlet { chunks: self.size.div_ceil(8), segments: &mut self.segments };
        generator.fill(level, law, inlet);
        if let Some(last) = self.segments.get_mut(self.size / WIDTH) {
            // A mask would have to load what has just been drawn, and wait for it.
            for component in self.size..self.size.next_multiple_of(8) {
                last.0.iter_mut().for_each(|input| input[component % WIDTH] = 0.0);
            }
        }
    }
}

/// The blocks that updates may be pending from: the current one and, if passes are deep, the one before it.
pub(crate) struct Past([Block; DEPTH]);

impl Past {
    pub fn new(size: usize) -> Self {
        Self([Block::new(0), Block::new(size)])
    }

    /// Keeps the block before the current one too, from now on.
    pub fn deepen(&mut self) {
        self.0[0] = self.0[1].clone();
    }

    #[inline(always)]
    pub fn is_deep(&self) -> bool {
        !self.0[0].segments.is_empty()
    }

    /// The earlier one first.
    #[inline(always)]
    pub fn blocks(&self) -> [&Block; DEPTH] {
        self.0.each_ref()
    }

    /// Makes `block` the current one, and leaves the memory of the oldest in its place.
    #[inline(always)]
    pub fn push(&mut self, block: &mut Block) {
        if self.is_deep() {
            self.0.swap(0, 1);
        }
        std::mem::swap(&mut self.0[1], block);
    }
}

/// A block while it is drawn.
struct Inlet<'a> {
    segments: &'a mut [InputSegment],
    chunks: usize,
}

/// The stream gives each chunk eight components of each input, one input after another.
impl Sink for Inlet<'_> {
    fn chunks(&self) -> usize {
        self.chunks
    }

    #[inline(always)]
    fn put<S: Simd>(&mut self, chunk: usize, [first, second]: [f32x16<S>; 2]) {
        let (inputs, offset) = (&mut self.segments[chunk / 2].0, 8 * (chunk % 2));
        let ((a, b), (c, d)) = (first.split(), second.split());
        for (input, octet) in inputs.iter_mut().zip([a, b, c, d]) {
            octet.store_slice(&mut input[offset..][..8]);
        }
    }

    #[inline(always)]
    fn half<S: Simd>(&self, simd: S, chunk: usize, half: usize) -> f32x16<S> {
        let (inputs, offset) = (&self.segments[chunk / 2].0, 8 * (chunk % 2));
        let low = f32x8::from_slice(simd, &inputs[2 * half][offset..][..8]);
        low.combine(f32x8::from_slice(simd, &inputs[2 * half + 1][offset..][..8]))
    }
}
