//! The microscopic engine: one run of real N-vectors, for every ensemble that shares its inputs.

mod bank;
mod kernels;
mod perceptron;
mod source;
#[cfg(test)]
mod tests;
mod two_layer;
mod vectors;

use std::ops::Range;

use orderpar_model::{Ensemble, Model};

use crate::SimError;
use crate::records::Records;
use crate::rules::rates::varies;
use crate::simd::Level;
use crate::snapshot::{Reader, Snapshot};
use crate::start::{Wiring, has_drift};
use crate::task::Trainer;
use bank::Bank;
use kernels::SLOTS;
use perceptron::PerceptronLearner;
use source::{LabelNoise, Source};
use two_layer::TwoLayerLearner;

/// The most examples between calls of [`Learner::tidy`].
const TIDY_EVERY: u64 = 4096;

/// Where a hidden unit's vector is kept.
#[derive(Debug, Clone, Copy)]
struct Unit {
    bank: usize,
    row: usize,
}

/// The hidden units of both networks.
#[derive(Default)]
struct Units {
    teachers: Vec<Unit>,
    students: Vec<Unit>,
}

/// A rule at work on its rows of the banks.
trait Learner: Send {
    fn units(&self) -> &Units;
    /// Learns these examples, which are all in the current block.
    fn learn(
        &mut self,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError>;
    /// Clears away the round-off that builds up over many steps. The banks are flushed.
    fn tidy(&mut self, banks: &mut [Bank]);
    /// Measures the vectors. The banks are flushed.
    fn record(&mut self, alpha: f64, banks: &[Bank], records: &mut Records);
    fn save(&self, snapshot: &mut Snapshot);
    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError>;
}

pub(crate) struct Microscopic {
    source: Source,
    /// One for each branch.
    banks: Vec<Bank>,
    /// One for each ensemble, and whether it is live.
    learners: Vec<(Box<dyn Learner>, bool)>,
    tidy_every: u64,
}

impl Microscopic {
    pub fn new(ensembles: &[Ensemble], run: u64, level: Level) -> Result<Self, SimError> {
        let (size, branches) = (ensembles[0].size, Wiring::of(&ensembles[0].dynamics).branches);
        let mut banks: Vec<_> = (0..branches).map(|_| Bank::new(level, size)).collect();
        let mut fixed = vec![Vec::new(); branches];
        let mut learners = Vec::new();
        for ensemble in ensembles {
            let dynamics = &ensemble.dynamics;
            let mut units = Units::default();
            for (branch, (bank, fixed)) in banks.iter_mut().zip(&mut fixed).enumerate() {
                let mut vectors = vectors::initial_vectors(ensemble, run, branch, level)?;
                let students = vectors.split_off(Wiring::of(dynamics).teachers);
                let unit = |row| Unit { bank: branch, row };
                units.teachers.extend(vectors.into_iter().map(|vector| {
                    unit(if has_drift(dynamics) {
                        bank.add(vector)
                    } else {
                        bank.add_fixed(vector, fixed)
                    })
                }));
                units.students.extend(students.into_iter().map(|vector| unit(bank.add(vector))));
            }
            let varies = varies(dynamics);
            let learner: Box<dyn Learner> = match &dynamics.model {
                Model::Perceptron(model) => Box::new(PerceptronLearner::new(
                    model,
                    size,
                    varies,
                    units,
                    &mut banks[0],
                    level,
                )),
                Model::TwoLayer(model) => {
                    Box::new(TwoLayerLearner::new(model, size, varies, units, level))
                }
            };
            learners.push((learner, true));
        }
        // At small N, a perceptron's 1 − ρ² can fall by many decades in a few hundred examples.
        let tidy_every = TIDY_EVERY.min((size as u64).saturating_mul(SLOTS as u64));
        Ok(Self { source: Source::new(ensembles, run, level), banks, learners, tidy_every })
    }
}

fn live(learners: &mut [(Box<dyn Learner>, bool)]) -> impl Iterator<Item = &mut Box<dyn Learner>> {
    learners.iter_mut().filter(|(_, is_live)| *is_live).map(|(learner, _)| learner)
}

impl Trainer for Microscopic {
    fn batch(&self) -> u64 {
        SLOTS as u64
    }

    fn draw_only(&mut self, example: u64) {
        // Under drift, the first block of a batch draws for both.
        self.source.draw(example, &mut self.banks);
    }

    fn learn(&mut self, examples: Range<u64>) -> Result<(), SimError> {
        let Self { source, banks, learners, tidy_every } = self;
        // A power of two.
        let block = source.examples_per_block();
        let mut next_tidy = examples.start.next_multiple_of(*tidy_every);
        let mut start = examples.start;
        while start < examples.end {
            if start == next_tidy {
                banks.iter_mut().for_each(Bank::flush);
                live(learners).for_each(|learner| learner.tidy(banks));
                next_tidy += *tidy_every;
            }
            if start & (block - 1) == 0 {
                source.draw(start, banks);
                banks.iter_mut().for_each(Bank::present);
            }
            let end = examples.end.min((start | (block - 1)) + 1);
            live(learners)
                .try_for_each(|learner| learner.learn(start..end, banks, &source.noise))?;
            start = end;
        }
        banks.iter_mut().for_each(Bank::flush);
        Ok(())
    }

    fn record(&mut self, alpha: f64, records: &mut [Records]) {
        for ((learner, is_live), records) in self.learners.iter_mut().zip(records) {
            if *is_live {
                learner.record(alpha, &self.banks, records);
            }
        }
    }

    fn retire(&mut self, records: &[Records]) {
        for ((learner, is_live), records) in self.learners.iter_mut().zip(records) {
            if *is_live && !records.any_live() {
                *is_live = false;
                let Units { teachers, students } = learner.units();
                for unit in teachers.iter().chain(students) {
                    self.banks[unit.bank].release(unit.row);
                }
            }
        }
    }

    fn save(&self, snapshot: &mut Snapshot) {
        self.source.save(snapshot);
        self.banks.iter().for_each(|bank| bank.save(snapshot));
        self.learners.iter().for_each(|(learner, _)| learner.save(snapshot));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.source.restore(reader)?;
        self.banks.iter_mut().try_for_each(|bank| bank.restore(reader))?;
        self.learners.iter_mut().try_for_each(|(learner, _)| learner.restore(reader))
    }
}
