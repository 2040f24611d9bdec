//! Backpropagation on real vectors.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};
use ndarray::Array2;
use orderpar_math::lanes::{Pack, Real, Response};
use orderpar_model::two_layer::{NonFinite, OrderParameters, Sources, TwoLayer};

use super::bank::Bank;
use super::block::SLOTS;
use super::group::{Group, Layer};
use super::kernels::Update;
use super::learner::{Learner, Places};
use super::noise::LabelNoise;
use super::pool::Pool;
use crate::SimError;
use crate::random::CHUNK;
use crate::records::{Records, Reviewed, measure_fields};
use crate::rules::rates::TwoLayerRates;
use crate::rules::two_layer::{Demand, Rounding};
use crate::rules::{drop_negligible, two_layer as rule};
use crate::simd::{Level, dispatch};
use crate::snapshot::{Reader, Snapshot};

/// One number for each slot of a block.
type Four<S> = Pack<f64x4<S>>;

/// Turns the slots of four units into the units of four slots, or back.
#[inline(always)]
fn transposed<S: Simd>([a, b, c, d]: [f64x4<S>; 4]) -> [f64x4<S>; 4] {
    let (even, odd) = (a.interleave(c), b.interleave(d));
    let (early, late) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
    [early.0, early.1, late.0, late.1]
}

/// What the labels of a block follow from.
#[derive(Clone, Copy)]
struct Labels<'a> {
    /// The teacher's output in each slot.
    clean: &'a [f64; SLOTS],
    noise: &'a LabelNoise,
}

/// It takes the student's units `WIDTH` at a time: four or eight, with the same bits.
pub(super) struct TwoLayerLearner<const WIDTH: usize> {
    level: Level,
    model: TwoLayer,
    size: usize,
    rates: TwoLayerRates,
    places: Places,
    pool: Option<Pool>,
    groups: Vec<Group<WIDTH>>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

impl<const WIDTH: usize> TwoLayerLearner<WIDTH> {
    pub fn new(
        model: &TwoLayer,
        size: usize,
        rates: TwoLayerRates,
        places: Places,
        pool: Option<Pool>,
        level: Level,
    ) -> Self {
        let groups = (0..model.students()).step_by(WIDTH).map(|first| Group::new(model, first));
        Self {
            level,
            model: model.clone(),
            size,
            rates,
            places,
            pool,
            groups: groups.collect(),
            measured: model.student.clone(),
        }
    }

    /// Exchanges the first head with that of `source`, so that a second call undoes it.
    #[inline(always)]
    fn exchange_heads(&mut self, source: usize) {
        if let Some(other) = self.model.sources.head(source).checked_sub(1) {
            for Group { now, next, others, .. } in &mut self.groups {
                [now.w, next.w] = std::mem::replace(&mut others[other], [now.w, next.w]);
            }
        }
    }

    #[inline(always)]
    fn learn_in_lanes<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), NonFinite> {
        let mut clean = [0.0; SLOTS];
        self.find_clean_labels::<S, R>(simd, banks, &mut clean)?;
        let labels = Labels { clean: &clean, noise };
        match banks {
            [bank] if self.pool.is_none() && examples.end - examples.start == SLOTS as u64 => {
                self.learn_block::<S, R>(simd, examples.start, bank, labels)
            }
            _ => self.learn_each::<S, R>(simd, examples, banks, labels),
        }
    }

