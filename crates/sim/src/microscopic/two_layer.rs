//! A two-layer network on real vectors: the fields, the rule, and then the optimiser.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{Simd, f64x4, f64x8};
use orderpar_kernels::block::SLOTS;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::CHUNK;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::{drop_negligible, entries_mut};
use orderpar_kernels::weights::Weights;
use orderpar_math::lanes::{Pack, Real, room_in};
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{
    Kernel, NonFinite, OrderParameters, Rule, Scalars, Slopes, TwoLayer, Unit, in_lanes,
};

use super::adam::Adam;
use super::average;
use super::coupled::Coupled;
use super::followed::Followed;
use super::learner::{Examined, Learner, Place, Places, vectors};
use super::mixer::Mixer;
use super::pool::Pool;
use super::typed::{Numbered, TypedExample};
use crate::SimError;
use crate::observed::{Observed, Survey};
use crate::optimisers::Stepper;
use crate::records::{Records, Reviewed};
use crate::rules::rates::TwoLayerRates;
use crate::streams::Purpose;
use crate::wiring::Wiring;

/// The slots of a block, or four units, side by side.
type Four<S> = Pack<f64x4<S>>;

pub(super) struct TwoLayerLearner {
    level: Level,
    model: TwoLayer,
    wiring: Wiring,
    rule: Rule,
    /// What takes the place of that rule in a typed model.
    typed: Option<TypedExample>,
    size: usize,
    rates: TwoLayerRates,
    places: Places,
    steps: Steps,
    /// K if it has one branch and one head under free steps, and else zero.
    unrolled: usize,
    /// The w of each head and then θ, as they stand and with the steps of the current batch so far.
    scalars: [Vec<f64>; 2],
    /// The average of the first of those, if one is kept.
    averaged: Vec<f64>,
    /// Room for the rule's [`Slopes`].
    slopes: Vec<f64>,
}

/// What becomes of the pushes.
enum Steps {
    /// Each example makes the step J ← keep · J + d ξ.
    Free,
    Pooled(Pool),
    Mixed(Mixer),
    Coupled(Coupled),
    Adaptive(Adam),
}

impl Steps {
    #[inline(always)]
    fn followed(&self) -> Option<&Followed> {
        match self {
            Self::Coupled(coupled) => Some(&coupled.vectors),
            Self::Adaptive(adam) => adam.vectors.as_ref(),
            _ => None,
        }
    }
}

impl TwoLayerLearner {
    /// Adds the rows that its optimiser needs to `places`.
    pub fn new(
        model: &TwoLayer,
        (ensemble, run): (&Ensemble, u64),
        mut places: Places,
        branches: &mut [Weights],
        level: Level,
    ) -> Self {
        let (size, start, weights) = (ensemble.size, &model.student, &mut branches[0]);
        let steps = Stepper::new(model, size)
            .map(|stepper| Steps::Mixed(Mixer::new(stepper, &mut places, weights, level)))
            .or_else(|| Adam::new(model, ensemble, &places, weights, level).map(Steps::Adaptive))
            .or_else(|| {
                Coupled::new(model, ensemble, &mut places, weights, level).map(Steps::Coupled)
            })
            .or_else(|| Pool::new(&model.training, size, &mut places, weights).map(Steps::Pooled))
            .unwrap_or(Steps::Free);
        if model.average.is_some() {
            average::begin(&mut places, branches);
        }
        let wiring = Wiring::of(&ensemble.dynamics);
        let typed = |rule| TypedExample::new(rule, Purpose::Labels.stream(ensemble, run), level);
        let is_plain = matches!(steps, Steps::Free)
            && !wiring.is_typed
            && places.averages.is_empty()
            && model.sources.heads() == 1
            && branches.len() == 1;
        Self {
            level,
            unrolled: if is_plain { model.students() } else { 0 },
            model: model.clone(),
            wiring,
            rule: Rule::new(model),
            typed: model.typed.as_ref().map(typed),
            size,
            rates: TwoLayerRates::new(model, size, ensemble.dynamics.varies()),
            places,
            steps,
            scalars: [(); 2].map(|()| [&start.w[..], &start.theta].concat()),
            slopes: vec![0.0; Slopes::<f64>::size(wiring.pushes, wiring.weights)],
            averaged: model
                .average
                .iter()
                .flat_map(|_| [&start.w[..], &start.theta].concat())
                .collect(),
        }
    }

