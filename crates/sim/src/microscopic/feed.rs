//! The examples of one run: blocks of inputs, the teacher's drift and the noise on the labels.

use orderpar_kernels::block::{Block, DEPTH, SLOTS};
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::{CHUNK, Generator};
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::weights::Weights;
use orderpar_model::{Ensemble, Inputs};

use super::shaper::Shaper;
use super::training_set::{STORED_BYTES, TrainingSet};
use crate::streams::Purpose;
use crate::wiring::Wiring;

pub(super) struct Feed {
    level: Level,
    law: Inputs,
    /// One for each branch.
    inputs: Vec<Generator>,
    labels: Option<Generator>,
    /// The stream of a perceptron teacher's steps, and the block that waits for its turn.
    drift: Option<(Generator, Block)>,
    /// If there is one, it stands in for `inputs` and `labels`.
    set: Option<TrainingSet>,
    /// How many test examples each record takes, and for each branch the root of their streams.
    tests: (u64, Vec<Generator>),
    pub shaper: Option<Shaper>,
    pub noise: LabelNoise,
}

impl Feed {
    pub fn new(ensembles: &[Ensemble], run: u64, shaper: Option<Shaper>, level: Level) -> Self {
        let first = &ensembles[0];
        let stream = |purpose: Purpose| purpose.stream(first, run);
        let branches = 0..Wiring::of(&first.dynamics).branches;
        let is_noisy = ensembles.iter().any(|ensemble| ensemble.dynamics.has_noise());
        Self {
            level,
            law: first.dynamics.data.inputs,
            // A start draws from its stream and never forks it, so the forks are free for this.
            tests: (
                first.test_examples(),
                branches.clone().map(|branch| stream(Purpose::Start(branch))).collect(),
            ),
            inputs: branches.map(|branch| stream(Purpose::Inputs(branch))).collect(),
            labels: is_noisy.then(|| stream(Purpose::Labels)),
            drift: (first.dynamics.has_drift() && first.dynamics.perceptron().is_some())
                .then(|| (stream(Purpose::Drift), Block::new(first.size))),
            set: TrainingSet::new(first, run, level, STORED_BYTES),
            shaper,
            noise: LabelNoise::default(),
        }
    }

    /// The examples in a block. Under a perceptron's drift each takes two slots: its input, then a Gaussian vector
    /// for the teacher's step.
    pub fn examples_per_block(&self) -> u64 {
        (if self.drift.is_some() { SLOTS / 2 } else { SLOTS }) as u64
    }

    /// Sees to it that each branch has the block that starts at `example`, and the one after it if
    /// they take the two together.
    #[inline(always)]
    pub fn supply(&mut self, example: u64, branches: &mut [Weights]) {
        if branches[0].has_drawn_ahead() {
            return;
        }
        branches.iter_mut().for_each(Weights::make_room);
        self.draw(example, branches);
        if branches[0].looks_ahead() && example.is_multiple_of((DEPTH * SLOTS) as u64) {
            branches.iter_mut().for_each(Weights::exchange_with_ahead);
            self.draw(example + SLOTS as u64, branches);
            branches.iter_mut().for_each(Weights::exchange_with_ahead);
        }
    }

    /// Gives each branch the block that starts at `example`.
    pub fn draw(&mut self, example: u64, branches: &mut [Weights]) {
        if let Some(set) = &mut self.set {
            for (slot, step) in (example..).take(SLOTS).enumerate() {
                let index = set.pick(step);
                set.load(index, slot, branches, &mut self.noise, (step % CHUNK as u64) as usize);
                self.shaper
                    .iter_mut()
                    .for_each(|shaper| shaper.shape(&mut branches[0], slot, index, None));
            }
            return;
        }
        if let Some(generator) = &mut self.labels
            && example.is_multiple_of(CHUNK as u64)
        {
            self.noise.draw(self.level, generator);
        }
        if let Some((_, waiting)) = &mut self.drift
            && !example.is_multiple_of(SLOTS as u64)
        {
            return std::mem::swap(&mut branches[0].next, waiting);
        }
        for (generator, weights) in self.inputs.iter_mut().zip(branches.iter_mut()) {
            weights.next.draw(self.level, self.law, generator);
        }
        if let Some(shaper) = &mut self.shaper {
            shaper.shape_block(&mut branches[0], example);
        }
        if let Some((generator, steps)) = &mut self.drift {
            steps.draw(self.level, Inputs::Gaussian, generator);
            // Four inputs ξ and four steps g have been drawn. Each example needs its own pair side by
            // side, so this block becomes (ξ₀ g₀ ξ₁ g₂), and the one that waits (ξ₂ g₁ ξ₃ g₃). The
            // steps are alike, so their order is only that which moves the fewest.
            for (first, second) in branches[0].next.segments.iter_mut().zip(&mut steps.segments) {
                let (first, second) = (&mut first.0, &mut second.0);
                let inputs = [first[1], first[2], first[3]];
                (first[1], first[2], first[3]) = (second[0], inputs[0], second[2]);
                (second[0], second[2]) = (inputs[1], inputs[2]);
            }
        }
    }

    /// The examples of the training set and the test examples that a record goes through.
    pub fn reviewed(&self) -> [u64; 2] {
        [self.set.as_ref().map_or(0, TrainingSet::count), self.tests.0]
    }

    /// Gives each branch the test examples from `first` on of the record at `position`.
    pub fn draw_tests(&mut self, position: u64, first: u64, branches: &mut [Weights]) {
        for (root, weights) in self.tests.1.iter().zip(branches.iter_mut()) {
            weights.next.draw(self.level, self.law, &mut root.fork(position).fork(first));
        }
        if let Some(shaper) = &mut self.shaper {
            (0..SLOTS).for_each(|slot| {
                shaper.shape(&mut branches[0], slot, first + slot as u64, Some(position))
            });
        }
    }

    /// Gives each branch the training set's examples from `first` on, and returns their noise. The
    /// slots beyond the set's end keep what they held.
    pub fn review(&mut self, first: u64, branches: &mut [Weights]) -> LabelNoise {
        let mut noise = LabelNoise::default();
        if let Some(set) = &mut self.set {
            for (slot, index) in (first..set.count()).take(SLOTS).enumerate() {
                set.load(index, slot, branches, &mut noise, slot);
                self.shaper
                    .iter_mut()
                    .for_each(|shaper| shaper.shape(&mut branches[0], slot, index, None));
            }
        }
        noise
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        let drift = self.drift.iter().map(|(generator, _)| generator);
        for generator in self.inputs.iter().chain(&self.labels).chain(drift) {
            snapshot.add_generator(generator);
        }
        self.shaper.iter().for_each(|shaper| shaper.save(snapshot));
        snapshot.add(&self.noise.normals);
        snapshot.add(&self.noise.chances);
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        let drift = self.drift.iter_mut().map(|(generator, _)| generator);
        for generator in self.inputs.iter_mut().chain(&mut self.labels).chain(drift) {
            reader.read_generator(generator)?;
        }
        self.shaper.iter_mut().try_for_each(|shaper| shaper.restore(reader))?;
        reader.read(&mut self.noise.normals)?;
        reader.read(&mut self.noise.chances)
    }
}
