//! What the chance in one step adds to the bias and to the covariance, through any constraint.

use std::convert::Infallible;

use ndarray::{Array1, Array2, Axis, s};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::Constraint;

use super::expansion::Expansion;
use super::increments::{Increments, excess};
use crate::two_layer::averages::Moments;
use crate::two_layer::differences::{jacobian, mean_curvature};
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::optimisers::{Pace, Step, gradient_drift};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};

/// N times the mean and the covariance, over the length of the step in α.
pub struct Kick {
    pub mean: Array1<f64>,
    pub covariance: Array2<f64>,
}

impl Kick {
    /// That of a step of no length, without the part of its mean that [`second_order`] has.
    pub fn continuous(
        increments: &Increments,
        layout: &Layout,
        state: &State,
        rates: &Rates,
    ) -> Self {
        let training = &increments.net.training;
        let step = Step::new(training, rates, Pace::default());
        let residuals = Vec::from_iter(
            (0..increments.basis.blocks.len())
                .map(|block| clamped_cholesky(&state.block(block).outside)),
        );
        let covariance = increments.covariance(layout.slots(), state, (rates, &step), &residuals);
        let kick = Self { mean: Array1::zeros(covariance.nrows()), covariance };
        let mut kick =
            kick.constrained(training.constraint, layout, state, &layout.pack(state.clone()));
        if rates.drift != 0.0 {
            kick.add_turn(&increments.basis, layout.slots(), state, rates.drift);
        }
        kick
    }

    /// Adds that of a teacher who drifts at this `rate`. Each axis turns towards a random direction of
    /// its block, along which the students have components of covariance P/(sN). A gains those, and P
    /// loses what A Aᵀ gains.
    fn add_turn(&mut self, basis: &Basis, slots: &[Slot], state: &State, rate: f64) {
        let (rows, teachers) = (state.rows(), state.inside.ncols());
        let spread = |row: usize, other: usize| {
            2.0 * rate * state.outside[[row, other % rows]] / basis.block_of(row).share
        };
        let moves =
            Array2::from_shape_fn((state.inside.len(), state.inside.len()), |(first, second)| {
                let ((a, n), (b, m)) =
                    ((first / teachers, first % teachers), (second / teachers, second % teachers));
                if n == m && a / rows == b / rows && basis.reaches(a, n) {
                    spread(a, b)
                } else {
                    0.0
                }
            });
        let mut slopes = Array2::zeros((slots.len(), state.inside.len()));
        for (index, &slot) in slots.iter().enumerate() {
            match slot {
                Slot::Inside(a, n) => slopes[[index, a * teachers + n]] = 1.0,
                Slot::Outside(a, other) => {
                    let b = a - a % rows + other;
                    self.mean[index] -= basis.rank(a) * spread(a, b);
                    for n in 0..teachers {
                        slopes[[index, a * teachers + n]] -= state.inside[[b, n]];
                        slopes[[index, b * teachers + n]] -= state.inside[[a, n]];
                    }
                }
                Slot::Weight(_) | Slot::Threshold(_) => {}
            }
        }
        self.covariance += &slopes.dot(&moves).dot(&slopes.t());
    }

    /// That of one batch.
    pub fn of_batch(
        expansion: &Expansion,
        state: &State,
        rates: &Rates,
        pace: Pace,
    ) -> Result<Self, Refusal> {
        let Expansion { equations, increments, full, .. } = expansion;
        let (training, units) = (&equations.net.training, state.units());
        let step = Step::new(training, rates, pace);
        let moments = equations.moments(state, rates, full.pairs())?;
        let moved = |(block, moments): (usize, &Moments)| {
            let outside = state.block(block).outside;
            let residuals = clamped_cholesky(&outside);
            let (means, variances) = moments.along_residuals(&outside);
            let mut pushes = Array2::zeros((units, residuals.ncols()));
            pushes
                .slice_mut(s![.., ..units])
                .assign(&(means / variances.mapv(|it| it.abs().sqrt())));
            pace.time * step.velocity(&residuals, Some((&pushes, &rates.eta))) + residuals
        };
        let residuals = Vec::from_iter(moments.iter().enumerate().map(moved));
        let kick = Self {
            mean: excess(equations, full, (state, &moments), (rates, &step))?,
            covariance: increments.covariance(full.slots(), state, (rates, &step), &residuals),
        };
        let free = pace.time * full.pack(step.free_drift(state, &moments, rates));
        Ok(kick.constrained(training.constraint, full, state, &(free + full.pack(state.clone()))))
    }

    /// What is left of it when the coordinates `free` are taken back to the lengths of `state`.
    fn constrained(
        self,
        constraint: Constraint,
        layout: &Layout,
        state: &State,
        free: &Array1<f64>,
    ) -> Self {
        if constraint == Constraint::None {
            return self;
        }
        let rescaled = |coordinates: &Array1<f64>| {
            let mut moved = layout.unpack(coordinates);
            let factor = |row: usize| {
                let vector = row % state.rows();
                if vector < state.units() {
                    state.length(vector) / moved.length(vector)
                } else {
                    1.0
                }
            };
            let factors = Array1::from_shape_fn(moved.inside.nrows(), factor).sqrt();
            let by_rows = factors.view().insert_axis(Axis(1));
            (moved.inside, moved.outside) = (
                moved.inside * by_rows,
                moved.outside * by_rows * factors.slice(s![..state.rows()]),
            );
            Ok::<_, Infallible>(layout.pack(moved))
        };
        let least = (0..state.units()).map(|unit| state.length(unit)).fold(1.0, f64::min);
        let steps = Array1::from_elem(free.len(), 1e-3 * least);
        let Ok(slopes) = jacobian(rescaled, free, &(0.01 * &steps));
        let Ok(curvature) = mean_curvature(rescaled, free, &steps, &self.covariance);
        Self {
            mean: slopes.dot(&self.mean) + curvature,
            covariance: slopes.dot(&self.covariance).dot(&slopes.t()),
        }
    }
}

/// ⟨c⟩, as far as it does not come from the covariance: what the length of an input adds and, for
/// single examples, the first change of the drift with the length of a step.
pub fn second_order(
    expansion: &Expansion,
    state: &State,
    rates: &Rates,
) -> Result<Array1<f64>, Refusal> {
    let Expansion { equations, full, .. } = expansion;
    let training = &equations.net.training;
    let step = Step::new(training, rates, Pace::default());
    let moments = &equations.moments(state, rates, full.pairs())?;
    let mean = excess(equations, full, (state, moments), (rates, &step))?;
    let kick = Kick { covariance: Array2::zeros((mean.len(), mean.len())), mean };
    let mean = kick.constrained(training.constraint, full, state, &full.pack(state.clone())).mean;
    if training.batch > 1 {
        return Ok(mean);
    }
    let time = 1e-4 / rates.fastest(equations.net).max(1.0);
    let drift = |time| {
        full.pack(gradient_drift(training, state, moments, rates, Pace { time, batched: None }))
    };
    Ok(mean + (drift(time) - drift(-time)) / (2.0 * time))
}
