//! The steps that follow the gradient: backpropagation and the heavy ball, in batches or not.
//!
//! With d_i = −η_i δ_i, a batch takes the vectors V, which are J and then any extra ones, to
//! Λ V + E Σ d ξᵀ/N. Let h = b/N, Λ = 1 + hΩ, G = ⟨d zᵀ⟩, Ψ = ⟨d pᵀ⟩ and S = ⟨d dᵀ⟩. Over h, the
//! state then changes by
//!
//! ```text
//! A: ΩA + EG
//! P: ΩP + PΩᵀ + hΩPΩᵀ + EΨΛᵀ + ΛΨᵀEᵀ + E (S + (h − 1/N) ΨP⁻¹Ψᵀ − GGᵀ/N) Eᵀ
//! ```
//!
//! which is the ODE at h = 1/N = 0. The last term makes Q = AAᵀ + P follow its own mean step.
//! Each block of a spectrum does so with moments of its own.

use ndarray::{Array1, Array2, Axis, aview1, s};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::{Constraint, LinearStep, Optimiser, Training};

use crate::two_layer::averages::Moments;
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

/// How long one step is.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pace {
    /// h, its length in α.
    pub time: f64,
    /// 1/N, if the step has several examples, whose pushes then meet.
    pub batched: Option<f64>,
}

impl Pace {
    /// The pace of one batch, or none at all for single examples.
    pub fn of(training: &Training) -> Self {
        let size = Some(training.batch_dimension as f64).filter(|&size| size > 0.0);
        Self {
            time: size.map_or(0.0, |size| training.batch as f64 / size),
            batched: size.map(f64::recip),
        }
    }
}

/// Ω and E at one α. They treat all units alike.
pub struct Step {
    pub pace: Pace,
    units: usize,
    linear: LinearStep,
    /// Under Adam, each unit's factor on the entry of Ω that adds its momentum to it.
    carried: Option<Vec<f64>>,
}

impl Step {
    pub fn new(training: &Training, rates: &Rates, pace: Pace) -> Self {
        Self::of(training.optimiser, rates, pace, None)
    }

    /// That of an `optimiser` with a linear step, whose momenta count by the factors that are `carried`.
    pub fn of(optimiser: Optimiser, rates: &Rates, pace: Pace, carried: Option<Vec<f64>>) -> Self {
        let mut linear = optimiser.linear_step(pace.time);
        linear.rates[0][0] -= rates.decay;
        Self { pace, units: rates.eta.len(), linear, carried }
    }

    /// The unit whose push moves the vector in `row`, and the entry of E. An average stands still here.
    #[inline]
    pub fn source(&self, row: usize) -> (usize, f64) {
        (row % self.units, self.linear.gains.get(row / self.units).copied().unwrap_or(0.0))
    }

    /// Ω `vectors` + E d, where `gradient` has δ in place of d.
    fn velocity(
        &self,
        vectors: &Array2<f64>,
        gradient: Option<(&Array2<f64>, &[f64])>,
    ) -> Array2<f64> {
        Array2::from_shape_fn(vectors.dim(), |(row, column)| {
            let (unit, gain) = self.source(row);
            let mut rates = self.linear.rates.get(row / self.units).copied().unwrap_or_default();
            if let Some(carried) = self.carried.as_ref().filter(|_| row == unit) {
                rates[1] *= carried[unit];
            }
            let of_each = (unit..).step_by(self.units).zip(&rates[..self.linear.vectors]);
            let pushed =
                gradient.map_or(0.0, |(means, eta)| gain * eta[unit] * means[[unit, column]]);
            of_each.map(|(other, rate)| rate * vectors[[other, column]]).sum::<f64>() - pushed
        })
    }

    /// E X Eᵀ, from the upper triangle of X, which has δ in place of d.
    fn spread(&self, rows: usize, squares: &Array2<f64>, eta: &[f64]) -> Array2<f64> {
        Array2::from_shape_fn((rows, rows), |(a, b)| {
            let ((i, first), (k, second)) = (self.source(a), self.source(b));
            first * second * eta[i] * eta[k] * squares[[i.min(k), i.max(k)]]
        })
    }

    /// The residuals of one block as a step leaves them on average, in the basis of the Cholesky
    /// factor of its P, which is `outside`.
    pub fn moved_residuals(
        &self,
        outside: &Array2<f64>,
        moments: &Moments,
        eta: &[f64],
    ) -> Array2<f64> {
        let residuals = clamped_cholesky(outside);
        let (means, variances) = moments.along_residuals(outside);
        let mut pushes = Array2::zeros((self.units, residuals.ncols()));
        pushes
            .slice_mut(s![.., ..self.units])
            .assign(&(means / variances.mapv(|it| it.abs().sqrt())));
        self.pace.time * self.velocity(&residuals, Some((&pushes, eta))) + residuals
    }

    /// The change over h, before any constraint, given the `moments` of each block.
    pub fn free_drift(&self, state: &State, moments: &[Moments], rates: &Rates) -> State {
        if let [whole] = moments {
            return self.block_drift(state, whole, rates);
        }
        let of_block = |(block, moments)| self.block_drift(&state.block(block), moments, rates);
        State::stack(moments.iter().enumerate().map(of_block).collect())
    }

