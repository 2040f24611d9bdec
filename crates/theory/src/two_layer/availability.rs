//! Whether the theory that a network supports can also be afforded.

use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{EtaSquared, TwoLayer};
use orderpar_model::{FastVariables, Feature};

use super::equations::Equations;
use super::layout::Layout;
use crate::{TheoryError, budget};

/// Whether there is a theory for this network, or the reason why not.
pub fn availability(net: &TwoLayer, fast: FastVariables) -> Result<(), TheoryError> {
    available_equations(net, fast).map(drop)
}

/// Whether a curve, which takes some thousand drifts, is to be had in about a second.
pub fn is_quick(net: &TwoLayer, fast: FastVariables) -> bool {
    const QUICK: f64 = 5e-4;
    net.supports(Feature::Curve(fast)).is_ok() && {
        let equations = Equations::new(net, fast, Resolution::Fine);
        equations.with_histories(|_| ()).is_none()
            && cost_of_drift(&equations, QUICK) + equations.cost_of_row(QUICK) < QUICK
    }
}

/// The seconds of a drift along the curve, which keeps the symmetries of its start.
fn cost_of_drift(equations: &Equations, limit: f64) -> f64 {
    let Equations { net, basis, .. } = equations;
    equations.cost(&Layout::symmetric(net, basis, &net.student), limit)
}

pub(super) fn available_equations(
    net: &TwoLayer,
    fast: FastVariables,
) -> Result<Equations<'_>, TheoryError> {
    net.supports(Feature::Curve(fast)).map_err(TheoryError::Unavailable)?;
    let equations = Equations::new(net, fast, Resolution::Fine);
    if cost_of_drift(&equations, budget::DRIFT).is_infinite() {
        let can_leave_out = net.training.eta_squared == EtaSquared::Full
            && equations.averages().are_by_pairs()
            && net.fits_by_least_squares()
            && net.training.optimiser.is_backprop();
        let reason = format!(
            "the theory would take hours for so many hidden units of this kind; lower `student.hidden` or \
             `teacher.hidden`{}",
            if can_leave_out { ", or set `theory.eta_squared = \"noise\"`" } else { "" }
        );
        return TheoryError::unavailable(reason);
    }
    Ok(equations)
}
