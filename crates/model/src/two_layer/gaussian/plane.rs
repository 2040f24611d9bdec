//! Numerical averages over two fields, by the rule that suits their units.

use std::sync::LazyLock;

use orderpar_math::hermite::{HermiteTransform, MOST_TERMS};
use orderpar_math::lanes::Response;
use orderpar_math::special::normal_density;
use orderpar_math::work;

use super::resolution::Resolution;
use super::walk::{Grid, panels};
use crate::two_layer::{Unit, trapezoid_step};

/// The grid of each resolution: the fine one, the coarse one, and its shifts. Each is also there graded.
///
/// The normal density falls to 1e-16 at the fine radius, and between the kinks of ReLUs, signs and clipped
/// units its panels err by under 1e-13. The least step bounds the work for fields so long that a unit
/// is as good as kinked.
static GRIDS: LazyLock<Vec<[Grid; 2]>> = LazyLock::new(|| {
    let coarse = Resolution::COARSER.map(|it| Grid::new(7.3, 0.05, 18, it));
    let all = [Grid::new(8.5, 0.03, 24, Resolution::Fine)].into_iter().chain(coarse);
    all.map(|grid| [grid.clone(), grid.graded()]).collect()
});

/// The nodes that smooth units with fields of unit variance take.
const USUAL_NODES: usize = 1500;

/// One hidden unit, with the law of its Gaussian argument.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Field<'a> {
    /// g.
    pub unit: &'a Unit,
    /// The threshold.
    pub mean: f64,
    /// The squared length of the weight vector.
    pub variance: f64,
}

/// The nodes for the means of products of two fields' units and a normal. They are exact for
/// polynomials, and otherwise good to about 1e-13 at the fine resolution.
#[derive(Debug, Clone)]
pub struct PairRule<'a> {
    pair: Pair<'a>,
    weights: Vec<f64>,
    /// The standard normal that makes the first field, and the one that makes the rest of the second.
    pub normals: [Vec<f64>; 2],
}

/// The two fields in the basis of [`PairRule::normals`].
#[derive(Debug, Clone, Copy)]
struct Pair<'a> {
    a: Field<'a>,
    b: Field<'a>,
    spread: f64,
    along: f64,
    across: f64,
    grid: &'static Grid,
}

impl<'a> PairRule<'a> {
    /// For two fields with this `covariance`.
    pub fn new(a: Field<'a>, b: Field<'a>, covariance: f64, resolution: Resolution) -> Self {
        let coarseness = Resolution::COARSER.iter().position(|&it| it == resolution);
        let grid = &GRIDS[coarseness.map_or(0, |place| place + 1)]
            [usize::from(a.unit.is_sharp() || b.unit.is_sharp())];
        let (spread, width) = (a.variance.max(0.0).sqrt(), b.variance.max(0.0).sqrt());
        let mut along =
            if spread > 0.0 { (covariance / spread).max(-width).min(width) } else { 0.0 };
        if along.abs() > width * (1.0 - 2.0 * f64::EPSILON) {
            along = width.copysign(along);
        }
        let across = ((width - along) * (width + along)).sqrt();
        let pair = Pair { a, b, spread, along, across, grid };

        let [mut weights, mut first, mut second] =
            [(); 3].map(|()| Vec::with_capacity(USUAL_NODES));
        let mut visit = |weight: f64, normals: [f64; 2]| {
            weights.push(weight);
            first.push(normals[0]);
            second.push(normals[1]);
        };
        let degree = a.unit.degree().zip(b.unit.degree()).map(|(a, b)| a.saturating_add(b));
        if let Some(degree) = degree.filter(|&degree| (degree as usize) < MOST_TERMS) {
            let line = HermiteTransform::exact_rule(degree + 1);
            pair.cover_square(&line, &line, f64::INFINITY, &mut visit);
        } else if a.unit.is_smooth() && b.unit.is_smooth() {
            let [outer, inner] = [libm::hypot(spread, along), across].map(|it| pair.trapezoid(it));
            pair.cover_square(&outer, &inner, grid.radius, &mut visit);
        } else {
            pair.cover_between_kinks(&mut visit);
        }
        work::products(6 * weights.len());
        Self { pair, weights, normals: [first, second] }
    }

    /// How fast the first normal moves each field, and how fast the second moves the second.
    pub fn rates(&self) -> [f64; 3] {
        [self.pair.spread, self.pair.along, self.pair.across]
    }

