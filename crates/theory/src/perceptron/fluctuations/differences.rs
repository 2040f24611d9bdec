//! First and second derivatives in the coordinates of the state.

use std::array::from_fn;

use orderpar_model::perceptron::Perceptron;

use super::moments::{Expanded, Vector};
use crate::perceptron::fields::AverageError;
use crate::perceptron::position::Position;
use crate::perceptron::round_off::reads_state;

/// The finite differences' step in each coordinate, well short of the nearest singularity.
pub(super) fn steps(perceptron: &Perceptron, moments: &Expanded, difference: f64) -> Vector {
    let Position { tilt, size, disagreement, .. } = moments.state;
    // A custom rule may be singular at Q = 1, and then ln Q fluctuates little near it.
    let spread = moments.covariance[1][1].abs().sqrt().log2().floor().exp2();
    let is_adaptive = perceptron.adaptive_rule().is_some();
    let scales = [
        if perceptron.is_oracle() { tilt.min(1.0) } else { 1.0 },
        if reads_state(perceptron) { size.abs().max(spread).clamp(1e-6, 1.0) } else { 1.0 },
        if is_adaptive { disagreement.max(1e-9) } else { 0.0 },
    ];
    scales.map(|scale| scale * difference)
}

/// K functions of the state to second order. The last index counts the functions.
#[derive(Clone, Copy)]
pub(super) struct Local<const K: usize> {
    pub value: [f64; K],
    pub gradient: [[f64; K]; 3],
    pub hessian: [[[f64; K]; 3]; 3],
}

impl<const K: usize> Local<K> {
    /// By central differences. They spread a kink over their width, which keeps its integrated
    /// effect when the curve crosses it. A zero step leaves a coordinate out.
    pub fn around(
        state: Position,
        steps: Vector,
        function: impl Fn(Position) -> Result<[f64; K], AverageError>,
    ) -> Result<Self, AverageError> {
        let value = function(state)?;
        let either_side = |moved: &[usize]| -> Result<_, AverageError> {
            let at = |sign: f64| {
                let mut coordinates = state.coordinates();
                moved.iter().for_each(|&i| coordinates[i] += sign * steps[i]);
                function(Position::from_coordinates(&coordinates))
            };
            let (up, down) = (at(1.0)?, at(-1.0)?);
            let odd: [f64; K] = from_fn(|k| 0.5 * (up[k] - down[k]));
            Ok((odd, from_fn::<f64, K, _>(|k| up[k] + down[k] - 2.0 * value[k])))
        };
        let mut local = Self { value, gradient: [[0.0; K]; 3], hessian: [[[0.0; K]; 3]; 3] };
        let mut even = [[0.0; K]; 3];
        for i in (0..3).filter(|&i| steps[i] > 0.0) {
            let odd;
            (odd, even[i]) = either_side(&[i])?;
            local.gradient[i] = odd.map(|x| x / steps[i]);
            local.hessian[i][i] = even[i].map(|x| x / (steps[i] * steps[i]));
            for j in (0..i).filter(|&j| steps[j] > 0.0) {
                let both = either_side(&[i, j])?.1;
                let area = 2.0 * steps[i] * steps[j];
                let mixed = from_fn(|k| (both[k] - even[i][k] - even[j][k]) / area);
                (local.hessian[i][j], local.hessian[j][i]) = (mixed, mixed);
            }
        }
        Ok(local)
    }

    /// N times the bias of each function: ∇·b + ½ ∇² : Σ.
    pub fn bias(&self, moments: &Expanded) -> [f64; K] {
        from_fn(|k| {
            let curvature = |i: usize| -> f64 {
                (0..3).map(|j| self.hessian[i][j][k] * moments.covariance[i][j]).sum()
            };
            (0..3).map(|i| self.gradient[i][k] * moments.bias[i] + 0.5 * curvature(i)).sum()
        })
    }
}
