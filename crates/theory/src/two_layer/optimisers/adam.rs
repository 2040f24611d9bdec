//! Adam, as gradient descent with a gain g for each unit and block in place of the rate.
//!
//! Under a slow β₂ of rate k, v is the same in all components of a block:
//!
//! ```text
//! dV/dα = k (bλ⟨δ²⟩ − V)        g = η/√(V/(1 − e^−kα))
//! ```
//!
//! Under a fixed one g = η/√λ, and the moments come from [`histories`](super::histories). A slow β₁ is a heavy ball
//! that is pushed at a rate of one, and is added to J with the factor g/(1 − e^−kα).

use orderpar_model::two_layer::{Beta, Optimiser, Stage, Training};

use super::gradient::{Pace, Step};
use crate::two_layer::averages::Moments;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::{Basis, State};

/// Before this α, a mean that has been corrected for its start is taken as it is there.
const EARLIEST: f64 = 1e-12;

/// The drift of `state` from the `moments` of each block. Under a fixed β₂, each unit's gain has one of these `factors`.
pub fn drift(
    (training, betas): (&Training, [Beta; 2]),
    (basis, state): (&Basis, &State),
    (moments, factors): (&[Moments], &[f64]),
    rates: &Rates,
) -> State {
    let (units, [first, second]) = (state.units(), betas.map(Beta::rate));
    let filled = |rate: f64| -(-rate * rates.alpha.max(EARLIEST)).exp_m1();
    let variances =
        Vec::from_iter(basis.blocks.iter().map(|it| it.variance_at(rates.alpha, Stage::Training)));
    // The square of a block's moments has the factor sλ.
    let power: f64 =
        basis.blocks.iter().zip(&variances).map(|(block, variance)| block.share * variance).sum();
    let square = |unit: usize| {
        moments.iter().map(|it| it.square[[unit, unit]]).sum::<f64>() / power.max(f64::MIN_POSITIVE)
    };
    let (mut memory, squares) =
        (vec![0.0; state.memory.len()], Vec::from_iter((0..units).map(square)));
    let of_block = |(block, (moments, &variance)): (usize, (&Moments, &f64))| {
        let gain = |unit: usize| {
            let (mean, factor) = match second {
                Some(rate) => {
                    let (index, now) =
                        (block * units + unit, training.batch as f64 * variance * squares[unit]);
                    memory[index] = rate * (now - state.memory[index]);
                    (
                        if rates.alpha < EARLIEST {
                            now
                        } else {
                            state.memory[index] / filled(rate)
                        },
                        1.0,
                    )
                }
                None => (variance, factors[unit]),
            };
            if mean > 0.0 { rates.eta[unit] * factor / mean.sqrt() } else { 0.0 }
        };
        let gains = Vec::from_iter((0..units).map(gain));
        let (optimiser, eta, carried) = match first {
            Some(momentum) => {
                let carried = gains.iter().map(|gain| gain / filled(momentum)).collect();
                (Optimiser::Momentum { momentum }, vec![1.0; units], Some(carried))
            }
            None => (Optimiser::Backprop, gains, None),
        };
        let rates = Rates { eta, ..rates.clone() };
        Step::of(optimiser, &rates, Pace::default(), carried).block_drift(
            &state.block(block),
            moments,
            &rates,
        )
    };
    let drift = State::stack(moments.iter().zip(&variances).enumerate().map(of_block).collect());
    State { memory, ..drift }
}
