//! Backpropagation on real vectors.

use std::ops::Range;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use ndarray::Array2;
use orderpar_math::lanes::{Pack, Real, Response};
use orderpar_model::two_layer::{NonFinite, OrderParameters, Sources, TwoLayer};

use super::bank::Bank;
use super::block::SLOTS;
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

type Four<S> = Pack<f64x4<S>>;

/// The second layer and the thresholds of four units.
#[derive(Debug, Clone, Copy, Default)]
struct Layer {
    w: [f64; 4],
    theta: [f64; 4],
}

/// Four of the student's units. The last group is filled up with copies whose w stays zero.
#[derive(Debug, Clone, Default)]
struct Group {
    now: Layer,
    /// The same with the steps of the current batch so far.
    next: Layer,
    /// The w of both for each head but the first.
    others: Vec<[[f64; 4]; 2]>,
    feedback: Option<[f64; 4]>,
    /// The fields of each slot that is still to come.
    fields: [[f64; 4]; SLOTS],
    /// g and g′ on the current example.
    value: [f64; 4],
    slope: [f64; 4],
}

pub(super) struct TwoLayerLearner {
    level: Level,
    model: TwoLayer,
    size: usize,
    rates: TwoLayerRates,
    places: Places,
    pool: Option<Pool>,
    groups: Vec<Group>,
    /// Those of the current example, by groups.
    pushes: Vec<[f64; 4]>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

impl TwoLayerLearner {
    pub fn new(
        model: &TwoLayer,
        size: usize,
        rates: TwoLayerRates,
        places: Places,
        pool: Option<Pool>,
        level: Level,
    ) -> Self {
        let start = &model.student;
        let group = |first: usize| {
            let four = |values: &[f64], filler: f64| {
                std::array::from_fn(|lane| values.get(first + lane).copied().unwrap_or(filler))
            };
            let now = Layer {
                w: four(&start.w[..model.students()], 0.0),
                theta: four(&start.theta, start.theta[first]),
            };
            let feedback = model.training.feedback.as_ref().map(|feedback| four(feedback, 0.0));
            let others =
                start.w.chunks(model.students()).skip(1).map(|w| [four(w, 0.0); 2]).collect();
            Group { now, next: now, others, feedback, ..Group::default() }
        };
        let groups = (0..model.students()).step_by(4).map(group).collect();
        Self {
            level,
            model: model.clone(),
            size,
            rates,
            places,
            pool,
            groups,
            pushes: vec![[0.0; 4]; model.students().div_ceil(4)],
            measured: start.clone(),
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
    fn learn_each<S: Simd>(
        &mut self,
        simd: S,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), NonFinite> {
        let (mut clean, batch) = ([0.0; SLOTS], self.model.training.batch);
        self.find_clean_labels(simd, banks, &mut clean)?;
        // The bank's fields lie by unit. Free steps are followed in the lanes too, which is quicker than
        // to gather them for each example.
        let follows_fields = self.pool.is_none() && banks.len() == 1;
        if follows_fields {
            self.gather(simd, false, banks);
        }
        let mut done = if batch > 1 { examples.start % batch } else { 0 };
        for number in examples {
            self.rates.move_to(&self.model, number);
            let index = (number % CHUNK as u64) as usize;
            let (slot, normal, chance) =
                (index % SLOTS, noise.normals[index], noise.chances[index]);
            let label =
                Four::splat(simd, rule::label(clean[slot], self.rates.noise, normal, chance));
            if let Some(pool) = self.pool.as_ref().filter(|_| batch > 1 && done == 0) {
                pool.begin(slot, &self.places, &mut banks[0]);
            }
            let source = banks[0].sources[slot];
            self.exchange_heads(source);
            if !follows_fields {
                self.gather(simd, batch > 1, banks);
            }
            let sum = self.forward(simd, slot)?;
            let error =
                rule::error(&self.model.training.loss, self.model.output.in_lanes(sum), label)?;
            self.backward(error, slot, [done == 0, done + 1 == batch], banks);
            self.exchange_heads(source);
            done += 1;
            if done == batch {
                done = 0;
                for Group { now, next, others, .. } in
                    self.groups.iter_mut().filter(|it| !it.others.is_empty())
                {
                    now.w = next.w;
                    others.iter_mut().for_each(|[now, next]| *now = *next);
                }
                if let Some(pool) = &mut self.pool {
                    pool.end(&self.places, &mut banks[0]);
                }
            }
        }
        Ok(())
    }

    /// Writes the teacher's output for each input of the block.
    #[inline(always)]
    fn find_clean_labels<S: Simd>(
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
        for (n, (place, &theta)) in self.places.teachers.iter().zip(&teacher.theta).enumerate() {
            let v = match self.model.sources.tasks() {
                [] => Four::splat(simd, teacher.v[n]),
                tasks => Four::load(simd, &sources.map(|source| tasks[source].v[n])),
            };
            let fields = Four::load(simd, banks[place.bank].fields(place.row)) + theta;
            sum = sum + teacher.unit.in_lanes(fields, false)?.value * v;
        }
        self.model.output.in_lanes(sum).value.store(labels);
        Ok(())
    }

    /// Takes the fields from the banks.
    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, is_frozen: bool, banks: &[Bank]) {
        let students = if is_frozen { &self.places.frozen } else { &self.places.students };
        for (group, places) in self.groups.iter_mut().zip(students.chunks(4)) {
            let mut units = [f64x4::splat(simd, 0.0); 4];
            for (lane, fields) in units.iter_mut().enumerate() {
                let place = places.get(lane).unwrap_or(&places[0]);
                *fields = f64x4::load_array_ref(simd, banks[place.bank].fields(place.row));
            }
            let (even, odd) = (units[0].interleave(units[2]), units[1].interleave(units[3]));
            let (early, late) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            group.fields = [*early.0, *early.1, *late.0, *late.1];
        }
    }

    /// Σ w g, in every lane.
    #[inline(always)]
    fn forward<S: Simd>(&mut self, simd: S, slot: usize) -> Result<Four<S>, NonFinite> {
        let mut sum = Four::splat(simd, 0.0);
        for group in &mut self.groups {
            let fields = Four::load(simd, &group.fields[slot]) + Four::load(simd, &group.now.theta);
            let response = self.model.unit.in_lanes(fields, true)?;
            response.value.store(&mut group.value);
            response.slope.store(&mut group.slope);
            sum = sum + Four::load(simd, &group.now.w) * response.value;
        }
        let [a, b, c, d] = *sum.0[0];
        Ok(Four::splat(simd, (a + b) + (c + d)))
    }

    /// Steps every layer from the old weights, for the first example of a batch, the last, both or
    /// neither. `error` is minus the loss's slope in Σ w g.
    #[inline(always)]
    fn backward<S: Simd>(
        &mut self,
        error: Four<S>,
        slot: usize,
        [is_first, is_last]: [bool; 2],
        banks: &mut [Bank],
    ) {
        let (rates, simd) = (&self.rates, error.token());
        for (first, (group, pushes)) in
            (0..).step_by(4).zip(self.groups.iter_mut().zip(&mut self.pushes))
        {
            let load = |values: &[f64]| Four::load(simd, values);
            let back = load(group.feedback.as_ref().unwrap_or(&group.now.w));
            let response = Response { value: load(&group.value), slope: load(&group.slope) };
            let demand = Demand::new(back, response, error, Rounding::RateFirst);
            demand.push(load(&rates.first_layer[first..])).store(pushes);
            let Layer { w, theta } = &mut group.next;
            let new_w = demand.step_weight(load(&rates.second_layer[first..]), load(w));
            let new_theta = demand.step_threshold(load(&rates.thresholds[first..]), load(theta));
            new_w.store(w);
            new_theta.store(theta);
            if is_last {
                new_w.store(&mut group.now.w);
                new_theta.store(&mut group.now.theta);
            }
        }
        let students = &self.places.students;
        let pushes = &self.pushes.as_flattened()[..students.len()];
        match (&mut self.pool, banks) {
            (Some(pool), banks) => {
                for (unit, &along) in pushes.iter().enumerate() {
                    pool.push(unit, slot, is_first.then_some(rates.keep), along, &mut banks[0]);
                }
            }
            (None, [bank]) => {
                let products = bank.products(students[0].row, slot);
                for (group, pushes) in self.groups.iter_mut().zip(&self.pushes) {
                    for later in slot + 1..SLOTS {
                        let kept = Four::load(simd, &group.fields[later]) * rates.keep;
                        Four::load(simd, pushes)
                            .mul_add(Four::splat(simd, products[later]), kept)
                            .store(&mut group.fields[later]);
                    }
                }
                bank.learn_each(students[0].row, slot, rates.keep, pushes);
            }
            (None, branches) => {
                for (place, &along) in students.iter().zip(pushes) {
                    branches[place.bank].learn(place.row, slot, rates.keep, along);
                }
            }
        }
    }
}

impl Learner for TwoLayerLearner {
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
        Ok(dispatch!(self.level, simd => self.learn_each(simd, examples, banks, noise))?)
    }

