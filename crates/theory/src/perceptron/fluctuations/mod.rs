//! The order 1/N: the bias of the ensemble mean, and the covariance from run to run.

mod differences;
mod expansion;
mod moments;
mod observables;
mod start;
mod step;

use orderpar_model::Init;
use orderpar_model::perceptron::Perceptron;

use super::motion::Chart;
use super::position::Position;
use super::timeline::{just_before, piece_ends};
use crate::thinning::thin;
use crate::{Fluctuation, Fluctuations, TheoryError};
use expansion::Resolution;
use moments::Expanded;
pub(super) use step::overlap_diffusion;

/// Where the expansion holds, its value does not depend on these choices.
const FINE: Resolution = Resolution { difference: 1e-3, delay: 1e-9, tolerance: 1e-6 };
const COARSE: Resolution = Resolution { difference: 3e-3, delay: 1e-6, tolerance: 3e-5 };

/// The order 1/N of the recorded quantities for Gaussian inputs, at increasing `alphas`.
///
/// A jump in a schedule is taken to fall on a whole number of examples.
pub fn fluctuations(
    perceptron: &Perceptron,
    init: Init,
    alphas: &[f64],
) -> Result<Fluctuations, TheoryError> {
    if perceptron.estimates_both() {
        return TheoryError::unavailable("a student that estimates both noises has no 1/N theory");
    }
    let mut thinned = perceptron.clone();
    thinned.rates_mut().for_each(|schedule| thin(schedule, alphas));
    let perceptron = &thinned;
    let initial = start::initial(perceptron, init, Position::initial(perceptron)?);
    let pass = |resolution: Resolution| {
        let mut reached = vec![initial; alphas.partition_point(|&alpha| alpha <= 0.0)];
        let reason = expand(perceptron, initial, alphas, resolution, &mut reached).err();
        (0..alphas.len()).map(move |index| match reached.get(index) {
            Some(moments) => {
                Ok(observables::recorded(perceptron, alphas[index], moments, resolution.difference))
            }
            None => Err(reason.clone().unwrap_or_default()),
        })
    };
    Ok(pass(FINE).zip(pass(COARSE)).map(|(fine, coarse)| confirmed(fine?, &coarse?.1)).collect())
}

/// Appends the moments at each of `alphas` after zero, until there is a reason to stop.
fn expand(
    perceptron: &Perceptron,
    mut moments: Expanded,
    alphas: &[f64],
    resolution: Resolution,
    reached: &mut Vec<Expanded>,
) -> Result<(), String> {
    if perceptron.is_oracle() && moments.state.tilt <= 0.0 {
        return Err(
            "the oracle rule divides by rho, so from rho <= 0 it has no expansion in 1/N; \
                    start from student.R > 0 or set training.overlap = \"self\""
                .to_owned(),
        );
    }
    let mut begin = 0.0;
    for end in piece_ends(perceptron, 0.0, alphas.last().copied().unwrap_or(0.0)) {
        let count = alphas.partition_point(|&alpha| alpha <= end);
        let times = [&alphas[reached.len()..count], &[end]].concat();
        if !moments.state.is_finite() {
            let delay = (resolution.delay + 1e-7 * begin).min(1e-4 * (times[0] - begin));
            let launched = start::launch(perceptron, begin, delay, moments.state);
            match launched.map_err(|error| error.to_string())? {
                Some(launched) => (begin, moments) = (begin + delay, launched),
                None if rests(perceptron, moments.state, begin, &times) => {
                    reached.resize(count, moments);
                    begin = end;
                    continue;
                }
                None => {
                    return Err("the student does not leave J = 0 or |rho| = 1 at a finite rate, \
                                so there is no expansion in 1/N"
                        .to_owned());
                }
            }
        }
        expansion::advance(perceptron, resolution, (begin, moments), &times, reached)?;
        (begin, moments) = (end, reached.pop().unwrap_or(moments));
    }
    Ok(())
}

/// Whether no example changes anything, from `begin` through `times`.
fn rests(perceptron: &Perceptron, state: Position, begin: f64, times: &[f64]) -> bool {
    let coordinates = Chart::Linear.coordinates(perceptron, state);
    let is_idle = |alpha| {
        let mut slope = [0.0; 4];
        Chart::Linear.slope(perceptron, alpha, &coordinates, &mut slope).is_ok()
            && slope == [0.0; 4]
            && perceptron.estimator_rate(alpha) == 0.0
    };
    is_idle(begin) && times.iter().all(|&alpha| is_idle(just_before(alpha)))
}

/// The fine result, if the coarse one bears it out. They part where the curve runs along a kink
/// or across a jump of the equations, and where the first examples leave a diverging trace.
fn confirmed(
    (row, fine): (Vec<f64>, Fluctuation),
    coarse: &Fluctuation,
) -> Result<Fluctuation, String> {
    if !fine.bias.iter().chain(&fine.covariance).all(|value| value.is_finite()) {
        return Err("the terms of order 1/N overflow".to_owned());
    }
    let agrees = |index: usize| {
        let spread = |of: &Fluctuation| of.covariance[[index, index]].sqrt();
        let gap =
            (fine.bias[index] - coarse.bias[index]).abs() + (spread(&fine) - spread(coarse)).abs();
        gap <= 0.02 * (fine.bias[index].abs() + spread(&fine)) + 1e-3 * row[index].abs()
    };
    if (0..row.len()).all(agrees) {
        Ok(fine)
    } else {
        Err("the rule is not smooth enough in the order parameters for an expansion in 1/N"
            .to_owned())
    }
}
