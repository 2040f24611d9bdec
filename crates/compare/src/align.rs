//! Matches the hidden units of each run to those of a target.
//!
//! A network's output does not change when its units are permuted, nor, for an odd g, when J_i, w_i
//! and θ_i change sign together, nor, for an even one, when J_i and θ_i do. Runs that end in different labellings have a mean that is no
//! network at all.

use std::collections::HashMap;

use ndarray::Array2;
use orderpar_math::linalg::dot;
use orderpar_model::Quantity;
use orderpar_model::two_layer::{Architecture, Plasticity, TwoLayer};

/// A relabelling is real when it moves R by this share of its squared size. A smaller one only sorts the
/// fluctuations of units that are alike, which would bias their means.
const REAL_MOVE: f64 = 0.2;

/// The size of R counts as at least that of units with this cosine to a teacher.
const CHANCE_COSINE: f64 = 0.5;

/// Exchanging units whose overlaps only fluctuate moves R by 2 Q ΣT/N for each, in the mean square. So many
/// times that is reached with a chance of 1e-4.
const BEYOND_FLUCTUATIONS: f64 = 10.0;

/// One signed permutation for each run.
#[derive(Debug, Clone)]
pub(crate) struct Alignment {
    recorded: Vec<Quantity>,
    column: HashMap<Quantity, usize>,
    students: usize,
    /// By run and new label.
    sources: Vec<Source>,
    /// Likewise for the w of one head, or for the scalars of a typed model.
    weights: Vec<Source>,
    relabelled: usize,
}

/// A student unit's old label, and whether it changes sign.
type Source = (u16, bool);

