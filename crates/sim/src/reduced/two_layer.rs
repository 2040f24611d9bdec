//! The chain of a two-layer network.
//!
//! In each branch, let the teachers be the rows of L in an orthonormal basis of their span, and let
//! the students have coordinates A there and residuals C outside it. With normals z and u the
//! fields are L z and A z + C u, and a step J += d ξ gives A += d zᵀ. Then R = A Lᵀ and
//! Q = A Aᵀ + C Cᵀ.
//!
//! The variables are A and C of each branch in turn, by rows, then w, then θ.

use std::ops::Range;

use ndarray::{Array2, s};
use orderpar_math::lanes::{Real, Response};
use orderpar_math::linalg::dot;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{OrderParameters, Plasticity, TwoLayer};

use super::chain::{Chain, Streams};
use super::draws::{BATCH, Variates};
use super::factor;
use super::factor::{Kick, product};
use crate::SimError;
use crate::records::Records;
use crate::rules::rates::TwoLayerRates;
use crate::rules::two_layer::{Demand, Rounding};
use crate::rules::{drop_negligible, two_layer as rule};
use crate::wiring::Wiring;

pub(super) struct TwoLayerChain {
    model: TwoLayer,
    wiring: Wiring,
    rates: TwoLayerRates,
    /// L of each branch, by rows.
    teachers: Vec<f64>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

/// The lists in [`Scratch`]. Each has at most one number for each hidden unit.
const LISTS: usize = 5;

/// What one step works with, beside the state.
struct Scratch<'a, R> {
    /// z, then u, of each branch.
    normals: &'a mut [R],
    /// g of the teachers, then of the students, of each branch. It holds the fields first.
    values: &'a mut [R],
    /// g′, in the same order.
    slopes: &'a mut [R],
    /// d, in one branch.
    along: &'a mut [R],
    spare: &'a mut [R],
}

impl<'a, R> Scratch<'a, R> {
    #[inline(always)]
    fn within(room: &'a mut [R], wiring: Wiring) -> Self {
        let units = wiring.branches * wiring.vectors();
        let (normals, room) = room.split_at_mut(units);
        let (values, room) = room.split_at_mut(units);
        let (slopes, room) = room.split_at_mut(units);
        let (along, spare) = room.split_at_mut(wiring.students);
        Self { normals, values, slopes, along, spare }
    }
}

/// The chain's variables, in the lanes that move together.
struct Variables<'a, R> {
    /// A, then C, of each branch.
    first_layer: &'a mut [R],
    w: &'a mut [R],
    theta: &'a mut [R],
}

impl TwoLayerChain {
    /// `given` has the vectors of each branch, teachers first.
    pub fn new(model: &TwoLayer, ensemble: &Ensemble, given: &[Array2<f64>]) -> Self {
        let wiring = Wiring::of(&ensemble.dynamics);
        let corner = s![..wiring.teachers, ..wiring.teachers];
        let teachers = given.iter().flat_map(|vectors| vectors.slice(corner)).copied().collect();
        let rates = TwoLayerRates::new(model, ensemble.size, ensemble.dynamics.varies());
        Self { model: model.clone(), wiring, rates, teachers, measured: model.student.clone() }
    }

    /// With a constant `wiring`, the compiler unrolls every loop over units.
    #[inline(always)]
    fn learn_wired<R: Real>(
        &mut self,
        wiring: Wiring,
        state: &mut [R],
        room: &mut [R],
        streams: &Streams,
        first: usize,
        examples: Range<u64>,
    ) {
        let token = state[0].token();
        let students = wiring.branches * wiring.students;
        let (first_layer, rest) = state.split_at_mut(students * wiring.vectors());
        let (w, theta) = rest.split_at_mut(students);
        let variables = &mut Variables { first_layer, w, theta };
        let scratch = &mut Scratch::within(room, wiring);
        for number in examples {
            self.rates.move_to(&self.model, number);
            for branch in 0..wiring.branches {
                let input = streams.inputs[branch].at(number, first);
                self.take_fields(wiring, branch, input, variables, scratch);
            }
            for (value, slope) in scratch.values.iter_mut().zip(scratch.slopes.iter_mut()) {
                Response { value: *value, slope: *slope } = self.model.unit.in_lanes(*value);
            }
            let noise = match &streams.labels {
                Some(labels) => labels.at(number, first).get(token, 0),
                None => R::splat(token, 0.0),
            };
            let error = self.error(wiring, noise, variables.w, scratch.values);
            for branch in 0..wiring.branches {
                let outside = streams.inputs[branch].at(number, first).get(token, wiring.vectors());
                self.descend(wiring, branch, error, outside, variables, scratch);
            }
        }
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
        let (Wiring { teachers, students, .. }, vectors) = (wiring, wiring.vectors());
        let token = variables.w[0].token();
        let normals = &mut scratch.normals[branch * vectors..][..vectors];
        for index in 0..vectors {
            normals[index] = input.get(token, index);
        }
        let (z, u) = normals.split_at(teachers);
        let fields = &mut scratch.values[branch * vectors..][..vectors];
        for n in 0..teachers {
            let unit = branch * teachers + n;
            let mut field = R::splat(token, self.model.teacher.theta[unit]);
            for (&z, &entry) in z.iter().zip(&self.teachers[unit * teachers..][..n + 1]) {
                field = z.mul_add(z.constant(entry), field);
            }
            fields[n] = field;
        }
        let (a, c) =
            variables.first_layer[branch * students * vectors..].split_at(students * teachers);
        for i in 0..students {
            let field = product(z, &a[i * teachers..], variables.theta[branch * students + i]);
            fields[teachers + i] = product(&u[..i + 1], &c[i * students..], field);
        }
    }

