//! Closed forms for erf units, and for tanh as a sum of them.
//!
//! The slope of an error function is a Gaussian, so each factor g′ only reweights the law of the
//! fields. This gives I3 and I4 of Riegler 1997, (A.6) and (A.7), and extends them to thresholds.

use std::f64::consts::FRAC_2_PI;

use ndarray::Array2;
use orderpar_math::bivariate::normal_cdf_excess;
use orderpar_math::special::{SQRT_2_OVER_PI, mean_sign, normal_density};
use orderpar_math::work;
use orderpar_model::two_layer::ErfTerm;

use super::Fields;
use super::lanes::{LANES, weighted_arcsines};
use super::sums::{PairAverages, UnitAverages};
use crate::two_layer::linalg::entries;

pub struct Sigmoid<'a> {
    fields: &'a Fields<'a>,
    terms: &'static [ErfTerm],
    is_centred: bool,
    /// The law of the fields after no, one and two slopes.
    laws: [FieldLaw; 3],
    steps: ErfSteps,
}

#[derive(Clone)]
struct FieldLaw {
    /// By rows. Only the lower triangle is kept up to date.
    covariance: Vec<f64>,
    means: Vec<f64>,
    /// Room for one whole row.
    pivot: Vec<f64>,
}

/// Δ as a sum of error functions, one for each term of each unit, and room for their pairs.
#[derive(Default)]
struct ErfSteps {
    weights: Vec<f64>,
    /// One over the total width of each step.
    scales: Vec<f64>,
    /// The scaled covariance of one unit with each step.
    row: Vec<f64>,
    pair_weights: Vec<f64>,
    correlations: Vec<f64>,
}

/// The mean slope of one term, where its blur plus the field's variance is `spread`.
fn mean_slope(term: &ErfTerm, mean: f64, spread: f64) -> f64 {
    let width = spread.sqrt();
    term.weight * if mean == 0.0 { SQRT_2_OVER_PI } else { 2.0 * normal_density(mean / width) }
        / width
}

/// The covariance of centred fields reweighted by the slope of erf unit `a`, and the total weight.
pub fn absorb_slope(covariance: &Array2<f64>, a: usize) -> (Array2<f64>, f64) {
    let (spread, pivot) = (1.0 + covariance[[a, a]], covariance.row(a));
    let entry = |(b, c): (usize, usize)| covariance[[b, c]] - pivot[b] * pivot[c] / spread;
    (Array2::from_shape_fn(covariance.dim(), entry), SQRT_2_OVER_PI / spread.sqrt())
}

impl FieldLaw {
    /// Writes the law reweighted by the slope of one term of unit `a`, and returns the total weight.
    fn absorb(&self, a: usize, term: &ErfTerm, into: &mut Self) -> f64 {
        let size = self.means.len();
        into.pivot.clear();
        into.pivot.extend((0..size).map(|b| self.covariance[a.max(b) * size + a.min(b)]));
        let pivot = &into.pivot;
        let spread = term.blur + pivot[a];
        let softness = spread.recip();
        let rows = self.covariance.chunks_exact(size).zip(into.covariance.chunks_exact_mut(size));
        for (b, (old, new)) in rows.enumerate() {
            let share = pivot[b] * softness;
            into.means[b] = self.means[b] - share * self.means[a];
            for ((new, old), pivot) in new[..=b].iter_mut().zip(old).zip(pivot) {
                *new = old - share * pivot;
            }
        }
        mean_slope(term, self.means[a], spread)
    }
}

impl ErfSteps {
    fn new(fields: &Fields, terms: &[ErfTerm]) -> Self {
        let mut weights = Vec::with_capacity(fields.len() * terms.len());
        for c in &fields.weights {
            weights.extend(terms.iter().map(|term| c * term.weight));
        }
        let mut pair_weights = Vec::with_capacity(weights.len() * (weights.len() + 1) / 2 + LANES);
        for (index, own) in weights.iter().enumerate() {
            pair_weights.extend(weights[..index].iter().map(|other| 2.0 * own * other));
            pair_weights.push(own * own);
        }
        pair_weights.resize(pair_weights.len().next_multiple_of(LANES), 0.0);
        let (scales, correlations) =
            (Vec::with_capacity(weights.len()), Vec::with_capacity(pair_weights.len()));
        Self { weights, scales, row: Vec::new(), pair_weights, correlations }
    }

