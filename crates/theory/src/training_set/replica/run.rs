//! One solution of the closure's equations.

use ndarray::{Array1, s};
use orderpar_math::numbers::rounded;
use orderpar_model::Dynamics;
use rand::SeedableRng;

use super::cloud::{Cloud, Move};
use super::motion::{ClosedEquations, Tangent};
use crate::small::Small;
use crate::training_set::description::Description;
use crate::training_set::examples::Node;
use crate::{Curve, Random, TheoryError, budget};

/// The particles that are shared out by the nodes' weights. Rare nodes decide the escape from a plateau,
/// so each unit adds pairs that are shared out equally, within these bounds for one node.
const PARTICLES: f64 = 1000.0;
const EQUAL_PAIRS: usize = 2600;
const EQUAL_PAIRS_BOUNDS: (usize, usize) = (3, 32);

/// The length of a step times the fastest rate, with particles and without.
const STRIDE: f64 = 0.3;
const EXACT_STRIDE: f64 = 0.1;

/// The first step, also after a jump of a schedule, as a share of a usual one. Each next is longer by
/// at most the factor.
const FIRST_STEP: f64 = 1e-3;
const GROWTH: f64 = 1.3;

/// How the averages over the law of u are taken.
#[derive(Clone, Copy)]
pub enum Sampling {
    /// By particles, and the two-step rule of Adams and Bashforth. Its steps are `stretch` times the
    /// usual length.
    Particles { seed: u64, stretch: f64 },
    /// From μ and Δ alone, which suffices for a step that is affine in u, and Runge and Kutta's rule.
    Exact,
}

pub struct ClosureRun<'a, const K: usize, L> {
    dynamics: &'a Dynamics,
    motion: ClosedEquations<'a, K, L>,
    /// For the particles, if there are any.
    random: Option<Random>,
    stride: f64,
    /// About how many seconds a step takes.
    seconds: f64,
}

/// A point of the solution.
struct Point<const K: usize> {
    alpha: f64,
    state: Array1<f64>,
    slope: Tangent<K>,
}

impl<'a, const K: usize, L: Description> ClosureRun<'a, K, L> {
    pub fn new(
        dynamics: &'a Dynamics,
        description: &'a L,
        nodes: &'a [Node],
        ratio: f64,
        sampling: Sampling,
    ) -> Self {
        let (mut random, stride) = match sampling {
            Sampling::Particles { seed, stretch } => {
                (Some(Random::seed_from_u64(seed)), stretch * STRIDE)
            }
            Sampling::Exact => (None, EXACT_STRIDE),
        };
        let equal = (EQUAL_PAIRS / nodes.len()).clamp(EQUAL_PAIRS_BOUNDS.0, EQUAL_PAIRS_BOUNDS.1);
        let pairs = |node: &Node| K * equal + (0.5 * PARTICLES * node.weight) as usize;
        let cloud = |node| {
            random.as_mut().map_or_else(Cloud::exact, |random| Cloud::normal(pairs(node), random))
        };
        let clouds = nodes.iter().map(cloud).collect();
        let tolerance = if random.is_some() { 1e-3 } else { 1e-10 };
        let seconds =
            (2 * K * nodes.iter().map(pairs).sum::<usize>()) as f64 * description.kick_seconds();
        let motion =
            ClosedEquations { description, nodes, ratio, clouds, tolerance, overlap: Small::ZERO };
        Self { dynamics, motion, random, stride, seconds }
    }

