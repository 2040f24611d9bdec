//! Sample examples, the order of their visits, and all the random numbers that a run needs.
//!
//! None of it depends on the time step, so runs with different steps share their noise.

use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

use crate::Random;
use crate::training_set::description::Description;

/// Examples are numbered in the order of their first visits, and those never visited are left out.
pub struct Population {
    /// The visits in a unit of α, which is the N whose noise a run has.
    pub size: f64,
    /// All the examples, visited or not.
    pub examples: f64,
    /// The example of each visit.
    pub visits: Vec<u32>,
    /// The number of visits to each example.
    pub counts: Vec<u32>,
    /// Where between two visits α = 0 lies.
    phase: f64,
    /// K standard normals for each visit.
    normals: Vec<f64>,
    /// The M components in the teacher's span and the label, for each example.
    contents: Vec<f64>,
    students: usize,
    teachers: usize,
    seed: u64,
}

/// `count` standard normals.
pub fn normals(random: &mut impl Rng, count: usize) -> impl Iterator<Item = f64> {
    random.sample_iter(StandardNormal).take(count)
}

impl Population {
    /// About `size` visits for each unit of α up to `end`.
    pub fn draw(
        description: &impl Description,
        ratio: f64,
        size: f64,
        end: f64,
        seed: u64,
    ) -> Self {
        let (students, teachers) = description.start().inside.dim();
        let mut random = Random::seed_from_u64(seed);
        let examples = (ratio * size).ceil().min(f64::MAX);
        let mut population = Self {
            size: if examples < 1e15 { examples / ratio } else { size },
            examples,
            visits: Vec::new(),
            counts: Vec::new(),
            phase: random.random(),
            normals: Vec::new(),
            contents: Vec::new(),
            students,
            teachers,
            seed,
        };
        for _ in 0..population.visits_before(end) {
            let Self { visits, counts, contents, .. } = &mut population;
            let example = ((random.random::<f64>() * examples) as usize).min(counts.len());
            if example == counts.len() {
                counts.push(0);
                contents.extend(normals(&mut random, teachers));
                contents
                    .push(description.label(&contents[contents.len() - teachers..], &mut random));
            }
            counts[example] += 1;
            visits.push(example as u32);
            population.normals.extend(normals(&mut random, students));
        }
        population
    }

    pub fn visits_before(&self, alpha: f64) -> usize {
        (alpha * self.size + self.phase) as usize
    }

    /// An example's components in the teacher's span, and its label.
    #[inline]
    pub fn example(&self, example: usize) -> (&[f64], f64) {
        let content = &self.contents[example * (self.teachers + 1)..][..=self.teachers];
        (&content[..self.teachers], content[self.teachers])
    }

    #[inline]
    pub fn normals(&self, visit: usize) -> &[f64] {
        &self.normals[visit * self.students..][..self.students]
    }

    /// A stream for measurements at one node, independent of the visits.
    pub fn probing_stream(&self, node: usize) -> impl Rng + use<> {
        Random::seed_from_u64(self.seed ^ ((node as u64 + 1) << 32))
    }
}
