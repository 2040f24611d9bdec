//! Matrix momentum: m ← m − (k/N)(η δ ξᵀ + F m) and J ← J + m/N.
//!
//! The state holds the K vectors m after those of J. Both forms of F give the same mean step. With
//! the example's own F = ψψᵀ ξξᵀ, where ψ_i = w_i g′(x_i), the step's noise gains two terms.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use orderpar_math::special::SQRT_2_OVER_PI;
use orderpar_math::work;
use orderpar_model::two_layer::Fisher;
use orderpar_model::two_layer::fisher::FisherMatrix;

use super::mean_step::MeanStep;
use crate::two_layer::averages::{Averages, absorb_slope};
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

pub fn mean_step(
    averages: &Averages,
    state: &State,
    rates: &Rates,
    momentum: f64,
    form: Fisher,
) -> MeanStep {
    let (units, eta) = (state.w.len(), rates.eta[0]);
    let overlaps = state.inside.dot(&state.inside.t()) + &state.outside;
    let fisher = FisherMatrix::at(&averages.basis.order_parameters(state).q, &state.w, None);
    let a = ArrayView2::from_shape((units, units), fisher.a()).expect("A is K × K");
    let bend = fisher.apply(FisherMatrix::s, &overlaps.slice(s![units.., ..units]).to_owned());
    // −k F m, as a combination of J and m.
    let friction = -momentum * concatenate![Axis(1), bend, a];
    let moments = averages.all_at(state, rates.noise);
    let mut inside = -momentum * eta * moments.inside;
    let mut outside = -momentum * eta * moments.outside;
    let (mut steady, mut square) = (Array2::zeros(overlaps.dim()), Array2::zeros(overlaps.dim()));
    steady.slice_mut(s![..units, ..units]).diag_mut().fill(-rates.decay);
    steady.slice_mut(s![..units, units..]).diag_mut().fill(1.0);
    let mut kick = eta * eta * moments.square;
    if form == Fisher::Single {
        inside += &friction.dot(&state.inside);
        outside += &friction.dot(&state.outside);
        kick += &single_example_terms(averages, state, eta);
    } else {
        steady.slice_mut(s![units.., ..]).assign(&friction);
    }
    square.slice_mut(s![units.., units..]).scaled_add(momentum * momentum, &kick);
    let on_momenta = |rows: Array2<f64>| concatenate![Axis(0), Array2::zeros(rows.dim()), rows];
    MeanStep { steady, inside: on_momenta(inside), outside: on_momenta(outside), square }
}

/// ⟨ψ_i ψ_l (2ηΔζ + ζ²)⟩, where ζ = Σ ψ_j m_j·ξ.
pub fn single_example_terms(averages: &Averages, state: &State, eta: f64) -> Array2<f64> {
    let overlaps = state.inside.dot(&state.inside.t()) + &state.outside;
    let (teacher, units, w) = (&averages.net.teacher, state.w.len(), &state.w);
    // The fields are x, m·ξ and y, in this order.
    let r = averages.basis.overlaps(state.inside.clone());
    let covariance = concatenate![
        Axis(0),
        concatenate![Axis(1), overlaps, r],
        concatenate![Axis(1), r.t(), teacher.t]
    ];
    work::products(2 * units.pow(3) * covariance.len());
    let error_terms: Vec<(usize, f64)> = w
        .iter()
        .copied()
        .enumerate()
        .chain((2 * units..).zip(teacher.v.iter().map(|v| -v)))
        .collect();
    let mut terms = Array2::zeros((units, units));
    for i in 0..units {
        let (once, first) = absorb_slope(&covariance, i);
        for l in 0..=i {
            let (twice, second) = absorb_slope(&once, l);
            let through = |j: usize| {
                let (c, third) = absorb_slope(&twice, j);
                let (z, slope) = (units + j, |b: usize| SQRT_2_OVER_PI / (1.0 + c[[b, b]]).sqrt());
                let cross: f64 =
                    error_terms.iter().map(|&(b, weight)| weight * slope(b) * c[[z, b]]).sum();
                let product = |n: usize| {
                    c[[z, units + n]] - c[[z, n]] * c[[n, units + n]] / (1.0 + c[[n, n]])
                };
                let square: f64 = (0..units).map(|n| w[n] * slope(n) * product(n)).sum();
                w[j] * third * (2.0 * eta * cross + square)
            };
            let term = w[i] * w[l] * first * second * (0..units).map(through).sum::<f64>();
            (terms[[i, l]], terms[[l, i]]) = (term, term);
        }
    }
    terms
}
