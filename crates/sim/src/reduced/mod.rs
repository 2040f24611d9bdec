//! The reduced engine: the exact Markov chain of the overlaps at finite N, one run in each lane.
//!
//! With Gaussian inputs nothing depends on how the vectors are oriented. An input matters only
//! through its components in the span of all weight vectors, which are standard normals, and the
//! squared length of the rest, which is χ². So a step costs the same at any N.

mod chain;
mod draws;
mod factor;
mod mixing;
mod perceptron;
mod pool;
mod start;
mod structure;
#[cfg(test)]
mod tests;
mod two_layer;
mod variables;

use std::ops::Range;

use fearless_simd::f64x4;
use ndarray::Array2;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_math::lanes::{Pack, Real, room_in};
use orderpar_model::{Ensemble, Model};

use crate::SimError;
use crate::records::Records;
use crate::start::{components, coordinates};
use crate::streams::Purpose;
use crate::trainer::Trainer;
use crate::wiring::Wiring;
use chain::{Chain, Streams};
pub(crate) use draws::{DRAWN_AT_ONCE, LANES};
use draws::{Draws, Last};
use perceptron::PerceptronChain;
use two_layer::TwoLayerChain;

/// One variable of the chain, in every run.
type Variable = [f64; LANES];

/// The engine for the model of `ensemble`.
pub(crate) fn trainer(
    ensemble: &Ensemble,
    runs: Range<u64>,
    level: Level,
) -> Result<Box<dyn Trainer>, SimError> {
    let given = given_coordinates(ensemble)?;
    Ok(match &ensemble.dynamics.model {
        Model::Perceptron(model) => {
            let chain = PerceptronChain::new(model, ensemble);
            Box::new(Reduced::new(chain, ensemble, &given, runs, level))
        }
        Model::TwoLayer(model) => {
            let chain = TwoLayerChain::new(model, ensemble, &given);
            Box::new(Reduced::new(chain, ensemble, &given, runs, level))
        }
    })
}

/// The experiment's vectors in each branch or block.
fn given_coordinates(ensemble: &Ensemble) -> Result<Vec<Array2<f64>>, SimError> {
    (0..Wiring::of(&ensemble.dynamics).parts()).map(|part| coordinates(ensemble, part)).collect()
}

struct Reduced<C> {
    level: Level,
    chain: C,
    streams: Streams,
    batch: u64,
    /// A lane without a live run holds NaN, which is never slow and raises no error.
    state: Vec<Variable>,
    live: [bool; LANES],
}

impl<C: Chain> Reduced<C> {
    fn new(
        chain: C,
        ensemble: &Ensemble,
        given: &[Array2<f64>],
        runs: Range<u64>,
        level: Level,
    ) -> Self {
        let (dynamics, wiring) = (&ensemble.dynamics, Wiring::of(&ensemble.dynamics));
        let mut state = Vec::new();
        let mut live = [false; LANES];
        for (lane, run) in runs.clone().enumerate() {
            let draw =
                |(part, given)| start::initial_coordinates(ensemble, run, part, given, level);
            let values = chain.initial_state(&Vec::from_iter(given.iter().enumerate().map(draw)));
            state.resize(values.len(), [f64::NAN; LANES]);
            state.iter_mut().zip(values).for_each(|(variable, value)| variable[lane] = value);
            live[lane] = true;
        }
        let draws =
            |purpose, variates, count| Draws::new(ensemble, runs.clone(), purpose, variates, count);
        let each = |purpose, normals, last| draws(purpose, (normals, last), DRAWN_AT_ONCE);
        let (batch, outside) =
            (dynamics.batch(), |part| components(ensemble, part).len() - wiring.axes());
        let is_pooled = wiring.pools(batch);
        let rest = |part| if is_pooled { Last::Nothing } else { Last::ChiSquared(outside(part)) };
        // Pooled steps have one branch, so the streams of the others are free for their columns.
        let columns = |block: usize| {
            let column = |j: usize| {
                let variates = (wiring.students - 1 - j, Last::ChiSquared(outside(block) - j));
                draws(
                    Purpose::Inputs(wiring.blocks + block * wiring.students + j),
                    variates,
                    DRAWN_AT_ONCE / batch.min(2) as usize,
                )
            };
            (0..wiring.students.min(outside(block))).map(column).collect()
        };
        let turn = |axis| {
            each(
                Purpose::Turn(axis),
                wiring.moving(),
                Last::ChiSquared(outside(axis / wiring.teachers)),
            )
        };
        let turns = dynamics.has_drift() && wiring.has_structure;
        let has_sources = dynamics.two_layer().is_some_and(|model| model.sources.count() > 1);
        let streams = Streams {
            inputs: (0..wiring.parts())
                .map(|it| each(Purpose::Inputs(it), wiring.tokens * wiring.axes(), rest(it)))
                .collect(),
            labels: match dynamics.typed().map(|rule| rule.normals()) {
                Some(normals) => {
                    (normals > 0).then(|| each(Purpose::Labels, normals, Last::Nothing))
                }
                None => dynamics.has_noise().then(|| each(Purpose::Labels, 1, Last::Chance)),
            },
            drift: (dynamics.has_drift() && !turns).then(|| each(Purpose::Drift, 1, rest(0))),
            turns: (0..wiring.blocks * wiring.teachers).filter(|_| turns).map(turn).collect(),
            sources: has_sources.then(|| each(Purpose::Sources, 0, Last::Chance)),
            columns: (0..wiring.blocks).filter(|_| is_pooled).map(columns).collect(),
        };
        Self { level, chain, streams, batch, state, live }
    }

