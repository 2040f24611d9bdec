//! ⟨g⟩ and ⟨g g⟩ for every unit and any thresholds: in closed form where there is one.

use std::f64::consts::{FRAC_2_PI, PI, TAU};

use orderpar_math::bivariate::{normal_cdf_excess, normal_quadrant};
use orderpar_math::special::{mean_sign, normal_cdf, normal_density};

use crate::two_layer::{ClosedForm, ErfTerm, Unit};

/// The Gaussian argument of one hidden unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Field {
    /// The threshold.
    pub mean: f64,
    /// The squared length of the weight vector.
    pub variance: f64,
}

impl Field {
    /// Whether the field is a constant to the last bit, so that mean/√variance is of no use.
    fn is_constant(self) -> bool {
        self.variance <= 1e-36 * self.mean * self.mean
    }
}

/// ⟨g(a)⟩.
pub fn mean_value(unit: Unit, a: Field) -> f64 {
    match unit.closed_form() {
        Some(ClosedForm::Identity) => a.mean,
        Some(ClosedForm::Rectifier) if a.is_constant() => unit.value(a.mean),
        Some(ClosedForm::Rectifier) => {
            let spread = a.variance.sqrt();
            a.mean * normal_cdf(a.mean / spread) + spread * normal_density(a.mean / spread)
        }
        Some(ClosedForm::ErfSum(_)) if a.mean == 0.0 => 0.0,
        Some(ClosedForm::ErfSum(terms)) => {
            terms.iter().map(|t| t.weight * mean_sign(a.mean / (t.blur + a.variance).sqrt())).sum()
        }
        None => average_pair(unit, a, Field { mean: 0.0, variance: 0.0 }, 0.0, |a, _| {
            [unit.value(a.field)]
        })[0],
    }
}

/// ⟨g(a) g(b)⟩, also for constant or parallel fields.
pub fn mean_product(unit: Unit, a: Field, b: Field, covariance: f64) -> f64 {
    let independent = || mean_value(unit, a) * mean_value(unit, b);
    match unit.closed_form() {
        _ if covariance == 0.0 => independent(),
        Some(ClosedForm::Identity) => independent() + covariance,
        Some(ClosedForm::Rectifier) if a.is_constant() || b.is_constant() => independent(),
        Some(ClosedForm::Rectifier) => relu_product(a, b, covariance),
        Some(ClosedForm::ErfSum(terms)) => {
            independent() + sigmoid_covariance(terms, a, b, covariance)
        }
        None => {
            average_pair(unit, a, b, covariance, |a, b| [unit.value(a.field) * unit.value(b)])[0]
        }
    }
}

/// The first field at a node of [`average_pair`].
#[derive(Debug, Clone, Copy)]
pub struct Standardised {
    /// Its value.
    pub field: f64,
    /// Its distance from its mean, in standard deviations.
    pub normal: f64,
}

/// The means of some functions of two fields, each as smooth as a product of two such units, to
/// about 1e-13. The trapezoid rule runs along the first field, and then across it.
pub fn average_pair<const COUNT: usize>(
    unit: Unit,
    a: Field,
    b: Field,
    covariance: f64,
    functions: impl Fn(Standardised, f64) -> [f64; COUNT],
) -> [f64; COUNT] {
    /// The normal density falls to 1e-16 here.
    const RADIUS: f64 = 8.5;
    /// Bounds the work for fields so long that the unit is as good as kinked.
    const LEAST_STEP: f64 = 0.03;
    let (spread, width) = (a.variance.max(0.0).sqrt(), b.variance.max(0.0).sqrt());
    let along = if spread > 0.0 { (covariance / spread).max(-width).min(width) } else { 0.0 };
    let across = ((width - along) * (width + along)).sqrt();
    let line = |reach: f64| -> Vec<(f64, f64)> {
        // Two factors need half the steepness of the four that a unit's figure is for.
        let step = unit.trapezoid_step(RADIUS, 0.5 * reach, 1.0).max(LEAST_STEP);
        let last = (RADIUS / step) as i32;
        let node = |index| step * f64::from(index);
        (-last..=last).map(node).map(|normal| (normal, step * normal_density(normal))).collect()
    };
    let inner = if across > 0.0 { line(across * across) } else { vec![(0.0, 1.0)] };
    let mut sums = [0.0; COUNT];
    for (normal, weight) in line(spread * spread + along * along) {
        let first = Standardised { field: a.mean + spread * normal, normal };
        for &(other, share) in
            inner.iter().filter(|it| it.0 * it.0 + normal * normal < RADIUS * RADIUS)
        {
            let values = functions(first, b.mean + along * normal + across * other);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * share * value);
        }
    }
    sums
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
