//! What a run of a two-layer network records.

use super::{Architecture, TwoLayer};
use crate::Quantity;

impl TwoLayer {
    /// ε_g, ε_p unless it follows from that, the error on each task and that of the average, the upper triangle of Q, R, w
    /// and, if there are thresholds, θ. Any overlaps by block come last. A tree has only the diagonals of Q and R.
    pub fn recorded(&self) -> Vec<Quantity> {
        let (students, teachers) = (self.students(), self.teachers());
        let wired = |&(i, j): &(usize, usize)| self.architecture == Architecture::Full || i == j;
        let is_named = |pair: &(usize, usize)| {
            pair.0 == pair.1
                || self.named_overlaps.as_ref().is_none_or(|named| named.contains(pair))
        };
        let q = (0..students)
            .flat_map(|i| (i..students).map(move |k| (i, k)))
            .filter(wired)
            .filter(is_named);
        let r = (0..students).flat_map(|i| (0..teachers).map(move |n| (i, n))).filter(wired);
        let thresholds = if self.has_thresholds() { students } else { 0 };
        let weight = |index: usize| match self.sources.have_separate_heads() {
            true => Quantity::HeadWeight(index / students, index % students),
            false => Quantity::Weight(index),
        };
        let blocks = 0..if self.records_blocks { self.spectrum.blocks().len() } else { 0 };
        let of_block = |b| {
            let among_students =
                q.clone().map(move |(i, k)| Quantity::BlockStudentOverlap(i, k, b));
            among_students
                .chain(r.clone().map(move |(i, n)| Quantity::BlockTeacherOverlap(i, n, b)))
        };
        let by_block = Vec::from_iter(blocks.flat_map(of_block));
        std::iter::once(Quantity::EpsG)
            .chain(self.records_prediction_error().then_some(Quantity::EpsP))
            .chain((0..self.sources.tasks().len()).map(Quantity::TaskError))
            .chain(self.average.iter().map(|_| Quantity::EpsAvg))
            .chain(q.map(|(i, k)| Quantity::StudentOverlap(i, k)))
            .chain(r.map(|(i, n)| Quantity::TeacherOverlap(i, n)))
            .chain((0..self.student.w.len()).map(weight))
            .chain((0..thresholds).map(Quantity::Threshold))
            .chain(by_block)
            .collect()
    }

    /// Whether ε_p, the error against the noisy labels, takes an average of its own.
    pub fn records_prediction_error(&self) -> bool {
        self.teacher.has_flips() || (self.teacher.has_noise() && self.error.quadratic().is_none())
    }

    /// ε_p where it does not: ε_g + σ²/2 for the square loss.
    pub fn prediction_error(&self, eps_g: f64, alpha: f64) -> f64 {
        let (form, noise) = (self.error.quadratic(), self.teacher.noise_std.at(alpha));
        eps_g + form.map_or(0.0, |form| 0.5 * form.squares * noise * noise)
    }
}
