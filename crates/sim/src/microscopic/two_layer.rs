//! Backpropagation on real vectors.

use std::ops::Range;

use fearless_simd::{Simd, f64x4};
use orderpar_math::lanes::{Pack, Real, Response};
use orderpar_model::two_layer::{OrderParameters, TwoLayer};

use super::bank::Bank;
use super::kernels::SLOTS;
use super::learner::{Learner, Place, Places};
use super::noise::LabelNoise;
use crate::SimError;
use crate::random::CHUNK;
use crate::records::Records;
use crate::rules::rates::TwoLayerRates;
use crate::rules::two_layer::{Demand, Rounding};
use crate::rules::{drop_negligible, two_layer as rule};
use crate::simd::{Level, dispatch};
use crate::snapshot::{Reader, Snapshot};

type Four<S> = Pack<f64x4<S>>;

/// Four of the student's units. The last group is filled up with units whose w stays zero.
#[derive(Debug, Clone, Copy, Default)]
struct Group {
    w: [f64; 4],
    theta: [f64; 4],
    /// g and g′ on the current example.
    value: [f64; 4],
    slope: [f64; 4],
}

pub(super) struct TwoLayerLearner {
    level: Level,
    model: TwoLayer,
    rates: TwoLayerRates,
    places: Places,
    groups: Vec<Group>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

impl TwoLayerLearner {
    pub fn new(model: &TwoLayer, rates: TwoLayerRates, places: Places, level: Level) -> Self {
        let start = &model.student;
        let mut groups = vec![Group::default(); model.students().div_ceil(4)];
        for (unit, (&w, &theta)) in start.w.iter().zip(&start.theta).enumerate() {
            (groups[unit / 4].w[unit % 4], groups[unit / 4].theta[unit % 4]) = (w, theta);
        }
        Self { level, model: model.clone(), rates, places, groups, measured: start.clone() }
    }

    #[inline(always)]
    fn learn_each<S: Simd>(
        &mut self,
        simd: S,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) {
        let clean = self.clean_labels(simd, banks);
        for number in examples {
            self.rates.move_to(&self.model, number);
            let index = (number % CHUNK as u64) as usize;
            let slot = index % SLOTS;
            let label = rule::label(clean[slot], self.rates.noise_std, noise.normals[index]);
            let answer = self.forward(simd, slot, banks);
            self.backward(simd, slot, rule::error(self.model.training.loss, answer, label), banks);
        }
    }

    /// The teacher's output for each input of the block.
    #[inline(always)]
    fn clean_labels<S: Simd>(&self, simd: S, banks: &[Bank]) -> [f64; SLOTS] {
        let teacher = &self.model.teacher;
        let mut sum = Four::splat(simd, 0.0);
        for ((place, &v), &theta) in self.places.teachers.iter().zip(&teacher.v).zip(&teacher.theta)
        {
            let fields = Four::load(simd, banks[place.bank].fields(place.row)) + theta;
            sum = sum + self.model.unit.in_lanes(fields).value * v;
        }
        *self.model.output.in_lanes(sum).value.0[0]
    }

    /// The response of the student's output unit.
    #[inline(always)]
    fn forward<S: Simd>(&mut self, simd: S, slot: usize, banks: &[Bank]) -> Response<f64> {
        let mut sum = Four::splat(simd, 0.0);
        for (group, places) in self.groups.iter_mut().zip(self.places.students.chunks(4)) {
            let field =
                |lane| places.get(lane).map_or(0.0, |u: &Place| banks[u.bank].field(u.row, slot));
            let fields = Four::load(simd, &[field(0), field(1), field(2), field(3)]);
            let w = Four::load(simd, &group.w);
            let response = self.model.unit.in_lanes(fields + Four::load(simd, &group.theta));
            response.value.store(&mut group.value);
            response.slope.store(&mut group.slope);
            sum = sum + w * response.value;
        }
        let [a, b, c, d] = *sum.0[0];
        self.model.output.in_lanes((a + b) + (c + d))
    }

    /// Steps every layer from the old weights. `error` is minus the loss's slope in Σ w g.
    #[inline(always)]
    fn backward<S: Simd>(&mut self, simd: S, slot: usize, error: f64, banks: &mut [Bank]) {
        let rates = &self.rates;
        let error = Four::splat(simd, error);
        let groups = self.groups.iter_mut().zip(self.places.students.chunks(4));
        for (index, (group, places)) in groups.enumerate() {
            let load = |values: &[f64]| Four::load(simd, values);
            let (w, theta) = (load(&group.w), load(&group.theta));
            let response = Response { value: load(&group.value), slope: load(&group.slope) };
            let demand = Demand::new(w, response, error, Rounding::RateFirst);
            let along = demand.push(load(&rates.first_layer[4 * index..]));
            for (place, &along) in places.iter().zip(along.0[0].iter()) {
                banks[place.bank].learn(place.row, slot, rates.keep, along);
            }
            demand.step_weight(load(&rates.second_layer[4 * index..]), w).store(&mut group.w);
            demand
                .step_threshold(load(&rates.thresholds[4 * index..]), theta)
                .store(&mut group.theta);
        }
    }
}

impl Learner for TwoLayerLearner {
    fn places(&self) -> &Places {
        &self.places
    }

    fn learn(
        &mut self,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        dispatch!(self.level, simd => self.learn_each(simd, examples, banks, noise));
        Ok(())
    }

    fn losses(&mut self, banks: &[Bank], noise: &LabelNoise) -> [f64; SLOTS] {
        dispatch!(self.level, simd => {
            let mut losses = self.clean_labels(simd, banks);
            for (slot, loss) in losses.iter_mut().enumerate() {
                let label = rule::label(*loss, self.rates.noise_std, noise.normals[slot]);
                *loss = self.model.training.loss.value(self.forward(simd, slot, banks).value, label);
            }
            losses
        })
    }

    fn tidy(&mut self, banks: &mut [Bank]) {
        self.places.students.iter().for_each(|place| banks[place.bank].drop_negligible(place.row));
        for group in &mut self.groups {
            (group.w, group.theta) =
                (group.w.map(drop_negligible), group.theta.map(drop_negligible));
        }
    }

    fn record(
        &mut self,
        _: f64,
        training_error: Option<f64>,
        banks: &[Bank],
        records: &mut Records,
    ) {
        let state = &mut self.measured;
        self.places.measure(banks, state);
        for (i, (w, theta)) in state.w.iter_mut().zip(&mut state.theta).enumerate() {
            (*w, *theta) = (self.groups[i / 4].w[i % 4], self.groups[i / 4].theta[i % 4]);
        }
        records.add_two_layer(0, state, training_error);
    }

    fn save(&self, snapshot: &mut Snapshot) {
        for group in &self.groups {
            snapshot.add(&group.w);
            snapshot.add(&group.theta);
        }
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        self.groups.iter_mut().try_for_each(|group| {
            reader.read(&mut group.w)?;
            reader.read(&mut group.theta)
        })
    }
}
