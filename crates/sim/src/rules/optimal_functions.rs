//! The functions of the optimal perceptron rule, lane by lane and without branches.
//!
//! The coefficients, lowest power first, are minimax fits. The tests hold each function to its twin
//! in `libm` or the model crate.

use std::f64::consts::FRAC_1_PI;

use orderpar_math::lanes::{GAUSSIAN_REACH, Real, exp, polynomial};
use orderpar_math::special::SQRT_2_OVER_PI;

/// A ratio for exp(x²/2) erfc(x/√2) on x ≥ 0, with a relative error of 2e-14 out to infinity.
const ERFC_TAIL: ([f64; 9], [f64; 10]) = (
    [
        1.0,
        1.4878005615009826,
        1.08738623180774,
        0.4991729796504532,
        0.15607349928890324,
        0.03397122798146302,
        0.005044922065771936,
        0.00047198240400392105,
        2.1761357522576073e-5,
    ],
    [
        1.0,
        2.285685122305494,
        2.4110991017017285,
        1.546070687111151,
        0.6670141667208921,
        0.20187744555072348,
        0.043168162543939494,
        0.0063501459634413265,
        0.0005915422195031491,
        2.7273817030221152e-5,
    ],
);

/// cos πx in x², on [0, ½].
const COS_PI: [f64; 9] = [
    1.0,
    -4.934802200544677,
    4.058712126416545,
    -1.3352627688446639,
    0.23533063014597835,
    -0.025806888862610768,
    0.0019295568175901653,
    -0.00010456780665407483,
    4.150749508224166e-6,
];

/// A ratio in x² for arctan(x)/x, on [0, 1].
const ARCTAN: ([f64; 7], [f64; 7]) = (
    [
        1.0,
        2.5078741064205974,
        2.287601917553823,
        0.924148955482322,
        0.1600175919713823,
        0.009428064648417575,
        8.151112130911149e-5,
    ],
    [
        1.0,
        2.841207439753929,
        3.0346710641386294,
        1.5103216317627455,
        0.3512995891536972,
        0.03320741352837096,
        0.0008338051720885564,
    ],
);

/// The optimal rule's G(x) = (1 − 2Λ) φ(x) / [Λ + (1 − 2Λ) Φ(x)], for |x| < 1e33.
#[inline(always)]
pub(crate) fn optimal_shape<R: Real>(x: R, flip_probability: R) -> R {
    let size = x.abs();
    let near = size.at_most(GAUSSIAN_REACH);
    // On the far left with Λ = 0 the Gaussian cancels, so holding it changes nothing.
    let gaussian = exp(-0.5, near * near);
    let (above, below) = (polynomial(size, &ERFC_TAIL.0), polynomial(size, &ERFC_TAIL.1));
    let tail = gaussian * (above * 0.5);
    let cdf = R::select(x.below(0.0), tail, below - tail);
    let signal = flip_probability.mul_add(x.constant(-2.0), x.constant(1.0));
    (signal * (0.5 * SQRT_2_OVER_PI)) * below * gaussian
        / signal.mul_add(cdf, flip_probability * below)
}

/// cos πx, for |x| ≤ ½.
#[inline(always)]
pub(crate) fn cos_pi<R: Real>(x: R) -> R {
    polynomial(x * x, &COS_PI)
}

/// atan2(`sine`, `cosine`)/π, in the first quadrant.
#[inline(always)]
pub(crate) fn angle_over_pi<R: Real>(sine: R, cosine: R) -> R {
    let is_steep = cosine.lt(sine);
    let ratio = R::select(is_steep, cosine, sine) / R::select(is_steep, sine, cosine);
    let square = ratio * ratio;
    let angle = ratio * FRAC_1_PI * polynomial(square, &ARCTAN.0) / polynomial(square, &ARCTAN.1);
    R::select(is_steep, -angle + 0.5, angle)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use fearless_simd::f64x4;
    use orderpar_math::lanes::Pack;
    use orderpar_model::perceptron::Modulation;

    use super::*;
    use orderpar_kernels::simd::{dispatch, levels};

    fn grid() -> impl Iterator<Item = f64> {
        (-4500..=4500).map(|i| f64::from(i) * 0.01).chain([1e-9, -1e3, 1e9, -1e30])
    }

    #[test]
    fn the_optimal_shape_matches_the_model_in_both_tails() {
        for flip_probability in [0.0, 1e-9, 0.1, 0.49] {
            let plain = Modulation::Optimal { amplitude: 1.0, slope: 1.0, flip_probability };
            for x in grid() {
                let expected = plain.at(x).unwrap();
                let error = (optimal_shape(x, flip_probability) - expected).abs();
                assert!(error < 2e-13 * expected + 1e-27, "Λ = {flip_probability}, x = {x}");
            }
        }
    }

    #[test]
    fn a_ceiling_keeps_nan_on_every_level() {
        for level in levels() {
            let mut lanes = [f64::NAN, 1.0, 3.0, f64::INFINITY];
            dispatch!(level, simd => Pack::<f64x4<_>>::load(simd, &lanes).at_most(2.0).store(&mut lanes));
            assert!(lanes[0].is_nan() && lanes[1..] == [1.0, 2.0, 2.0]);
        }
    }

    #[test]
    fn angles_match_libm() {
        for x in (0..=500).map(|i| f64::from(i) * 0.001) {
            let (sine, cosine) = libm::sincos(PI * x);
            assert!((cos_pi(x) - cosine).abs() < 1e-15);
            assert!((angle_over_pi(3.0 * sine, 3.0 * cosine) - x).abs() < 1e-15);
        }
    }
}
