//! The curve of a network that learns in batches: the orbit of a map, with one step for each batch.

use ndarray::Array1;
use orderpar_model::two_layer::TwoLayer;

use super::equations::Equations;
use super::layout::Layout;
use super::linalg::largest;
use super::optimisers::Pace;
use super::rates::Rates;
use super::refusal::Refusal;
use crate::ode::{Cause, Solution, Stop};

/// Up to so many steps, or seconds, the map is no dearer than an integration.
const FEW_STEPS: f64 = 3000.0;
const FEW_SECONDS: f64 = 1.0;

/// A step is short if it lasts at most this share of the fastest relaxation time.
const SHORT: f64 = 0.05;

/// The longest step under a schedule, whose jumps the flow may misplace by half a step.
const SHORT_UNDER_A_SCHEDULE: f64 = 1e-3;

/// The relative error that the series of the flow is taken to.
const SERIES_ERROR: f64 = 1e-7;

/// The batches that follow some α.
#[derive(Clone, Copy)]
pub struct Batches {
    pub pace: Pace,
    first_example: f64,
    batch: f64,
    size: f64,
}

impl Batches {
    /// None if each example makes a step of its own, or the theory takes all steps as short.
    pub fn after(net: &TwoLayer, alpha: f64) -> Option<Self> {
        let (training, size) = (&net.training, net.training.batch_dimension as f64);
        let (batch, first_example) = (training.batch as f64, (alpha * size).round());
        (size > 0.0).then(|| Self { pace: Pace::of(training), first_example, batch, size })
    }

    /// The α at which so many are done. It is that of the runs to the last bit, as a jump of a
    /// schedule may lie there.
    pub fn alpha(&self, done: f64) -> f64 {
        (self.first_example + done * self.batch) / self.size
    }

    /// How many are done at `alpha`, with the share of the one under way.
    pub fn done(&self, alpha: f64) -> f64 {
        let done = (alpha * self.size - self.first_example) / self.batch;
        if (done - done.round()).abs() <= 1e-12 * done { done.round() } else { done }
    }

    /// The length of a step up to α = `end`, in units of the fastest relaxation time, if it is short.
    pub fn short_length(&self, net: &TwoLayer, end: f64) -> Option<f64> {
        let alphas = (0..=16).map(|part| end * f64::from(part) / 16.0);
        let fastest = alphas.map(|alpha| Rates::at(net, alpha).fastest(net)).fold(0.0, f64::max);
        Some(self.pace.time * fastest).filter(|&length| length <= SHORT)
    }

    /// The [`Self::short_length`], if a flow can also stand for the orbit.
    pub fn flowing_length(&self, net: &TwoLayer, end: f64) -> Option<f64> {
        self.short_length(net, end)
            .filter(|_| net.is_steady() || self.pace.time <= SHORT_UNDER_A_SCHEDULE)
    }

    /// The coordinates at `alphas`, which are linear between two batches.
    pub fn orbit(
        &self,
        equations: &Equations,
        layout: &Layout,
        start: &Array1<f64>,
        alphas: &[f64],
    ) -> Solution<Refusal> {
        let (net, end) = (equations.net, alphas.last().copied().unwrap_or(0.0));
        let steps = self.done(end);
        let is_long =
            steps > FEW_STEPS && steps * equations.cost(layout, FEW_SECONDS) > FEW_SECONDS;
        match self.flowing_length(net, end).filter(|_| is_long) {
            Some(length) => self.flow(equations, layout, start, alphas, length),
            None => self.iterate(equations, layout, start, alphas),
        }
    }

    /// The coordinates after the batch that follows `done` others.
    pub fn step(
        &self,
        equations: &Equations,
        layout: &Layout,
        at: &Array1<f64>,
        done: f64,
    ) -> Result<Array1<f64>, Refusal> {
        let rates = Rates::at(equations.net, self.alpha(done));
        let next = self.pace.time * equations.change(layout, at, &rates, self.pace)? + at;
        let is_bounded = next.iter().all(|it| it.is_finite())
            && largest(&next) < equations.net.divergence_bound();
        is_bounded.then_some(next).ok_or(Refusal::DIVERGENCE)
    }

