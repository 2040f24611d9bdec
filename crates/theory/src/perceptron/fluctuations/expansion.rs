//! Integrates the covariance Σ/N and the bias b/N of the coordinates along the curve.
//!
//! With F the slope, A and H its first and second derivatives, and D and c from [`Noise`],
//!
//! ```text
//! dΣ/dα = A Σ + Σ Aᵀ + D        db/dα = A b + ½ H : Σ + c − ½ dF/dα
//! ```
//!
//! The last term is the error of Euler's method. Integrating b + F/2 removes it, schedules included.

use std::array::from_fn;

use orderpar_model::perceptron::Perceptron;

use super::differences::{Local, steps};
use super::moments::{Expanded, Matrix, Vector};
use super::step::Noise;
use crate::ode;
use crate::ode::Options;
use crate::perceptron::motion::velocity;
use crate::perceptron::obstacle::Obstacle;
use crate::perceptron::position::Position;
use crate::perceptron::round_off::reads_state;
use crate::perceptron::timeline::{just_after, just_before};
use crate::perceptron::trajectory::loses_overlap;

const MOST_STEPS: usize = 1500;

/// The numerical choices of one pass.
#[derive(Clone, Copy)]
pub(super) struct Resolution {
    /// The relative step of the finite differences.
    pub difference: f64,
    /// The α by which a singular start is moved on.
    pub delay: f64,
    pub tolerance: f64,
}

/// Carries `moments` at `start` through `times`, within one smooth piece, and appends the results.
pub(super) fn advance(
    perceptron: &Perceptron,
    resolution: Resolution,
    (start, moments): (f64, Expanded),
    times: &[f64],
    reached: &mut Vec<Expanded>,
) -> Result<(), String> {
    let slope_at = |alpha, state| velocity(perceptron, alpha, state).map_err(|e| e.to_string());
    let (on, after) =
        (slope_at(start, moments.state)?, slope_at(just_after(start), moments.state)?);
    // One example falls on the breakpoint itself, where a schedule may still have its old value.
    let bias = from_fn(|i| moments.bias[i] + on[i] - 0.5 * after[i]);
    // A stiff method's Jacobian varies b and Σ at a fixed state, which needs no new averages.
    let mut last: Option<((f64, Position, Vector), Local<3>, Noise)> = None;
    let slope = |alpha, y: &[f64], slope: &mut [f64]| {
        let moments = unpack(y);
        let key = (alpha, moments.state, steps(perceptron, &moments, resolution.difference));
        let (local, noise) = match last {
            Some((known, local, noise)) if known == key => (local, noise),
            _ => (
                Local::around(moments.state, key.2, |state| velocity(perceptron, alpha, state))?,
                Noise::at(perceptron, alpha, moments.state)?,
            ),
        };
        last = Some((key, local, noise));
        if loses_overlap(perceptron, y[0], local.value[0]) {
            return Err(Obstacle::LostOverlap);
        }
        if reads_state(perceptron) && straddles_jump(perceptron, key, &local, &noise) {
            return Err(Obstacle::Jump);
        }
        slope.copy_from_slice(&pack(&rate_of_change(&moments, &local, &noise)));
        Ok(())
    };
    let Resolution { tolerance: relative, .. } = resolution;
    let options = Options {
        relative,
        absolute: 0.01 * relative,
        max_steps: MOST_STEPS,
        ..Options::default()
    };
    let solution =
        ode::integrate(slope, start, &pack(&Expanded { bias, ..moments }), times, &options);
    for (y, &alpha) in solution.states.iter().zip(times) {
        let shifted = unpack(y);
        let slope = slope_at(just_before(alpha), shifted.state)?;
        reached.push(Expanded { bias: from_fn(|i| shifted.bias[i] - 0.5 * slope[i]), ..shifted });
    }
    solution.stop.map_or(Ok(()), |stop| Err(format!("the 1/N expansion ends where {stop}")))
}

/// Whether F jumps within the `steps`: a second difference is large against one example's step, and
/// does not grow with the width as it would at a kink or in a smooth bend.
fn straddles_jump(
    perceptron: &Perceptron,
    (alpha, state, steps): (f64, Position, Vector),
    local: &Local<3>,
    noise: &Noise,
) -> bool {
    const WIDER: f64 = 8.0;
    [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().any(|(i, k)| {
        let curvature = local.hessian[i][i][k].abs();
        let scale = local.value[k].abs() + noise.diffusion[k][k].abs().sqrt();
        let wide = || {
            Local::around(state, steps.map(|step| WIDER * step), |at| {
                velocity(perceptron, alpha, at)
            })
        };
        curvature * steps[i] * steps[i] > 0.02 * scale + 1e-13
            && wide()
                .is_ok_and(|wide| WIDER * WIDER * wide.hessian[i][i][k].abs() < 3.0 * curvature)
    })
}

/// The slopes of the state, of b + F/2 and of Σ, for `moments` that hold b + F/2.
fn rate_of_change(moments: &Expanded, local: &Local<3>, noise: &Noise) -> Expanded {
    let bias = from_fn(|i| moments.bias[i] - 0.5 * local.value[i]);
    let induced = local.bias(&Expanded { bias, ..*moments });
    let stretch = |i: usize, j: usize| -> f64 {
        (0..3).map(|k| local.gradient[k][i] * moments.covariance[k][j]).sum()
    };
    Expanded {
        state: Position::from_coordinates(&local.value),
        bias: from_fn(|i| induced[i] + noise.second_order[i]),
        covariance: from_fn(|i| from_fn(|j| stretch(i, j) + stretch(j, i) + noise.diffusion[i][j])),
    }
}

fn pack(moments: &Expanded) -> Vec<f64> {
    [&moments.state.coordinates(), &moments.bias, moments.covariance.as_flattened()].concat()
}

fn unpack(y: &[f64]) -> Expanded {
    let covariance: Matrix = from_fn(|i| from_fn(|j| y[6 + 3 * i + j]));
    Expanded { state: Position::from_coordinates(y), bias: from_fn(|i| y[3 + i]), covariance }
}
