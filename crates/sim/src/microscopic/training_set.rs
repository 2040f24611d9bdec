//! A fixed set of examples, each of which follows from its index.

use orderpar_kernels::block::{SLOTS, WIDTH};
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::{CHUNK, Chunk, Generator};
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::weights::Weights;
use orderpar_model::{Ensemble, Inputs};

use super::shaper::Shaper;
use super::source::Source;
use crate::streams::Purpose;
use crate::wiring::Wiring;

/// A larger set is not stored: each example is drawn afresh whenever it is needed.
pub(crate) const STORED_BYTES: f64 = 70e6;

/// The chunks of one example: the inputs of each branch, then a normal and a chance for its label.
fn example_chunks(ensemble: &Ensemble) -> usize {
    Wiring::of(&ensemble.dynamics)
        .branches
        .saturating_mul(ensemble.size.div_ceil(CHUNK))
        .saturating_add(1)
}

/// The memory that storing the whole set would take.
pub(crate) fn set_bytes(ensemble: &Ensemble) -> f64 {
    ensemble.set_size().unwrap_or(0) as f64
        * example_chunks(ensemble) as f64
        * size_of::<Chunk>() as f64
}

pub(super) struct TrainingSet {
    level: Level,
    law: Inputs,
    size: usize,
    count: u64,
    /// The root of every example's stream.
    root: Generator,
    /// What the order of the examples follows from.
    picks: Generator,
    /// The chunks of one example.
    stride: usize,
    /// Every example, or room for one.
    examples: Vec<Chunk>,
    is_stored: bool,
}

impl TrainingSet {
    /// The set of `run`, if the ensemble has one. It is stored if it takes at most `room` bytes.
    pub fn new(ensemble: &Ensemble, run: u64, level: Level, room: f64) -> Option<Self> {
        let (count, stride) = (ensemble.set_size()?, example_chunks(ensemble));
        let is_stored = set_bytes(ensemble) <= room;
        let held = if is_stored { count as usize } else { 1 };
        let mut set = Self {
            level,
            law: ensemble.dynamics.data.inputs,
            size: ensemble.size,
            count,
            root: Purpose::Inputs(0).stream(ensemble, run),
            picks: Purpose::Labels.stream(ensemble, run),
            stride,
            examples: vec![Chunk::default(); held * stride],
            is_stored,
        };
        (0..held).for_each(|index| set.generate(index as u64, index));
        Some(set)
    }

    /// p.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The index of the example that is learnt at step number `step`.
    pub fn pick(&self, step: u64) -> u64 {
        self.picks.integer_below(self.count, step)
    }

    /// Puts example `index` in `slot` of each branch's next block, and its noise at `place`.
    pub fn load(
        &mut self,
        index: u64,
        slot: usize,
        branches: &mut [Weights],
        noise: &mut LabelNoise,
        place: usize,
    ) {
        let held = if self.is_stored {
            index as usize
        } else {
            self.generate(index, 0);
            0
        };
        let (inputs, label) =
            self.examples[held * self.stride..][..self.stride].split_at(self.stride - 1);
        for (input, weights) in inputs.chunks(inputs.len() / branches.len()).zip(branches) {
            dispatch!(self.level, _simd => for (segments, chunk) in weights.next.segments.chunks_mut(CHUNK / WIDTH).zip(input) {
                for (segment, components) in segments.iter_mut().zip(chunk.0.as_chunks().0) {
                    segment.0[slot % SLOTS] = *components;
                }
            });
        }
        (noise.normals[place], noise.chances[place]) = (label[0].0[0].into(), label[0].0[1].into());
    }

    fn generate(&mut self, index: u64, held: usize) {
        let mut generator = self.root.fork(index);
        let (inputs, label) =
            self.examples[held * self.stride..][..self.stride].split_at_mut(self.stride - 1);
        generator.fill(self.level, self.law, &mut *inputs);
        // The weights beyond N stay zero only if the inputs there are.
        for input in inputs.chunks_mut(self.size.div_ceil(CHUNK)) {
            if let Some(last) = input.get_mut(self.size / CHUNK) {
                last.0[self.size % CHUNK..].fill(0.0);
            }
        }
        let mut chances = [Chunk::default()];
        generator.fill_normal(self.level, &mut *label);
        generator.fill_chances(self.level, &mut chances);
        label[0].0[1] = chances[0].0[0];
    }
}

impl Source for TrainingSet {
    fn draw(
        &mut self,
        example: u64,
        branches: &mut [Weights],
        noise: &mut LabelNoise,
        mut shaper: Option<&mut Shaper>,
    ) {
        for (slot, step) in (example..).take(SLOTS).enumerate() {
            let index = self.pick(step);
            self.load(index, slot, branches, noise, step as usize % CHUNK);
            shaper.iter_mut().for_each(|shaper| shaper.shape(&mut branches[0], slot, index, None));
        }
    }
}
