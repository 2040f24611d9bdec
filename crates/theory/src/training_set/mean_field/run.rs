//! One forward pass of the mean-field equations, by Euler steps.

use orderpar_math::linalg::add_scaled;
use orderpar_model::Dynamics;
use rand::Rng;

use super::history::Histories;
use super::kernels::{Kernels, dot};
use super::observation::{Losses, Observation};
use super::population::{Population, normals};
use crate::TheoryError;
use crate::training_set::description::{Description, FrozenRule, Macrostate};

/// The histories fetched from memory at once.
const FETCHED: usize = 16;

pub struct Run<'a, L> {
    dynamics: &'a Dynamics,
    description: &'a L,
    groups: Vec<Group<'a>>,
    /// The visits in a unit of α.
    size: f64,
    kernels: Kernels,
    alpha: f64,
    pub state: Macrostate,
}

/// A population and what has happened to it.
struct Group<'a> {
    population: &'a Population,
    histories: Histories,
    /// How many examples have been visited.
    seen: usize,
}

/// Sets `fields` to A z, for A in row-major order.
#[inline]
fn project(inside: &[f64], z: &[f64], fields: &mut [f64]) {
    for (field, row) in fields.iter_mut().zip(inside.chunks_exact(z.len())) {
        *field = dot(row, z);
    }
}

