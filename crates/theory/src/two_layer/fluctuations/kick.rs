//! What the chance in one step adds to the bias and to the covariance, through any constraint.

use std::convert::Infallible;

use ndarray::{Array1, Array2, Axis, s};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::Constraint;

use super::expansion::Expansion;
use super::increments::{Increments, excess};
use crate::two_layer::averages::Moments;
use crate::two_layer::differences::{jacobian, mean_curvature};
use crate::two_layer::layout::Layout;
use crate::two_layer::optimisers::{Pace, Step, gradient_drift};
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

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
        let residuals = clamped_cholesky(&state.outside);
        let covariance = increments.covariance(layout.slots(), state, (rates, &step), &residuals);
        let kick = Self { mean: Array1::zeros(covariance.nrows()), covariance };
        kick.constrained(training.constraint, layout, state, &layout.pack(state.clone()))
    }

    /// That of one batch.
    pub fn of_batch(expansion: &Expansion, state: &State, rates: &Rates, pace: Pace) -> Self {
        let Expansion { equations, increments, full, .. } = expansion;
        let (training, units) = (&equations.net.training, state.w.len());
        let step = Step::new(training, rates, pace);
        let moments = equations.averages.at(state, rates.noise, full.pairs());

        let mut residuals = clamped_cholesky(&state.outside);
        let (means, variances) = moments.along_residuals(&state.outside);
        let mut pushes = Array2::zeros((units, residuals.ncols()));
        pushes.slice_mut(s![.., ..units]).assign(&(means / variances.mapv(|it| it.abs().sqrt())));
        residuals = pace.time * step.velocity(&residuals, Some((&pushes, &rates.eta))) + residuals;

        let kick = Self {
            mean: excess(equations, full, (state, &moments), (rates, &step)),
            covariance: increments.covariance(full.slots(), state, (rates, &step), &residuals),
        };
        let free = pace.time * full.pack(step.free_drift(state, &moments, rates));
        kick.constrained(training.constraint, full, state, &(free + full.pack(state.clone())))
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
                if row < state.w.len() { state.length(row) / moved.length(row) } else { 1.0 }
            };
            let factors = Array1::from_shape_fn(moved.inside.nrows(), factor).sqrt();
            let by_rows = factors.view().insert_axis(Axis(1));
            (moved.inside, moved.outside) =
                (moved.inside * by_rows, moved.outside * by_rows * &factors);
            Ok::<_, Infallible>(layout.pack(moved))
        };
        let least = (0..state.w.len()).map(|unit| state.length(unit)).fold(1.0, f64::min);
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
    moments: &Moments,
    rates: &Rates,
) -> Array1<f64> {
    let Expansion { equations, full, .. } = expansion;
    let training = &equations.net.training;
    let step = Step::new(training, rates, Pace::default());
    let mean = excess(equations, full, (state, moments), (rates, &step));
    let kick = Kick { covariance: Array2::zeros((mean.len(), mean.len())), mean };
    let mean = kick.constrained(training.constraint, full, state, &full.pack(state.clone())).mean;
    if training.batch > 1 {
        return mean;
    }
    let time = 1e-4 / rates.fastest(equations.net).max(1.0);
    let drift = |time| {
        full.pack(gradient_drift(training, state, moments, rates, Pace { time, batched: None }))
    };
    mean + (drift(time) - drift(-time)) / (2.0 * time)
}
