//! The functions of a user's formula, for any argument.

use std::f64::consts::{FRAC_1_PI, LN_2, PI, SQRT_2};

use super::functions::{ROUNDER, artanh_series, exp, polynomial};
use super::real::{MOST_LANES, Real};

/// What `PI` lacks of π.
const PI_REST: f64 = 1.224_646_799_147_353_2e-16;

/// The series of sin(x)/x in x², which reaches round-off at π/2.
const SINE: [f64; 11] = {
    let (mut terms, mut k) = ([1.0; 11], 1);
    while k < terms.len() {
        terms[k] = -terms[k - 1] / (2 * k * (2 * k + 1)) as f64;
        k += 1;
    }
    terms
};

/// `function` of each pair of lanes in turn.
#[inline(always)]
pub fn lane_by_lane<R: Real>(a: R, b: R, function: &dyn Fn(f64, f64) -> f64) -> R {
    let [mut first, mut second] = [[0.0; MOST_LANES]; 2];
    a.store(&mut first);
    b.store(&mut second);
    apply(&mut first[..R::LANES], &second, function);
    R::load(a.token(), &first)
}

#[inline(never)]
fn apply(first: &mut [f64], second: &[f64], function: &dyn Fn(f64, f64) -> f64) {
    first.iter_mut().zip(second).for_each(|(a, &b)| *a = function(*a, b));
}

/// `fast`, but `exact(x)` in the lanes that are `beyond` its range.
#[inline(always)]
fn patched<R: Real>(fast: R, x: R, beyond: R::Mask, exact: fn(f64) -> f64) -> R {
    if R::any(beyond) {
        R::select(beyond, lane_by_lane(x, x, &|x, _| exact(x)), fast)
    } else {
        fast
    }
}

/// eˣ. It is zero below e⁻⁷⁰⁰, so that it is never denormal.
#[inline(always)]
pub fn exp_anywhere<R: Real>(x: R) -> R {
    const REACH: f64 = 700.0;
    let fast = exp(1.0, x.at_most(REACH).at_least(-REACH)).unless(x.below(-REACH));
    patched(fast, x, x.above(REACH), libm::exp)
}

/// ln x, as n ln 2 + 2 artanh((m − 1)/(m + 1)), where x = 2ⁿ m and m is near one.
#[inline(always)]
pub fn ln<R: Real>(x: R) -> R {
    let power = (x * SQRT_2).exponent();
    // Adding 0 · x brings back a NaN, which has no exponent.
    let mantissa = x.shift_exponent(-power + ROUNDER) + x * 0.0;
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let fast = power.mul_add(x.constant(LN_2), (z + z) * artanh_series(z));
    patched(fast, x, x.unless(x.above(1e300)).below(1e-300), libm::log)
}

/// sin x or cos x, from the sine of the distance to the nearest zero.
#[inline(always)]
pub fn sine_wave<R: Real>(x: R, is_cosine: bool) -> R {
    let shift = if is_cosine { 0.5 } else { 0.0 };
    let turns = (x * FRAC_1_PI + shift + ROUNDER) - ROUNDER;
    let back = -turns + shift;
    let rest = back.mul_add(x.constant(PI_REST), back.mul_add(x.constant(PI), x));
    let is_odd = (turns - ((turns * 0.5 + ROUNDER) - ROUNDER) * 2.0).abs().above(0.5);
    let fast = R::select(is_odd, -rest, rest) * polynomial(rest * rest, &SINE);
    patched(fast, x, x.abs().above(1e6), if is_cosine { libm::cos } else { libm::sin })
}

/// He_n(x), by He_(k+1) = x He_k − k He_(k−1).
#[inline(always)]
pub fn hermite<R: Real>(degree: u8, x: R) -> R {
    let (mut lower, mut value) = (x.constant(0.0), x.constant(1.0));
    for k in 0..degree {
        (lower, value) = (value, x * value - lower * f64::from(k));
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_function_matches_libm_out_to_the_ends() {
        let ends =
            [0.0, 1e-310, 1e-200, 1.0, 705.0, 710.0, 9e5, 1e22, 1e305, f64::INFINITY, f64::NAN];
        let usual = (1..3000).map(|i| f64::from(i) * 0.0173);
        for x in usual.chain(ends).flat_map(|x| [x, -x]) {
            for (fast, plain) in [
                (exp_anywhere(x), libm::exp(x)),
                (ln(x), libm::log(x)),
                (sine_wave(x, false), libm::sin(x)),
                (sine_wave(x, true), libm::cos(x)),
            ] {
                let is_same = fast == plain || (fast.is_nan() && plain.is_nan());
                let is_close = (fast - plain).abs() < 3e-14 * plain.abs().max(0.1);
                assert!(is_same || is_close, "{x}: {fast} is not {plain}");
            }
        }
        assert_eq!(hermite(4, 2.0), 16.0 - 6.0 * 4.0 + 3.0);
    }
}
