//! The Gaussian fields of all hidden units, teachers first.

use ndarray::{Array2, Axis};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::gaussian::{Field, Resolution, mean_product};
use orderpar_model::two_layer::{TwoLayer, Unit};

use crate::two_layer::linalg::entries;
use crate::two_layer::state::{Basis, State};

/// The joint law of the units' arguments, and the weight of each unit in Δ.
pub struct Fields<'a> {
    net: &'a TwoLayer,
    pub(super) covariance: Array2<f64>,
    pub(super) means: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl<'a> Fields<'a> {
    /// The fields of a `state` with a single block.
    pub fn new(net: &'a TwoLayer, basis: &Basis, state: &State) -> Self {
        let (teachers, size) = (net.teachers(), net.teachers() + state.units());
        let (inside, axes) = (entries(&state.inside), entries(&basis.teacher));
        let vector = |a: usize| match a.checked_sub(teachers) {
            Some(unit) => &inside[unit * teachers..][..teachers],
            None => &axes[a * teachers..][..teachers],
        };
        let mut covariance = Array2::zeros((size, size));
        for (a, b) in (0..size).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            let entry = match (a.checked_sub(teachers), b.checked_sub(teachers)) {
                (None, _) => net.teacher.t[[a, b]],
                (Some(i), Some(k)) => dot(vector(a), vector(b)) + state.outside[[i, k]],
                _ => dot(vector(a), vector(b)),
            };
            (covariance[[a, b]], covariance[[b, a]]) = (entry, entry);
        }
        Self {
            net,
            covariance,
            means: [net.teacher.theta.as_slice(), &state.theta].concat(),
            weights: net.teacher.v.iter().map(|v| -v).chain(state.w.iter().copied()).collect(),
        }
    }

    pub(super) fn learns_weights(&self) -> bool {
        !self.net.training.second_layer.rates().is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.means.len()
    }

    /// Multiplies the teacher's weights in Δ by one factor, and the student's by another.
    pub(super) fn weighted(mut self, teacher: f64, student: f64) -> Self {
        let (of_teacher, of_student) = self.weights.split_at_mut(self.net.teachers());
        of_teacher.iter_mut().for_each(|weight| *weight *= teacher);
        of_student.iter_mut().for_each(|weight| *weight *= student);
        self
    }

    pub(super) fn unit(&self, a: usize) -> &'a Unit {
        if a < self.net.teachers() { &self.net.teacher.unit } else { &self.net.unit }
    }

    pub(super) fn field(&self, a: usize) -> Field<'a> {
        Field { unit: self.unit(a), mean: self.means[a], variance: self.covariance[[a, a]] }
    }

    /// The covariance and the means, with the `students` moved to the front.
    pub fn students_first(&self, students: usize) -> (Array2<f64>, Vec<f64>) {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.rotate_right(students);
        let covariance = self.covariance.select(Axis(0), &order).select(Axis(1), &order);
        (covariance, order.iter().map(|&a| self.means[a]).collect())
    }

    /// ⟨g(u_a) g(u_b)⟩.
    pub fn product(&self, a: usize, b: usize, resolution: Resolution) -> f64 {
        mean_product(self.field(a), self.field(b), self.covariance[[a, b]], resolution)
    }
}
