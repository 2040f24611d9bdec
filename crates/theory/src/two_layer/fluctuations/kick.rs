//! What the chance in one step adds to the bias and to the covariance, through any constraint.

use std::convert::Infallible;

use ndarray::{Array1, Array2};
use orderpar_model::two_layer::Constraint;

use super::expansion::Expansion;
use super::increments::{Increments, excess};
use crate::two_layer::averages::Moments;
use crate::two_layer::differences::{jacobian, mean_curvature};
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::optimisers::{Pace, Pushes, Step};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};

/// N times the mean and the covariance, over the length of the step in α.
pub struct Kick {
    pub mean: Array1<f64>,
    pub covariance: Array2<f64>,
}

impl Kick {
    /// The kick of a step of no length, without the part of its mean that [`second_order`] has.
    pub fn continuous(
        increments: &Increments,
        layout: &Layout,
        state: &State,
        rates: &Rates,
    ) -> Result<Self, Refusal> {
        let training = &increments.net.training;
        let pushes = Pushes::new(training, (&increments.basis, state), rates, Pace::default())?;
        let residuals = state.residuals();
        let (mean, covariance) =
            increments.moments(layout.slots(), state, (rates, &pushes, 0.0), &residuals);
        let kick = Self { mean, covariance };
        let mut kick =
            kick.constrained(training.constraint, layout, state, &layout.pack(state.clone()));
        if rates.drift != 0.0 {
            kick.add_turn(&increments.basis, layout.slots(), state, rates.drift);
        }
        Ok(kick)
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
                Slot::Weight(_) | Slot::Threshold(_) | Slot::Memory(_) => {}
            }
        }
        self.covariance += &slopes.dot(&moves).dot(&slopes.t());
    }

    /// The kick of one batch.
    pub fn of_batch(
        expansion: &Expansion,
        state: &State,
        rates: &Rates,
        pace: Pace,
    ) -> Result<Self, Refusal> {
        let Expansion { equations, increments, full, .. } = expansion;
        let training = &equations.net.training;
        let pushes = Pushes::new(training, (&equations.basis, state), rates, pace)?;
        let step = Step::new(training, rates, pace);
        let moments = equations.moments(state, rates, full.pairs())?;
        let moved = |(block, moments): (usize, &Moments)| {
            step.moved_residuals(&state.block(block).outside, moments, &rates.eta)
        };
        let residuals = Vec::from_iter(moments.iter().enumerate().map(moved));
        let (mean, covariance) =
            increments.moments(full.slots(), state, (rates, &pushes, pace.time), &residuals);
        let kick = Self {
            mean: mean + excess(equations, full, (state, &moments), (rates, &pushes))?,
            covariance,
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
        let lengths = state.lengths();
        let rescaled = |coordinates: &Array1<f64>| {
            let mut moved = layout.unpack(coordinates);
            moved.rescale(&lengths);
            Ok::<_, Infallible>(layout.pack(moved))
        };
        let least = lengths.iter().copied().fold(1.0, f64::min);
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
    let pushes = Pushes::new(training, (&equations.basis, state), rates, Pace::default())?;
    let moments = &equations.moments(state, rates, full.pairs())?;
    let mean = excess(equations, full, (state, moments), (rates, &pushes))?;
    let kick = Kick { covariance: Array2::zeros((mean.len(), mean.len())), mean };
    let mean = kick.constrained(training.constraint, full, state, &full.pack(state.clone())).mean;
    if training.batch > 1 {
        return Ok(mean);
    }
    let time = 1e-4 / rates.fastest(equations.net).max(1.0);
    let at = full.pack(state.clone());
    let drift = |time| equations.change(full, &at, rates, Pace { time, batched: None });
    Ok(mean + (drift(time)? - drift(-time)?) / (2.0 * time))
}
