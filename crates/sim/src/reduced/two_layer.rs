//! The chain of a two-layer network.
//!
//! In each branch, let the teachers be the rows of L in an orthonormal basis of their span, and let
//! the students have coordinates A there and residuals C outside it. With normals z and u the
//! fields are L z and A z + C u, and a step J += d ξ gives A += d zᵀ. Then R = A Lᵀ and
//! Q = A Aᵀ + C Cᵀ. Momenta are further rows of A and C.

use std::ops::Range;

use ndarray::{Array2, s};
use orderpar_math::lanes::{Real, Response};
use orderpar_math::linalg::dot;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{Constraint, NonFinite, OrderParameters, Plasticity, TwoLayer};

use super::chain::{Chain, Streams};
use super::draws::{DRAWN_AT_ONCE, Variates};
use super::factor::{self, Kick, product};
use super::pool::{self, Pool};
use super::variables::{Scratch, Variables};
use crate::SimError;
use crate::records::{Records, Reviewed};
use crate::rules::rates::TwoLayerRates;
use crate::rules::step::{Step, shrinkage};
use crate::rules::two_layer::{Demand, Rounding};
use crate::rules::{drop_negligible, two_layer as rule};
use crate::wiring::Wiring;

pub(super) struct TwoLayerChain {
    model: TwoLayer,
    wiring: Wiring,
    rates: TwoLayerRates,
    /// Present if steps are pooled.
    step: Option<Step>,
    /// L of each branch, by rows.
    teachers: Vec<f64>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

impl TwoLayerChain {
    /// `given` has the vectors of each branch, teachers first.
    pub fn new(model: &TwoLayer, ensemble: &Ensemble, given: &[Array2<f64>]) -> Self {
        let (wiring, training) = (Wiring::of(&ensemble.dynamics), &model.training);
        let corner = s![..wiring.teachers, ..wiring.teachers];
        Self {
            model: model.clone(),
            wiring,
            rates: TwoLayerRates::new(model, ensemble.size, ensemble.dynamics.varies()),
            step: pool::is_pooled(wiring, training.batch)
                .then(|| Step::new(training, ensemble.size)),
            teachers: given.iter().flat_map(|vectors| vectors.slice(corner)).copied().collect(),
            measured: model.student.clone(),
        }
    }

    fn is_on_sphere(&self) -> bool {
        self.model.training.constraint == Constraint::Sphere
    }

    /// With a constant `wiring`, the compiler unrolls every loop over units, and keeps `room` in
    /// registers. Whatever is not inlined must therefore work in `for_calls`.
    #[inline(always)]
    fn learn_wired<R: Real>(
        &mut self,
        wiring: Wiring,
        state: &mut [R],
        (room, for_calls): (&mut [R], &mut [R]),
        (streams, first): (&Streams, usize),
        examples: Range<u64>,
    ) -> Result<(), NonFinite> {
        let (token, batch) = (state[0].token(), self.model.training.batch);
        let variables = &mut Variables::within(state, wiring, self.is_on_sphere());
        let scratch = &mut Scratch::within(room, wiring);
        let stride_start = examples.start - examples.start % DRAWN_AT_ONCE as u64;
        let (mut done, mut ended) =
            (examples.start % batch, examples.start / batch - stride_start / batch);
        for number in examples {
            self.rates.move_to(&self.model, number);
            for branch in 0..wiring.branches {
                let input = streams.inputs[branch].at(number, first);
                self.take_fields(wiring, branch, input, variables, scratch);
            }
            self.model.teacher.unit.on_each(scratch.teacher_values, &mut [], for_calls)?;
            self.model.unit.on_each(scratch.values, scratch.slopes, for_calls)?;
            let mut label = self.clean_label(scratch.teacher_values, for_calls)?;
            if let Some(labels) = &streams.labels {
                let noise = labels.at(number, first);
                label =
                    rule::label(label, self.rates.noise, noise.get(token, 0), noise.get(token, 1));
            }
            let answer = self.model.output.in_lanes(product(
                scratch.values,
                variables.w,
                label.constant(0.0),
            ));
            let error = rule::error(&self.model.training.loss, answer, label)?;
            for branch in 0..wiring.branches {
                self.push(wiring, branch, error, variables, scratch);
                if self.step.is_none() {
                    let outside =
                        streams.inputs[branch].at(number, first).get(token, wiring.axes());
                    self.descend(wiring, branch, outside, variables, scratch);
                }
            }
            if let Some(step) = self.step {
                let (next, sums) = variables.pooled.split_at_mut(2 * wiring.students);
                let mut pool = Pool::new(wiring, sums);
                pool.add(scratch.along, scratch.normals);
                done += 1;
                if done < batch {
                    continue;
                }
                let vectors = variables.first_layer.split_at_mut(wiring.moving() * wiring.teachers);
                let step = (step, self.rates.keep);
                pool.step(vectors, step, &streams.columns, (ended, first), scratch.spare);
                for i in 0..wiring.students {
                    (variables.w[i], variables.theta[i]) = (next[i], next[wiring.students + i]);
                }
                (done, ended) = (0, ended + 1);
            }
            if !variables.inverse_lengths.is_empty() {
                return_to_sphere(wiring, variables);
            }
        }
        Ok(())
    }

