//! Functions of the normal distribution that keep their relative accuracy in the tails.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// √(2/π).
pub const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

/// The standard normal density φ.
#[inline]
pub fn normal_density(x: f64) -> f64 {
    0.5 * SQRT_2_OVER_PI * libm::exp(-0.5 * x * x)
}

/// The standard normal distribution function Φ.
#[inline]
pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// erf(x/√2): the mean sign of x plus a standard normal.
#[inline]
pub fn mean_sign(x: f64) -> f64 {
    libm::erf(x * FRAC_1_SQRT_2)
}

/// The x whose [`mean_sign`] is `value`, by Newton's method on the logarithm of the tail.
pub fn inverse_mean_sign(value: f64) -> f64 {
    let tail = (0.5 * (1.0 - value.abs())).max(1e-17);
    let mut x = (-2.0 * libm::log(2.0 * tail)).sqrt();
    for _ in 0..6 {
        x += libm::log(normal_cdf(-x) / tail) * normal_cdf(-x) / normal_density(x);
    }
    x.copysign(value)
}

/// exp(x²) erfc(x), which stays finite for large x.
///
/// Written on `libm`, because the crates that offer it call the platform's `exp`.
pub fn erfcx(x: f64) -> f64 {
    if x < 6.0 {
        return libm::exp(x * x) * libm::erfc(x);
    }
    // Laplace's continued fraction; 20 levels reach round-off from x = 6.
    let denominator = (1..=20).rev().fold(x, |tail, k| x + 0.5 * f64::from(k) / tail);
    0.5 * FRAC_2_SQRT_PI / denominator
}

/// φ(x)/Φ(x), which tends to −x on the far left, where both underflow.
pub fn inverse_mills_ratio(x: f64) -> f64 {
    SQRT_2_OVER_PI / erfcx(-x * FRAC_1_SQRT_2)
}

#[cfg(test)]
mod tests {
    use errorfunctions::RealErrorFunctions;

    use super::*;

    #[test]
    fn erfcx_matches_the_faddeeva_package() {
        for x in (-50..400).map(|i| f64::from(i) * 0.1).chain([1e3, 1e8, 1e150]) {
            let expected = RealErrorFunctions::erfcx(x);
            assert!((erfcx(x) / expected - 1.0).abs() < 1e-13, "x = {x}");
        }
    }

    #[test]
    fn the_mean_sign_is_inverted_in_its_tails_too() {
        for x in [-5.0, -0.3, 0.0, 1e-3, 2.0] {
            assert!((inverse_mean_sign(mean_sign(x)) - x).abs() < 1e-9, "{x}");
        }
    }

    #[test]
    fn the_mills_ratio_holds_in_both_tails() {
        let plain = normal_density(-1.3) / normal_cdf(-1.3);
        assert!((inverse_mills_ratio(-1.3) - plain).abs() < 1e-14);
        assert!((inverse_mills_ratio(-1e4) - (1e4 + 1e-4)).abs() < 1e-9);
        assert_eq!(inverse_mills_ratio(60.0), 0.0);
    }
}
