//! Carries Σ and b from one long batch to the next. With the map's derivatives 𝐀 and 𝐇,
//!
//! ```text
//! Σ ← 𝐀Σ𝐀ᵀ + h D        b ← 𝐀b + ½ 𝐇 : Σ + h ⟨c⟩
//! ```

use ndarray::Array1;

use super::expansion::{Correction, Expansion, require_resolved};
use super::kick::Kick;
use crate::two_layer::batches::Batches;
use crate::two_layer::differences::{jacobian, mean_curvature};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;

/// The correction after the batch that follows `done` others.
pub fn step(
    expansion: &Expansion,
    batches: &Batches,
    from: &Correction,
    done: f64,
) -> Result<Correction, Refusal> {
    let Expansion { equations, symmetric, full, .. } = expansion;
    let (state, rates) = (symmetric.unpack(&from.curve), Rates::at(equations.net, from.alpha));
    require_resolved(expansion.activity(&state, &rates)?)?;
    let (steps, at) = (expansion.steps(&state, rates.alpha)?, full.pack(state.clone()));
    let map = |point: &Array1<f64>| batches.step(equations, full, point, done);
    let slopes = jacobian(map, &at, &steps.first)?;
    let curvature = mean_curvature(map, &at, &steps.second, &from.covariance)?;
    let (kick, time) =
        (Kick::of_batch(expansion, &state, &rates, batches.pace)?, batches.pace.time);
    Ok(Correction {
        alpha: batches.alpha(done + 1.0),
        curve: batches.step(equations, symmetric, &from.curve, done)?,
        bias: slopes.dot(&from.bias) + curvature + time * kick.mean,
        covariance: slopes.dot(&from.covariance).dot(&slopes.t()) + time * kick.covariance,
    })
}