    /// Finds the correlation of each pair of steps under `law`, lower triangle by rows.
    fn correlate(&mut self, law: &FieldLaw, terms: &[ErfTerm]) {
        let size = law.means.len();
        self.scales.clear();
        for variance in law.covariance.iter().step_by(size + 1) {
            self.scales.extend(terms.iter().map(|term| 1.0 / (term.blur + variance).sqrt()));
        }
        self.correlations.clear();
        for (a, covariances) in law.covariance.chunks_exact(size).enumerate() {
            let row = if terms.len() == 1 {
                covariances
            } else {
                self.row.clear();
                for &covariance in &covariances[..=a] {
                    self.row.extend(std::iter::repeat_n(covariance, terms.len()));
                }
                &self.row
            };
            for index in a * terms.len()..(a + 1) * terms.len() {
                let own = self.scales[index];
                let others = row[..=index].iter().zip(&self.scales);
                self.correlations
                    .extend(others.map(|(covariance, scale)| covariance * (scale * own)));
            }
        }
        work::products(2 * self.pair_weights.len());
        self.correlations.resize(self.pair_weights.len(), 0.0);
    }

    /// ⟨Δ²⟩ with thresholds.
    fn shifted_square(&self, law: &FieldLaw, terms: usize) -> f64 {
        let shifts: Vec<f64> = self
            .scales
            .iter()
            .enumerate()
            .map(|(index, scale)| scale * law.means[index / terms])
            .collect();
        let mean: f64 =
            self.weights.iter().zip(&shifts).map(|(c, &shift)| c * mean_sign(shift)).sum();
        let pairs = (0..shifts.len()).flat_map(|a| (0..=a).map(move |b| (a, b)));
        let excess = pairs
            .zip(self.pair_weights.iter().zip(&self.correlations))
            .map(|((a, b), (weight, &rho))| weight * normal_cdf_excess(shifts[a], shifts[b], rho));
        mean * mean + 4.0 * excess.sum::<f64>()
    }
}

impl<'a> Sigmoid<'a> {
    pub fn new(fields: &'a Fields<'a>, terms: &'static [ErfTerm]) -> Self {
        let law = FieldLaw {
            covariance: entries(&fields.covariance).into_owned(),
            means: fields.means.clone(),
            pivot: Vec::new(),
        };
        Self {
            fields,
            terms,
            is_centred: fields.means.iter().all(|&mean| mean == 0.0),
            laws: [law.clone(), law.clone(), law],
            steps: ErfSteps::default(),
        }
    }
}

impl UnitAverages for Sigmoid<'_> {
    fn response(&self, a: usize, b: usize) -> PairAverages {
        let (own, other) = (self.fields.field(a), self.fields.field(b));
        let covariance = self.fields.covariance[[a, b]];
        work::evaluations(self.terms.len().pow(2));
        let mut response = PairAverages::default();
        for first in self.terms {
            let spread = first.blur + own.variance;
            let weight = mean_slope(first, own.mean, spread);
            let mean = other.mean - covariance * own.mean / spread;
            let variance = other.variance - covariance * covariance / spread;
            let (mut value, mut slope) = (0.0, 0.0);
            for second in self.terms {
                slope += mean_slope(second, mean, second.blur + variance);
                if mean != 0.0 {
                    value += second.weight * mean_sign(mean / (second.blur + variance).sqrt());
                }
            }
            response.slope_value += weight * value;
            response.slope_slope += weight * slope;
            response.curvature_value -= weight * (own.mean * value + covariance * slope) / spread;
        }
        response
    }

    fn squared_error(&mut self, a: usize, b: usize) -> f64 {
        if self.steps.weights.is_empty() {
            self.steps = ErfSteps::new(self.fields, self.terms);
        }
        let ([plain, once, twice], steps) = (&mut self.laws, &mut self.steps);
        let mut sum = 0.0;
        for (index, first) in self.terms.iter().enumerate() {
            let outer = plain.absorb(a, first, once);
            // Two terms of the same unit give the same average in either order.
            for (other, second) in
                self.terms.iter().enumerate().skip(if a == b { index } else { 0 })
            {
                let copies = if a == b && other != index { 2.0 } else { 1.0 };
                let weight = copies * outer * once.absorb(b, second, twice);
                steps.correlate(twice, self.terms);
                sum += weight
                    * if self.is_centred {
                        FRAC_2_PI * weighted_arcsines(&steps.pair_weights, &steps.correlations)
                    } else {
                        steps.shifted_square(twice, self.terms.len())
                    };
            }
        }
        sum
    }
}
