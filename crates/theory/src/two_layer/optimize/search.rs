//! The searches for the best constant controls and for the best schedule.

use ndarray::{Array2, aview1};
use orderpar_math::roots::refine_grid_minimum;
use orderpar_model::Controls;

use super::adjoint::Objective;
use super::descent::{Descent, descend};
use super::problem::{Cells, FLOOR, Problem};
use crate::parallel;
use crate::{TheoryError, budget};

pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// The factor by which a bracket grows.
pub const WIDENING: f64 = 4.0;

/// The steps that each start gets before the best goes on alone, and the steps that one then gets.
const TRIAL_STEPS: usize = 20;
const MOST_STEPS: usize = 600;
/// Beyond this α the cells are no longer all one unit wide.
const LONG_WINDOW: f64 = 500.0;
/// The length of a step times the fastest rate, while the starts race and afterwards.
const FIRST_STRIDE: f64 = 2.5;
const FINAL_STRIDES: [f64; 3] = [1.0, 0.375, 0.125];

/// The best constant controls, and whether the search converged.
pub fn constant(problem: &Problem, progress: Progress) -> Result<(Cells, bool), TheoryError> {
    let rate = best_rate(&problem.with_one_rate(), progress)?;
    widen(problem, Cells::from_rate(&problem.equal_cells(1), |_| rate), true, progress)
}

/// The best schedule found, and whether the search converged.
pub fn global(problem: &Problem, progress: Progress) -> Result<(Cells, bool), TheoryError> {
    let simple = problem.with_one_rate();
    let (rate, edges) = (best_rate(&simple, progress)?, default_edges(problem));
    let level = |rate: f64| Cells::from_rate(&edges, |_| rate.min(problem.eta_max));
    // Annealing on the plateau competes with leaving it, so the starts differ widely.
    let starts =
        [level(rate), best_annealing(&simple, &edges, rate)?, level(0.3 * rate), level(1.5 * rate)];
    let trials = parallel::map(starts.len(), |index| {
        let start = starts[index].clone();
        run(&simple, start, FIRST_STRIDE, TRIAL_STEPS, &format!("start {}", index + 1), progress)
    });
    let value =
        |trial: &Result<Descent, _>| trial.as_ref().map_or(f64::INFINITY, |descent| descent.value);
    let best =
        trials.into_iter().min_by(|a, b| value(a).total_cmp(&value(b))).expect("there are starts");
    let (cells, converged) =
        polish(&simple, best.map_or_else(|_| level(rate), |best| best.cells), progress)?;
    widen(problem, cells, converged, progress)
}

/// The slope of ln ε_g in the rate of each cell, around a constant `rate`. It is the work of one step of
/// the global search.
pub fn schedule_gradient(problem: &Problem, rate: f64) -> Result<Array2<f64>, TheoryError> {
    let problem = problem.with_one_rate();
    let objective = Objective { plant: problem.plant(budget::DESCENT)?, stride: FINAL_STRIDES[0] };
    let cells = Cells::from_rate(&default_edges(&problem), |_| rate);
    let gradient = objective.forward(&cells).and_then(|pass| objective.backward(&cells, &pass));
    gradient.map_err(|refusal| TheoryError::Numerical(refusal.to_string()))
}

/// A bound on the rate beyond which constant rates clearly do worse, or the equations cannot be solved.
pub fn bracket(problem: &Problem) -> f64 {
    /// The most relaxation times in a window that the solver is asked to cross.
    const MOST_RELAXATIONS: f64 = 1e7;
    let (simple, window) = (problem.with_one_rate(), problem.equal_cells(1));
    let error = |rate: f64| simple.final_error(&Cells::from_rate(&window, |_| rate)).ok();
    let mut bound = problem.eta_max;
    let mut least = [0.0, 0.25 * bound].into_iter().filter_map(error).fold(f64::INFINITY, f64::min);
    while let Some(eps_g) = error(bound).filter(|&it| it <= least + 0.1 * least.abs() + FLOOR) {
        if simple.fastest(aview1(&[bound])) * problem.goal.end > MOST_RELAXATIONS || bound > 1e30 {
            break;
        }
        (least, bound) = (least.min(eps_g), WIDENING * bound);
    }
    bound
}

/// ε_g against a constant rate can have several minima, so a scan comes first.
fn best_rate(problem: &Problem, progress: Progress) -> Result<f64, TheoryError> {
    let (goal, window) = (&problem.goal, problem.equal_cells(1));
    let error = |rate: f64| problem.final_error(&Cells::from_rate(&window, |_| rate));
    let value = |rate: f64| error(rate).map_or(f64::INFINITY, |eps_g| problem.value(eps_g));
    let least = (0.01 * problem.eta_max).min(1.0 / (goal.end * problem.fastest(aview1(&[1.0]))));
    // The spacing widens towards the small rates, where ε_g changes slowly.
    let falling = (0..)
        .map(|k: i32| problem.eta_max * (-0.05 * f64::from(k) - 0.002 * f64::from(k * k)).exp());
    let mut grid: Vec<f64> =
        falling.take_while(|&rate| rate > least.max(1e-12)).chain([0.0]).collect();
    grid.reverse();
    progress(&format!("scanning {} constant rates", grid.len()));
    let values = parallel::map(grid.len(), |index| value(grid[index]));
    let rate = refine_grid_minimum(value, &grid, &values, 26).0;
    progress(&format!("the best constant rate is {rate:.5}, with eps_g = {:.4e}", error(rate)?));
    Ok(rate)
}