    /// Puts the normals and the fields of one branch, thresholds included, in `scratch`.
    #[inline(always)]
    fn take_fields<R: Real>(
        &self,
        wiring: Wiring,
        branch: usize,
        input: Variates<'_>,
        variables: &Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let (Wiring { teachers, students, .. }, axes) = (wiring, wiring.axes());
        let (rows, token) = (wiring.moving(), variables.w[0].token());
        let normals = &mut scratch.normals[branch * axes..][..axes];
        for index in 0..axes {
            normals[index] = input.get(token, index);
        }
        let (z, u) = normals.split_at(teachers);
        for n in 0..teachers {
            let unit = branch * teachers + n;
            let mut field = R::splat(token, self.model.teacher.theta[unit]);
            for (&z, &entry) in z.iter().zip(&self.teachers[unit * teachers..][..n + 1]) {
                field = z.mul_add(z.constant(entry), field);
            }
            scratch.teacher_values[unit] = field;
        }
        let (a, c) = variables.first_layer[branch * rows * axes..].split_at(rows * teachers);
        for i in 0..students {
            let unit = branch * students + i;
            let field = product(z, &a[i * teachers..], variables.theta[unit]);
            scratch.values[unit] = product(&u[..i + 1], &c[i * rows..], field);
        }
    }

    /// The teacher's output, where its units have these `values` of g.
    #[inline(always)]
    fn clean_label<R: Real>(&self, values: &[R], room: &mut [R]) -> Result<R, NonFinite> {
        let teacher = &self.model.teacher;
        if let Some(target) = &teacher.target {
            room[..values.len()].copy_from_slice(values);
            return Ok(target.in_lanes(&room[..values.len()], false)?.value);
        }
        let mut sum = values[0].constant(0.0);
        for (value, &v) in values.iter().zip(&teacher.v[..values.len()]) {
            sum = value.mul_add(value.constant(v), sum);
        }
        Ok(self.model.output.in_lanes(sum).value)
    }

    /// Puts the pushes on one branch in `scratch`, and steps its w and θ, or those that the end of
    /// the batch will give them.
    #[inline(always)]
    fn push<R: Real>(
        &self,
        wiring: Wiring,
        branch: usize,
        error: R,
        variables: &mut Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let (rates, training, students) = (&self.rates, &self.model.training, wiring.students);
        for i in 0..students {
            let unit = branch * students + i;
            let back = match &training.feedback {
                Some(feedback) => error.constant(feedback[unit]),
                None => variables.w[unit],
            };
            let response = Response { value: scratch.values[unit], slope: scratch.slopes[unit] };
            let demand = Demand::new(back, response, error, Rounding::ErrorFirst);
            scratch.along[i] = demand.push(error.constant(rates.first_layer[unit]));
            if !matches!(training.second_layer, Plasticity::Fixed) {
                let w = variables.pooled.get_mut(i).unwrap_or(&mut variables.w[unit]);
                *w = demand.step_weight(error.constant(rates.second_layer[unit]), *w);
            }
            if !matches!(training.thresholds, Plasticity::Fixed) {
                let theta =
                    variables.pooled.get_mut(students + i).unwrap_or(&mut variables.theta[unit]);
                *theta = demand.step_threshold(error.constant(rates.thresholds[unit]), *theta);
            }
        }
    }

