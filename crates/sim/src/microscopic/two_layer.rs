//! Backpropagation on real vectors.

use std::ops::Range;

use fearless_simd::{Simd, f64x4};
use orderpar_model::two_layer::{OrderParameters, TwoLayer};

use super::bank::Bank;
use super::kernels::SLOTS;
use super::learner::{Learner, Unit, Units};
use super::source::LabelNoise;
use crate::SimError;
use crate::random::CHUNK;
use crate::records::Records;
use crate::rules::drop_negligible;
use crate::rules::rates::TwoLayerRates;
use crate::simd::functions::{activate, respond};
use crate::simd::{Level, Pack, Real, dispatch};
use crate::snapshot::{Reader, Snapshot};

type Four<S> = Pack<f64x4<S>>;

/// Four of the student's units. The last group is filled up with units whose w stays zero.
#[derive(Debug, Clone, Copy, Default)]
struct Group {
    w: [f64; 4],
    theta: [f64; 4],
    /// g and w g′ on the current example.
    value: [f64; 4],
    sensitivity: [f64; 4],
}

pub(super) struct TwoLayerLearner {
    level: Level,
    model: TwoLayer,
    rates: TwoLayerRates,
    units: Units,
    groups: Vec<Group>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

impl TwoLayerLearner {
    pub fn new(model: &TwoLayer, rates: TwoLayerRates, units: Units, level: Level) -> Self {
        let start = &model.student;
        let mut groups = vec![Group::default(); model.students().div_ceil(4)];
        for (unit, (&w, &theta)) in start.w.iter().zip(&start.theta).enumerate() {
            (groups[unit / 4].w[unit % 4], groups[unit / 4].theta[unit % 4]) = (w, theta);
        }
        Self { level, model: model.clone(), rates, units, groups, measured: start.clone() }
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
            let label = self.rates.noise_std.mul_add(noise.normals[index], clean[slot]);
            let output = respond(self.model.output, self.forward(simd, slot, banks));
            self.backward(simd, slot, (label - output.value) * output.slope, banks);
        }
    }

    /// The teacher's output for each input of the block.
    #[inline(always)]
    fn clean_labels<S: Simd>(&self, simd: S, banks: &[Bank]) -> [f64; SLOTS] {
        let teacher = &self.model.teacher;
        let mut sum = Four::splat(simd, 0.0);
        for ((unit, &v), &theta) in self.units.teachers.iter().zip(&teacher.v).zip(&teacher.theta) {
            let fields = Four::load(simd, banks[unit.bank].fields(unit.row)) + theta;
            sum = sum + activate(self.model.activation, fields).value * v;
        }
        *respond(self.model.output, sum).value.0[0]
    }

    /// Σ w g, the field of the student's output unit.
    #[inline(always)]
    fn forward<S: Simd>(&mut self, simd: S, slot: usize, banks: &[Bank]) -> f64 {
        let mut sum = Four::splat(simd, 0.0);
        for (group, units) in self.groups.iter_mut().zip(self.units.students.chunks(4)) {
            let field =
                |lane| units.get(lane).map_or(0.0, |u: &Unit| banks[u.bank].field(u.row, slot));
            let fields = Four::load(simd, &[field(0), field(1), field(2), field(3)]);
            let w = Four::load(simd, &group.w);
            let response = activate(self.model.activation, fields + Four::load(simd, &group.theta));
            response.value.store(&mut group.value);
            (w * response.slope).store(&mut group.sensitivity);
            sum = sum + w * response.value;
        }
        let [a, b, c, d] = *sum.0[0];
        (a + b) + (c + d)
    }

    /// Steps every layer from the old weights. `error` is minus the loss's slope in Σ w g.
    #[inline(always)]
    fn backward<S: Simd>(&mut self, simd: S, slot: usize, error: f64, banks: &mut [Bank]) {
        let rates = &self.rates;
        let error = Four::splat(simd, error);
        let groups = self.groups.iter_mut().zip(self.units.students.chunks(4));
        for (index, (group, units)) in groups.enumerate() {
            let load = |values: &[f64]| Four::load(simd, values);
            let sensitivity = load(&group.sensitivity);
            let along = (load(&rates.first_layer[4 * index..]) * sensitivity) * error;
            for (unit, &along) in units.iter().zip(along.0[0].iter()) {
                banks[unit.bank].learn(unit.row, slot, rates.keep, along);
            }
            let step = load(&rates.second_layer[4 * index..]) * load(&group.value);
            step.mul_add(error, load(&group.w)).store(&mut group.w);
            let step = load(&rates.thresholds[4 * index..]) * sensitivity;
            step.mul_add(error, load(&group.theta)).store(&mut group.theta);
        }
    }
}

impl Learner for TwoLayerLearner {
    fn units(&self) -> &Units {
        &self.units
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
                let label = self.rates.noise_std.mul_add(noise.normals[slot], *loss);
                let error = label - respond(self.model.output, self.forward(simd, slot, banks)).value;
                *loss = 0.5 * error * error;
            }
            losses
        })
    }

    fn tidy(&mut self, banks: &mut [Bank]) {
        self.units.students.iter().for_each(|unit| banks[unit.bank].drop_negligible(unit.row));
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
        self.units.measure(banks, state);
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
