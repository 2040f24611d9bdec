//! Natural gradient: `J ← J + (η/N)(b ξᵀ + c[b xᵀ] J)` with b = −Â⁻¹δ.

use ndarray::Array2;
use orderpar_model::two_layer::fisher::SingularFisher;

use super::{apply, first_layer_only, fisher_matrix};
use crate::two_layer::equations::{Equations, Refusal};
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

pub fn drift(
    equations: &Equations,
    state: &State,
    rates: &Rates,
    ridge: f64,
) -> Result<State, Refusal> {
    let mut fisher = fisher_matrix(equations, state, Some(ridge));
    fisher.factorize().map_err(|_| Refusal(SingularFisher::REASON))?;
    let mut inverse = Array2::eye(state.w.len());
    for mut row in inverse.rows_mut() {
        fisher.divide_by_a(row.as_slice_mut().expect("a new array is stored by rows"));
    }
    let moments = equations.averages.all_at(state, rates.noise_variance);
    let (inside, outside) = (-inverse.dot(&moments.inside), -inverse.dot(&moments.outside));
    let c = apply(|z, out| fisher.c(z, out), &(inside.dot(&state.inside.t()) + &outside));
    let (eta, kick) = (rates.eta[0], inverse.dot(&moments.square).dot(&inverse));
    Ok(first_layer_only(
        state,
        eta * (inside + c.dot(&state.inside)),
        eta * plus_transpose(&(outside + c.dot(&state.outside))) + eta * eta * kick,
    ))
}
