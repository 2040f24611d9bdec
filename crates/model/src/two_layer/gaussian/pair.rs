//! ⟨g⟩ and ⟨g g⟩ for every unit and any thresholds: in closed form where there is one.

use std::f64::consts::{FRAC_2_PI, PI, TAU};

use orderpar_math::bivariate::{normal_cdf_excess, normal_quadrant};
use orderpar_math::special::{mean_sign, normal_cdf, normal_density};
use orderpar_math::work;

use super::plane::{Field, PairRule};
use super::resolution::Resolution;
use crate::two_layer::{ClosedForm, ErfTerm};

/// Whether the field is a constant to the last bit, so that mean/√variance is of no use.
fn is_constant(field: Field) -> bool {
    field.variance <= 1e-36 * field.mean * field.mean
}

/// ⟨g(a)⟩.
pub fn mean_value(a: Field, resolution: Resolution) -> f64 {
    match a.unit.closed_form() {
        Some(ClosedForm::Identity) => a.mean,
        Some(ClosedForm::Rectifier) if is_constant(a) => a.unit.value(a.mean),
        Some(ClosedForm::Rectifier) => {
            let spread = a.variance.sqrt();
            a.mean * normal_cdf(a.mean / spread) + spread * normal_density(a.mean / spread)
        }
        Some(ClosedForm::ErfSum(_)) if a.mean == 0.0 => 0.0,
        Some(ClosedForm::ErfSum(terms)) => {
            terms.iter().map(|t| t.weight * mean_sign(a.mean / (t.blur + a.variance).sqrt())).sum()
        }
        None => {
            let rule = PairRule::new(a, a, a.variance, resolution);
            rule.mean([&rule.respond(0, false).value])
        }
    }
}

/// ⟨g(a) g(b)⟩, also for constant or parallel fields.
pub fn mean_product(a: Field, b: Field, covariance: f64, resolution: Resolution) -> f64 {
    work::evaluations(2);
    let independent = || mean_value(a, resolution) * mean_value(b, resolution);
    match a.unit.closed_form().filter(|_| a.unit == b.unit) {
        _ if covariance == 0.0 => independent(),
        Some(ClosedForm::Identity) => independent() + covariance,
        Some(ClosedForm::Rectifier) if is_constant(a) || is_constant(b) => independent(),
        Some(ClosedForm::Rectifier) => relu_product(a, b, covariance),
        Some(ClosedForm::ErfSum(terms)) => {
            independent() + sigmoid_covariance(terms, a, b, covariance)
        }
        None => {
            let rule = PairRule::new(a, b, covariance, resolution);
            rule.mean([&rule.respond(0, false).value, &rule.respond(1, false).value])
        }
    }
}

fn sigmoid_covariance(terms: &[ErfTerm], a: Field, b: Field, covariance: f64) -> f64 {
    let mut sum = 0.0;
    for first in terms {
        for second in terms {
            let (width_a, width_b) = (first.blur + a.variance, second.blur + b.variance);
            let rho = (covariance / (width_a * width_b).sqrt()).clamp(-1.0, 1.0);
            let signs = if a.mean == 0.0 && b.mean == 0.0 {
                FRAC_2_PI * libm::asin(rho)
            } else {
                4.0 * normal_cdf_excess(a.mean / width_a.sqrt(), b.mean / width_b.sqrt(), rho)
            };
            sum += first.weight * second.weight * signs;
        }
    }
    sum
}

fn relu_product(a: Field, b: Field, covariance: f64) -> f64 {
    let (spread_a, spread_b) = (a.variance.sqrt(), b.variance.sqrt());
    let rho = (covariance / (spread_a * spread_b)).clamp(-1.0, 1.0);
    let sine = ((1.0 - rho) * (1.0 + rho)).sqrt();
    if a.mean == 0.0 && b.mean == 0.0 {
        return spread_a * spread_b * (sine + rho * (PI - libm::acos(rho))) / TAU;
    }
    let (h, k) = (a.mean / spread_a, b.mean / spread_b);
    // (h − ρk)/√(1 − ρ²), arranged so that it keeps its digits as |ρ| → 1.
    let given = |h: f64, k: f64| {
        ((h - rho.signum() * k) + (rho.signum() - rho) * k) / sine.max(f64::MIN_POSITIVE)
    };
    let unit = (h * k + rho) * normal_quadrant(h, k, rho)
        + normal_density(k) * (h * normal_cdf(given(h, k)) + sine * normal_density(given(h, k)))
        + normal_density(h) * k * normal_cdf(given(k, h));
    spread_a * spread_b * unit
}
