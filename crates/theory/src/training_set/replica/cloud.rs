//! The particles that carry the shape of the law of u at one node. Its mean and covariance are given,
//! so they are kept standardised.

use std::array::from_fn;

use rand::Rng;
use rand_distr::StandardNormal;

use crate::TheoryError;
use crate::small::Small;
use crate::training_set::description::FrozenRule;

pub struct Cloud<const K: usize> {
    /// Of mean zero and covariance I.
    shapes: Vec<[f64; K]>,
    /// The factor of Δ, and the step δ of each particle, when the rule was last applied.
    factor: Small<K>,
    steps: Vec<[f64; K]>,
}

/// Averages of the rule over a cloud.
pub struct Steps<const K: usize> {
    /// d, the mean of δ.
    pub mean: [f64; K],
    /// E, its covariance with u.
    pub covariance: Small<K>,
    /// Z, its mean square.
    pub square: Small<K>,
    /// The mean loss, if it was asked for.
    pub loss: f64,
}

/// What one step of time does to the particles.
pub struct Move<const K: usize> {
    /// I + Θ dt.
    pub drift: Small<K>,
    /// A factor of V dt.
    pub noise: Small<K>,
    /// The chance to be the example that is learnt.
    pub chance: f64,
}

fn add<const K: usize>(left: [f64; K], right: [f64; K]) -> [f64; K] {
    from_fn(|i| left[i] + right[i])
}

impl<const K: usize> Cloud<K> {
    /// So many normal particles, in pairs of opposite sign.
    pub fn normal(pairs: usize, random: &mut impl Rng) -> Self {
        let pair = |_| {
            let shape: [f64; K] = from_fn(|_| random.sample(StandardNormal));
            [shape, shape.map(|it| -it)]
        };
        Self::new((0..pairs).flat_map(pair).collect())
    }

    /// The fewest particles with exact moments up to the third.
    pub fn exact() -> Self {
        Self::new(
            Small::<K>::identity()
                .0
                .into_iter()
                .flat_map(|axis| [axis, axis.map(|it| -it)])
                .collect(),
        )
    }

    fn new(shapes: Vec<[f64; K]>) -> Self {
        let mut cloud = Self { steps: shapes.clone(), shapes, factor: Small::identity() };
        cloud.standardise();
        cloud
    }

    fn standardise(&mut self) {
        let share = (self.shapes.len() as f64).recip();
        let (mut sum, mut squares) = ([0.0; K], Small::ZERO);
        for shape in &self.shapes {
            (sum, squares) = (add(sum, *shape), squares + Small::outer(shape, shape));
        }
        let mean = sum.map(|it| it * share);
        let covariance = squares * share - Small::outer(&mean, &mean);
        let whiten = covariance.cholesky(1e-14 * covariance.trace() + 1e-300).lower_inverse();
        let centre = mean.map(|it| -it);
        self.shapes.iter_mut().for_each(|shape| *shape = whiten.apply(&add(*shape, centre)));
    }

    /// Applies `rule` to fields around `centre` with the Cholesky `factor` of Δ. Adds the mean steps of the
    /// slow parameters to `slow`.
    pub fn apply(
        &mut self,
        rule: &impl FrozenRule,
        (centre, factor): ([f64; K], Small<K>),
        (label, wants_loss): (f64, bool),
        slow: &mut [f64],
    ) -> Result<Steps<K>, TheoryError> {
        let (mut sum, mut products, mut squares, mut loss) =
            ([0.0; K], Small::ZERO, Small::ZERO, 0.0);
        let fields =
            Vec::from_iter(self.shapes.iter().map(|shape| add(centre, factor.apply(shape))));
        rule.kick_all((fields.as_flattened(), K), label, self.steps.as_flattened_mut(), slow)?;
        for ((shape, step), fields) in self.shapes.iter().zip(&self.steps).zip(&fields) {
            (sum, products, squares) = (
                add(sum, *step),
                products + Small::outer(step, shape),
                squares + Small::outer(step, step),
            );
            loss += if wants_loss { rule.loss(fields, label) } else { 0.0 };
        }
        let share = (self.shapes.len() as f64).recip();
        slow.iter_mut().for_each(|sum| *sum *= share);
        self.factor = factor;
        Ok(Steps {
            mean: sum.map(|it| it * share),
            covariance: products * factor.t() * share,
            square: squares * share,
            loss: loss * share,
        })
    }

    /// Moves the particles from where the rule was last applied.
    pub fn advance(&mut self, Move { drift, noise, chance }: Move<K>, random: &mut impl Rng) {
        let (count, drift) = (self.shapes.len(), drift * self.factor);
        for shape in &mut self.shapes {
            *shape =
                add(drift.apply(shape), noise.apply(&from_fn(|_| random.sample(StandardNormal))));
        }
        // As many jump as are due, which is less noisy than a draw for each.
        for _ in 0..(chance * count as f64 + random.random::<f64>()) as usize {
            let index = random.random_range(0..count);
            self.shapes[index] = add(self.shapes[index], self.steps[index]);
        }
        self.standardise();
    }
}