    fn losses(
        &mut self,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], SimError> {
        dispatch!(self.level, simd => {
            let mut losses = [0.0; SLOTS];
            self.find_clean_labels(simd, banks, &mut losses)?;
            self.gather(simd, false, banks);
            for (slot, value) in losses.iter_mut().enumerate() {
                self.exchange_heads(banks[0].sources[slot]);
                let sum = self.forward(simd, slot)?;
                let output = self.model.output.in_lanes(sum).value.0[0][0];
                self.exchange_heads(banks[0].sources[slot]);
                *value = match noise {
                    None => rule::loss(&self.model.error, output, *value)?,
                    Some(LabelNoise { normals, chances }) => {
                        let label = rule::label(*value, self.rates.noise, normals[slot], chances[slot]);
                        rule::loss(&self.model.training.loss, output, label)?
                    }
                };
            }
            Ok(losses)
        })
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
            let (group, lane) = (&self.groups[unit / 4], unit % 4);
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
        for Group { now, next, others, .. } in &self.groups {
            snapshot.add(now.w.iter().chain(&now.theta));
            snapshot.add(others.iter().flatten().flatten());
            snapshot.add(next.w.iter().chain(&next.theta).filter(|_| self.pool.is_some()));
        }
        snapshot.add(self.pool.iter().flat_map(|pool| &pool.lengths));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        for Group { now, next, others, .. } in &mut self.groups {
            reader.read(now.w.iter_mut().chain(&mut now.theta))?;
            *next = *now;
            reader.read(others.iter_mut().flatten().flatten())?;
            reader
                .read(next.w.iter_mut().chain(&mut next.theta).filter(|_| self.pool.is_some()))?;
        }
        reader.read(self.pool.iter_mut().flat_map(|pool| &mut pool.lengths))
    }
}