    /// g at each node for the first field or the second, and g′ if it is to be `with_slope`.
    pub fn respond(&self, which: usize, with_slope: bool) -> Response<Vec<f64>> {
        let Pair { a, b, spread, along, across, .. } = self.pair;
        let (field, rates) = [(a, [spread, 0.0]), (b, [along, across])][which];
        let normals = self.normals[0].iter().zip(&self.normals[1]);
        let mut value: Vec<f64> =
            normals.map(|(s, t)| field.mean + rates[0] * s + rates[1] * t).collect();
        let mut slope = vec![0.0; if with_slope { value.len() } else { 0 }];
        field.unit.on_list(&mut value, &mut slope);
        Response { value, slope }
    }

    /// The mean of the product of `factors`, each of which has a number for every node.
    pub fn mean<const COUNT: usize>(&self, factors: [&[f64]; COUNT]) -> f64 {
        let term = |(node, weight): (usize, &f64)| {
            factors.iter().fold(*weight, |term, it| term * it[node])
        };
        self.weights.iter().enumerate().map(term).sum()
    }
}

impl Pair<'_> {
    /// The step along a normal that moves the fields at this `rate`.
    fn step(&self, rate: f64) -> f64 {
        // Two factors need half the steepness of the four that a unit's figure is for.
        let steepness = 0.5 * self.a.unit.steepness().max(self.b.unit.steepness());
        trapezoid_step(self.grid.radius, steepness * rate * rate).max(self.grid.least_step)
    }

    fn trapezoid(&self, rate: f64) -> Vec<(f64, f64)> {
        let step = self.step(rate);
        let last = (self.grid.radius / step) as i32;
        let normals = (-last..=last).map(|index| step * f64::from(index));
        normals.map(|normal| (normal, step * normal_density(normal))).collect()
    }

    fn cover_square(
        &self,
        outer: &[(f64, f64)],
        inner: &[(f64, f64)],
        radius: f64,
        visit: &mut impl FnMut(f64, [f64; 2]),
    ) {
        let inner = if self.across > 0.0 { inner } else { &[(0.0, 1.0)] };
        for &(first, weight) in outer {
            let disc = inner.iter().filter(|it| it.0 * it.0 + first * first < radius * radius);
            disc.for_each(|&(second, share)| visit(weight * share, [first, second]));
        }
    }

    /// In units of their spreads, the fields are s cos φ + t sin φ and ±(s cos φ − t sin φ), with
    /// φ ≤ π/4. Every kink then crosses the lines of s steeply, however nearly parallel the fields.
    fn cover_between_kinks(&self, visit: &mut impl FnMut(f64, [f64; 2])) {
        let (width, radius) = (libm::hypot(self.along, self.across), self.grid.radius);
        let sign = if self.along < 0.0 { -1.0 } else { 1.0 };
        let (sine, cosine) = libm::sincos(0.5 * libm::atan2(self.across, self.along.abs()));
        let standardised = |field: Field, scale: f64| -> Vec<f64> {
            let kinks = field.unit.kinks().iter().map(|kink| (kink - field.mean) / scale);
            kinks.filter(|kink| kink.abs() < radius).collect()
        };
        let (first, second) =
            (standardised(self.a, self.spread), standardised(self.b, sign * width));
        let is_straight = self.a.unit.is_homogeneous() && self.b.unit.is_homogeneous();
        let step = if is_straight { radius } else { self.step(libm::hypot(self.spread, width)) };
        let line = |kinks: &mut dyn Iterator<Item = f64>| {
            let inside = kinks.filter(|kink| kink.abs() < radius);
            let mut edges: Vec<f64> = inside.chain([-radius, 0.0, radius]).collect();
            edges.sort_by(f64::total_cmp);
            panels(&edges, &self.grid.panel, step * self.grid.panel.len() as f64)
        };
        let mut meetings =
            first.iter().flat_map(|a| second.iter().map(move |b| 0.5 * (a - b) / sine));
        for (t, weight) in if sine > 0.0 { line(&mut meetings) } else { vec![(0.0, 1.0)] } {
            let of_second = second.iter().map(|kink| kink + t * sine);
            let kinks = first.iter().map(|kink| kink - t * sine).chain(of_second);
            for (s, share) in line(&mut kinks.map(|kink| kink / cosine)) {
                visit(weight * share, [s * cosine + t * sine, sign * (s * sine - t * cosine)]);
            }
        }
    }
}
