//! Learning curves at N = ∞.

use ndarray::Array1;
use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::Resolution;

use super::availability::available_equations;
use super::equations::{Equations, require_vectors};
use super::layout::Layout;
use super::rates::Rates;
use super::refusal::Refusal;
use super::state::State;
use crate::ode::{Cause, Solution, Stop};
use crate::{Curve, Start, TheoryError};

/// The recorded quantities at each of `alphas`, which increase strictly. A fast w or θ is given by
/// its mean.
///
/// A symmetry of the start is kept exactly. Where a grid limits the accuracy, the errors are the
/// distance to the curve on a coarser one.
pub fn curve(
    net: &TwoLayer,
    fast: FastVariables,
    alphas: &[f64],
    start: Option<&Start>,
) -> Result<Curve, TheoryError> {
    let mut equations = available_equations(net, fast)?;
    if net.unit.is_linear() && !equations.use_a_grid() {
        // Linear units leave P of order one, and ε_g is then a small difference of its entries.
        equations.tolerance = 1e-13;
    }
    if start.is_some_and(|start| start.alpha > 0.0) && equations.basis.rows > net.students() {
        let reason =
            "runs do not record their momentum, so the theory cannot take `theory.start_alpha`";
        return TheoryError::unavailable(reason);
    }
    let mut curve = trace(&equations, alphas, start);
    if equations.use_a_grid() {
        let coarse = Equations::new(net, fast, Resolution::Coarse);
        let coarse = trace(&coarse, &alphas[..curve.rows.len()], start);
        if coarse.stopped.is_some() {
            curve.rows.truncate(coarse.rows.len());
            curve.stopped = coarse.stopped;
        }
        let distance = |(fine, coarse): (&Vec<f64>, &Vec<f64>)| {
            fine.iter().zip(coarse).map(|(a, b)| (a - b).abs()).collect()
        };
        curve.errors = curve.rows.iter().zip(&coarse.rows).map(distance).collect();
    }
    Ok(curve)
}

/// A student without error never moves. Above the critical rate, round-off alone would move it.
fn stays_perfect(equations: &Equations, state: &State) -> bool {
    let net = equations.net;
    let silent = State { w: vec![0.0; net.students()], ..state.clone() };
    net.teacher.noise_std.is_zero()
        && net.training.weight_decay.is_zero()
        && equations.averages.eps_g(state).abs() <= 4e-15 * equations.averages.eps_g(&silent)
}

fn trace(equations: &Equations, alphas: &[f64], start: Option<&Start>) -> Curve {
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
    } else {
        equations.integrate(&layout, (begin, &initial), alphas, &breakpoints)
    };

    let row = |alpha: f64, coordinates: Vec<f64>| {
        let state = layout.unpack(&Array1::from(coordinates));
        let (eps_g, mut now) = equations.observe(&state, &Rates::at(net, alpha))?;
        if alpha == begin {
            (now.q, now.r) = (student.q.clone(), student.r.clone());
        }
        require_vectors(&state, (1e3 * equations.tolerance).max(1e-7))?;
        let mut row = Vec::with_capacity(recorded.len());
        now.record(&recorded, eps_g, &mut row);
        let is_bounded = row[1..].iter().all(|value| value.abs() < net.divergence_bound());
        (is_bounded && eps_g.is_finite())
            .then_some(row)
            .ok_or(Refusal("the order parameters diverge"))
    };
    let mut curve =
        Curve { stopped: solution.stop.map(|stop| stop.to_string()), ..Curve::default() };
    for (&time, coordinates) in alphas.iter().zip(solution.states) {
        match row(time, coordinates) {
            Ok(row) => curve.rows.push(row),
            Err(refusal) => {
                let stop = Stop { time, state: Vec::new(), cause: Cause::Refused(refusal) };
                curve.stopped = Some(stop.to_string());
                break;
            }
        }
    }
    curve
}
