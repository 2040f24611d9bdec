//! The law of one example's step, to second order in 1/N.
//!
//! In units of √Q, with u = g/√Q, the step has the components (uκ − γ)/N along J and uζ/N along
//! the rest of B, and the squared length u² χ²(N − 2)/N² outside their plane. A query is the case
//! κ = 0. Then the teacher drifts, which changes R by (−δR + √(2δW) t)/N with t of unit variance.

use orderpar_model::perceptron::{Knowledge, Perceptron};

use super::moments::{Matrix, Vector};
use crate::perceptron::fields::{AverageError, FieldLaw};
use crate::perceptron::position::Position;

/// The moments of a step f/N + h/N² in the coordinates of [`Position`], beyond the mean of f.
#[derive(Clone, Copy, Default)]
pub(super) struct Noise {
    /// The covariance of f.
    pub diffusion: Matrix,
    /// The mean of h.
    pub second_order: Vector,
}

/// The values that matter in one example, and their probability.
#[derive(Clone, Copy)]
struct Case {
    probability: f64,
    /// u.
    relative_g: f64,
    kappa: f64,
    zeta: f64,
    disagreement: f64,
}

impl Noise {
    pub fn at(perceptron: &Perceptron, alpha: f64, state: Position) -> Result<Self, AverageError> {
        let known = state.representable(perceptron).knowledge(perceptron, alpha);
        Self::in_chart(perceptron, &known, |first, second| {
            in_coordinates(perceptron, &known, first, second)
        })
    }

    /// In the coordinates that `convert` gives for the terms of R/√Q and W/Q, and E.
    fn in_chart(
        perceptron: &Perceptron,
        known: &Knowledge,
        convert: impl Fn([f64; 2], [f64; 2]) -> (Vector, Vector),
    ) -> Result<Self, AverageError> {
        let (rho, s) = (known.rho, known.one_minus_rho_squared.sqrt());
        let (drift, decay) =
            (perceptron.drift.at(known.alpha), perceptron.weight_decay.at(known.alpha));
        let rate = perceptron.estimator_rate(known.alpha);
        let (mut noise, mut mean) = (Self::default(), [0.0; 3]);
        for example in examples(perceptron, known)? {
            let Case { probability, relative_g: u, kappa, zeta, disagreement } = example;
            let along = u * kappa - decay;
            // The step's components along B, and across B within the plane.
            let (r, across) = (rho * along + s * u * zeta, s * along - rho * u * zeta);
            // Every term is at most quadratic in t, so t = ±1 gives its mean exactly.
            for t in [-1.0, 1.0] {
                let slip = -drift * rho + (2.0 * drift).sqrt() * s * t;
                let first = [r + slip, 2.0 * s * across + u * u - 2.0 * rho * slip];
                let from_drift = 2.0 * rho * drift * r - slip * (2.0 * r + slip);
                let second = [-drift * r, across * across - 2.0 * u * u + from_drift];
                let (mut f, h) = convert(first, second);
                f[2] = rate * (disagreement - known.disagreement);
                let weight = 0.5 * probability;
                for i in 0..3 {
                    mean[i] += weight * f[i];
                    noise.second_order[i] += weight * h[i];
                    (0..3).for_each(|j| noise.diffusion[i][j] += weight * f[i] * f[j]);
                }
            }
        }
        for (i, row) in noise.diffusion.iter_mut().enumerate() {
            (0..3).for_each(|j| row[j] -= mean[i] * mean[j]);
        }
        Ok(noise)
    }
}

/// N times the covariance that R/√Q, W/Q and E gain in a unit of α, with Q held fixed.
pub(in crate::perceptron) fn overlap_diffusion(
    perceptron: &Perceptron,
    known: &Knowledge,
) -> Result<Matrix, AverageError> {
    Ok(Noise::in_chart(perceptron, known, |[r, w], _| ([r, w, 0.0], [0.0; 3]))?.diffusion)
}

/// A finite set of examples with the true moments of a step.
fn examples(perceptron: &Perceptron, known: &Knowledge) -> Result<Vec<Case>, AverageError> {
    let law = FieldLaw::at(perceptron, known);
    let s = known.one_minus_rho_squared.sqrt();
    let mut examples = Vec::new();
    let mut idle = [1.0 - law.disagreement(), law.disagreement()];
    for (weight, node) in law.nodes(perceptron, known)? {
        if node.density < f64::MIN_POSITIVE {
            continue;
        }
        let (kappa, probability) = (node.kappa, weight * node.density);
        let disagreement = if kappa == 0.0 { 0.5 } else { f64::from(kappa < 0.0) };
        idle = [idle[0] - probability * (1.0 - disagreement), idle[1] - probability * disagreement];
        // Every term is at most quadratic in ζ, so two values with its mean and variance will do.
        let mean = s * node.pull / node.density;
        let shift = law.overlap * s / law.spread * law.sharpness * kappa;
        let spread = (1.0 - mean * (mean + shift)).max(0.0).sqrt();
        let (probability, relative_g) = (0.5 * probability, node.g / known.q.sqrt());
        for zeta in [mean - spread, mean + spread] {
            examples.push(Case { probability, relative_g, kappa, zeta, disagreement });
        }
    }
    // Where g vanishes, only the sign of κ matters.
    for (probability, disagreement) in idle.into_iter().zip([0.0, 1.0]) {
        examples.push(Case { probability, relative_g: 0.0, kappa: 0.0, zeta: 0.0, disagreement });
    }
    Ok(examples)
}

/// The terms in 1/N and 1/N² of the change of the coordinates, from those of R/√Q and W/Q with Q
/// held fixed in the denominators.
pub(super) fn in_coordinates(
    perceptron: &Perceptron,
    known: &Knowledge,
    [r, w]: [f64; 2],
    [r_second, w_second]: [f64; 2],
) -> (Vector, Vector) {
    let Knowledge { rho, one_minus_rho_squared: s2, .. } = *known;
    // v = arsinh(R/√W).
    let growth = w / s2;
    let tilt = r - 0.5 * rho * growth;
    let curvature = 0.125 * rho * (2.0 + s2) * growth * growth - 0.5 * r * (rho * r + w);
    let tilt_second = r_second - 0.5 * rho * w_second / s2 + curvature;
    // ln Q, less ln(1 − Q) for the self-estimated rule.
    let (q, q_second) = (2.0 * rho * r + w, 2.0 * rho * r_second + w_second + r * r);
    let odds = if perceptron.estimates_overlap() { known.q / known.one_minus_q } else { 0.0 };
    let size = (1.0 + odds) * q;
    let size_second = (1.0 + odds) * q_second + 0.5 * size * (odds - 1.0) * q;
    ([tilt, size, 0.0], [tilt_second, size_second, 0.0])
}
