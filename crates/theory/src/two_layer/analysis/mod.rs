//! The behaviour at large α: stability of student = teacher, and the plateau on the way there.

mod blocks;
mod escape;
mod modes;
mod saddle;
mod stability;
mod summary;

use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;

use crate::TheoryError;
pub use saddle::{Plateau, plateau};
pub use stability::largest_stable_momentum;
pub use summary::Analysis;

/// All of an [`Analysis`] but the plateau.
///
/// While η varies, the rates of the units and of slow layers keep their ratios, and fast layers
/// keep their steps.
pub fn spectrum(net: &TwoLayer, fast: FastVariables) -> Result<Analysis, TheoryError> {
    let escape = escape::fastest(net);
    let mut analysis = match stability::analyze(net, fast) {
        Err(reason) if escape.is_some() => {
            Analysis { note: Some(reason.to_string()), ..Analysis::default() }
        }
        analysis => analysis?,
    };
    if let Some(escape) = escape {
        analysis.escape_rate = Some(escape.rate);
        analysis.escape_eta = Some(escape.eta);
        analysis.escape_exponent = Some(escape.exponent);
    }
    Ok(analysis)
}

/// The [`spectrum`] and the [`plateau`] together.
pub fn analyze(net: &TwoLayer, fast: FastVariables) -> Result<Analysis, TheoryError> {
    let mut analysis = spectrum(net, fast)?;
    match plateau(net, fast) {
        Ok(found) => {
            analysis.plateau = found.map(|plateau| plateau.eps_g);
            analysis.lambda_u = found.map(|plateau| plateau.lambda_u);
        }
        Err(reason) => analysis.remark(&reason.to_string()),
    }
    Ok(analysis)
}
