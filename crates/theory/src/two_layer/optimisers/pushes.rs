//! What an optimiser makes of one example: the d and the X of V ← (1 + hΩ + hX) V + h d ξᵀ.
//!
//! With ψ the slopes of the output in the students' fields, d = −E ψ times one number, the drive. That
//! is the slope of the loss or, for matrix momentum on single examples, η times it plus Σ ψ_j m_j·ξ.

use ndarray::{Array2, aview1};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::fisher::FisherMatrix;
use orderpar_model::two_layer::{Fisher, Optimiser, Training};

use super::gradient::{Pace, Step};
use super::{momentum, natural};
use crate::two_layer::averages::Averages;
use crate::two_layer::linalg::from_upper;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};

/// An optimiser at one state.
pub struct Pushes {
    /// E, with a row for each vector and a column for each unit.
    pub gains: Array2<f64>,
    /// η, if the drive has a part from the momentum.
    pub rate_beside_momentum: Option<f64>,
    /// The Fisher matrix of natural gradient, whose X is `c[d xᵀ]`.
    fisher: Option<FisherMatrix>,
}

impl Pushes {
    /// For any optimiser that has a rate.
    pub fn new(
        training: &Training,
        (basis, state): (&Basis, &State),
        rates: &Rates,
        pace: Pace,
    ) -> Result<Self, Refusal> {
        let (units, eta) = (state.units(), rates.eta[0]);
        let gains = Array2::zeros((state.rows(), units));
        let mut pushes = Self { gains, rate_beside_momentum: None, fisher: None };
        match training.optimiser {
            Optimiser::NaturalGradient { ridge } => {
                let fisher = natural::fisher(basis, state, ridge)?;
                (pushes.gains, pushes.fisher) = (eta * fisher.inverse_of_a(), Some(fisher));
            }
            Optimiser::MatrixMomentum { momentum, fisher } => {
                pushes.rate_beside_momentum = (fisher == Fisher::Single).then_some(eta);
                let gain = if fisher == Fisher::Single { momentum } else { momentum * eta };
                (0..units).for_each(|unit| pushes.gains[[units + unit, unit]] = gain);
            }
            Optimiser::Backprop
            | Optimiser::Momentum { .. }
            | Optimiser::Adam { .. }
            | Optimiser::Optimal => {
                let step = Step::new(training, rates, pace);
                for row in 0..state.rows() {
                    let (unit, gain) = step.source(row);
                    pushes.gains[[row, unit]] = gain * rates.eta[unit];
                }
            }
        }
        Ok(pushes)
    }

    /// The drive, where `fields` are those of all vectors.
    #[inline]
    pub fn drive(&self, error: f64, by_field: &[f64], fields: &[f64]) -> f64 {
        let felt = |rate: f64| rate * error + dot(by_field, &fields[by_field.len()..]);
        self.rate_beside_momentum.map_or(error, felt)
    }

    /// Writes d for a `drive`, where `by_field` is ψ.
    #[inline]
    pub fn write(&self, by_field: &[f64], drive: f64, pushes: &mut [f64]) {
        let gains = self.gains.as_slice().expect("gains are stored by rows");
        for (push, gains) in pushes.iter_mut().zip(gains.chunks_exact(by_field.len())) {
            *push = -drive * dot(gains, by_field);
        }
    }

    /// Whether there is an X.
    pub fn mixes(&self) -> bool {
        self.fisher.is_some()
    }

    /// X, if there is any.
    pub fn mixing(&self, pushes: &[f64], fields: &[f64]) -> Option<Array2<f64>> {
        let fisher = self.fisher.as_ref()?;
        Some(fisher.apply(FisherMatrix::c, &outer(pushes, fields)))
    }

    /// ⟨ψψᵀ drive²⟩ at `state`, from the upper triangle of the `square` of its moments.
    pub fn driven(&self, averages: &Averages, state: &State, square: Array2<f64>) -> Array2<f64> {
        match self.rate_beside_momentum {
            Some(eta) => eta * eta * square + momentum::single_example_terms(averages, state, eta),
            None => square,
        }
    }

    /// E Y Eᵀ, from the upper triangle of Y.
    pub fn spread(&self, upper: &Array2<f64>) -> Array2<f64> {
        self.gains.dot(&from_upper(upper)).dot(&self.gains.t())
    }
}

/// `left` `right`ᵀ.
pub fn outer(left: &[f64], right: &[f64]) -> Array2<f64> {
    &aview1(left).insert_axis(ndarray::Axis(1)) * &aview1(right)
}
