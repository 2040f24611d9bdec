//! The schedule of rates that leaves the least ε_g at the end of a window.

mod adjoint;
mod descent;
mod local;
mod problem;
mod search;

use orderpar_model::{Controls, Feature, Method};

use super::availability;
use crate::TheoryError;
use problem::Cells;
pub use problem::Problem;

/// A schedule that is constant on cells.
#[derive(Debug, Clone, PartialEq)]
pub struct Optimum {
    /// The α at which each cell begins, from zero.
    pub starts: Vec<f64>,
    /// η in each cell: one column, or one for each unit.
    pub eta: Vec<Vec<f64>>,
    /// γ in each cell, if it is a control.
    pub weight_decay: Option<Vec<f64>>,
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
    let Problem { goal, net, fast } = problem;
    net.supports(Feature::Optimize(*fast)).map_err(TheoryError::Unavailable)?;
    availability(net, *fast)?;
    let training = &net.training;
    let has_fast_follower = (goal.eta_w_follows && training.second_layer.is_fast())
        || (goal.eta_theta_follows && training.thresholds.is_fast());
    if goal.method == Method::Local && has_fast_follower {
        return TheoryError::unavailable(
            "the local optimum needs a fast layer to have its own rate; \
             set `training.eta_w` or `training.eta_theta`",
        );
    }
    let (cells, converged) = match goal.method {
        Method::Constant => search::constant(problem, progress)?,
        Method::Global => search::global(problem, progress)?,
        Method::Local => (local::schedule(problem, progress)?, true),
    };
    let eps_g = problem.final_error(&cells)?;
    let Cells { mut edges, controls } = cells;
    edges.pop();
    let mut eta: Vec<Vec<f64>> =
        controls.columns().into_iter().map(|column| column.to_vec()).collect();
    let weight_decay = (goal.controls == Controls::EtaAndDecay).then(|| eta.pop()).flatten();
    Ok(Optimum { starts: edges, eta, weight_decay, eps_g, converged })
}
