//! Averages for any smooth unit, without a sum over all fields at once.
//!
//! Averages of two fields take the trapezoid rule. For ⟨g′_a g′_b Δ²⟩ that rule covers the plane of
//! the vectors a and b. At each of its nodes, every field is a known centre plus a normal remainder,
//! and Mehler's formula gives ⟨g_c g_d⟩ = Σ_j h_cj h_dj ρ_cd^j from the Hermite coefficients h of the
//! units and the correlations ρ of the remainders. Polynomials take Gauss-Hermite nodes in place of
//! the trapezoid rule, and their series end, so that the result is exact.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use orderpar_math::hermite::{HermiteTransform, MOST_TERMS};
use orderpar_math::special::normal_density;
use orderpar_model::two_layer::gaussian::{PairRule, Resolution, Series};
use orderpar_model::two_layer::{TwoLayer, trapezoid_step};

use super::fields::Fields;
use super::plane::Plane;
use super::sums::{PairAverages, UnitAverages};
use crate::parallel;

/// A remainder with less variance is what round-off leaves of a vector in the plane.
const LEAST_VARIANCE: f64 = 1e-24;

/// The nodes that are expanded together. Their coefficients stay in the cache.
const AT_ONCE: usize = 128;

pub struct Smooth<'a> {
    fields: &'a Fields<'a>,
    vectors: Array2<f64>,
    resolution: Resolution,
    /// The higher of the two units' degrees, if both are polynomials.
    degree: Option<u32>,
    /// One for each field, in that case.
    series: Option<Vec<Series>>,
    steepness: f64,
    grid: Disc,
}

struct Disc {
    /// Of the disc that the nodes fill.
    radius: f64,
    /// The least step and the most terms bound the work for vectors so long that a unit is as good as kinked.
    least_step: f64,
    most_terms: usize,
    /// The Hermite terms for a remainder of variance v are this times 1.75 + steepness · v. GELU's
    /// series falls as (v/(1 + v))^j, so the fine figure holds its error to about 1e-8.
    terms: f64,
}

/// The higher of the units' degrees, if this method is exact for them.
pub fn exact_degree(net: &TwoLayer) -> Option<u32> {
    Some(net.unit.degree()?.max(net.teacher.unit.degree()?))
        .filter(|&it| 2 * it as usize <= MOST_TERMS)
}

impl<'a> Smooth<'a> {
    pub fn new(
        net: &TwoLayer,
        fields: &'a Fields,
        vectors: Array2<f64>,
        resolution: Resolution,
    ) -> Self {
        let grid = if resolution == Resolution::Fine {
            Disc { radius: 7.0, least_step: 0.08, most_terms: MOST_TERMS, terms: 5.2 }
        } else {
            Disc { radius: 6.0, least_step: 0.12, most_terms: MOST_TERMS / 2, terms: 3.4 }
        };
        let steepness = net.unit.steepness().max(net.teacher.unit.steepness());
        Self {
            fields,
            vectors,
            resolution,
            degree: exact_degree(net),
            series: (0..fields.len()).map(|a| Series::new(fields.field(a))).collect(),
            steepness,
            grid,
        }
    }

    /// The nodes and weights along an axis on which the fields have these `coordinates`.
    fn axis(&self, coordinates: impl Iterator<Item = f64>) -> Vec<(f64, f64)> {
        let (reach, radius) = (coordinates.map(|it| it * it).sum::<f64>(), self.grid.radius);
        if reach == 0.0 {
            return vec![(0.0, 1.0)];
        } else if let Some(degree) = self.degree {
            return HermiteTransform::exact_rule((4 * degree).saturating_sub(2));
        }
        let step = trapezoid_step(radius, self.steepness * reach).max(self.grid.least_step);
        let last = (radius / step) as i32;
        (-last..=last)
            .map(|index| step * f64::from(index))
            .map(|x| (x, step * normal_density(x)))
            .collect()
    }

    /// The weight of each node of the plane, and a row of the centres there for each field.
    fn nodes(&self, plane: &Plane) -> (Array1<f64>, Array2<f64>) {
        let first = self.axis(plane.coordinates.iter().map(|it| it.0));
        let second = self.axis(plane.coordinates.iter().map(|it| it.1));
        let square = first
            .iter()
            .flat_map(|&(s, outer)| second.iter().map(move |&(t, inner)| (s, t, outer * inner)));
        let is_kept = |(s, t, _): &(f64, f64, f64)| {
            self.degree.is_some() || s * s + t * t <= self.grid.radius * self.grid.radius
        };
        let disc: Vec<_> = square.filter(is_kept).collect();
        let centre = |(field, node): (usize, usize)| {
            let ((s, t, _), (along, across)) = (disc[node], plane.coordinates[field]);
            self.fields.means[field] + s * along + t * across
        };
        (
            disc.iter().map(|node| node.2).collect(),
            Array2::from_shape_fn((self.fields.len(), disc.len()), centre),
        )
    }
}

