//! The general average: the rule, summed over the nodes of a cubature, for any unit, target and loss.

use ndarray::{Array2, s};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::gaussian::{Cubature, Resolution};
use orderpar_model::two_layer::{LabelledCubature, NoiseLevels, NonFinite, TwoLayer};

use super::Moments;
use crate::two_layer::linalg::right_divide;
use crate::two_layer::rule::Answer;
use crate::two_layer::state::{Basis, State};

/// What a student makes of one input and label.
pub struct Example<'a> {
    pub probability: f64,
    /// z: the input's components in the teacher's span.
    pub inside: &'a [f64],
    /// u: its components along the students' residuals, in the basis of their Cholesky factor.
    pub outside: &'a [f64],
    /// ∂loss/∂output.
    pub error: f64,
    /// The variance of the Gaussian noise that is still to be added to `error`.
    pub noise_variance: f64,
    /// ∂output/∂x_i, or what feedback makes of it.
    pub by_field: &'a [f64],
    /// ∂output/∂w_i.
    pub by_weight: &'a [f64],
}

/// The nodes of a cubature, as examples.
pub struct Examples {
    pub basis: Basis,
    rule: LabelledCubature,
}

/// Adds `scale` · `left` `right`ᵀ.
fn add_outer(matrix: &mut Array2<f64>, scale: f64, left: &[f64], right: &[f64]) {
    let entries = matrix.as_slice_mut().expect("moments are stored by rows");
    for (row, factor) in entries.chunks_exact_mut(right.len()).zip(left) {
        row.iter_mut().zip(right).for_each(|(entry, value)| *entry += scale * factor * value);
    }
}

impl Examples {
    /// For the moments or, with a `power` of two, for the products of two such terms.
    pub fn new(net: &TwoLayer, power: u32, resolution: Resolution) -> Self {
        // A push has the degree of the loss less one, and a moment has a push and a normal or two pushes.
        let degree = |loss: u32, _| power * loss.max((2 * loss).saturating_sub(2));
        let rule = LabelledCubature::new(net, (&net.training.loss, true), degree, resolution);
        Self { basis: Basis::new(net), rule }
    }

    pub fn cubature(&self) -> &Cubature {
        self.rule.cubature()
    }

    pub fn typical_count(&self) -> f64 {
        let signs = if self.rule.net().teacher.has_flips() { 2.0 } else { 1.0 };
        self.cubature().typical_nodes() * signs * if self.rule.is_even() { 0.5 } else { 1.0 }
    }

    /// About how many seconds one pass takes.
    pub fn cost(&self) -> f64 {
        let fields = (self.rule.net().students() + self.rule.net().teachers()) as f64;
        self.typical_count() * (5e-8 + 2e-8 * fields + 2e-9 * fields * fields)
    }

    /// The formula that is to blame, if the moments at `state` are not finite.
    pub fn fault(&self, state: &State, noise: NoiseLevels) -> Option<NonFinite> {
        self.rule.fault(&self.basis.vectors(state), (&state.w, &state.theta), noise, true)
    }

    /// Visits each example. Where the sign of the input does not matter, only one sign may come up.
    pub fn for_each(&self, state: &State, noise: NoiseLevels, mut visit: impl FnMut(&Example)) {
        let (net, teachers, students) =
            (self.rule.net(), self.rule.net().teachers(), state.w.len());
        let noise_variance = net.training.loss.quadratic().map_or(0.0, |_| noise.std * noise.std);
        let back = net.training.backward_weights(&state.w);
        let [mut by_field, mut by_weight] = [(); 2].map(|()| vec![0.0; students]);
        self.rule.for_each(
            &self.basis.vectors(state),
            (&state.w, &state.theta),
            noise,
            |labelled| {
                let (node, answer) = (labelled.node, Answer::of_output(net, labelled.output));
                for (i, &w) in back.iter().enumerate() {
                    by_field[i] = answer.by_field(w, node.fields[teachers + i]);
                    by_weight[i] = answer.by_weight(node.values[teachers + i]);
                }
                visit(&Example {
                    probability: labelled.probability,
                    inside: &node.normals[..teachers],
                    outside: &node.normals[teachers..teachers + students],
                    error: answer.error(labelled.label),
                    noise_variance,
                    by_field: &by_field,
                    by_weight: &by_weight,
                });
            },
        );
    }

    pub(super) fn moments(&self, state: &State, noise: NoiseLevels) -> Moments {
        let mut moments = Moments::zeros(self.rule.net().students(), self.rule.net().teachers());
        self.for_each(state, noise, |example| {
            let Example { probability, error, noise_variance, by_field, by_weight, .. } = *example;
            let (first, second) =
                (probability * error, probability * (error * error + noise_variance));
            add_outer(&mut moments.inside, first, by_field, example.inside);
            add_outer(&mut moments.outside, first, by_field, example.outside);
            add_outer(&mut moments.square, second, by_field, by_field);
            for i in 0..by_field.len() {
                moments.weight[i] += first * by_weight[i];
                moments.threshold[i] += if self.rule.is_even() { 0.0 } else { first * by_field[i] };
            }
        });
        // A momentum's own length must not clip its coordinates, as differences step beyond P ≥ 0.
        let mut overlaps = state.outside.clone();
        overlaps.diag_mut().slice_mut(s![state.w.len()..]).fill(f64::MAX);
        let residuals = clamped_cholesky(&overlaps);
        let units = state.w.len();
        moments.response =
            right_divide(moments.outside.clone(), residuals.slice(s![..units, ..units]));
        moments.outside = moments.outside.dot(&residuals.slice(s![.., ..state.w.len()]).t());
        moments
    }
}
