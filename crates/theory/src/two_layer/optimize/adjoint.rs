//! The value of ε_g at the end of the window, and its gradient in the controls of every cell.
//!
//! The curve is taken in classical Runge-Kutta steps, and the adjoint λ goes back through the same
//! steps. One backward pass thus gives the whole gradient, however many cells there are. Long batches are
//! steps of their own.

use ndarray::{Array1, Array2, ArrayView1, aview1};

use super::problem::{Cells, Plant};
use crate::two_layer::optimisers::{self, Pace, weights_of_moments};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;

/// How far along the step each stage lies, and its weight.
pub(super) const STAGES: [(f64, f64); 4] =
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
    steps: Vec<TapedStep>,
    end: Array1<f64>,
}

struct TapedStep {
    cell: usize,
    /// The middle, where the schedules that are no controls are taken.
    alpha: f64,
    length: f64,
    /// The point and the drift at each stage.
    stages: Vec<(Array1<f64>, Array1<f64>)>,
}

impl Objective<'_> {
    /// What `work` finds with the objective whose network follows the defined controls of these `cells`.
    fn redefined<T>(
        &self,
        cells: &Cells,
        work: impl FnOnce(&Objective) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let problem =
            self.plant.problem.under(cells).ok().filter(|_| !self.plant.equations.are_exhausted());
        let problem = problem.ok_or(Refusal("the search cannot go on with these controls"))?;
        self.plant
            .equations
            .charge(|| work(&Objective { plant: self.plant.of(&problem), stride: self.stride }))
    }

    pub fn forward(&self, cells: &Cells) -> Result<Pass, Refusal> {
        match self.plant.problem.is_defined() {
            true => self.redefined(cells, |objective| objective.tape(cells)),
            false => self.tape(cells),
        }
    }

    /// Steps have the longest length allowed, with a shorter one to end each cell, so that the value
    /// stays continuous as the controls change their number.
    fn tape(&self, cells: &Cells) -> Result<Pass, Refusal> {
        let (problem, mut point, mut steps) =
            (self.plant.problem, self.plant.initial.clone(), Vec::new());
        for (cell, controls) in cells.controls.rows().into_iter().enumerate() {
            if let Some(batches) = &self.plant.long_batches {
                let [first, end] =
                    [cell, cell + 1].map(|edge| batches.done(cells.edges[edge]).ceil() as usize);
                for done in first..end.min(batches.done(problem.goal.end).round() as usize) {
                    steps.push(self.step(
                        &mut point,
                        (cell, controls),
                        batches.alpha(done as f64),
                        batches.pace.time,
                    )?);
                }
                continue;
            }
            // At first the fast modes have not yet relaxed, and need shorter steps.
            let stride = self.stride * (0.4 + 0.1 * cell as f64).min(1.0);
            let fastest = problem.rates(cells.edges[cell], controls).fastest(&problem.net);
            let (longest, mut left) = (stride / fastest, cells.width(cell));
            if steps.len() as f64 + left / longest > MOST_STEPS as f64 {
                return Err(Refusal("the window is too long for a search at such rates"));
            }
            while left > 0.0 {
                let (now, stops) = (cells.edges[cell + 1] - left, &self.plant.breakpoints);
                let stop = stops.get(stops.partition_point(|&stop| stop <= now * (1.0 + 1e-12)));
                let length = left.min(longest).min(stop.map_or(left, |stop| stop - now));
                steps.push(self.step(&mut point, (cell, controls), now + 0.5 * length, length)?);
                left -= length;
            }
        }
        let value = problem.value(self.plant.eps_g(&point, &self.final_rates(cells))?);
        value.is_finite().then_some(Pass { value, steps, end: point }).ok_or(Refusal::DIVERGENCE)
    }

    fn stages(&self) -> &'static [(f64, f64)] {
        if self.plant.long_batches.is_some() { &[(0.0, 1.0)] } else { &STAGES }
    }

    /// Moves `point` by one step.
    fn step(
        &self,
        point: &mut Array1<f64>,
        (cell, controls): (usize, ArrayView1<f64>),
        alpha: f64,
        length: f64,
    ) -> Result<TapedStep, Refusal> {
        let (rates, from) = (self.plant.problem.rates(alpha, controls), point.clone());
        let mut stages: Vec<(Array1<f64>, Array1<f64>)> = Vec::with_capacity(STAGES.len());
        for &(along, weight) in self.stages() {
            let at = stages
                .last()
                .map_or_else(|| from.clone(), |(_, drift)| along * length * drift + &from);
            let drift = self.plant.drift(&at, &rates)?;
            point.scaled_add(weight * length, &drift);
            stages.push((at, drift));
        }
        Ok(TapedStep { cell, alpha, length, stages })
    }

    fn final_rates(&self, cells: &Cells) -> Rates {
        let last = cells.controls.row(cells.controls.nrows() - 1);
        self.plant.problem.rates(self.plant.problem.goal.end, last)
    }

    /// The gradient of the pass's value, in the shape of the controls.
    pub fn backward(&self, cells: &Cells, pass: &Pass) -> Result<Array2<f64>, Refusal> {
        let mut gradient = Array2::zeros(cells.controls.dim());
        if !self.plant.problem.is_defined() {
            let controls = |cell| cells.controls.row(cell);
            self.go_back(cells, pass, controls, |step, _, _, slopes| {
                gradient.row_mut(step.cell).scaled_add(1.0, &slopes)
            })?;
            return Ok(gradient);
        }
        // A stage feels the controls of its own cell alone, so one network serves for the differences in all cells.
        let mut stages = Vec::new();
        self.redefined(cells, |objective| {
            objective.go_back(
                cells,
                pass,
                |_| aview1(&[]),
                |step, stage, covector, _| stages.push((step, stage, covector)),
            )
        })?;
        let nudges = cells.controls.mapv(|share| self.nudge().copysign(0.5 - share));
        for (k, nudges) in nudges.columns().into_iter().enumerate() {
            let mut nudged = cells.clone();
            nudged.controls.column_mut(k).scaled_add(1.0, &nudges);
            self.redefined(&nudged, |Objective { plant, .. }| {
                stages.iter().try_for_each(|(step, (point, drift), covector)| {
                    let change =
                        plant.drift(point, &Rates::at(&plant.problem.net, step.alpha))? - drift;
                    gradient[[step.cell, k]] += covector.dot(&change) / nudges[step.cell];
                    Ok(())
                })
            })?;
        }
        Ok(gradient)
    }

    /// Takes the adjoint back through the `pass`. `visit` gets each step and stage, the covector of its drift, and the
    /// slopes in the `controls` of its cell.
    fn go_back<'p, 'c>(
        &self,
        cells: &Cells,
        pass: &'p Pass,
        controls: impl Fn(usize) -> ArrayView1<'c, f64>,
        mut visit: impl FnMut(&'p TapedStep, &'p (Array1<f64>, Array1<f64>), Array1<f64>, Array1<f64>),
    ) -> Result<(), Refusal> {
        let mut adjoint = self.plant.eps_g_gradient(&pass.end, &self.final_rates(cells))?
            * self.plant.problem.slope_of_value(pass.value);
        for step in pass.steps.iter().rev() {
            let (after, mut carried) = (adjoint.clone(), Array1::zeros(adjoint.len()));
            for (stage, &(along, weight)) in step.stages.iter().zip(self.stages()).rev() {
                let covector = step.length * (weight * &after + carried);
                let (by_point, by_controls) =
                    self.pull_back(&covector, stage, step.alpha, controls(step.cell))?;
                visit(step, stage, covector, by_controls);
                adjoint += &by_point;
                carried = along * by_point;
            }
        }
        Ok(())
    }

    /// The step of a forward difference, which balances its own error against the roughness of the drift.
    fn nudge(&self) -> f64 {
        3e-3 * self.plant.equations.tolerance.sqrt()
    }

    /// The gradients of `covector` · drift in the point and in the controls.
    fn pull_back(
        &self,
        covector: &Array1<f64>,
        stage: &(Array1<f64>, Array1<f64>),
        alpha: f64,
        controls: ArrayView1<f64>,
    ) -> Result<(Array1<f64>, Array1<f64>), Refusal> {
        let Plant { problem, equations, layout, .. } = &self.plant;
        let training = &equations.net.training;
        if !training.optimiser.is_backprop()
            || equations.net.has_fast_variables()
            || equations.net.has_structure()
            || !equations.averages().can_pull_back()
        {
            return self.pull_back_by_differences(covector, stage, alpha, controls);
        }
        let (state, rates, slopes) = (
            layout.unpack(&stage.0),
            problem.rates(alpha, controls),
            layout.pack_transposed(covector),
        );
        let moments = equations.charge(|| equations.moments(&state, &rates, layout.pairs()))?;
        let weights = weights_of_moments(&slopes, &rates);
        let mut by_state = equations.charge(|| {
            equations.averages().pull_back(&state, rates.noise_variance(), &moments[0], &weights)
        });
        by_state.inside.scaled_add(-rates.decay, &slopes.inside);
        by_state.outside.scaled_add(-2.0 * rates.decay, &slopes.outside);
        by_state.w.iter_mut().zip(&slopes.w).for_each(|(slope, own)| *slope -= rates.decay_w * own);
        // At given moments the drift is quadratic in the controls, so a central difference is exact.
        let by_control = |k: usize| {
            let [up, down] = [0.5, -0.5].map(|shift| {
                let mut controls = controls.to_owned();
                controls[k] += shift;
                let rates = problem.rates(alpha, controls.view());
                covector.dot(
                    &layout.pack(
                        optimisers::Step::new(training, &rates, Pace::default())
                            .free_drift(&state, &moments, &rates),
                    ),
                )
            });
            up - down
        };
        Ok((layout.unpack_transposed(by_state), (0..controls.len()).map(by_control).collect()))
    }

    /// Does [`Self::pull_back`] for any network, with one more drift for each coordinate.
    fn pull_back_by_differences(
        &self,
        covector: &Array1<f64>,
        (point, drift): &(Array1<f64>, Array1<f64>),
        alpha: f64,
        controls: ArrayView1<f64>,
    ) -> Result<(Array1<f64>, Array1<f64>), Refusal> {
        let (problem, nudge) = (self.plant.problem, self.nudge());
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
            "optimize.controls = 'eta-per-unit'; training = { second_layer = 'slow', weight_decay_w = 0.3 }; teacher.noise_std = 0.2",
            "optimize.controls = 'eta-and-decay'; data.spectrum.variances = [0.5, 1.5]",
            "optimize.controls = 'eta-and-decay'; network.activation = 'relu'",
            "optimize.controls = 'eta-and-decay'; teacher = { T = [[1, 0.3], [0.3, 2]], v = [1, -0.6] }",
            "optimize.controls = 'eta-and-decay'; network.architecture = 'tree'; training.second_layer = 'slow'",
            "optimize.controls = 'eta-and-decay'; student.R = 0.3; student.Q = 0.5; teacher.hidden = 3",
            "optimize.controls = 'eta-and-decay'; training = { rule = 'natural-gradient', ridge = 1 }",
            "optimize.controls = 'eta-per-unit'; training = { loss = 'correlation', constraint = 'sphere' }",
            "optimize.controls = 'eta-and-decay'; training = { batch = 250, rule = 'momentum' }; data.spectrum.variances = [0.5, 1.5]",
            "optimize.controls = 'eta-and-decay'; network.architecture = 'tree'; training.thresholds = 'slow'; teacher.theta = 0.5",
        ] {
            let start = if lines.contains("student.R") { "" } else { "student.R = [0.3, 0.1]" };
            let text = format!("model = 'two-layer'; time.alpha_max = 3; {start}; {lines}");
            let experiment = orderpar_config::from_toml(&text.replace(';', "\n")).unwrap();
            let case = &experiment.cases[0];
            let problem = Problem::new(
                case.dynamics.two_layer().unwrap(),
                case.theory.fast_variables,
                case.optimize.as_ref().unwrap(),
            );
            let objective = Objective { plant: problem.plant(1e3).unwrap(), stride: 0.1 };
            let controls = ndarray::array![[0.9, 0.2], [0.3, 0.5], [0.6, 0.1]];
            let cells = Cells { edges: vec![0.0, 0.5, 2.0, 3.0], controls };
            let gradient = objective.backward(&cells, &objective.forward(&cells).unwrap()).unwrap();
            for (index, &slope) in gradient.indexed_iter() {
                let at = |shift: f64| {
                    let mut moved = cells.clone();
                    moved.controls[index] += shift;
                    problem.value(problem.final_error(&moved).unwrap())
                };
                let difference = (at(1e-4) - at(-1e-4)) / 2e-4;
                assert!((slope - difference).abs() < 1e-5, "{slope} is not {difference}: {lines}");
            }
        }
    }
}
