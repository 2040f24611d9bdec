//! The Gaussian fields of all hidden units, teachers first.

use ndarray::{Array2, Axis};
use orderpar_model::two_layer::gaussian::{Field, mean_product};
use orderpar_model::two_layer::{TwoLayer, Unit};

use crate::two_layer::state::{Basis, State};

/// The joint law of the units' arguments, and the weight of each unit in Δ.
pub struct Fields {
    pub(super) covariance: Array2<f64>,
    pub(super) means: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl Fields {
    pub fn new(net: &TwoLayer, basis: &Basis, state: &State) -> Self {
        Self {
            covariance: basis.order_parameters(state).gram(&net.teacher.t),
            means: [net.teacher.theta.as_slice(), &state.theta].concat(),
            weights: net.teacher.v.iter().map(|v| -v).chain(state.w.iter().copied()).collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.means.len()
    }

    pub(super) fn field(&self, a: usize) -> Field {
        Field { mean: self.means[a], variance: self.covariance[[a, a]] }
    }

    /// The covariance and the means, with the `students` moved to the front.
    pub fn students_first(&self, students: usize) -> (Array2<f64>, Vec<f64>) {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.rotate_right(students);
        let covariance = self.covariance.select(Axis(0), &order).select(Axis(1), &order);
        (covariance, order.iter().map(|&a| self.means[a]).collect())
    }

    /// ⟨g(u_a) g(u_b)⟩.
    pub fn product(&self, unit: Unit, a: usize, b: usize) -> f64 {
        mean_product(unit, self.field(a), self.field(b), self.covariance[[a, b]])
    }
}
