//! The equations of motion (Riegler 1997, 2.6), in three sets of coordinates.

use orderpar_model::perceptron::{Knowledge, Perceptron};

use super::fields::{AverageError, Drives, FieldLaw};
use super::position::Position;

/// The coordinates in which the equations are integrated. Under a rule that estimates both noise levels, E₂ follows
/// those that are listed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Chart {
    /// The coordinates of [`Position`], which serve wherever they are finite.
    Logarithmic,
    /// R, W = Q − R², 1 − Q and E, which are regular at J = 0 and at ρ = ±1.
    Linear,
    /// −ln(1 − ρ²) and E, for the optimal rule while √Q = ρ. They are regular at ρ = 0.
    Tied,
}

impl Chart {
    pub fn coordinates(self, perceptron: &Perceptron, state: Position) -> Vec<f64> {
        let Position { tilt, disagreement, .. } = state;
        let mut coordinates = match self {
            Self::Logarithmic => state.coordinates().to_vec(),
            Self::Linear => {
                let Knowledge { q, one_minus_q, rho, one_minus_rho_squared, .. } =
                    state.knowledge(perceptron, 0.0);
                vec![rho * q.sqrt(), one_minus_rho_squared * q, one_minus_q, disagreement]
            }
            Self::Tied if tilt < 1.0 => vec![tilt.max(0.0).sinh().powi(2).ln_1p(), disagreement],
            Self::Tied => vec![2.0 * (tilt - tilt.tanh().ln_1p()), disagreement],
        };
        coordinates.extend(perceptron.estimates_both().then_some(state.far_disagreement));
        coordinates
    }

    pub fn state(self, perceptron: &Perceptron, y: &[f64]) -> Position {
        let far_disagreement = y[y.len() - 1];
        match self {
            Self::Logarithmic => Position { far_disagreement, ..Position::from_coordinates(y) },
            Self::Linear => {
                let (r, w) = (y[0], y[1].max(0.0));
                let q = r * r + w;
                Position {
                    tilt: if q > 0.0 { (r / w.sqrt()).asinh() } else { 0.0 },
                    size: Position::size_of(perceptron, q, y[2].max(0.0)),
                    disagreement: y[3],
                    far_disagreement,
                }
            }
            Self::Tied => {
                let depth = y[0].max(0.0);
                let q = (-depth).exp_m1().abs();
                Position {
                    tilt: 0.5 * depth + q.sqrt().ln_1p(),
                    size: q.ln() + if perceptron.estimates_overlap() { depth } else { 0.0 },
                    disagreement: y[1],
                    far_disagreement,
                }
            }
        }
    }

    /// Writes the derivatives of the coordinates `y` with respect to α.
    pub fn slope(
        self,
        perceptron: &Perceptron,
        alpha: f64,
        y: &[f64],
        slope: &mut [f64],
    ) -> Result<(), AverageError> {
        let state = self.state(perceptron, y);
        let (slope, of_far) =
            slope.split_at_mut(y.len() - usize::from(perceptron.estimates_both()));
        if let [of_far] = of_far {
            let law = FieldLaw::at(perceptron, &state.knowledge(perceptron, alpha));
            *of_far = perceptron.estimator_rate(alpha)
                * (law.far_disagreement() - state.far_disagreement);
        }
        match self {
            Self::Logarithmic => slope.copy_from_slice(&velocity(perceptron, alpha, state)?),
            Self::Linear => {
                let rates = Velocities::at(perceptron, state.knowledge(perceptron, alpha))?;
                let [r, w] = rates.of_overlaps();
                slope.copy_from_slice(&[r, w, -rates.of_q(), rates.of_disagreement()]);
            }
            Self::Tied => {
                let mut known = state.representable(perceptron).knowledge(perceptron, alpha);
                (known.q, known.one_minus_q) = (known.rho.powi(2), known.one_minus_rho_squared);
                let rates = Velocities::at(perceptron, known)?;
                let depth = 2.0 * (rates.averages.pull - rates.setback());
                // At ρ = 0 the oracle's floor on ρ holds a student that would go on falling.
                let depth = if y[0] > 0.0 { depth } else { depth.max(0.0) };
                slope.copy_from_slice(&[depth, rates.of_disagreement()]);
            }
        }
        Ok(())
    }
}

/// The derivatives of [`Position::coordinates`] with respect to α.
pub(super) fn velocity(
    perceptron: &Perceptron,
    alpha: f64,
    state: Position,
) -> Result<[f64; 3], AverageError> {
    let known = state.representable(perceptron).knowledge(perceptron, alpha);
    let rates = Velocities::at(perceptron, known)?;
    let tilt = rates.averages.pull / known.q.sqrt() - known.rho * rates.setback() / known.q;
    let room = if perceptron.estimates_overlap() { known.one_minus_q } else { 1.0 };
    Ok([tilt, rates.of_q() / known.q / room, rates.of_disagreement()])
}

/// All that the equations need at one state.
pub(super) struct Velocities {
    known: Knowledge,
    averages: Drives,
    /// δ.
    drift: f64,
    /// γ.
    decay: f64,
    estimator_rate: f64,
}

impl Velocities {
    pub fn at(perceptron: &Perceptron, known: Knowledge) -> Result<Self, AverageError> {
        Ok(Self {
            known,
            averages: Drives::at(perceptron, &known)?,
            drift: perceptron.drift.at(known.alpha),
            decay: perceptron.weight_decay.at(known.alpha),
            estimator_rate: perceptron.estimator_rate(known.alpha),
        })
    }

    /// dR/dα and dW/dα, where W = Q − R².
    pub fn of_overlaps(&self) -> [f64; 2] {
        let Knowledge { q, rho, one_minus_rho_squared: s2, .. } = self.known;
        let Drives { along, pull, square, .. } = self.averages;
        let length = q.sqrt();
        let shrinking = 2.0 * q * (self.decay * s2 - self.drift * rho * rho);
        [
            rho * along + s2 * pull - (self.decay + self.drift) * rho * length,
            2.0 * length * s2 * (along - rho * pull) + square - shrinking,
        ]
    }

    pub fn of_q(&self) -> f64 {
        let q = self.known.q;
        2.0 * q.sqrt() * self.averages.along + self.averages.square - 2.0 * self.decay * q
    }

    pub fn of_disagreement(&self) -> f64 {
        self.estimator_rate * (self.averages.disagreement - self.known.disagreement)
    }

    /// (⟨g²⟩/2 + δQ)/s², by which noise and drift turn J away from B.
    fn setback(&self) -> f64 {
        (0.5 * self.averages.square + self.drift * self.known.q) / self.known.one_minus_rho_squared
    }
}
