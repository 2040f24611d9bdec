//! The plain engine: the loop as a textbook has it, one example at a time.
//!
//! It shares neither generator nor kernel with the fast engines, and the tests hold them to it.

mod data;
mod draw;
mod memory;
mod network;
mod perceptron;
mod real;
mod two_layer;
mod typed;

use std::ops::Range;

use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_model::{Dynamics, Ensemble, Model};

use crate::SimError;
use crate::records::{Records, Reviewed};
use crate::trainer::{Networks, Trainer};
use draw::{Chance, Stream};

#[cfg(test)]
pub(crate) use network::Example;
use network::Network;
pub(crate) use network::Start;
use perceptron::PlainPerceptron;
use two_layer::PlainTwoLayer;
use typed::PlainTyped;

/// One run.
pub(crate) struct Plain {
    chance: Chance,
    network: Box<dyn Network>,
    /// The examples in the training set, and the test examples.
    counts: [u64; 2],
    /// Of each, how many the next record has gone through, and their total loss.
    reviewed: [(u64, f64); 2],
}

/// A teacher and a student with these vectors.
pub(crate) fn network(dynamics: &Dynamics, start: Start) -> Box<dyn Network> {
    match &dynamics.model {
        Model::Perceptron(model) => {
            Box::new(PlainPerceptron::new(model, &start.teacher, &start.student))
        }
        Model::TwoLayer(model) if model.typed.is_some() => Box::new(PlainTyped::new(model, start)),
        Model::TwoLayer(model) => Box::new(PlainTwoLayer::new(model, start)),
    }
}

impl Plain {
    pub fn new(ensemble: &Ensemble, run: u64) -> Result<Self, SimError> {
        let chance = Chance::new(ensemble, run);

        let network = network(&ensemble.dynamics, chance.start()?);
        let counts = [ensemble.set_size().unwrap_or(0), ensemble.test_examples()];
        Ok(Self { chance, network, counts, reviewed: Default::default() })
    }
}

impl Trainer for Plain {
    fn stride(&self) -> u64 {
        1
    }

    fn draw_only(&mut self, example: u64) {
        std::hint::black_box(self.chance.example(Stream::Examples, example));
    }

    fn learn(&mut self, steps: Range<u64>) -> Result<(), SimError> {
        for step in steps {
            let [set_size, _] = self.counts;
            let index = if set_size > 0 { self.chance.pick(step, set_size) } else { step };
            self.network.learn(&self.chance.example(Stream::Examples, index), step)?;
        }
        Ok(())
    }

    fn review(&mut self, position: u64, examples: u64) -> Result<u64, SimError> {
        let (mut room, mut left) = (examples, 0);
        for (kind, stream) in [Stream::Examples, Stream::Tests(position)].into_iter().enumerate() {
            let (next, total) = &mut self.reviewed[kind];
            while *next < self.counts[kind] && room > 0 {
                *total += self
                    .network
                    .loss(&self.chance.example(stream, *next), (kind == 1).then_some(position))?;
                (*next, room) = (*next + 1, room - 1);
            }
            left += self.counts[kind] - *next;
        }
        Ok(left)
    }

    fn record(&mut self, alpha: f64, records: &mut [Records]) {
        let mean = |(count, total): (u64, f64)| (count > 0).then(|| total / count as f64);
        let [training, test] = std::mem::take(&mut self.reviewed).map(mean);
        self.network.record(
            alpha,
            (Reviewed { training, test }, self.chance.real.as_ref().map(|real| real as _)),
            &mut records[0],
        );
    }

    /// A task with no live run has finished.
    fn retire(&mut self, _: &[Records]) {}

    fn networks(&self, _size: usize) -> Option<Networks> {
        Some(self.network.networks())
    }

    fn save(&self, snapshot: &mut Snapshot) {
        self.network.save(snapshot);
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.network.restore(reader)
    }
}
