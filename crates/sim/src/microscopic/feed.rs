//! The examples of one run: those that it learns from a source, and those that its records review.

use orderpar_kernels::block::{DEPTH, SLOTS};
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::Generator;
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::weights::Weights;
use orderpar_model::two_layer::NonFinite;
use orderpar_model::{Ensemble, Inputs};

use super::real::RealInputs;
use super::shaper::Shaper;
use super::source::{Fresh, Source};
use super::training_set::{STORED_BYTES, TrainingSet};
use crate::streams::Purpose;
use crate::wiring::Wiring;

pub(super) struct Feed {
    level: Level,
    law: Inputs,
    /// The examples that begin in each block that is drawn.
    pub per_block: usize,
    pub fresh: Fresh,
    /// If there is one, it is the source, and the fresh streams stand still.
    set: Option<TrainingSet>,
    /// How many test examples each record takes, and for each branch the root of their streams.
    tests: (u64, Vec<Generator>),
    pub shaper: Option<Shaper>,
    pub real: Option<RealInputs>,
    pub noise: LabelNoise,
}

impl Feed {
    pub fn new(
        ensembles: &[Ensemble],
        run: u64,
        (shaper, real): (Option<Shaper>, Option<RealInputs>),
        level: Level,
    ) -> Self {
        let first = &ensembles[0];
        let stream = |purpose: Purpose| purpose.stream(first, run);
        let branches = 0..Wiring::of(&first.dynamics).branches;
        Self {
            level,
            law: first.dynamics.data.inputs,
            per_block: Wiring::of(&first.dynamics).examples_per_block(),
            // Test examples use substreams of the initialisation stream, which nothing else uses.
            tests: (
                first.test_examples(),
                branches.map(|branch| stream(Purpose::Start(branch))).collect(),
            ),
            fresh: Fresh::new(ensembles, run, level),
            set: TrainingSet::new(first, run, level, STORED_BYTES),
            shaper,
            real,
            noise: LabelNoise::default(),
        }
    }

    /// Sees to it that each branch has the block that starts at `example`, and the one after it if
    /// they take the two together.
    #[inline(always)]
    pub fn supply(&mut self, example: u64, branches: &mut [Weights]) -> Result<(), NonFinite> {
        if branches[0].has_drawn_ahead() {
            return Ok(());
        }
        branches.iter_mut().for_each(Weights::make_room);
        self.draw(example, branches)?;
        if branches[0].looks_ahead() && example.is_multiple_of((DEPTH * SLOTS) as u64) {
            branches.iter_mut().for_each(Weights::exchange_with_ahead);
            self.draw(example + SLOTS as u64, branches)?;
            branches.iter_mut().for_each(Weights::exchange_with_ahead);
        }
        Ok(())
    }

    /// Gives each branch the block that starts at `example`.
    pub fn draw(&mut self, example: u64, branches: &mut [Weights]) -> Result<(), NonFinite> {
        if let Some(real) = &mut self.real {
            real.draw(example, &mut branches[0])?;
        }
        let source: &mut dyn Source =
            if let Some(set) = &mut self.set { set } else { &mut self.fresh };
        source.draw(example, branches, &mut self.noise, self.shaper.as_mut());
        Ok(())
    }

    /// The examples of the training set and the test examples that a record goes through.
    pub fn reviewed(&self) -> [u64; 2] {
        [self.set.as_ref().map_or(0, TrainingSet::count), self.tests.0]
    }

    /// Gives each branch the test examples from `first` on of the record at `position`.
    pub fn draw_tests(&mut self, position: u64, first: u64, branches: &mut [Weights]) {
        for (root, weights) in self.tests.1.iter().zip(branches.iter_mut()) {
            let mut stream = root.fork(position).fork(first);
            weights.for_each_block(|weights| weights.next.draw(self.level, self.law, &mut stream));
        }
        if let Some(shaper) = &mut self.shaper {
            branches[0].for_each_block(|weights| {
                (0..SLOTS).for_each(|slot| {
                    shaper.shape(weights, slot, first + slot as u64, Some(position))
                });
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
        self.fresh.streams().for_each(|stream| snapshot.add_generator(stream));
        self.shaper.iter().for_each(|shaper| shaper.save(snapshot));
        snapshot.add(&self.noise.normals);
        snapshot.add(&self.noise.chances);
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.fresh.streams_mut().try_for_each(|stream| reader.read_generator(stream))?;
        self.shaper.iter_mut().try_for_each(|shaper| shaper.restore(reader))?;
        reader.read(&mut self.noise.normals)?;
        reader.read(&mut self.noise.chances)
    }
}
