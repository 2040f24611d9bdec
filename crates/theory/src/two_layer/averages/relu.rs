//! Averages for ReLU units.

use ndarray::Array2;
use orderpar_math::bivariate::normal_quadrant;
use orderpar_math::legendre::gauss_legendre;
use orderpar_math::special::{normal_cdf, normal_density};
use orderpar_math::work;
use orderpar_model::two_layer::Unit;
use orderpar_model::two_layer::gaussian::{Field, Resolution, mean_product, mean_value};

use super::Fields;
use super::plane::Plane;
use super::sums::{PairAverages, UnitAverages};
use super::wedge::Wedge;

/// So many standard deviations from its kink, a unit is always on or always off.
const CERTAIN: f64 = 40.0;
/// Where integrals over a standard normal end.
const REACH: f64 = 6.5;

pub struct Relu<'a> {
    fields: &'a Fields<'a>,
    plane: Plane,
    wedge: Wedge,
    /// The rule for each panel of an integral over the plane; none without thresholds.
    panel: Option<Vec<(f64, f64)>>,
}

/// The standard deviation of a field, and its mean in those units.
fn standardise(field: Field) -> (f64, f64) {
    let spread = field.variance.max(0.0).sqrt();
    let is_dead = spread == 0.0 && field.mean == 0.0;
    (spread, if is_dead { -CERTAIN } else { (field.mean / spread).clamp(-CERTAIN, CERTAIN) })
}

impl<'a> Relu<'a> {
    pub fn new(fields: &'a Fields<'a>, vectors: Array2<f64>, resolution: Resolution) -> Self {
        let nodes = if resolution == Resolution::Fine { 13 } else { 9 };
        let is_shifted = fields.means.iter().any(|&mean| mean != 0.0);
        Self {
            fields,
            plane: Plane::new(&vectors),
            wedge: Wedge::new(resolution),
            panel: is_shifted.then(|| gauss_legendre(nodes)),
        }
    }

    /// Integrates over the part of the plane where both units are on, with the rest in closed form.
    fn over_plane(&self, units: [usize; 2], panel: &[(f64, f64)]) -> f64 {
        let (plane, means, weights) = (&self.plane, &self.fields.means, &self.fields.weights);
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

    fn squared_error(&mut self, a: usize, b: usize) -> f64 {
        if [a, b].iter().any(|&unit| standardise(self.fields.field(unit)).1 == -CERTAIN) {
            return 0.0;
        }
        work::evaluations(2 * self.fields.len().pow(2));
        self.plane.turn_to(a, b);
        match &self.panel {
            Some(panel) => self.over_plane([a, b], panel),
            None => self.wedge.squared_error(&self.plane, [a, b], &self.fields.weights),
        }
    }
}
