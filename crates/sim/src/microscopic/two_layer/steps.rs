//! The steps of a student of any width, a group of units at a time.

use std::ops::Range;

use fearless_simd::Simd;
use orderpar_kernels::bank::Bank;
use orderpar_kernels::block::SLOTS;
use orderpar_math::lanes::{Real, Response};
use orderpar_model::two_layer::NonFinite;

use super::TwoLayerLearner;
use super::group::Group;
use super::labels::Labels;
use super::lanes::{Four, fields_by_slot, hand_over_block, total};
use crate::rules::two_layer::{self as rule, Demand};

impl<const WIDTH: usize> TwoLayerLearner<WIDTH> {
    /// A whole block of free steps, from example number `first` on. The bank's fields lie by unit, so they are
    /// followed in the lanes instead, and the pushes are handed over at the end.
    #[inline(always)]
    pub(super) fn learn_block<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        first: u64,
        bank: &mut Bank,
        labels: Labels,
    ) -> Result<(), NonFinite> {
        self.gather(simd, false, std::slice::from_ref(bank));
        let (products, mut kept) = (bank.products(self.places.students[0].row), 1.0);
        for (slot, number) in (0..SLOTS).zip(first..) {
            let (source, products) = (bank.sources[slot], Some(&products[slot]));
            self.step::<S, R>(simd, number, labels, source, true, products)?;
            kept *= self.rates.keep;
        }
        for (group, places) in self.groups.iter().zip(self.places.students.chunks(WIDTH)) {
            for (first, places) in (0..WIDTH).step_by(4).zip(places.chunks(4)) {
                let mut pushes = [Four::splat(simd, 0.0); SLOTS];
                for slot in 0..SLOTS {
                    pushes[slot] = Four::load(simd, &group.pushes[slot][first..]);
                }
                hand_over_block(bank, places, kept, pushes);
            }
        }
        Ok(())
    }

    /// Any examples of one block, with the banks following the fields.
    #[inline(always)]
    pub(super) fn learn_each<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        examples: Range<u64>,
        banks: &mut [Bank],
        labels: Labels,
    ) -> Result<(), NonFinite> {
        let batch = self.model.training.batch;
        let mut done = if batch > 1 { examples.start % batch } else { 0 };
        for number in examples {
            let (slot, ends_batch) = (number as usize % SLOTS, done + 1 == batch);
            if let Some(pool) = self.pool.as_ref().filter(|_| batch > 1 && done == 0) {
                pool.begin(slot, &self.places, &mut banks[0]);
            }
            self.gather(simd, batch > 1, banks);
            self.step::<S, R>(simd, number, labels, banks[0].sources[slot], ends_batch, None)?;
            self.hand_over(slot, done == 0, banks);
            if let Some(pool) = self.pool.as_mut().filter(|_| ends_batch) {
                pool.end(&self.places, &mut banks[0]);
            }
            done = if ends_batch { 0 } else { done + 1 };
        }
        Ok(())
    }

    /// The groups' part in learning example `number`, which comes from `source`. See [`Self::backward`].
    #[inline(always)]
    fn step<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        number: u64,
        labels: Labels,
        source: usize,
        ends_batch: bool,
        products: Option<&[f64; SLOTS]>,
    ) -> Result<(), NonFinite> {
        self.rates.move_to(&self.model, number);
        let (slot, label) = (number as usize % SLOTS, labels.of(number, self.rates.noise));
        let head = self.model.sources.head(source);
        let sum = self.forward::<S, R>(simd, slot, head)?;
        let answer = self.model.output.in_lanes(sum);
        let error = rule::error(&self.model.training.loss, answer, R::splat(simd, label))?;
        self.backward(error, slot, head, ends_batch, products);
        if ends_batch && !self.groups[0].others.is_empty() {
            self.groups.iter_mut().for_each(Group::step_heads);
        }
        Ok(())
    }

    /// Takes the fields from the banks.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(&mut self, simd: S, is_frozen: bool, banks: &[Bank]) {
        let students = if is_frozen { &self.places.frozen } else { &self.places.students };
        for (group, places) in Group::all(&mut self.groups).iter_mut().zip(students.chunks(WIDTH)) {
            for first in (0..WIDTH).step_by(4) {
                let by_slot = fields_by_slot(simd, banks, places, first);
                for (slot, fields) in group.fields.iter_mut().zip(by_slot) {
                    fields.store(&mut slot[first..]);
                }
            }
        }
    }

    /// Σ w g with the w of a `head`, in every lane.
    #[inline(always)]
    pub(super) fn forward<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        slot: usize,
        head: usize,
    ) -> Result<R, NonFinite> {
        // Adding to −0 changes no number, so the compiler drops that step.
        let mut sum = Four::splat(simd, -0.0);
        for group in Group::all(&mut self.groups) {
            let fields = R::load(simd, &group.fields[slot]) + R::load(simd, &group.now.theta);
            let response = self.model.unit.in_lanes(fields, true)?;
            response.value.store(&mut group.value);
            response.slope.store(&mut group.slope);
            let mut terms = [0.0; WIDTH];
            (R::load(simd, group.head_mut(head)[0]) * response.value).store(&mut terms);
            for terms in terms.chunks_exact(4) {
                sum = sum + Four::load(simd, terms);
            }
        }
        let (total, mut lanes) = (total(sum, self.places.students.len()), [0.0; WIDTH]);
        lanes.chunks_exact_mut(4).for_each(|lanes| total.store(lanes));
        Ok(R::load(simd, &lanes))
    }

    /// Finds the pushes and steps the other layers, all from the old weights. Those steps take effect if the
    /// example `ends_batch`. `error` is minus the loss's slope in Σ w g. With `products`, the groups follow the fields.
    #[inline(always)]
    fn backward<R: Real>(
        &mut self,
        error: R,
        slot: usize,
        head: usize,
        ends_batch: bool,
        products: Option<&[f64; SLOTS]>,
    ) {
        let (rates, simd) = (&self.rates, error.token());
        for (first, group) in (0..).step_by(WIDTH).zip(Group::all(&mut self.groups)) {
            let load = |values: &[f64]| R::load(simd, values);
            let back = match &group.feedback {
                Some(feedback) => load(feedback),
                None => load(group.head_mut(head)[0]),
            };
            let response = Response { value: load(&group.value), slope: load(&group.slope) };
            let demand = Demand::new(back, response, error);
            let push = demand.push(load(&rates.first_layer[first..]));
            push.store(&mut group.pushes[slot]);
            if let Some(products) = products {
                group.follow(slot, rates.keep, push, products);
            }
            let [now, next] = group.head_mut(head);
            let w = demand.step_weight(load(&rates.second_layer[first..]), load(next));
            w.store(next);
            if ends_batch {
                w.store(now);
            }
            let theta =
                demand.step_threshold(load(&rates.thresholds[first..]), load(&group.next.theta));
            theta.store(&mut group.next.theta);
            if ends_batch {
                theta.store(&mut group.now.theta);
            }
        }
    }

    /// Gives the pushes of one example to the pool, or else to the banks.
    #[inline(always)]
    fn hand_over(&mut self, slot: usize, begins_batch: bool, banks: &mut [Bank]) {
        let keep = self.rates.keep;
        for (unit, place) in self.places.students.iter().enumerate() {
            let along = self.groups[unit / WIDTH].pushes[slot][unit % WIDTH];
            match &mut self.pool {
                Some(pool) => {
                    pool.push(unit, slot, begins_batch.then_some(keep), along, &mut banks[0])
                }
                None => banks[place.bank].learn(place.row, slot, keep, along),
            }
        }
    }
}
