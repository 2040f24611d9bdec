//! The paths of a two-layer network, in the coordinates of [`Layout::full`].

mod chance;
mod committee;
mod examples;

use std::borrow::Cow;

use ndarray::{Array1, Axis};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Constraint, TwoLayer};
use orderpar_model::{FastVariables, Feature, Init, Quantity};

use super::availability::available_equations;
use super::batches::Batches;
use super::equations::Equations;
use super::layout::{Layout, Slot};
use super::linalg::largest;
use super::optimisers::{Pace, Step};
use super::rates::Rates;
use super::state::{Basis, State};
use crate::diffusion::{Lost, Path, Process, Splitting, Walker, ensemble};
use crate::gauge::reach;
use crate::{PathRequest, Paths, Random, TheoryError};
use committee::Committee;
use examples::Sampler;

/// The relative error of the flow that stands for short batches.
const FLOW_ERROR: f64 = 3e-3;

/// The paths of the recorded quantities. Batches are recorded where the nearest one ends.
pub fn paths(net: &TwoLayer, request: &PathRequest) -> Result<Paths, TheoryError> {
    net.supports(Feature::Diffusion).map_err(TheoryError::Unavailable)?;
    let equations = available_equations(net, FastVariables::Exact)?;
    let drift = equations.cost(&Layout::full(net, &equations.basis), request.allowance);
    let network = |flow| NetworkProcess::new(net, request, flow, drift);
    let PathRequest { size, alphas, .. } = *request;
    let (end, width) = (alphas.last().copied().unwrap_or(0.0), net.recorded().len());
    let (breakpoints, flow) = match Batches::after(net, 0.0) {
        None => (net.breakpoints(end), None),
        Some(batches) => match batches.flowing_length(net, end) {
            Some(length) => {
                (batches.breakpoints(net, end), Some((batches, Batches::terms(length, FLOW_ERROR))))
            }
            None => {
                let walker = || LongBatches { network: network(None), batches, alphas };
                return Ok(ensemble(request, width, walker));
            }
        },
    };
    Ok(ensemble(request, width, || Splitting::new(network(flow), size, alphas, &breakpoints)))
}

struct NetworkProcess<'a> {
    equations: Equations<'a>,
    /// The blocks as they divide the start.
    start: Basis,
    layout: Layout,
    sampler: Sampler<'a>,
    /// A faster way to the same drift and kicks, if there is one.
    committee: Option<Committee>,
    recorded: Vec<Quantity>,
    bound: f64,
    /// The rates, if no schedule changes them.
    steady: Option<Rates>,
    size: f64,
    init: Init,
    /// Short batches, and the terms of their flow.
    flow: Option<(Batches, usize)>,
    /// Q_ii at the start of the present path.
    lengths: Vec<f64>,
}

impl<'a> NetworkProcess<'a> {
    /// One `drift` takes so many counted seconds.
    fn new(
        net: &'a TwoLayer,
        request: &PathRequest,
        flow: Option<(Batches, usize)>,
        drift: f64,
    ) -> Self {
        let mut equations = Equations::new(net, FastVariables::Exact, Resolution::Fine);
        equations.allowance = f64::INFINITY;
        let (layout, start) = (Layout::full(net, &equations.basis), equations.basis.clone());
        if !net.spectrum.blocks()[1..].is_empty() {
            equations.basis.leave_room_for_teacher(request.size);
        }
        Self {
            start,
            committee: Committee::new(&equations, &layout),
            sampler: Sampler::new(net, &equations.basis, layout.slots(), drift),
            equations,
            layout,
            recorded: net.recorded(),
            bound: net.divergence_bound(),
            steady: net.is_steady().then(|| Rates::at(net, 0.0)),
            size: request.size as f64,
            init: request.init,
            flow,
            lengths: Vec::new(),
        }
    }

    /// The coordinates after a `step` from `state`, the constraint, and a drift of the teacher that takes the share
    /// `lost` from A.
    fn finish(
        &self,
        (mut state, step): (State, Array1<f64>),
        rates: &Rates,
        (lost, variance): (f64, f64),
        random: &mut Random,
    ) -> Array1<f64> {
        for (slot, change) in self.layout.slots().iter().zip(step) {
            let value = slot.get(&state) + change;
            slot.set(&mut state, value);
        }
        // Before the lengths are measured, or one could be negative.
        floor_residuals(&mut state);
        if self.equations.net.training.constraint == Constraint::Sphere {
            state.rescale(&self.lengths);
        }
        if rates.drift != 0.0 {
            let turn = (lost, 2.0 * rates.drift * variance);
            chance::turn_teacher(&self.equations.basis, &mut state, turn, random);
            floor_residuals(&mut state);
        }
        self.layout.pack(state)
    }

    /// The coordinates after one batch that begins at `alpha`.
    fn after_batch(
        &self,
        alpha: f64,
        at: &Array1<f64>,
        pace: Pace,
        random: &mut Random,
    ) -> Result<Array1<f64>, Lost> {
        let Self { equations, layout, .. } = self;
        let (state, rates) = (self.bounded(at)?, self.rates(alpha));
        let step = Step::new(&equations.net.training, &rates, pace);
        let moments = equations.moments(&state, &rates, layout.pairs())?;
        let moved = |(block, moments)| {
            step.moved_residuals(&state.block(block).outside, moments, &rates.eta)
        };
        let moved = Vec::from_iter(moments.iter().enumerate().map(moved));
        let variance = pace.time / self.size;
        let kick = self.sampler.kick((&state, &rates), (pace, Some(&moved)), variance, random)?;
        let free = pace.time * layout.pack(step.free_drift(&state, &moments, &rates)) + kick;
        Ok(self.finish((state, free), &rates, (pace.time * rates.drift, variance), random))
    }

