//! Which networks have a theory.

use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::Resolution;

use super::equations::Equations;
use super::layout::Layout;
use crate::TheoryError;

/// The most hidden units in either network.
const MOST_UNITS: usize = 128;

/// A curve takes thousands of drifts, so more seconds than this for one make hours.
const MOST_SECONDS_PER_DRIFT: f64 = 1.0;

/// Whether there is a theory for this network, or the reason why not.
pub fn availability(net: &TwoLayer, fast: FastVariables) -> Result<(), TheoryError> {
    available_equations(net, fast).map(drop)
}

pub(super) fn available_equations(
    net: &TwoLayer,
    fast: FastVariables,
) -> Result<Equations<'_>, TheoryError> {
    require_few_units(net)?;
    let equations = Equations::new(net, fast, Resolution::Fine)?;
    if equations.cost(Layout::full(net, &equations.frame).pairs().len()) > MOST_SECONDS_PER_DRIFT {
        let reason = "the theory would take hours for so many hidden units of this kind; \
                      lower `student.hidden` or `teacher.hidden`";
        return TheoryError::unavailable(reason);
    }
    Ok(equations)
}

pub(crate) fn require_few_units(net: &TwoLayer) -> Result<(), TheoryError> {
    if net.students().max(net.teachers()) > MOST_UNITS {
        return TheoryError::unavailable(format!(
            "the theory covers at most {MOST_UNITS} hidden units"
        ));
    }
    Ok(())
}
