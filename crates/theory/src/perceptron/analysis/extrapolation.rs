//! The tail of any rule, read off its curve at geometrically spaced α.

use std::f64::consts::LN_10;

use orderpar_model::perceptron::Perceptron;

use super::summary::Asymptotics;
use crate::TheoryError;
use crate::ode::Cause;
use crate::perceptron::motion::velocity;
use crate::perceptron::obstacle::Obstacle;
use crate::perceptron::position::Position;
use crate::perceptron::timeline::just_before;
use crate::perceptron::trajectory::{Limits, Trajectory};

/// The logarithm of the ratio between successive α.
const SPACING: f64 = LN_10 / 3.0;
/// How many of the last α an extrapolation uses.
const WINDOW: usize = 8;
/// The largest estimated relative error of a value that is reported.
const ACCEPTABLE: f64 = 1e-3;

/// Follows the curve from `start` far beyond `onset`, the last jump of a schedule.
pub(super) fn tail(
    perceptron: &Perceptron,
    start: Position,
    onset: f64,
) -> Result<Asymptotics, TheoryError> {
    let delays: Vec<f64> = (-6..)
        .map(|k| (SPACING * f64::from(k)).exp())
        .take_while(|&delay| delay < 1.1e11 * onset.max(1.0).sqrt())
        .collect();
    let alphas: Vec<f64> = delays.iter().map(|delay| onset + delay).collect();
    let limits = Limits { tolerance: 1e-10, round_off: 1e-6, tilt: 2000.0 };
    let path = Trajectory::follow(perceptron, (0.0, start), &alphas, limits)?;
    if path.stop.is_none() && path.state.is_origin() && !path.tied {
        return Ok(Asymptotics::plateau(0.5).noting("the rule never leaves J = 0"));
    }
    if let Some(rate) = decay_rate(perceptron, &path, &alphas, onset)? {
        return Ok(Asymptotics::exponential(rate));
    }
    let window = path.states.len().saturating_sub(WINDOW)..path.states.len();
    let (states, delays) = (&path.states[window.clone()], &delays[window]);
    let law = if states.len() == WINDOW { plateau(states).or(power(states, delays)) } else { None };
    // Running out of digits is the usual end for a rule that forms 1 − Q, and spoils nothing.
    let stop =
        path.stop.filter(|stop| law.is_none() || stop.cause != Cause::Refused(Obstacle::RoundOff));
    let mut analysis = match law {
        Some((analysis, error)) if error < 1e-6 => analysis,
        Some((analysis, error)) => {
            analysis.noting(&format!("extrapolated from the curve, to about {error:.0e}"))
        }
        None => Asymptotics::default().noting(&format!(
            "eps_g is {:.3e} at alpha = {:.1e} and follows no plateau, power law or exponential",
            path.state.eps_g(),
            path.alpha
        )),
    };
    if let Some(stop) = stop {
        analysis = analysis.noting(&stop.to_string());
    }
    Ok(analysis)
}

/// dv/dα, if it has stayed the same over the last third of the way while ε_g fell by decades.
fn decay_rate(
    perceptron: &Perceptron,
    path: &Trajectory,
    alphas: &[f64],
    onset: f64,
) -> Result<Option<f64>, TheoryError> {
    let delay = path.alpha - onset;
    let mut samples = alphas.iter().zip(&path.states);
    let earlier = samples.rfind(|(alpha, _)| *alpha - onset < delay / 1.5);
    let Some((&alpha, &state)) =
        earlier.filter(|_| path.state.is_finite() && path.state.tilt > 5.0)
    else {
        return Ok(None);
    };
    let rate = velocity(perceptron, just_before(path.alpha), path.state)?[0];
    let mean_rate = (path.state.tilt - state.tilt) / (path.alpha - alpha);
    Ok((rate * delay > 3.0 && (mean_rate / rate - 1.0).abs() < 0.01).then_some(rate))
}

/// The limit of ε_g and its relative error, if there is one above zero.
fn plateau(states: &[Position]) -> Option<(Asymptotics, f64)> {
    let errors: Vec<f64> = states.iter().map(|state| state.eps_g()).collect();
    if states[WINDOW - 1].tilt == f64::INFINITY {
        return Some((Asymptotics::plateau(0.0), 0.0));
    }
    let (limit, error) = accelerate(&errors)?;
    let is_near = (limit - errors[WINDOW - 1]).abs() < 0.5 * limit;
    (is_near && error < ACCEPTABLE * limit)
        .then(|| (Asymptotics::plateau(limit.min(1.0)), error / limit))
}

/// The power law and its relative error, if the local exponent converges.
fn power(states: &[Position], delays: &[f64]) -> Option<(Asymptotics, f64)> {
    let logs: Vec<f64> = states.iter().map(|state| state.eps_g().ln()).collect();
    let slopes: Vec<f64> = logs.windows(2).map(|pair| (pair[1] - pair[0]) / SPACING).collect();
    let (measured, error) = accelerate(&slopes)?;
    if error >= -ACCEPTABLE * measured {
        return None;
    }
    // An error in the exponent would be multiplied by ln α in the prefactor.
    let mut fractions = (1..=12).map(f64::from).map(|parts| (measured * parts).round() / parts);
    let exponent = fractions
        .find(|&fraction| fraction < 0.0 && (fraction - measured).abs() < (10.0 * error).max(1e-6))
        .unwrap_or(measured);
    let residuals: Vec<f64> =
        logs.iter().zip(delays).map(|(log, delay)| log - exponent * delay.ln()).collect();
    Some(match accelerate(&residuals).filter(|&(_, error)| error < ACCEPTABLE) {
        Some((log_prefactor, other)) => {
            (Asymptotics::power(exponent, log_prefactor.exp()), other.max(error / -measured))
        }
        None => {
            let analysis = Asymptotics { exponent: Some(exponent), ..Asymptotics::default() };
            (analysis.noting("the prefactor does not settle"), error / -measured)
        }
    })
}

/// The limit of a sequence with geometric corrections, by up to two rounds of Aitken's method, and
/// the change that is still to come if the estimates go on converging as they do.
fn accelerate(sequence: &[f64]) -> Option<(f64, f64)> {
    let aitken = |terms: &Vec<f64>| {
        let estimate = |x: &[f64]| {
            let ratio = (x[2] - x[1]) / (x[1] - x[0]);
            // Aitken's formula would also give a value to a sequence that runs away.
            if ratio.abs() < 0.99 { x[2] + (x[2] - x[1]) * ratio / (1.0 - ratio) } else { f64::NAN }
        };
        Some(terms.windows(3).map(estimate).collect())
    };
    std::iter::successors(Some(sequence.to_vec()), aitken)
        .take(3)
        .filter_map(|terms| terms.last_chunk().copied())
        .filter(|terms: &[f64; 3]| terms.iter().all(|term| term.is_finite()))
        .map(|[first, second, last]| {
            let ratio = ((last - second) / (second - first)).abs().min(0.99);
            (last, (last - second).abs() / (1.0 - ratio))
        })
        .min_by(|a, b| a.1.total_cmp(&b.1))
}
