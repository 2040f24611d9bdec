//! The plain engine: the loop as a textbook has it, one example at a time.
//!
//! It shares neither generator nor kernel with the fast engines, and the tests hold them to it.

mod draw;
mod network;
mod perceptron;
mod two_layer;

use std::ops::Range;

use ndarray::Array2;
use orderpar_model::{Dynamics, Ensemble, Model};

use crate::SimError;
use crate::records::Records;
use crate::snapshot::{Reader, Snapshot};
use crate::trainer::Trainer;
use draw::Chance;
#[cfg(test)]
pub(crate) use network::Example;
use network::Network;
use perceptron::PlainPerceptron;
use two_layer::PlainTwoLayer;

/// One run.
pub(crate) struct Plain {
    chance: Chance,
    network: Box<dyn Network>,
    size: f64,
    set_size: Option<u64>,
    /// The examples of the training set that the next record has gone through, and their total loss.
    reviewed: (u64, f64),
}

/// A teacher and a student with these vectors, one in each row.
pub(crate) fn network(
    dynamics: &Dynamics,
    teacher: Array2<f64>,
    student: Array2<f64>,
) -> Box<dyn Network> {
    match &dynamics.model {
        Model::Perceptron(model) => Box::new(PlainPerceptron::new(model, &teacher, &student)),
        Model::TwoLayer(model) => Box::new(PlainTwoLayer::new(model, teacher, student)),
    }
}

impl Plain {
    pub fn new(ensemble: &Ensemble, run: u64) -> Result<Self, SimError> {
        let chance = Chance::new(ensemble, run);
        let (teacher, student) = chance.start()?;
        let network = network(&ensemble.dynamics, teacher, student);
        let (size, set_size) = (ensemble.size as f64, ensemble.set_size());
        Ok(Self { chance, network, size, set_size, reviewed: (0, 0.0) })
    }
}

impl Trainer for Plain {
    fn batch(&self) -> u64 {
        1
    }

    fn draw_only(&mut self, example: u64) {
        std::hint::black_box(self.chance.example(example));
    }

    fn learn(&mut self, steps: Range<u64>) -> Result<(), SimError> {
        for step in steps {
            let index = self.set_size.map_or(step, |count| self.chance.pick(step, count));
            self.network.learn(&self.chance.example(index), step as f64 / self.size)?;
        }
        Ok(())
    }

    fn review(&mut self, examples: u64) -> u64 {
        let (count, (first, earlier)) = (self.set_size.unwrap_or(0), self.reviewed);
        let end = count.min(first + examples);
        let losses = (first..end).map(|index| self.network.loss(&self.chance.example(index)));
        self.reviewed = (end, losses.fold(earlier, |sum, loss| sum + loss));
        count - end
    }

    fn record(&mut self, alpha: f64, records: &mut [Records]) {
        let (_, total_loss) = std::mem::take(&mut self.reviewed);
        let training_error = self.set_size.map(|count| total_loss / count as f64);
        self.network.record(alpha, training_error, &mut records[0]);
    }

    /// A task with no live run has finished.
    fn retire(&mut self, _: &[Records]) {}

    fn save(&self, snapshot: &mut Snapshot) {
        self.network.save(snapshot);
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.network.restore(reader)
    }
}