    /// A whole block of free steps, from example number `first` on. The bank's fields lie by unit, so they are
    /// followed in the lanes instead, and the pushes are handed over at the end.
    #[inline(always)]
    fn learn_block<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        first: u64,
        bank: &mut Bank,
        labels: Labels,
    ) -> Result<(), NonFinite> {
        self.gather(simd, false, std::slice::from_ref(bank));
        let (row, mut kept) = (self.places.students[0].row, 1.0);
        for (slot, number) in (0..SLOTS).zip(first..) {
            let products = bank.products(row, slot);
            self.step::<S, R>(simd, number, labels, bank.sources[slot], true, Some(products))?;
            kept *= self.rates.keep;
        }
        for (group, places) in
            Group::all(&mut self.groups).iter().zip(self.places.students.chunks(WIDTH))
        {
            for (first, places) in (0..WIDTH).step_by(4).zip(places.chunks(4)) {
                let mut slots = [f64x4::splat(simd, 0.0); SLOTS];
                for (slot, pushes) in slots.iter_mut().zip(&group.pushes) {
                    *slot = f64x4::from_slice(simd, &pushes[first..][..4]);
                }
                for (along, place) in transposed(slots).iter().zip(places) {
                    bank.learn_block(place.row, Update { keep: kept, along: **along });
                }
            }
        }
        Ok(())
    }

    /// Any examples of one block, with the banks following the fields.
    #[inline(always)]
    fn learn_each<S: Simd, R: Real<Token = S>>(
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
        Labels { clean, noise }: Labels,
        source: usize,
        ends_batch: bool,
        products: Option<[f64; SLOTS]>,
    ) -> Result<(), NonFinite> {
        self.rates.move_to(&self.model, number);
        let (slot, index) = (number as usize % SLOTS, number as usize % CHUNK);
        let label =
            rule::label(clean[slot], self.rates.noise, noise.normals[index], noise.chances[index]);
        self.exchange_heads(source);
        let sum = self.forward::<S, R>(simd, slot)?;
        let answer = self.model.output.in_lanes(sum);
        let error = rule::error(&self.model.training.loss, answer, R::splat(simd, label))?;
        self.backward(error, slot, ends_batch, products);
        self.exchange_heads(source);
        if ends_batch && !self.groups[0].others.is_empty() {
            self.groups.iter_mut().for_each(Group::step_heads);
        }
        Ok(())
    }

    /// Writes the teacher's output for each input of the block.
    #[inline(always)]
    fn find_clean_labels<S: Simd, R: Real<Token = S>>(
        &self,
        simd: S,
        banks: &[Bank],
        labels: &mut [f64; SLOTS],
    ) -> Result<(), NonFinite> {
        let (teacher, sources) = (&self.model.teacher, banks[0].sources);
        if let Sources::Clusters(clusters) = &self.model.sources {
            *labels = sources.map(|source| clusters[source].label);
            return Ok(());
        }
        if let Some(target) = &teacher.target {
            let mut fields = Vec::with_capacity(teacher.units());
            for place in &self.places.teachers {
                fields.push(Four::load(simd, banks[place.bank].fields(place.row)));
            }
            target.in_lanes(&fields, false)?.value.store(labels);
            return Ok(());
        }
        let mut sum = Four::splat(simd, 0.0);
        // The lanes hold the slots of one unit or two.
        let places = &self.places.teachers;
        for first in (0..places.len()).step_by(WIDTH / SLOTS) {
            let last = if WIDTH == SLOTS { first } else { (first + 1).min(places.len() - 1) };
            let mut lanes = [0.0; WIDTH];
            for (unit, start) in [(first, 0), (last, WIDTH - SLOTS)] {
                let fields = Four::load(simd, banks[places[unit].bank].fields(places[unit].row));
                (fields + teacher.theta[unit]).store(&mut lanes[start..]);
            }
            teacher.unit.in_lanes(R::load(simd, &lanes), false)?.value.store(&mut lanes);
            sum = sum + Four::load(simd, &lanes) * self.teacher_weight(simd, first, sources);
            if last > first {
                let values = Four::load(simd, &lanes[WIDTH - SLOTS..]);
                sum = sum + values * self.teacher_weight(simd, last, sources);
            }
        }
        self.model.output.in_lanes(sum).value.store(labels);
        Ok(())
    }

    /// The v of a teacher's `unit`, for each of these `sources`.
    #[inline(always)]
    fn teacher_weight<S: Simd>(&self, simd: S, unit: usize, sources: [usize; SLOTS]) -> Four<S> {
        match self.model.sources.tasks() {
            [] => Four::splat(simd, self.model.teacher.v[unit]),
            tasks => Four::load(simd, &sources.map(|source| tasks[source].v[unit])),
        }
    }

    /// Takes the fields from the banks.
    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, is_frozen: bool, banks: &[Bank]) {
        let students = if is_frozen { &self.places.frozen } else { &self.places.students };
        for (group, places) in Group::all(&mut self.groups).iter_mut().zip(students.chunks(WIDTH)) {
            for first in (0..WIDTH).step_by(4) {
                let mut units = [f64x4::splat(simd, 0.0); 4];
                for (lane, fields) in (first..).zip(&mut units) {
                    let place = places.get(lane).unwrap_or(&places[0]);
                    *fields = f64x4::load_array_ref(simd, banks[place.bank].fields(place.row));
                }
                for (slot, fields) in group.fields.iter_mut().zip(transposed(units)) {
                    fields.store_slice(&mut slot[first..][..4]);
                }
            }
        }
    }

    /// Σ w g, in every lane.
    #[inline(always)]
    fn forward<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        slot: usize,
    ) -> Result<R, NonFinite> {
        // Adding to −0 changes no number, so the compiler drops that step.
        let mut sum = Four::splat(simd, -0.0);
        for group in Group::all(&mut self.groups) {
            let fields = R::load(simd, &group.fields[slot]) + R::load(simd, &group.now.theta);
            let response = self.model.unit.in_lanes(fields, true)?;
            response.value.store(&mut group.value);
            response.slope.store(&mut group.slope);
            let mut terms = [0.0; WIDTH];
            (R::load(simd, &group.now.w) * response.value).store(&mut terms);
            for terms in terms.chunks_exact(4) {
                sum = sum + Four::load(simd, terms);
            }
        }
        // (a + b) + (c + d), by two exchanges. The next example waits for it, and the second exchange is slow.
        let total = if WIDTH == 4 && self.places.students.len() <= 2 {
            let low = sum.0[0].split().0;
            let pair = low + low.slide_within_blocks::<1>(low);
            pair.combine(pair)
        } else {
            let pairs = sum.0[0] + sum.0[0].slide_within_blocks::<1>(sum.0[0]);
            pairs + pairs.rotate_elements_left::<2>()
        };
        let mut lanes = [0.0; WIDTH];
        lanes.chunks_exact_mut(4).for_each(|lanes| total.store_slice(lanes));
        Ok(R::load(simd, &lanes))
    }

    /// Finds the pushes and steps the other layers, all from the old weights. Those steps take effect if the
    /// example `ends_batch`. `error` is minus the loss's slope in Σ w g. With `products`, the groups follow the fields.
    #[inline(always)]
    fn backward<R: Real>(
        &mut self,
        error: R,
        slot: usize,
        ends_batch: bool,
        products: Option<[f64; SLOTS]>,
    ) {
        let (rates, simd) = (&self.rates, error.token());
        for (first, group) in (0..).step_by(WIDTH).zip(Group::all(&mut self.groups)) {
            let load = |values: &[f64]| R::load(simd, values);
            let back = load(group.feedback.as_ref().unwrap_or(&group.now.w));
            let response = Response { value: load(&group.value), slope: load(&group.slope) };
            let demand = Demand::new(back, response, error, Rounding::RateFirst);
            let push = demand.push(load(&rates.first_layer[first..]));
            push.store(&mut group.pushes[slot]);
            if let Some(products) = products {
                group.follow(slot, rates.keep, push, products);
            }
            let Layer { w, theta } = &mut group.next;
            let new_w = demand.step_weight(load(&rates.second_layer[first..]), load(w));
            let new_theta = demand.step_threshold(load(&rates.thresholds[first..]), load(theta));
            new_w.store(w);
            new_theta.store(theta);
            if ends_batch {
                new_w.store(&mut group.now.w);
                new_theta.store(&mut group.now.theta);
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

    #[inline(always)]
    fn find_losses<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], NonFinite> {
        let mut losses = [0.0; SLOTS];
        self.find_clean_labels::<S, R>(simd, banks, &mut losses)?;
        self.gather(simd, false, banks);
        for (slot, value) in losses.iter_mut().enumerate() {
            self.exchange_heads(banks[0].sources[slot]);
            let sum = self.forward::<S, R>(simd, slot)?;
            let mut output = [0.0; WIDTH];
            self.model.output.in_lanes(sum).value.store(&mut output);
            self.exchange_heads(banks[0].sources[slot]);
            *value = match noise {
                None => rule::loss(&self.model.error, output[0], *value)?,
                Some(LabelNoise { normals, chances }) => {
                    let label = rule::label(*value, self.rates.noise, normals[slot], chances[slot]);
                    rule::loss(&self.model.training.loss, output[0], label)?
                }
            };
        }
        Ok(losses)
    }
}

impl<const WIDTH: usize> Learner for TwoLayerLearner<WIDTH> {
    fn places(&self) -> &Places {
        &self.places
    }

    fn prepare(&mut self, example: u64, banks: &mut [Bank]) {
        if let Some(pool) = &self.pool {
            pool.prepare(example, &self.places, &mut banks[0]);
        }
    }

    fn learn(
        &mut self,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        Ok(dispatch!(self.level, simd => if const { WIDTH == 4 } {
            self.learn_in_lanes::<_, Four<_>>(simd, examples, banks, noise)
        } else {
            self.learn_in_lanes::<_, Pack<f64x8<_>>>(simd, examples, banks, noise)
        })?)
    }

    fn losses(
        &mut self,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], SimError> {
        Ok(dispatch!(self.level, simd => if const { WIDTH == 4 } {
            self.find_losses::<_, Four<_>>(simd, banks, noise)
        } else {
            self.find_losses::<_, Pack<f64x8<_>>>(simd, banks, noise)
        })?)
    }

    fn tidy(&mut self, banks: &mut [Bank]) {
        let moving = self.places.students.iter().chain(&self.places.momenta);
        moving.for_each(|place| banks[place.bank].drop_negligible(place.row));
        for layer in self.groups.iter_mut().flat_map(|it| [&mut it.now, &mut it.next]) {
            (layer.w, layer.theta) =
                (layer.w.map(drop_negligible), layer.theta.map(drop_negligible));
        }
        if let Some(pool) = &mut self.pool {
            pool.tidy(&self.places, &banks[0]);
        }
    }

    fn polish(&mut self, banks: &mut [Bank]) {
        if let Some(pool) = &mut self.pool {
            pool.polish(&self.places, &mut banks[0]);
        }
    }

    fn record(&mut self, alpha: f64, reviewed: Reviewed, banks: &[Bank], records: &mut Records) {
        let state = &mut self.measured;
        self.places.measure(banks, state);
        let units = state.theta.len();
        for unit in 0..units {
            let (group, lane) = (&self.groups[unit / WIDTH], unit % WIDTH);
            state.theta[unit] = group.now.theta[lane];
            let heads = [&group.now.w].into_iter().chain(group.others.iter().map(|[now, _]| now));
            heads.enumerate().for_each(|(head, w)| state.w[head * units + unit] = w[lane]);
        }
        let rows = Vec::from_iter(self.places.teachers.iter().chain(&self.places.students));
        let component = |(unit, index): (usize, usize)| {
            banks[0].weights(rows[unit].row)[index / 8].0[index % 8]
        };
        let fields = measure_fields(&self.model, alpha, || {
            Array2::from_shape_fn((rows.len(), self.size), component)
        });
        records.add_two_layer(0, alpha, (state, fields.as_ref()), reviewed);
    }

    fn save(&self, snapshot: &mut Snapshot) {
        self.groups.iter().for_each(|group| group.save(self.pool.is_some(), snapshot));
        snapshot.add(self.pool.iter().flat_map(|pool| &pool.lengths));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.groups.iter_mut().try_for_each(|group| group.restore(self.pool.is_some(), reader))?;
        reader.read(self.pool.iter_mut().flat_map(|pool| &mut pool.lengths))
    }
}
