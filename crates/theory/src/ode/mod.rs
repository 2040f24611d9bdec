//! Adaptive integration of ordinary differential equations: the one place that calls `ivp`.
//!
//! Each piece between two breakpoints starts with DOP853. On plateaus and in long tails, where most
//! modes have relaxed, stability rather than accuracy limits its step, and Radau collocation takes
//! over for as long as it gets on. Only the states at the times asked for are kept.

mod collocation;
mod complex_lu;
mod options;
mod piece;
mod solution;
mod tableau;
#[cfg(test)]
mod tests;

pub(crate) use options::Options;
use piece::{Journey, Piece};
pub(crate) use solution::{Cause, Solution, Stop};

/// Solves dy/dt = `slope(t, y)` from `state` at `start`, for `times` that increase from `start` on.
///
/// `slope` writes every component of its last argument, and only sees finite states. An error from
/// it first shortens the step, since a trial state may lie where the solution never goes. So a
/// bound on the solution is set by refusing states beyond it.
pub(crate) fn integrate<E>(
    mut slope: impl FnMut(f64, &[f64], &mut [f64]) -> Result<(), E>,
    start: f64,
    state: &[f64],
    times: &[f64],
    options: &Options,
) -> Solution<E> {
    let mut progress = Journey {
        time: start,
        state: state.to_vec(),
        step: None,
        steps_left: options.max_steps,
        times,
        states: Vec::with_capacity(times.len()),
    };
    progress.hold_until(start);
    let end = times.last().map_or(start, |&last| last.max(start));
    let inner = options.breakpoints.iter().copied().filter(|&time| start < time && time < end);
    for piece_end in inner.chain([end]) {
        if piece_end > progress.time {
            let piece = Piece::new(&mut slope, progress.time, piece_end, options);
            if let Err(cause) = piece.cross(&mut progress) {
                let Journey { time, state, states, .. } = progress;
                return Solution { states, stop: Some(Stop { time, state, cause }) };
            }
            progress.hold_until(piece_end);
        }
    }
    Solution { states: progress.states, stop: None }
}
