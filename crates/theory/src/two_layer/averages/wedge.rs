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
use orderpar_math::legendre::gauss_legendre;

use super::lanes::{LANES, upper_atan2};
use super::plane::Plane;

/// A unit has a sharp kink in the plane if less than this part of it sticks out.
const FLAT: f64 = 0.4;
/// Stands in for a length or an angle of zero, at which the angles of a triangle are undefined.
const TINY: f64 = 1e-30;

/// Rules on (0, 1) for narrow and for wide panels. Their nodes crowd towards the kinks at the ends.
static RULES: LazyLock<[Vec<(f64, f64)>; 2]> = LazyLock::new(|| {
    let crowd = |(x, weight): (f64, f64)| (x * x * (3.0 - 2.0 * x), 6.0 * x * (1.0 - x) * weight);
    [2 * LANES, 4 * LANES].map(|count| gauss_legendre(count).into_iter().map(crowd).collect())
});

/// Two units, by the angle ω between their parts outside the plane.
struct Pair {
    weight: f64,
    /// The sign of cos ω.
    sign: f64,
    /// 1 − |cos ω|.
    versine: f64,
    sine: f64,
    /// π − ω.
    supplement: f64,
}

struct Rays<'a> {
    weights: &'a [f64],
    coordinates: &'a [(f64, f64)],
    /// The length of each vector outside the plane.
    heights: Vec<f64>,
    /// The strict lower triangle, by rows.
    pairs: Vec<Pair>,
    cosines: Vec<f64>,
    sines: Vec<f64>,
    shares: Vec<f64>,
}

/// The average for the plane of two non-zero vectors, of which the second is number `b`.
pub fn squared_error(plane: &Plane, b: usize, weights: &[f64]) -> f64 {
    let heights: Vec<f64> =
        plane.rest.diag().iter().map(|square| square.sqrt().max(TINY)).collect();
    let pair = |k: usize, l: usize| {
        let cosine = plane.rest[[k, l]] / (heights[k] * heights[l]);
        let versine = (1.0 - cosine.abs()).max(TINY);
        let sine = (versine * (2.0 - versine)).sqrt();
        let (weight, supplement) = (2.0 * weights[k] * weights[l], sine.atan2(-cosine));
        Pair { weight, sign: cosine.signum(), versine, sine, supplement }
    };
    let pairs = (0..weights.len()).flat_map(|k| (0..k).map(move |l| pair(k, l))).collect();

    let (along, across) = plane.coordinates[b];
    let first = across.abs().atan2(along) - FRAC_PI_2;
    let mut edges = vec![first, FRAC_PI_2];
    for (&(along, across), height) in plane.coordinates.iter().zip(&heights) {
        let kink = (-along / across).atan();
        if *height < FLAT * along.hypot(across) && first + 1e-9 < kink && kink < FRAC_PI_2 - 1e-9 {
            edges.push(kink);
        }
    }
    edges.sort_by(f64::total_cmp);

    let (mut cosines, mut sines, mut shares) = (Vec::new(), Vec::new(), Vec::new());
    for (low, width) in edges.windows(2).map(|ends| (ends[0], ends[1] - ends[0])) {
        for &(x, share) in &RULES[usize::from(width > 0.5)] {
            let (sine, cosine) = (low + width * x).sin_cos();
            cosines.push(cosine);
            sines.push(sine);
            shares.push(width * share);
        }
    }
    let rays =
        Rays { weights, coordinates: &plane.coordinates, heights, pairs, cosines, sines, shares };
    dispatch!(Level::new(), simd => rays.integrate(simd)) / (TAU * TAU)
}

/// A vector in the space of one ray and all that is outside the plane.
#[derive(Clone, Copy)]
struct Projection<S: Simd> {
    along: f64x8<S>,
    height: f64,
    length: f64x8<S>,
    /// `along`/`length`.
    cosine: f64x8<S>,
}

impl Rays<'_> {
    #[inline(always)]
    fn integrate<S: Simd>(&self, simd: S) -> f64 {
        let mut total = f64x8::splat(simd, 0.0);
        let mut units = Vec::with_capacity(self.weights.len());
        for start in (0..self.shares.len()).step_by(LANES) {
            let cosine = f64x8::from_slice(simd, &self.cosines[start..][..LANES]);
            let sine = f64x8::from_slice(simd, &self.sines[start..][..LANES]);
            let (mut sum, mut pairs) = (f64x8::splat(simd, 0.0), self.pairs.iter());
            units.clear();
            for (k, &weight) in self.weights.iter().enumerate() {
                let along = cosine * self.coordinates[k].0 + sine * self.coordinates[k].1;
                let height = self.heights[k];
                let length = (along * along + height * height).sqrt();
                let unit = Projection { along, height, length, cosine: along / length };
                sum += (along + length) * (along + length) * (PI * weight * weight);
                for (other, pair) in units.iter().zip(&mut pairs) {
                    sum += triple_moment(&unit, other, pair) * pair.weight;
                }
                units.push(unit);
            }
            total += sum * f64x8::from_slice(simd, &self.shares[start..][..LANES]);
        }
        total.as_slice().iter().sum()
    }
}

/// (2π)^(3/2) ⟨n⁺ u_k⁺ u_l⁺⟩.
#[inline(always)]
fn triple_moment<S: Simd>(k: &Projection<S>, l: &Projection<S>, pair: &Pair) -> f64x8<S> {
    let heights = k.height * l.height;
    let alongs = k.along * l.along;
    let overlap = alongs + heights * pair.sign * (1.0 - pair.versine);
    // Both exterior angles take the same small difference, so that their errors cancel.
    let (tilt_k, tilt_l) = (k.along * (pair.sign * l.height), l.along * k.height);
    let gap = tilt_k - tilt_l;
    let at_k = upper_atan2(k.length * (l.height * pair.sine), gap - tilt_k * pair.versine);
    let at_l =
        upper_atan2(l.length * (k.height * pair.sine), (gap + tilt_l * pair.versine) * -pair.sign);
    (overlap + alongs) * pair.supplement
        + (l.along * k.length + k.cosine * overlap) * at_k
        + (k.along * l.length + l.cosine * overlap) * at_l
        + heights * pair.sine
}
