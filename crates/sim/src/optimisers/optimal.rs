//! The optimal rule: J ← J + φ ξᵀ/N, with the φ that lowers ε_g fastest.

use orderpar_model::two_layer::optimal::OptimalLearner;
use orderpar_model::two_layer::{OrderParameters, TwoLayer};

use super::method::{Method, Situation};
use crate::SimError;
use crate::rules::rates::TwoLayerRates;

pub(super) struct Optimal {
    rule: OptimalLearner,
    /// Room for the present overlaps.
    state: OrderParameters,
    /// 1/N.
    slow: f64,
}

impl Optimal {
    pub fn new(model: &TwoLayer, size: usize) -> Self {
        Self {
            rule: OptimalLearner::new(&model.teacher),
            state: model.student.clone(),
            slow: 1.0 / size as f64,
        }
    }
}

impl Method for Optimal {
    fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
        matrix: &mut [f64],
        along: &mut [f64],
    ) -> Result<(), SimError> {
        let Situation { overlaps, teacher_overlaps, fields, label, .. } = *situation;
        self.state.q.iter_mut().zip(overlaps).for_each(|(entry, q)| *entry = *q);
        self.state.r.iter_mut().zip(teacher_overlaps).for_each(|(entry, r)| *entry = *r);
        self.rule.at(&self.state, rates.noise.std, &rates.gain)?.step(fields, label, along);
        along.iter_mut().for_each(|phi| *phi *= self.slow);
        matrix.fill(0.0);
        Ok(())
    }
}
