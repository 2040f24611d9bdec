//! Gradient descent on the example's loss: J_i ← J_i − (η_i/N) δ_i ξ.

use ndarray::{Array1, Array2, Axis, aview1};

use crate::two_layer::averages::Moments;
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

pub fn drift(moments: Moments, rates: &Rates) -> State {
    let descent = |rates: &[f64], gradient: Array1<f64>| (-gradient * aview1(rates)).to_vec();
    let (pull, kick) = outside_terms(&moments, &rates.eta);
    State {
        inside: -scale_rows(&rates.eta, &moments.inside),
        outside: kick - pull,
        w: descent(&rates.eta_w, moments.weight),
        theta: descent(&rates.eta_theta, moments.threshold),
    }
}

/// The parts of dP/dα that are of first and of second order in the rates: it is `.1` − `.0`.
pub fn outside_terms(moments: &Moments, eta: &[f64]) -> (Array2<f64>, Array2<f64>) {
    let kick = scale_rows(eta, &moments.square) * aview1(eta);
    (plus_transpose(&scale_rows(eta, &moments.outside)), kick)
}

fn scale_rows(rates: &[f64], matrix: &Array2<f64>) -> Array2<f64> {
    matrix * &aview1(rates).insert_axis(Axis(1))
}
