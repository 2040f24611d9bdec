//! The errors of a curve whose averages are taken on a grid, and where they end it.
//!
//! The error is the distance to the curve on coarser grids. That holds only for grids that resolve the
//! integrand, which a typed formula need not allow. So its ε_g is also held against random examples.

use orderpar_model::two_layer::NonFinite;
use orderpar_model::two_layer::gaussian::Resolution;

use super::equations::Equations;
use super::linalg::largest;
use super::refusal::Refusal;
use super::state::State;
use crate::ode::{Cause, Stop};
use crate::{Curve, Gauge};

/// The distance between order parameters, relative to the largest, at which curves have parted. It is
/// above the error of the coarsest lattice on a curve without a plateau.
const CURVES_PART: f64 = 0.04;

/// Around a singularity a rule errs as a low power of its nodes, down to the first. The coarse rule has two
/// thirds of them, so the fine one's error is up to this many times their distance.
const SLOW_CONVERGENCE: f64 = 2.0;

/// A relative distance below this shows that the grids have converged.
const CONVERGED: f64 = 1e-6;

/// The bands converge so fast that the finer curve is then good to 1e-6.
const BANDS_AGREE: f64 = 1e-4;

/// With a larger relative error at the start, the grids have not begun to converge.
const UNRESOLVED: f64 = 0.25;

/// The examples behind each check of ε_g, and the standard errors by which it may fail. They find a gap
/// of a few percent, and raise a false alarm about once in a million times.
const EXAMPLES: u64 = 1 << 15;
const STANDARD_ERRORS: f64 = 5.0;

const BEYOND_THE_GRID: Refusal = Refusal(
    "the averages do not converge: a formula has waves, tails or rare events that their grid cannot \
     resolve. The curve ends",
);

const SEEDED_BY_LATTICE: Refusal = Refusal(
    "the error of the averages over so many fields decides where the curve goes; on a \
     plateau, a larger seed in `student.R` outweighs it. The curve ends",
);

const SEEDED_BY_HISTORIES: Refusal = Refusal(
    "the noise of the averages over Adam's histories decides where the curve goes; on a plateau, a larger seed in \
     `student.R` outweighs it, and a β₂ that is written with N has none. The curve ends",
);

/// Takes the curve at another resolution.
type Trace<'a> = dyn Fn(Resolution, &[f64]) -> Result<Curve, NonFinite> + 'a;

/// Gives `curve`, which was taken at `alphas`, its errors. `states` are those of some of its rows.
pub(super) fn add_errors(
    curve: &mut Curve,
    equations: &Equations,
    (alphas, states): (&[f64], &[(usize, State)]),
    trace: &Trace<'_>,
) -> Result<(), NonFinite> {
    let (net, is_lattice) = (equations.net, equations.averages().use_a_lattice());
    let factor = if net.has_formulas() && !is_lattice { SLOW_CONVERGENCE } else { 1.0 };
    let count =
        if is_lattice { Resolution::COARSER.len() } else { 1 + usize::from(net.has_formulas()) };
    for resolution in Resolution::COARSER.into_iter().take(count) {
        let reached = &alphas[..curve.rows.len()];
        let coarse = Gauge::current().part(1.0 / count as f64, || trace(resolution, reached))?;
        curve.rows.truncate(coarse.rows.len());
        curve.stopped = coarse.stopped.or(curve.stopped.take());
        curve.errors.resize(curve.rows.len(), vec![0.0; net.recorded().len()]);
        let pairs = curve.rows.iter().flatten().zip(coarse.rows.iter().flatten());
        for (error, (fine, coarse)) in curve.errors.iter_mut().flatten().zip(pairs) {
            *error = error.max(factor * (fine - coarse).abs());
        }
        let mut rows = curve.rows.iter().zip(&curve.errors);
        if !is_lattice && rows.all(|(row, errors)| largest(errors) <= CONVERGED * largest(row)) {
            break;
        }
    }
    if net.has_formulas() && !is_resolved(curve, equations, alphas, states) {
        end(curve, alphas, 0, BEYOND_THE_GRID);
    }
    match parting(curve, factor) {
        Some(row) if equations.averages().break_symmetries() => {
            end(curve, alphas, row, SEEDED_BY_LATTICE)
        }
        Some(row) if net.has_formulas() => end(curve, alphas, row, BEYOND_THE_GRID),
        _ => {}
    }
    Ok(())
}

