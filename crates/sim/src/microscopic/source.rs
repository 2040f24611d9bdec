//! Where the examples of a run come from.

use orderpar_kernels::block::{Block, SLOTS};
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::{CHUNK, Generator};
use orderpar_kernels::simd::Level;
use orderpar_kernels::weights::Weights;
use orderpar_model::{Ensemble, Inputs};

use super::shaper::Shaper;
use crate::streams::Purpose;
use crate::wiring::Wiring;

/// Gives examples, a block at a time.
pub(super) trait Source {
    /// Gives each branch the inputs of the block that starts at `example`, as any `shaper` makes them, and
    /// sees to it that `noise` covers their labels.
    fn draw(
        &mut self,
        example: u64,
        branches: &mut [Weights],
        noise: &mut LabelNoise,
        shaper: Option<&mut Shaper>,
    );
}

/// Examples that never come again.
pub(super) struct Fresh {
    level: Level,
    law: Inputs,
    per_block: usize,
    /// One for each branch.
    inputs: Vec<Generator>,
    labels: Option<Generator>,
    /// The stream of a perceptron teacher's steps, and the block that waits for its turn.
    drift: Option<(Generator, Block)>,
    /// Whether the inputs are real, and so come from elsewhere.
    is_real: bool,
}

impl Fresh {
    pub fn new(ensembles: &[Ensemble], run: u64, level: Level) -> Self {
        let (first, dynamics) = (&ensembles[0], &ensembles[0].dynamics);
        let stream = |purpose: Purpose| purpose.stream(first, run);
        let is_noisy = ensembles.iter().any(|ensemble| ensemble.dynamics.has_noise());
        Self {
            level,
            law: dynamics.data.inputs,
            per_block: Wiring::of(dynamics).examples_per_block(),
            inputs: (0..Wiring::of(dynamics).branches)
                .map(|it| stream(Purpose::Inputs(it)))
                .collect(),
            is_real: dynamics.spectrum().is_real(),
            labels: is_noisy.then(|| stream(Purpose::Labels)),
            drift: (dynamics.has_drift() && dynamics.perceptron().is_some())
                .then(|| (stream(Purpose::Drift), Block::new(first.size))),
        }
    }

    /// The examples in a block. Under a perceptron's drift each takes two slots: its input, then a Gaussian vector
    /// for the teacher's step.
    pub fn examples_per_block(&self) -> u64 {
        (if self.drift.is_some() { SLOTS / 2 } else { self.per_block }) as u64
    }

    /// The streams, in the order of a saved state.
    pub fn streams(&self) -> impl Iterator<Item = &Generator> {
        self.inputs.iter().chain(&self.labels).chain(self.drift.iter().map(|drift| &drift.0))
    }

    pub fn streams_mut(&mut self) -> impl Iterator<Item = &mut Generator> {
        let drift = self.drift.iter_mut().map(|drift| &mut drift.0);
        self.inputs.iter_mut().chain(&mut self.labels).chain(drift)
    }
}

impl Source for Fresh {
    fn draw(
        &mut self,
        example: u64,
        branches: &mut [Weights],
        noise: &mut LabelNoise,
        shaper: Option<&mut Shaper>,
    ) {
        if let Some(generator) = &mut self.labels
            && example.is_multiple_of(CHUNK as u64)
        {
            noise.draw(self.level, generator);
        }
        if let Some((_, waiting)) = &mut self.drift
            && !example.is_multiple_of(SLOTS as u64)
        {
            return std::mem::swap(&mut branches[0].next, waiting);
        }
        for (generator, weights) in
            self.inputs.iter_mut().zip(branches.iter_mut()).filter(|_| !self.is_real)
        {
            weights.for_each_block(
                #[inline(always)]
                |weights| weights.next.draw(self.level, self.law, generator),
            );
        }
        if let Some(shaper) = shaper {
            branches[0]
                .for_each_block(|weights| shaper.shape_block(weights, example, self.per_block));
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
}
