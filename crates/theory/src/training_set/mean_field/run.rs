//! One forward pass of the mean-field equations, by Euler steps.

use ndarray::Array2;
use orderpar_model::Dynamics;
use rand::Rng;

use super::history::Histories;
use super::kernels::{Kernels, add_scaled, dot};
use super::learner::{Learner, Rule, State};
use super::population::{Population, normals};
use crate::TheoryError;

pub struct Run<'a, L> {
    dynamics: &'a Dynamics,
    learner: &'a L,
    groups: Vec<Group<'a>>,
    /// The visits in a unit of α.
    size: f64,
    kernels: Kernels,
    alpha: f64,
    pub state: State,
}

/// A population and what has happened to it.
struct Group<'a> {
    population: &'a Population,
    histories: Histories,
    /// How many examples have been visited.
    seen: usize,
}

/// What a run measures at one α.
pub struct Observation {
    /// The model's own recorded quantities.
    pub row: Vec<f64>,
    /// A over the length of the longest unit, in which a broken symmetry shows.
    pub directions: Array2<f64>,
    /// The fraction of the examples that has been visited.
    pub seen: f64,
    /// How many of those were probed.
    pub probes: usize,
    /// Their mean loss.
    pub loss: f64,
    /// The same without the echo of their own visits, which makes its expectation ε_p.
    pub fresh_loss: f64,
}

/// Sets `fields` to A z, for A in row-major order.
#[inline]
fn project(inside: &[f64], z: &[f64], fields: &mut [f64]) {
    for (field, row) in fields.iter_mut().zip(inside.chunks_exact(z.len())) {
        *field = dot(row, z);
    }
}

impl<'a, L: Learner> Run<'a, L> {
    /// A run of at most `steps` steps on all the `populations` together.
    pub fn new(
        dynamics: &'a Dynamics,
        learner: &'a L,
        populations: &'a [Population],
        steps: usize,
    ) -> Self {
        let state = learner.start();
        let group = |population: &'a Population| {
            let histories = Histories::new(state.inside.nrows(), &population.counts, steps);
            Group { population, histories, seen: 0 }
        };
        Self {
            dynamics,
            learner,
            groups: populations.iter().map(group).collect(),
            size: populations.iter().map(|population| population.size).sum(),
            kernels: Kernels::new(&state.outside),
            alpha: 0.0,
            state,
        }
    }

    /// An observation at each node but the first, `steps` steps apart, until the run diverges. Each
    /// looks at up to `probes` examples of each population.
    pub fn observe_at(
        mut self,
        nodes: &[f64],
        steps: usize,
        probes: usize,
    ) -> Result<Vec<Observation>, TheoryError> {
        let mut observations = Vec::new();
        for (node, cell) in nodes.windows(2).enumerate() {
            for left in (0..steps).rev() {
                self.advance(cell[1] - (cell[1] - cell[0]) * left as f64 / steps as f64)?;
                if self.has_diverged() {
                    return Ok(observations);
                }
            }
            observations.push(self.observe(node, probes));
        }
        Ok(observations)
    }

    pub fn has_diverged(&self) -> bool {
        let State { inside, outside, slow } = &self.state;
        let squares = inside.iter().chain(slow).map(|value| value * value);
        let bound = self.dynamics.divergence_bound();
        !squares.chain(outside.iter().copied()).all(|value| value.abs() < bound)
    }

    /// Takes one step, to `alpha`.
    pub fn advance(&mut self, alpha: f64) -> Result<(), TheoryError> {
        let (units, teachers) = self.state.inside.dim();
        let middle = 0.5 * (self.alpha + alpha);
        let before = self.state.clone();
        let rule = self.learner.rule(&before, middle, self.size);
        let inside: Vec<f64> = before.inside.iter().copied().collect();
        let mut batch = self.kernels.empty_batch();
        let (mut pull, mut slow) = (vec![0.0; inside.len()], vec![0.0; before.slow.len()]);
        let [mut fields, mut kick, mut total, mut score] = [(); 4].map(|()| vec![0.0; units]);

        for Group { population, histories, seen } in &mut self.groups {
            let visits = population.visits_before(self.alpha)..population.visits_before(alpha);
            // Sorted by example, which joins repeats and walks through memory in order.
            let mut visits: Vec<u64> = visits
                .map(|visit| u64::from(population.visits[visit]) << 32 | visit as u64)
                .collect();
            visits.sort_unstable();
            for repeats in visits.chunk_by(|a, b| a >> 32 == b >> 32) {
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
                history.record(&total, &mut batch, &mut score);
                for (row, &u) in pull.chunks_exact_mut(teachers).zip(&total) {
                    add_scaled(row, u, z);
                }
                *seen = (*seen).max(example + 1);
            }
        }

        let share = |i, k| if self.learner.share_inputs(i, k) { self.size.recip() } else { 0.0 };
        for (i, row) in
            batch.feedback.iter_mut().enumerate().chain(batch.noise.iter_mut().enumerate())
        {
            row.iter_mut().zip((0..units).cycle()).for_each(|(sum, k)| *sum *= share(i, k));
        }
        let fade = (-self.learner.decay(middle) * (alpha - self.alpha)).exp();
        for ((i, n), entry) in self.state.inside.indexed_iter_mut() {
            *entry = fade * *entry + share(i, n) * pull[i * teachers + n];
        }
        add_scaled(&mut self.state.slow, self.size.recip(), &slow);
        self.kernels.advance(batch, fade);
        self.state.outside = self.kernels.outside();
        self.alpha = alpha;
        Ok(())
    }

    fn observe(&mut self, node: usize, most_probes: usize) -> Observation {
        let rule = self.learner.rule(&self.state, self.alpha, self.size);
        let inside: Vec<f64> = self.state.inside.iter().copied().collect();
        let (mut fields, mut fresh) = (vec![0.0; self.state.inside.nrows()], Vec::new());
        let (mut loss, mut fresh_loss, mut probes) = (0.0, 0.0, 0);
        for Group { population, histories, seen } in &mut self.groups {
            let mut random = population.probing_stream(node);
            let (count, offset) = (most_probes.min(*seen), random.random::<f64>());
            for probe in 0..count {
                let example = ((probe as f64 + offset) / count as f64 * *seen as f64) as usize;
                let example = example.min(*seen - 1);
                let (z, label) = population.example(example);
                let mut history = histories.of(example);
                fresh.clear();
                fresh.extend(normals(&mut random, fields.len()));
                project(&inside, z, &mut fields);
                history.add_gaussian_field(&self.kernels, &fresh, &mut fields);
                fresh_loss += rule.loss(&fields, label);
                history.add_echo(&self.kernels, &mut fields);
                loss += rule.loss(&fields, label);
            }
            probes += count;
        }
        let seen = self.groups.iter().map(|group| group.seen as f64 / group.population.examples);
        let length = self.state.squared_length().sqrt().max(f64::MIN_POSITIVE);
        Observation {
            row: self.learner.row(&self.state, self.alpha),
            directions: &self.state.inside / length,
            seen: seen.sum::<f64>() / self.groups.len() as f64,
            probes,
            loss: loss / probes.max(1) as f64,
            fresh_loss: fresh_loss / probes.max(1) as f64,
        }
    }
}
