//! Numerical averages over two fields, by the rule that suits their units.

use std::sync::LazyLock;

use orderpar_math::hermite::{HermiteTransform, MOST_TERMS};
use orderpar_math::legendre::gauss_legendre;
use orderpar_math::special::normal_density;

use super::resolution::Resolution;
use super::walk::panels;
use crate::two_layer::{Unit, trapezoid_step};

/// Between the kinks of ReLUs, signs and clipped units, this errs by under 1e-13.
static PANEL: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| gauss_legendre(24));

/// The normal density falls to 1e-16 here.
const RADIUS: f64 = 8.5;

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

/// One point of [`average_pair`].
#[derive(Debug, Clone, Copy)]
pub struct PairNode {
    /// The two fields.
    pub fields: [f64; 2],
    /// The standard normal that makes the first, and the one that makes the rest of the second.
    pub normals: [f64; 2],
}

/// The two fields in the basis of [`PairNode::normals`].
#[derive(Clone, Copy)]
struct Pair<'a> {
    a: Field<'a>,
    b: Field<'a>,
    spread: f64,
    along: f64,
    across: f64,
    least_step: f64,
}

/// How fast the first of [`PairNode::normals`] moves each field, and how fast the second moves `b`.
pub fn pair_coordinates(a: Field, b: Field, covariance: f64) -> [f64; 3] {
    let (spread, width) = (a.variance.max(0.0).sqrt(), b.variance.max(0.0).sqrt());
    let along = if spread > 0.0 { (covariance / spread).max(-width).min(width) } else { 0.0 };
    [spread, along, ((width - along) * (width + along)).sqrt()]
}

/// The means of some `functions` of two fields, each like a product of their two units and a normal.
/// They are exact for polynomials, and otherwise good to about 1e-13.
pub fn average_pair<const COUNT: usize>(
    a: Field,
    b: Field,
    covariance: f64,
    resolution: Resolution,
    functions: impl Fn(PairNode) -> [f64; COUNT],
) -> [f64; COUNT] {
    // This bounds the work for fields so long that a unit is as good as kinked.
    let least_step = if resolution == Resolution::Fine { 0.03 } else { 0.05 };
    let [spread, along, across] = pair_coordinates(a, b, covariance);
    let pair = Pair { a, b, spread, along, across, least_step };

    let mut sums = [0.0; COUNT];
    let mut visit = |weight: f64, normals @ [first, second]: [f64; 2]| {
        let fields = [a.mean + spread * first, b.mean + along * first + across * second];
        let values = functions(PairNode { fields, normals });
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    };
    let degree = a.unit.degree().zip(b.unit.degree()).map(|(a, b)| a.saturating_add(b));
    if let Some(degree) = degree.filter(|&degree| (degree as usize) < MOST_TERMS) {
        let line = HermiteTransform::exact_rule(degree + 1);
        pair.cover_square(&line, &line, f64::INFINITY, &mut visit);
    } else if a.unit.is_smooth() && b.unit.is_smooth() {
        let [outer, inner] = [libm::hypot(spread, along), across].map(|rate| pair.trapezoid(rate));
        pair.cover_square(&outer, &inner, RADIUS, &mut visit);
    } else {
        pair.cover_between_kinks(&mut visit);
    }
    sums
}

impl Pair<'_> {
    /// The step along a normal that moves the fields at this `rate`.
    fn step(&self, rate: f64) -> f64 {
        // Two factors need half the steepness of the four that a unit's figure is for.
        let steepness = 0.5 * self.a.unit.steepness().max(self.b.unit.steepness());
        trapezoid_step(RADIUS, steepness * rate * rate).max(self.least_step)
    }

    fn trapezoid(&self, rate: f64) -> Vec<(f64, f64)> {
        let step = self.step(rate);
        let last = (RADIUS / step) as i32;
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
        let width = libm::hypot(self.along, self.across);
        let sign = if self.along < 0.0 { -1.0 } else { 1.0 };
        let (sine, cosine) = libm::sincos(0.5 * libm::atan2(self.across, self.along.abs()));
        let standardised = |field: Field, scale: f64| -> Vec<f64> {
            let kinks = field.unit.kinks().iter().map(|kink| (kink - field.mean) / scale);
            kinks.filter(|kink| kink.abs() < RADIUS).collect()
        };
        let (first, second) =
            (standardised(self.a, self.spread), standardised(self.b, sign * width));
        let is_straight = self.a.unit.is_homogeneous() && self.b.unit.is_homogeneous();
        let step = if is_straight { RADIUS } else { self.step(libm::hypot(self.spread, width)) };
        let line = |kinks: &mut dyn Iterator<Item = f64>| {
            let inside = kinks.filter(|kink| kink.abs() < RADIUS);
            let mut edges: Vec<f64> = inside.chain([-RADIUS, 0.0, RADIUS]).collect();
            edges.sort_by(f64::total_cmp);
            panels(&edges, &PANEL, step * PANEL.len() as f64).collect::<Vec<_>>()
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
