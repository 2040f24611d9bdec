//! ⟨g′_a g′_b Δ²⟩ for ReLU units without thresholds.
//!
//! Both slopes are one on a wedge in the plane of the two weight vectors. Along each ray of it the
//! average of Δ² is a sum of ⟨n⁺ u_k⁺ u_l⁺⟩, with n the distance along the ray, and those have a
//! closed form in the angles of a spherical triangle. That leaves one integral over the rays, whose
//! error is relative to the result however small Δ is. Parallel vectors need no special case.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use orderpar_math::lanes::{Pack, sine_wave};
use orderpar_math::legendre::gauss_legendre;
use orderpar_model::two_layer::gaussian::Resolution;

use super::lanes::{LANES, upper_atan2};
use super::plane::Plane;
use crate::two_layer::linalg::entries;

/// A unit has a sharp kink in the plane if less than this part of it sticks out.
const FLAT: f64 = 0.4;
/// Stands in for a length or an angle of zero, at which the angles of a triangle are undefined.
const TINY: f64 = 1e-30;

/// Rules on (0, 1): a coarse one, and fine ones for narrow and for wide panels. Their nodes crowd towards
/// the kinks at the ends.
static RULES: LazyLock<[(Vec<f64>, Vec<f64>); 3]> = LazyLock::new(|| {
    let crowd = |(x, weight): (f64, f64)| (x * x * (3.0 - 2.0 * x), 6.0 * x * (1.0 - x) * weight);
    [LANES, 2 * LANES, 4 * LANES].map(|count| gauss_legendre(count).into_iter().map(crowd).unzip())
});

/// Two units, by the angle ω between their parts outside the plane.
struct UnitPair {
    cosine: f64,
    /// The sign of the cosine, and 1 − its size.
    sign: f64,
    versine: f64,
    sine: f64,
    /// π − ω.
    supplement: f64,
}

/// A unit that sticks out of the plane. Its vector is scaled so that it does so by one, and its weight makes up
/// for that.
struct Unit {
    weight: f64,
    coordinates: (f64, f64),
    /// The unit's place among all the vectors, and the scale of its coordinates.
    index: usize,
    scale: f64,
}

/// The integral, with room that serves one plane after another.
#[derive(Default)]
pub struct Wedge {
    is_fine: bool,
    /// The two units that span the plane are linear on the wedge. This is their weighted sum.
    linear: (f64, f64),
    units: Vec<Unit>,
    /// cos ω of each pair: the strict lower triangle by rows, filled up to whole lanes.
    cosines: Vec<f64>,
    pairs: Vec<UnitPair>,
    /// The angles at which the panels end.
    edges: Vec<f64>,
    /// Of the units, on the current rays. They are plain arrays, since a vector's type depends on the CPU.
    projections: Vec<Projection<[f64; LANES]>>,
}

/// A vector in the space of one ray and all that is outside the plane.
#[derive(Clone, Copy)]
struct Projection<V> {
    along: V,
    length: V,
    /// `along`/`length`.
    cosine: V,
}

impl<V> Projection<V> {
    #[inline(always)]
    fn map<W>(self, change: impl Fn(V) -> W) -> Projection<W> {
        let Self { along, length, cosine } = self;
        Projection { along: change(along), length: change(length), cosine: change(cosine) }
    }
}

impl Wedge {
    pub fn new(resolution: Resolution) -> Self {
        Self { is_fine: resolution == Resolution::Fine, ..Self::default() }
    }

    /// The average for the `plane` of the non-zero vectors `a` and `b`.
    pub fn squared_error(&mut self, plane: &Plane, [a, b]: [usize; 2], weights: &[f64]) -> f64 {
        self.find_units(plane, [a, b], weights);
        self.find_edges(plane.coordinates[b]);
        dispatch!(Level::new(), simd => self.integrate(simd)) / (TAU * TAU)
    }

    fn find_units(&mut self, plane: &Plane, spanning: [usize; 2], weights: &[f64]) {
        let Self { linear, units, cosines, .. } = self;
        *linear = (0.0, 0.0);
        units.clear();
        cosines.clear();
        for (index, row) in entries(&plane.rest).chunks_exact(weights.len()).enumerate() {
            let (weight, (along, across)) = (weights[index], plane.coordinates[index]);
            if spanning.contains(&index) {
                *linear = (linear.0 + weight * along, linear.1 + weight * across);
                continue;
            }
            let height = row[index].sqrt().max(TINY);
            let (weight, scale) = (weight * height, height.recip());
            cosines.extend(units.iter().map(|other| row[other.index] * scale * other.scale));
            units.push(Unit { weight, coordinates: (along * scale, across * scale), index, scale });
        }
        cosines.resize(cosines.len().next_multiple_of(LANES), 0.0);
    }

