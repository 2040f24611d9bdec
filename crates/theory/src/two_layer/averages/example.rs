//! The general average: the rule, summed over the nodes of a cubature, for any unit and output.

use ndarray::Array2;
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::{Cubature, Resolution};

use super::Moments;
use crate::two_layer::rule::{Answer, clean_label};
use crate::two_layer::state::{Basis, State};

/// What a student makes of one input.
pub struct Example<'a> {
    pub probability: f64,
    /// z: the input's components in the teacher's span.
    pub inside: &'a [f64],
    /// p: the part of the students' fields that is independent of z.
    pub outside: &'a [f64],

    /// The student's output less the clean label.
    pub error: f64,
    /// ∂output/∂x_i.
    pub by_field: &'a [f64],
    /// ∂output/∂w_i.
    pub by_weight: &'a [f64],
}

/// The nodes of a cubature, as examples.
pub struct Examples<'a> {
    net: &'a TwoLayer,
    basis: Basis,
    cubature: Cubature,
    /// Whether the negative of an input changes the student in the same way.
    even: bool,
}

/// Adds `scale` · `left` `right`ᵀ.
fn add_outer(matrix: &mut Array2<f64>, scale: f64, left: &[f64], right: &[f64]) {
    let entries = matrix.as_slice_mut().expect("moments are stored by rows");
    for (row, factor) in entries.chunks_exact_mut(right.len()).zip(left) {
        row.iter_mut().zip(right).for_each(|(entry, value)| *entry += scale * factor * value);
    }
}

impl<'a> Examples<'a> {
    pub fn new(net: &'a TwoLayer, resolution: Resolution) -> Self {
        let cubature = Cubature::new(net.unit, net.students() + net.teachers(), resolution);
        let even = net.is_odd();
        Self { net, basis: Basis::new(net), cubature, even }
    }

    fn fields(&self) -> usize {
        self.net.students() + self.net.teachers()
    }

    pub fn typical_count(&self) -> f64 {
        self.cubature.typical_nodes(self.fields()) * if self.even { 0.5 } else { 1.0 }
    }

    /// About how many seconds one pass takes.
    pub fn cost(&self) -> f64 {
        let fields = self.fields() as f64;
        self.typical_count() * (5e-8 + 2e-8 * fields + 2e-9 * fields * fields)
    }

    pub(super) fn roughness(&self) -> f64 {
        match (self.net.unit.is_smooth(), self.fields()) {
            (false, ..=2) | (true, 3..=Cubature::NESTED_FIELDS) => 1e-8,
            (false, ..=Cubature::NESTED_FIELDS) | (true, 3..) => 1e-6,
            (false, _) => 1e-4,
            (true, _) => 1e-9,
        }
    }

    /// Visits each example. Where the sign of the input does not matter, only one sign comes up.
    pub fn for_each(&self, state: &State, mut visit: impl FnMut(&Example)) {
        let (net, teachers) = (self.net, self.net.teachers());
        let vectors = self.basis.vectors(state);
        let means = [net.teacher.theta.as_slice(), &state.theta].concat();
        let gain = net.output.gain(&net.teacher.v, &state.w);
        let outside_rows: Vec<Vec<f64>> = vectors
            .rows()
            .into_iter()
            .skip(teachers)
            .map(|row| row.to_vec().split_off(teachers))
            .collect();
        let [mut outside, mut by_field, mut by_weight] = [(); 3].map(|()| vec![0.0; state.w.len()]);
        self.cubature.for_each(&vectors, &means, gain, self.even, |node| {
            let (inside, outside_normals) = node.normals.split_at(teachers);
            let (teacher_values, values) = node.values.split_at(teachers);
            let answer = Answer::new(net, &state.w, values);
            for (i, &w) in state.w.iter().enumerate() {
                outside[i] = dot(&outside_rows[i], outside_normals);
                by_field[i] = answer.by_field(w, node.fields[teachers + i]);
                by_weight[i] = answer.by_weight(values[i]);
            }
            visit(&Example {
                probability: node.weight,
                inside,
                outside: &outside,
                error: answer.error(clean_label(net, teacher_values)),
                by_field: &by_field,
                by_weight: &by_weight,
            });
        });
    }

    pub(super) fn moments(&self, state: &State, noise_variance: f64) -> Moments {
        let mut moments = Moments::zeros(self.net.students(), self.net.teachers());
        self.for_each(state, |example| {
            let Example { probability, error, by_field, by_weight, .. } = *example;
            let (first, second) =
                (probability * error, probability * (error * error + noise_variance));
            add_outer(&mut moments.inside, first, by_field, example.inside);
            add_outer(&mut moments.outside, first, by_field, example.outside);
            add_outer(&mut moments.square, second, by_field, by_field);
            for i in 0..by_field.len() {
                moments.weight[i] += first * by_weight[i];
                moments.threshold[i] += if self.even { 0.0 } else { first * by_field[i] };
            }
        });
        moments
    }
}
