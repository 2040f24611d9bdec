//! Learning curves at N = ∞.

use ndarray::aview1;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Latent, NonFinite, Spectrum, TwoLayer, Unit};
use orderpar_model::{FastVariables, Inputs, MOST_UNITS, Quantity};

use super::accuracy::{add_distance, add_errors, end_where_seeded_by_noise};
use super::availability::available_equations;
use super::batches::Batches;
use super::equations::{Equations, require_vectors};
use super::layout::Layout;
use super::linalg::largest;
use super::rates::Rates;
use super::refusal::Refusal;
use super::replicas::{self, REPLICAS};
use super::state::State;
use crate::ode::{Cause, Solution, Stop};
use crate::{Curve, Gauge, Start, TheoryError, parallel};

/// A pass over more fields than this would take over a second.
const MOST_CHECKED_FIELDS: usize = 32;

/// The recorded quantities at each of `alphas`, which increase strictly. A fast w or θ is given by
/// its mean.
///
/// A symmetry of the start is kept exactly. Where a grid limits the accuracy, the curve has errors, and
/// ends where those cannot be trusted.
pub fn curve(
    net: &TwoLayer,
    fast: FastVariables,
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<Curve, TheoryError> {
    curve_on(net, (Inputs::Gaussian, fast), alphas, start)
}

/// That [`curve`] for inputs of this `law`, which matters to Adam alone.
pub fn curve_on(
    net: &TwoLayer,
    (law, fast): (Inputs, FastVariables),
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<Curve, TheoryError> {
    let mut equations = available_equations(net, fast)?;
    if net.common_unit().is_some_and(Unit::is_linear) && !equations.use_a_grid() {
        // Linear units leave P of order one, and ε_g is then a small difference of its entries.
        equations.tolerance = 1e-13;
    }
    if equations.with_histories(|_| ()).is_some() {
        let gauge = Gauge::current();
        let replica = |seed: usize| {
            let mut equations =
                Equations::new(net, fast, Resolution::Fine).drawing(law, seed as u64);
            equations.allowance /= REPLICAS as f64;
            gauge.part(1.0 / REPLICAS as f64, || trace(&equations, alphas, None).map(|it| it.0))
        };
        let mut curve = replicas::mean(parallel::try_map(REPLICAS, replica)?);
        end_where_seeded_by_noise(&mut curve, alphas);
        return Ok(curve);
    }
    if let Some(latent) = net.spectrum.latent() {
        return on_enough_bands((net, latent), fast, alphas);
    }
    on_enough_nodes(&equations, fast, alphas, start)
}

/// Doubles the bands of a latent source until two curves agree, and adds their distance to the errors.
fn on_enough_bands(
    (net, latent): (&TwoLayer, &Latent),
    fast: FastVariables,
    alphas: &[f64],
) -> Result<Curve, TheoryError> {
    /// Each costs as much as a block. A linear map needs so many by α = 10,000.
    const MOST_BANDS: usize = 512;
    let (gauge, mut latent, mut earlier) = (Gauge::current(), latent.clone(), None::<Curve>);
    loop {
        let net = TwoLayer { spectrum: Spectrum::Latent(latent.clone().into()), ..net.clone() };
        let equations = Equations::new(&net, fast, Resolution::Fine);
        let share = 0.5 * (1.0 - gauge.share());
        let curve = gauge.part(share, || on_enough_nodes(&equations, fast, alphas, None))?;
        latent.nodes *= 2;
        let Some(earlier) = earlier.replace(curve.clone()) else { continue };
        let (widened, is_close) = add_distance(curve, earlier);
        if is_close || latent.nodes > MOST_BANDS {
            return Ok(widened);
        }
    }
}

/// The curve of these `equations`, with the errors of any grid.
fn on_enough_nodes(
    equations: &Equations,
    fast: FastVariables,
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<Curve, TheoryError> {
    let net = equations.net;
    // The passes on coarser grids take about half as long together as that on the fine one.
    let (gauge, share) = (Gauge::current(), if equations.use_a_grid() { 2.0 / 3.0 } else { 1.0 });
    let (mut curve, states) = gauge.part(share, || trace(equations, alphas, start))?;
    let coarser = |resolution, alphas: &[f64]| {
        Ok(trace(&Equations::new(net, fast, resolution), alphas, start)?.0)
    };
    if equations.use_a_grid() {
        gauge
            .part(1.0 - share, || add_errors(&mut curve, equations, (alphas, &states), &coarser))?;
    }
    Ok(curve)
}

/// Fails if a formula is not finite somewhere that the first examples reach.
pub fn check_formulas(net: &TwoLayer) -> Result<(), NonFinite> {
    if !net.has_formulas() || net.students() + net.teachers() > MOST_CHECKED_FIELDS {
        return Ok(());
    }
    let equations = Equations::new(net, FastVariables::AtMinimum, Resolution::Fine);
    equations.fault(&equations.basis.state(&net.student), 0.0).map_or(Ok(()), Err)
}

/// Whether ε_g takes milliseconds, so that a curve should be asked for at few α.
pub fn has_costly_rows(net: &TwoLayer) -> bool {
    (!net.fits_by_least_squares() || net.students() > MOST_UNITS)
        && Equations::new(net, FastVariables::AtMinimum, Resolution::Fine)
            .cost_of_row(1e-3)
            .is_infinite()
}

/// A student without error never moves. Above the critical rate, round-off alone would move it.
fn stays_perfect(equations: &Equations, state: &State) -> bool {
    let net = equations.net;
    let silent = State { w: vec![0.0; net.students()], ..state.clone() };
    net.fits_by_least_squares()
        && net.teacher.noise_std.is_zero()
        && !net.training.decays()
        && net.training.gain.is_empty()
        && equations.averages().eps_g(state).abs() <= 4e-15 * equations.averages().eps_g(&silent)
}

/// The formula that has no value at a `stop`, or a thousandth further on: the steps shrink to nothing before the edge
/// of its domain.
fn fault_behind(stop: &Stop<Refusal>, equations: &Equations, layout: &Layout) -> Option<NonFinite> {
    let at = aview1(&stop.state).to_owned();
    equations.fault(&layout.unpack(&at), stop.time).or_else(|| {
        let drift = equations.drift(layout, &at, &Rates::at(equations.net, stop.time));
        let drift = drift.ok().filter(|_| stop.cause == Cause::Singular)?;
        let step = 1e-3 * stop.time.min(largest(&at) / largest(&drift));
        equations.fault(&layout.unpack(&(at + step * drift)), stop.time + step)
    })
}

/// The curve without errors, and its state at the first, the middle and the last row, by their index.
fn trace(
    equations: &Equations,
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<(Curve, Vec<(usize, State)>), NonFinite> {
    let (net, recorded) = (equations.net, equations.net.recorded());
    let mut student = net.student.clone();
    if let Some(start) = start {
        student.read(&recorded, &start.row);
    }
    let begin = start.map_or(0.0, |start| start.alpha);
    let layout = Layout::symmetric(net, &equations.basis, &student);
    let initial = layout.pack(equations.basis.state(&student));
    let breakpoints = net.breakpoints(alphas.last().copied().unwrap_or(0.0));
    let solution = if stays_perfect(equations, &equations.basis.state(&student)) {
        Solution { states: vec![initial.to_vec(); alphas.len()], stop: None }
    } else if equations.with_histories(|_| ()).is_some() {
        replicas::integrate(equations, &layout, &initial, alphas, &breakpoints)
    } else if let Some(batches) = Batches::after(net, begin) {
        batches.orbit(equations, &layout, &initial, alphas)
    } else {
        equations.integrate(&layout, (begin, &initial), alphas, &breakpoints)
    };

    let row = |alpha: f64, state: &State| {
        let mut row = equations.row(&recorded, state, &Rates::at(net, alpha))?;
        // The start is given, and needs no round-off.
        for (value, &quantity) in row.iter_mut().zip(&recorded).filter(|_| alpha == begin) {
            if matches!(quantity, Quantity::StudentOverlap(..) | Quantity::TeacherOverlap(..)) {
                *value = student.get(quantity).unwrap_or(*value);
            }
        }
        require_vectors(state, (1e3 * equations.tolerance).max(1e-7))?;
        let is_bounded = row[1..].iter().all(|value| value.abs() < net.divergence_bound());
        (is_bounded && row[0].is_finite()).then_some(row).ok_or(Refusal::DIVERGENCE)
    };
    let (mut rows, mut stop) = (Vec::new(), solution.stop);
    let unpack = |state: &[f64]| layout.unpack(&aview1(state).to_owned());
    for (&time, state) in alphas.iter().zip(&solution.states) {
        match row(time, &unpack(state)) {
            Ok(row) => rows.push(row),
            Err(refusal) => {
                stop = Some(Stop { time, state: state.clone(), cause: Cause::Refused(refusal) });
                break;
            }
        }
    }
    if let Some(fault) = stop.as_ref().and_then(|stop| fault_behind(stop, equations, &layout)) {
        return Err(fault);
    }
    let mut chosen = vec![0, rows.len() / 2, rows.len().saturating_sub(1)];
    chosen.dedup();
    chosen.retain(|&index| index < rows.len());
    let states = chosen.into_iter().map(|index| (index, unpack(&solution.states[index]))).collect();
    Ok((Curve { rows, errors: Vec::new(), stopped: stop.map(|it| it.to_string()) }, states))
}
