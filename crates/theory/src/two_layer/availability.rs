//! Whether the theory that a network supports can also be afforded.

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::Resolution;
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
    available_equations(net, fast).is_ok_and(|it| {
        it.cost(Layout::full(net, &it.basis).pairs().len()) + it.cost_of_row() < 5e-4
    })
}

pub(super) fn available_equations(
    net: &TwoLayer,
    fast: FastVariables,
) -> Result<Equations<'_>, TheoryError> {
    net.supports(Feature::Curve(fast)).map_err(TheoryError::Unavailable)?;
    let equations = Equations::new(net, fast, Resolution::Fine);
    if equations.cost(Layout::full(net, &equations.basis).pairs().len()) > budget::DRIFT {
        let reason = "the theory would take hours for so many hidden units of this kind; \
                      lower `student.hidden` or `teacher.hidden`";
        return TheoryError::unavailable(reason);
    }
    Ok(equations)
}
