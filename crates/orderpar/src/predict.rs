//! Asks the theory for what a comparison or a plot will need.

use orderpar_compare::{Expansion, Prediction};
use orderpar_model::Case;
use orderpar_model::numbers::sorted_distinct;
use orderpar_theory::{Curve, Start, TheoryError};

use crate::built_in::{curve, fluctuations, trap};

/// The points of a drawn curve, on each of a linear and a logarithmic grid.
const DRAWN_POINTS: u32 = 200;

/// Up to this many jumps of the schedules are drawn with a point on each side.
const MAX_DRAWN_JUMPS: usize = 500;

/// What is wanted of a case's theory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Request {
    /// Values at the α of whole examples, and bands around them, rather than at the α asked for.
    pub is_compared: bool,
    /// The order 1/N.
    pub with_expansion: bool,
    /// A grid fine enough to draw.
    pub is_drawn: bool,
}

/// The theory of `case`, from its own start or from `start`.
pub(crate) fn predict(
    case: &Case,
    request: Request,
    start: Option<&Start>,
) -> Result<Prediction, TheoryError> {
    let points = reported_alphas(case, request);
    let mut alphas = if request.is_compared {
        Prediction::alphas_for_judging(case, &points)
    } else {
        points.clone()
    };
    if request.is_drawn {
        alphas.extend(drawn_alphas(case));
    }
    let alphas = sorted_distinct(alphas);

    let (mut prediction, built_in) = match &case.theory.file {
        Some(curves) => (Prediction::from_file(curves, alphas), None),
        None => {
            let skipped =
                start.map_or(0, |start| alphas.partition_point(|&alpha| alpha < start.alpha));
            let curve =
                curve_past_the_end(case, &alphas[skipped..], start, points[points.len() - 1])?;
            let mut prediction =
                Prediction::from_recorded(case, alphas, skipped, &curve.rows, &curve.errors);
            prediction.stop_reason = curve.stopped.as_deref().map(Into::into);
            (prediction, Some(curve))
        }
    };
    prediction.trap = trap(case);
    if request.with_expansion {
        let expansion = match built_in {
            _ if start.is_some() => {
                Ok(Expansion::unavailable("the theory starts from the ensemble's mean"))
            }
            Some(curve) => expand(case, &points, &prediction.alphas, &curve),
            // The bias belongs to the simulation, so it applies to the user's curve as well.
            None => {
                curve(case, &points, None).and_then(|curve| expand(case, &points, &points, &curve))
            }
        };
        prediction.expansion =
            Some(expansion.unwrap_or_else(|error| Expansion::unavailable(&error.to_string())));
    }
    Ok(prediction)
}

/// The last point's band reaches past `end`, where a user's formula need not make sense.
fn curve_past_the_end(
    case: &Case,
    alphas: &[f64],
    start: Option<&Start>,
    end: f64,
) -> Result<Curve, TheoryError> {
    let within = &alphas[..alphas.partition_point(|&alpha| alpha <= end)];
    match curve(case, alphas, start) {
        Ok(curve) if curve.rows.len() >= within.len() => Ok(curve),
        outcome if within.len() == alphas.len() => outcome,
        _ => curve(case, within, start),
    }
}

/// The expansion at `points`, which are among the `alphas` of `curve`.
fn expand(
    case: &Case,
    points: &[f64],
    alphas: &[f64],
    curve: &Curve,
) -> Result<Expansion, TheoryError> {
    let row = |point: f64| curve.rows.get(alphas.partition_point(|&alpha| alpha < point));
    let reached = &points[..points.partition_point(|&point| row(point).is_some())];
    let mut expansion = Expansion::unavailable("the built-in theory stops earlier");
    if reached.is_empty() {
        return Ok(expansion);
    }
    for (&alpha, order) in reached.iter().zip(fluctuations(case, reached)?) {
        let order = order
            .as_ref()
            .map(|order| (&order.bias[..], &order.covariance))
            .map_err(String::as_str);
        expansion.push(case, alpha, row(alpha).expect("the curve reaches this point"), order);
    }
    Ok(expansion)
}

fn reported_alphas(case: &Case, request: Request) -> Vec<f64> {
    if !request.is_compared {
        return case.alphas.clone();
    }
    let at_size = |&size: &usize| {
        case.reported_steps(size).into_iter().map(move |steps| steps as f64 / size as f64)
    };
    sorted_distinct(case.simulation.sizes.iter().flat_map(at_size).collect())
}

fn drawn_alphas(case: &Case) -> impl Iterator<Item = f64> {
    let last = case.alphas[case.alphas.len() - 1];
    let first = case.alphas.iter().copied().find(|&alpha| alpha > 0.0).unwrap_or(last);
    let fractions = (0..DRAWN_POINTS).map(|index| f64::from(index) / f64::from(DRAWN_POINTS));
    let grids = fractions.flat_map(move |part| [last * part, first * (last / first).powf(part)]);
    let jumps =
        Some(case.dynamics.breakpoints(last)).filter(|jumps| jumps.len() <= MAX_DRAWN_JUMPS);
    let grids = grids
        .chain(jumps.into_iter().flatten().flat_map(|at| [at * (1.0 - 1e-9), at * (1.0 + 1e-9)]));
    // On a logarithmic axis, points before the first would stretch the plot.
    let is_logarithmic = last / first > 4.0 * case.alphas.len() as f64;
    grids.filter(move |&alpha| alpha >= if is_logarithmic { first } else { 0.0 })
}
