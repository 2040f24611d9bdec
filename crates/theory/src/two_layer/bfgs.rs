//! The directions of BFGS, from the steps so far (Nocedal, Math. Comp. 35, 773, 1980).

use ndarray::Array2;
use orderpar_math::linalg::dot;

/// A descent without bounds. The caller searches along each line.
pub struct Bfgs {
    pub position: Array2<f64>,
    pub gradient: Array2<f64>,
    memory: Vec<(Array2<f64>, Array2<f64>)>,
}

impl Bfgs {
    pub fn new(position: Array2<f64>, gradient: Array2<f64>) -> Self {
        Self { position, gradient, memory: Vec::new() }
    }

    /// The step to try first.
    pub fn direction(&self) -> Array2<f64> {
        -precondition(self.gradient.clone(), &self.memory)
    }

    /// Takes a `step`, after which the slopes are `gradient`.
    pub fn advance(&mut self, step: Array2<f64>, gradient: Array2<f64>) {
        let change = &gradient - &self.gradient;
        self.position += &step;
        self.gradient = gradient;
        self.memory.extend((dot(&step, &change) > 0.0).then_some((step, change)));
    }
}

/// The gradient times the inverse Hessian that pairs of a step and a change of gradient imply.
pub fn precondition(mut vector: Array2<f64>, pairs: &[(Array2<f64>, Array2<f64>)]) -> Array2<f64> {
    let mut shares = Vec::with_capacity(pairs.len());
    for (step, change) in pairs.iter().rev() {
        let share = dot(step, &vector) / dot(step, change);
        vector.scaled_add(-share, change);
        shares.push(share);
    }
    if let Some((step, change)) = pairs.last() {
        vector *= dot(step, change) / dot(change, change);
    }
    for ((step, change), share) in pairs.iter().zip(shares.into_iter().rev()) {
        let excess = dot(change, &vector) / dot(step, change);
        vector.scaled_add(share - excess, step);
    }
    vector
}