    /// From the coordinates of vector b.
    fn find_edges(&mut self, (along, across): (f64, f64)) {
        let first = across.abs().atan2(along) - FRAC_PI_2;
        self.edges.clear();
        self.edges.extend([first, FRAC_PI_2]);
        for &Unit { coordinates: (along, across), .. } in &self.units {
            if FLAT * FLAT * (along * along + across * across) > 1.0 {
                let kink = (-along / across).atan();
                self.edges.extend((first + 1e-9 < kink && kink < FRAC_PI_2 - 1e-9).then_some(kink));
            }
        }
        self.edges.sort_by(f64::total_cmp);
    }

    #[inline(always)]
    fn integrate<S: Simd>(&mut self, simd: S) -> f64 {
        self.find_pairs(simd);
        let mut total = f64x8::splat(simd, 0.0);
        for panel in 1..self.edges.len() {
            let (low, width) = (self.edges[panel - 1], self.edges[panel] - self.edges[panel - 1]);
            let (nodes, shares) =
                &RULES[if self.is_fine { 1 + usize::from(width > 0.5) } else { 0 }];
            for (&nodes, &shares) in nodes.as_chunks().0.iter().zip(shares.as_chunks().0) {
                let angles = f64x8::load_array(simd, nodes) * width + low;
                total += self.along(angles) * (f64x8::load_array(simd, shares) * width);
            }
        }
        total.reduce_sum()
    }

    /// The integrand on the rays at these `angles`.
    #[inline(always)]
    fn along<S: Simd>(&mut self, angles: f64x8<S>) -> f64x8<S> {
        let earlier = &mut self.projections;
        let angles = Pack([angles]);
        let (cosine, sine) = (sine_wave(angles, true).0[0], sine_wave(angles, false).0[0]);
        let linear = cosine * self.linear.0 + sine * self.linear.1;
        let (mut sum, mut pairs) = (linear * linear * (4.0 * PI), self.pairs.iter());
        earlier.clear();
        for &Unit { weight, coordinates, .. } in &self.units {
            let along = cosine * coordinates.0 + sine * coordinates.1;
            let length = (along * along + 1.0).sqrt();
            let unit = Projection { along, length, cosine: along / length };
            // Its product with itself, and with the linear part.
            sum += (along + length)
                * (along + length)
                * (PI * weight)
                * (linear * 2.0 / length + weight);
            let mut with_earlier = f64x8::splat(linear.simd, 0.0);
            for ((other, partner), pair) in earlier.iter().zip(&self.units).zip(&mut pairs) {
                let other = other.map(
                    #[inline(always)]
                    |it| f64x8::load_array(linear.simd, it),
                );
                with_earlier =
                    triple_moment(&unit, &other, pair).mul_add(partner.weight, with_earlier);
            }
            sum += with_earlier * (2.0 * weight);
            earlier.push(unit.map(|it| *it));
        }
        sum
    }

    #[inline(always)]
    fn find_pairs<S: Simd>(&mut self, simd: S) {
        self.pairs.clear();
        for cosines in self.cosines.as_chunks().0 {
            let cosine = f64x8::load_array_ref(simd, cosines);
            let (sign, versine) =
                (f64x8::splat(simd, 1.0).copysign(cosine), (-cosine.abs() + 1.0).max(TINY));
            let cosine = sign * (-versine + 1.0);
            let sine = (versine * (-versine + 2.0)).sqrt();
            let supplement = upper_atan2(sine, -cosine);
            self.pairs.extend((0..LANES).map(|i| UnitPair {
                cosine: cosine[i],
                sign: sign[i],
                versine: versine[i],
                sine: sine[i],
                supplement: supplement[i],
            }));
        }
    }
}

/// (2π)^(3/2) ⟨n⁺ u_k⁺ u_l⁺⟩.
#[inline(always)]
fn triple_moment<S: Simd>(
    k: &Projection<f64x8<S>>,
    l: &Projection<f64x8<S>>,
    pair: &UnitPair,
) -> f64x8<S> {
    let overlap = k.along.mul_add(l.along, pair.cosine);
    // Both exterior angles take the same small difference, so that their errors cancel.
    let tilt = k.along * pair.sign;
    let gap = tilt - l.along;
    let at_k = upper_atan2(k.length * pair.sine, tilt.mul_add(-pair.versine, gap));
    let at_l = upper_atan2(l.length * pair.sine, -l.along.mul_add(pair.versine, gap) * pair.sign);
    let rest = k.along.mul_add(l.along, overlap).mul_add(pair.supplement, pair.sine);
    let rest = l.along.mul_add(k.length, k.cosine * overlap).mul_add(at_k, rest);
    k.along.mul_add(l.length, l.cosine * overlap).mul_add(at_l, rest)
}
