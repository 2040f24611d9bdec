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

use ndarray::{Array1, Array2, ArrayView2, Axis, linalg::general_mat_mul};
use orderpar_model::two_layer::gaussian::{Cubature, Resolution, clamped_cholesky};
use orderpar_model::two_layer::{Activation, TwoLayer};

use crate::two_layer::averages::{Example, Examples};
use crate::two_layer::layout::Slot;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::{Frame, State};

/// So many increments are multiplied at once.
const BATCH: usize = 256;

pub struct Increments<'a> {
    examples: Examples<'a>,
    frame: Frame,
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
        let resolution = if is_middling && net.activation != Activation::Linear {
            Resolution::Coarse
        } else {
            Resolution::Fine
        };
        let is_noiseless = net.teacher.noise_std.is_zero();
        Self { examples: Examples::new(net, resolution), frame: Frame::new(net), is_noiseless }
    }

    /// About how many seconds [`Self::at`] takes for so many slots.
    pub fn cost(&self, slots: usize) -> f64 {
        let vectors = if self.is_noiseless { 1.0 } else { 3.0 };
        let each = slots as f64 * (4e-9 + 6e-11 * slots as f64);
        self.examples.cost() + self.examples.typical_count() * vectors * each
    }

    /// D, the covariance of f, and ⟨c⟩, for the given slots.
    pub fn at(&self, slots: &[Slot], state: &State, rates: &Rates) -> (Array2<f64>, Array1<f64>) {
        let (students, noise) = (state.w.len(), rates.noise_variance);
        let pivots = clamped_cholesky(&state.outside).into_diag();
        let ranks: Vec<f64> = (0..students).map(|i| self.frame.rank(i)).collect();
        let mut scatter =
            Scatter { sum: Array2::zeros((slots.len(), slots.len())), waiting: Vec::new() };
        let (mut mean, mut second_order) = (vec![0.0; slots.len()], vec![0.0; slots.len()]);
        let (mut terms, mut excess) = (vec![(0.0, 0.0); slots.len()], vec![0.0; students]);
        self.examples.for_each(state, |example| {
            let Example { probability, error, outside_normals, .. } = *example;
            for (i, excess) in excess.iter_mut().enumerate() {
                let own =
                    (0..students).filter(|&k| pivots[k] > 0.0 && self.frame.share_inputs(i, k));
                *excess = own.map(|k| outside_normals[k].powi(2) - 1.0).sum::<f64>() - ranks[i];
            }
            let square = error * error + noise;
            for (index, &slot) in slots.iter().enumerate() {
                let (linear, quadratic) = coefficients(slot, example, rates);
                terms[index] = (linear, quadratic);
                mean[index] += probability * (linear * error + quadratic * square);
                if let Slot::Outside(i, _) = slot {
                    second_order[index] += probability
                        * (quadratic * square * excess[i] - rates.decay * linear * error);
                }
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
        for (value, slot) in second_order.iter_mut().zip(slots) {
            if let Slot::Outside(..) = slot {
                *value += rates.decay * rates.decay * slot.get(state);
            }
        }
        let mean = Array1::from(mean).insert_axis(Axis(1));
        (scatter.sum - mean.dot(&mean.t()), second_order.into())
    }
}
