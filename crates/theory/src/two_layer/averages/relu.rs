//! Averages for ReLU units.

use ndarray::Array2;
use orderpar_math::bivariate::normal_quadrant;
use orderpar_math::legendre::gauss_legendre;
use orderpar_math::special::{normal_cdf, normal_density};
use orderpar_math::work;
use orderpar_model::two_layer::Unit;
use orderpar_model::two_layer::gaussian::{Field, Resolution, mean_product, mean_value};

use super::plane::Plane;
use super::sums::{PairAverages, UnitAverages};
use super::wedge::Wedge;
use super::{Fields, orthants};
use crate::parallel;

/// So many standard deviations from its kink, a unit is always on or always off.
const CERTAIN: f64 = 40.0;
/// Where integrals over a standard normal end.
const REACH: f64 = 6.5;

/// The least share of the mean squares of its terms that ⟨Δ²⟩ may be, for [`orthants`] to give it to 1e-6.
const LEAST_UNCANCELLED: f64 = 1e-3;
/// The pairs that share the room for their planes.
const PAIRS_AT_ONCE: usize = 8;

pub struct Relu<'a> {
    fields: &'a Fields<'a>,
    vectors: Array2<f64>,
    resolution: Resolution,
}

/// The standard deviation of a field, and its mean in those units.
fn standardise(field: Field) -> (f64, f64) {
    let spread = field.variance.max(0.0).sqrt();
    let is_dead = spread == 0.0 && field.mean == 0.0;
    (spread, if is_dead { -CERTAIN } else { (field.mean / spread).clamp(-CERTAIN, CERTAIN) })
}

impl<'a> Relu<'a> {
    pub fn new(fields: &'a Fields<'a>, vectors: Array2<f64>, resolution: Resolution) -> Self {
        Self { fields, vectors, resolution }
    }

    /// The averages of the `pairs`, each as an integral over its plane, whose panels under thresholds have so many `nodes`.
    /// The error is relative, however small Δ is.
    pub fn over_planes(&self, pairs: &[[usize; 2]], nodes: usize) -> Vec<f64> {
        let panel = self.is_shifted().then(|| gauss_legendre(nodes));
        let groups = Vec::from_iter(pairs.chunks(if panel.is_some() { 1 } else { PAIRS_AT_ONCE }));
        let of_group = |group: usize| {
            let (mut plane, mut wedge) = (Plane::new(&self.vectors), Wedge::new(self.resolution));
            Vec::from_iter(groups[group].iter().map(|&[a, b]| {
                if [a, b].iter().any(|&unit| standardise(self.fields.field(unit)).1 == -CERTAIN) {
                    return 0.0;
                }
                work::evaluations(2 * self.fields.len().pow(2));
                plane.turn_to(a, b);
                match &panel {
                    Some(panel) => self.over_plane(&plane, [a, b], panel),
                    None => wedge.squared_error(&plane, [a, b], &self.fields.weights),
                }
            }))
        };
        parallel::map_if_costly(groups.len(), of_group).concat()
    }

    fn is_shifted(&self) -> bool {
        self.fields.means.iter().any(|&mean| mean != 0.0)
    }

    /// Whether the terms of Δ nearly cancel.
    fn is_nearly_perfect(&self) -> bool {
        let Fields { means, covariance, weights, .. } = self.fields;
        let own = |k: usize| weights[k] * weights[k] * self.fields.product(k, k, self.resolution);
        mean_square(means, covariance, weights)
            < LEAST_UNCANCELLED * (0..means.len()).map(own).sum::<f64>()
    }

    /// Integrates over the part of the plane where both units are on, with the rest in closed form.
    fn over_plane(&self, plane: &Plane, units: [usize; 2], panel: &[(f64, f64)]) -> f64 {
        let (means, weights) = (&self.fields.means, &self.fields.weights);
        let is_on = |means: &[f64]| units.iter().all(|&unit| means[unit] > 0.0);
        let moved = |means: &[f64], slopes: &[f64], by: f64| -> Vec<f64> {
            means.iter().zip(slopes).map(|(mean, slope)| mean + slope * by).collect()
        };
        let (first, second): (Vec<f64>, Vec<f64>) = plane.coordinates.iter().copied().unzip();
        let heights = plane.rest.diag().mapv(f64::sqrt).to_vec();
        let blurs: Vec<f64> = heights.iter().zip(&second).map(|(h, s)| h.hypot(*s)).collect();
        let mut sum = 0.0;
        for (s, outer) in line_rule(means, &first, &blurs, units[0], panel) {
            let means = moved(means, &first, s);
            for (t, inner) in line_rule(&means, &second, &heights, units[1], panel) {
                let means = moved(&means, &second, t);
                if is_on(&means) {
                    sum += outer * inner * mean_square(&means, &plane.rest, weights);
                }
            }
        }
        sum
    }
}