    fn iterate(
        &self,
        equations: &Equations,
        layout: &Layout,
        start: &Array1<f64>,
        alphas: &[f64],
    ) -> Solution<Refusal> {
        let (mut before, mut now, mut done) = (start.clone(), start.clone(), 0.0);
        let mut states = Vec::with_capacity(alphas.len());
        for wanted in alphas.iter().map(|&alpha| self.done(alpha)) {
            while done < wanted {
                crate::gauge::reach(self.alpha(done));
                match self.step(equations, layout, &now, done) {
                    Ok(next) => (before, done) = (std::mem::replace(&mut now, next), done + 1.0),
                    Err(refusal) => {
                        let (time, cause) = (self.alpha(done), Cause::Refused(refusal));
                        return Solution {
                            states,
                            stop: Some(Stop { time, state: now.to_vec(), cause }),
                        };
                    }
                }
            }
            states.push((&now + (done - wanted) * (&before - &now)).to_vec());
        }
        Solution { states, stop: None }
    }

    /// For very many steps of this short `length`: integrates the flow that passes through the orbit.
    fn flow(
        &self,
        equations: &Equations,
        layout: &Layout,
        start: &Array1<f64>,
        alphas: &[f64],
        length: f64,
    ) -> Solution<Refusal> {
        let terms = Self::terms(length, SERIES_ERROR.max(equations.tolerance));
        let field = |alpha, at: &Array1<f64>| self.field(equations, layout, (alpha, at), terms);
        let jumps = self.breakpoints(equations.net, alphas.last().copied().unwrap_or(0.0));
        equations.follow(field, (self.alpha(0.0), start), alphas, &jumps)
    }

    /// The terms of [`Self::field`] that give it a relative `error`, for steps of a short `length`.
    pub fn terms(length: f64, error: f64) -> usize {
        (error.ln() / length.ln()).ceil().max(1.0) as usize
    }

    /// The slope of the polynomial through the next few points, (Δ − Δ²/2 + Δ³/3 − …)/h.
    pub fn field(
        &self,
        equations: &Equations,
        layout: &Layout,
        (alpha, at): (f64, &Array1<f64>),
        terms: usize,
    ) -> Result<Array1<f64>, Refusal> {
        // A batch keeps the rates of its beginning, which on average lies half a step back.
        let rates = Rates::at(equations.net, (alpha - 0.5 * self.pace.time).max(0.0));
        let (mut point, mut changes) = (at.clone(), Vec::new());
        for _ in 0..terms {
            changes.push(equations.change(layout, &point, &rates, self.pace)?);
            point.scaled_add(self.pace.time, &changes[changes.len() - 1]);
        }
        let mut sum = Array1::zeros(at.len());
        for order in 1..=terms {
            sum.scaled_add(1.0 / order as f64, &changes[0]);
            changes = changes.array_windows().map(|[earlier, later]| earlier - later).collect();
        }
        Ok(sum)
    }

    /// Where that field jumps.
    pub fn breakpoints(&self, net: &TwoLayer, end: f64) -> Vec<f64> {
        net.breakpoints(end).into_iter().map(|alpha| alpha + 0.5 * self.pace.time).collect()
    }
}

#[cfg(test)]
mod tests {
    use orderpar_model::FastVariables;
    use orderpar_model::two_layer::gaussian::Resolution;

    use super::*;

    #[test]
    fn the_flow_passes_through_the_orbit_where_the_ode_does_not() {
        let text = "model = 'two-layer'\nteacher.T = [1, 2]\nstudent.R = 0.3\ntime.alpha_max = 4\n\
                    training = { rule = 'momentum', constraint = 'sphere', batch = 10 }";
        let experiment = orderpar_config::from_toml(text).unwrap();
        let net = experiment.cases[0].dynamics.two_layer().unwrap();
        let equations = Equations::new(net, FastVariables::Exact, Resolution::Fine);
        let (layout, batches) =
            (Layout::full(net, &equations.basis), Batches::after(net, 0.0).unwrap());
        let start = layout.pack(equations.basis.state(&net.student));
        let length = batches.short_length(net, 4.0).unwrap();
        let [orbit, flow, ode] = [
            batches.iterate(&equations, &layout, &start, &[4.0]),
            batches.flow(&equations, &layout, &start, &[4.0], length),
            equations.integrate(&layout, (0.0, &start), &[4.0], &[]),
        ]
        .map(|mut solution| Array1::from(solution.states.remove(0)));
        assert!(largest(&(flow - &orbit)) < 1e-8 && largest(&(ode - &orbit)) > 1e-4);
    }
}
