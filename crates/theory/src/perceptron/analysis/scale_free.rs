//! Rules with g ∝ √Q, whose tilt v obeys dv/dα = f(v) and so runs to the nearest zero of f.

use std::f64::consts::FRAC_1_PI;

use orderpar_math::roots::bisect;
use orderpar_model::perceptron::Perceptron;

use super::settling::LATE;
use super::summary::Asymptotics;
use crate::TheoryError;
use crate::perceptron::fields::Drives;
use crate::perceptron::motion::velocity;
use crate::perceptron::position::{Position, first_modulation};

/// A tilt at which f has its limiting form to round-off.
const FAR: f64 = 50.0;
/// The oracle's f is singular at ρ = 0, and has the sign of its limit here.
const NEAR: f64 = 1e-6;

/// The tail from `state`, or `None` on a phase boundary, where f is lost in round-off.
///
/// If `tied`, Q = 0 stands for ρ = 0 rather than for a student that cannot move.
pub(super) fn tail(
    perceptron: &Perceptron,
    state: Position,
    tied: bool,
) -> Result<Option<Asymptotics>, TheoryError> {
    if state.is_origin() && !tied {
        return Ok(Some(Asymptotics::plateau(0.5).noting("the rule never leaves J = 0")));
    }
    let is_idle = perceptron.is_oracle() && first_modulation(perceptron, LATE) == Some(0.0);
    let lowest = if perceptron.is_oracle() && !is_idle { NEAR } else { -FAR };
    let mut tilt = state.tilt.clamp(lowest, FAR);
    let speed = speed(perceptron, tilt)?;
    if speed == 0.0 || state.tilt.is_infinite() {
        return Ok(Some(Asymptotics::plateau(state.eps_g())));
    }
    let keeps_going =
        |tilt| self::speed(perceptron, tilt).map(|there| there * speed.signum() > 0.0);
    loop {
        let stride = 0.05 * (1.0 + 0.25 * tilt * tilt);
        let next = (tilt + stride.copysign(speed)).clamp(lowest, FAR);
        if !keeps_going(next)? {
            let rest = Position { tilt: bisect(tilt, next, keeps_going)?, ..state };
            let is_resolved = rest.tilt < 8.0 || !is_marginal(perceptron)?;
            return Ok(is_resolved.then(|| Asymptotics::plateau(rest.eps_g())));
        } else if next == FAR && speed > 0.0 {
            return final_approach(perceptron);
        } else if next == lowest && speed < 0.0 {
            return Ok(Some(Asymptotics::plateau(if lowest == NEAR { 0.5 } else { 1.0 })));
        }
        tilt = next;
    }
}

/// The way in which ε_g vanishes, if ρ = 1 attracts.
///
/// With s = πε_g, f = k sⁿ gives s = (nkα)^(−1/n), or an exponential for n = 0. This yields
/// (2.20), (2.35), (2.50), (2.57), (2.63) and (2.67) of Riegler 1997.
pub(super) fn final_approach(perceptron: &Perceptron) -> Result<Option<Asymptotics>, TheoryError> {
    let far = speed(perceptron, FAR)?;
    if far <= 0.0 || is_marginal(perceptron)? {
        return Ok(None);
    }
    let power = (speed(perceptron, FAR - 1.0)? / far).ln().round();
    let k = far * FAR.cosh().powf(power);
    Ok(Some(match power {
        0.0 => Asymptotics::exponential(k),
        _ => Asymptotics::power(-1.0 / power, FRAC_1_PI * (power * k).powf(-1.0 / power)),
    }))
}

/// Whether a student near the teacher gets nearer.
pub(super) fn teacher_attracts(perceptron: &Perceptron) -> Result<bool, TheoryError> {
    Ok(speed(perceptron, FAR)? > 0.0)
}

fn at_tilt(tilt: f64) -> Position {
    Position::new(tilt, 0.0, 0.0)
}

/// f(v).
fn speed(perceptron: &Perceptron, tilt: f64) -> Result<f64, TheoryError> {
    Ok(velocity(perceptron, LATE, at_tilt(tilt))?[0])
}

/// Whether the two terms of f cancel as ρ → 1.
fn is_marginal(perceptron: &Perceptron) -> Result<bool, TheoryError> {
    let pull = Drives::at(perceptron, &at_tilt(FAR).knowledge(perceptron, LATE))?.pull;
    Ok(speed(perceptron, FAR)?.abs() < 1e-10 * pull.abs())
}
