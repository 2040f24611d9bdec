//! The controls that lower ε_g fastest at each α.
//!
//! The curve is integrated with the controls as a function of the state, and each cell gets their
//! mean over it. Where they switch faster than an integrator can follow, they are held for short
//! stretches instead.

use ndarray::{Array1, Array2, ArrayView1, aview1};
use orderpar_math::numbers::sorted_distinct;
use orderpar_model::Controls;

use super::problem::{Cells, Plant, Problem};
use crate::ode::{Cause, Options, Solution, Stop};
use crate::two_layer::refusal::Refusal;
use crate::{TheoryError, budget, ode};

/// So many cells follow the continuous optimum to about 1e-6 in ε_g.
const FINE_CELLS: usize = 4000;
/// Below this the slope of ε_g is round-off, and the controls keep their last values.
const LEAST_EPS_G: f64 = 1e-9;
/// Ten times the steps that a smooth optimum takes.
const MOST_STEPS: usize = 2000;
const LEARNT: Refusal = Refusal("eps_g is too small to be lowered further");

pub fn schedule(problem: &Problem, progress: &(dyn Fn(&str) + Sync)) -> Result<Cells, TheoryError> {
    let (plant, end) = (problem.plant(budget::LOCAL_OPTIMUM)?, problem.goal.end);
    let (size, bounds) = (plant.initial.len(), problem.bounds());
    let fastest = problem.fastest(aview1(&bounds));
    let edges = problem
        .goal
        .cells
        .map_or_else(|| fine_edges(end, 0.05 / fastest), |count| problem.equal_cells(count));
    progress("following the steepest fall of eps_g");

    let slope = |alpha: f64, state: &[f64], out: &mut [f64]| {
        let point = aview1(&state[..size]).to_owned();
        let controls = best_controls(&plant, alpha, &point)?;
        let drift = plant.drift(&point, &problem.rates(alpha, controls.view()))?;
        out.iter_mut().zip(drift.iter().chain(&controls)).for_each(|(out, slope)| *out = *slope);
        Ok::<(), Refusal>(())
    };
    let initial = [plant.initial.to_vec(), vec![0.0; bounds.len()]].concat();
    // A decay that switches between its bounds leaves the slope far rougher than the rates do.
    let finest = if problem.goal.controls == Controls::EtaAndDecay { 1e-6 } else { 1e-9 };
    let (relative, breakpoints) = (plant.equations.tolerance.max(finest), &plant.breakpoints);
    let absolute = 1e-2 * relative;
    let options =
        Options { relative, absolute, breakpoints, fastest: &|_| fastest, max_steps: MOST_STEPS };
    let mut solution = ode::integrate(slope, 0.0, &initial, &edges, &options);
    if solution.stop.as_ref().is_some_and(|stop| !matches!(stop.cause, Cause::Refused(_))) {
        solution = hold_and_step(&plant, &edges, &fine_edges(end, 0.05 / fastest), &options);
    }
    let reached = solution.states.len().saturating_sub(1);
    if let Some(stop) =
        solution.stop.filter(|stop| reached == 0 || stop.cause != Cause::Refused(LEARNT))
    {
        return Err(TheoryError::Numerical(format!(
            "the local optimum cannot be followed: {stop}"
        )));
    }
    let mean = |(cell, k): (usize, usize)| {
        let cell = cell.min(reached - 1);
        let total = solution.states[cell + 1][size + k] - solution.states[cell][size + k];
        (total / (edges[cell + 1] - edges[cell])).clamp(0.0, bounds[k])
    };
    Ok(Cells { controls: Array2::from_shape_fn((edges.len() - 1, bounds.len()), mean), edges })
}

