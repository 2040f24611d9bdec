//! What one example does beyond the drift.
//!
//! With d_i = −η_i δ_i, and V ← ΛV + E Σ d ξᵀ/N as in `optimisers::gradient`, an example adds f/N:
//!
//! ```text
//! A: E d zᵀ        P: E d pᵀ + p dᵀEᵀ + E d dᵀEᵀ |ξ⊥|²/N
//! ```
//!
//! Here p are the fields of the residuals as the step leaves them on average, and ξ⊥ is the input
//! outside the teacher's span. Its squared length is N, less the dimension of that span, plus the
//! excess of the few components that also make up p.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::{Cubature, Resolution};

use crate::two_layer::averages::{Example, Examples, Moments};
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::optimisers::Step;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

/// So many increments are multiplied at once.
const AT_ONCE: usize = 256;

pub struct Increments<'a> {
    pub net: &'a TwoLayer,
    examples: Examples<'a>,
}

/// Σ x xᵀ over many vectors.
struct Scatter {
    sum: Array2<f64>,
    waiting: Vec<f64>,
}

impl Scatter {
    fn add(&mut self, vector: impl Iterator<Item = f64>) {
        self.waiting.extend(vector);
        if self.waiting.len() >= AT_ONCE * self.sum.nrows() {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let shape = (self.waiting.len() / self.sum.nrows(), self.sum.nrows());
        let rows = ArrayView2::from_shape(shape, &self.waiting).expect("whole vectors were added");
        general_mat_mul(1.0, &rows.t(), &rows, 1.0, &mut self.sum);
        self.waiting.clear();
    }
}

impl<'a> Increments<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        let is_middling =
            (3..=Cubature::NESTED_FIELDS + 1).contains(&(net.students() + net.teachers()));
        // Polynomials need the tails, which a coarse rule cuts off.
        let is_coarse = is_middling && net.unit.degree().is_none();
        let resolution = if is_coarse { Resolution::Coarse } else { Resolution::Fine };
        Self { net, examples: Examples::new(net, 2, resolution) }
    }

    /// About how many seconds [`Self::covariance`] takes for so many slots.
    pub fn cost(&self, slots: usize) -> f64 {
        let vectors = if self.net.teacher.noise_std.is_zero() { 1.0 } else { 3.0 };
        let each = slots as f64 * (4e-9 + 6e-11 * slots as f64);
        self.examples.cost() + self.examples.typical_count() * vectors * each
    }

    /// D, N times the covariance of a step over its length in α, for the given slots. The rows of
    /// `residuals` give p from independent normals, of which the first make the students' own fields.
    pub fn covariance(
        &self,
        slots: &[Slot],
        state: &State,
        (rates, step): (&Rates, &Step),
        residuals: &Array2<f64>,
    ) -> Array2<f64> {
        let (rows, units) = (residuals.nrows(), state.w.len());
        let mut scatter =
            Scatter { sum: Array2::zeros((slots.len(), slots.len())), waiting: Vec::new() };
        let (mut mean, mut terms) = (vec![0.0; slots.len()], vec![(0.0, 0.0); slots.len()]);
        let (mut pushes, mut fields) = (vec![0.0; rows], vec![0.0; rows]);
        let (residual_rows, mut kicks) = (
            Vec::from_iter(residuals.outer_iter().map(|row| row.to_vec())),
            Array2::zeros((rows, rows)),
        );
        self.examples.for_each(state, rates.noise, |example| {
            let Example { probability, error, noise_variance: noise, .. } = *example;
            let square = error * error + noise;
            for row in 0..rows {
                let (unit, gain) = step.source(row);
                pushes[row] = -gain * rates.eta[unit] * example.by_field[unit];
                fields[row] = dot(&residual_rows[row], example.outside);
            }
            for (index, &slot) in slots.iter().enumerate() {
                // The increment is `linear` · error + `quadratic` · error².
                let (linear, quadratic) = match slot {
                    Slot::Inside(a, n) => (pushes[a] * example.inside[n], 0.0),
                    Slot::Outside(a, b) => {
                        kicks[[a, b]] += probability * square * pushes[a] * pushes[b];
                        (pushes[a] * fields[b] + pushes[b] * fields[a], pushes[a] * pushes[b])
                    }
                    Slot::Weight(i) => (-rates.eta_w[i] * example.by_weight[i], 0.0),
                    Slot::Threshold(i) => (-rates.eta_theta[i] * example.by_field[i], 0.0),
                };
                terms[index] = (linear, quadratic);
                mean[index] += probability * (linear * error + quadratic * square);
            }
            // The Hermite components of f in the label noise, which are uncorrelated.
            let root = probability.sqrt();
            scatter.add(terms.iter().map(|(a, b)| root * (a * error + b * square)));
            if noise > 0.0 {
                scatter.add(terms.iter().map(|(a, b)| root * noise.sqrt() * (a + 2.0 * b * error)));
                scatter.add(terms.iter().map(|(_, b)| root * std::f64::consts::SQRT_2 * noise * b));
            }
        });
        scatter.flush();
        let mean = Array1::from(mean).insert_axis(Axis(1));
        // The pushes also meet what they do not depend on: the rest of the momenta, and each other's
        // inputs within a batch.
        let kicks = Array2::from_shape_fn((rows, rows), |(a, b)| kicks[[a.min(b), a.max(b)]]);
        let rest = residuals.slice(s![.., units..]);
        let others = rest.dot(&rest.t()) + 0.5 * step.pace.time * &kicks;
        let meetings = |(first, second): (usize, usize)| match (slots[first], slots[second]) {
            (Slot::Outside(a, b), Slot::Outside(c, d)) => {
                let orders = [[a, c, b, d], [a, d, b, c], [b, c, a, d], [b, d, a, c]];
                orders.iter().map(|&[a, c, b, d]| kicks[[a, c]] * others[[b, d]]).sum()
            }
            _ => 0.0,
        };
        Array2::from_shape_fn(scatter.sum.dim(), meetings) + scatter.sum - mean.dot(&mean.t())
    }
}