    /// The teacher's output on each input of the block.
    #[inline(always)]
    fn clean_labels<S: Simd>(
        &self,
        simd: S,
        branches: &[Weights],
    ) -> Result<[f64; SLOTS], NonFinite> {
        let (teachers, mut labels) = (&self.places.teachers, [0.0; SLOTS]);
        let sources = Four::load(simd, &branches[0].sources.map(|source| source as f64));
        let (mut few, mut many) = ([sources; 16], Vec::new());
        let room = room_in(&mut few, &mut many, teachers.len() + self.rule.scratch_len(0));
        let (fields, scratch) = room.split_at_mut(teachers.len());
        for (unit, (field, place)) in fields.iter_mut().zip(teachers).enumerate() {
            *field = Four::load(simd, branches[place.branch].teacher_fields(unit, place.row));
        }
        self.rule.clean_label(sources, (fields, scratch), in_lanes())?.store(&mut labels);
        Ok(labels)
    }

    /// Learns some `examples` of one block. `UNITS` is [`Self::unrolled`], or zero. With a
    /// constant K the compiler unrolls the rule, and keeps its numbers in registers.
    #[inline(always)]
    fn learn_each<S: Simd, const UNITS: usize>(
        &mut self,
        simd: S,
        examples: Range<u64>,
        branches: &mut [Weights],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        let is_typed = UNITS == 0 && self.wiring.is_typed;
        let clean = if is_typed { [0.0; SLOTS] } else { self.clean_labels(simd, branches)? };
        let Self {
            model,
            wiring,
            rule,
            typed,
            rates,
            places,
            steps,
            scalars: [now, next],
            averaged,
            slopes,
            ..
        } = self;
        let few = &mut [[0.0; UNITS]; 3];
        let (slopes, batch) = match UNITS {
            0 => (&mut Slopes::within(slopes, wiring.pushes, wiring.weights), model.training.batch),
            _ => (&mut Slopes::within(few.as_flattened_mut(), UNITS, UNITS), 1),
        };
        // None stands for free steps where that is known at compile time, so that the other arms drop out.
        let mut steps = (UNITS == 0).then_some(steps);
        let is_in_order = UNITS > 0 || matches!(steps, Some(Steps::Free)) && branches.len() == 1;
        let w_count = slopes.by_weight.len();
        let seen =
            if batch > 1 && !places.frozen.is_empty() { &places.frozen } else { &places.students };
        let mut done = if batch > 1 { examples.start % batch } else { 0 };
        let slots = if is_typed { wiring.slots() } else { 1 };
        for number in examples {
            let (slot, index) = (number as usize % SLOTS * slots % SLOTS, number as usize % CHUNK);
            if let Some(Steps::Pooled(pool)) = &mut steps
                && batch > 1
                && done == 0
            {
                pool.begin(slot, places, &mut branches[0]);
            }
            if let Some(Steps::Adaptive(adam)) = &mut steps {
                adam.take_fields(slot, &mut branches[0]);
            }
            rates.move_to(model, number);
            let (label, error) = if let Some(typed) = typed.as_mut().filter(|_| is_typed) {
                let (example, student) = (
                    Numbered { number, test: None, slot, alpha: rates.alpha },
                    (
                        [&places.teachers[..], seen],
                        steps.as_deref().and_then(Steps::followed),
                        &now[..],
                    ),
                );
                typed.evaluate(
                    example,
                    student,
                    &mut branches[0],
                    [slopes.by_field, slopes.by_weight],
                )?;
                // Its pushes are whole, and it has no label.
                (0.0, 1.0)
            } else {
                if is_in_order {
                    branches[0].copy_fields_of(simd, seen[0].row, slot, slopes.fields);
                } else {
                    for (field, place) in slopes.fields.iter_mut().zip(seen) {
                        *field = branches[place.branch].field(place.row, slot);
                    }
                }
                let label =
                    rates.noise.spoil(clean[slot], noise.normals[index], noise.chances[index]);
                let ((w, theta), source) = (
                    now[..w_count + slopes.fields.len()].split_at(w_count),
                    branches[0].sources[slot] as f64,
                );
                (
                    label,
                    rule.apply((source, label), Scalars { w, theta }, slopes, across_units(simd))?
                        .error,
                )
            };
            if let Some(Steps::Mixed(mixer)) = &mut steps {
                mixer.step(rates, (slopes.by_field, label, error), slot, &mut branches[0])?;
            } else {
                rates.descend((error, done == 0), slopes, next.split_at_mut(w_count).into());
            }
            let (begins, ends, pushes) = (done == 0, done + 1 == batch, &*slopes.by_field);
            done = if ends { 0 } else { done + 1 };
            match &mut steps {
                Some(Steps::Mixed(_)) => {}
                Some(Steps::Pooled(pool)) => {
                    pool.push(slot, begins.then_some(rates.keep), pushes, &mut branches[0]);
                    if ends {
                        pool.end(places, &mut branches[0]);
                    }
                }
                Some(Steps::Coupled(coupled)) => {
                    coupled.step(slot, pushes, ends.then_some(rates.keep), &mut branches[0])
                }
                Some(Steps::Adaptive(adam)) => {
                    adam.step(slot, pushes, (rates, ends), &mut branches[0])
                }
                _ if is_in_order => {
                    branches[0].learn(places.students[0].row, slot, rates.keep, pushes)
                }
                _ => {
                    for (&push, place) in pushes.iter().zip(&places.students) {
                        branches[place.branch].learn(place.row, slot, rates.keep, &[push]);
                    }
                }
            }
            if ends && rates.moves_scalars() {
                now.copy_from_slice(next);
            }
            if UNITS == 0 && ends && !places.averages.is_empty() {
                average::follow(
                    places,
                    steps.as_deref().and_then(Steps::followed),
                    rates.averaged,
                    branches,
                );
                averaged
                    .iter_mut()
                    .zip(&*now)
                    .for_each(|(it, now)| *it += rates.averaged * (now - *it));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn find_losses<S: Simd>(
        &mut self,
        simd: S,
        branches: &[Weights],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], NonFinite> {
        let (mut losses, model) = (self.clean_labels(simd, branches)?, &self.model);
        let (w, theta) = self.scalars[0].split_at(model.student.w.len());
        let slopes = &mut Slopes::within(&mut self.slopes, theta.len(), w.len());
        for (slot, value) in losses.iter_mut().enumerate() {
            for (field, place) in slopes.fields.iter_mut().zip(&self.places.students) {
                *field = branches[place.branch].field(place.row, slot);
            }
            let (source, scalars) = (branches[0].sources[slot] as f64, Scalars { w, theta });
            let (output, _) = self.rule.forward(source, scalars, slopes, across_units(simd))?;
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

    /// The scalars that a saved state holds, as places in [`Self::scalars`], or `None` for padding. Those of
    /// two layers go by four units at a time, and the second copy is left out where it is the same as the first.
    fn saved_scalars(&self) -> Vec<Option<(usize, usize)>> {
        if self.wiring.is_typed {
            return (0..2)
                .flat_map(|copy| (0..self.wiring.weights).map(move |it| Some((copy, it))))
                .collect();
        }
        let (units, heads) = (self.model.students(), self.model.sources.heads());
        let mut lists = vec![(0, 0), (0, heads)];
        lists.extend((1..heads).flat_map(|head| [(0, head), (1, head)]));
        if matches!(self.steps, Steps::Pooled(_) | Steps::Adaptive(_)) {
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

/// The kernel that takes the student's units side by side, since each example waits for the one before it.
#[inline(always)]
fn across_units<S: Simd>(simd: S) -> impl Kernel<f64> {
    #[inline(always)]
    move |unit: &Unit, fields: &mut [f64], slopes: &mut [f64], _: &mut [f64]| {
        let ((eights, fields), (their_slopes, slopes)) =
            (fields.as_chunks_mut::<8>(), slopes.as_chunks_mut::<8>());
        for (fields, slopes) in eights.iter_mut().zip(their_slopes) {
            let response = unit.in_lanes(Pack::<f64x8<S>>::load(simd, fields))?;
            (*fields, *slopes) = (*response.value.0[0], *response.slope.0[0]);
        }
        for (fields, slopes) in fields.chunks_mut(4).zip(slopes.chunks_mut(4)) {
            // The lanes beyond the last unit repeat the first, which is a valid argument.
            let lanes: [f64; 4] = from_fn(|lane| *fields.get(lane).unwrap_or(&fields[0]));
            let response = unit.in_lanes(Four::load(simd, &lanes))?;
            if let (Some(fields), Some(slopes)) = (fields.as_mut_array(), slopes.as_mut_array()) {
                (*fields, *slopes) = (*response.value.0[0], *response.slope.0[0]);
                continue;
            }
            for lane in 0..3 {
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

    fn scalars(&self) -> [&[f64]; 2] {
        [&self.scalars[0], &self.averaged]
    }

    fn prepare(&mut self, example: u64, branches: &mut [Weights]) {
        if let Steps::Pooled(pool) = &self.steps {
            pool.prepare(example, &self.places, &mut branches[0]);
        }
    }

    fn learn(
        &mut self,
        examples: Range<u64>,
        branches: &mut [Weights],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        match self.unrolled {
            1 => {
                dispatch!(self.level, simd => self.learn_each::<_, 1>(simd, examples, branches, noise))
            }
            2 => {
                dispatch!(self.level, simd => self.learn_each::<_, 2>(simd, examples, branches, noise))
            }
            4 => {
                dispatch!(self.level, simd => self.learn_each::<_, 4>(simd, examples, branches, noise))
            }
            _ => {
                dispatch!(self.level, simd => self.learn_each::<_, 0>(simd, examples, branches, noise))
            }
        }
    }

    fn losses(
        &mut self,
        branches: &mut [Weights],
        examples: &Examined,
    ) -> Result<[f64; SLOTS], SimError> {
        let (Some(typed), &Examined::Fresh { position, first }) = (&mut self.typed, examples)
        else {
            return Ok(
                dispatch!(self.level, simd => self.find_losses(simd, branches, examples.noise()))?,
            );
        };
        let (mut errors, alpha) = ([0.0; SLOTS], position as f64 / self.size as f64);
        let student = (
            [&self.places.teachers[..], &self.places.students],
            self.steps.followed(),
            &self.scalars[0][..],
        );
        for (index, slot) in (0..SLOTS).step_by(self.wiring.slots()).enumerate() {
            let example =
                Numbered { number: first + index as u64, test: Some(position), slot, alpha };
            typed.evaluate(
                example,
                student,
                &mut branches[0],
                [&mut errors[index..=index], &mut []],
            )?;
        }
        Ok(errors)
    }

    fn tidy(&mut self, branches: &mut [Weights]) {
        let moving = self.places.students.iter().chain(&self.places.extras);
        moving.for_each(|place| branches[place.branch].drop_negligible(place.row));
        self.scalars.iter_mut().flatten().for_each(|scalar| *scalar = drop_negligible(*scalar));
        match &mut self.steps {
            Steps::Free | Steps::Adaptive(_) => {}
            Steps::Pooled(pool) => pool.tidy(&self.places, &branches[0]),
            Steps::Mixed(Mixer { vectors, .. }) | Steps::Coupled(Coupled { vectors, .. }) => {
                vectors.tidy(&mut branches[0])
            }
        }
    }

    fn polish(&mut self, branches: &mut [Weights]) {
        match &mut self.steps {
            Steps::Free | Steps::Mixed(_) | Steps::Adaptive(_) => {}
            Steps::Pooled(pool) => pool.polish(&self.places, &mut branches[0]),
            Steps::Coupled(coupled) => coupled.vectors.tidy(&mut branches[0]),
        }
    }

    fn record(
        &mut self,
        alpha: f64,
        (reviewed, survey): (Reviewed, Option<&dyn Survey>),
        branches: &[Weights],
        records: &mut Records,
    ) {
        let observe = |students: &[Place], scalars: &[f64]| {
            let mut state: OrderParameters = self.model.student.clone();
            self.places.measure(students, branches, &mut state);
            state
                .w
                .iter_mut()
                .chain(&mut state.theta)
                .zip(scalars)
                .for_each(|(scalar, value)| *scalar = *value);
            let vectors =
                || vectors(&[&self.places.teachers, students].concat(), branches, self.size);
            Observed::new((&self.model, alpha), state, survey, vectors)
        };
        let average =
            self.model.average.as_ref().map(|_| observe(&self.places.averages, &self.averaged));
        records.add_two_layer(
            0,
            alpha,
            (&observe(&self.places.students, &self.scalars[0]), average.as_ref()),
            reviewed,
        );
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(&self.averaged);
        if let Steps::Mixed(mixer) = &self.steps {
            return snapshot.add(mixer.vectors.numbers());
        }
        for place in self.saved_scalars() {
            snapshot.add(&[place.map_or(0.0, |(copy, index)| self.scalars[copy][index])]);
        }
        match &self.steps {
            Steps::Free | Steps::Mixed(_) => {}
            Steps::Adaptive(adam) => adam.save(snapshot),
            Steps::Pooled(pool) => snapshot.add(&pool.lengths),
            Steps::Coupled(coupled) => snapshot.add(
                coupled.vectors.numbers().chain(coupled.sums.octets.iter().flat_map(|it| &it.0)),
            ),
        }
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        reader.read(&mut self.averaged)?;
        if let Steps::Mixed(mixer) = &mut self.steps {
            return mixer.vectors.restore(reader);
        }
        for place in self.saved_scalars() {
            let mut value = [0.0];
            reader.read(&mut value)?;
            if let Some((copy, index)) = place {
                self.scalars[copy..].iter_mut().for_each(|scalars| scalars[index] = value[0]);
            }
        }
        match &mut self.steps {
            Steps::Free | Steps::Mixed(_) => Ok(()),
            Steps::Adaptive(adam) => adam.restore(reader),
            Steps::Pooled(pool) => reader.read(&mut pool.lengths),
            Steps::Coupled(coupled) => {
                coupled.vectors.restore(reader)?;
                reader.read(entries_mut(&mut coupled.sums.octets))
            }
        }
    }
}
