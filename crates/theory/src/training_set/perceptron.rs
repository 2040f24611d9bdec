//! The perceptron as a [`Description`]. Its one slow parameter is the disagreement rate E.

use ndarray::array;
use orderpar_math::special::normal_cdf;
use orderpar_model::perceptron;
use orderpar_model::perceptron::{Knowledge, Modulation, Perceptron};
use rand::Rng;
use rand_distr::StandardNormal;

use super::description::{Description, FrozenRule, Macrostate};
use super::examples::{Node, half_normal};
use crate::TheoryError;
use crate::training_set::formulas::perceptron_state;

pub struct Single<'a>(pub &'a Perceptron);

struct FrozenPerceptron<'a> {
    modulation: Modulation<'a>,
    /// 1/√Q, and zero at J = 0.
    inverse_length: f64,
    estimator_rate: f64,
    disagreement: f64,
}

fn knowledge(state: &Macrostate, alpha: f64) -> Knowledge {
    let geometry = perceptron_state(alpha, state.inside[[0, 0]], state.outside[[0, 0]].max(0.0));
    Knowledge { disagreement: state.slow[0].max(0.0), ..geometry }
}

impl Single<'_> {
    fn state(&self, q: f64, r: f64) -> Macrostate {
        let slow = vec![self.0.initial_disagreement()];
        Macrostate { inside: array![[r]], outside: array![[(q - r * r).max(0.0)]], slow }
    }
}

impl Description for Single<'_> {
    // Errors on the training set soon become rare.
    const PROBED: f64 = 1.5;

    fn start(&self) -> Macrostate {
        // From ρ ≤ 0 the oracle's first steps are so long that they wipe out the start.
        if self.0.is_oracle() && self.0.r <= 0.0 {
            self.state(0.0, 0.0)
        } else {
            self.state(self.0.q, self.0.r)
        }
    }

    fn label(&self, z: &[f64], random: &mut impl Rng) -> f64 {
        let overlap = self.0.weight_overlap.at(0.0);
        let noise: f64 = random.sample(StandardNormal);
        let sign = (overlap * z[0] + (1.0 - overlap * overlap).sqrt() * noise).signum();
        if random.random::<f64>() < self.0.flip_probability.at(0.0) { -sign } else { sign }
    }

    /// An example and its negative, with the other label, teach the same.
    fn nodes(&self) -> Vec<Node> {
        let (overlap, flip) = (self.0.weight_overlap.at(0.0), self.0.flip_probability.at(0.0));
        let labelled = |(z, weight): (f64, f64)| {
            let right = flip
                + (1.0 - 2.0 * flip) * normal_cdf(overlap * z / (1.0 - overlap * overlap).sqrt());
            [(1.0, right), (-1.0, 1.0 - right)].map(|(label, chance)| Node {
                inside: vec![z],
                label,
                weight: weight * chance,
            })
        };
        half_normal().flat_map(labelled).filter(|node| node.weight > 0.0).collect()
    }

    fn is_affine(&self) -> bool {
        matches!(self.0.rule, perceptron::PerceptronRule::Hebb(_))
    }

    fn fastest(&self, alpha: f64) -> f64 {
        // A schedule may change the steps as much as α changes.
        self.0.estimator_rate(alpha).max(3.0 / (1.0 + alpha))
    }

    fn share_inputs(&self, _: usize, _: usize) -> bool {
        true
    }

    fn decay(&self, alpha: f64) -> f64 {
        self.0.weight_decay.at(alpha)
    }

    fn rule(&self, state: &Macrostate, alpha: f64, size: f64) -> impl FrozenRule {
        let known = knowledge(state, alpha);

        FrozenPerceptron {
            modulation: self.0.modulation(&known, size.sqrt().recip()),
            inverse_length: if known.q > 0.0 { known.q.sqrt().recip() } else { 0.0 },
            estimator_rate: self.0.estimator_rate(alpha),
            disagreement: state.slow[0],
        }
    }

    fn row(&self, state: &Macrostate, alpha: f64) -> Vec<f64> {
        let mut row = Vec::new();
        self.0.record(&knowledge(state, alpha), &mut row);
        row
    }

    fn first_row(&self) -> Vec<f64> {
        self.row(&self.state(self.0.q, self.0.r), 0.0)
    }

    fn is_piecewise_linear(&self) -> bool {
        !matches!(
            self.0.rule,
            perceptron::PerceptronRule::Optimal(_) | perceptron::PerceptronRule::Custom(_)
        )
    }
}

impl FrozenRule for FrozenPerceptron<'_> {
    #[inline]
    fn kick(
        &self,
        fields: &[f64],
        label: f64,
        kick: &mut [f64],
        slow: &mut [f64],
    ) -> Result<(), TheoryError> {
        kick[0] = label * self.modulation.at(label * fields[0] * self.inverse_length)?;
        slow[0] += self.estimator_rate * (self.loss(fields, label) - self.disagreement);
        Ok(())
    }

    /// A field of zero counts as half an error.
    #[inline]
    fn loss(&self, fields: &[f64], label: f64) -> f64 {
        if fields[0] == 0.0 { 0.5 } else { f64::from(label * fields[0] < 0.0) }
    }

    #[inline]
    fn probed_loss(&self, fields: &[f64], label: f64, spread: f64, normal: f64) -> f64 {
        if spread > 0.0 {
            normal_cdf(label * (normal - fields[0] / spread))
        } else {
            self.loss(fields, label)
        }
    }
}