/// N times the mean of what the length of ξ⊥ adds to the drift, given the `moments` at `state`. Only P
/// has any. With batches it also returns the GGᵀ/N that the curve takes from P.
///
/// For the normals u behind p, ⟨φ (|u|² − K)⟩ is twice the derivative of ⟨φ⟩ as P is scaled. In a
/// tree, a unit's input holds only its own normal.
pub fn excess(
    equations: &Equations,
    layout: &Layout,
    (state, moments): (&State, &Moments),
    (rates, step): (&Rates, &Step),
) -> Array1<f64> {
    const NUDGE: f64 = 1e-3;
    let (basis, units) = (&equations.basis, state.w.len());
    let of_branch = |unit: usize| {
        let scaled = |factor: f64| {
            let mut state = state.clone();
            let own =
                state.outside.indexed_iter_mut().filter(|((k, _), _)| basis.share_inputs(unit, *k));
            own.for_each(|(_, entry)| *entry *= factor);
            equations.averages.at(&state, rates.noise, layout.pairs()).square
        };
        let mut squares = (scaled(1.0 + NUDGE) - scaled(1.0 - NUDGE)) / NUDGE
            - basis.rank(unit) * &moments.square;
        if equations.net.training.batch > 1 {
            squares += &moments.inside.dot(&moments.inside.t());
        }
        step.spread(&squares, &rates.eta)
    };
    let branch = |row: usize| if basis.share_inputs(row, 0) { 0 } else { row };
    let excesses: Vec<_> = (0..units).filter(|&unit| branch(unit) == unit).map(of_branch).collect();
    let term = |slot: &Slot| {
        if let Slot::Outside(a, b) = *slot { excesses[branch(a)][[a, b]] } else { 0.0 }
    };
    layout.slots().iter().map(term).collect()
}
