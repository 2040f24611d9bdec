//! The macroscopic state of a two-layer student.

use ndarray::{Array2, s};

use crate::Quantity;

/// All that the generalisation error depends on.
#[derive(Debug, Clone, PartialEq)]
pub struct OrderParameters {
    /// J_i·J_k, K × K and symmetric.
    pub q: Array2<f64>,
    /// J_i·B_n, K × M.
    pub r: Array2<f64>,
    /// The second-layer weights: K for each head in turn.
    pub w: Vec<f64>,
    /// The thresholds.
    pub theta: Vec<f64>,
}

/// The covariances of the fields: the overlaps, with each component weighted by its variance.
#[derive(Debug, Clone, PartialEq)]
pub struct FieldCovariance {
    /// Among the teacher's.
    pub t: Array2<f64>,
    /// Among the student's.
    pub q: Array2<f64>,
    /// Between the two.
    pub r: Array2<f64>,
}

impl OrderParameters {
    /// The value of `quantity`, if it is an order parameter of two-layer networks.
    pub fn get(&self, quantity: Quantity) -> Option<f64> {
        match quantity {
            Quantity::StudentOverlap(i, k) => Some(self.q[[i, k]]),
            Quantity::TeacherOverlap(i, n) => Some(self.r[[i, n]]),
            Quantity::Weight(i) => Some(self.w[i]),
            Quantity::HeadWeight(head, i) => Some(self.w[head * self.theta.len() + i]),
            Quantity::Threshold(i) => Some(self.theta[i]),
            _ => None,
        }
    }

    /// Appends a row of `recorded`, in which `error` gives those that are no order parameters.
    pub fn record(
        &self,
        recorded: &[Quantity],
        error: impl Fn(Quantity) -> f64,
        row: &mut Vec<f64>,
    ) {
        row.extend(recorded.iter().map(|&it| self.get(it).unwrap_or_else(|| error(it))));
    }

    /// Takes over the order parameters in a row of `recorded`.
    pub fn read(&mut self, recorded: &[Quantity], row: &[f64]) {
        for (&quantity, &value) in recorded.iter().zip(row) {
            match quantity {
                Quantity::StudentOverlap(i, k) => (self.q[[i, k]], self.q[[k, i]]) = (value, value),
                Quantity::TeacherOverlap(i, n) => self.r[[i, n]] = value,
                Quantity::Weight(i) => self.w[i] = value,
                Quantity::HeadWeight(head, i) => self.w[head * self.theta.len() + i] = value,
                Quantity::Threshold(i) => self.theta[i] = value,
                _ => {}
            }
        }
    }

    /// The overlaps of all vectors, teachers first: [[T, Rᵀ], [R, Q]].
    pub fn gram(&self, t: &Array2<f64>) -> Array2<f64> {
        gram(t, &self.q, &self.r)
    }
}

impl FieldCovariance {
    /// The matrix of all of them, teachers first.
    pub fn gram(&self) -> Array2<f64> {
        gram(&self.t, &self.q, &self.r)
    }
}

fn gram(t: &Array2<f64>, q: &Array2<f64>, r: &Array2<f64>) -> Array2<f64> {
    let (students, teachers) = r.dim();
    let mut gram = Array2::zeros((teachers + students, teachers + students));
    gram.slice_mut(s![..teachers, ..teachers]).assign(t);
    gram.slice_mut(s![teachers.., ..teachers]).assign(r);
    gram.slice_mut(s![..teachers, teachers..]).assign(&r.t());
    gram.slice_mut(s![teachers.., teachers..]).assign(q);
    gram
}
