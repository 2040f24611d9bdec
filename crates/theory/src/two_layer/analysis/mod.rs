//! The behaviour at large α: stability of student = teacher, and the plateau on the way there.

mod blocks;
mod escape;
mod fixed_points;
mod modes;
mod newton;
mod route;
mod stability;
mod summary;

use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;

use crate::TheoryError;
pub use fixed_points::{FixedPoint, FixedPoints, fixed_points};
use newton::Search;
use route::Route;
pub use route::{Plateau, plateau};
pub use stability::largest_stable_momentum;
pub use summary::Analysis;

/// All of an [`Analysis`] but what the curve visits.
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

/// The [`spectrum`] and what the curve visits.
pub fn analyze(net: &TwoLayer, fast: FastVariables) -> Result<Analysis, TheoryError> {
    let mut analysis = spectrum(net, fast)?;
    match Search::new(net, fast).map(|search| Route::of(&search, usize::MAX)) {
        Ok(route) => {
            (analysis.plateau, analysis.lambda_u) =
                route.plateaus.first().map(|it| (it.eps_g, it.lambda_u)).unzip();
            if route.end.is_none() {
                analysis.remark(&format!("no eps_g_final: {}", route.no_end));
            }
            (analysis.plateaus, analysis.eps_g_final) = (Some(route.plateaus), route.end);
        }
        Err(reason) => analysis.remark(&reason.to_string()),
    }
    Ok(analysis)
}
