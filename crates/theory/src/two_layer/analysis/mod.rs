//! The behaviour at large α: stability of student = teacher, and the plateau on the way there.

mod blocks;
mod committee;
mod escape;
mod fixed_points;
mod modes;
mod newton;
mod route;
mod stability;
mod summary;
mod trapping;

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{FastVariables, Feature};

use crate::TheoryError;
use committee::Committee;
pub use fixed_points::{FixedPoint, FixedPoints, fixed_points};
use newton::Search;
use route::Route;
pub use route::{Plateau, plateau};
pub use stability::largest_stable_momentum;
pub use summary::Analysis;

/// The parts of an [`Analysis`] that take long, and can be left out.
#[derive(Debug, Clone, Copy)]
pub struct Wanted {
    /// The plateaus, and the error at the end.
    pub route: bool,
    /// The trapping time.
    pub trapping: bool,
}

/// The spectrum and what else is `wanted`.
///
/// While η varies, the rates of the units and of slow layers keep their ratios, and fast layers
/// keep their steps.
pub fn analyze(
    net: &TwoLayer,
    fast: FastVariables,
    wanted: Wanted,
) -> Result<Analysis, TheoryError> {
    let escape = Committee::of(net)
        .and_then(|it| Some((it, it.fastest_escape()?, it.doubled().fastest_escape()?)));
    let support = net.supports(Feature::Analysis(fast)).map_err(TheoryError::Unavailable);
    let mut analysis = match support.and_then(|()| stability::analyze(net, fast)) {
        Err(reason) if escape.is_some() => {
            Analysis { note: Some(reason.to_string()), ..Analysis::default() }
        }
        analysis => analysis?,
    };
    if let Some((committee, own, doubled)) = escape {
        (analysis.escape_rate, analysis.escape_eta) = (Some(own.growth), Some(own.eta));
        analysis.escape_exponent = Some((own.growth / doubled.growth).log2());
        analysis.trapping_time = wanted.trapping.then(|| committee.trapping_time(&own)).flatten();
        if wanted.trapping && analysis.trapping_time.is_none() {
            analysis.remark("the search for the trapping time has failed");
        }
    }
    if !wanted.route {
        return Ok(analysis);
    }
    match Search::new(net, fast).map(|search| Route::of(&search, f64::NEG_INFINITY)) {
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
