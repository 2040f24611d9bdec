//! Natural gradient: `J ← J + (η/N)(b ξᵀ + c[b xᵀ] J)` with b = Â⁻¹ δ.

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::fisher::FisherMatrix;

use super::method::{Method, Situation};
use crate::SimError;
use crate::rules::rates::TwoLayerRates;

pub(super) struct NaturalGradient {
    fisher: FisherMatrix,
    /// Room for b xᵀ.
    outer: Vec<f64>,
}

impl NaturalGradient {
    pub fn new(model: &TwoLayer, ridge: f64) -> Self {
        Self {
            fisher: FisherMatrix::new(&model.student.w, Some(ridge)),
            outer: vec![0.0; model.students().pow(2)],
        }
    }
}

impl Method for NaturalGradient {
    fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
        matrix: &mut [f64],
        along: &mut [f64],
    ) -> Result<(), SimError> {
        let Situation { overlaps, fields, sensitivities, error, .. } = *situation;
        self.fisher.set_overlaps(overlaps);
        self.fisher.factorize()?;
        let rate = rates.first_layer[0];
        along.iter_mut().zip(sensitivities).for_each(|(b, psi)| *b = rate * error * psi);
        self.fisher.divide_by_a(along);
        for (row, b) in self.outer.chunks_exact_mut(along.len()).zip(along.iter()) {
            row.iter_mut().zip(fields).for_each(|(z, x)| *z = b * x);
        }
        self.fisher.c(&self.outer, matrix);
        Ok(())
    }
}
