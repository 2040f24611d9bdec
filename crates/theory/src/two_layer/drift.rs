//! The right side of the equations of motion, in the order parameters themselves.

use orderpar_math::linalg::semidefinite_cholesky;
use orderpar_model::FastVariables;
use orderpar_model::two_layer::{OrderParameters, Plasticity, TwoLayer};

use super::availability::available_equations;
use super::layout::Layout;
use super::linalg::plus_transpose;
use super::optimisers::Pace;
use super::rates::Rates;
use crate::{OVERLAP_SLACK, TheoryError};

/// Whether vectors have the overlaps of `net`, or nearly so.
pub fn has_possible_overlaps(net: &TwoLayer) -> bool {
    let mut gram = net.student.gram(&net.teacher.t);
    gram.diag_mut().mapv_inplace(|length| length + OVERLAP_SLACK * (1.0 + length));
    semidefinite_cholesky(&gram).is_ok()
}

/// d/dα at the student of `net`, which has neither momentum nor blocks. A variable that is fixed or
/// fast has none.
pub fn drift(
    net: &TwoLayer,
    fast: FastVariables,
    alpha: f64,
) -> Result<OrderParameters, TheoryError> {
    let equations = available_equations(net, fast)?;
    let state = equations.basis.state(&net.student);
    let layout = Layout::full(net, &equations.basis);
    let rate = equations.rate(&state, layout.pairs(), &Rates::at(net, alpha), Pace::default());
    equations.fault(&state, alpha).map_or(Ok(()), Err)?;
    let rate = rate.map_err(|refusal| TheoryError::Unavailable(refusal.to_string()))?;
    let if_slow = |plasticity: &Plasticity, rates: Vec<f64>| match plasticity {
        Plasticity::Slow(_) => rates,
        _ => vec![0.0; rates.len()],
    };
    // R = A Lᵀ and Q = A Aᵀ + P.
    Ok(OrderParameters {
        q: plus_transpose(&rate.inside.dot(&state.inside.t())) + &rate.outside,
        r: equations.basis.overlaps(rate.inside.clone()),
        w: if_slow(&net.training.second_layer, rate.w),
        theta: if_slow(&net.training.thresholds, rate.theta),
    })
}