    /// Steps the vectors of one branch by a single example, whose χ² is `outside`.
    #[inline(always)]
    fn descend<R: Real>(
        &self,
        wiring: Wiring,
        branch: usize,
        outside: R,
        variables: &mut Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let (Wiring { teachers, students, .. }, axes) = (wiring, wiring.axes());
        let (Scratch { normals, along, spare, .. }, keep) = (scratch, self.rates.keep);
        let (z, u) = normals[branch * axes..][..axes].split_at(teachers);
        let (a, c) =
            variables.first_layer[branch * students * axes..].split_at_mut(students * teachers);
        for i in 0..students {
            for (entry, &z) in a[i * teachers..][..teachers].iter_mut().zip(z) {
                *entry = along[i].mul_add(z, *entry * keep);
            }
        }
        factor::step(c, Kick { keep, along, inside: u, spare, outside });
    }
}

#[inline(always)]
fn return_to_sphere<R: Real>(wiring: Wiring, variables: &mut Variables<'_, R>) {
    let (a, c) = variables.first_layer.split_at_mut(wiring.moving() * wiring.teachers);
    for i in 0..wiring.students {
        let inside = &mut a[i * wiring.teachers..][..wiring.teachers];
        let (outside, inverse) =
            (&mut c[i * wiring.moving()..][..i + 1], variables.inverse_lengths[i]);
        let length = product(inside, inside, inverse.constant(0.0));
        let factor = shrinkage(product(outside, outside, length) * inverse);
        for entry in inside {
            *entry = *entry * factor;
        }
        for entry in outside {
            *entry = *entry * factor;
        }
    }
}

impl Chain for TwoLayerChain {
    fn initial_state(&self, branches: &[Array2<f64>]) -> Vec<f64> {
        let (Wiring { teachers, students, .. }, start) = (self.wiring, &self.model.student);
        let mut state = Vec::new();
        for vectors in branches {
            let mut moving = Array2::zeros((self.wiring.moving(), self.wiring.axes()));
            moving
                .slice_mut(s![..students, ..vectors.ncols()])
                .assign(&vectors.slice(s![teachers.., ..]));
            state.extend(moving.slice(s![.., ..teachers]));
            state.extend(moving.slice(s![.., teachers..]));
        }
        state.extend(start.w.iter().chain(&start.theta));
        let on_sphere = branches[0].outer_iter().skip(teachers).filter(|_| self.is_on_sphere());
        state.extend(on_sphere.map(|vector| dot(vector, vector).recip()));
        if self.step.is_some() {
            state.extend(start.w.iter().chain(&start.theta));
            state.resize(state.len() + pool::variables(self.wiring), 0.0);
        }
        state
    }

    #[inline(always)]
    fn learn<R: Real>(
        &mut self,
        state: &mut [R],
        streams: &Streams,
        first: usize,
        examples: Range<u64>,
    ) -> Result<(), SimError> {
        if examples.start.is_multiple_of(DRAWN_AT_ONCE as u64) {
            for variable in state.iter_mut() {
                *variable = drop_negligible(*variable);
            }
        }
        const ONE: Wiring = Wiring::square(1);
        const TWO: Wiring = Wiring::square(2);
        const ROOM: usize = Scratch::<f64>::room(TWO);
        let (zero, draws) = (state[0].constant(0.0), (streams, first));
        let (teacher, student) = (&self.model.teacher, &self.model.unit);
        let for_calls =
            (teacher.unit.room() * teacher.units()).max(student.room() * self.model.students());
        let for_calls = &mut vec![zero; for_calls][..];
        Ok(match self.wiring {
            ONE => self.learn_wired(ONE, state, (&mut [zero; ROOM], for_calls), draws, examples),
            TWO => self.learn_wired(TWO, state, (&mut [zero; ROOM], for_calls), draws, examples),
            wiring => {
                let mut room = vec![zero; Scratch::<R>::room(wiring)];
                self.learn_wired(wiring, state, (&mut room, for_calls), draws, examples)
            }
        }?)
    }

    fn record(&mut self, alpha: f64, run: usize, state: &[f64], records: &mut Records) {
        let Wiring { branches, teachers, students, .. } = self.wiring;
        let (moving, measured) = (self.wiring.moving(), &mut self.measured);
        let block = moving * self.wiring.axes();
        for (branch, variables) in state.chunks(block).take(branches).enumerate() {
            let (a, c) = variables.split_at(moving * teachers);
            let vectors = || a.chunks(teachers).zip(c.chunks(moving)).take(students);
            for (i, (a_i, c_i)) in (branch * students..).zip(vectors()) {
                for (k, (a_k, c_k)) in (branch * students..).zip(vectors()) {
                    measured.q[[i, k]] = dot(a_i, a_k) + dot(c_i, c_k);
                }
                for n in branch * teachers..(branch + 1) * teachers {
                    measured.r[[i, n]] = dot(a_i, &self.teachers[n * teachers..]);
                }
            }
        }
        let (w, rest) = state[branches * block..].split_at(branches * students);
        measured.w.copy_from_slice(w);
        measured.theta.copy_from_slice(&rest[..w.len()]);
        records.add_two_layer(run, alpha, measured, Reviewed::default());
    }
}
