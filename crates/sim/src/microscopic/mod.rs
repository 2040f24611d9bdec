//! The microscopic engine: one run of real N-vectors, for every ensemble that shares its inputs.

mod adam;
pub(crate) mod arithmetic;
mod assembly;
mod average;
mod coupled;
mod feed;
mod followed;
mod latent;
mod learner;
mod mixer;
mod orientation;
mod perceptron;
mod pool;
mod real;
mod shaper;
mod source;
#[cfg(test)]
mod tests;
pub(crate) mod training_set;
mod two_layer;
mod typed;
mod walk;

use std::ops::Range;

use orderpar_kernels::block::{DEPTH, SLOTS};
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::weights::Weights;
use orderpar_model::Ensemble;

use crate::SimError;
use crate::records::{Records, Reviewed};
use crate::trainer::{Networks, Trainer};
use crate::wiring::Wiring;
use assembly::learner;
use feed::Feed;
use learner::{Examined, Learner, vectors};
use real::RealInputs;
use shaper::Shaper;

/// The most examples between calls of [`Learner::tidy`], which costs as much as a few dozen examples.
const TIDY_EVERY: u64 = 4096;

pub(crate) struct Microscopic {
    feed: Feed,
    /// One for each branch.
    branches: Vec<Weights>,
    /// One for each ensemble, and whether it is live.
    learners: Vec<(Box<dyn Learner>, bool)>,
    tidy_every: u64,
    /// Of the training set, and of the test examples.
    reviews: [Review; 2],
}

impl Microscopic {
    pub fn new(ensembles: &[Ensemble], run: u64, level: Level) -> Result<Self, SimError> {
        let (size, wiring) = (ensembles[0].size, Wiring::of(&ensembles[0].dynamics));
        let mut branches =
            Vec::from_iter((0..wiring.branches).map(|_| Weights::new(level, size, wiring.slots())));
        let (mut learners, real) = (Vec::new(), RealInputs::new(&ensembles[0], run, level)?);
        let image = real.as_ref().and_then(|real| Some(&real.source.as_ref()?.axes));
        for ensemble in ensembles {
            learners.push((learner(ensemble, (run, image), &mut branches, level)?, true));
        }
        branches.iter_mut().for_each(Weights::arrange);
        // At small N, a perceptron's 1 − ρ² can fall by many decades in a few hundred examples.
        let short = TIDY_EVERY.min((size as u64).saturating_mul(SLOTS as u64));
        let tidy_every = if ensembles[0].dynamics.is_wide(size) { TIDY_EVERY } else { short };
        let teacher_rows = learners[0].0.places().teachers.iter().map(|place| place.row).collect();
        let shaper = Shaper::new(&ensembles[0], run, &branches[0], teacher_rows, level)?;
        Ok(Self {
            feed: Feed::new(ensembles, run, (shaper, real), level),
            branches,
            learners,
            tidy_every,
            reviews: Default::default(),
        })
    }
}

