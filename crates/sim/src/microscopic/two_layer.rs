//! A two-layer network on real vectors: the fields, the rule, and then the optimiser.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{Simd, f64x4};
use ndarray::Array2;
use orderpar_kernels::bank::Bank;
use orderpar_kernels::block::SLOTS;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::CHUNK;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_math::lanes::{Pack, Real, room_in};
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{
    Kernel, NonFinite, OrderParameters, Rule, Scalars, Slopes, TwoLayer, Unit, in_lanes,
};

use super::learner::{Learner, Places};
use super::mixer::Mixer;
use super::pool::Pool;
use crate::SimError;
use crate::optimisers::Stepper;
use crate::records::{Records, Reviewed, measure_fields};
use crate::rules::rates::TwoLayerRates;

/// The slots of a block, or four units, side by side.
type Four<S> = Pack<f64x4<S>>;

pub(super) struct TwoLayerLearner {
    level: Level,
    model: TwoLayer,
    rule: Rule,
    size: usize,
    rates: TwoLayerRates,
    places: Places,
    steps: Steps,
    /// The w of each head and then θ, as they stand and with the steps of the current batch so far.
    scalars: [Vec<f64>; 2],
    /// Room for the rule's [`Slopes`].
    slopes: Vec<f64>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

/// What becomes of the pushes.
enum Steps {
    /// Each example makes the step J ← keep · J + d ξ.
    Free,
    Pooled(Pool),
    Mixed(Mixer),
}

impl TwoLayerLearner {
    /// Adds the rows that its optimiser needs to `places`.
    pub fn new(
        model: &TwoLayer,
        ensemble: &Ensemble,
        mut places: Places,
        bank: &mut Bank,
        level: Level,
    ) -> Self {
        let (size, start) = (ensemble.size, &model.student);
        let steps = match Stepper::new(model, size) {
            Some(stepper) => Steps::Mixed(Mixer::new(stepper, &mut places, bank)),
            None => Pool::new(&model.training, size, &mut places, bank)
                .map_or(Steps::Free, Steps::Pooled),
        };
        Self {
            level,
            model: model.clone(),
            rule: Rule::new(model),
            size,
            rates: TwoLayerRates::new(model, size, ensemble.dynamics.varies()),
            places,
            steps,
            scalars: [(); 2].map(|()| [&start.w[..], &start.theta].concat()),
            slopes: vec![0.0; Slopes::<f64>::size(model.students(), start.w.len())],
            measured: start.clone(),
        }
    }

    /// The teacher's output on each input of the block.
    #[inline(always)]
    fn clean_labels<S: Simd>(&self, simd: S, banks: &[Bank]) -> Result<[f64; SLOTS], NonFinite> {
        let (teachers, mut labels) = (&self.places.teachers, [0.0; SLOTS]);
        let sources = Four::load(simd, &banks[0].sources.map(|source| source as f64));
        let (mut few, mut many) = ([sources; 24], Vec::new());
        let room = room_in(&mut few, &mut many, teachers.len() + self.rule.scratch_len(0));
        let (fields, scratch) = room.split_at_mut(teachers.len());
        for (field, place) in fields.iter_mut().zip(teachers) {
            *field = Four::load(simd, banks[place.bank].fields(place.row));
        }
        self.rule.clean_label(sources, (fields, scratch), in_lanes())?.store(&mut labels);
        Ok(labels)
    }

