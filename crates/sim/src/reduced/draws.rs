//! The random numbers of a stride of examples, for all the runs of a task.
//!
//! Each run draws from its own streams along time, so an empty lane costs nothing here and a
//! rejected χ² disturbs no other run. The numbers are then turned to lie along the lanes.

use std::ops::Range;

use fearless_simd::prelude::*;
use orderpar_math::lanes::{MOST_LANES, Real};
use orderpar_model::Ensemble;

use crate::SimError;
use crate::random::{CHUNK, Chunk, Generator, Purpose};
use crate::simd::{Level, dispatch};
use crate::snapshot::{Reader, Snapshot};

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
    /// By example and variate.
    across: Vec<Across>,
}

/// The variates of one example, in the lanes from `first` on.
#[derive(Clone, Copy)]
pub(super) struct Variates<'a> {
    values: &'a [Across],
    first: usize,
}

impl Variates<'_> {
    /// Normal number `index` or, just beyond the normals, the last variate.
    #[inline(always)]
    pub fn get<R: Real>(self, token: R::Token, index: usize) -> R {
        R::widen(token, &self.values[index].0[self.first..])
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
            generators: runs.map(|run| Generator::new(ensemble, run, purpose)).collect(),
            normals,
            last,
            width,
            span,
            along: vec![Chunk::default(); LANES * width * span],
            across: vec![Across::default(); count * width],
        }
    }

    /// Draws the next stride for the lanes that are `live`. The others get stale numbers.
    pub fn refill(&mut self, level: Level, live: &[bool; LANES]) {
        let runs =
            self.along.chunks_mut(self.width * self.span).zip(&mut self.generators).zip(live);
        for ((chunks, generator), _) in runs.filter(|(_, is_live)| **is_live) {
            match self.last {
                Last::ChiSquared(degrees) => {
                    generator.fill_normal(level, chunks);
                    let last = &mut chunks[self.normals * self.span..];
                    generator.normal_to_chi_squared(level, degrees, last);
                }
                Last::Nothing => generator.fill_normal(level, chunks),
                Last::Chance => {
                    let (normals, last) = chunks.split_at_mut(self.normals * self.span);
                    generator.fill_normal(level, normals);
                    generator.fill_chances(level, last);
                }
            }
        }
        dispatch!(level, simd => self.transpose(simd));
    }

    /// Copies `along` into `across`, in squares of as many runs and examples as a vector holds.
    #[inline(always)]
    fn transpose<S: Simd>(&mut self, simd: S) {
        let (side, length) = (S::f32s::LEN, self.width * self.span);
        for first in (0..self.generators.len()).step_by(side) {
            for (variate, part) in
                (0..self.width).flat_map(|it| (0..self.span).map(move |part| (it, part)))
            {
                for start in (0..CHUNK).step_by(side) {
                    let mut square = [S::f32s::splat(simd, 0.0); LANES];
                    for run in 0..side {
                        let chunk =
                            &self.along[(first + run) * length + variate * self.span + part];
                        square[run] = S::f32s::from_slice(simd, &chunk.0[start..][..side]);
                    }
                    for _ in 0..side.ilog2() {
                        let before = square;
                        for row in 0..side / 2 {
                            (square[2 * row], square[2 * row + 1]) =
                                before[row].interleave(before[row + side / 2]);
                        }
                    }
                    for offset in 0..side {
                        let example = part * CHUNK + start + offset;
                        let lanes = &mut self.across[example * self.width + variate].0;
                        square[offset].store_slice(&mut lanes[first..][..side]);
                    }
                }
            }
        }
    }

    /// The variates of example number `example`, which is in the current stride.
    #[inline(always)]
    pub fn at(&self, example: u64, first: usize) -> Variates<'_> {
        let width = self.width;
        Variates {
            values: &self.across[(example % DRAWN_AT_ONCE as u64) as usize * width..][..width],
            first,
        }
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        self.generators.iter().for_each(|generator| snapshot.add_generator(generator));
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.generators.iter_mut().try_for_each(|generator| reader.read_generator(generator))
    }
}
