//! Curves whose drift is drawn at random: the mean of several, each by Runge-Kutta steps with new draws at every stage.
//!
//! The noise of the stages then averages out along a curve, which that of one fixed sample would not.

use ndarray::{Array1, Array2, Axis};
use orderpar_model::two_layer::Stage;

use super::equations::Equations;
use super::layout::Layout;
use super::linalg::largest;
use super::optimisers::average::{LEAST_WINDOW, restarted};
use super::rates::Rates;
use super::refusal::Refusal;
use crate::Curve;
use crate::ode::{Cause, Solution, Stop};

/// Enough to know their spread to a fifth.
pub const REPLICAS: usize = 16;

/// The stated error, in standard errors of their mean. A right value lies outside it twice in 10,000 times.
const STANDARD_ERRORS: f64 = 5.0;

/// A step, in units of the fastest relaxation time. Its own error is then below 1e-4.
const STEP: f64 = 0.4;

/// The examples of one curve, as far as its stages can take fewer than the most. They give ε_g to about 0.1%.
const EXAMPLES: f64 = 6e6;
const MOST_IN_A_STAGE: f64 = 32_768.0;

/// One curve's coordinates at `alphas`, from α = 0.
pub fn integrate(
    equations: &Equations,
    layout: &Layout,
    start: &Array1<f64>,
    alphas: &[f64],
    breakpoints: &[f64],
) -> Solution<Refusal> {
    let (mut alpha, mut at, mut states) = (0.0, start.clone(), Vec::new());
    let end = alphas.last().copied().unwrap_or(0.0);
    for &wanted in alphas {
        while alpha < wanted {
            crate::gauge::reach(alpha);
            let next = breakpoints
                .iter()
                .copied()
                .find(|&it| it > alpha)
                .map_or(wanted, |it| it.min(wanted));
            match step(equations, layout, &at, (alpha, next, end)) {
                Ok(reached) => (alpha, at) = reached,
                Err(refusal) => {
                    let stop =
                        Stop { time: alpha, state: at.to_vec(), cause: Cause::Refused(refusal) };
                    return Solution { states, stop: Some(stop) };
                }
            }
        }
        states.push(at.to_vec());
    }
    Solution { states, stop: None }
}

/// The α and the coordinates after one step from `alpha`, which goes no further than `next`.
fn step(
    equations: &Equations,
    layout: &Layout,
    at: &Array1<f64>,
    (alpha, next, end): (f64, f64, f64),
) -> Result<(f64, Array1<f64>), Refusal> {
    // A schedule may jump at either end.
    let (net, inset) = (equations.net, 1e-9 * (next - alpha));
    let rates = Rates::at(net, alpha + inset);
    // Once a window has closed, the average would fall onto the student faster than these steps can follow.
    let is_closed = net.average.as_ref().is_some_and(|window| window.at(rates.alpha) <= 0.0);
    let at = &if is_closed { layout.pack(restarted(&layout.unpack(at))) } else { at.clone() };
    let first = equations.drift(layout, at, &rates)?;
    let blocks = equations.basis.blocks.iter();
    let spread = blocks.map(|it| it.variance_at(alpha, Stage::Training)).fold(0.0, f64::max).sqrt();
    let fastest =
        rates.fastest(net) + spread * equations.with_histories(|it| it.stiffness).unwrap_or(0.0);
    let steps = ((next - alpha) * fastest / STEP).ceil().max(1.0);
    let length = ((next - alpha) / steps).max(LEAST_WINDOW.min(next - alpha));
    // The examples are densest at the start, where a logarithmic axis has most of its points.
    let examples = EXAMPLES * length / (8.0 * (end * (alpha + length)).sqrt());
    equations.with_histories(|it| it.examples = examples.min(MOST_IN_A_STAGE));
    let slope = |share: f64, along: &Array1<f64>| {
        let rates = Rates::at(net, (alpha + share * length).min(next - inset));
        equations.drift(layout, &(share * length * along + at), &rates)
    };
    let second = slope(0.5, &first)?;
    let third = slope(0.5, &second)?;
    let moved = length / 6.0 * (slope(1.0, &third)? + 2.0 * (second + third) + first) + at;
    let is_bounded =
        moved.iter().all(|it| it.is_finite()) && largest(&moved) < net.divergence_bound();
    is_bounded
        .then_some((if length < next - alpha { alpha + length } else { next }, moved))
        .ok_or(Refusal::DIVERGENCE)
}

/// The mean of some `curves`, with its errors, as far as all reach.
pub fn mean(curves: Vec<Curve>) -> Curve {
    let shortest = curves.iter().min_by_key(|curve| curve.rows.len()).expect("there are replicas");
    let of_row = |(index, row): (usize, &Vec<f64>)| {
        let values = Array2::from_shape_fn((curves.len(), row.len()), |(it, column)| {
            curves[it].rows[index][column] - row[column]
        });
        let errors = STANDARD_ERRORS / (curves.len() as f64).sqrt() * values.std_axis(Axis(0), 1.0);
        (
            (values.sum_axis(Axis(0)) / curves.len() as f64 + Array1::from(row.clone())).to_vec(),
            errors.to_vec(),
        )
    };
    let (rows, errors) = shortest.rows.iter().enumerate().map(of_row).unzip();
    Curve { rows, errors, stopped: shortest.stopped.clone() }
}
