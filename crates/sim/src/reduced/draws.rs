//! The random numbers of a stride of examples, for all the runs of a task.
//!
//! Each run draws from its own streams along time, so an empty lane costs nothing here and a
//! rejected χ² disturbs no other run. The numbers are then turned to lie along the lanes.

use std::ops::Range;

use fearless_simd::prelude::*;
use orderpar_kernels::random::{CHUNK, Chunk, Generator};
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_math::lanes::{MOST_LANES, Real};
use orderpar_model::Ensemble;

use crate::streams::Purpose;

/// The runs in a full task.
pub(crate) const LANES: usize = MOST_LANES;

/// The examples whose random numbers are drawn at once: a stride.
pub(crate) const DRAWN_AT_ONCE: usize = 64;

/// The law of the last variate that a stream gives for an example.
#[derive(Debug, Clone, Copy)]
pub(super) enum Last {
    /// χ² with these degrees of freedom.
    ChiSquared(usize),
    /// Uniform on [0, 1].
    Chance,
    /// There is none after the normals.
    Nothing,
}

/// One variate in every lane.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
struct Across([f32; LANES]);

/// For each example, some standard normals and one more variate, from one stream of each run.
pub(super) struct Draws {
    generators: Vec<Generator>,
    normals: usize,
    last: Last,
    /// The variates of one example.
    width: usize,
    /// The chunks that hold one variate of one run.
    span: usize,
    /// By run, variate and example.
    along: Vec<Chunk>,
    /// By variate and example.
    across: Vec<[Across; DRAWN_AT_ONCE]>,
}

/// The variates of one example, in the lanes from `first` on.
#[derive(Clone, Copy)]
pub(super) struct Variates<'a> {
    values: &'a [[Across; DRAWN_AT_ONCE]],
    example: usize,
    first: usize,
}

impl Variates<'_> {
    /// Normal number `index` or, just beyond the normals, the last variate.
    #[inline(always)]
    pub fn get<R: Real>(self, token: R::Token, index: usize) -> R {
        R::widen(token, &self.values[index][self.example].0[self.first..])
    }
}

impl Draws {
    /// For `count` examples of each stride, which is one or two times [`CHUNK`].
    pub fn new(
        ensemble: &Ensemble,
        runs: Range<u64>,
        purpose: Purpose,
        (normals, last): (usize, Last),
        count: usize,
    ) -> Self {
        let (width, span) = (normals + usize::from(!matches!(last, Last::Nothing)), count / CHUNK);
        Self {
            generators: runs.map(|run| purpose.stream(ensemble, run)).collect(),
            normals,
            last,
            width,
            span,
            along: vec![Chunk::default(); LANES * width * span],
            across: vec![[Across::default(); DRAWN_AT_ONCE]; width],
        }
    }

    /// Draws the next stride for the lanes that are `live`. The others get stale numbers.
    pub fn refill(&mut self, level: Level, live: &[bool; LANES]) {
        let (length, normals) = (self.width * self.span, self.normals * self.span);
        // A χ² is made from a normal.
        let drawn = if matches!(self.last, Last::Chance) { normals } else { length };
        // Each step goes through all the runs, which do not wait for each other.
        let last = self.last;
        for (chunks, generator) in self.live_runs(live) {
            generator.fill_normal(level, &mut chunks[..drawn]);
        }
        for (chunks, generator) in self.live_runs(live) {
            match last {
                Last::ChiSquared(degrees) => {
                    generator.normal_to_chi_squared(level, degrees, &mut chunks[normals..])
                }
                Last::Chance => generator.fill_chances(level, &mut chunks[normals..]),
                Last::Nothing => {}
            }
        }
        dispatch!(level, simd => self.transpose(simd));
    }

    /// The chunks and the stream of each.
    fn live_runs(&mut self, live: &[bool]) -> impl Iterator<Item = (&mut [Chunk], &mut Generator)> {
        let runs = self.along.chunks_mut(self.width * self.span).zip(&mut self.generators);
        runs.zip(live).filter_map(|(run, &is_live)| is_live.then_some(run))
    }

    /// Copies `along` into `across`, in squares of as many runs and examples as a vector holds.
    #[inline(always)]
    fn transpose<S: Simd>(&mut self, simd: S) {
        let (side, length) = (S::f32s::LEN, self.width * self.span);
        let groups = self.along.chunks_exact(side * length);
        for (first, runs) in (0..self.generators.len()).step_by(side).zip(groups) {
            let parts = self
                .across
                .iter_mut()
                .flat_map(|it| &mut it.as_chunks_mut::<CHUNK>().0[..self.span]);
            for (chunk, examples) in parts.enumerate() {
                for start in (0..CHUNK).step_by(side) {
                    let (mut square, mut rest) = ([S::f32s::splat(simd, 0.0); LANES], runs);
                    for row in &mut square[..side] {
                        *row = S::f32s::from_slice(simd, &rest[chunk].0[start..][..side]);
                        rest = &rest[length..];
                    }
                    for _ in 0..side.ilog2() {
                        let before = square;
                        for row in 0..side / 2 {
                            (square[2 * row], square[2 * row + 1]) =
                                before[row].interleave(before[row + side / 2]);
                        }
                    }
                    for offset in 0..side {
                        square[offset]
                            .store_slice(&mut examples[start + offset].0[first..][..side]);
                    }
                }
            }
        }
    }

    /// The variates of example number `example`, which is in the current stride.
    #[inline(always)]
    pub fn at(&self, example: u64, first: usize) -> Variates<'_> {
        Variates { values: &self.across, example: (example % DRAWN_AT_ONCE as u64) as usize, first }
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        self.generators.iter().for_each(|generator| snapshot.add_generator(generator));
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.generators.iter_mut().try_for_each(|generator| reader.read_generator(generator))
    }
}
