//! One step of the optimisers that look beyond the gradient. All are for erf units under a fixed linear
//! output, and a new one takes a file here and a line in [`Stepper::new`].
//!
//! Each has the form V ← M V + d ξᵀ. The rows of V are the student's vectors J and, under matrix
//! momentum, then m, which is N times the last step of J. Matrices are slices, by rows.

mod method;
mod momentum;
mod natural;
mod optimal;

use orderpar_model::two_layer::{Optimiser, TwoLayer};

use crate::SimError;
use crate::rules::rates::TwoLayerRates;
use method::Method;
pub(crate) use method::Situation;
use momentum::Momentum;
use natural::NaturalGradient;
use optimal::Optimal;

/// A rule, and the M and d of its latest step.
pub(crate) struct Stepper {
    pub matrix: Vec<f64>,
    pub along: Vec<f64>,
    method: Box<dyn Method>,
    /// The overlap from which a run is on its way to divergence.
    runaway: f64,
}

impl Stepper {
    /// None for those that follow the gradient.
    pub fn new(model: &TwoLayer, size: usize) -> Option<Self> {
        let method: Box<dyn Method> = match model.training.optimiser {
            Optimiser::Backprop | Optimiser::Momentum { .. } | Optimiser::Adam { .. } => {
                return None;
            }
            Optimiser::NaturalGradient { ridge } => Box::new(NaturalGradient::new(model, ridge)),
            Optimiser::MatrixMomentum { momentum, fisher } => {
                Box::new(Momentum::new(model, size, momentum, fisher))
            }
            Optimiser::Optimal => Box::new(Optimal::new(model, size)),
        };
        let vectors = model.training.optimiser.moving_vectors(model.students());
        Some(Self {
            matrix: vec![0.0; vectors * vectors],
            along: vec![0.0; vectors],
            method,
            runaway: model.divergence_bound().sqrt(),
        })
    }

    /// Finds M and d, from the old weights.
    pub fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
    ) -> Result<(), SimError> {
        if let Err(error) = self.method.step(rates, situation, &mut self.matrix, &mut self.along) {
            // Vectors that run away make every matrix singular. That is the run's divergence, which
            // its next record shows, and no fault of the rule.
            if situation.overlaps.iter().all(|overlap| overlap.abs() < self.runaway) {
                return Err(error);
            }
            self.matrix.fill(f64::NAN);
        }
        let diagonal = self.matrix.iter_mut().step_by(self.along.len() + 1);
        diagonal.take(situation.sensitivities.len()).for_each(|entry| *entry += rates.keep);
        Ok(())
    }
}
