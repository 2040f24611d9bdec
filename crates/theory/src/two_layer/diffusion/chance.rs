//! What is random apart from the examples: the start, and the steps of a teacher that drifts.

use ndarray::{Array2, Axis, s};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::OrderParameters;
use rand::Rng;
use rand_distr::{ChiSquared, StandardNormal};

use crate::Random;
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::state::{Basis, State};

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// A student whose `size` components are independent, with the mean lengths of `student`. A is then
/// normal, and P a Wishart matrix in each block, drawn by Bartlett's decomposition.
pub fn random_start(
    basis: &Basis,
    student: &OrderParameters,
    size: f64,
    random: &mut Random,
) -> State {
    let mut state = basis.state(student);
    let (rows, units) = (state.rows(), state.units());
    let spreads = student.q.diag().mapv(|length| (length / size).sqrt());
    for ((row, n), entry) in state.inside.indexed_iter_mut() {
        let spread = spreads.get(row % rows).filter(|_| basis.reaches(row, n));
        *entry = spread.map_or(0.0, |spread| spread * normal(random));
    }
    for (block, mut outside) in state.outside.axis_chunks_iter_mut(Axis(0), rows).enumerate() {
        let freedom = |unit: usize| {
            let earlier = (0..unit).filter(|&other| basis.share_inputs(unit, other)).count();
            basis.blocks[block].share * size - basis.rank(block * rows + unit) - earlier as f64
        };
        let factor = Array2::from_shape_fn((units, units), |(i, k)| {
            let law =
                ChiSquared::new(freedom(k)).ok().filter(|_| k <= i && basis.share_inputs(i, k));
            law.map_or(0.0, |law| {
                spreads[i] * if i == k { random.sample(law).sqrt() } else { normal(random) }
            })
        });
        outside.slice_mut(s![..units, ..units]).assign(&factor.dot(&factor.t()));
    }
    state
}

/// Turns each of the teacher's axes towards a random direction of its block. A loses the share `lost`,
/// and gains the students' components along that direction, of covariance `variance` · P/s. Q stays.
pub fn turn_teacher(
    basis: &Basis,
    state: &mut State,
    (lost, variance): (f64, f64),
    random: &mut Random,
) {
    let rows = state.rows();
    let insides = state.inside.axis_chunks_iter_mut(Axis(0), rows);
    let outsides = state.outside.axis_chunks_iter_mut(Axis(0), rows);
    for (block, (mut inside, mut outside)) in insides.zip(outsides).enumerate() {
        let spread = (variance / basis.blocks[block].share).sqrt();
        let directions = Array2::from_shape_fn(inside.dim(), |(_, n)| {
            if basis.reaches(block * rows, n) { spread * normal(random) } else { 0.0 }
        });
        let change = clamped_cholesky(&outside).dot(&directions) - lost * &inside;
        outside -= &plus_transpose(&change.dot(&(0.5 * &change + &inside).t()));
        inside += &change;
    }
}