/// Nodes and weights for a standard normal that moves the fields by `slopes`, on the side where
/// `unit` is on. Panels end at each kink that the remaining normals do not blur.
fn line_rule(
    means: &[f64],
    slopes: &[f64],
    blurs: &[f64],
    unit: usize,
    panel: &[(f64, f64)],
) -> Vec<(f64, f64)> {
    if slopes[unit] == 0.0 {
        return vec![(0.0, 1.0)];
    }
    let start = (-means[unit] / slopes[unit]).clamp(-REACH, REACH);
    let sharp = (0..means.len()).filter(|&k| blurs[k] < 0.4 * slopes[k].abs());
    let mut edges: Vec<f64> = sharp.map(|k| -means[k] / slopes[k]).chain([0.0]).collect();
    edges.retain(|&edge| start + 1e-9 < edge && edge < REACH);
    edges.extend([start, REACH]);
    edges.sort_by(f64::total_cmp);
    let nodes = edges.windows(2).flat_map(|ends| {
        let width = ends[1] - ends[0];
        panel.iter().map(move |&(x, share)| (ends[0] + width * x, width * share))
    });
    nodes.map(|(x, share)| (x, share * normal_density(x))).collect()
}

/// ⟨Δ²⟩.
fn mean_square(means: &[f64], covariance: &Array2<f64>, weights: &[f64]) -> f64 {
    // What round-off leaves of a vector that lies in the plane is no variance.
    let field = |k: usize| Field {
        unit: &Unit::Relu,
        mean: means[k],
        variance: if covariance[[k, k]] > 1e-24 * means[k] * means[k] {
            covariance[[k, k]]
        } else {
            0.0
        },
    };
    let pair = |k, l| mean_product(field(k), field(l), covariance[[k, l]], Resolution::Fine);
    let row = |k: usize| {
        let before: f64 = (0..k).map(|l| weights[l] * pair(k, l)).sum();
        weights[k] * (2.0 * before + weights[k] * pair(k, k))
    };
    (0..means.len()).map(row).sum()
}

impl UnitAverages for Relu<'_> {
    fn response(&self, a: usize, b: usize) -> PairAverages {
        let other = self.fields.field(b);
        let ((spread_a, h), (spread_b, k)) =
            (standardise(self.fields.field(a)), standardise(other));
        let rho = match spread_a * spread_b {
            0.0 => 0.0,
            _ if a == b => 1.0,
            spreads => (self.fields.covariance[[a, b]] / spreads).clamp(-1.0, 1.0),
        };
        let sine = ((1.0 - rho) * (1.0 + rho)).sqrt();
        // The density at one unit's kink, times the chance that the other is on there.
        let at_kink = |h: f64, k: f64| {
            let gap = (k - rho.signum() * h) + (rho.signum() - rho) * h;
            normal_density(h) * normal_cdf(gap / sine.max(f64::MIN_POSITIVE))
        };
        let both_on = normal_quadrant(h, k, rho);
        let given_kink = Field {
            mean: other.mean - rho * h * spread_b,
            variance: (spread_b * sine).powi(2),
            ..other
        };
        let kink_density = if spread_a > 0.0 { normal_density(h) / spread_a } else { 0.0 };
        PairAverages {
            slope_value: other.mean * both_on + spread_b * (at_kink(k, h) + rho * at_kink(h, k)),
            slope_slope: both_on,
            curvature_value: kink_density * mean_value(given_kink, Resolution::Fine),
        }
    }

    fn squared_errors(&self, pairs: &[[usize; 2]]) -> Vec<f64> {
        if self.is_shifted() && !self.is_nearly_perfect() {
            return orthants::squared_errors(self.fields, &self.vectors, pairs, self.resolution);
        }
        self.over_planes(pairs, if self.resolution == Resolution::Fine { 13 } else { 9 })
    }
}
