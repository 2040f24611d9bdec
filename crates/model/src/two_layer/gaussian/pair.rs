//! ⟨g⟩ and ⟨g g⟩ in closed form, for every activation and any thresholds.

use std::f64::consts::{FRAC_2_PI, PI, TAU};

use super::{normal_cdf_excess, normal_quadrant};
use crate::special::{normal_cdf, normal_density};
use crate::two_layer::Activation;

/// The Gaussian argument of one hidden unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Field {
    /// The threshold.
    pub mean: f64,
    /// The squared length of the weight vector.
    pub variance: f64,
}

/// `weight` · erf(x/√(2 `blur`)): the mean sign of x plus a normal of variance `blur`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ErfTerm {
    /// The height of the step.
    pub weight: f64,
    /// The squared width of the step.
    pub blur: f64,
}

const fn term(weight: f64, steepness: f64) -> ErfTerm {
    ErfTerm { weight, blur: 1.0 / (steepness * steepness) }
}

const ERF: [ErfTerm; 1] = [term(1.0, 1.0)];

/// A fit that is within 4e-9 of tanh everywhere.
const TANH: [ErfTerm; 8] = [
    term(0.0032463433, 2.7306816126),
    term(0.0515174770, 2.1190479420),
    term(0.1950779127, 1.6615826275),
    term(0.3155698236, 1.3014643333),
    term(0.2741495762, 1.0162708507),
    term(0.1310768807, 0.7926266903),
    term(0.0279124187, 0.6178085045),
    term(0.0014495678, 0.4764252328),
];

/// A sigmoid as a sum of error functions. Empty for the activations that are no sigmoids.
pub fn erf_terms(activation: Activation) -> &'static [ErfTerm] {
    match activation {
        Activation::Erf => &ERF,
        Activation::Tanh => &TANH,
        Activation::Relu | Activation::Linear => &[],
    }
}

impl Field {
    /// Whether the field is a constant to the last bit, so that mean/√variance is of no use.
    fn is_constant(self) -> bool {
        self.variance <= 1e-36 * self.mean * self.mean
    }
}

/// ⟨g(a)⟩.
pub fn mean_value(activation: Activation, a: Field) -> f64 {
    match activation {
        Activation::Linear => a.mean,
        Activation::Relu if a.is_constant() => activation.value(a.mean),
        Activation::Relu => {
            let spread = a.variance.sqrt();
            a.mean * normal_cdf(a.mean / spread) + spread * normal_density(a.mean / spread)
        }
        Activation::Erf | Activation::Tanh if a.mean == 0.0 => 0.0,
        Activation::Erf | Activation::Tanh => erf_terms(activation)
            .iter()
            .map(|t| t.weight * Activation::Erf.value(a.mean / (t.blur + a.variance).sqrt()))
            .sum(),
    }
}

/// ⟨g(a) g(b)⟩, also for constant or parallel fields.
pub fn mean_product(activation: Activation, a: Field, b: Field, covariance: f64) -> f64 {
    let independent = || mean_value(activation, a) * mean_value(activation, b);
    match activation {
        _ if covariance == 0.0 => independent(),
        Activation::Linear => independent() + covariance,
        Activation::Relu if a.is_constant() || b.is_constant() => independent(),
        Activation::Relu => relu_product(a, b, covariance),
        Activation::Erf | Activation::Tanh => {
            independent() + sigmoid_covariance(erf_terms(activation), a, b, covariance)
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