/// The first row at which the curves behind the errors have parted, where those are `factor` times their distance.
///
/// The error of a lattice or a sample is a seed of its own. Where it outweighs that of the start, it decides when a
/// plateau is left, which is then too early. Each curve leaves in its own way, though, and that shows before ε_g moves.
fn parting(curve: &Curve, factor: f64) -> Option<usize> {
    curve.rows.iter().zip(&curve.errors).position(|(row, errors)| {
        largest(&errors[1..]) > factor * CURVES_PART * largest(&row[1..]).max(1.0)
    })
}

/// Ends a mean of random curves where they have parted.
pub(super) fn end_where_seeded_by_noise(curve: &mut Curve, alphas: &[f64]) {
    parting(curve, 1.0).into_iter().for_each(|row| end(curve, alphas, row, SEEDED_BY_HISTORIES));
}

/// The `curve` with its distance to a `coarse` one among its errors, and whether that is within the errors it had.
pub(super) fn add_distance(mut curve: Curve, coarse: Curve) -> (Curve, bool) {
    curve.rows.truncate(coarse.rows.len());
    curve.stopped = coarse.stopped.or(curve.stopped);
    curve.errors.resize(curve.rows.len(), vec![0.0; curve.rows.first().map_or(0, Vec::len)]);
    let mut is_close = true;
    for ((errors, fine), coarse) in curve.errors.iter_mut().zip(&curve.rows).zip(&coarse.rows) {
        let distances =
            Vec::from_iter(fine.iter().zip(coarse).map(|(fine, coarse)| (fine - coarse).abs()));
        is_close &= distances[0] <= errors[0].max(BANDS_AGREE * fine[0].abs())
            && largest(&distances) <= largest(&*errors).max(BANDS_AGREE * largest(fine));
        errors.iter_mut().zip(distances).for_each(|(error, distance)| *error += distance);
    }
    (curve, is_close)
}

/// Whether the stated error of ε_g is small at the start, and covers its gap to random examples.
fn is_resolved(
    curve: &Curve,
    equations: &Equations,
    alphas: &[f64],
    states: &[(usize, State)],
) -> bool {
    let (net, scale) = (equations.net, equations.net.error_scale());
    let mut reached = states.iter().filter(|(row, _)| *row < curve.rows.len());
    reached.all(|(row, state)| {
        let (eps_g, stated) = (curve.rows[*row][0], curve.errors[*row][0]);
        let covers = |(sampled, error): (f64, f64)| {
            // The examples may miss rare errors altogether, and then show no spread.
            let rare =
                if net.has_rare_errors() { eps_g.abs() * scale / EXAMPLES as f64 } else { 0.0 };
            (eps_g - sampled).abs()
                <= stated + STANDARD_ERRORS * error.max(rare.sqrt()) + 1e-9 * scale
        };
        (*row > 0 || stated <= UNRESOLVED * eps_g.abs().max(scale))
            && equations.sampled_eps_g(state, alphas[*row], EXAMPLES).is_none_or(covers)
    })
}

fn end(curve: &mut Curve, alphas: &[f64], row: usize, refusal: Refusal) {
    let stop = Stop { time: alphas[row], state: Vec::new(), cause: Cause::Refused(refusal) };
    curve.stopped = Some(stop.to_string());
    curve.rows.truncate(row);
    curve.errors.truncate(row);
}
