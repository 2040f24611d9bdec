//! Natural gradient: `J ← J + (η/N)(b ξᵀ + c[b xᵀ] J)` with b = −Â⁻¹δ.

use ndarray::Array2;
use orderpar_model::two_layer::fisher::{FisherMatrix, SingularFisher};

use super::mean_step::MeanStep;
use crate::two_layer::averages::Averages;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};

/// The Fisher matrix at `state`, ready to be inverted.
pub fn fisher(basis: &Basis, state: &State, ridge: f64) -> Result<FisherMatrix, Refusal> {
    let mut fisher = FisherMatrix::at(&basis.order_parameters(state).q, &state.w, Some(ridge));
    fisher.factorize().map_err(|_| Refusal(SingularFisher::REASON))?;
    Ok(fisher)
}

pub fn mean_step(
    averages: &Averages,
    state: &State,
    rates: &Rates,
    ridge: f64,
) -> Result<MeanStep, Refusal> {
    let fisher = fisher(&averages.basis, state, ridge)?;
    let gains = -rates.eta[0] * fisher.inverse_of_a();
    let moments = averages.all_at(state, rates.noise);
    let (inside, outside) = (gains.dot(&moments.inside), gains.dot(&moments.outside));
    let c = fisher.apply(FisherMatrix::c, &(inside.dot(&state.inside.t()) + &outside));
    Ok(MeanStep {
        steady: Array2::from_diag_elem(state.units(), -rates.decay),
        inside: inside + c.dot(&state.inside),
        outside: outside + c.dot(&state.outside),
        square: gains.dot(&moments.square).dot(&gains),
    })
}
