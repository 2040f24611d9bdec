//! Averages of two fields for units with kinks or jumps, on panels that end at them.
//!
//! Mehler's series converges too slowly for such units, so ⟨δ δᵀ⟩ is left to the general average.

use orderpar_model::two_layer::gaussian::{PairRule, Resolution};

use super::fields::Fields;
use super::sums::PairAverages;

/// Pointwise slopes would miss every kink in Stein's lemma. So this takes the vector ⟨g′_a g_b z⟩ from
/// its definition, and finds the multiples of the two weight vectors that add up to it.
pub fn response(fields: &Fields, a: usize, b: usize, resolution: Resolution) -> PairAverages {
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
