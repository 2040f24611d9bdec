//! The chain of a two-layer network.
//!
//! In each branch, let the teachers be the rows of L in an orthonormal basis of their span, and let
//! the students have coordinates A there and residuals C outside it. With normals z and u the
//! fields are L z and A z + C u, and a step J += d ξ gives A += d zᵀ. Then R = A Lᵀ and
//! Q = A Aᵀ + C Cᵀ. Extra vectors are further rows of A and C.
//!
//! Each block of a spectrum has an L, an A and a C of its own. Its normals are scaled by √λ, a cluster
//! shifts its z by Lᵀμ, and the fields are sums over the blocks.

mod learning;
mod typed;

use std::ops::Range;

use ndarray::{Array2, s};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_math::lanes::{Real, room_in};
use orderpar_math::linalg::dot;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{
    Constraint, FieldCovariance, LinearStep, OrderParameters, Rule, Spectrum, Stage, TwoLayer,
};

use super::chain::{Chain, Streams};
use super::draws::{DRAWN_AT_ONCE, LANES};
use super::pool;
use super::start::moving_variables;
use super::variables::Scratch;
use crate::SimError;
use crate::observed::Observed;
use crate::optimisers::Stepper;
use crate::records::{Records, Reviewed};
use crate::rules::conditions::Conditions;
use crate::rules::rates::TwoLayerRates;
use crate::wiring::Wiring;

/// The wirings that have code of their own.
const ONE: Wiring = Wiring::square(1);
const TWO: Wiring = Wiring::square(2);
const TWO_WITH_MOMENTUM: Wiring = Wiring { extras: 2, ..TWO };

/// Two units in each network, with the blocks and heads of `wiring`.
#[inline(always)]
fn structured_two(wiring: Wiring) -> Wiring {
    Wiring { blocks: wiring.blocks, weights: wiring.weights, has_structure: true, ..TWO }
}

pub(super) struct TwoLayerChain {
    model: TwoLayer,
    wiring: Wiring,
    rates: TwoLayerRates,
    rule: Rule,
    /// The step and its length in α, if pushes are pooled.
    step: Option<(LinearStep, f64)>,
    /// Present if the optimiser mixes the vectors.
    stepper: Option<Stepper>,
    /// L of each branch or block, by rows.
    teachers: Vec<f64>,
    conditions: Conditions,
    /// For each cluster in turn, Lᵀμ in each block.
    centres: Vec<f64>,
}

impl TwoLayerChain {
    /// `given` has the vectors of each branch or block, teachers first.
    pub fn new(model: &TwoLayer, ensemble: &Ensemble, given: &[Array2<f64>]) -> Self {
        let (wiring, training) = (Wiring::of(&ensemble.dynamics), &model.training);
        let corner = s![..wiring.teachers, ..wiring.teachers];
        let time = training.batch as f64 / ensemble.size as f64;
        let mut centres = Vec::new();
        for cluster in model.sources.clusters() {
            for vectors in given {
                centres.extend(
                    vectors
                        .slice(corner)
                        .columns()
                        .into_iter()
                        .map(|column| dot(column, &cluster.mean)),
                );
            }
        }
        Self {
            model: model.clone(),
            wiring,
            rates: TwoLayerRates::new(model, ensemble.size, ensemble.dynamics.varies()),
            rule: Rule::new(model),
            step: wiring
                .pools(training.batch)
                .then(|| (training.optimiser.linear_step(time), time)),
            stepper: Stepper::new(model, ensemble.size),
            teachers: given.iter().flat_map(|vectors| vectors.slice(corner)).copied().collect(),
            conditions: Conditions::new(model, ensemble.size, Stage::Training),
            centres,
        }
    }

    /// Learns with the wiring that `shape` gives back. The compiler unrolls the loops over whatever that makes constant.
    #[inline(always)]
    fn learn_shaped<R: Real>(
        &mut self,
        shape: impl Fn(Wiring) -> Wiring,
        state: &mut [R],
        draws: (&Streams, usize),
        examples: Range<u64>,
    ) -> Result<(), SimError> {
        R::with_instructions(
            state[0].token(),
            #[inline(always)]
            || {
                let (wiring, zero) = (shape(self.wiring), state[0].constant(0.0));
                let for_calls = match &self.model.typed {
                    Some(rule) => rule.step.system().room(),
                    None => self.rule.scratch_len(self.model.students()),
                };
                let mut room = vec![zero; Scratch::<R>::size(wiring) + for_calls];
                let room = room.split_at_mut(Scratch::<R>::size(wiring));
                self.learn_wired(wiring, state, room, draws, examples)
            },
        )
    }

    fn is_on_sphere(&self) -> bool {
        self.model.training.constraint == Constraint::Sphere
    }

    /// [`Self::learn_wired`] for [`ONE`] or [`TWO`]. Each is a function of its own, as the compiler's time
    /// grows faster than a function's length.
    #[inline(always)]
    fn learn_square<R: Real, const K: usize>(
        &mut self,
        state: &mut [R],
        draws: (&Streams, usize),
        examples: Range<u64>,
    ) -> Result<(), SimError> {
        R::with_instructions(
            state[0].token(),
            #[inline(always)]
            || {
                let (zero, needed) =
                    (state[0].constant(0.0), self.rule.scratch_len(self.model.students()));
                let (mut few, mut many) = ([zero; 4], Vec::new());
                let for_calls = room_in(&mut few, &mut many, needed);
                let room = &mut [zero; Scratch::<f64>::size(TWO)];
                self.learn_wired(
                    const { Wiring::square(K) },
                    state,
                    (room, for_calls),
                    draws,
                    examples,
                )
            },
        )
    }
}

