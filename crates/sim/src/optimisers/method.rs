//! What an optimiser is given, and what it must give.

use crate::SimError;
use crate::rules::rates::TwoLayerRates;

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

pub(crate) trait Method: Send {
    /// Writes d, and M less the part that keeps each J as it was, from the old weights.
    fn step(
        &mut self,
        rates: &TwoLayerRates,
        situation: &Situation<'_>,
        matrix: &mut [f64],
        along: &mut [f64],
    ) -> Result<(), SimError>;
}
