//! The bivariate normal distribution function, by the method of Drezner, Wesolowsky and Genz.

use std::f64::consts::{FRAC_1_PI, TAU};
use std::sync::LazyLock;

use crate::lanes::{MOST_LANES, Real, exp};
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
    match rule(|limit| rho.abs() >= limit) {
        Some(rule) => f64::with_instructions(
            (),
            #[inline(always)]
            || integral(h, k, rho, rule),
        ),
        None => rho.signum() * nearly_parallel(h, rho.signum() * k, rho.abs()),
    }
}

/// [`normal_cdf_excess`] in each lane.
#[inline(always)]
pub fn normal_cdf_excesses<R: Real>(h: R, k: R, rho: R) -> R {
    crate::work::evaluations(R::LANES);
    if let Some(rule) = rule(
        #[inline(always)]
        |limit| R::any(rho.abs().above(limit)),
    ) {
        return integral(h, k, rho, rule);
    }
    let [mut hs, mut ks, mut rhos] = [[0.0; MOST_LANES]; 3];
    h.store(&mut hs);
    k.store(&mut ks);
    rho.store(&mut rhos);
    (0..R::LANES).for_each(|lane| hs[lane] = normal_cdf_excess(hs[lane], ks[lane], rhos[lane]));
    R::load(h.token(), &hs)
}

/// The shortest rule whose limit on |ρ| is not exceeded. The limits are Genz's, for an error of 1e-15.
#[inline(always)]
fn rule(is_exceeded: impl Fn(f64) -> bool) -> Option<&'static [(f64, f64)]> {
    let exceeded = usize::from(is_exceeded(0.3))
        + usize::from(is_exceeded(0.75))
        + usize::from(is_exceeded(0.925));
    RULES.get(exceeded).map(Vec::as_slice)
}

/// The density, integrated over the correlation 2t/(1 + t²).
#[inline(always)]
fn integral<R: Real>(h: R, k: R, rho: R, rule: &[(f64, f64)]) -> R {
    let (end, mut sum) = (rho / ((-rho * rho + 1.0).sqrt() + 1.0), h.constant(0.0));
    let (product, squares) = (h * k * 2.0, (h * h + k * k) * 0.5);
    for &(x, weight) in rule {
        let t = end * x;
        let (plus, minus) = (t * t + 1.0, -t * t + 1.0);
        let exponent = plus * (plus * squares - t * product) / (minus * minus);
        sum = sum + exp(-1.0, exponent.at_most(700.0)) * weight / plus;
    }
    end * sum * FRAC_1_PI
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
                assert!(
                    (normal_cdf_excesses(h, k, rho) - normal_cdf_excess(h, k, rho)).abs() < 1e-15
                );
            }
        }
    }
}