pub fn default_edges(problem: &Problem) -> Vec<f64> {
    let end = problem.goal.end;
    if problem.goal.cells.is_some() || end <= LONG_WINDOW {
        return problem.equal_cells(problem.goal.cells.unwrap_or(end.ceil() as usize).max(1));
    }
    let growing = std::iter::successors(Some(0.0), |alpha: &f64| {
        Some(alpha + (0.025 * alpha).floor().max(1.0))
    });
    growing.take_while(|&alpha| alpha < 0.99 * end).chain([end]).collect()
}

/// The best of some schedules that hold a rate for a while and then fall as 1/α.
fn best_annealing(problem: &Problem, edges: &[f64], constant: f64) -> Result<Cells, TheoryError> {
    let (goal, plant) = (&problem.goal, problem.plant(budget::DESCENT)?);
    let objective = Objective { plant, stride: FIRST_STRIDE };
    let highs =
        (0..6).map(|k| constant * (problem.eta_max / constant.max(1e-12)).powf(f64::from(k) / 6.0));
    let highs = highs.chain([0.2, 0.35].map(|share| share * problem.eta_max));
    let holds = (1..12)
        .map(|k| goal.end * 0.5_f64.powi(k))
        .filter(|&hold| hold >= edges[1].min(0.5 * goal.end));
    let schedules = highs.flat_map(|high| {
        holds.clone().map(move |hold| {
            Cells::from_rate(edges, |alpha| high / (1.0 + 4.0 * (alpha / hold - 1.0).max(0.0)))
        })
    });
    let valued = schedules
        .map(|cells| (objective.forward(&cells).map_or(f64::INFINITY, |pass| pass.value), cells));
    Ok(valued.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are schedules").1)
}

fn run(
    problem: &Problem,
    start: Cells,
    stride: f64,
    steps: usize,
    name: &str,
    progress: Progress,
) -> Result<Descent, TheoryError> {
    let objective = Objective { plant: problem.plant(budget::DESCENT)?, stride };
    let report = |step: usize, eps_g: f64| {
        if step.is_multiple_of(10) {
            progress(&format!("{name}, step {step}: eps_g = {eps_g:.4e}"));
        }
    };
    descend(&objective, start, steps, report)
        .map_err(|refusal| TheoryError::Numerical(refusal.to_string()))
}

/// Descends to the end, with shorter Runge-Kutta steps for as long as they misjudge the result. What
/// it returns is never worse than `cells`.
fn polish(
    problem: &Problem,
    mut cells: Cells,
    progress: Progress,
) -> Result<(Cells, bool), TheoryError> {
    let truth = |cells: &Cells| {
        problem.final_error(cells).map_or(f64::INFINITY, |it| problem.eps_g(problem.value(it)))
    };
    let mut least = truth(&cells);
    for stride in FINAL_STRIDES {
        let Ok(descent) = run(problem, cells.clone(), stride, MOST_STEPS, "best start", progress)
        else {
            continue;
        };
        let eps_g = truth(&descent.cells);
        if eps_g < least {
            (least, cells) = (eps_g, descent.cells);
        }
        let expected = problem.eps_g(descent.value);
        if (eps_g - expected).abs() < 2e-3 * expected.abs() + 10.0 * FLOOR {
            return Ok((cells, descent.converged));
        }
    }
    Ok((cells, false))
}

/// Goes on from the best single rate to all the controls of `problem`.
fn widen(
    problem: &Problem,
    simple: Cells,
    converged: bool,
    progress: Progress,
) -> Result<(Cells, bool), TheoryError> {
    let count = problem.bounds().len();
    let spread = |tilt: f64| {
        let control = |(cell, k): (usize, usize)| match problem.goal.controls {
            Controls::EtaAndDecay if k == 1 => 0.0,
            _ => simple.controls[[cell, 0]] * (1.0 - tilt * k as f64 / count as f64),
        };
        Cells {
            edges: simple.edges.clone(),
            controls: Array2::from_shape_fn((simple.controls.nrows(), count), control),
        }
    };
    if count == 1 {
        return Ok((simple, converged));
    }
    progress("freeing the other controls");
    // Equal rates are a stationary point wherever units are alike, so one start is tilted.
    let tilts: &[f64] =
        if problem.goal.controls == Controls::EtaPerUnit { &[0.0, 0.05] } else { &[0.0] };
    let results = parallel::try_map(tilts.len(), |index| {
        let (cells, converged) = polish(problem, spread(tilts[index]), progress)?;
        Ok::<_, TheoryError>((
            problem.final_error(&cells).unwrap_or(f64::INFINITY),
            cells,
            converged,
        ))
    })?;
    let (_, cells, converged) =
        results.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are starts");
    Ok((cells, converged))
}
