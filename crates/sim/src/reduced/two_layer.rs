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
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{OrderParameters, TwoLayer};

use super::factor::{self, Kick, product};
use super::{BATCH, Chain, Streams};
use crate::SimError;
use crate::records::Records;
use crate::rules::drop_negligible;
use crate::rules::rates::{TwoLayerRates, varies};
use crate::simd::Real;
use crate::simd::functions::{Response, activate, respond};
use crate::start::{Wiring, coordinates};

pub(super) struct TwoLayerChain {
    model: TwoLayer,
    wiring: Wiring,
    rates: TwoLayerRates,
    /// L of each branch, by rows.
    teachers: Vec<f64>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

/// What one step works with, beside the state.
struct Scratch<R> {
    /// z, then u, of each branch.
    normals: Vec<R>,
    /// The teachers', then the students', of each branch. The value is first the field.
    responses: Vec<Response<R>>,
    /// d, in one branch.
    along: Vec<R>,
}

impl TwoLayerChain {
    pub fn new(model: &TwoLayer, ensemble: &Ensemble) -> Result<Self, SimError> {
        let (dynamics, wiring) = (&ensemble.dynamics, Wiring::of(&ensemble.dynamics));
        let mut teachers = Vec::new();
        for branch in 0..wiring.branches {
            let count = wiring.teachers;
            teachers.extend(coordinates(dynamics, branch)?.slice(s![..count, ..count]));
        }
        let rates = TwoLayerRates::new(model, ensemble.size, varies(dynamics));
        Ok(Self { model: model.clone(), wiring, rates, teachers, measured: model.student.clone() })
    }

    #[inline(always)]
    fn learn_wired<R: Real>(
        &mut self,
        wiring: Wiring,
        state: &mut [R],
        streams: &Streams,
        first: usize,
        examples: Range<u64>,
    ) {
        let (token, zero) = (state[0].token(), state[0].constant(0.0));
        let Wiring { branches, teachers, students } = wiring;
        let (vectors, block) = (wiring.vectors(), students * wiring.vectors());
        let Scratch { normals, responses, along } = &mut Scratch {
            normals: vec![zero; branches * vectors],
            responses: vec![Response { value: zero, slope: zero }; branches * vectors],
            along: vec![zero; students],
        };
        let (first_layer, rest) = state.split_at_mut(branches * block);
        let (w, theta) = rest.split_at_mut(branches * students);
        let Self { model, rates, .. } = self;

        for number in examples {
            rates.move_to(model, number);
            for branch in 0..branches {
                let input = streams.inputs[branch].at(number, first);
                let normals = &mut normals[branch * vectors..][..vectors];
                for (index, normal) in normals.iter_mut().enumerate() {
                    *normal = input.get(token, index);
                }
                let (z, u) = normals.split_at(teachers);
                let fields = &mut responses[branch * vectors..][..vectors];
                for n in 0..teachers {
                    let unit = branch * teachers + n;
                    let mut field = zero.constant(model.teacher.theta[unit]);
                    for (&z, &entry) in z.iter().zip(&self.teachers[unit * teachers..][..=n]) {
                        field = z.mul_add(z.constant(entry), field);
                    }
                    fields[n].value = field;
                }
                let (a, c) = first_layer[branch * block..][..block].split_at(students * teachers);
                for i in 0..students {
                    let inside = product(z, &a[i * teachers..], theta[branch * students + i]);
                    fields[teachers + i].value = product(&u[..=i], &c[i * students..], inside);
                }
            }
            for response in responses.iter_mut() {
                *response = activate(model.activation, response.value);
            }

            let (mut target, mut sum) = (zero, zero);
            for branch in 0..branches {
                let responses = &responses[branch * vectors..][..vectors];
                for n in 0..teachers {
                    let v = zero.constant(model.teacher.v[branch * teachers + n]);
                    target = responses[n].value.mul_add(v, target);
                }
                for i in 0..students {
                    sum = responses[teachers + i].value.mul_add(w[branch * students + i], sum);
                }
            }
            let (mut label, output) =
                (respond(model.output, target).value, respond(model.output, sum));
            if let Some(labels) = &streams.labels {
                let noise: R = labels.at(number, first).get(token, 0);
                label = noise.mul_add(zero.constant(rates.noise_std), label);
            }
            let error = (label - output.value) * output.slope;

            for branch in 0..branches {
                let (z, u) = normals[branch * vectors..][..vectors].split_at(teachers);
                let (a, c) =
                    first_layer[branch * block..][..block].split_at_mut(students * teachers);
                for i in 0..students {
                    let unit = branch * students + i;
                    let Response { value, slope } = responses[branch * vectors + teachers + i];
                    let delta = (w[unit] * slope) * error;
                    along[i] = delta * rates.first_layer[unit];
                    w[unit] = (value * rates.second_layer[unit]).mul_add(error, w[unit]);
                    theta[unit] = delta.mul_add(zero.constant(rates.thresholds[unit]), theta[unit]);
                    for (entry, &z) in a[i * teachers..].iter_mut().zip(z) {
                        *entry = along[i].mul_add(z, *entry * rates.keep);
                    }
                }
                let outside = streams.inputs[branch].at(number, first).get(token, vectors);
                let along = &mut along[..students];
                factor::step(c, Kick { keep: rates.keep, along, inside: u, outside });
            }
        }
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
        self.learn_wired(self.wiring, state, streams, first, examples);
        Ok(())
    }

    fn record(&mut self, _: f64, run: usize, state: &[f64], records: &mut Records) {
        let Wiring { branches, teachers, students } = self.wiring;
        let block = students * self.wiring.vectors();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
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
        records.add_two_layer(run, measured);
    }
}
