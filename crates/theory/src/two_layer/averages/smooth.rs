//! Averages for any smooth unit, without a sum over all fields at once.
//!
//! Averages of two fields take the trapezoid rule. For ⟨g′_a g′_b Δ²⟩ that rule covers the plane of
//! the vectors a and b. At each of its nodes, every field is a known centre plus a normal remainder,
//! and Mehler's formula gives ⟨g_c g_d⟩ = Σ_j h_cj h_dj ρ_cd^j from the Hermite coefficients h of the
//! units and the correlations ρ of the remainders.

use ndarray::{Array1, Array2};
use orderpar_math::hermite::{HermiteTransform, MOST_TERMS};
use orderpar_math::special::normal_density;
use orderpar_model::two_layer::Unit;
use orderpar_model::two_layer::gaussian::{Resolution, average_pair};

use super::fields::Fields;
use super::plane::Plane;
use super::sums::{PairAverages, UnitAverages};

/// Bounds the work for vectors so long that the unit is as good as kinked.
const LEAST_STEP: f64 = 0.08;

/// A remainder with less variance is what round-off leaves of a vector in the plane.
const LEAST_VARIANCE: f64 = 1e-24;

pub struct Smooth<'a> {
    unit: Unit,
    fields: &'a Fields,
    vectors: Array2<f64>,
    /// Of the disc that the nodes fill.
    radius: f64,
    /// The Hermite terms for each unit of a remainder's variance, and half as many besides. GELU's
    /// series falls as (v/(1 + v))^j at the variance v, so this holds its error to about 1e-8.
    terms_per_variance: f64,
}

impl<'a> Smooth<'a> {
    pub fn new(
        unit: Unit,
        fields: &'a Fields,
        vectors: Array2<f64>,
        resolution: Resolution,
    ) -> Self {
        let (radius, terms_per_variance) = match resolution {
            Resolution::Fine => (7.0, 18.0),
            Resolution::Coarse => (6.0, 12.0),
        };
        Self { unit, fields, vectors, radius, terms_per_variance }
    }

    /// The nodes and weights along an axis on which the fields have these `coordinates`.
    fn axis(&self, coordinates: impl Iterator<Item = f64>) -> Vec<(f64, f64)> {
        let reach: f64 = coordinates.map(|coordinate| coordinate * coordinate).sum();
        if reach == 0.0 {
            return vec![(0.0, 1.0)];
        }
        let step = self.unit.trapezoid_step(self.radius, reach, 1.0).max(LEAST_STEP);
        let last = (self.radius / step) as i32;
        (-last..=last)
            .map(|index| step * f64::from(index))
            .map(|x| (x, step * normal_density(x)))
            .collect()
    }

    /// The weight of each node of the plane, and the centre of each field there, in a row.
    fn nodes(&self, plane: &Plane) -> (Array1<f64>, Array2<f64>) {
        let first = self.axis(plane.coordinates.iter().map(|it| it.0));
        let second = self.axis(plane.coordinates.iter().map(|it| it.1));
        let square = first
            .iter()
            .flat_map(|&(s, outer)| second.iter().map(move |&(t, inner)| (s, t, outer * inner)));
        let disc: Vec<_> = square.filter(|(s, t, _)| s.hypot(*t) <= self.radius).collect();
        let centre = |(node, field): (usize, usize)| {
            let ((s, t, _), (along, across)) = (disc[node], plane.coordinates[field]);
            self.fields.means[field] + s * along + t * across
        };
        (
            disc.iter().map(|node| node.2).collect(),
            Array2::from_shape_fn((disc.len(), self.fields.len()), centre),
        )
    }
}

impl UnitAverages for Smooth<'_> {
    fn response(&self, a: usize, b: usize) -> PairAverages {
        let (unit, own, covariance) =
            (self.unit, self.fields.field(a), self.fields.covariance[[a, b]]);
        let [slope_value, slope_slope, tilted] =
            average_pair(unit, own, self.fields.field(b), covariance, |a, b| {
                let (slope, other) = (unit.slope(a.field), unit.respond(b));
                [slope * other.value, slope * other.slope, a.normal * slope * other.value]
            });
        // Stein's lemma in the field a gives ⟨g″_a g_b⟩ without g″. It only ever multiplies the vector
        // a, so for a zero vector any value serves.
        let spread = own.variance.sqrt();
        let curvature_value =
            if spread > 0.0 { (tilted - covariance / spread * slope_slope) / spread } else { 0.0 };
        PairAverages { slope_value, slope_slope, curvature_value }
    }

    fn squared_error(&mut self, a: usize, b: usize) -> f64 {
        let (unit, plane) = (self.unit, Plane::new(&self.vectors, a, b));
        let (mut weights, centres) = self.nodes(&plane);
        for field in [a, b] {
            weights *= &centres.column(field).mapv(|x| unit.slope(x));
        }
        let spreads =
            plane.rest.diag().mapv(|it| if it > LEAST_VARIANCE { it.sqrt() } else { 0.0 });
        let widest = plane.rest.diag().fold(0.0, |most: f64, &it| most.max(it));
        let terms = ((self.terms_per_variance * (0.5 + widest)) as usize).min(MOST_TERMS);

        // For each unit, its weight in Δ times its coefficients, by node and term.
        let expand = |field: usize| {
            let transform = HermiteTransform::of(if spreads[field] > 0.0 { terms } else { 1 });
            let value = |(node, k)| {
                unit.value(centres[[node, field]] + spreads[field] * transform.nodes[k])
            };
            let values = Array2::from_shape_fn((weights.len(), transform.nodes.len()), value);
            values.dot(&transform.matrix) * self.fields.weights[field]
        };
        let coefficients: Vec<Array2<f64>> = (0..self.fields.len()).map(expand).collect();
        let product = |c: usize, d: usize| {
            let rho = (plane.rest[[c, d]] / (spreads[c] * spreads[d]).max(f64::MIN_POSITIVE))
                .clamp(-1.0, 1.0);
            let powers: Vec<f64> =
                std::iter::successors(Some(1.0), |it| Some(it * rho)).take(terms).collect();
            let nodes =
                coefficients[c].outer_iter().zip(coefficients[d].outer_iter()).zip(&weights);
            let at_node = nodes.map(|((first, second), weight)| {
                weight
                    * first
                        .iter()
                        .zip(second)
                        .zip(&powers)
                        .map(|((x, y), power)| x * y * power)
                        .sum::<f64>()
            });
            at_node.sum::<f64>()
        };
        (0..self.fields.len())
            .map(|c| product(c, c) + 2.0 * (0..c).map(|d| product(c, d)).sum::<f64>())
            .sum()
    }
}
