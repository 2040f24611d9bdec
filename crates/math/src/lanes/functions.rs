//! The functions that units are made of, in every lane at once and without branches.
//!
//! The coefficients, lowest power first, are minimax fits.

use std::f64::consts::LOG2_E;

use super::{Real, Response};
use crate::special::SQRT_2_OVER_PI;

/// exp(−x²/2) is held at its value here, 2e-37, so that no product with it becomes denormal.
pub const GAUSSIAN_REACH: f64 = 13.0;

/// 1.5 · 2⁵². Adding it rounds to an integer, and leaves that in the lowest bits.
pub const ROUNDER: f64 = 6_755_399_441_055_744.0;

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

/// erf(x/√2) and its slope.
#[inline(always)]
pub fn mean_sign<R: Real>(x: R) -> Response<R> {
    let size = x.abs().at_most(GAUSSIAN_REACH);
    let ratio = polynomial(size, &ERFC.0) / polynomial(size, &ERFC.1);
    let gaussian = exp(-0.5, size * size);
    Response {
        value: (-gaussian).mul_add(ratio, x.constant(1.0)).copysign(x),
        slope: gaussian * SQRT_2_OVER_PI,
    }
}

/// tanh x and its slope.
#[inline(always)]
pub fn tanh<R: Real>(x: R) -> Response<R> {
    /// Beyond this, tanh is one to the last bit.
    const SATURATED: f64 = 40.0;
    let one = x.constant(1.0);
    let decay = exp(-2.0, x.abs().at_most(SATURATED));
    let inverse = one / (decay + 1.0);
    Response {
        value: ((one - decay) * inverse).copysign(x),
        slope: (decay * 4.0) * (inverse * inverse),
    }
}

/// artanh(z)/z, by its series in z², which is good to 1e-15 up to z = 1/3.
#[inline(always)]
pub fn artanh_series<R: Real>(z: R) -> R {
    const TERMS: [f64; 14] = {
        let (mut terms, mut k) = ([0.0; 14], 0);
        while k < terms.len() {
            terms[k] = 1.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    polynomial(z * z, &TERMS)
}

/// exp(`rate` · x), for exponents within ±700.
#[inline(always)]
pub fn exp<R: Real>(rate: f64, x: R) -> R {
    let (rate, rounder) = (x.constant(rate * LOG2_E), x.constant(ROUNDER));
    let rounded = x.mul_add(rate, rounder);
    polynomial(x.mul_add(rate, rounder - rounded), &POWER_OF_TWO).shift_exponent(rounded)
}

/// The polynomial with these `coefficients`, by Horner's rule in x², which halves the chain of dependent operations.
#[inline(always)]
pub fn polynomial<R: Real, const TERMS: usize>(x: R, coefficients: &[f64; TERMS]) -> R {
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
    use super::*;

    #[test]
    fn the_exponential_matches_libm() {
        for x in (-7000..=7000).map(|i| f64::from(i) * 0.0999) {
            assert!((exp(-1.0, x) / libm::exp(-x) - 1.0).abs() < 1e-13, "{x}");
        }
    }
}
