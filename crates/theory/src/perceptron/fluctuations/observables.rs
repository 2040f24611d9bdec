//! From the moments of the coordinates to those of the recorded quantities.

use std::f64::consts::FRAC_1_PI;

use ndarray::Array2;
use orderpar_model::perceptron::{Knowledge, Perceptron};

use super::differences::{Local, steps};
use super::moments::Expanded;
use crate::Fluctuation;
use crate::perceptron::position::Position;

/// The order 1/N of `Perceptron::recorded`, with the values that it corrects.
pub(super) fn recorded(
    perceptron: &Perceptron,
    alpha: f64,
    moments: &Expanded,
    difference: f64,
) -> (Vec<f64>, Fluctuation) {
    let row = moments.state.row(perceptron, alpha);
    let local = derivatives(perceptron, alpha, moments, difference);
    let covariance = Array2::from_shape_fn((row.len(), row.len()), |(a, b)| {
        let term = |i: usize, j: usize| {
            local.gradient[i][a] * moments.covariance[i][j] * local.gradient[j][b]
        };
        let sum: f64 = (0..3).flat_map(|i| (0..3).map(move |j| term(i, j))).sum();
        if a == b && sum < 0.0 { 0.0 } else { sum }
    });
    let bias = local.bias(moments)[..row.len()].to_vec();
    (row, Fluctuation { bias, covariance })
}

/// ε_g, ρ, Q, R, E and the estimate. Differences would lose ρ and Q as they approach one, so only
/// the estimate is taken that way.
fn derivatives(
    perceptron: &Perceptron,
    alpha: f64,
    moments: &Expanded,
    difference: f64,
) -> Local<6> {
    let estimate = |state: Position| {
        Ok([0.0, 0.0, 0.0, 0.0, 0.0, state.row(perceptron, alpha).get(5).copied().unwrap_or(0.0)])
    };
    let mut local = Local::around(moments.state, steps(perceptron, moments, difference), estimate)
        .expect("a row can always be recorded");
    let Knowledge { q, one_minus_q, rho, one_minus_rho_squared: s2, .. } =
        moments.state.knowledge(perceptron, alpha);
    let (s, length) = (s2.sqrt(), q.sqrt());
    // The first two derivatives of ln Q with respect to the size.
    let (first, second) =
        if perceptron.estimates_overlap() { (one_minus_q, -q * one_minus_q) } else { (1.0, 0.0) };
    let length_first = 0.5 * length * first;
    let length_second = 0.5 * length * (second + 0.5 * first * first);
    let rho_second = -2.0 * rho * s2;
    let set = |target: &mut [f64; 6], values: [f64; 4]| target[..4].copy_from_slice(&values);
    set(&mut local.gradient[0], [-FRAC_1_PI * s, s2, 0.0, s2 * length]);
    set(&mut local.gradient[1], [0.0, 0.0, q * first, rho * length_first]);
    set(&mut local.hessian[0][0], [FRAC_1_PI * rho * s, rho_second, 0.0, rho_second * length]);
    set(&mut local.hessian[1][1], [0.0, 0.0, q * (second + first * first), rho * length_second]);
    (local.hessian[0][1][3], local.hessian[1][0][3]) = (s2 * length_first, s2 * length_first);
    local.gradient[2][4] = 1.0;
    local
}
