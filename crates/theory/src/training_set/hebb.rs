//! Hebb's rule with a constant rate and decay, solved exactly.
//!
//! The steps do not depend on J, so J is a sum over visits. The aligned field τ J·ξ of a stored
//! example is that of a fresh one plus η e^(−γs) for each of its own visits, a time s ago.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use errorfunctions::RealErrorFunctions;
use orderpar_math::special::SQRT_2_OVER_PI;
use orderpar_model::perceptron::{Perceptron, PerceptronRule};

use super::formulas::{faded_time, perceptron_state};
use super::quadrature::{graded, panels};
use crate::Curve;

/// The characteristic function is below round-off after this many of its Gaussian widths.
const REACH: f64 = 8.5;
/// The phase that one panel resolves.
const RADIANS_PER_PANEL: f64 = 6.0;
/// More panels would be needed only while next to no example has been seen.
const MOST_PANELS: f64 = 500.0;

pub struct Hebb<'a> {
    perceptron: &'a Perceptron,
    ratio: f64,
    eta: f64,
    decay: f64,
    /// 1 − 2λ.
    signal: f64,
    /// ω.
    overlap: f64,
}

fn panels_for(phase: f64) -> usize {
    1 + (phase.abs() / RADIANS_PER_PANEL).min(MOST_PANELS) as usize
}

impl<'a> Hebb<'a> {
    /// The solution, if it applies.
    pub fn new(perceptron: &'a Perceptron, ratio: f64) -> Option<Self> {
        let PerceptronRule::Hebb(eta) = &perceptron.rule else { return None };
        Some(Self {
            perceptron,
            ratio,
            eta: eta.constant()?,
            decay: perceptron.weight_decay.constant()?,
            signal: 1.0 - 2.0 * perceptron.flip_probability.constant()?,
            overlap: perceptron.weight_overlap.constant()?,
        })
    }

    pub fn curve(&self, alphas: &[f64]) -> Curve {
        let mut curve = Curve::default();
        for &alpha in alphas {
            crate::gauge::reach(alpha);
            let Some(row) = self.row(alpha) else {
                curve.stopped = Some(format!("Q overflows before alpha = {alpha}"));
                break;
            };
            curve.rows.push(row);
        }
        curve
    }

    fn row(&self, alpha: f64) -> Option<Vec<f64>> {
        let Perceptron { q, r, .. } = *self.perceptron;
        let fade = (-self.decay * alpha).exp();
        let sum = self.eta * faded_time(self.decay, alpha);
        let squares = self.eta * self.eta * faded_time(2.0 * self.decay, alpha);
        let outside = (q - r * r).max(0.0) * fade * fade + squares + sum * sum / self.ratio;
        let r = r * fade + self.signal * self.overlap * SQRT_2_OVER_PI * sum;
        if !(outside + r * r).is_finite() {
            return None;
        }
        let mut row = Vec::new();
        self.perceptron.record(&perceptron_state(alpha, r, outside), &mut row);
        row.push(if squares > 0.0 {
            self.training_error(alpha, r, outside)
        } else {
            self.perceptron.prediction_error(row[0], alpha)
        });
        Some(row)
    }

    /// ½ − (1/π) ∫₀^∞ Im χ(k) dk/k, where χ is the characteristic function of the aligned field.
    fn training_error(&self, alpha: f64, r: f64, outside: f64) -> f64 {
        // The field's part along the noisy teacher is half-normal, and the rest is normal.
        let along = self.overlap * r;
        let across = outside + (1.0 - self.overlap * self.overlap) * r * r;
        let mean_kick = self.eta.abs() * faded_time(self.decay, alpha) / self.ratio;
        let frequency = 2.0 * self.eta.abs() + mean_kick;
        let nodes = graded(REACH / across.sqrt(), 1.0 / (across + along * along).sqrt())
            .flat_map(|(low, high)| panels(low, high, panels_for(frequency * (high - low))));
        let integrand = |k: f64| {
            let even = (-0.5 * (k * along).powi(2)).exp();
            let odd = self.signal * FRAC_2_SQRT_PI * (k * along * FRAC_1_SQRT_2).dawson();
            let (damping, phase) = self.own_visits(alpha, k);
            (damping - 0.5 * across * k * k).exp() * (even * phase.sin() + odd * phase.cos()) / k
        };
        let integral: f64 = nodes.map(|(k, weight)| weight * integrand(k)).sum();
        (0.5 - FRAC_1_PI * integral).clamp(0.0, 1.0)
    }

    /// The real and imaginary parts of (1/a) ∫₀^α [exp(ikη e^(−γs)) − 1] ds, taken over e^(−γs).
    fn own_visits(&self, alpha: f64, k: f64) -> (f64, f64) {
        let time = faded_time(self.decay, alpha);
        let (span, phase) = (self.decay * time, k * self.eta);
        panels(0.0, 1.0, panels_for(phase * span)).fold((0.0, 0.0), |sums, (x, weight)| {
            let fade = 1.0 - span * x;
            let (sine, cosine) = (0.5 * phase * fade).sin_cos();
            let term = 2.0 * sine * weight * time / (self.ratio * fade);
            (sums.0 - term * sine, sums.1 + term * cosine)
        })
    }
}
