//! The averages of a few units at a time, from which those of a square loss on Σ w g follow.

use ndarray::aview1;
use orderpar_model::two_layer::gaussian::{PairRule, Resolution};

use super::Fields;

/// Averages of two units a and b.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct PairAverages {
    /// ⟨g′_a g_b⟩.
    pub slope_value: f64,
    /// ⟨g′_a g′_b⟩, where a jump in g_b counts as a spike of g′_b.
    pub slope_slope: f64,
    /// ⟨g″_a g_b⟩, likewise.
    pub curvature_value: f64,
}

/// What a kind of unit supplies in order to override the general average.
pub(super) trait UnitAverages {
    fn response(&self, a: usize, b: usize) -> PairAverages;

    /// ⟨g′_a g′_b Δ²⟩ for each pair a, b.
    fn squared_errors(&self, pairs: &[[usize; 2]]) -> Vec<f64>;
}

/// Averages for linear units.
pub struct LinearUnits<'a> {
    fields: &'a Fields<'a>,
    squared_error: f64,
}

impl<'a> LinearUnits<'a> {
    pub fn new(fields: &'a Fields<'a>) -> Self {
        let weights = aview1(&fields.weights);
        let mean = weights.dot(&aview1(&fields.means));
        Self { fields, squared_error: weights.dot(&fields.covariance.dot(&weights)) + mean * mean }
    }
}

impl UnitAverages for LinearUnits<'_> {
    fn response(&self, _: usize, b: usize) -> PairAverages {
        PairAverages { slope_value: self.fields.means[b], slope_slope: 1.0, curvature_value: 0.0 }
    }

    fn squared_errors(&self, pairs: &[[usize; 2]]) -> Vec<f64> {
        vec![self.squared_error; pairs.len()]
    }
}

/// Averages of two fields for units with kinks or jumps, on panels that end at them. Mehler's series converges too
/// slowly for such units, so ⟨δ δᵀ⟩ is left to the general average.
///
/// Pointwise slopes would miss every kink in Stein's lemma. So this takes the vector ⟨g′_a g_b z⟩ from
/// its definition, and finds the multiples of the two weight vectors that add up to it.
pub fn kinked_response(
    fields: &Fields,
    a: usize,
    b: usize,
    resolution: Resolution,
) -> PairAverages {
    let rule =
        PairRule::new(fields.field(a), fields.field(b), fields.covariance[[a, b]], resolution);
    let (slope, value) = (rule.respond(0, true).slope, rule.respond(1, false).value);
    let slope_value = rule.mean([&slope, &value]);
    let [on_first, on_second] =
        rule.normals.each_ref().map(|normal| rule.mean([&slope, &value, normal]));
    let [spread, along, across] = rule.rates();
    let slope_slope = if across > 0.0 { on_second / across } else { 0.0 };
    let curvature_value =
        if spread > 0.0 { (on_first - slope_slope * along) / spread } else { 0.0 };
    PairAverages { slope_value, slope_slope, curvature_value }
}
