//! Steps that are more than J += d ξ: batches, extra vectors and the sphere.
//!
//! The vectors take each example's push at once, as they do without batches. A batch's examples get
//! their fields from a frozen copy, which costs nothing more: in a block in which no batch begins,
//! nobody needs the fields of the vectors themselves.

use std::ops::Range;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::matrices::Role;
use orderpar_kernels::vectors::scale;
use orderpar_kernels::weights::Weights;
use orderpar_model::two_layer::{Constraint, LinearStep, Training};

use super::learner::{Place, Places};
use crate::rules::sphere::shrinkage;

/// Pools the pushes of a batch into a step.
pub(super) struct Pool {
    batch: u64,
    /// h = b/N.
    time: f64,
    step: LinearStep,
    /// The vectors of each unit in turn.
    rows: Range<usize>,
    /// With extra vectors, the mixing of each unit.
    mixings: Vec<usize>,
    /// On the sphere, one over the squared length that each unit started with.
    inverse_lengths: Vec<f64>,
    /// The squared lengths now, if every block has the fields to follow them by. Otherwise they are
    /// measured after each batch.
    pub lengths: Vec<f64>,
}

impl Pool {
    /// Adds the rows that it needs to `places`. None if each example makes a plain step.
    pub fn new(
        training: &Training,
        size: usize,
        places: &mut Places,
        weights: &mut Weights,
    ) -> Option<Self> {
        if training.steps_freely() && places.extras.is_empty() {
            return None;
        }
        let (first, units) = (places.students[0].row, places.students.len());
        let on_sphere =
            places.students.iter().filter(|_| training.constraint == Constraint::Sphere);
        let mut lengths: Vec<f64> = on_sphere.map(|it| weights.overlap(it.row, it.row)).collect();
        let inverse_lengths = lengths.iter().map(|length| length.recip()).collect();
        if training.batch > SLOTS as u64 || !places.extras.is_empty() {
            lengths.clear();
        }
        if !lengths.is_empty() {
            weights.take_norms();
        }
        if training.batch > 1 {
            places.frozen = (0..units)
                .map(|_| Place { branch: 0, row: weights.add_zero(Role::Copy, first) })
                .collect();
        }
        let time = training.batch as f64 / size as f64;
        let step = training.optimiser.linear_step(time);
        Some(Self {
            batch: training.batch,
            time,
            step,
            rows: first..first + units + places.extras.len(),
            mixings: places
                .students
                .iter()
                .filter(|_| step.vectors > 1)
                .map(|it| weights.add_mixing(it.row..it.row + step.vectors))
                .collect(),
            inverse_lengths,
            lengths,
        })
    }

    /// Asks for the fields that the block which starts at `example` needs.
    pub fn prepare(&self, example: u64, places: &Places, weights: &mut Weights) {
        let done = example % self.batch;
        let has_beginning = done == 0 || done + SLOTS as u64 > self.batch;
        self.rows.clone().for_each(|row| weights.watch(row, has_beginning));
        places.frozen.iter().for_each(|place| weights.watch(place.row, done > 0));
    }

    /// Freezes the student for the batch that begins in `slot`.
    #[inline(always)]
    pub fn begin(&self, slot: usize, places: &Places, weights: &mut Weights) {
        let outlasts_the_block = slot as u64 + self.batch > SLOTS as u64;
        if outlasts_the_block {
            weights.flush_rows(self.rows.clone());
        }
        for (student, frozen) in places.students.iter().zip(&places.frozen) {
            weights.copy_fields(student.row, frozen.row);
            if outlasts_the_block {
                weights.copy_weights(student.row, frozen.row);
            }
        }
    }

    /// Adds the `pushes` of the input in `slot`. The first example of a batch also brings the share to `keep`.
    #[inline(always)]
    pub fn push(&mut self, slot: usize, keep: Option<f64>, pushes: &[f64], weights: &mut Weights) {
        let LinearStep { vectors, gains, .. } = self.step;
        for (unit, &push) in pushes.iter().enumerate() {
            let row = self.rows.start + vectors * unit;
            if let Some(length) = self.lengths.get_mut(unit) {
                *length +=
                    push * push.mul_add(weights.norm(row, slot), 2.0 * weights.field(row, slot));
            }
            let along = &gains.map(|gain| gain * push)[..vectors];
            if let (Some(keep), Some(&mixing)) = (keep, self.mixings.get(unit)) {
                let factors = self.step.factors(self.time, keep);
                weights.mix_and_learn(mixing, slot, factors.as_flattened(), along);
                continue;
            }
            weights.learn(row, slot, keep.unwrap_or(1.0), along);
        }
    }

    /// Takes the student back to the sphere, if it is on one.
    #[inline(always)]
    pub fn end(&mut self, places: &Places, weights: &mut Weights) {
        let units = places.students.iter().zip(&self.inverse_lengths);
        for ((place, inverse), length) in units.clone().zip(&mut self.lengths) {
            let factor = shrinkage(*length * inverse);
            *length *= factor * factor;
            weights.scale(place.row, factor);
        }
        if self.lengths.len() < self.inverse_lengths.len() {
            weights.flush_rows(self.rows.clone());
            for (place, inverse) in units {
                weights.scale(place.row, shrinkage(weights.squared_length(place.row) * inverse));
            }
            if !self.mixings.is_empty() {
                // A mixing comes before any factor that is pending.
                weights.flush_rows(self.rows.clone());
            }
        }
    }

    /// Puts rounded vectors on the sphere to the last digit, between batches and with settled weights.
    pub fn polish(&mut self, places: &Places, weights: &mut Weights) {
        if self.inverse_lengths.is_empty() || !weights.is_rounded(self.rows.start) {
            return;
        }
        for (place, inverse) in places.students.iter().zip(&self.inverse_lengths) {
            let factor = shrinkage(weights.overlap(place.row, place.row) * inverse);
            weights.change_weights(place.row, |weights| scale(weights, factor));
        }
        self.tidy(places, weights);
    }

    /// Measures the lengths that it follows, once its rows are settled.
    pub fn tidy(&mut self, places: &Places, weights: &Weights) {
        for (length, place) in self.lengths.iter_mut().zip(&places.students) {
            *length = weights.overlap(place.row, place.row);
        }
    }
}
