//! Inverse trigonometric functions on eight lanes, to within 1e-15.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, FRAC_PI_8, SQRT_2};

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

pub const LANES: usize = 8;

/// (asin x − x)/x³ as a ratio of polynomials in x², for |x| ≤ ½, from fdlibm. Highest power first.
const ASIN: ([f64; 6], [f64; 5]) = (
    [
        3.479_331_075_960_212e-5,
        7.915_349_942_898_145e-4,
        -4.005_553_450_067_941e-2,
        2.012_125_321_348_629_3e-1,
        -3.255_658_186_224_009e-1,
        1.666_666_666_666_666_6e-1,
    ],
    [
        7.703_815_055_590_194e-2,
        -6.882_839_716_054_533e-1,
        2.020_945_760_233_505_7,
        -2.403_394_911_734_414,
        1.0,
    ],
);

/// atan(x)/x in x² for |x| ≤ tan(π/8), through ten Chebyshev points. It leaves 6e-17 in the angle.
const ATAN: [f64; 11] = [
    0.022748017702417335,
    -0.04483151242111319,
    0.05736276504305233,
    -0.06649604617089785,
    0.07691054298962265,
    -0.09090852509603123,
    0.11111109635062964,
    -0.14285714266073962,
    0.19999999999898274,
    -0.3333333333333325,
    1.0,
];

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, coefficients: &[f64; N]) -> f64x8<S> {
    let mut sum = f64x8::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// asin, with arguments beyond ±1 taken as ±1.
#[inline(always)]
pub fn asin<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let size = x.abs().min(1.0);
    let is_large = size.simd_gt(0.5);
    let square = is_large.select(size * -0.5 + 0.5, size * size);
    let sine = is_large.select(square.sqrt(), size);
    let angle = sine + sine * square * polynomial(square, &ASIN.0) / polynomial(square, &ASIN.1);
    is_large.select(angle * -2.0 + FRAC_PI_2, angle).copysign(x)
}

/// atan2(`y`, `x`) for `y` > 0.
#[inline(always)]
pub fn upper_atan2<S: Simd>(y: f64x8<S>, x: f64x8<S>) -> f64x8<S> {
    const TAN_PI_8: f64 = SQRT_2 - 1.0;
    // The angle from the nearer diagonal is atan(|gap|/sum), or π/8 + atan(`tangent`).
    let (gap, sum) = (y - x.abs(), y + x.abs());
    let tangent = sum.mul_add(-TAN_PI_8, gap.abs()) / gap.abs().mul_add(TAN_PI_8, sum);
    let from_diagonal = tangent.mul_add(polynomial(tangent * tangent, &ATAN), FRAC_PI_8);
    let from_upright = from_diagonal.copysign(gap) - FRAC_PI_4;
    -from_upright.copysign(x) + FRAC_PI_2
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_lanes_match_the_scalar_functions() {
        for x in (-1000..=1000).map(|i| f64::from(i) / 1000.0) {
            let angle = dispatch!(Level::new(), simd => asin(f64x8::splat(simd, x))[0]);
            assert!((angle - libm::asin(x)).abs() < 9e-16, "asin {x}");
            for y in [1e-20, 0.3, 1.0] {
                let angle = dispatch!(Level::new(), simd => {
                    upper_atan2(f64x8::splat(simd, y), f64x8::splat(simd, x)).as_slice()[0]
                });
                assert!((angle - libm::atan2(y, x)).abs() < 9e-16, "atan2({y}, {x})");
            }
        }
    }
}