/// How far a record has gone through some examples.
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
    fn stride(&self) -> u64 {
        (if self.branches[0].looks_ahead() { DEPTH * SLOTS } else { SLOTS }) as u64
    }

    fn can_resume_at(&self, position: u64) -> bool {
        // A stride of two blocks may also be entered at its second.
        position.is_multiple_of(SLOTS as u64)
    }

    fn draw_only(&mut self, example: u64) {
        // Under drift, the first block of four examples draws for both.
        for first in (example..example + self.stride()).step_by(self.feed.per_block) {
            let _ = self.feed.draw(first, &mut self.branches);
        }
    }

    fn learn(&mut self, examples: Range<u64>) -> Result<(), SimError> {
        let Self { feed, branches, learners, tidy_every, .. } = self;
        // It is a power of two.
        let block = feed.fresh.examples_per_block();
        let mut next_tidy = examples.start.next_multiple_of(*tidy_every);
        let mut start = examples.start;
        while start < examples.end {
            if start == next_tidy {
                branches.iter_mut().for_each(Weights::flush);
                live(learners).for_each(|learner| learner.tidy(branches));
                next_tidy += *tidy_every;
            }
            if start & (block - 1) == 0 {
                feed.supply(start, branches)?;
                live(learners).for_each(|learner| learner.prepare(start, branches));
                branches.iter_mut().for_each(Weights::present);
                feed.shaper.iter().for_each(|shaper| shaper.correct_fields(&mut branches[0]));
            }
            if let Some(real) = &mut feed.real {
                real.give_code_fields(start & !(block - 1), &mut branches[0])?;
            }
            let end = examples.end.min((start | (block - 1)) + 1);
            live(learners)
                .try_for_each(|learner| learner.learn(start..end, branches, &feed.noise))?;
            start = end;
        }
        branches.iter_mut().for_each(Weights::flush);
        feed.shaper
            .iter_mut()
            .for_each(|shaper| shaper.correct_weights(&mut branches[0], examples.end));
        Ok(())
    }

    fn review(&mut self, position: u64, examples: u64) -> Result<u64, SimError> {
        let Self { feed, branches, learners, reviews, .. } = self;
        let (mut room, mut left) = (examples.next_multiple_of(SLOTS as u64), 0);
        for ((review, count), is_test) in reviews.iter_mut().zip(feed.reviewed()).zip([false, true])
        {
            let end = count.min(review.next + room);
            // A record may fall inside a block, whose fields are needed again afterwards.
            let fields: Vec<_> =
                branches.iter().filter(|_| count > 0).map(Weights::all_fields).collect();
            for first in (review.next..end).step_by(feed.per_block) {
                let examined = if is_test {
                    feed.draw_tests(position, first, branches);
                    Examined::Fresh { position, first }
                } else {
                    Examined::Stored(feed.review(first, branches))
                };
                branches.iter_mut().for_each(Weights::probe);
                review.sums.resize(learners.len(), 0.0);
                for (sum, learner) in review.sums.iter_mut().zip(live(learners)) {
                    let losses = learner.losses(branches, &examined)?;
                    *sum += losses[..(count - first).min(feed.per_block as u64) as usize]
                        .iter()
                        .sum::<f64>();
                }
                room -= feed.per_block as u64;
            }
            branches
                .iter_mut()
                .zip(fields)
                .for_each(|(weights, fields)| weights.set_fields(fields));
            (review.next, left) = (end, left + count - end);
        }
        Ok(left)
    }

    fn record(&mut self, alpha: f64, records: &mut [Records]) {
        let [mut training, mut test] =
            std::mem::take(&mut self.reviews).map(|Review { next: count, sums }| {
                sums.into_iter().map(move |sum| sum / count as f64)
            });
        self.branches.iter_mut().for_each(Weights::settle);
        for ((learner, is_live), records) in self.learners.iter_mut().zip(records) {
            if *is_live {
                learner.polish(&mut self.branches);
                let reviewed = Reviewed { training: training.next(), test: test.next() };
                learner.record(
                    alpha,
                    (reviewed, self.feed.real.as_ref().map(|real| real as _)),
                    &self.branches,
                    records,
                );
            }
        }
    }

    fn retire(&mut self, records: &[Records]) {
        for ((learner, is_live), records) in self.learners.iter_mut().zip(records) {
            if *is_live && !records.any_live() {
                *is_live = false;
                for place in learner.places().iter() {
                    self.branches[place.branch].release(place.row);
                }
            }
        }
    }

    fn networks(&self, size: usize) -> Option<Networks> {
        let (learner, _) = &self.learners[0];
        let (places, [own, averaged]) = (learner.places(), learner.scalars());
        let students = [(&places.students, own), (&places.averages, averaged)].into_iter();
        let students = students.filter(|(places, _)| !places.is_empty());
        Some(Networks {
            teacher: vectors(&places.teachers, &self.branches, size),
            students: students
                .map(|(places, scalars)| (vectors(places, &self.branches, size), scalars.to_vec()))
                .collect(),
        })
    }

    fn save(&self, snapshot: &mut Snapshot) {
        self.feed.save(snapshot);
        self.branches.iter().for_each(|weights| weights.matrices().save_masters(snapshot));
        self.learners.iter().for_each(|(learner, _)| learner.save(snapshot));
        self.branches.iter().for_each(|weights| weights.matrices().save_steps(snapshot));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.feed.restore(reader)?;
        self.branches
            .iter_mut()
            .try_for_each(|weights| weights.matrices_mut().restore_masters(reader))?;
        self.learners.iter_mut().try_for_each(|(learner, _)| learner.restore(reader))?;
        // A state that is all in double precision may end here.
        if reader.is_spent() {
            return Ok(());
        }
        self.branches
            .iter_mut()
            .try_for_each(|weights| weights.matrices_mut().restore_steps(reader))
    }
}
