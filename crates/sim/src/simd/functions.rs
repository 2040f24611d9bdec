//! Activations and other functions, lane by lane and without branches.
//!
//! The coefficients, lowest power first, are minimax fits. The tests hold each function to its twin
//! in `libm` or the model crate.

use std::f64::consts::{FRAC_1_PI, LOG2_E};

use orderpar_model::special::SQRT_2_OVER_PI;
use orderpar_model::two_layer::{Activation, Output};

use super::Real;

/// exp(−x²/2) is held at its value here, 2e-37, so that no product with it becomes denormal.
const GAUSSIAN_REACH: f64 = 13.0;

/// 2^x on [−½, ½], to 2e-14.
const POWER_OF_TWO: [f64; 10] = [
    1.0,
    0.6931471805598851,
    0.240226506957228,
    0.05550410866841625,
    0.009618129181168038,
    0.0013333557625405407,
    0.0001540344088187547,
    1.525299004733817e-5,
    1.3258335908036223e-6,
    1.0148335345883613e-7,
];

/// A ratio for exp(x²/2) erfc(x/√2) on x ≥ 0 that leaves an absolute error of 1e-14 in erfc.
const ERFC: ([f64; 6], [f64; 7]) = (
    [
        1.0,
        0.8785351891712972,
        0.38846442832239514,
        0.09746632708735839,
        0.013765081831366842,
        0.0008716015884137205,
    ],
    [
        1.0,
        1.6764197499728821,
        1.2260538642997605,
        0.5034674207635502,
        0.12331018108673061,
        0.017248149604349592,
        0.0010925063604975086,
    ],
);

/// The same function with a relative error of 2e-14, out to infinity.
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

/// A function's value and its slope.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Response<R> {
    pub value: R,
    pub slope: R,
}

/// A hidden unit's g and g′.
#[inline(always)]
pub(crate) fn activate<R: Real>(activation: Activation, x: R) -> Response<R> {
    match activation {
        Activation::Erf => erf(x),
        Activation::Tanh => tanh(x),
        Activation::Linear => Response { value: x, slope: x.constant(1.0) },
        Activation::Relu => {
            Response { value: x.at_least(0.0), slope: x.constant(1.0).only(x.above(0.0)) }
        }
    }
}

/// The output unit's f and f′.
#[inline(always)]
pub(crate) fn respond<R: Real>(output: Output, x: R) -> Response<R> {
    match output {
        Output::Linear => Response { value: x, slope: x.constant(1.0) },
        Output::Erf => erf(x),
    }
}

/// erf(x/√2).
#[inline(always)]
fn erf<R: Real>(x: R) -> Response<R> {
    let size = x.abs().at_most(GAUSSIAN_REACH);
    let ratio = polynomial(size, &ERFC.0) / polynomial(size, &ERFC.1);
    let gaussian = exp(-0.5, size * size);
    Response {
        value: (-gaussian).mul_add(ratio, x.constant(1.0)).copysign(x),
        slope: gaussian * SQRT_2_OVER_PI,
    }
}

#[inline(always)]
fn tanh<R: Real>(x: R) -> Response<R> {
    let one = x.constant(1.0);
    let decay = exp(-2.0, x.abs().at_most(40.0));
    let inverse = one / (decay + 1.0);
    Response {
        value: ((one - decay) * inverse).copysign(x),
        slope: (decay * 4.0) * (inverse * inverse),
    }
}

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

/// exp(`rate` · x), for exponents within ±700.
#[inline(always)]
fn exp<R: Real>(rate: f64, x: R) -> R {
    // Adding 1.5 · 2⁵² rounds to an integer and leaves it in the lowest bits.
    let (rate, rounder) = (x.constant(rate * LOG2_E), x.constant(6_755_399_441_055_744.0));
    let rounded = x.mul_add(rate, rounder);
    polynomial(x.mul_add(rate, rounder - rounded), &POWER_OF_TWO).shift_exponent(rounded)
}

/// Horner's rule in x², which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<R: Real, const TERMS: usize>(x: R, coefficients: &[f64; TERMS]) -> R {
    let square = x * x;
    let (pairs, rest) = coefficients.as_chunks::<2>();
    let mut sum = x.constant(coefficients[TERMS - 1]);
    for (index, &[even, odd]) in pairs.iter().rev().enumerate() {
        let pair = x.mul_add(x.constant(odd), x.constant(even));
        sum = if index == 0 && rest.is_empty() { pair } else { sum.mul_add(square, pair) };
    }
    sum
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use orderpar_model::perceptron::Modulation;

    use super::*;

    fn grid() -> impl Iterator<Item = f64> {
        (-4500..=4500).map(|i| f64::from(i) * 0.01).chain([1e-9, -1e3, 1e9, -1e30])
    }

    #[test]
    fn activations_match_the_model() {
        for activation in [Activation::Erf, Activation::Tanh, Activation::Relu, Activation::Linear]
        {
            for x in grid() {
                let Response { value, slope } = activate(activation, x);
                assert!((value - activation.value(x)).abs() < 4e-14, "{activation:?} at {x}");
                assert!((slope - activation.slope(x)).abs() < 4e-14, "{activation:?} at {x}");
            }
            assert_eq!(activate(activation, 0.0).value, 0.0);
        }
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
    fn angles_match_libm() {
        for x in (0..=500).map(|i| f64::from(i) * 0.001) {
            let (sine, cosine) = libm::sincos(PI * x);
            assert!((cos_pi(x) - cosine).abs() < 1e-15);
            assert!((angle_over_pi(3.0 * sine, 3.0 * cosine) - x).abs() < 1e-15);
        }
    }
}
