//! The bias and covariance from which the expansion sets out.

use orderpar_model::Init;
use orderpar_model::perceptron::Perceptron;

use super::moments::Expanded;
use super::step::{Noise, in_coordinates};
use crate::perceptron::fields::AverageError;
use crate::perceptron::motion::{Chart, Velocities};
use crate::perceptron::position::Position;
use crate::perceptron::timeline::just_after;

/// The moments of the initial student.
pub(super) fn initial(perceptron: &Perceptron, init: Init, state: Position) -> Expanded {
    let mut moments = Expanded { state, bias: [0.0; 3], covariance: [[0.0; 3]; 3] };
    if init == Init::Random && !state.is_origin() {
        // ρ has the variance 1/N, and Q is its mean times an independent χ²(N)/N.
        let known = state.knowledge(perceptron, 0.0);
        let (first, second) = in_coordinates(perceptron, &known, [0.0, 2f64.sqrt()], [0.0; 2]);
        moments.covariance[0][0] = 1.0;
        moments.covariance[1][1] = first[1] * first[1];
        moments.bias[1] = second[1];
    }
    moments
}

/// The moments a short `delay` after leaving J = 0 or ρ = ±1 at `alpha`, or `None` if the student
/// stays there.
///
/// R and W are regular at these states, so their covariance grows linearly from zero. Their bias
/// starts from what the first example does differently, as Rosenblatt's rule does when κ = 0 makes
/// it a certain error.
pub(super) fn launch(
    perceptron: &Perceptron,
    alpha: f64,
    delay: f64,
    from: Position,
) -> Result<Option<Expanded>, AverageError> {
    let (chart, time) = (Chart::Linear, just_after(alpha) + delay);
    let start = chart.coordinates(perceptron, from);
    let mut state = from;
    // The slope jumps on leaving J = 0, so the step is taken again with that at its end.
    for _ in 0..2 {
        let mut slope = [0.0; 4];
        chart.slope(perceptron, time, &chart.coordinates(perceptron, state), &mut slope)?;
        let end: Vec<f64> = start.iter().zip(slope).map(|(y, slope)| y + delay * slope).collect();
        state = chart.state(perceptron, &end);
    }
    if !state.is_finite() {
        return Ok(None);
    }
    let known = state.knowledge(perceptron, time);
    let usual = Velocities::at(perceptron, known)?.of_overlaps();
    let first = Velocities::at(perceptron, from.knowledge(perceptron, alpha))?.of_overlaps();
    let change = |[r, w]: [f64; 2]| {
        in_coordinates(perceptron, &known, [r / known.q.sqrt(), w / known.q], [0.0; 2])
    };
    let head_start = change([first[0] - usual[0], first[1] - usual[1]]).0;
    let (noise, of_mean_step) = (Noise::at(perceptron, time, state)?, change(usual).1);
    Ok(Some(Expanded {
        state,
        bias: std::array::from_fn(|i| {
            head_start[i] + delay * (noise.second_order[i] - of_mean_step[i])
        }),
        covariance: noise.diffusion.map(|row| row.map(|diffusion| delay * diffusion)),
    }))
}
