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
//! Each block of a spectrum gains the same, from its own part of the input.

use std::collections::BTreeMap;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::gaussian::{Cubature, Resolution};
use orderpar_model::two_layer::{Stage, TwoLayer};

use super::inputs::Inputs;
use crate::two_layer::averages::{Example, Examples, Moments, add_outer};
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::optimisers::Step;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};
use crate::two_layer::white::{PerSource, Whitened};

/// So many increments are multiplied at once.
const AT_ONCE: usize = 256;

pub struct Increments<'a> {
    pub net: &'a TwoLayer,
    pub basis: Basis,
    examples: PerSource<'a, Examples>,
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
        let basis = Basis::new(net);
        Self {
            net,
            examples: PerSource::new(net, &basis, move |white| Examples::new(white, 2, resolution)),
            basis,
        }
    }

    /// About how many seconds [`Self::covariance`] takes for so many slots.
    pub fn cost(&self, slots: usize) -> f64 {
        let vectors = if self.net.teacher.noise_std.is_zero() { 1.0 } else { 3.0 };
        let each = slots as f64 * (4e-9 + 6e-11 * slots as f64);
        let examples = self.examples.first();
        self.net.sources.count() as f64
            * (examples.cost() + examples.typical_count() * vectors * each)
    }

    /// D, N times the covariance of a step over its length in α, for the given slots.
    /// `residuals` are those of [`Inputs::new`].
    pub fn covariance(
        &self,
        slots: &[Slot],
        state: &State,
        (rates, step): (&Rates, &Step),
        residuals: &[Array2<f64>],
    ) -> Array2<f64> {
        let (net, basis, rows, units) = (self.net, &self.basis, state.rows(), state.units());
        let whitened = Whitened::new(net, basis, state, rates.alpha, Stage::Training);
        let (examples, variances) = (self.examples.of(&whitened), &whitened.variances);
        let white = examples[0].basis.vectors(&whitened.student(0));
        let mut inputs = Inputs::new(basis, state, variances, &white, residuals);
        let products = Vec::from_iter(slots.iter().map(|&slot| inputs.products(slot)));
        let regression = Vec::from_iter(inputs.regression.outer_iter().map(|row| row.to_vec()));
        let lengths = Vec::from_iter(
            (0..state.outside.nrows()).map(|row| basis.block_of(row).share * variances[row / rows]),
        );

        let mut scatter =
            Scatter { sum: Array2::zeros((slots.len(), slots.len())), waiting: Vec::new() };
        let (mut mean, mut terms) = (vec![0.0; slots.len()], vec![(0.0, 0.0); slots.len()]);
        let (mut pushes, mut parts, mut kicks) =
            (vec![0.0; rows], vec![0.0; regression.len()], Array2::zeros((rows, rows)));
        for (source, chance) in
            net.sources.chances(rates.alpha).into_iter().enumerate().filter(|it| it.1 > 0.0)
        {
            let (means, head) =
                (inputs.means(whitened.centre(source)), net.sources.head(source) * units);
            examples[source].for_each(&whitened.student(source), rates.noise, |example| {
                let Example { error, noise_variance: noise, inside, outside, .. } = *example;
                let (probability, square) = (chance * example.probability, error * error + noise);
                for (row, push) in pushes.iter_mut().enumerate() {
                    let (unit, gain) = step.source(row);
                    *push = -gain * rates.eta[unit] * example.by_field[unit];
                }
                add_outer(&mut kicks, probability * square, &pushes, &pushes);
                for ((part, weights), mean) in parts.iter_mut().zip(&regression).zip(&means) {
                    *part = mean + dot(weights, inside.iter().chain(outside));
                }
                for (index, (&slot, products)) in slots.iter().zip(&products).enumerate() {
                    // The increment is `linear` · error + `quadratic` · error².
                    let pushed =
                        products.iter().map(|&(vector, part)| pushes[vector] * parts[part]).sum();
                    let (linear, quadratic) = match slot {
                        Slot::Inside(..) => (pushed, 0.0),
                        Slot::Outside(row, other) => {
                            (pushed, lengths[row] * pushes[products[0].0] * pushes[other])
                        }
                        Slot::Weight(i) if (head..head + units).contains(&i) => {
                            (-rates.eta_w[i - head] * example.by_weight[i - head], 0.0)
                        }
                        Slot::Weight(_) => (0.0, 0.0),
                        Slot::Threshold(i) => (-rates.eta_theta[i] * example.by_field[i], 0.0),
                    };
                    terms[index] = (linear, quadratic);
                    mean[index] += probability * (linear * error + quadratic * square);
                }
                // The Hermite components of f in the label noise, which are uncorrelated.
                let root = probability.sqrt();
                scatter.add(terms.iter().map(|(a, b)| root * (a * error + b * square)));
                if noise > 0.0 {
                    scatter.add(
                        terms.iter().map(|(a, b)| root * noise.sqrt() * (a + 2.0 * b * error)),
                    );
                    scatter.add(
                        terms.iter().map(|(_, b)| root * std::f64::consts::SQRT_2 * noise * b),
                    );
                }
            });
        }
        scatter.flush();
        let mean = Array1::from(mean).insert_axis(Axis(1));

        // The pushes also meet what they do not depend on: the rest of the input, and each other's
        // inputs within a batch.
        for (block, variance) in variances.iter().enumerate() {
            inputs
                .widen(block, &(0.5 * step.pace.time * lengths[block * rows] * variance * &kicks));
        }
        let meetings = |(first, second): (usize, usize)| {
            let with_second = |&(a, j): &(usize, usize)| {
                products[second]
                    .iter()
                    .map(|&(b, l)| kicks[[a, b]] * inputs.rest[[j, l]])
                    .sum::<f64>()
            };
            products[first].iter().map(with_second).sum::<f64>()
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
    (state, moments): (&State, &[Moments]),
    (rates, step): (&Rates, &Step),
) -> Result<Array1<f64>, Refusal> {
    const NUDGE: f64 = 1e-3;
    let (basis, rows) = (&equations.basis, state.rows());
    // The first of the rows that see the same inputs.
    let branch = |row: usize| if basis.share_inputs(row, 0) { row - row % rows } else { row };
    let of_branch = |first: usize| {
        let own = &moments[first / rows];
        let scaled = |factor: f64| {
            let mut state = state.clone();
            let entries =
                state.outside.indexed_iter_mut().filter(|((row, _), _)| branch(*row) == first);
            entries.for_each(|(_, entry)| *entry *= factor);
            Ok(equations.moments(&state, rates, layout.pairs())?.swap_remove(first / rows).square)
        };
        let slope = (scaled(1.0 + NUDGE)? - scaled(1.0 - NUDGE)?) / NUDGE;
        let mut squares = (slope - basis.rank(first) * &own.square) / basis.block_of(first).share;
        if equations.net.training.batch > 1 {
            squares += &own.inside.dot(&own.inside.t());
        }
        Ok((first, step.spread(&squares, &rates.eta)))
    };
    let firsts = (0..state.outside.nrows()).filter(|&row| branch(row) == row);
    let excesses = firsts.map(of_branch).collect::<Result<BTreeMap<_, _>, Refusal>>()?;
    let term = |slot: &Slot| {
        if let Slot::Outside(a, b) = *slot { excesses[&branch(a)][[a % rows, b]] } else { 0.0 }
    };
    Ok(layout.slots().iter().map(term).collect())
}
