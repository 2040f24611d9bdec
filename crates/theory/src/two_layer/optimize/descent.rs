//! Limited-memory BFGS with bounds.
//!
//! The variables are the controls times the widths of their cells, so that the wide, slow cells of
//! an annealing schedule weigh as much as the narrow ones.

use std::collections::VecDeque;

use ndarray::{Array1, Array2, Axis, Zip, aview1};
use orderpar_math::linalg::dot;

use super::adjoint::{Objective, Pass};
use super::problem::Cells;
use crate::two_layer::bfgs::precondition;
use crate::two_layer::linalg::largest;
use crate::two_layer::refusal::Refusal;

const MEMORY: usize = 30;
/// The search has converged when so many steps lower ln ε_g by less than this.
const PATIENCE: (usize, f64) = (8, 2e-6);

/// Where a descent has come to.
pub struct Descent {
    pub cells: Cells,
    /// The objective there, which `Problem::eps_g` turns into ε_g.
    pub value: f64,
    pub converged: bool,
}

/// Descends from `cells` for at most `steps` steps, or until the equations' allowance is spent.
pub fn descend(
    objective: &Objective,
    mut cells: Cells,
    steps: usize,
    report: impl Fn(usize, f64),
) -> Result<Descent, Refusal> {
    let bounds = objective.plant.problem.bounds();
    let widths = Array1::from_shape_fn(cells.controls.nrows(), |cell| cells.width(cell))
        .insert_axis(Axis(1));
    let mut pass = objective.forward(&cells)?;
    let (mut memory, mut values) = (VecDeque::new(), vec![pass.value]);
    let mut last: Option<(Array2<f64>, Array2<f64>)> = None;
    let mut converged = false;
    for step in 0..steps {
        let has_settled = step >= PATIENCE.0 && values[step - PATIENCE.0] - pass.value < PATIENCE.1;
        converged = has_settled || objective.plant.problem.is_at_round_off(pass.value);
        let gradient = (!converged).then(|| objective.backward(&cells, &pass));
        let Some(Ok(gradient)) = gradient else { break };
        let (position, gradient) = (&cells.controls * &widths, gradient / &widths);
        if let Some((before, old_gradient)) = last.replace((position.clone(), gradient.clone())) {
            memory.push_back((&position - before, &gradient - old_gradient));
            memory.drain(..memory.len().saturating_sub(MEMORY));
        }
        let free = Zip::from(&cells.controls)
            .and(&gradient)
            .and_broadcast(aview1(&bounds))
            .map_collect(|&value, &slope, &most| {
                f64::from(!(value <= 0.0 && slope > 0.0 || value >= most && slope < 0.0))
            });
        let pairs: Vec<_> = (memory.iter())
            .map(|(step, change)| (step * &free, change * &free))
            .filter(|(step, change)| {
                dot(step, change) > 1e-8 * (dot(step, step) * dot(change, change)).sqrt()
            })
            .collect();
        let slope = &gradient * &free;
        let steepest = &slope * (0.05 * largest(&position).max(1e-3) / largest(&slope));
        let learnt = (!pairs.is_empty()).then(|| precondition(slope, &pairs));
        let search = |direction: Array2<f64>| {
            line_search(objective, &cells, pass.value, &(&gradient * &widths), direction / &widths)
        };
        let Some(better) = learnt.into_iter().chain([steepest]).find_map(search) else {
            converged = !objective.plant.equations.are_exhausted();
            break;
        };
        (cells, pass) = better;
        values.push(pass.value);
        report(step + 1, objective.plant.problem.eps_g(pass.value));
    }
    Ok(Descent { cells, value: pass.value, converged })
}

/// Backs off along −`direction`, held inside the bounds, until the value falls as it should.
fn line_search(
    objective: &Objective,
    cells: &Cells,
    value: f64,
    gradient: &Array2<f64>,
    direction: Array2<f64>,
) -> Option<(Cells, Pass)> {
    let bounds = objective.plant.problem.bounds();
    (0..12).map(|k| 0.35_f64.powi(k)).find_map(|length| {
        let controls = Zip::from(&cells.controls)
            .and(&direction)
            .and_broadcast(aview1(&bounds))
            .map_collect(|control, step, &most| (control - length * step).max(0.0).min(most));
        let promised = dot(gradient, &(&controls - &cells.controls));
        let trial = Cells { edges: cells.edges.clone(), controls };
        let pass = (promised < 0.0).then(|| objective.forward(&trial))?.ok()?;
        (pass.value < value + 1e-4 * promised).then_some((trial, pass))
    })
}