/// The curve, and after it the integral of the controls, at the `edges`. The controls are chosen at the
/// `fine` ones too, and held until the next.
fn hold_and_step(
    plant: &Plant,
    edges: &[f64],
    fine: &[f64],
    options: &Options,
) -> Solution<Refusal> {
    let (mut point, mut total) =
        (plant.initial.clone(), Array1::zeros(plant.problem.bounds().len()));
    let mut states = vec![[point.to_vec(), total.to_vec()].concat()];
    for &[begin, end] in sorted_distinct([edges, fine].concat()).array_windows() {
        let controls = match best_controls(plant, begin, &point) {
            Ok(controls) => controls,
            Err(refusal) => {
                let stop =
                    Stop { time: begin, state: point.to_vec(), cause: Cause::Refused(refusal) };
                return Solution { states, stop: Some(stop) };
            }
        };
        let slope = |alpha: f64, at: &[f64], out: &mut [f64]| {
            let drift = plant
                .drift(&aview1(at).to_owned(), &plant.problem.rates(alpha, controls.view()))?;
            out.iter_mut().zip(drift).for_each(|(out, slope)| *out = slope);
            Ok(())
        };
        let mut stretch = ode::integrate(slope, begin, &point.to_vec(), &[end], options);
        let Some(next) = stretch.states.pop() else {
            return Solution { states, stop: stretch.stop };
        };
        point = next.into();
        total.scaled_add(end - begin, &controls);
        if end == edges[states.len()] {
            states.push([point.to_vec(), total.to_vec()].concat());
        }
    }
    Solution { states, stop: None }
}

/// Cells whose width grows in proportion to α + `offset`.
fn fine_edges(end: f64, offset: f64) -> Vec<f64> {
    let growth = (end / offset).ln_1p() / FINE_CELLS as f64;
    (0..FINE_CELLS).map(|cell| offset * (growth * cell as f64).exp_m1()).chain([end]).collect()
}

/// dε_g/dα is quadratic in the controls. Its minimum in their box is found one control at a time.
fn best_controls(plant: &Plant, alpha: f64, point: &Array1<f64>) -> Result<Array1<f64>, Refusal> {
    let (problem, bounds) = (plant.problem, plant.problem.bounds());
    let count = bounds.len();
    let rates = |controls: ArrayView1<f64>| problem.rates(alpha, controls);
    let idle = rates(Array1::zeros(count).view());
    let (eps_g, gradient) = (plant.eps_g(point, &idle)?, plant.eps_g_gradient(point, &idle)?);
    if problem.is_logarithmic() && eps_g < LEAST_EPS_G {
        return Err(LEARNT);
    }
    let fall = |raised: &[usize]| {
        let mut controls = Array1::zeros(count);
        raised.iter().for_each(|&k| controls[k] += 1.0);
        plant.drift(point, &rates(controls.view())).map(|drift| gradient.dot(&drift))
    };
    let (base, single) =
        (fall(&[])?, (0..count).map(|k| fall(&[k])).collect::<Result<Array1<f64>, _>>()?);
    let mut hessian = Array2::zeros((count, count));
    for (i, k) in (0..count).flat_map(|i| (0..=i).map(move |k| (i, k))) {
        let second = fall(&[i, k])? - single[i] - single[k] + base;
        (hessian[[i, k]], hessian[[k, i]]) = (second, second);
    }
    let linear = single - base - 0.5 * &hessian.diag();
    if problem.goal.controls == Controls::EtaAndDecay {
        // The decay enters linearly, so it would switch between its bounds infinitely often.
        hessian[[1, 1]] = 1e-2 * eps_g.abs() / bounds[1].max(f64::MIN_POSITIVE);
    }
    let mut controls = Array1::<f64>::zeros(count);
    for k in (0..count).cycle().take(1 + 400 * (count - 1)) {
        let (curvature, most) = (hessian[[k, k]], bounds[k]);
        let slope = linear[k] + hessian.row(k).dot(&controls) - curvature * controls[k];
        controls[k] = if curvature > 0.0 {
            (-slope / curvature).clamp(0.0, most)
        } else if slope + 0.5 * curvature * most < 0.0 {
            most
        } else {
            0.0
        };
    }
    Ok(controls)
}
