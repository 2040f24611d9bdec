//! The values of the fast variables at which their mean step vanishes: a minimum of ε_g.

use std::cell::RefCell;
use std::convert::Infallible;

use ndarray::{Array1, Array2};
use orderpar_model::two_layer::{Output, TwoLayer};

use crate::two_layer::averages::Fields;
use crate::two_layer::differences::jacobian;
use crate::two_layer::equations::{Equations, Refusal};
use crate::two_layer::layout::Slot;
use crate::two_layer::linalg::{largest, plus_transpose, symmetric_eigen};
use crate::two_layer::state::State;

const DEPENDENT: Refusal = Refusal(
    "a fast second layer has no unique stationary law, \
     since the student's units are zero or linearly dependent",
);
const NO_MINIMUM: Refusal = Refusal("the fast variables have no stationary value");

pub struct MeanField<'a> {
    net: &'a TwoLayer,
    slots: Vec<Slot>,
    /// The last minimum, from which the next search starts, so that it follows one branch.
    last: RefCell<Option<Array1<f64>>>,
}

impl<'a> MeanField<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        let units = |is_fast| 0..if is_fast { net.students() } else { 0 };
        let weights = units(net.training.second_layer.is_fast()).map(Slot::Weight);
        let thresholds = units(net.training.thresholds.is_fast()).map(Slot::Threshold);
        Self { net, slots: weights.chain(thresholds).collect(), last: RefCell::new(None) }
    }

    fn is_quadratic(&self) -> bool {
        self.net.output == Output::Linear && !self.net.training.thresholds.is_fast()
    }

    pub fn cost(&self, gradient: f64) -> f64 {
        gradient * if self.is_quadratic() { 2.0 } else { 8.0 * self.slots.len() as f64 }
    }

    /// `state` with its fast variables at the minimum.
    pub fn solve(&self, equations: &Equations, state: &State) -> Result<State, Refusal> {
        if self.is_quadratic() {
            return Ok(State { w: self.least_squares(equations, state)?, ..state.clone() });
        }
        let with = |values: &Array1<f64>| {
            let mut state = state.clone();
            self.slots.iter().zip(values).for_each(|(slot, &value)| slot.set(&mut state, value));
            state
        };
        let initial = || self.slots.iter().map(|slot| slot.get(state)).collect();
        let guess = self.last.borrow().clone().unwrap_or_else(initial);
        let minimum = self.minimise(equations, with, guess).ok_or(NO_MINIMUM)?;
        let state = with(&minimum);
        self.last.replace(Some(minimum));
        Ok(state)
    }

    /// Solves ⟨g gᵀ⟩ w = ⟨g τ⟩, which is (3.67) of Riegler 1997.
    fn least_squares(&self, equations: &Equations, state: &State) -> Result<Vec<f64>, Refusal> {
        let (students, teachers) = state.inside.dim();
        let fields = Fields::new(self.net, &equations.frame, state);
        let product = |i: usize, b: usize| fields.product(self.net.activation, teachers + i, b);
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
        equations: &Equations,
        with: impl Fn(&Array1<f64>) -> State,
        mut point: Array1<f64>,
    ) -> Option<Array1<f64>> {
        let gradient = |point: &Array1<f64>| {
            let moments = equations.averages.at(&with(point), 0.0, &[]);
            let component = |slot: &Slot| match *slot {
                Slot::Weight(i) => moments.weight[i],
                Slot::Threshold(i) => moments.threshold[i],
                Slot::Inside(..) | Slot::Outside(..) => unreachable!("overlaps are never fast"),
            };
            Ok::<Array1<f64>, Infallible>(self.slots.iter().map(component).collect())
        };
        let nudges = Array1::from_elem(point.len(), 1e-5);
        let settled = (10.0 * equations.averages.roughness()).max(1e-8);
        for _ in 0..100 {
            let (Ok(slope), Ok(hessian)) = (gradient(&point), jacobian(gradient, &point, &nudges));
            let (curvatures, axes) = symmetric_eigen(&(0.5 * plus_transpose(&hessian)))?;
            let floor = 1e-9 * largest(&curvatures).max(1e-100);
            let mut step = -axes.dot(&(slope.dot(&axes) / curvatures.mapv(|c| c.abs().max(floor))));
            step /= largest(&step).max(1.0);
            // Shorter steps change ε_g by less than its round-off, and need no check.
            if largest(&step) > 1e-3 {
                let height = equations.eps_g(&with(&point));
                while largest(&step) > 1e-3 && equations.eps_g(&with(&(&point + &step))) > height {
                    step *= 0.5;
                }
            }
            point += &step;
            if largest(&step) < settled {
                return (largest(&curvatures) > 1e-12).then_some(point);
            }
        }
        None
    }
}
