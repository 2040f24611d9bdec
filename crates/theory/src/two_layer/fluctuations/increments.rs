//! What one example does beyond the drift.
//!
//! With d_i = −η_i δ_i, the exact step at finite N is
//!
//! ```text
//! A ← (1 − γ/N) A + d zᵀ/N
//! P ← (1 − γ/N)² P + (1 − γ/N)(d pᵀ + p dᵀ)/N + d dᵀ |ξ⊥|²/N²
//! ```
//!
//! where ξ⊥ is the input outside the teacher's span. Its squared length is N, less the dimension of
//! that span, plus the excess of the few components that also make up p.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::{Cubature, Resolution};

use crate::two_layer::averages::{Example, Examples};
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::optimisers::outside_terms;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

/// So many increments are multiplied at once.
const BATCH: usize = 256;

pub struct Increments<'a> {
    examples: Examples<'a>,

    is_noiseless: bool,
}

/// Σ x xᵀ over many vectors.
struct Scatter {
    sum: Array2<f64>,
    waiting: Vec<f64>,
}

impl Scatter {
    fn add(&mut self, vector: impl Iterator<Item = f64>) {
        self.waiting.extend(vector);
        if self.waiting.len() >= BATCH * self.sum.nrows() {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let shape = (self.waiting.len() / self.sum.nrows(), self.sum.nrows());
        let batch = ArrayView2::from_shape(shape, &self.waiting).expect("whole vectors were added");
        general_mat_mul(1.0, &batch.t(), &batch, 1.0, &mut self.sum);
        self.waiting.clear();
    }
}

/// The increment of a slot is `.0` · error + `.1` · error², apart from the decay.
fn coefficients(slot: Slot, example: &Example, rates: &Rates) -> (f64, f64) {
    let push = |i: usize| -rates.eta[i] * example.by_field[i];
    match slot {
        Slot::Inside(i, n) => (push(i) * example.inside[n], 0.0),
        Slot::Outside(i, k) => {
            (push(i) * example.outside[k] + push(k) * example.outside[i], push(i) * push(k))
        }
        Slot::Weight(i) => (-rates.eta_w[i] * example.by_weight[i], 0.0),
        Slot::Threshold(i) => (-rates.eta_theta[i] * example.by_field[i], 0.0),
    }
}

impl<'a> Increments<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        let is_middling =
            (3..=Cubature::NESTED_FIELDS + 1).contains(&(net.students() + net.teachers()));
        // Linear units need the tails, which a coarse rule cuts off.
        let resolution = if is_middling && !net.unit.is_linear() {
            Resolution::Coarse
        } else {
            Resolution::Fine
        };
        let is_noiseless = net.teacher.noise_std.is_zero();
        Self { examples: Examples::new(net, resolution), is_noiseless }
    }

    /// About how many seconds [`Self::covariance`] takes for so many slots.
    pub fn cost(&self, slots: usize) -> f64 {
        let vectors = if self.is_noiseless { 1.0 } else { 3.0 };
        let each = slots as f64 * (4e-9 + 6e-11 * slots as f64);
        self.examples.cost() + self.examples.typical_count() * vectors * each
    }

    /// D, the covariance of f, for the given slots.
    pub fn covariance(&self, slots: &[Slot], state: &State, rates: &Rates) -> Array2<f64> {
        let noise = rates.noise_variance;
        let mut scatter =
            Scatter { sum: Array2::zeros((slots.len(), slots.len())), waiting: Vec::new() };

        let (mut mean, mut terms) = (vec![0.0; slots.len()], vec![(0.0, 0.0); slots.len()]);
        self.examples.for_each(state, |example| {
            let Example { probability, error, .. } = *example;
            let square = error * error + noise;
            for (index, &slot) in slots.iter().enumerate() {
                let (linear, quadratic) = coefficients(slot, example, rates);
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
        scatter.sum - mean.dot(&mean.t())
    }
}

/// ⟨c⟩, the mean of the terms of order 1/N². Only P has any.
///
/// For the normals u behind p, ⟨φ (|u|² − K)⟩ is twice the derivative of ⟨φ⟩ as P is scaled. In a
/// tree, a unit's input holds only its own normal.
pub fn second_order(
    equations: &Equations,
    layout: &Layout,
    state: &State,
    rates: &Rates,
) -> Array1<f64> {
    const NUDGE: f64 = 1e-3;
    let basis = &equations.basis;
    let terms = |state: &State| {
        outside_terms(
            &equations.averages.at(state, rates.noise_variance, layout.pairs()),
            &rates.eta,
        )
    };
    let excess = |unit: usize| {
        let scaled = |factor: f64| {
            let mut state = state.clone();
            let own =
                state.outside.indexed_iter_mut().filter(|((k, _), _)| basis.share_inputs(unit, *k));
            own.for_each(|(_, entry)| *entry *= factor);
            terms(&state).1
        };
        (scaled(1.0 + NUDGE) - scaled(1.0 - NUDGE)) / NUDGE
    };
    let branch = |unit: usize| if basis.share_inputs(unit, 0) { 0 } else { unit };
    let excesses: Vec<_> =
        (0..state.w.len()).filter(|&unit| branch(unit) == unit).map(excess).collect();
    let (pull, kick) = terms(state);
    let decay = rates.decay * (pull + rates.decay * &state.outside);
    let term = |slot: &Slot| match *slot {
        Slot::Outside(i, k) => {
            excesses[branch(i)][[i, k]] - basis.rank(i) * kick[[i, k]] + decay[[i, k]]
        }
        _ => 0.0,
    };
    layout.slots().iter().map(term).collect()
}
