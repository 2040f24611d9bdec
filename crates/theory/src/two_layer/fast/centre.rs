//! The values of the fast variables at which their mean step vanishes: a minimum of ε_g.

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};

use ndarray::{Array1, Array2};
use orderpar_math::roots::{NewtonStep, newton};
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{NoiseLevels, TwoLayer};

use crate::two_layer::averages::{Averages, Fields};
use crate::two_layer::differences::jacobian;
use crate::two_layer::layout::Slot;
use crate::two_layer::linalg::{largest, plus_transpose, symmetric_eigen};
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::State;

const DEPENDENT: Refusal = Refusal(
    "a fast second layer has no unique stationary law, \
     since the student's units are zero or linearly dependent",
);
const NO_MINIMUM: Refusal = Refusal("the fast variables have no stationary value");

pub struct Centre<'a> {
    net: &'a TwoLayer,
    slots: Vec<Slot>,
    /// The last minimum, from which the next search starts, so that it follows one branch.
    last: Mutex<Option<Array1<f64>>>,
}

impl<'a> Centre<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        let units = |is_fast| 0..if is_fast { net.students() } else { 0 };
        let weights = units(net.training.second_layer.is_fast()).map(Slot::Weight);
        let thresholds = units(net.training.thresholds.is_fast()).map(Slot::Threshold);
        Self { net, slots: weights.chain(thresholds).collect(), last: Mutex::new(None) }
    }

    fn is_quadratic(&self) -> bool {
        self.net.output.is_linear() && !self.net.training.thresholds.is_fast()
    }

    /// `state` with its fast variables at the minimum.
    pub fn solve(&self, averages: &Averages, state: &State) -> Result<State, Refusal> {
        if self.is_quadratic() {
            return Ok(State { w: self.least_squares(averages, state)?, ..state.clone() });
        }
        let with = |values: &Array1<f64>| {
            let mut state = state.clone();
            self.slots.iter().zip(values).for_each(|(slot, &value)| slot.set(&mut state, value));
            state
        };
        let initial = || self.slots.iter().map(|slot| slot.get(state)).collect();
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let guess = last.clone().unwrap_or_else(initial);
        let minimum = self.minimise(averages, with, guess).ok_or(NO_MINIMUM)?;
        let state = with(&minimum);
        *last = Some(minimum);
        Ok(state)
    }

    /// Solves ⟨g gᵀ⟩ w = ⟨g τ⟩, which is (3.67) of Riegler 1997.
    fn least_squares(&self, averages: &Averages, state: &State) -> Result<Vec<f64>, Refusal> {
        let (students, teachers) = state.inside.dim();
        let fields = Fields::new(self.net, &averages.basis, state);
        let product = |i: usize, b: usize| fields.product(teachers + i, b, Resolution::Fine);
        let gram = Array2::from_shape_fn((students, students), |(i, k)| product(i, teachers + k));
        let target: Array1<f64> = (0..students)
            .map(|i| self.net.teacher.v.iter().enumerate().map(|(n, v)| v * product(i, n)).sum())
            .collect();
        let (values, vectors) = symmetric_eigen(&gram).ok_or(DEPENDENT)?;
        if values[0] <= 1e-10 * values[students - 1] {
            return Err(DEPENDENT);
        }
        Ok(vectors.dot(&(target.dot(&vectors) / values)).to_vec())
    }

    /// Newton's method with every curvature taken as positive, so that it always goes downhill.
    fn minimise(
        &self,
        averages: &Averages,
        with: impl Fn(&Array1<f64>) -> State,
        start: Array1<f64>,
    ) -> Option<Array1<f64>> {
        let gradient = |point: &Array1<f64>| {
            let moments = averages.at(&with(point), NoiseLevels::default(), &[]);
            let component = |slot: &Slot| match *slot {
                Slot::Weight(i) => moments.weight[i],
                Slot::Threshold(i) => moments.threshold[i],
                _ => unreachable!("only weights and thresholds are fast"),
            };
            Ok::<Array1<f64>, Infallible>(self.slots.iter().map(component).collect())
        };
        let nudges = Array1::from_elem(start.len(), 1e-5);
        let settled = (10.0 * averages.roughness()).max(1e-8);
        newton(start, 100, |point| {
            let (Ok(slope), Ok(hessian)) = (gradient(point), jacobian(gradient, point, &nudges));
            let (curvatures, axes) = symmetric_eigen(&(0.5 * plus_transpose(&hessian)))?;
            let floor = 1e-9 * largest(&curvatures).max(1e-100);
            let mut correction =
                axes.dot(&(slope.dot(&axes) / curvatures.mapv(|c| c.abs().max(floor))));
            correction /= largest(&correction).max(1.0);
            // Shorter steps change ε_g by less than its round-off, and need no check.
            if largest(&correction) > 1e-3 {
                let height = averages.eps_g(&with(point));
                while largest(&correction) > 1e-3
                    && averages.eps_g(&with(&(point - &correction))) > height
                {
                    correction *= 0.5;
                }
            }
            let is_last = largest(&correction) < settled;
            // A unit that has saturated leaves ε_g flat, which is no minimum.
            (!is_last || largest(&curvatures) > 1e-12).then_some(NewtonStep { correction, is_last })
        })
    }
}