    /// Learns examples of the current stride, in as few lanes as hold the live runs. Each kind of lanes takes
    /// seconds to compile, so AVX-512 shares the narrow ones, and without FMA a lane goes alone.
    #[cfg(target_arch = "x86_64")]
    fn learn_live(&mut self, examples: Range<u64>) -> Result<(), SimError> {
        use fearless_simd::{Simd, f64x8};
        let is_wide = self.live[LANES / 2..].contains(&true);
        let simd = match self.level {
            Level::Avx512(simd) if is_wide => {
                return dispatch!(@at simd, self.learn_in::<Pack<f64x8<_>, 2>>(simd, examples));
            }
            Level::Avx512(simd) => simd.level().as_avx2().expect("AVX-512 includes AVX2"),
            Level::Avx2(simd) => simd,
            Level::Portable(_) => return self.learn_in::<f64>((), examples),
        };
        if is_wide {
            dispatch!(@at simd, self.learn_in::<Pack<f64x4<_>, 4>>(simd, examples))
        } else {
            dispatch!(@at simd, self.learn_in::<Pack<f64x4<_>>>(simd, examples))
        }
    }

    /// Learns examples of the current stride.
    #[cfg(not(target_arch = "x86_64"))]
    fn learn_live(&mut self, examples: Range<u64>) -> Result<(), SimError> {
        dispatch!(self.level, simd => self.learn_in::<Pack<f64x4<_>>>(simd, examples))
    }

    #[inline(always)]
    fn learn_in<R: Real>(&mut self, token: R::Token, examples: Range<u64>) -> Result<(), SimError> {
        // The state of K = M = 2 stays on the stack.
        let (mut few, mut many) = ([R::splat(token, 0.0); 12], Vec::new());
        let state = room_in(&mut few, &mut many, self.state.len());
        for first in (0..LANES).step_by(R::LANES) {
            if !self.live[first..first + R::LANES].contains(&true) {
                continue;
            }
            for (lanes, variable) in state.iter_mut().zip(&self.state) {
                *lanes = R::load(token, &variable[first..]);
            }
            self.chain.learn(state, &self.streams, first, examples.clone())?;
            for (lanes, variable) in state.iter().zip(&mut self.state) {
                lanes.store(&mut variable[first..]);
            }
        }
        Ok(())
    }
}

impl<C: Chain> Trainer for Reduced<C> {
    fn stride(&self) -> u64 {
        DRAWN_AT_ONCE as u64
    }

    fn draw_only(&mut self, example: u64) {
        let ends_a_batch = (example + DRAWN_AT_ONCE as u64) / self.batch > example / self.batch;
        let idle = if ends_a_batch { 0 } else { self.streams.columns.iter().map(Vec::len).sum() };
        let needed = self.streams.iter().count() - idle;
        self.streams.iter_mut().take(needed).for_each(|draws| draws.refill(self.level, &self.live));
    }

    fn learn(&mut self, examples: Range<u64>) -> Result<(), SimError> {
        let mut start = examples.start;
        while start < examples.end {
            if start.is_multiple_of(DRAWN_AT_ONCE as u64) {
                self.draw_only(start);
            }
            let end = examples.end.min((start + 1).next_multiple_of(DRAWN_AT_ONCE as u64));
            self.learn_live(start..end)?;
            start = end;
        }
        Ok(())
    }

    fn record(&mut self, alpha: f64, records: &mut [Records]) {
        let mut values = Vec::with_capacity(self.state.len());
        for run in (0..LANES).filter(|&run| self.live[run]) {
            values.clear();
            values.extend(self.state.iter().map(|variable| variable[run]));
            self.chain.record(alpha, run, &values, &mut records[0]);
        }
    }

    fn retire(&mut self, records: &[Records]) {
        for run in 0..LANES {
            if self.live[run] && !records[0].is_live(run) {
                self.live[run] = false;
                self.state.iter_mut().for_each(|variable| variable[run] = f64::NAN);
            }
        }
    }

    fn save(&self, snapshot: &mut Snapshot) {
        self.streams.iter().for_each(|draws| draws.save(snapshot));
        snapshot.add(self.state[..self.chain.saved(self.state.len())].as_flattened());
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.streams.iter_mut().try_for_each(|draws| draws.restore(reader))?;
        let saved = self.chain.saved(self.state.len());
        reader.read(self.state[..saved].as_flattened_mut())
    }
}
