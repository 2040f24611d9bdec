//! Matches the hidden units of each run to those of a target.
//!
//! A network's output does not change when its units are permuted, nor, for an odd g, when J_i, w_i
//! and θ_i change sign together, nor, for an even one, when J_i and θ_i do. Runs that end in different labellings have a mean that is no
//! network at all.

use std::collections::HashMap;

use orderpar_math::linalg::dot;
use orderpar_model::Quantity;
use orderpar_model::two_layer::{Architecture, Plasticity, TwoLayer};

/// A relabelling counts as real when it removes this share of the target's squared size.
const REAL_GAIN: f64 = 0.1;

/// One signed permutation for each run.
#[derive(Debug, Clone)]
pub(crate) struct Alignment {
    recorded: Vec<Quantity>,
    column: HashMap<Quantity, usize>,
    students: usize,
    /// Whether w changes sign with its unit.
    flips_weights: bool,
    /// By run and new label: the old label, and whether the unit changes sign.
    sources: Vec<(u16, bool)>,
    relabelled: usize,
}

impl Alignment {
    /// Minimises the squared distance from each final R in `ends` to that of `target`.
    pub fn new<'a>(
        network: &TwoLayer,
        recorded: &[Quantity],
        target: &[f64],
        ends: impl Iterator<Item = &'a [f64]>,
    ) -> Self {
        let (recorded, students) = (recorded.to_vec(), network.students());
        let may_permute = network.architecture == Architecture::Full && students > 1;
        let flips_weights =
            network.unit.is_odd() && network.training.second_layer != Plasticity::Fixed;
        let may_flip = flips_weights || network.unit.is_even();
        let mut state = network.student.clone();
        state.read(&recorded, target);
        let target = state.r.clone();
        let size = dot(&target, &target);

        let (mut sources, mut relabelled) = (Vec::new(), 0);
        for end in ends {
            state.read(&recorded, end);
            // The squared distance falls by twice the sum of these.
            let overlap = |new: usize, old: usize| dot(target.row(new), state.r.row(old));
            let gain = |new: usize, old: usize| {
                if may_flip { overlap(new, old).abs() } else { overlap(new, old) }
            };
            let best = may_permute.then(|| best_assignment(students, gain)).flatten();
            let best = best.unwrap_or_else(|| (0..students).collect());
            let improvement: f64 =
                (0..students).map(|new| gain(new, best[new]) - overlap(new, new)).sum();
            relabelled += usize::from(2.0 * improvement > REAL_GAIN * size);
            sources.extend(
                (0..students)
                    .map(|new| (best[new] as u16, may_flip && overlap(new, best[new]) < 0.0)),
            );
        }
        let column = recorded.iter().copied().zip(0..).collect();
        Self { recorded, column, students, flips_weights, sources, relabelled }
    }

    pub fn share_relabelled(&self) -> f64 {
        (self.relabelled * self.students) as f64 / self.sources.len().max(1) as f64
    }

    /// Replaces `relabelled` by a recorded `row` of `run` in the new labels.
    pub fn relabel(&self, run: usize, row: &[f64], relabelled: &mut Vec<f64>) {
        relabelled.clear();
        relabelled.extend((0..self.recorded.len()).map(|column| self.value(run, row, column)));
    }

    /// One `column` of that row.
    pub fn value(&self, run: usize, row: &[f64], column: usize) -> f64 {
        let sources = &self.sources[run * self.students..];
        let (old, flipped) =
            (|unit: usize| usize::from(sources[unit].0), |unit: usize| sources[unit].1);
        let (source, is_negated) = match self.recorded[column] {
            Quantity::StudentOverlap(i, k) => (
                Quantity::StudentOverlap(old(i).min(old(k)), old(i).max(old(k))),
                flipped(i) != flipped(k),
            ),
            Quantity::TeacherOverlap(i, n) => (Quantity::TeacherOverlap(old(i), n), flipped(i)),
            Quantity::Weight(i) => (Quantity::Weight(old(i)), self.flips_weights && flipped(i)),
            Quantity::HeadWeight(head, i) => {
                (Quantity::HeadWeight(head, old(i)), self.flips_weights && flipped(i))
            }
            Quantity::Threshold(i) => (Quantity::Threshold(old(i)), flipped(i)),
            other => (other, false),
        };
        let value =
            row[if source == self.recorded[column] { column } else { self.column[&source] }];
        if is_negated { -value } else { value }
    }
}

/// The old label for each new one that gives the largest total gain; none for a diverged run.
fn best_assignment(units: usize, gain: impl Fn(usize, usize) -> f64) -> Option<Vec<usize>> {
    // Of equally good assignments, this prefers the one that moves the fewest units.
    let inertia = |new, old| if new == old { 1e-12 } else { 0.0 };
    let pairs = (0..units).flat_map(|new| (0..units).map(move |old| (new, old)));
    let costs: Vec<f64> = pairs.map(|(new, old)| -gain(new, old) - inertia(new, old)).collect();
    let is_finite = costs.iter().all(|cost| cost.is_finite());
    is_finite.then(|| lsap::solve(units, units, &costs, false).ok()).flatten().map(|(_, old)| old)
}

#[cfg(test)]
mod tests {

    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn the_assignment_is_the_best_of_all_permutations() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        for _ in 0..200 {
            let gains: [[f64; 4]; 4] = rng.random();
            let total = |order: &[usize]| (0..4).map(|new| gains[new][order[new]]).sum::<f64>();
            let orders =
                (0..256).map(|code: usize| [code % 4, code / 4 % 4, code / 16 % 4, code / 64]);
            let permutations = orders.filter(|order| (0..4).all(|unit| order.contains(&unit)));
            let best = permutations.map(|order| total(&order)).fold(0.0, f64::max);
            assert_eq!(total(&best_assignment(4, |new, old| gains[new][old]).unwrap()), best);
        }
    }

    #[test]
    fn a_permuted_and_flipped_student_is_restored() {
        let row = |keys: &str| {
            let text =
                format!("model = 'two-layer'\ntraining.second_layer = 'slow'\n[student]\n{keys}");
            let network = orderpar_config::from_toml(&text).unwrap().cases[0]
                .dynamics
                .two_layer()
                .unwrap()
                .clone();
            let mut row = Vec::new();
            network.student.record(&network.recorded(), |_| 0.25, &mut row);
            (network, row)
        };
        let (network, target) =
            row("R = [[0.9, 0.1], [0, 0.8], [0.1, 0.05]]\nw = [1, 2, 3]\ntheta = [4, 5, 6]\n\
                                     Q = [[1, 0.1, 0.2], [0.1, 2, 0.3], [0.2, 0.3, 3]]");
        let (_, end) =
            row("R = [[0.1, 0.05], [-0.9, -0.1], [0, 0.8]]\nw = [3, -1, 2]\ntheta = [6, -4, 5]\n\
                            Q = [[3, -0.2, 0.3], [-0.2, 1, -0.1], [0.3, -0.1, 2]]");
        let diverged = vec![f64::NAN; end.len()];
        let alignment = Alignment::new(
            &network,
            &network.recorded(),
            &target,
            [&target, &end, &diverged, &target].into_iter().map(Vec::as_slice),
        );
        let mut restored = Vec::new();
        alignment.relabel(1, &end, &mut restored);
        assert_eq!((restored, alignment.share_relabelled()), (target, 0.25));
    }
}