    pub fn curve(mut self, alphas: &[f64]) -> Result<Curve, TheoryError> {
        let (mut curve, end) = (Curve::default(), alphas.last().copied().unwrap_or(0.0));
        if alphas.first() == Some(&0.0) {
            let row = self.motion.description.first_row();
            curve.rows.push([&row[..], &[self.dynamics.prediction_error(row[0], 0.0)]].concat());
        }
        let (mut alpha, mut state, mut seconds) = (0.0, self.motion.start(), 0.0);
        let stride = self.stride;
        for piece_end in self.dynamics.breakpoints(end).into_iter().chain([end]) {
            let inset = 1e-9 * (piece_end - alpha);
            let slope = self.motion.slope(alpha + inset, &state, true)?;
            // From J = 0 the rate is as good as infinite, and falls as 1/α.
            let mut length = (FIRST_STEP * stride / slope.rate).max(inset);
            let (mut here, mut before) = (Point { alpha, state, slope }, None);
            while here.alpha < piece_end {
                crate::gauge::reach(here.alpha);
                let waiting = &alphas[curve.rows.len()..];
                let limit = waiting
                    .first()
                    .filter(|_| self.random.is_none())
                    .map_or(piece_end, |it| it.min(piece_end));
                let next = (here.alpha + length).min(limit);
                // The loss is needed on both sides of each α that is asked for.
                let wants_loss = waiting.first().is_some_and(|&it| it <= next + GROWTH * length);
                let state = self.step(&here, before.as_ref(), next, piece_end - inset)?;
                seconds += self.seconds;
                let is_bounded = state.iter().all(|it| it.abs() < self.dynamics.divergence_bound());
                if !is_bounded || seconds > budget::REPLICA {
                    let cause = if is_bounded {
                        "the replica closure would take too long"
                    } else {
                        "the weights diverge"
                    };
                    curve.stopped =
                        Some(format!("after alpha = {}, {cause}", rounded(here.alpha, 3)));
                    return Ok(curve);
                }
                let slope = self.motion.slope(next.min(piece_end - inset), &state, wants_loss)?;
                length = (stride / slope.rate).min(GROWTH * length).max(inset);
                let there = Point { alpha: next, state, slope };
                curve.rows.extend(
                    waiting
                        .iter()
                        .take_while(|&&it| it <= next)
                        .map(|&it| self.row(it, &here, &there)),
                );
                before = Some(std::mem::replace(&mut here, there));
            }
            (alpha, state) = (piece_end, here.state);
        }
        Ok(curve)
    }

    /// The state at α = `next`. Schedules are read no later than `latest`.
    fn step(
        &mut self,
        here: &Point<K>,
        before: Option<&Point<K>>,
        next: f64,
        latest: f64,
    ) -> Result<Array1<f64>, TheoryError> {
        let (length, Tangent { change, drifts, diffusion, .. }) = (next - here.alpha, &here.slope);
        let Some(random) = &mut self.random else {
            let (mut stage, mut sum) = (change.clone(), change.clone());
            for (along, weight) in [(0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
                let alpha = (here.alpha + along * length).min(latest);
                stage = self
                    .motion
                    .slope(alpha, &(along * length * stage + &here.state), false)?
                    .change;
                sum.scaled_add(weight, &stage);
            }
            return Ok(length / 6.0 * sum + &here.state);
        };
        let noise = (*diffusion * length).cholesky(1e-300);
        for (cloud, &drift) in self.motion.clouds.iter_mut().zip(drifts) {
            cloud.advance(
                Move {
                    drift: Small::identity() + drift * length,
                    noise,
                    chance: length / self.motion.ratio,
                },
                random,
            );
        }
        let mut state = length * change + &here.state;
        if let Some(before) = before {
            state.scaled_add(
                0.5 * length * length / (here.alpha - before.alpha),
                &(change - &before.slope.change),
            );
        }
        Ok(state)
    }

    /// The recorded quantities at an `alpha` between two points.
    fn row(&self, alpha: f64, from: &Point<K>, to: &Point<K>) -> Vec<f64> {
        let (length, head) = (to.alpha - from.alpha, s![..self.motion.head(&from.state)]);
        let share = (alpha - from.alpha) / length;
        let tangent = length * &from.slope.change.slice(head);
        let bend = &to.state.slice(head) - &from.state.slice(head) - &tangent;
        let state = share * (tangent + share * bend) + from.state.slice(head);
        let mut row = self.motion.description.row(&self.motion.macrostate(&state.to_vec()), alpha);
        row.push(from.slope.loss + share * (to.slope.loss - from.slope.loss));
        row
    }
}
