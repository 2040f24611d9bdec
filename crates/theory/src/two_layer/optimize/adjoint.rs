//! ln ε_g at the end of the window, and its gradient in the controls of every cell.
//!
//! The curve is taken in classical Runge-Kutta steps, and the adjoint λ goes back through the same
//! steps. One backward pass thus gives the whole gradient, however many cells there are.

use ndarray::{Array1, Array2, ArrayView1};

use super::problem::{Cells, Plant};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;

/// Added to ε_g under the logarithm: less than this is round-off.
pub const FLOOR: f64 = 1e-13;
/// How far along the step each stage lies, and its weight.
const STAGES: [(f64, f64); 4] =
    [(0.0, 1.0 / 6.0), (0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0)];
const MOST_STEPS: usize = 200_000;

pub struct Objective<'a> {
    pub plant: Plant<'a>,
    /// The length of a step times the fastest rate.
    pub stride: f64,
}

/// A forward pass, with all that the backward one needs.
pub struct Pass {
    pub value: f64,
    steps: Vec<Step>,
    end: Array1<f64>,
}

struct Step {
    cell: usize,
    /// The middle, where the schedules that are no controls are taken.
    alpha: f64,
    length: f64,
    /// The point and the drift at each stage.
    stages: Vec<(Array1<f64>, Array1<f64>)>,
}

impl Objective<'_> {
    /// Steps have the longest length allowed, with a shorter one to end each cell, so that the value
    /// stays continuous as the controls change their number.
    pub fn forward(&self, cells: &Cells) -> Result<Pass, Refusal> {
        let (problem, mut point, mut steps) =
            (self.plant.problem, self.plant.initial.clone(), Vec::new());
        for (cell, controls) in cells.controls.rows().into_iter().enumerate() {
            // At first the fast modes have not yet relaxed, and need shorter steps.
            let stride = self.stride * (0.4 + 0.1 * cell as f64).min(1.0);
            let (longest, mut left) = (stride / problem.fastest(controls), cells.width(cell));
            if steps.len() as f64 + left / longest > MOST_STEPS as f64 {
                return Err(Refusal("the window is too long for a search at such rates"));
            }
            while left > 0.0 {
                let (now, stops) = (cells.edges[cell + 1] - left, &self.plant.breakpoints);
                let stop = stops.get(stops.partition_point(|&stop| stop <= now * (1.0 + 1e-12)));
                let length = left.min(longest).min(stop.map_or(left, |stop| stop - now));
                let alpha = now + 0.5 * length;
                let (rates, from) = (problem.rates(alpha, controls), point.clone());
                let mut stages: Vec<(Array1<f64>, Array1<f64>)> = Vec::with_capacity(STAGES.len());
                for (along, weight) in STAGES {
                    let at = stages
                        .last()
                        .map_or_else(|| from.clone(), |(_, drift)| along * length * drift + &from);
                    let drift = self.plant.drift(&at, &rates)?;
                    point.scaled_add(weight * length, &drift);
                    stages.push((at, drift));
                }
                steps.push(Step { cell, alpha, length, stages });
                left -= length;
            }
        }
        let value = (self.plant.eps_g(&point, &self.final_rates(cells))? + FLOOR).ln();
        value
            .is_finite()
            .then_some(Pass { value, steps, end: point })
            .ok_or(Refusal("the order parameters diverge"))
    }

    fn final_rates(&self, cells: &Cells) -> Rates {
        let last = cells.controls.row(cells.controls.nrows() - 1);
        self.plant.problem.rates(self.plant.problem.goal.end, last)
    }

    /// The gradient of the pass's value, in the shape of the controls.
    pub fn backward(&self, cells: &Cells, pass: &Pass) -> Result<Array2<f64>, Refusal> {
        let mut adjoint =
            self.plant.eps_g_gradient(&pass.end, &self.final_rates(cells))? / pass.value.exp();
        let mut gradient = Array2::zeros(cells.controls.dim());
        for step in pass.steps.iter().rev() {
            let (after, mut carried) = (adjoint.clone(), Array1::zeros(adjoint.len()));
            for (stage, (along, weight)) in step.stages.iter().zip(STAGES).rev() {
                let covector = step.length * (weight * &after + carried);
                let (by_point, by_controls) =
                    self.pull_back(&covector, stage, step.alpha, cells.controls.row(step.cell))?;
                gradient.row_mut(step.cell).scaled_add(1.0, &by_controls);
                adjoint += &by_point;
                carried = along * by_point;
            }
        }
        Ok(gradient)
    }

    /// The gradients of `covector` · drift in the point and in the controls, by forward differences.
    fn pull_back(
        &self,
        covector: &Array1<f64>,
        (point, drift): &(Array1<f64>, Array1<f64>),
        alpha: f64,
        controls: ArrayView1<f64>,
    ) -> Result<(Array1<f64>, Array1<f64>), Refusal> {
        let (problem, nudge) = (self.plant.problem, 3e-3 * self.plant.equations.tolerance.sqrt());
        let slope = |point: &Array1<f64>, rates: &Rates| {
            Ok(covector.dot(&(self.plant.drift(point, rates)? - drift)) / nudge)
        };
        let nudged = |values: ArrayView1<f64>, k: usize| {
            let mut values = values.to_owned();
            values[k] += nudge;
            values
        };
        let rates = problem.rates(alpha, controls);
        let by_point = (0..point.len()).map(|k| slope(&nudged(point.view(), k), &rates));
        let by_controls = (0..controls.len())
            .map(|k| slope(point, &problem.rates(alpha, nudged(controls, k).view())));
        Ok((by_point.collect::<Result<_, _>>()?, by_controls.collect::<Result<_, _>>()?))
    }
}

#[cfg(test)]
mod tests {

    use super::super::problem::Problem;
    use super::*;

    #[test]
    fn the_adjoint_gradient_matches_finite_differences() {
        for lines in [
            "optimize.controls = 'eta-per-unit'; training.second_layer = 'slow'; teacher.noise_std = 0.2",
            "optimize.controls = 'eta-and-decay'; network.activation = 'relu'",
            "optimize.controls = 'eta-and-decay'; network.architecture = 'tree'; training.thresholds = 'slow'; teacher.theta = 0.5",
        ] {
            let text =
                format!("model = 'two-layer'; time.alpha_max = 3; student.R = [0.3, 0.1]; {lines}");
            let experiment = orderpar_config::from_toml(&text.replace(';', "\n")).unwrap();
            let case = &experiment.cases[0];
            let problem = Problem::new(
                case.dynamics.two_layer().unwrap(),
                case.theory.fast_variables,
                &case.optimize.unwrap(),
            );
            let objective = Objective { plant: problem.plant(1e3).unwrap(), stride: 0.1 };
            let controls = ndarray::array![[0.9, 0.2], [0.3, 0.5], [0.6, 0.1]];
            let cells = Cells { edges: vec![0.0, 0.5, 2.0, 3.0], controls };
            let gradient = objective.backward(&cells, &objective.forward(&cells).unwrap()).unwrap();
            for (index, &slope) in gradient.indexed_iter() {
                let at = |shift: f64| {
                    let mut moved = cells.clone();
                    moved.controls[index] += shift;
                    problem.final_error(&moved).unwrap().ln()
                };
                let difference = (at(1e-4) - at(-1e-4)) / 2e-4;
                assert!((slope - difference).abs() < 1e-5, "{slope} is not {difference}: {lines}");
            }
        }
    }
}