    fn rates(&self, alpha: f64) -> Cow<'_, Rates> {
        self.steady
            .as_ref()
            .map_or_else(|| Cow::Owned(Rates::at(self.equations.net, alpha)), Cow::Borrowed)
    }

    fn require_bounded(&self, at: &Array1<f64>) -> Result<(), Lost> {
        at.iter().all(|it| it.abs() < self.bound).then_some(()).ok_or_else(Lost::diverged)
    }

    fn bounded(&self, at: &Array1<f64>) -> Result<State, Lost> {
        self.require_bounded(at).map(|()| self.layout.unpack(at))
    }
}

/// Makes P that of real vectors again, if a kick has left it negative.
fn floor_residuals(state: &mut State) {
    let rows = state.rows();
    for mut outside in state.outside.axis_chunks_iter_mut(Axis(0), rows) {
        let factor = clamped_cholesky(&outside);
        if factor.diag().iter().any(|&pivot| pivot == 0.0) {
            outside.assign(&factor.dot(&factor.t()));
        }
    }
}

impl Process for NetworkProcess<'_> {
    fn start(&mut self, random: &mut Random) -> Array1<f64> {
        let (basis, student) = (&self.start, &self.equations.net.student);
        let state = match self.init {
            Init::Exact => basis.state(student),
            Init::Random => chance::random_start(basis, student, self.size, random),
        };
        self.lengths = state.lengths();
        self.layout.pack(state)
    }

    fn slope(&self, alpha: f64, at: &Array1<f64>) -> Result<Array1<f64>, Lost> {
        let Self { equations, layout, .. } = self;
        self.require_bounded(at)?;
        Ok(match &self.flow {
            _ if let Some(committee) = &self.committee => {
                Ok(committee.slope(at, &self.rates(alpha)))
            }
            Some((batches, terms)) => batches.field(equations, layout, (alpha, at), *terms),
            None => equations.drift(layout, at, &self.rates(alpha)),
        }?)
    }

    fn kick(
        &self,
        alpha: f64,
        at: &Array1<f64>,
        variance: f64,
        random: &mut Random,
    ) -> Result<Array1<f64>, Lost> {
        let rates = self.rates(alpha);
        if let Some(committee) = &self.committee {
            self.require_bounded(at)?;
            let end = committee.kick((at, &rates), (self.sampler.pairs, variance), random) + at;
            if committee.residuals(&end).diag().iter().all(|&pivot| pivot != 0.0) {
                return Ok(end);
            }
            let mut state = self.layout.unpack(&end);
            floor_residuals(&mut state);
            return Ok(self.layout.pack(state));
        }
        let state = self.bounded(at)?;
        let kick =
            self.sampler.kick((&state, &rates), (Pace::default(), None), variance, random)?;
        Ok(self.finish((state, kick), &rates, (0.0, variance), random))
    }

    /// P is measured against itself, since ε_g follows it down, as far as the averages resolve it.
    fn scales(&self, at: &Array1<f64>) -> Array1<f64> {
        let floor = 0.1 * self.equations.tolerance;
        if let Some(committee) = &self.committee {
            return committee.scales(at, floor);
        }
        let state = self.layout.unpack(at);
        let (rows, units) = (state.rows(), state.units());
        let lengths = Vec::from_iter((0..rows).map(|vector| state.length(vector).abs()));
        let widened =
            |square: f64, row: usize| (square.abs() + floor * lengths[row % units]).sqrt();
        let residual = |row: usize| widened(state.outside[[row, row % rows]], row);
        let weight = largest(&state.w).max(self.equations.net.label_scale());
        let scale = |slot: &Slot| match *slot {
            Slot::Inside(row, _) => widened(lengths[row % rows], row),
            Slot::Outside(row, other) => residual(row) * residual(row - row % rows + other),
            Slot::Weight(_) => weight,
            Slot::Threshold(_) | Slot::Memory(_) => 1.0,
        };
        self.layout.slots().iter().map(scale).collect()
    }

    /// The averages are differences of terms of the size of the overlaps, each good to a few units of 1e-16.
    fn round_off(&self, at: &Array1<f64>) -> f64 {
        1e-14 * largest(at).powi(2)
    }

    fn row(&self, alpha: f64, at: &Array1<f64>) -> Result<Vec<f64>, Lost> {
        let row = self.equations.row(&self.recorded, &self.bounded(at)?, &self.rates(alpha))?;
        row.iter().all(|it| it.is_finite()).then_some(row).ok_or_else(Lost::diverged)
    }
}

/// Paths that take each batch as a step, which leaves no error to measure by a twin.
struct LongBatches<'a> {
    network: NetworkProcess<'a>,
    batches: Batches,
    alphas: &'a [f64],
}

impl Walker for LongBatches<'_> {
    fn walk(&mut self, path: &mut Path, mut random: Random, has_twin: bool) -> Result<(), Lost> {
        let random = &mut random;
        let (mut at, mut done) = (self.network.start(random), 0.0);
        for &alpha in self.alphas {
            while done < self.batches.done(alpha).round() {
                at = self.network.after_batch(
                    self.batches.alpha(done),
                    &at,
                    self.batches.pace,
                    random,
                )?;
                done += 1.0;
            }
            reach(alpha);
            let row = self.network.row(alpha, &at)?;
            path.coarse.extend(row.iter().filter(|_| has_twin));
            path.values.extend(row);
        }
        Ok(())
    }
}
