//! Closed forms for erf units, and for tanh as a sum of them.
//!
//! The slope of an error function is a Gaussian, so each factor g′ only reweights the law of the
//! fields. This gives I3 and I4 of Riegler 1997, (A.6) and (A.7), and extends them to thresholds.

use std::f64::consts::FRAC_2_PI;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use ndarray::Array2;
use orderpar_math::bivariate::normal_cdf_excesses;
use orderpar_math::lanes::{self, Pack, room_in};
use orderpar_math::special::{SQRT_2_OVER_PI, mean_sign, normal_density};
use orderpar_math::work;
use orderpar_model::two_layer::ErfTerm;

use super::Fields;
use super::lanes::{LANES, asin};
use super::sums::{PairAverages, UnitAverages};
use crate::parallel;
use crate::two_layer::linalg::entries;

pub struct Sigmoid<'a> {
    fields: &'a Fields<'a>,
    terms: &'static [ErfTerm],
    is_centred: bool,
}

/// The slopes of two terms, whose product is one part of g′_a g′_b.
#[derive(Clone, Copy)]
struct SlopePair {
    /// The place of the pair of units, and how often this part occurs in it.
    place: usize,
    copies: f64,
    units: [usize; 2],
    terms: [&'static ErfTerm; 2],
}

/// One error function of Δ, under the law that two slopes leave.
#[derive(Clone, Copy)]
struct Step<V> {
    field: usize,
    weight: f64,
    /// One over its total width.
    scale: V,
    /// The covariance of two fields loses the products of these.
    lost: [V; 2],
    /// Its mean, times the scale.
    shift: V,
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

impl<'a> Sigmoid<'a> {
    pub fn new(fields: &'a Fields<'a>, terms: &'static [ErfTerm]) -> Self {
        Self { fields, terms, is_centred: fields.means.iter().all(|&mean| mean == 0.0) }
    }

    /// The mean of Δ² times each of a few `pairs` of slopes, which take a lane each.
    #[inline(always)]
    fn in_lanes<S: Simd>(&self, simd: S, pairs: &[SlopePair]) -> [f64; LANES] {
        let (Fields { means, weights, .. }, size) = (self.fields, self.fields.len());
        let covariance = entries(&self.fields.covariance);
        let pairs: [SlopePair; LANES] =
            std::array::from_fn(|lane| pairs[lane.min(pairs.len() - 1)]);
        macro_rules! each {
            ($pair:ident => $value:expr) => {{
                let mut values = [0.0; LANES];
                for (value, $pair) in values.iter_mut().zip(&pairs) {
                    *value = $value;
                }
                f64x8::load_array(simd, values)
            }};
        }
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));

        // A slope acts as a measurement of zero on its field, with its blur as the noise. These are Kalman's updates.
        let first =
            one / each!(it => it.terms[0].blur + covariance[it.units[0] * (size + 1)]).sqrt();
        let shared = each!(it => covariance[it.units[0] * size + it.units[1]]) * first;
        let second = one
            / (each!(it => it.terms[1].blur + covariance[it.units[1] * (size + 1)])
                - shared * shared)
                .sqrt();
        let first_surprise = each!(it => means[it.units[0]]) * first;
        let second_surprise = (each!(it => means[it.units[1]]) - shared * first_surprise) * second;

        let (mut few, mut many) = (
            [Step { field: 0, weight: 0.0, scale: zero, lost: [zero; 2], shift: zero }; 8],
            Vec::new(),
        );
        let steps = room_in(&mut few, &mut many, size * self.terms.len());
        for (field, steps) in steps.chunks_exact_mut(self.terms.len()).enumerate() {
            let row = &covariance[field * size..][..size];
            let to_first = each!(it => row[it.units[0]]) * first;
            let to_second = (each!(it => row[it.units[1]]) - shared * to_first) * second;
            let variance = -(to_first * to_first + to_second * to_second) + row[field];
            let mean = -(to_first * first_surprise + to_second * second_surprise) + means[field];
            for (step, term) in steps.iter_mut().zip(self.terms) {
                let (weight, scale) =
                    (weights[field] * term.weight, one / (variance + term.blur).sqrt());
                *step =
                    Step { field, weight, scale, lost: [to_first, to_second], shift: mean * scale };
            }
        }

        let (mut mean, mut scatter) = (zero, zero);
        for (index, own) in steps.iter().enumerate() {
            for (place, other) in steps[..=index].iter().enumerate() {
                let lost = own.lost[0] * other.lost[0] + own.lost[1] * other.lost[1];
                let rho = (-lost + covariance[own.field * size + other.field])
                    * (own.scale * other.scale);
                let signs = if self.is_centred {
                    asin(rho) * FRAC_2_PI
                } else {
                    normal_cdf_excesses(Pack([own.shift]), Pack([other.shift]), Pack([rho])).0[0]
                        * 4.0
                };
                scatter +=
                    signs * (own.weight * other.weight * if place < index { 2.0 } else { 1.0 });
            }
            if !self.is_centred {
                mean += lanes::mean_sign(Pack([own.shift])).value.0[0] * own.weight;
            }
        }
        work::products(LANES * steps.len() * (steps.len() + 4) / 2);
        let surprise =
            (first_surprise * first_surprise + second_surprise * second_surprise).min(1400.0);
        let likelihood = lanes::exp(-0.5, Pack([surprise])).0[0] * first * second;
        *((mean * mean + scatter)
            * likelihood
            * each!(it => FRAC_2_PI * it.copies * it.terms[0].weight * it.terms[1].weight))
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
            if self.is_centred {
                let of_term = |second: &ErfTerm| {
                    second.weight
                        / (spread * (second.blur + other.variance) - covariance * covariance).sqrt()
                };
                let slopes = FRAC_2_PI * first.weight * self.terms.iter().map(of_term).sum::<f64>();
                response.slope_slope += slopes;
                response.curvature_value -= slopes * covariance / spread;
                continue;
            }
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

    fn squared_errors(&self, pairs: &[[usize; 2]]) -> Vec<f64> {
        let mut parts = Vec::with_capacity(pairs.len() * self.terms.len().pow(2));
        for (place, &units @ [a, b]) in pairs.iter().enumerate() {
            for (index, first) in self.terms.iter().enumerate() {
                // Two terms of the same unit give the same average in either order.
                for (other, second) in
                    self.terms.iter().enumerate().skip(if a == b { index } else { 0 })
                {
                    let copies = if a == b && other != index { 2.0 } else { 1.0 };
                    parts.push(SlopePair { place, copies, units, terms: [first, second] });
                }
            }
        }
        let of_group = |group: usize| dispatch!(Level::new(), simd => self.in_lanes(simd, &parts[group * LANES..]));
        let mut sums = vec![0.0; pairs.len()];
        for (part, mean) in parts
            .iter()
            .zip(parallel::map_if_costly(parts.len().div_ceil(LANES), of_group).as_flattened())
        {
            sums[part.place] += mean;
        }
        sums
    }
}
