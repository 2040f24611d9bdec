//! The order parameters, in coordinates that keep every digit as learning succeeds.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use orderpar_model::perceptron::{Knowledge, Perceptron, PerceptronRule};

use crate::TheoryError;

/// Beyond this tilt, powers of 1 − ρ² would underflow, and the slopes have reached their limits.
const STEEPEST_TILT: f64 = 100.0;
/// The largest size that ln Q may have.
const LARGEST_SIZE: f64 = 400.0;

/// The state of the student. Infinite coordinates stand for ρ = ±1, J = 0 and Q = 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Position {
    /// v = artanh ρ, so that ε_g = (2/π) arctan e^−v.
    pub tilt: f64,
    /// ln Q, or ln(Q/(1 − Q)) for the self-estimated rule.
    pub size: f64,
    /// E, which only adaptive rules use.
    pub disagreement: f64,
    /// E₂, which only a rule that estimates both noise levels uses. It is none of the [`Self::coordinates`].
    pub far_disagreement: f64,
}

impl Position {
    /// With the same `disagreement` on all examples.
    pub fn new(tilt: f64, size: f64, disagreement: f64) -> Self {
        Self { tilt, size, disagreement, far_disagreement: disagreement }
    }

    /// The experiment's own start.
    pub fn initial(perceptron: &Perceptron) -> Result<Self, TheoryError> {
        let Perceptron { q, r, .. } = *perceptron;
        let rho = if q > 0.0 { (r / q.sqrt()).clamp(-1.0, 1.0) } else { 0.0 };
        let disagreement = perceptron.initial_disagreement();
        Self::checked(perceptron, rho.atanh(), q, disagreement)
    }

    /// The state with the ε_g, Q and E of a recorded row.
    pub fn from_row(perceptron: &Perceptron, row: &[f64]) -> Result<Self, TheoryError> {
        let (eps_g, q) = (row[0], row[2]);
        let tilt = if eps_g == 0.5 { 0.0 } else { -(FRAC_PI_2 * eps_g).tan().ln() };
        Self::checked(perceptron, tilt, q, row.get(4).copied().unwrap_or(0.0))
    }

    fn checked(
        perceptron: &Perceptron,
        tilt: f64,
        q: f64,
        disagreement: f64,
    ) -> Result<Self, TheoryError> {
        let size = Self::size_of(perceptron, q, 1.0 - q);
        if tilt.is_nan() || size.is_nan() || !q.is_finite() || !disagreement.is_finite() {
            let reason = format!("the theory of this rule cannot start from Q = {q}");
            return TheoryError::unavailable(reason);
        }
        Ok(Self::new(tilt, size, disagreement))
    }

    /// The coordinate `size` for a given Q and 1 − Q.
    pub fn size_of(perceptron: &Perceptron, q: f64, one_minus_q: f64) -> f64 {
        if perceptron.estimates_overlap() { q.ln() - one_minus_q.ln() } else { q.ln() }
    }

    pub fn coordinates(self) -> [f64; 3] {
        [self.tilt, self.size, self.disagreement]
    }

    pub fn from_coordinates(coordinates: &[f64]) -> Self {
        Self::new(coordinates[0], coordinates[1], coordinates[2])
    }

    pub fn is_finite(self) -> bool {
        self.tilt.is_finite() && self.size.is_finite()
    }

    /// Whether J = 0.
    pub fn is_origin(self) -> bool {
        self.size == f64::NEG_INFINITY
    }

    pub fn eps_g(self) -> f64 {
        FRAC_2_PI * (-self.tilt).exp().atan()
    }

    pub fn knowledge(self, perceptron: &Perceptron, alpha: f64) -> Knowledge {
        let (q, one_minus_q) = if perceptron.estimates_overlap() {
            (1.0 / (1.0 + (-self.size).exp()), 1.0 / (1.0 + self.size.exp()))
        } else {
            (self.size.exp(), -self.size.exp_m1())
        };
        Knowledge {
            alpha,
            q,
            one_minus_q,
            rho: self.tilt.tanh(),
            one_minus_rho_squared: self.tilt.cosh().powi(-2),
            disagreement: self.disagreement.max(0.0),
            far_disagreement: self.far_disagreement.max(0.0),
        }
    }

    /// A state with the same slopes of the coordinates, at which nothing underflows.
    pub fn representable(self, perceptron: &Perceptron) -> Self {
        let Self { mut tilt, mut size, .. } = self;
        if is_scale_free(perceptron) {
            size = 0.0;
        } else if perceptron.estimates_overlap() {
            // Once both are tiny, only the ratio of 1 − Q to 1 − ρ² matters.
            let excess = (tilt.min(0.5 * size) - 0.7 * STEEPEST_TILT).max(0.0);
            tilt -= excess;
            size = (size - 2.0 * excess).min(2.0 * STEEPEST_TILT);
        }
        let tilt = tilt.clamp(-STEEPEST_TILT, STEEPEST_TILT);
        Self { tilt, size: size.clamp(-LARGEST_SIZE, LARGEST_SIZE), ..self }
    }

    /// The values of `Perceptron::recorded`.
    pub fn row(self, perceptron: &Perceptron, alpha: f64) -> Vec<f64> {
        let mut row = Vec::new();
        perceptron.record(&self.knowledge(perceptron, alpha), &mut row);
        row
    }
}

/// Whether g ∝ √Q, so that the length of J has no effect on its direction.
pub(super) fn is_scale_free(perceptron: &Perceptron) -> bool {
    perceptron.is_oracle() || matches!(perceptron.rule, PerceptronRule::AdaTron(_))
}

/// g for the first example from J = 0, if it is finite.
pub(super) fn first_modulation(perceptron: &Perceptron, alpha: f64) -> Option<f64> {
    let origin = Position::new(0.0, f64::NEG_INFINITY, 0.0);
    perceptron.modulation(&origin.knowledge(perceptron, alpha), 0.0).at(0.0).ok()
}
