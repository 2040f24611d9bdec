//! The schedule of rates that leaves the least ε_g at the end of a window.

mod adjoint;
mod descent;
mod local;
mod problem;
mod rule;
mod search;

use orderpar_model::two_layer::Constraint;
use orderpar_model::{Controls, Feature, Method};

use super::availability;
use crate::TheoryError;
use problem::Cells;
pub use problem::Problem;
use search::Progress;
pub use search::schedule_gradient;

/// The points at which the bound on all rules is given.
const BOUND_POINTS: usize = 100;

/// The longest window of a search for the rule. Two units then take some minutes.
const LONGEST_RULE: f64 = 2000.0;

/// A schedule that is constant on cells.
#[derive(Debug, Clone, PartialEq)]
pub struct Optimum {
    /// The α at which each cell begins, from zero.
    pub starts: Vec<f64>,
    /// η in each cell: one column, one for each unit, or none for the optimal rule.
    pub eta: Vec<Vec<f64>>,
    /// γ in each cell, if it is a control.
    pub weight_decay: Option<Vec<f64>>,
    /// Each defined control, with its value in each cell. Where the final ε_g depends on them, one more cell begins at
    /// the end of the window, and has the values of the file.
    pub defined: Vec<(String, Vec<f64>)>,
    /// The number of cells within the window.
    pub cells: usize,
    /// For the optimal rule, a column for each entry of L, by rows.
    pub gain: Vec<Vec<f64>>,
    /// For that rule too, pairs of an α and the ε_g that no rule gets below, up to the end of the window.
    pub lower_bound: Vec<(f64, f64)>,
    /// The end of the learning curve under this schedule.
    pub eps_g: f64,
    /// False if the search used up its steps while ε_g was still falling.
    pub converged: bool,
}

