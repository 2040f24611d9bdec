//! ε_g as a function of the order parameters.

use ndarray::Array2;
use orderpar_math::linalg::{clamped_cholesky, dot};

use super::gaussian::{Cubature, Field, Resolution, mean_product};
use super::{Loss, OrderParameters, Output, Teacher, TwoLayer, Unit};

/// Half the mean squared difference between a student and the clean teacher, on Gaussian inputs.
///
/// With a linear output it is a sum over pairs of units, which subtracts terms of order one, so it carries an
/// absolute error of about 1e-16 and may come out negative. An erf output on nonlinear units needs
/// a [`Cubature`].
#[derive(Debug, Clone)]
pub struct GeneralizationError {
    unit: Unit,
    output: Output,
    loss: Loss,
    teacher: Teacher,
    method: Method,
}

#[derive(Debug, Clone)]
enum Method {
    /// A sum over pairs of units, of which the teacher's own are constant.
    Pairs {
        teacher_square: f64,
    },
    /// Linear units under an erf output, whose argument is then Gaussian itself.
    GaussianSums,
    Numerical(Cubature),
}

/// The overlaps, weights and thresholds of one network.
#[derive(Clone, Copy)]
struct Layer<'a> {
    overlaps: &'a Array2<f64>,
    weights: &'a [f64],
    thresholds: &'a [f64],
}

impl<'a> Layer<'a> {
    fn of_teacher(teacher: &'a Teacher) -> Self {
        Self { overlaps: &teacher.t, weights: &teacher.v, thresholds: &teacher.theta }
    }

    fn field(&self, unit: usize) -> Field {
        Field { mean: self.thresholds[unit], variance: self.overlaps[[unit, unit]] }
    }

    /// ⟨(Σ w g)²⟩.
    fn square(&self, g: Unit) -> f64 {
        let mut sum = 0.0;
        for (i, &weight) in self.weights.iter().enumerate() {
            let pair = |k| mean_product(g, self.field(i), self.field(k), self.overlaps[[i, k]]);
            let before: f64 = (0..i).map(|k| self.weights[k] * pair(k)).sum();
            sum += weight * (2.0 * before + weight * pair(i));
        }
        sum
    }

    /// ⟨Σ w g · Σ v g⟩.
    fn product(&self, other: &Self, overlaps: &Array2<f64>, g: Unit) -> f64 {
        let pairs = overlaps.indexed_iter().map(|((i, n), &overlap)| {
            let average = mean_product(g, self.field(i), other.field(n), overlap);
            self.weights[i] * other.weights[n] * average
        });
        pairs.sum()
    }

    /// The law of Σ w (x + θ).
    fn sum(&self) -> Field {
        Field {
            mean: dot(self.weights, self.thresholds),
            variance: bilinear(self.weights, self.overlaps, self.weights),
        }
    }
}

fn bilinear(left: &[f64], matrix: &Array2<f64>, right: &[f64]) -> f64 {
    matrix.indexed_iter().map(|((i, k), entry)| left[i] * entry * right[k]).sum()
}

impl GeneralizationError {
    /// Prepares for students of the shape of `network`'s.
    pub fn new(network: &TwoLayer) -> Self {
        let small = network.students() + network.teachers() <= 2;
        Self::with_resolution(network, if small { Resolution::Fine } else { Resolution::Coarse })
    }

    /// Like [`Self::new`], with a choice of the cubature, where one is needed.
    pub fn with_resolution(network: &TwoLayer, resolution: Resolution) -> Self {
        let (unit, teacher) = (network.unit, network.teacher.clone());
        let method = match (network.output.is_linear(), unit.is_linear()) {
            (true, _) => Method::Pairs { teacher_square: Layer::of_teacher(&teacher).square(unit) },
            (false, true) => Method::GaussianSums,
            (false, false) => {
                let fields = network.students() + network.teachers();
                Method::Numerical(Cubature::new(unit, fields, resolution))
            }
        };
        Self { unit, output: network.output, loss: network.training.loss, teacher, method }
    }

    /// ε_g of a student. In a tree, Q and R are diagonal.
    pub fn at(&self, state: &OrderParameters) -> f64 {
        let student = Layer { overlaps: &state.q, weights: &state.w, thresholds: &state.theta };
        let teacher = Layer::of_teacher(&self.teacher);
        match &self.method {
            Method::Pairs { teacher_square } => {
                0.5 * (student.square(self.unit) + teacher_square)
                    - student.product(&teacher, &state.r, self.unit)
            }
            Method::GaussianSums => {
                let (a, b) = (student.sum(), teacher.sum());
                let pair = |a, b, covariance| mean_product(self.output.unit(), a, b, covariance);
                0.5 * (pair(a, a, a.variance) + pair(b, b, b.variance))
                    - pair(a, b, bilinear(student.weights, &state.r, teacher.weights))
            }
            Method::Numerical(cubature) => self.by_cubature(cubature, state),
        }
    }

    fn by_cubature(&self, cubature: &Cubature, state: &OrderParameters) -> f64 {
        let Teacher { t, v, theta, .. } = &self.teacher;
        let means = [theta.as_slice(), &state.theta].concat();
        let even = self.unit.is_odd() && means.iter().all(|&mean| mean == 0.0);
        let mut sum = 0.0;
        let gain = self.output.gain(v, &state.w);
        cubature.for_each(&clamped_cholesky(&state.gram(t)), &means, gain, even, |node| {
            let (teacher, student) = node.values.split_at(v.len());
            let answer = |weights, values| self.output.unit().value(dot(weights, values));
            sum += self.loss.weighted(node.weight, answer(&state.w, student), answer(v, teacher));
        });
        sum
    }
}

#[cfg(test)]
mod tests;