impl<'a, L: Description> Run<'a, L> {
    /// A run of at most `steps` steps on all the `populations` together.
    pub fn new(
        dynamics: &'a Dynamics,
        description: &'a L,
        populations: &'a [Population],
        steps: usize,
    ) -> Self {
        let state = description.start();
        let group = |population: &'a Population| {
            let histories = Histories::new(state.inside.nrows(), &population.counts, steps);
            Group { population, histories, seen: 0 }
        };
        Self {
            dynamics,
            description,
            groups: populations.iter().map(group).collect(),
            size: populations.iter().map(|population| population.size).sum(),
            kernels: Kernels::new(&state.outside),
            alpha: 0.0,
            state,
        }
    }

    /// An observation at each of the `nodes` but the first, with `steps` steps from one of the
    /// `edges` to the next, until the run diverges.
    pub fn observe_at(
        mut self,
        nodes: &[f64],
        edges: &[f64],
        steps: usize,
    ) -> Result<Vec<Observation>, TheoryError> {
        let mut observations = Vec::new();
        // The first nodes are close, and deserve more probes than their share.
        let least_span = 0.1 * nodes[nodes.len() - 1].min(2.0);
        for alpha in edges.windows(2).flat_map(|cell| subdivide(cell, steps)) {
            self.advance(alpha)?;
            if self.has_diverged() {
                break;
            }
            let last = observations.len();
            if nodes.get(last + 1) == Some(&alpha) {
                observations.push(self.observe(last, (alpha - nodes[last]).max(least_span)));
            }
        }
        Ok(observations)
    }

    pub fn has_diverged(&self) -> bool {
        let Macrostate { inside, outside, slow } = &self.state;
        let squares = inside.iter().chain(slow).map(|value| value * value);
        let bound = self.dynamics.divergence_bound();
        !squares.chain(outside.iter().copied()).all(|value| value.abs() < bound)
    }

    /// Takes one step, to `alpha`.
    pub fn advance(&mut self, alpha: f64) -> Result<(), TheoryError> {
        crate::gauge::reach(alpha);
        let (units, teachers) = self.state.inside.dim();
        let middle = 0.5 * (self.alpha + alpha);
        let before = self.state.clone();
        let rule = self.description.rule(&before, middle, self.size);
        let inside: Vec<f64> = before.inside.iter().copied().collect();
        let mut batch = self.kernels.empty_batch();
        let (mut pull, mut slow) = (vec![0.0; inside.len()], vec![0.0; before.slow.len()]);
        let [mut fields, mut kick, mut total] = [(); 3].map(|()| vec![0.0; units]);

        for Group { population, histories, seen } in &mut self.groups {
            let visits = population.visits_before(self.alpha)..population.visits_before(alpha);
            // Sorted by example, which joins repeats and walks through memory in order.
            let mut visits: Vec<u64> = visits
                .map(|visit| u64::from(population.visits[visit]) << 32 | visit as u64)
                .collect();
            visits.sort_unstable();
            let (mut done, mut fetched) = (0, 0);
            for repeats in visits.chunk_by(|a, b| a >> 32 == b >> 32) {
                if done >= fetched {
                    fetched = (done + FETCHED).min(visits.len());
                    histories.fetch(visits[done..fetched].iter().map(|key| (key >> 32) as usize));
                }
                done += repeats.len();
                let (example, visit) = ((repeats[0] >> 32) as usize, repeats[0] as u32 as usize);
                let (z, label) = population.example(example);
                let mut history = histories.of(example);
                project(&inside, z, &mut fields);
                history.add_gaussian_field(&self.kernels, population.normals(visit), &mut fields);
                history.add_echo(&self.kernels, &mut fields);
                total.fill(0.0);
                for _ in repeats {
                    rule.kick(&fields, label, &mut kick, &mut slow)?;
                    add_scaled(&mut fields, 1.0, &kick);
                    add_scaled(&mut total, 1.0, &kick);
                }
                history.record(&total, &mut batch);
                for (row, &u) in pull.chunks_exact_mut(teachers).zip(&total) {
                    add_scaled(row, u, z);
                }
                *seen = (*seen).max(example + 1);
            }
        }

        let share =
            |i, k| if self.description.share_inputs(i, k) { self.size.recip() } else { 0.0 };
        for (i, row) in batch.echo.iter_mut().enumerate().chain(batch.noise.iter_mut().enumerate())
        {
            row.iter_mut().zip((0..units).cycle()).for_each(|(sum, k)| *sum *= share(i, k));
        }
        let fade = (-self.description.decay(middle) * (alpha - self.alpha)).exp();
        for ((i, n), entry) in self.state.inside.indexed_iter_mut() {
            *entry = fade * *entry + share(i, n) * pull[i * teachers + n];
        }
        add_scaled(&mut self.state.slow, self.size.recip(), &slow);
        self.kernels.advance(batch, fade);
        self.state.outside = self.kernels.outside();
        self.alpha = alpha;
        Ok(())
    }

    /// Probes a number of examples that is in proportion to the visits in a `span` of α.
    fn observe(&mut self, node: usize, span: f64) -> Observation {
        let rule = self.description.rule(&self.state, self.alpha, self.size);
        let inside: Vec<f64> = self.state.inside.iter().copied().collect();
        let (mut fields, mut fresh) = (vec![0.0; self.state.inside.nrows()], Vec::new());
        let mut losses = Losses::default();
        for Group { population, histories, seen } in &mut self.groups {
            let mut random = population.probing_stream(node);
            let count = ((L::PROBED * population.size * span).ceil() as usize).min(*seen);
            let (stride, offset) = (*seen as f64 / count as f64, random.random::<f64>());
            let probed = |probe| (((probe as f64 + offset) * stride) as usize).min(*seen - 1);
            for (probe, example) in (0..count).map(probed).enumerate() {
                if probe % FETCHED == 0 {
                    histories.fetch((probe..count).take(FETCHED).map(probed));
                }
                let (z, label) = population.example(example);
                let mut history = histories.of(example);
                fresh.clear();
                fresh.extend(normals(&mut random, fields.len()));
                project(&inside, z, &mut fields);
                let spread = history.add_gaussian_field(&self.kernels, &fresh, &mut fields);
                let normal = fresh[fresh.len() - 1];
                let fresh_loss = rule.probed_loss(&fields, label, spread, normal);
                history.add_echo(&self.kernels, &mut fields);
                losses.add(rule.probed_loss(&fields, label, spread, normal), fresh_loss);
            }
        }
        let seen = self.groups.iter().map(|group| group.seen as f64 / group.population.examples);
        let length = self.state.squared_length().sqrt().max(f64::MIN_POSITIVE);
        Observation {
            row: self.description.row(&self.state, self.alpha),
            directions: &self.state.inside / length,
            seen: seen.sum::<f64>() / self.groups.len() as f64,
            losses,
        }
    }
}

/// The ends of the equal `parts` of a `cell`, the last of them exact.
pub fn subdivide(cell: &[f64], parts: usize) -> impl Iterator<Item = f64> {
    (0..parts).rev().map(move |left| cell[1] - (cell[1] - cell[0]) * left as f64 / parts as f64)
}
