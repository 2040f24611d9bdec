//! Asks the theory for what a comparison or a plot will need.

use orderpar_compare::{Expansion, Prediction};
use orderpar_math::numbers::sorted_distinct;
use orderpar_model::{Case, Feature, FluctuationTheory};
use orderpar_theory::{Curve, Start, TheoryError, perceptron};

use crate::theory::built_in::{
    approximation, curve, fluctuations, has_costly_rows, is_exact_mean, is_quick, trap,
};
use crate::theory::memo::Memo;

/// The points of a drawn curve, on each of a linear and a logarithmic grid.
const DRAWN_POINTS: u32 = 200;

/// The points of a drawn curve, where each takes milliseconds.
const COSTLY_DRAWN_POINTS: u32 = 25;

/// Up to this many jumps of the schedules are drawn with a point on each side.
const MAX_DRAWN_JUMPS: usize = 500;

/// What is wanted of a case's theory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Request {
    /// Values at the α of whole examples, and bands around them, rather than at the α asked for.
    pub is_compared: bool,
    /// A grid fine enough to draw.
    pub is_drawn: bool,
}

/// The theory of `case`, from its own start or from `start`.
pub(crate) fn predict(
    case: &Case,
    request: Request,
    start: Option<&Start>,
    memo: Memo<'_>,
) -> Result<Prediction, TheoryError> {
    let points = reported_alphas(case, request.is_compared);
    let needed = if request.is_compared {
        sorted_distinct(Prediction::alphas_for_judging(case, &points))
    } else {
        points.clone()
    };
    let drawn = request.is_drawn.then(|| drawn_alphas(case)).into_iter().flatten();
    let alphas = sorted_distinct(needed.iter().copied().chain(drawn).collect());

    let Some(curves) = &case.theory.file else {
        let mut prediction = solve(case, alphas, &points, start, memo)?;
        (prediction.trap, prediction.approximation) = (trap(case), approximation(case));
        prediction.known_departure =
            case.dynamics.perceptron().and_then(perceptron::known_departure);
        return Ok(prediction);
    };
    let mut prediction = Prediction::from_file(case, curves, alphas, &points);
    // It gives the bias, and shows how steep the true curve is and how well the table's rows trace it.
    if case.has_paths()
        || (request.is_compared && case.theory.fluctuations != FluctuationTheory::None)
    {
        let trapped = |mut built_in: Prediction| {
            built_in.trap = trap(case);
            built_in
        };
        let built_in = solve(case, needed, &points, None, memo).ok();
        prediction.built_in = built_in.map(|it| Box::new(trapped(it)));
    }
    Ok(prediction)
}

/// A theory that tells in which order the hidden units end, if one takes no time to speak of.
pub(crate) fn order_of_units(case: &Case, memo: Memo<'_>) -> Option<Prediction> {
    let request = Request { is_compared: true, is_drawn: false };
    (is_quick(case) && trap(case).is_none()).then(|| predict(case, request, None, memo).ok())?
}

/// Every α at which any call reads the theory of `case`, up to the last one asked for.
pub(crate) fn all_alphas(case: &Case) -> Vec<f64> {
    let of_part = |part: &Case| {
        let last = part.alphas[part.alphas.len() - 1];
        let judged = Prediction::alphas_for_judging(part, &reported_alphas(part, part.has_runs()));
        let all = judged.into_iter().chain(part.alphas.iter().copied()).chain(drawn_alphas(part));
        Vec::from_iter(all.filter(|&alpha| alpha <= last))
    };
    sorted_distinct(case.parts().iter().flat_map(of_part).collect())
}

/// The built-in theory at `alphas`, among which are the reported `points`.
fn solve(
    case: &Case,
    alphas: Vec<f64>,
    points: &[f64],
    start: Option<&Start>,
    memo: Memo<'_>,
) -> Result<Prediction, TheoryError> {
    let skipped = start.map_or(0, |start| alphas.partition_point(|&alpha| alpha < start.alpha));
    let (wanted, last) = (&alphas[skipped..], points[points.len() - 1]);
    let question = ("curve", wanted, start, last, Prediction::stand_in(case, last));
    let (curve, held_from) =
        memo.get(case, question, || curve_past_the_end(case, wanted, start, last))?;
    let mut prediction =
        Prediction::from_recorded(case, alphas, skipped, &curve.rows, &curve.errors);
    prediction.stop_reason = curve.stopped.as_deref().map(Into::into);
    (prediction.held_from, prediction.is_exact_mean) = (held_from, is_exact_mean(case));
    Ok(prediction)
}