impl UnitAverages for Smooth<'_> {
    fn response(&self, a: usize, b: usize) -> PairAverages {
        let (own, other) = (self.fields.field(a), self.fields.field(b));
        let covariance = self.fields.covariance[[a, b]];
        if let Some(series) = &self.series {
            let [slope_value, slope_slope, curvature_value] = [[1, 0], [1, 1], [2, 0]]
                .map(|orders| series[a].product(&series[b], orders, covariance));
            return PairAverages { slope_value, slope_slope, curvature_value };
        }
        let rule = PairRule::new(own, other, covariance, self.resolution);
        let (slope, other) = (rule.respond(0, true).slope, rule.respond(1, true));
        let [slope_value, slope_slope] =
            [&other.value, &other.slope].map(|it| rule.mean([&slope, it]));
        let tilted = rule.mean([&slope, &other.value, &rule.normals[0]]);
        // Stein's lemma in the field a gives ⟨g″_a g_b⟩ without g″. It only ever multiplies the vector
        // a, so for a zero vector any value serves.
        let spread = own.variance.sqrt();
        let curvature_value =
            if spread > 0.0 { (tilted - covariance / spread * slope_slope) / spread } else { 0.0 };
        PairAverages { slope_value, slope_slope, curvature_value }
    }

    fn squared_errors(&self, pairs: &[[usize; 2]]) -> Vec<f64> {
        parallel::map_if_costly(pairs.len(), |place| self.squared_error(pairs[place]))
    }
}

impl Smooth<'_> {
    fn squared_error(&self, [a, b]: [usize; 2]) -> f64 {
        let plane = &mut Plane::new(&self.vectors);
        plane.turn_to(a, b);
        let (weights, centres) = self.nodes(plane);
        let parts = weights
            .axis_chunks_iter(Axis(0), AT_ONCE)
            .zip(centres.axis_chunks_iter(Axis(1), AT_ONCE));
        parts
            .map(|(weights, centres)| self.over_nodes(plane, [a, b], weights.to_owned(), centres))
            .sum()
    }

    /// The part of ⟨g′_a g′_b Δ²⟩ that some of [`Self::nodes`] have.
    fn over_nodes(
        &self,
        plane: &Plane,
        [a, b]: [usize; 2],
        mut weights: Array1<f64>,
        centres: ArrayView2<f64>,
    ) -> f64 {
        let fields = self.fields;
        for field in [a, b] {
            let (mut values, mut slopes) = (centres.row(field).to_vec(), vec![0.0; weights.len()]);
            fields.unit(field).on_list(&mut values, &mut slopes);
            weights *= &Array1::from(slopes);
        }
        let spreads =
            plane.rest.diag().mapv(|it| if it > LEAST_VARIANCE { it.sqrt() } else { 0.0 });
        let widest = plane.rest.diag().fold(0.0, |most: f64, &it| most.max(it));
        let terms = match self.degree {
            Some(degree) => degree as usize + 1,
            None => ((self.grid.terms * (1.75 + self.steepness * widest)) as usize)
                .min(self.grid.most_terms),
        };
        // For each unit, its weight in Δ times its coefficients, by term and node.
        let expand = |field: usize| {
            let transform = HermiteTransform::of(if spreads[field] > 0.0 { terms } else { 1 });
            let mut values = Array2::zeros((transform.nodes.len(), weights.len()));
            for (mut row, normal) in values.outer_iter_mut().zip(&transform.nodes) {
                row.zip_mut_with(&centres.row(field), |it, centre| {
                    *it = centre + spreads[field] * normal
                });
            }
            fields
                .unit(field)
                .on_list(values.as_slice_mut().expect("it is stored by rows"), &mut []);
            (field, (&transform.matrix.t() * fields.weights[field]).dot(&values))
        };
        let present = (0..fields.len()).filter(|&field| fields.weights[field] != 0.0);
        let coefficients: Vec<(usize, Array2<f64>)> = present.map(expand).collect();
        let mut sum = 0.0;
        for (place, (c, first)) in coefficients.iter().enumerate() {
            let weighted = first * &weights;
            for (d, second) in &coefficients[..=place] {
                let scale = (spreads[*c] * spreads[*d]).max(f64::MIN_POSITIVE);
                let rho = (plane.rest[[*c, *d]] / scale).clamp(-1.0, 1.0);
                let by_term =
                    weighted.outer_iter().zip(second.outer_iter()).map(|(x, y)| x.dot(&y));
                let copies = std::iter::successors(Some(if c == d { 1.0 } else { 2.0 }), |it| {
                    Some(it * rho)
                });
                sum += by_term.zip(copies).map(|(product, power)| product * power).sum::<f64>();
            }
        }
        sum
    }
}