/// Searches for the best schedule, and tells `progress` how it goes.
///
/// The global search descends from several starts. It finds a local optimum, which need not be the
/// best there is.
pub fn optimize(
    problem: &Problem,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Optimum, TheoryError> {
    let Problem { goal, net, fast, .. } = problem;
    net.supports(Feature::Optimize(*fast)).map_err(TheoryError::Unavailable)?;
    availability(net, *fast)?;
    obstacle(problem).map_or(Ok(()), TheoryError::unavailable)?;
    let is_rule = goal.controls == Controls::Rule;
    let (cells, converged) = match goal.method {
        _ if is_rule => rule::search(net, search::default_edges(problem), progress)?,
        _ if goal.eta_max.is_some() || problem.is_defined() => within_bounds(problem, progress)?,
        _ => without_bound(problem, progress)?,
    };
    let alphas = if is_rule { problem.equal_cells(BOUND_POINTS) } else { Vec::new() };
    let bound = || if is_rule { rule::lower_bound(net, &alphas) } else { Ok(Vec::new()) };
    let (eps_g, bound) = rayon::join(|| problem.final_error(&cells), bound);
    let (eps_g, count) = (eps_g?, cells.controls.nrows());
    let mut values = problem.defined_values(&cells);
    let mut held = problem.clone();
    held.goal
        .defined
        .iter_mut()
        .zip(&values)
        .for_each(|(control, values)| control.at_end = values[count - 1]);
    let changes_test = problem.is_defined()
        && !held.final_error(&cells).is_ok_and(|it| (it - eps_g).abs() <= 1e-9 * eps_g.abs());
    let Cells { edges: mut starts, controls } = cells;
    values
        .iter_mut()
        .chain([&mut starts])
        .for_each(|column| column.truncate(count + usize::from(changes_test)));
    let defined = goal.defined.iter().map(|control| control.name.clone()).zip(values).collect();
    let rates = controls.columns().into_iter().filter(|_| !problem.is_defined());
    let mut eta = Vec::from_iter(rates.map(|column| column.to_vec()));
    let weight_decay = (goal.controls == Controls::EtaAndDecay).then(|| eta.pop()).flatten();
    let gain = if is_rule { std::mem::take(&mut eta) } else { Vec::new() };
    let lower_bound = alphas.iter().copied().zip(bound?).collect();
    Ok(Optimum {
        starts,
        eta,
        weight_decay,
        defined,
        cells: count,
        gain,
        lower_bound,
        eps_g,
        converged,
    })
}

/// The best rates up to the problem's bound, and whether the search converged.
fn within_bounds(problem: &Problem, progress: Progress) -> Result<(Cells, bool), TheoryError> {
    match problem.goal.method {
        Method::Constant => search::constant(problem, progress),
        Method::Global => search::global(problem, progress),
        Method::Local => Ok((local::schedule(problem, progress)?, true)),
    }
}

/// The best rates of any size. The bracket is widened while a rate reaches it and that changes the result.
fn without_bound(problem: &Problem, progress: Progress) -> Result<(Cells, bool), TheoryError> {
    /// A smaller relative change of ε_g is within the accuracy of the search.
    const LEAST_CHANGE: f64 = 1e-3;
    /// A rate that still reaches a bracket a million times wider stands for an impulse.
    const MOST_WIDENINGS: usize = 10;
    progress("finding the range of constant rates");
    let mut problem = Problem { eta_max: search::bracket(problem), ..problem.clone() };
    let mut found = within_bounds(&problem, progress)?;
    for _ in 0..MOST_WIDENINGS {
        if found.0.controls.iter().all(|&control| control < 0.95 * problem.eta_max) {
            break;
        }
        let before = problem.final_error(&found.0)?;
        problem.eta_max *= search::WIDENING;
        let Ok(wider) = within_bounds(&problem, progress) else { break };
        let Ok(gain) = problem.final_error(&wider.0).map(|after| before - after) else { break };
        // The local optimum is greedy, and may end worse for its freedom.
        let gain = if problem.goal.method == Method::Local { gain.abs() } else { gain };
        if gain >= 0.0 {
            found = wider;
        }
        if gain <= LEAST_CHANGE * before.abs() {
            break;
        }
    }
    Ok(found)
}

/// Why this search does not suit this network, if it does not.
fn obstacle(Problem { goal, net, has_signed_rates, .. }: &Problem) -> Option<&'static str> {
    let (training, is_local, is_rule) =
        (&net.training, goal.method == Method::Local, goal.controls == Controls::Rule);
    let has_fast_follower = (goal.eta_w_follows && training.second_layer.is_fast())
        || (goal.eta_theta_follows && training.thresholds.is_fast());
    let is_noisy =
        (0..=100).all(|step| net.teacher.noise_std.at(goal.end * f64::from(step) / 100.0) > 0.0);
    let obstacles = [
        (
            *has_signed_rates,
            "the search would replace the negative and zero rates in `training.eta`; make them positive, and keep their signs and zeros as factors in `training.update`",
        ),
        (
            is_local && goal.controls == Controls::Defined,
            "the local optimum is for rates; set `optimize.method` to \"global\" or \"constant\"",
        ),
        (
            is_local && has_fast_follower,
            "the local optimum needs a fast layer to have its own rate; set `training.eta_w` or `training.eta_theta`",
        ),
        (
            is_local && (training.optimiser.has_momentum() || training.batch > 1),
            "the local optimum needs steps that act at once, without momentum or batches; set `optimize.method = \"global\"`",
        ),
        (
            goal.controls == Controls::EtaPerUnit && !training.optimiser.follows_gradient(),
            "this `training.rule` has one rate for all units; set `optimize.controls = \"eta\"`",
        ),
        (
            goal.controls == Controls::EtaAndDecay && training.constraint == Constraint::Sphere,
            "the sphere undoes any decay; set `optimize.controls = \"eta\"`",
        ),
        (
            !is_rule && goal.defined.is_empty() && training.optimiser.is_told_overlaps(),
            "the optimal rule has no rate; set `optimize.controls = \"rule\"`",
        ),
        (
            is_rule && goal.method != Method::Global,
            "the rule is searched for with `optimize.method = \"global\"` only; the local one is `training.rule = \"optimal\"`",
        ),
        (
            is_rule && net.students() != net.teachers(),
            "the best rule needs `student.hidden` to equal `teacher.hidden`",
        ),
        (
            is_rule && !is_noisy,
            "the best rule needs label noise at every α; raise `teacher.noise_std`",
        ),
        (
            is_rule && !net.error.is_square(),
            "the best rule is for the square error; remove `observe.error`",
        ),
        (
            is_rule && !training.weight_decay.is_zero(),
            "the best rule has no decay; remove `training.weight_decay`",
        ),
        (
            is_rule && goal.end > LONGEST_RULE,
            "the best rule is searched for up to α = 2000; lower `time.alpha_max`",
        ),
    ];
    obstacles.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}
