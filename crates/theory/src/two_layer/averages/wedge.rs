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
struct Pair {
    weight: f64,
    /// The sign of cos ω.
    sign: f64,
    /// 1 − |cos ω|.
    versine: f64,
    sine: f64,
}

/// A unit that sticks out of the plane.
struct Unit {
    weight: f64,
    coordinates: (f64, f64),
    /// The length of its vector outside the plane.
    height: f64,
}

struct Rays {
    /// The two units that span the plane are linear on the wedge. This is their weighted sum.
    linear: (f64, f64),
    units: Vec<Unit>,
    /// The strict lower triangle, by rows.
    pairs: Vec<Pair>,
    /// The angles at which the panels end.
    edges: Vec<f64>,
    resolution: Resolution,
}

/// The average for the plane of the non-zero vectors `a` and `b`.
pub fn squared_error(
    plane: &Plane,
    [a, b]: [usize; 2],
    weights: &[f64],
    resolution: Resolution,
) -> f64 {
    let mut others = Vec::with_capacity(weights.len());
    others.extend((0..weights.len()).filter(|&k| k != a && k != b));
    let spanning = &[a, b][..if a == b { 1 } else { 2 }];
    let linear = spanning.iter().fold((0.0, 0.0), |(first, second), &k| {
        (first + weights[k] * plane.coordinates[k].0, second + weights[k] * plane.coordinates[k].1)
    });
    let unit = |&k: &usize| Unit {
        weight: weights[k],
        coordinates: plane.coordinates[k],
        height: plane.rest[[k, k]].sqrt().max(TINY),
    };
    let units = Vec::from_iter(others.iter().map(unit));
    let mut pairs = Vec::with_capacity(units.len() * units.len() / 2);
    for (index, (one, &k)) in units.iter().zip(&others).enumerate() {
        pairs.extend(units[..index].iter().zip(&others).map(|(other, &l)| {
            let cosine = plane.rest[[k, l]] / (one.height * other.height);
            let versine = (1.0 - cosine.abs()).max(TINY);
            let sine = (versine * (2.0 - versine)).sqrt();
            Pair { weight: 2.0 * one.weight * other.weight, sign: cosine.signum(), versine, sine }
        }));
    }

    let (along, across) = plane.coordinates[b];
    let first = across.abs().atan2(along) - FRAC_PI_2;
    let mut edges = vec![first, FRAC_PI_2];
    for &Unit { coordinates: (along, across), height, .. } in &units {
        if height * height < FLAT * FLAT * (along * along + across * across) {
            let kink = (-along / across).atan();
            edges.extend((first + 1e-9 < kink && kink < FRAC_PI_2 - 1e-9).then_some(kink));
        }
    }
    edges.sort_by(f64::total_cmp);
    let rays = Rays { linear, units, pairs, edges, resolution };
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

impl Rays {
    #[inline(always)]
    fn integrate<S: Simd>(&self, simd: S) -> f64 {
        let supplements = self.supplements(simd);
        let mut total = f64x8::splat(simd, 0.0);
        let mut earlier = Vec::with_capacity(self.units.len());
        for &[low, high] in self.edges.array_windows() {
            let is_fine = self.resolution == Resolution::Fine;
            let (nodes, shares) =
                &RULES[if is_fine { 1 + usize::from(high - low > 0.5) } else { 0 }];
            for (&nodes, &shares) in nodes.as_chunks().0.iter().zip(shares.as_chunks().0) {
                let angles = f64x8::load_array(simd, nodes) * (high - low) + low;
                total += self.along(angles, &supplements, &mut earlier)
                    * (f64x8::load_array(simd, shares) * (high - low));
            }
        }
        total.reduce_sum()
    }

    /// The integrand on the rays at these `angles`. `earlier` is room for each unit's projection.
    #[inline(always)]
    fn along<S: Simd>(
        &self,
        angles: f64x8<S>,
        supplements: &[f64],
        earlier: &mut Vec<Projection<S>>,
    ) -> f64x8<S> {
        let angles = Pack([angles]);
        let (cosine, sine) = (sine_wave(angles, true).0[0], sine_wave(angles, false).0[0]);
        let linear = cosine * self.linear.0 + sine * self.linear.1;
        let (mut sum, mut pairs) =
            (linear * linear * (4.0 * PI), self.pairs.iter().zip(supplements));
        earlier.clear();
        for &Unit { weight, coordinates, height } in &self.units {
            let along = cosine * coordinates.0 + sine * coordinates.1;
            let length = (along * along + height * height).sqrt();
            let unit = Projection { along, height, length, cosine: along / length };
            // Its product with itself, and with the linear part.
            sum += (along + length)
                * (along + length)
                * (PI * weight)
                * (linear * 2.0 / length + weight);
            for (other, (pair, &supplement)) in earlier.iter().zip(&mut pairs) {
                sum += triple_moment(&unit, other, pair, supplement) * pair.weight;
            }
            earlier.push(unit);
        }
        sum
    }

    /// π − ω of each pair.
    #[inline(always)]
    fn supplements<S: Simd>(&self, simd: S) -> Vec<f64> {
        let mut supplements = Vec::with_capacity(self.pairs.len() + LANES);
        for pairs in self.pairs.chunks(LANES) {
            let [mut sines, mut cosines] = [f64x8::splat(simd, 1.0); 2];
            for (lane, pair) in pairs.iter().enumerate() {
                (sines[lane], cosines[lane]) = (pair.sine, pair.sign * (1.0 - pair.versine));
            }
            supplements.extend_from_slice(upper_atan2(sines, -cosines).as_slice());
        }
        supplements
    }
}

/// (2π)^(3/2) ⟨n⁺ u_k⁺ u_l⁺⟩.
#[inline(always)]
fn triple_moment<S: Simd>(
    k: &Projection<S>,
    l: &Projection<S>,
    pair: &Pair,
    supplement: f64,
) -> f64x8<S> {
    let heights = k.height * l.height;
    let alongs = k.along * l.along;
    let overlap = alongs + heights * pair.sign * (1.0 - pair.versine);
    // Both exterior angles take the same small difference, so that their errors cancel.
    let (tilt_k, tilt_l) = (k.along * (pair.sign * l.height), l.along * k.height);
    let gap = tilt_k - tilt_l;
    let at_k = upper_atan2(k.length * (l.height * pair.sine), gap - tilt_k * pair.versine);
    let at_l =
        upper_atan2(l.length * (k.height * pair.sine), (gap + tilt_l * pair.versine) * -pair.sign);
    (overlap + alongs) * supplement
        + (l.along * k.length + k.cosine * overlap) * at_k
        + (k.along * l.length + l.cosine * overlap) * at_l
        + heights * pair.sine
}
