//! The student, split into its parts inside and outside the teacher's span.
//!
//! With T = L Lᵀ and standard normals z, the fields are y = L z and x = A z + p, where p is
//! independent of z with covariance P. So R = A Lᵀ and Q = A Aᵀ + P. Near the teacher P is of the
//! order of ε_g, and an integrator that carries P itself need not resolve it as a difference.

use ndarray::{Array2, s};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::{Architecture, OrderParameters, TwoLayer};

/// A student, or the rate at which one changes. With momentum, A and P have K more vectors.
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    /// A, K × M.
    pub inside: Array2<f64>,
    /// P, K × K.
    pub outside: Array2<f64>,
    pub w: Vec<f64>,
    pub theta: Vec<f64>,
}

impl State {
    /// Q_ii.
    pub fn length(&self, unit: usize) -> f64 {
        self.inside.row(unit).dot(&self.inside.row(unit)) + self.outside[[unit, unit]]
    }

    /// A drift of this state in which w and θ stand still.
    pub fn first_layer_drift(&self, inside: Array2<f64>, outside: Array2<f64>) -> Self {
        Self { inside, outside, w: vec![0.0; self.w.len()], theta: vec![0.0; self.w.len()] }
    }
}

/// An orthonormal basis of the teacher's span.
#[derive(Debug, Clone)]
pub struct Basis {
    /// L, lower triangular, with a zero column for each teacher unit that adds no direction.
    pub teacher: Array2<f64>,
    /// The number of vectors in a state.
    pub rows: usize,
    is_tree: bool,
}

impl Basis {
    pub fn new(net: &TwoLayer) -> Self {
        let is_tree = net.architecture == Architecture::Tree;
        let rows = net.training.optimiser.moving_vectors(net.students());
        Self { teacher: clamped_cholesky(&net.teacher.t), rows, is_tree }
    }

    /// Whether two units see the same inputs.
    pub fn share_inputs(&self, first: usize, second: usize) -> bool {
        !self.is_tree || first == second
    }

    /// Whether a student unit can have a component along basis vector `n`.
    pub fn reaches(&self, student: usize, n: usize) -> bool {
        self.share_inputs(student, n) && self.teacher[[n, n]] > 0.0
    }

    /// The dimension of the teacher's span among the inputs of a student unit.
    pub fn rank(&self, student: usize) -> f64 {
        (0..self.teacher.nrows()).filter(|&n| self.reaches(student, n)).count() as f64
    }

    /// R from A.
    pub fn overlaps(&self, inside: &Array2<f64>) -> Array2<f64> {
        inside.dot(&self.teacher.t())
    }

    /// A from R.
    pub fn components(&self, mut overlaps: Array2<f64>) -> Array2<f64> {
        for mut row in overlaps.rows_mut() {
            for (n, basis) in self.teacher.rows().into_iter().enumerate() {
                let known: f64 = (0..n).map(|m| row[m] * basis[m]).sum();
                row[n] = if basis[n] > 0.0 { (row[n] - known) / basis[n] } else { 0.0 };
            }
        }
        overlaps
    }

    /// Any momentum is zero.
    pub fn state(&self, student: &OrderParameters) -> State {
        let (units, teachers) = student.r.dim();
        let (mut inside, mut outside) =
            (Array2::zeros((self.rows, teachers)), Array2::zeros((self.rows, self.rows)));
        inside.slice_mut(s![..units, ..]).assign(&self.components(student.r.clone()));
        outside.slice_mut(s![..units, ..units]).assign(&student.q);
        outside -= &inside.dot(&inside.t());
        State { inside, outside, w: student.w.clone(), theta: student.theta.clone() }
    }

    pub fn order_parameters(&self, state: &State) -> OrderParameters {
        let units = state.w.len();
        let inside = state.inside.slice(s![..units, ..]);
        OrderParameters {
            q: inside.dot(&inside.t()) + state.outside.slice(s![..units, ..units]),
            r: inside.dot(&self.teacher.t()),
            w: state.w.clone(),
            theta: state.theta.clone(),
        }
    }

    /// Every weight vector as a row of a lower triangular matrix, teachers first.
    pub fn vectors(&self, state: &State) -> Array2<f64> {
        let (students, teachers) = (state.w.len(), state.inside.ncols());
        let outside = clamped_cholesky(&state.outside);
        let mut vectors = Array2::zeros((teachers + students, teachers + students));
        vectors.slice_mut(s![..teachers, ..teachers]).assign(&self.teacher);
        vectors
            .slice_mut(s![teachers.., ..teachers])
            .assign(&state.inside.slice(s![..students, ..]));
        vectors
            .slice_mut(s![teachers.., teachers..])
            .assign(&outside.slice(s![..students, ..students]));
        vectors
    }
}
