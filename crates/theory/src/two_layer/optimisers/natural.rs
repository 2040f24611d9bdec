//! Natural gradient: `J ← J + (η/N)(b ξᵀ + c[b xᵀ] J)` with b = −Â⁻¹δ.

use orderpar_model::two_layer::fisher::{FisherMatrix, SingularFisher};

use crate::two_layer::averages::Averages;
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::State;

pub fn drift(
    averages: &Averages,
    state: &State,
    rates: &Rates,
    ridge: f64,
) -> Result<State, Refusal> {
    let mut fisher =
        FisherMatrix::at(&averages.basis.order_parameters(state).q, &state.w, Some(ridge));
    fisher.factorize().map_err(|_| Refusal(SingularFisher::REASON))?;
    let inverse = fisher.inverse_of_a();
    let moments = averages.all_at(state, rates.noise);
    let (inside, outside) = (-inverse.dot(&moments.inside), -inverse.dot(&moments.outside));
    let c = fisher.apply(FisherMatrix::c, &(inside.dot(&state.inside.t()) + &outside));
    let (eta, kick) = (rates.eta[0], inverse.dot(&moments.square).dot(&inverse));
    Ok(state.first_layer_drift(
        eta * (inside + c.dot(&state.inside)),
        eta * plus_transpose(&(outside + c.dot(&state.outside))) + eta * eta * kick,
    ))
}
