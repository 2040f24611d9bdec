//! The general average: the rule, summed over the nodes of a cubature, for any unit, target and loss.

use ndarray::{Array2, s};
use orderpar_math::lanes::Response;
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::gaussian::{Cubature, Part, Resolution};
use orderpar_model::two_layer::{LabelledCubature, Noise, NoiseLevels, NonFinite, Rule, TwoLayer};

use super::Moments;
use crate::parallel;
use crate::two_layer::evaluator::{Demand, Evaluator};
use crate::two_layer::linalg::right_divide;
use crate::two_layer::state::{Basis, State};

/// What a student makes of one input and label.
pub struct Example<'a> {
    pub probability: f64,
    /// z: the input's components in the teacher's span.
    pub inside: &'a [f64],
    /// u: its components along the students' residuals, in the basis of their Cholesky factor.
    pub outside: &'a [f64],
    pub demand: Demand<'a>,
    /// The variance of the Gaussian noise that is still to be added to the demand's error.
    pub noise_variance: f64,
}

/// The nodes of a cubature, as examples.
pub struct Examples {
    pub basis: Basis,
    nodes: LabelledCubature,
    rule: Rule,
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
        let noise = if net.training.quadratic().is_some() { Noise::Flips } else { Noise::All };
        let nodes = LabelledCubature::new(net, (&net.training.loss, noise), degree, resolution);
        Self { basis: Basis::new(net), nodes, rule: Rule::new(net) }
    }

    pub fn cubature(&self) -> &Cubature {
        self.nodes.cubature()
    }

    /// The formula that is to blame, if the moments at `state` are not finite.
    pub fn fault(&self, state: &State, noise: NoiseLevels) -> Option<NonFinite> {
        self.nodes.fault(&self.basis.vectors(state), (&state.w, &state.theta), noise, true)
    }

    /// Visits each example of one `part`. Where the sign of the input does not matter, only one sign may come up.
    pub fn for_each(
        &self,
        part: Part,
        state: &State,
        noise: NoiseLevels,
        mut visit: impl FnMut(&Example),
    ) {
        let (net, teachers, students) =
            (self.nodes.net(), self.nodes.net().teachers(), state.w.len());
        let noise_variance = net.training.quadratic().map_or(0.0, |_| noise.std * noise.std);
        let (mut evaluator, vectors) = (Evaluator::new(&self.rule, net), self.basis.vectors(state));
        self.nodes.for_each(part, &vectors, (&state.w, &state.theta), noise, |labelled| {
            let node = labelled.node;
            let response = |i: usize| Response {
                value: node.values[teachers + i],
                slope: node
                    .slopes
                    .get(teachers + i)
                    .copied()
                    .unwrap_or_else(|| net.unit.slope(node.fields[teachers + i])),
            };
            visit(&Example {
                probability: labelled.probability,
                inside: &node.normals[..teachers],
                outside: &node.normals[teachers..teachers + students],
                demand: evaluator.demand_from((0, labelled.label), state.scalars(), response),
                noise_variance,
            });
        });
    }

    /// The sums over one `part`, with u in place of p.
    fn sums(&self, part: Part, state: &State, noise: NoiseLevels) -> Moments {
        let mut moments = Moments::zeros(self.nodes.net().students(), self.nodes.net().teachers());
        self.for_each(part, state, noise, |example| {
            let Example { probability, noise_variance, .. } = *example;
            let Demand { error, by_field, by_weight, .. } = example.demand;
            let (first, second) =
                (probability * error, probability * (error * error + noise_variance));
            add_outer(&mut moments.inside, first, by_field, example.inside);
            add_outer(&mut moments.outside, first, by_field, example.outside);
            add_outer(&mut moments.square, second, by_field, by_field);
            for i in 0..by_field.len() {
                moments.weight[i] += first * by_weight[i];
                moments.threshold[i] +=
                    if self.nodes.is_even() { 0.0 } else { first * by_field[i] };
            }
        });
        moments
    }

    pub(super) fn moments(&self, state: &State, noise: NoiseLevels) -> Moments {
        let parts = self.cubature().parts();
        let sums =
            parallel::map_if_costly(parts.len(), |index| self.sums(parts[index], state, noise));
        let mut moments = Moments::sum(sums);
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