    /// That of a `state` with a single block.
    pub fn block_drift(&self, state: &State, moments: &Moments, rates: &Rates) -> State {
        let (Pace { time, batched }, eta) = (self.pace, rates.eta.as_slice());
        let mut half = self.velocity(&state.outside, Some((&moments.outside, eta)));
        if time != 0.0 {
            let midway = &half - 0.5 * self.velocity(&state.outside, None);
            half.scaled_add(time, &self.velocity(&midway.reversed_axes(), None));
        }
        let mut outside = self.spread(state.rows(), &moments.square, eta);
        outside
            .indexed_iter_mut()
            .for_each(|((a, b), entry)| *entry += half[[a, b]] + half[[b, a]]);
        if let Some(inverse_size) = batched {
            let meetings = time * moments.outside_square(&state.outside)
                - inverse_size * moments.own_meetings(&state.outside);
            outside += &self.spread(state.rows(), &meetings, eta);
        }
        let descent = |rates: &[f64], gradient: &Array1<f64>| {
            gradient.iter().zip(rates.iter().cycle()).map(|(slope, rate)| -slope * rate).collect()
        };
        let mut w: Vec<f64> = descent(&rates.eta_w, &moments.weight);
        w.iter_mut().zip(&state.w).for_each(|(change, weight)| *change -= rates.decay_w * weight);
        State {
            inside: self.velocity(&state.inside, Some((&moments.inside, eta))),
            outside,
            w,
            theta: descent(&rates.eta_theta, &moments.threshold),
            memory: vec![0.0; state.memory.len()],
        }
    }
}

/// The change of `state` in one step, over its length in α.
pub fn drift(
    training: &Training,
    state: &State,
    moments: &[Moments],
    rates: &Rates,
    pace: Pace,
) -> State {
    let mut drift = Step::new(training, rates, pace).free_drift(state, moments, rates);
    if training.constraint == Constraint::Sphere {
        hold_lengths(state, &mut drift, pace.time);
    }
    if rates.drift != 0.0 {
        turn_teacher(state, &mut drift, rates.drift, pace.time);
    }
    drift
}

/// Adds the rescaling of each J by 1 − hλ, arranged so that nothing cancels as h → 0.
fn hold_lengths(state: &State, drift: &mut State, time: f64) {
    let rows = state.rows();
    let rate = |vector: usize| {
        let growth = |row: usize| {
            let (inside, change) = (state.inside.row(row), drift.inside.row(row));
            2.0 * inside.dot(&change) + time * change.dot(&change) + drift.outside[[row, vector]]
        };
        let (growth, length) = (state.parts(vector).map(growth).sum::<f64>(), state.length(vector));
        let root = (1.0 + time * growth / length).sqrt();
        if vector < state.units() { growth / (length * root * (1.0 + root)) } else { 0.0 }
    };
    let rates: Vec<f64> = (0..rows).map(rate).collect();
    for (at @ (row, _), change) in drift.inside.indexed_iter_mut() {
        *change -= rates[row % rows] * (state.inside[at] + time * *change);
    }
    for (at @ (row, vector), change) in drift.outside.indexed_iter_mut() {
        let (a, b) = (rates[row % rows], rates[vector]);
        *change -= (a + b - time * a * b) * (state.outside[at] + time * *change);
    }
}

/// Adds the teacher's own step. It takes A to (1 − hδ) A and keeps Q, so P gains what A Aᵀ loses.
fn turn_teacher(state: &State, drift: &mut State, rate: f64, time: f64) {
    let moved = time * &drift.inside + &state.inside;
    drift.inside.scaled_add(-rate, &moved);
    let outsides = drift.outside.axis_chunks_iter_mut(Axis(0), state.rows());
    for (mut outside, inside) in outsides.zip(moved.axis_chunks_iter(Axis(0), state.rows())) {
        outside.scaled_add(rate * (2.0 - time * rate), &inside.dot(&inside.t()));
    }
}

/// Under backpropagation, the parts of dP/dα of first and of second order in the rates: it is
/// `.1` − `.0`.
pub fn outside_terms(moments: &Moments, eta: &[f64]) -> (Array2<f64>, Array2<f64>) {
    let by_rows = aview1(eta).insert_axis(Axis(1));
    (plus_transpose(&(&moments.outside * &by_rows)), &moments.square * &by_rows * aview1(eta))
}

/// Under backpropagation, the drift is the decay plus a combination of the moments. These are their
/// weights in the sum of its entries times `slopes`.
pub fn weights_of_moments(slopes: &State, rates: &Rates) -> Moments {
    let (by_rows, mut weights) = (
        aview1(&rates.eta).insert_axis(Axis(1)),
        Moments::zeros(slopes.units(), slopes.inside.ncols()),
    );
    weights.inside = -(&slopes.inside * &by_rows);
    weights.outside = -2.0 * (&slopes.outside * &by_rows);
    weights.square = Array2::from_shape_fn(slopes.outside.dim(), |(i, k)| {
        rates.eta[i] * rates.eta[k] * slopes.outside[[i, k]] * if i == k { 1.0 } else { 2.0 }
    });
    weights.weight = -(&aview1(&slopes.w) * &aview1(&rates.eta_w));
    weights
}
