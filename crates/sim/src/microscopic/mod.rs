//! The microscopic engine: one run of real N-vectors, for every ensemble that shares its inputs.

mod assembly;
mod bank;
mod committee;
mod feed;
mod kernels;
mod learner;
mod mixing;
mod noise;
mod perceptron;
#[cfg(test)]
mod tests;
pub(crate) mod training_set;
mod two_layer;
mod vectors;

use std::ops::Range;

use orderpar_model::Ensemble;

use crate::SimError;
use crate::records::Records;
use crate::simd::Level;
use crate::snapshot::{Reader, Snapshot};
use crate::trainer::Trainer;
use crate::wiring::Wiring;
use assembly::learner;
use bank::Bank;
use feed::Feed;
use kernels::SLOTS;
use learner::Learner;

/// The most examples between calls of [`Learner::tidy`].
const TIDY_EVERY: u64 = 4096;

pub(crate) struct Microscopic {
    feed: Feed,
    /// One for each branch.
    banks: Vec<Bank>,
    /// One for each ensemble, and whether it is live.
    learners: Vec<(Box<dyn Learner>, bool)>,
    tidy_every: u64,
    review: Option<Review>,
}

impl Microscopic {
    pub fn new(ensembles: &[Ensemble], run: u64, level: Level) -> Result<Self, SimError> {
        let (size, branches) = (ensembles[0].size, Wiring::of(&ensembles[0].dynamics).branches);
        let mut banks: Vec<_> = (0..branches).map(|_| Bank::new(level, size)).collect();
        let mut learners = Vec::new();
        for ensemble in ensembles {
            learners.push((learner(ensemble, run, &mut banks, level)?, true));
        }
        // At small N, a perceptron's 1 − ρ² can fall by many decades in a few hundred examples.
        let tidy_every = TIDY_EVERY.min((size as u64).saturating_mul(SLOTS as u64));
        Ok(Self {
            feed: Feed::new(ensembles, run, level),
            banks,
            learners,
            tidy_every,
            review: None,
        })
    }
}

/// A pass over the training set that is under way.
#[derive(Default)]
struct Review {
    /// The first example that is still to come.
    next: u64,
    /// Of each live learner's loss.
    sums: Vec<f64>,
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
        self.feed.draw(example, &mut self.banks);
    }

    fn learn(&mut self, examples: Range<u64>) -> Result<(), SimError> {
        let Self { feed, banks, learners, tidy_every, .. } = self;
        // A power of two.
        let block = feed.examples_per_block();
        let mut next_tidy = examples.start.next_multiple_of(*tidy_every);
        let mut start = examples.start;
        while start < examples.end {
            if start == next_tidy {
                banks.iter_mut().for_each(Bank::flush);
                live(learners).for_each(|learner| learner.tidy(banks));
                next_tidy += *tidy_every;
            }
            if start & (block - 1) == 0 {
                feed.draw(start, banks);
                banks.iter_mut().for_each(Bank::present);
            }
            let end = examples.end.min((start | (block - 1)) + 1);
            live(learners).try_for_each(|learner| learner.learn(start..end, banks, &feed.noise))?;
            start = end;
        }
        banks.iter_mut().for_each(Bank::flush);
        Ok(())
    }

    fn review(&mut self, examples: u64) -> u64 {
        let Self { feed, banks, learners, review, .. } = self;
        let Some(count) = feed.set_size() else { return 0 };
        let Review { next, sums } =
            review.get_or_insert_with(|| Review { next: 0, sums: vec![0.0; learners.len()] });
        // A record may fall inside a block, whose fields are needed again afterwards.
        let fields: Vec<_> = banks.iter().map(Bank::all_fields).collect();
        let end = count.min(*next + examples.next_multiple_of(SLOTS as u64));
        for first in (*next..end).step_by(SLOTS) {
            let noise = feed.review(first, banks);
            banks.iter_mut().for_each(Bank::probe);
            for (sum, learner) in sums.iter_mut().zip(live(learners)) {
                let losses = learner.losses(banks, &noise);
                *sum += losses[..(count - first).min(SLOTS as u64) as usize].iter().sum::<f64>();
            }
        }
        banks.iter_mut().zip(fields).for_each(|(bank, fields)| bank.set_fields(fields));
        *next = end;
        count - end
    }

    fn record(&mut self, alpha: f64, records: &mut [Records]) {
        let Review { next: count, sums } = self.review.take().unwrap_or_default();
        let mut training_errors = sums.into_iter().map(|sum| sum / count as f64);
        for ((learner, is_live), records) in self.learners.iter_mut().zip(records) {
            if *is_live {
                learner.record(alpha, training_errors.next(), &self.banks, records);
            }
        }
    }

    fn retire(&mut self, records: &[Records]) {
        for ((learner, is_live), records) in self.learners.iter_mut().zip(records) {
            if *is_live && !records.any_live() {
                *is_live = false;
                for place in learner.places().iter() {
                    self.banks[place.bank].release(place.row);
                }
            }
        }
    }

    fn save(&self, snapshot: &mut Snapshot) {
        self.feed.save(snapshot);
        self.banks.iter().for_each(|bank| bank.save(snapshot));
        self.learners.iter().for_each(|(learner, _)| learner.save(snapshot));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.feed.restore(reader)?;
        self.banks.iter_mut().try_for_each(|bank| bank.restore(reader))?;
        self.learners.iter_mut().try_for_each(|(learner, _)| learner.restore(reader))
    }
}