/// A user's formula need not make sense after the last α asked for. The band of the `last` point
/// reaches past that α, and rounding to whole examples may carry the point itself there. The curve
/// goes as far as it can, and if need be is held from that α, which is then returned too.
fn curve_past_the_end(
    case: &Case,
    alphas: &[f64],
    start: Option<&Start>,
    last: f64,
) -> Result<(Curve, Option<f64>), TheoryError> {
    let within = &alphas[..alphas.partition_point(|&alpha| alpha <= last)];
    let is_whole = |outcome: &Result<Curve, TheoryError>| {
        outcome.as_ref().is_ok_and(|curve| curve.rows.len() >= within.len())
    };
    let mut outcome = curve(case, alphas, start);
    if !is_whole(&outcome) && within.len() < alphas.len() {
        outcome = curve(case, within, start);
    }
    let end = Prediction::stand_in(case, last).filter(|&asked| asked < last && !is_whole(&outcome));
    let Some(end) = end else { return Ok((outcome?, None)) };

    let before = within.partition_point(|&alpha| alpha < end);
    let mut held = curve(case, &[&within[..before], &[end]].concat(), start)?;
    if held.rows.len() > before {
        for rows in [&mut held.rows, &mut held.errors].into_iter().filter(|rows| !rows.is_empty()) {
            rows.resize(within.len(), rows[before].clone());
        }
    }
    Ok((held, Some(end)))
}

/// The order 1/N beside `prediction`. The bias belongs to the simulation, so it applies to a user's
/// table as well.
pub(crate) fn expand(
    case: &Case,
    prediction: &Prediction,
    is_compared: bool,
    memo: Memo<'_>,
) -> Expansion {
    if case.dynamics.is_wide(case.simulation.largest_size()) {
        return Expansion::unavailable("it needs more inputs than vectors");
    }
    let refusal = case.dynamics.supports(Feature::Fluctuations).err();
    // Other inputs share the Gaussian curve and its instabilities, which decide how far runs stray.
    let has_guide =
        is_compared && case.dynamics.data.is_fresh() && !case.dynamics.data.inputs.is_isotropic();
    if case.theory.fluctuations == FluctuationTheory::None {
        return Expansion::unavailable("theory.fluctuations is \"none\"");
    } else if case.theory.start_alpha.is_some() {
        return Expansion::unavailable("the theory starts from the ensemble's mean");
    } else if let Some(reason) = refusal.as_ref().filter(|_| !has_guide) {
        return Expansion::unavailable(reason);
    }
    let points = reported_alphas(case, is_compared);
    let along = |curve: &Prediction| expand_along(case, &points, curve, memo);
    let expansion = match (&case.theory.file, &prediction.built_in) {
        (None, _) => along(prediction),
        (Some(_), Some(curve)) => along(curve),
        (Some(_), None) => {
            solve(case, points.clone(), &points, None, memo).and_then(|it| along(&it))
        }
    };
    let expansion = expansion.unwrap_or_else(|error| Expansion::unavailable(&error.to_string()));
    match refusal {
        Some(reason) => expansion.into_guide(&reason),
        None => expansion,
    }
}

/// The expansion at those `points` that the built-in `curve` reaches.
fn expand_along(
    case: &Case,
    points: &[f64],
    curve: &Prediction,
    memo: Memo<'_>,
) -> Result<Expansion, TheoryError> {
    let rows: Vec<&[f64]> = points.iter().map_while(|&alpha| curve.row(alpha).ok()).collect();
    let mut expansion = Expansion::unavailable("the built-in theory stops earlier");
    if rows.is_empty() {
        return Ok(expansion);
    }
    let solved_at = |&alpha: &f64| curve.held_from.map_or(alpha, |end| alpha.min(end));
    let solved = sorted_distinct(points[..rows.len()].iter().map(solved_at).collect());
    let orders = memo.get(case, ("order 1/N", &solved), || fluctuations(case, &solved))?;
    for (point, (&alpha, row)) in points.iter().zip(rows).enumerate() {
        let recorded = case.observables.recorded_in(row);
        let order = orders[point.min(solved.len() - 1)].as_ref();
        let order = order.map(|order| (&order.bias[..], &order.covariance));
        expansion.push(case, alpha, &recorded, order.map_err(String::as_str));
    }
    Ok(expansion)
}

fn reported_alphas(case: &Case, is_compared: bool) -> Vec<f64> {
    if !is_compared {
        return case.theory_alphas();
    }
    let at_size = |&size: &usize| {
        case.reported_steps(size).into_iter().map(move |steps| steps as f64 / size as f64)
    };
    sorted_distinct(case.simulation.sizes.iter().flat_map(at_size).collect())
}

fn drawn_alphas(case: &Case) -> impl Iterator<Item = f64> {
    let last = case.alphas[case.alphas.len() - 1];
    let first = case.alphas.iter().copied().find(|&alpha| alpha > 0.0).unwrap_or(last);
    let count = if has_costly_rows(case) { COSTLY_DRAWN_POINTS } else { DRAWN_POINTS };
    let fractions = (0..count).map(move |index| f64::from(index) / f64::from(count));
    let grids = fractions.flat_map(move |part| [last * part, first * (last / first).powf(part)]);
    let jumps =
        Some(case.dynamics.breakpoints(last)).filter(|jumps| jumps.len() <= MAX_DRAWN_JUMPS);
    let grids = grids
        .chain(jumps.into_iter().flatten().flat_map(|at| [at * (1.0 - 1e-9), at * (1.0 + 1e-9)]));
    // On a logarithmic axis, points before the first would stretch the plot.
    let is_logarithmic = last / first > 4.0 * case.alphas.len() as f64;
    grids.filter(move |&alpha| alpha >= if is_logarithmic { first } else { 0.0 })
}
