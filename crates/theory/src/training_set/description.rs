//! What the mean-field theory and the replica closure need to know of a model.

use ndarray::Array2;
use orderpar_math::work;
use rand::Rng;

use super::examples::Node;
use crate::TheoryError;

/// The macroscopic state. A fresh example has the fields x = A z + h, where z are its standard
/// normal components in the teacher's span and h is normal with the covariance P.
#[derive(Debug, Clone)]
pub struct Macrostate {
    /// A, K × M.
    pub inside: Array2<f64>,
    /// P, K × K.
    pub outside: Array2<f64>,
    /// The parameters that an example changes by order 1/N.
    pub slow: Vec<f64>,
}

impl Macrostate {
    /// The largest Q_ii.
    pub fn squared_length(&self) -> f64 {
        let units = self.inside.rows().into_iter().zip(self.outside.diag());
        units.map(|(row, outside)| row.dot(&row) + outside).fold(0.0, f64::max)
    }
}

/// A teacher, a student and a way to learn.
pub trait Description: Sync {
    /// The examples to probe for ε_t, over the visits.
    const PROBED: f64;

    /// The state from which learning starts.
    fn start(&self) -> Macrostate;

    /// The label of an example with the components `z` in the teacher's span.
    fn label(&self, z: &[f64], random: &mut impl Rng) -> f64;

    /// A quadrature over the examples.
    fn nodes(&self) -> Vec<Node>;

    /// Whether the step is affine in the student's fields.
    fn is_affine(&self) -> bool;

    /// A rough rate at which the parameters relax, where the steps' effect on u does not show it.
    fn fastest(&self, alpha: f64) -> f64;

    /// Whether two hidden units, of either network, see the same inputs.
    fn share_inputs(&self, first: usize, second: usize) -> bool;

    /// γ.
    fn decay(&self, alpha: f64) -> f64;

    /// The rule at `state`, in a run whose noise is that of N = `size`.
    fn rule(&self, state: &Macrostate, alpha: f64, size: f64) -> impl FrozenRule;

    /// The model's own recorded quantities, ε_g first.
    fn row(&self, state: &Macrostate, alpha: f64) -> Vec<f64>;

    /// The recorded quantities at α = 0, exactly as given.
    fn first_row(&self) -> Vec<f64>;

    /// Whether a [`FrozenRule::kick`] is piecewise linear, and so calls no function.
    fn is_piecewise_linear(&self) -> bool;

    /// The seconds of one unit's kick: a few products, or the evaluations of a value and a slope.
    fn kick_seconds(&self) -> f64 {
        if self.is_piecewise_linear() { 10.0 * work::PRODUCT } else { 3.0 * work::EVALUATION }
    }
}

/// A learning rule, frozen at one state.
pub trait FrozenRule {
    /// Writes the u of J_i ← J_i + u_i ξ/N, and adds N times the step of each slow parameter.
    fn kick(
        &self,
        fields: &[f64],
        label: f64,
        kick: &mut [f64],
        slow: &mut [f64],
    ) -> Result<(), TheoryError>;

    /// Does [`Self::kick`] for many sets of so many `units`' fields, one after another.
    fn kick_all(
        &self,
        (fields, units): (&[f64], usize),
        label: f64,
        kicks: &mut [f64],
        slow: &mut [f64],
    ) -> Result<(), TheoryError> {
        let mut pairs = fields.chunks_exact(units).zip(kicks.chunks_exact_mut(units));
        pairs.try_for_each(|(fields, kick)| self.kick(fields, label, kick, slow))
    }

    /// What ε_t is the mean of.
    fn loss(&self, fields: &[f64], label: f64) -> f64;

    /// The loss again, where the last field holds the independent normal term `spread · normal`.
    /// A rule that can average over that term gives a less noisy ε_t.
    fn probed_loss(&self, fields: &[f64], label: f64, _spread: f64, _normal: f64) -> f64 {
        self.loss(fields, label)
    }
}