/// The sources that bring the overlaps `r` nearest to `target`, among those that leave the fixed w and θ
/// as they are.
fn best_sources(network: &TwoLayer, target: &Array2<f64>, r: &Array2<f64>) -> Vec<Source> {
    let (students, training, start) = (network.students(), &network.training, &network.student);
    let (is_odd, is_even) = (network.unit.is_odd(), network.unit.is_even());
    let is_symmetry = |new: usize, old: usize, sign: f64| {
        if let Some(rule) = &network.typed {
            return training.eta[new] == training.eta[old] && rule.may_exchange(new, old, sign);
        }
        let keeps = |layer: &Plasticity, values: &[f64], sign: f64| {
            *layer != Plasticity::Fixed
                || values.chunks(students).all(|it| it[new] == sign * it[old])
        };
        (sign > 0.0 || is_odd || is_even)
            && (new == old || network.architecture == Architecture::Full)
            && keeps(&training.second_layer, &start.w, if is_odd { sign } else { 1.0 })
            && keeps(&training.thresholds, &start.theta, sign)
    };
    // The squared distance falls by twice the sum of these gains.
    let best_sign = |new: usize, old: usize| {
        let overlap = dot(target.row(new), r.row(old));
        let signs = [-1.0, 1.0].into_iter().filter(|&sign| is_symmetry(new, old, sign));
        signs.map(|sign| (sign * overlap + 0.0, sign < 0.0)).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let size = dot(target, target).sqrt() * dot(r, r).sqrt();
    let gain = |new, old| best_sign(new, old).map_or(-4.0, |it| it.0 / size);
    let best = best_assignment(students, gain).unwrap_or_else(|| (0..students).collect());
    let source = |(new, old)| (old as u16, best_sign(new, old).is_some_and(|it| it.1));
    best.into_iter().enumerate().map(source).collect()
}

/// The sources of the weights that go with those of the `units`, unless a typed model has none.
fn weight_sources(network: &TwoLayer, units: &[Source]) -> Option<Vec<Source>> {
    let Some(rule) = &network.typed else {
        return Some(
            units
                .iter()
                .map(|&(old, is_flipped)| (old, is_flipped && network.unit.is_odd()))
                .collect(),
        );
    };
    let teachers = network.teachers();
    let images =
        units.iter().map(|it| (teachers + usize::from(it.0), if it.1 { -1.0 } else { 1.0 }));
    let scalars = rule.symmetry(&Vec::from_iter((0..teachers).map(|n| (n, 1.0)).chain(images)))?;
    Some(scalars.into_iter().map(|(old, sign)| (old as u16, sign < 0.0)).collect())
}

fn relabelled_overlaps(r: &Array2<f64>, sources: &[Source]) -> Array2<f64> {
    Array2::from_shape_fn(r.dim(), |(new, n)| {
        let (old, is_flipped) = sources[new];
        r[[usize::from(old), n]] * if is_flipped { -1.0 } else { 1.0 }
    })
}

/// A target in which student i goes with teacher i. The overlaps of one `run` settle what that leaves
/// open, such as the order of spare units.
pub(crate) fn in_order_of_teacher(network: &TwoLayer, run: &Array2<f64>) -> Array2<f64> {
    let diagonal = Array2::from_shape_fn(run.dim(), |(i, n)| {
        // A fixed w of the other sign than v needs an odd unit that points the other way.
        let is_opposed = network.typed.is_none()
            && network.unit.is_odd()
            && network.training.second_layer == Plasticity::Fixed
            && network.student.w[i] * network.teacher.v[n] < 0.0;
        f64::from(i == n) * if is_opposed { -1.0 } else { 1.0 }
    });
    let sorted = relabelled_overlaps(run, &best_sources(network, &diagonal, run));
    let size = dot(run, run).sqrt().max(f64::MIN_POSITIVE);
    diagonal + sorted * (0.5 / size)
}

/// A target for runs whose `limit` keeps a symmetry. The limit tells the units apart for as long as a `run`
/// follows it, and the teacher's order counts by as much as the run has left it.
pub(crate) fn past_a_symmetry(
    network: &TwoLayer,
    limit: &Array2<f64>,
    run: &Array2<f64>,
) -> Array2<f64> {
    let departure = relabelled_overlaps(run, &best_sources(network, limit, run)) - limit;
    let order = in_order_of_teacher(network, run);
    limit + (dot(&departure, &departure) / dot(&order, &order)).sqrt() * order
}

impl Alignment {
    /// Minimises the squared distance from the R in each recorded row of `ends` to `target`.
    pub fn new<'a>(
        (network, size): (&TwoLayer, usize),
        recorded: &[Quantity],
        target: &Array2<f64>,
        ends: impl Iterator<Item = &'a [f64]>,
    ) -> Self {
        let (recorded, students) = (recorded.to_vec(), network.students());
        let mut state = network.student.clone();
        let (mut sources, mut weights, mut relabelled) = (Vec::new(), Vec::new(), 0);
        // At any N, half the move of units that have specialised is real.
        let t = network.teacher.t.diag();
        let noise_per_length =
            t.sum() * (2.0 * BEYOND_FLUCTUATIONS / size as f64).min(1.0 / t.len() as f64);
        for end in ends {
            state.read(&recorded, end);
            let best = best_sources(network, target, &state.r);
            let moved = relabelled_overlaps(&state.r, &best) - &state.r;
            // Overlaps that are still those of chance tell nothing of the order.
            let chance = CHANCE_COSINE.powi(2)
                * state.q.diag().sum()
                * network.teacher.t.diag().mean().unwrap_or(0.0);
            let is_moved = |&unit: &usize| best[unit] != (unit as u16, false);
            let lengths: f64 =
                (0..students).filter(is_moved).map(|unit| state.q[[unit, unit]]).sum();
            let fluctuation = lengths * noise_per_length;
            if dot(&moved, &moved)
                > fluctuation.max(REAL_MOVE * dot(&state.r, &state.r).max(chance))
                && let Some(own) = weight_sources(network, &best)
            {
                relabelled += 1;
                sources.extend(best);
                weights.extend(own);
            } else {
                sources.extend((0..students as u16).map(|unit| (unit, false)));
                weights.extend((0..network.weights_per_head()).map(|index| (index as u16, false)));
            }
        }
        let column = recorded.iter().copied().zip(0..).collect();
        Self { recorded, column, students, weights, sources, relabelled }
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
        let weight = |index: usize| {
            let (old, is_flipped) = self.weights
                [run * (self.weights.len() * self.students / self.sources.len()) + index];
            (usize::from(old), is_flipped)
        };
        let (source, is_negated) = match self.recorded[column] {
            Quantity::StudentOverlap(i, k) => (
                Quantity::StudentOverlap(old(i).min(old(k)), old(i).max(old(k))),
                flipped(i) != flipped(k),
            ),
            Quantity::TeacherOverlap(i, n) => (Quantity::TeacherOverlap(old(i), n), flipped(i)),
            Quantity::BlockStudentOverlap(i, k, block) => (
                Quantity::BlockStudentOverlap(old(i).min(old(k)), old(i).max(old(k)), block),
                flipped(i) != flipped(k),
            ),
            Quantity::BlockTeacherOverlap(i, n, block) => {
                (Quantity::BlockTeacherOverlap(old(i), n, block), flipped(i))
            }
            Quantity::Weight(i) => (Quantity::Weight(weight(i).0), weight(i).1),
            Quantity::HeadWeight(head, i) => (Quantity::HeadWeight(head, weight(i).0), weight(i).1),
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
            let text = format!(
                "model = 'two-layer'\ntraining = {{ second_layer = 'slow', thresholds = 'slow' }}\n[student]\n{keys}"
            );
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
            (&network, 1000),
            &network.recorded(),
            &network.student.r,
            [&target, &end, &diverged, &target].into_iter().map(Vec::as_slice),
        );
        let mut restored = Vec::new();
        alignment.relabel(1, &end, &mut restored);
        assert_eq!((restored, alignment.share_relabelled()), (target, 0.25));
    }
}
