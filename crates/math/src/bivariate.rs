//! The bivariate normal distribution function, by the method of Drezner, Wesolowsky and Genz.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use crate::legendre::gauss_legendre;
use crate::special::normal_cdf;

static RULES: LazyLock<[Vec<(f64, f64)>; 3]> = LazyLock::new(|| [7, 13, 20].map(gauss_legendre));

/// P(X < h, Y < k) for standard normals of correlation `rho`.
pub fn normal_quadrant(h: f64, k: f64, rho: f64) -> f64 {
    normal_cdf(h) * normal_cdf(k) + normal_cdf_excess(h, k, rho)
}

/// P(X < h, Y < k) − Φ(h) Φ(k) for standard normals of correlation `rho`.
pub fn normal_cdf_excess(h: f64, k: f64, rho: f64) -> f64 {
    let rho = rho.clamp(-1.0, 1.0);
    if h == 0.0 && k == 0.0 {
        return libm::asin(rho) / TAU;
    }
    // Its rules have from 6 to 20 nodes.
    crate::work::evaluations(10);
    let rule = match rho.abs() {
        ..0.3 => &RULES[0],
        ..0.75 => &RULES[1],
        ..0.925 => &RULES[2],
        _ => return rho.signum() * nearly_parallel(h, rho.signum() * k, rho.abs()),
    };
    // The density integrated over the correlation 2t/(1 + t²).
    let end = rho / (1.0 + (1.0 - rho * rho).sqrt());
    let integrand = |t: f64| {
        let (plus, minus) = (1.0 + t * t, 1.0 - t * t);
        libm::exp(plus * (2.0 * t * h * k - 0.5 * plus * (h * h + k * k)) / (minus * minus)) / plus
    };
    end / PI * rule.iter().map(|&(x, weight)| weight * integrand(end * x)).sum::<f64>()
}

/// Integrates down from `rho` = 1, with the singular part of the integrand in closed form.
fn nearly_parallel(h: f64, k: f64, rho: f64) -> f64 {
    let parallel = normal_cdf(h.min(k)) * normal_cdf(-h.max(k));
    let (span_squared, product) = ((1.0 - rho) * (1.0 + rho), h * k);
    if span_squared == 0.0 || product < -100.0 {
        return parallel;
    }
    let (span, gap) = (span_squared.sqrt(), (h - k).abs());
    let (c, d) = ((4.0 - product) / 8.0, (12.0 - product) / 80.0);
    let envelope = |x_squared: f64| libm::exp(-0.5 * (gap * gap / x_squared + product));
    let cubic = c * (1.0 - d * gap * gap) / 3.0;
    let series = span
        * envelope(span_squared)
        * (1.0 - cubic * (gap * gap - span_squared) + c * d * span_squared * span_squared)
        - libm::exp(-0.5 * product)
            * TAU.sqrt()
            * normal_cdf(-gap / span)
            * gap
            * (1.0 - cubic * gap * gap);
    let remainder = RULES[2].iter().map(|&(x, weight)| {
        let x_squared = span_squared * x * x;
        let root = (1.0 - x_squared).sqrt();
        let exact = libm::exp(-0.5 * product * x_squared / ((1.0 + root) * (1.0 + root))) / root;
        weight * envelope(x_squared) * (exact - 1.0 - c * x_squared * (1.0 + 5.0 * d * x_squared))
    });
    parallel - (series + span * remainder.sum::<f64>()) / TAU
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::special::normal_density;

    #[test]
    fn every_branch_matches_a_plain_integral() {
        let rule = gauss_legendre(20);
        for rho in [-0.9999, -0.93, -0.92, -0.29, 0.0, 0.5, 0.74, 0.92, 0.93, 0.9999_f64] {
            for (h, k) in [(0.0, 0.0), (0.3, 0.31), (-1.2, 0.7), (2.5, -2.4), (-0.5, -3.0)] {
                let integrand = |x: f64| {
                    normal_density(x) * normal_cdf((k - rho * x) / (1.0 - rho * rho).sqrt())
                };
                let panels = (0..600).flat_map(|panel| {
                    rule.iter().map(move |&(x, w)| (h - 0.02 * (f64::from(panel) + x), 0.02 * w))
                });
                let plain: f64 = panels.map(|(x, weight)| weight * integrand(x)).sum();
                assert!((normal_quadrant(h, k, rho) - plain).abs() < 3e-14, "{h}, {k}, {rho}");
            }
        }
    }
}
