//! The tails that need no integration to large α.

use std::f64::consts::{FRAC_1_PI, PI};

use orderpar_math::special::SQRT_2_OVER_PI;
use orderpar_model::Schedule;
use orderpar_model::perceptron::{Perceptron, PerceptronRule};

use super::limit::{final_beliefs, oracle_twin, true_noise};
use super::scale_free;
use super::settling::LATE;
use super::summary::Asymptotics;
use crate::TheoryError;
use crate::perceptron::position::{Position, is_scale_free};
use crate::perceptron::trajectory::{Limits, Trajectory};

/// The tail where a closed form or a flow in ρ alone gives it. Nothing depends on α past `settled`.
pub(super) fn tail(
    perceptron: &Perceptron,
    start: Position,
    settled: f64,
) -> Result<Option<Asymptotics>, TheoryError> {
    let (flip, overlap) = true_noise(perceptron);
    let is_static = perceptron.drift.at(LATE) == 0.0 && perceptron.weight_decay.at(LATE) == 0.0;
    // dR/dα for Hebb's rule at η = 1.
    let gain = SQRT_2_OVER_PI * (1.0 - 2.0 * flip) * overlap;
    let learns = |eta: &Schedule| is_static && gain > 0.0 && eta.at(LATE) > 0.0;
    match &perceptron.rule {
        // With weight noise a query tells ever less as ρ → 1, which the closed form leaves out.
        PerceptronRule::Hebb(eta) | PerceptronRule::Rosenblatt(eta)
            if perceptron.queries && learns(eta) =>
        {
            return Ok((overlap == 1.0).then(|| Asymptotics::power(-0.5, 0.5 / (PI * gain))));
        }
        PerceptronRule::Hebb(eta) if learns(eta) => {
            return Ok(Some(Asymptotics::power(-0.5, FRAC_1_PI / gain)));
        }
        PerceptronRule::Rosenblatt(eta) if learns(eta) && flip == 0.0 && overlap == 1.0 => {
            return Ok(Some(Asymptotics::power(-1.0 / 3.0, FRAC_1_PI * (2.0f64 / 3.0).cbrt())));
        }
        PerceptronRule::Hebb(_) | PerceptronRule::Rosenblatt(_) | PerceptronRule::Custom(_) => {
            return Ok(None);
        }
        PerceptronRule::AdaTron(_) | PerceptronRule::Optimal(_) => {}
    }
    let path = Trajectory::follow(perceptron, (0.0, start), &[settled + 0.1], Limits::default())?;
    if path.stop.is_some() {
        return Ok(None);
    }
    if is_scale_free(perceptron) {
        return scale_free::tail(perceptron, path.state, path.tied);
    }
    let Some(assumed) = final_beliefs(perceptron) else { return Ok(None) };
    let twin = oracle_twin(perceptron, assumed);
    if path.tied {
        return scale_free::tail(&twin, path.state, true);
    }
    // From any start, 1 − Q closes in on 1 − ρ² if the beliefs are true, or if all noise is output
    // noise. Queries give an estimate nothing to go on, and without weight noise they may freeze.
    let is_adaptive = perceptron.estimator_rate(LATE) > 0.0;
    let closes_in = match (assumed == (flip, overlap), perceptron.queries) {
        (is_true, true) => is_true && overlap < 1.0 && !is_adaptive,
        (is_true, false) => is_true || (overlap == 1.0 && assumed.1 == 1.0),
    };
    if is_static && gain > 0.0 && closes_in {
        return scale_free::final_approach(&twin);
    }
    Ok(None)
}
