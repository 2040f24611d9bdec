//! One step of the rules that look beyond the gradient. All are for erf units under a fixed linear
//! output, and a new one takes a file here and a line in [`Stepper::new`].
//!
//! Each has the form V ← M V + d ξᵀ. The rows of V are the student's vectors J and, under matrix
//! momentum, then m, which is N times the last step of J. Matrices are slices, by rows.

mod momentum;
mod natural;
mod optimal;

use orderpar_model::two_layer::{Rule, TwoLayer};

use super::rates::TwoLayerRates;
use crate::SimError;
use momentum::Momentum;
use natural::NaturalGradient;
use optimal::Optimal;

/// What a rule may look at.
pub(crate) struct Situation<'a> {
    /// V Vᵀ.
    pub overlaps: &'a [f64],
    /// V Bᵀ.
    pub teacher_overlaps: &'a [f64],
    /// V ξ.
    pub fields: &'a [f64],
    /// ψ_i = w_i g′(x_i).
    pub sensitivities: &'a [f64],
    pub label: f64,
    /// The label minus the student's output.
    pub error: f64,
}

trait Method: Send {
    /// Writes d, and M less the part that keeps each J as it was, from the old weights.
    fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
        matrix: &mut [f64],
        along: &mut [f64],
    ) -> Result<(), SimError>;
}

/// A rule, and the M and d of its latest step.
pub(crate) struct Stepper {
    pub matrix: Vec<f64>,
    pub along: Vec<f64>,
    method: Box<dyn Method>,
}

/// The vectors that a student of `units` units moves under `rule`.
pub(crate) fn moving_vectors(rule: Rule, units: usize) -> usize {
    if matches!(rule, Rule::MatrixMomentum { .. }) { 2 * units } else { units }
}

impl Stepper {
    /// None for backpropagation.
    pub fn new(model: &TwoLayer, size: usize) -> Option<Self> {
        let method: Box<dyn Method> = match model.training.rule {
            Rule::Backprop => return None,
            Rule::NaturalGradient { ridge } => Box::new(NaturalGradient::new(model, ridge)),
            Rule::MatrixMomentum { momentum, fisher } => {
                Box::new(Momentum::new(model, size, momentum, fisher))
            }
            Rule::Optimal => Box::new(Optimal::new(model, size)),
        };
        let vectors = moving_vectors(model.training.rule, model.students());
        Some(Self { matrix: vec![0.0; vectors * vectors], along: vec![0.0; vectors], method })
    }

    /// Finds M and d, from the old weights.
    pub fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
    ) -> Result<(), SimError> {
        self.method.step(rates, situation, &mut self.matrix, &mut self.along)?;
        let diagonal = self.matrix.iter_mut().step_by(self.along.len() + 1);
        diagonal.take(situation.sensitivities.len()).for_each(|entry| *entry += rates.keep);
        Ok(())
    }
}