impl Chain for TwoLayerChain {
    fn initial_state(&self, parts: &[Array2<f64>]) -> Vec<f64> {
        let (Wiring { teachers, students, .. }, start) = (self.wiring, &self.model.student);
        let mut state = moving_variables(self.wiring, parts);
        state.extend([&start.w[..], &start.theta].concat().repeat(if self.wiring.averages > 0 {
            2
        } else {
            1
        }));
        let length = |row: usize| {
            parts.iter().map(|vectors| dot(vectors.row(row), vectors.row(row))).sum::<f64>()
        };
        state.extend(
            (teachers..teachers + students)
                .filter(|_| self.is_on_sphere())
                .map(|row| length(row).recip()),
        );
        if self.step.is_some() {
            state.extend(start.w.iter().chain(&start.theta));
            state.resize(state.len() + self.wiring.blocks * pool::variables(self.wiring), 0.0);
        }
        state
    }

    /// An optimiser that mixes the vectors has w and θ fixed.
    fn saved(&self, variables: usize) -> usize {
        if self.wiring.mixes { self.wiring.moving() * self.wiring.axes() } else { variables }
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
        let draws = (streams, first);
        match self.wiring {
            ONE if const { R::LANES > 1 } => self.learn_square::<R, 1>(state, draws, examples),
            TWO if const { R::LANES > 1 } => self.learn_square::<R, 2>(state, draws, examples),
            TWO_WITH_MOMENTUM if const { R::LANES == LANES } => self.learn_shaped(
                #[inline(always)]
                |_| TWO_WITH_MOMENTUM,
                state,
                draws,
                examples,
            ),
            wiring if const { R::LANES == LANES } && wiring == structured_two(wiring) => {
                self.learn_shaped(structured_two, state, draws, examples)
            }
            _ => self.learn_shaped(std::convert::identity, state, draws, examples),
        }
    }

    fn record(&mut self, alpha: f64, run: usize, state: &[f64], records: &mut Records) {
        let (model, wiring) = (&self.model, self.wiring);
        let scalars = &state[wiring.parts() * wiring.moving() * wiring.axes()..];
        let observe = |first: usize, scalars: &[f64]| {
            let (q, r) = overlaps(wiring, &self.teachers, (state, first), |_| 1.0);
            let covariance = (model.spectrum != Spectrum::White).then(|| {
                let (q, r) = overlaps(wiring, &self.teachers, (state, first), |block| {
                    model.spectrum.blocks()[block].variance_at(alpha, Stage::Test)
                });
                FieldCovariance {
                    t: model.spectrum.teacher_covariance(&model.teacher.t, alpha, Stage::Test),
                    q,
                    r,
                }
            });
            let within = |own: usize| {
                overlaps(wiring, &self.teachers, (state, first), |block| f64::from(block == own))
            };
            let blocks = (0..wiring.blocks).filter(|_| model.records_blocks).map(within).collect();
            let (w, rest) = scalars.split_at(wiring.weights);
            let state =
                OrderParameters { q, r, w: w.to_vec(), theta: rest[..model.students()].to_vec() };
            Observed { state, covariance, fields: None, blocks }
        };
        let average = (wiring.averages > 0).then(|| {
            observe(wiring.students + wiring.extras, &scalars[wiring.weights + model.students()..])
        });
        records.add_two_layer(
            run,
            alpha,
            (&observe(0, scalars), average.as_ref()),
            Reviewed::default(),
        );
    }
}

/// Q and R of the vectors of one run from the row `first` on, with each block's part multiplied by its `weight`.
/// `teacher_rows` has L of each branch or block.
fn overlaps(
    wiring: Wiring,
    teacher_rows: &[f64],
    (state, first): (&[f64], usize),
    weight: impl Fn(usize) -> f64,
) -> (Array2<f64>, Array2<f64>) {
    let (Wiring { teachers, students, blocks, .. }, moving) = (wiring, wiring.moving());
    let units = wiring.branches * students;
    let (mut q, mut r) =
        (Array2::zeros((units, units)), Array2::zeros((units, wiring.branches * teachers)));
    for (part, variables) in state.chunks(moving * wiring.axes()).take(wiring.parts()).enumerate() {
        let ((a, c), branch, weight) =
            (variables.split_at(moving * teachers), part / blocks, weight(part % blocks));
        let add = |sum: &mut f64, term: f64| {
            *sum = if part % blocks == 0 { weight * term } else { *sum + weight * term }
        };
        let vectors = || {
            (branch * students..)
                .zip(a.chunks(teachers).zip(c.chunks(moving)).skip(first).take(students))
        };
        for (i, (a_i, c_i)) in vectors() {
            for (k, (a_k, c_k)) in vectors() {
                add(&mut q[[i, k]], dot(a_i, a_k) + dot(c_i, c_k));
            }
            for n in 0..teachers {
                add(
                    &mut r[[i, branch * teachers + n]],
                    dot(a_i, &teacher_rows[(part * teachers + n) * teachers..]),
                );
            }
        }
    }
    (q, r)
}
