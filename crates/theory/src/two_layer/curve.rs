//! Learning curves at N = ∞.

use ndarray::aview1;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{NonFinite, TwoLayer, Unit};
use orderpar_model::{FastVariables, Quantity};

use super::availability::available_equations;

use super::batches::Batches;
use super::equations::{Equations, require_vectors};
use super::layout::Layout;
use super::linalg::largest;
use super::rates::Rates;
use super::refusal::Refusal;
use super::state::State;
use crate::ode::{Cause, Solution, Stop};
use crate::{Curve, Start, TheoryError};

/// The shifts of a lattice, besides none. With four coarse curves in all, the fine one's error exceeds
/// the largest distance about once in a hundred times.
const SHIFTS: u8 = 3;

/// The distance between order parameters, relative to the largest, at which curves have parted. It is
/// above the error of the coarsest lattice on a curve without a plateau.
const LATTICES_PART: f64 = 0.04;

/// A pass over more fields than this would take over a second.
const MOST_CHECKED_FIELDS: usize = 32;

/// The recorded quantities at each of `alphas`, which increase strictly. A fast w or θ is given by
/// its mean.
///
/// A symmetry of the start is kept exactly. Where a grid limits the accuracy, the errors are the
/// largest distance to the curve on a coarser one.
pub fn curve(
    net: &TwoLayer,
    fast: FastVariables,
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<Curve, TheoryError> {
    let mut equations = available_equations(net, fast)?;
    if net.common_unit().is_some_and(Unit::is_linear) && !equations.use_a_grid() {
        // Linear units leave P of order one, and ε_g is then a small difference of its entries.
        equations.tolerance = 1e-13;
    }
    if start.is_some_and(|start| start.alpha > 0.0)
        && (equations.basis.rows > net.students() || equations.basis.blocks.len() > 1)
    {
        let reason = "runs do not record their momentum or their blocks, so the theory cannot take `theory.start_alpha`";
        return TheoryError::unavailable(reason);
    }
    let mut curve = trace(&equations, alphas, start)?;
    let shifts =
        (1..=SHIFTS).filter(|_| equations.averages().use_a_lattice()).map(Resolution::Shifted);
    for resolution in shifts.chain([Resolution::Coarse]).filter(|_| equations.use_a_grid()) {
        let coarse =
            trace(&Equations::new(net, fast, resolution), &alphas[..curve.rows.len()], start)?;
        curve.rows.truncate(coarse.rows.len());
        curve.stopped = coarse.stopped.or(curve.stopped);
        curve.errors.resize(curve.rows.len(), vec![0.0; net.recorded().len()]);
        let pairs = curve.rows.iter().flatten().zip(coarse.rows.iter().flatten());
        for (error, (fine, coarse)) in curve.errors.iter_mut().flatten().zip(pairs) {
            *error = error.max((fine - coarse).abs());
        }
    }
    if equations.averages().break_symmetries() {
        end_where_lattices_part(&mut curve, alphas);
    }
    Ok(curve)
}

/// The error of a lattice is a seed of its own. Where it outweighs that of the start, it decides when
/// a plateau is left, and every lattice leaves too early. Each leaves in its own way, though, and that
/// shows before ε_g has moved.
fn end_where_lattices_part(curve: &mut Curve, alphas: &[f64]) {
    let have_parted = |(row, errors): (&Vec<f64>, &Vec<f64>)| {
        largest(&errors[1..]) > LATTICES_PART * largest(&row[1..]).max(1.0)
    };
    if let Some(end) = curve.rows.iter().zip(&curve.errors).position(have_parted) {
        let refusal = Refusal(
            "the error of the averages over so many fields decides where the curve goes; on a \
             plateau, a larger seed in `student.R` outweighs it. The curve ends",
        );
        let stop = Stop { time: alphas[end], state: Vec::new(), cause: Cause::Refused(refusal) };
        curve.stopped = Some(stop.to_string());
        curve.rows.truncate(end);
        curve.errors.truncate(end);
    }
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
    !net.fits_by_least_squares()
        && Equations::new(net, FastVariables::AtMinimum, Resolution::Fine).cost_of_row() > 1e-3
}

/// A student without error never moves. Above the critical rate, round-off alone would move it.
fn stays_perfect(equations: &Equations, state: &State) -> bool {
    let net = equations.net;
    let silent = State { w: vec![0.0; net.students()], ..state.clone() };
    net.fits_by_least_squares()
        && net.teacher.noise_std.is_zero()
        && net.training.weight_decay.is_zero()
        && equations.averages().eps_g(state).abs() <= 4e-15 * equations.averages().eps_g(&silent)
}

fn trace(equations: &Equations, alphas: &[f64], start: Option<&Start>) -> Result<Curve, NonFinite> {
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
    for (&time, state) in alphas.iter().zip(solution.states) {
        match row(time, &layout.unpack(&aview1(&state).to_owned())) {
            Ok(row) => rows.push(row),
            Err(refusal) => {
                stop = Some(Stop { time, state, cause: Cause::Refused(refusal) });
                break;
            }
        }
    }
    let fault = stop.as_ref().and_then(|Stop { time, state, .. }| {
        equations.fault(&layout.unpack(&aview1(state).to_owned()), *time)
    });
    fault
        .map_or(Ok(Curve { rows, errors: Vec::new(), stopped: stop.map(|it| it.to_string()) }), Err)
}