    /// Learns some `examples` of one block.
    #[inline(always)]
    fn learn_each<S: Simd>(
        &mut self,
        simd: S,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        let clean = self.clean_labels(simd, banks)?;
        let Self { model, rule, rates, places, steps, scalars: [now, next], slopes, .. } = self;
        let (batch, weights) = (model.training.batch, model.student.w.len());
        let slopes = &mut Slopes::within(slopes, places.students.len(), weights);
        let seen = if batch > 1 { &places.frozen } else { &places.students };
        let mut done = if batch > 1 { examples.start % batch } else { 0 };
        for number in examples {
            let (slot, index) = (number as usize % SLOTS, number as usize % CHUNK);
            if let Steps::Pooled(pool) = steps
                && batch > 1
                && done == 0
            {
                pool.begin(slot, places, &mut banks[0]);
            }
            rates.move_to(model, number);
            for (field, place) in slopes.fields.iter_mut().zip(seen) {
                *field = banks[place.bank].field(place.row, slot);
            }
            let label = rates.noise.spoil(clean[slot], noise.normals[index], noise.chances[index]);
            let ((w, theta), source) = (now.split_at(weights), banks[0].sources[slot] as f64);
            let error =
                rule.apply((source, label), Scalars { w, theta }, slopes, by_fours(simd))?.error;
            if let Steps::Mixed(mixer) = steps {
                mixer.step(rates, (slopes.by_field, label, error), slot, &mut banks[0])?;
                continue;
            }
            rates.descend(error, slopes, next.split_at_mut(weights).into());
            if let Steps::Pooled(pool) = steps {
                let keep = (done == 0).then_some(rates.keep);
                pool.push(slot, keep, slopes.by_field, &mut banks[0]);
                done += 1;
                if done < batch {
                    continue;
                }
                done = 0;
                pool.end(places, &mut banks[0]);
            } else {
                for (&push, place) in slopes.by_field.iter().zip(&places.students) {
                    banks[place.bank].learn(place.row, slot, rates.keep, push);
                }
            }
            if rates.moves_scalars() {
                now.copy_from_slice(next);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn find_losses<S: Simd>(
        &mut self,
        simd: S,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], NonFinite> {
        let (mut losses, model) = (self.clean_labels(simd, banks)?, &self.model);
        let (w, theta) = self.scalars[0].split_at(model.student.w.len());
        let slopes = &mut Slopes::within(&mut self.slopes, theta.len(), w.len());
        for (slot, value) in losses.iter_mut().enumerate() {
            for (field, place) in slopes.fields.iter_mut().zip(&self.places.students) {
                *field = banks[place.bank].field(place.row, slot);
            }
            let (source, scalars) = (banks[0].sources[slot] as f64, Scalars { w, theta });
            let (output, _) = self.rule.forward(source, scalars, slopes, by_fours(simd))?;
            *value = match noise {
                None => model.error.checked(output, *value)?,
                Some(LabelNoise { normals, chances }) => {
                    let label = self.rates.noise.spoil(*value, normals[slot], chances[slot]);
                    model.training.loss.checked(output, label)?
                }
            };
        }
        Ok(losses)
    }

    /// The scalars that a saved state holds, as places in [`Self::scalars`], or `None` for padding. They go
    /// by four units at a time. The second copy is left out where it is the same as the first.
    fn saved_scalars(&self) -> Vec<Option<(usize, usize)>> {
        let (units, heads) = (self.model.students(), self.model.sources.heads());
        let mut lists = vec![(0, 0), (0, heads)];
        lists.extend((1..heads).flat_map(|head| [(0, head), (1, head)]));
        if matches!(self.steps, Steps::Pooled(_)) {
            lists.extend([(1, 0), (1, heads)]);
        }
        let mut saved = Vec::new();
        for first in (0..units).step_by(4) {
            for &(copy, list) in &lists {
                let place = |unit| (unit < units).then_some((copy, list * units + unit));
                saved.extend((first..first + 4).map(place));
            }
        }
        saved
    }
}

/// The kernel that takes the student's units four at a time, since each example waits for the one before it.
#[inline(always)]
fn by_fours<S: Simd>(simd: S) -> impl Kernel<f64> {
    #[inline(always)]
    move |unit: &Unit, fields: &mut [f64], slopes: &mut [f64], _: &mut [f64]| {
        for (fields, slopes) in fields.chunks_mut(4).zip(slopes.chunks_mut(4)) {
            // The lanes beyond the last unit repeat the first, which is a valid argument.
            let lanes: [f64; 4] = from_fn(|lane| *fields.get(lane).unwrap_or(&fields[0]));
            let response = unit.in_lanes(Four::load(simd, &lanes), true)?;
            for lane in 0..4 {
                if let (Some(field), Some(slope)) = (fields.get_mut(lane), slopes.get_mut(lane)) {
                    (*field, *slope) = (response.value.0[0][lane], response.slope.0[0][lane]);
                }
            }
        }
        Ok(())
    }
}

impl Learner for TwoLayerLearner {
    fn places(&self) -> &Places {
        &self.places
    }

    fn prepare(&mut self, example: u64, banks: &mut [Bank]) {
        if let Steps::Pooled(pool) = &self.steps {
            pool.prepare(example, &self.places, &mut banks[0]);
        }
    }

    fn learn(
        &mut self,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        dispatch!(self.level, simd => self.learn_each(simd, examples, banks, noise))
    }

    fn losses(
        &mut self,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], SimError> {
        Ok(dispatch!(self.level, simd => self.find_losses(simd, banks, noise))?)
    }

    fn tidy(&mut self, banks: &mut [Bank]) {
        let moving = self.places.students.iter().chain(&self.places.extras);
        moving.for_each(|place| banks[place.bank].drop_negligible(place.row));
        self.scalars.iter_mut().flatten().for_each(|scalar| *scalar = drop_negligible(*scalar));
        match &mut self.steps {
            Steps::Free => {}
            Steps::Pooled(pool) => pool.tidy(&self.places, &banks[0]),
            Steps::Mixed(mixer) => mixer.measure(&banks[0]),
        }
    }

    fn polish(&mut self, banks: &mut [Bank]) {
        if let Steps::Pooled(pool) = &mut self.steps {
            pool.polish(&self.places, &mut banks[0]);
        }
    }

    fn record(&mut self, alpha: f64, reviewed: Reviewed, banks: &[Bank], records: &mut Records) {
        let state = &mut self.measured;
        self.places.measure(banks, state);
        let scalars = state.w.iter_mut().chain(&mut state.theta);
        scalars.zip(&self.scalars[0]).for_each(|(scalar, value)| *scalar = *value);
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
        if let Steps::Mixed(mixer) = &self.steps {
            return snapshot.add(&mixer.overlaps);
        }
        for place in self.saved_scalars() {
            snapshot.add(&[place.map_or(0.0, |(copy, index)| self.scalars[copy][index])]);
        }
        if let Steps::Pooled(pool) = &self.steps {
            snapshot.add(&pool.lengths);
        }
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        if let Steps::Mixed(mixer) = &mut self.steps {
            return reader.read(&mut mixer.overlaps);
        }
        for place in self.saved_scalars() {
            let mut value = [0.0];
            reader.read(&mut value)?;
            if let Some((copy, index)) = place {
                self.scalars[copy..].iter_mut().for_each(|scalars| scalars[index] = value[0]);
            }
        }
        if let Steps::Pooled(pool) = &mut self.steps {
            reader.read(&mut pool.lengths)?;
        }
        Ok(())
    }
}
