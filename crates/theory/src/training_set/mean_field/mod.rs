//! The dynamical mean-field theory, for any rule whose step lies along the input.
//!
//! The field of a stored example is a Gaussian process plus the echo of its own earlier visits. The
//! covariance of the one and the kernel of the other are averages over examples, so a `run` follows
//! a `population` of them forward in time, with no weight vectors at all.
//!
//! A run has errors of first order in its step and in one over its size. So each replica runs the
//! same examples at three levels, halving the size and doubling the step from one to the next, and
//! `estimate` extrapolates both errors away at once. Independent replicas give the sampling error.

mod estimate;
mod grid;
mod history;
mod interpolation;
mod kernels;
mod observation;
mod plan;
mod population;
mod rate;
mod run;
mod triangular;

use orderpar_model::Dynamics;

use super::description::Description;
use crate::parallel;
use crate::{Curve, Gauge, TheoryError};
use estimate::Replica;
use grid::Grid;
use interpolation::Interpolation;
use plan::{Costs, JOINED, Plan};
use population::Population;
use run::Run;

/// The recorded quantities at `alphas`, and bounds on their errors.
pub fn curve(
    dynamics: &Dynamics,
    description: &impl Description,
    ratio: f64,
    alphas: &[f64],
) -> Result<Curve, TheoryError> {
    let Some(&end) = alphas.last() else { return Ok(Curve::default()) };
    let costs = Costs::new(description, ratio);
    let gauge = Gauge::current();
    let mut grid = gauge.part(0.0, || Grid::explore(dynamics, description, &costs, end))?;
    let cells = grid.edges.len() - 1;
    let plan = costs.plan(grid.edges[cells], cells);
    grid.refine(plan.parts);
    let nodes = grid.nodes(dynamics);
    let replicas = parallel::try_map(plan.replicas, |index| {
        let share = 1.0 / plan.replicas as f64;
        gauge.part(share, || replicate(dynamics, description, &nodes, &grid.edges, &plan, index))
    })?;
    let mut start = description.first_row();
    start.push(dynamics.prediction_error(start[0], 0.0));
    let at_nodes = estimate::at_nodes(dynamics, &replicas, &nodes, start);

    let is_from_origin = description.start().squared_length() == 0.0;
    let interpolation = Interpolation::new(&nodes, &grid.breakpoints, &at_nodes, is_from_origin);
    let (rows, errors): (Vec<_>, _) = alphas.iter().map_while(|&at| interpolation.at(at)).unzip();
    let stopped = at_nodes.stopped.clone().or(grid.stopped.clone());
    Ok(Curve { stopped: stopped.filter(|_| rows.len() < alphas.len()), rows, errors })
}

fn replicate(
    dynamics: &Dynamics,
    description: &impl Description,
    nodes: &[f64],
    edges: &[f64],
    plan: &Plan,
    index: usize,
) -> Result<Replica, TheoryError> {
    let draw = |part| {
        let seed = 1 + index * JOINED[0] + part;
        Population::draw(description, plan.ratio, plan.size, nodes[nodes.len() - 1], seed as u64)
    };
    let populations: Vec<_> = (0..JOINED[0]).map(draw).collect();
    let mut replica = Replica::default();
    for (level, joined) in replica.iter_mut().zip(JOINED) {
        let share = joined as f64 / (JOINED.len() * populations.len()) as f64;
        for group in populations.chunks(joined) {
            let run = Run::new(dynamics, description, group, joined * (edges.len() - 1));
            level.push(Gauge::current().part(share, || run.observe_at(nodes, edges, joined))?);
        }
    }
    Ok(replica)
}