    /// Minus the slope of the loss in Σ w g.
    #[inline(always)]
    fn error<R: Real>(&self, wiring: Wiring, noise: R, w: &[R], values: &[R]) -> R {
        let Wiring { branches, teachers, students } = wiring;
        let (mut target, mut sum) = (noise.constant(0.0), noise.constant(0.0));
        for branch in 0..branches {
            let (teacher, student) = values[branch * wiring.vectors()..].split_at(teachers);
            for (g, &v) in
                teacher.iter().zip(&self.model.teacher.v[branch * teachers..][..teachers])
            {
                target = g.mul_add(g.constant(v), target);
            }
            sum = product(&student[..students], &w[branch * students..], sum);
        }
        let label =
            rule::label(self.model.output.in_lanes(target).value, self.rates.noise_std, noise);
        rule::error(self.model.training.loss, self.model.output.in_lanes(sum), label)
    }

    /// Steps every layer of one branch from the old weights. `outside` is the input's χ².
    #[inline(always)]
    fn descend<R: Real>(
        &self,
        wiring: Wiring,
        branch: usize,
        error: R,
        outside: R,
        variables: &mut Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let (Wiring { teachers, students, .. }, vectors) = (wiring, wiring.vectors());
        let (rates, training) = (&self.rates, &self.model.training);
        let Variables { first_layer, w, theta } = variables;
        let Scratch { normals, values, slopes, along, spare } = scratch;
        let (z, u) = normals[branch * vectors..][..vectors].split_at(teachers);
        let (a, c) = first_layer[branch * students * vectors..].split_at_mut(students * teachers);
        for i in 0..students {
            let (unit, place) = (branch * students + i, branch * vectors + teachers + i);
            let response = Response { value: values[place], slope: slopes[place] };
            let demand = Demand::new(w[unit], response, error, Rounding::ErrorFirst);
            along[i] = demand.push(error.constant(rates.first_layer[unit]));
            if !matches!(training.second_layer, Plasticity::Fixed) {
                w[unit] = demand.step_weight(error.constant(rates.second_layer[unit]), w[unit]);
            }
            if !matches!(training.thresholds, Plasticity::Fixed) {
                theta[unit] =
                    demand.step_threshold(error.constant(rates.thresholds[unit]), theta[unit]);
            }
            for (entry, &z) in a[i * teachers..][..teachers].iter_mut().zip(z) {
                *entry = along[i].mul_add(z, *entry * rates.keep);
            }
        }
        factor::step(c, Kick { keep: rates.keep, along, inside: u, spare, outside });
    }
}

impl Chain for TwoLayerChain {
    fn initial_state(&self, branches: &[Array2<f64>]) -> Vec<f64> {
        let teachers = self.wiring.teachers;
        let mut state = Vec::new();
        for vectors in branches {
            state.extend(vectors.slice(s![teachers.., ..teachers]));
            state.extend(vectors.slice(s![teachers.., teachers..]));
        }
        state.extend(self.model.student.w.iter().chain(&self.model.student.theta));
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
        if examples.start.is_multiple_of(BATCH as u64) {
            for variable in state.iter_mut() {
                *variable = drop_negligible(*variable);
            }
        }
        const ONE: Wiring = Wiring { branches: 1, teachers: 1, students: 1 };
        const TWO: Wiring = Wiring { branches: 1, teachers: 2, students: 2 };
        let zero = state[0].constant(0.0);
        match self.wiring {
            ONE => self.learn_wired(ONE, state, &mut [zero; 2 * LISTS], streams, first, examples),
            TWO => self.learn_wired(TWO, state, &mut [zero; 4 * LISTS], streams, first, examples),
            wiring => {
                let mut room = vec![zero; wiring.branches * wiring.vectors() * LISTS];
                self.learn_wired(wiring, state, &mut room, streams, first, examples);
            }
        }
        Ok(())
    }

    fn record(&mut self, _: f64, run: usize, state: &[f64], records: &mut Records) {
        let Wiring { branches, teachers, students } = self.wiring;
        let block = students * self.wiring.vectors();

        let measured = &mut self.measured;
        for (branch, variables) in state.chunks(block).take(branches).enumerate() {
            let (a, c) = variables.split_at(students * teachers);
            let rows = || (branch * students..).zip(a.chunks(teachers).zip(c.chunks(students)));
            for (i, (a_i, c_i)) in rows() {
                for (k, (a_k, c_k)) in rows() {
                    measured.q[[i, k]] = dot(a_i, a_k) + dot(c_i, c_k);
                }
                for n in branch * teachers..(branch + 1) * teachers {
                    measured.r[[i, n]] = dot(a_i, &self.teachers[n * teachers..]);
                }
            }
        }
        let (w, theta) = state[branches * block..].split_at(branches * students);
        measured.w.copy_from_slice(w);
        measured.theta.copy_from_slice(theta);
        records.add_two_layer(run, measured, None);
    }
}
