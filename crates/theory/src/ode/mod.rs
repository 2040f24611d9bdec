//! Adaptive integration of ordinary differential equations: the one place that calls `ivp`.
//!
//! Each piece between two breakpoints starts with DOP853, and passes to Radau IIA once stability
//! rather than accuracy limits the step. Only the states at the times asked for are kept.
//!
//! That suits a few equations whose rates are not known beforehand. Many costly equations with known
//! rates go through [`stiff`], whose method has order 15 and keeps a growing mode from being damped.

mod piece;
pub(crate) mod stiff;
#[cfg(test)]
mod tests;

use std::fmt;

use orderpar_model::numbers::rounded;
use piece::Piece;

/// How accurately to integrate, and how long to try.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Options<'a> {
    /// A step may err by `absolute + relative · |y|` in each component. Both are positive.
    pub relative: f64,
    pub absolute: f64,
    /// Increasing times at which the slope may jump. No step crosses one, and the slope is only
    /// asked for a little inside the current piece.
    pub breakpoints: &'a [f64],
    /// The most steps in all, besides a few for each piece.
    pub max_steps: usize,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { relative: 1e-10, absolute: 1e-12, breakpoints: &[], max_steps: 200_000 }
    }
}

/// What an integration reached.
#[derive(Debug)]
pub(crate) struct Solution<E> {
    /// A finite state for each time asked for, or fewer if there is a `stop`.
    pub states: Vec<Vec<f64>>,
    pub stop: Option<Stop<E>>,
}

/// Where and why an integration ended early.
#[derive(Debug)]
pub(crate) struct Stop<E> {
    pub time: f64,
    /// The last accepted state, which is that at `time`.
    pub state: Vec<f64>,
    pub cause: Cause<E>,
}

/// Why an integration ended early.
#[derive(Debug, PartialEq)]
pub(crate) enum Cause<E> {
    /// The slope gave this error, however short the step.
    Refused(E),
    /// The slope was not finite, or the step shrank to nothing.
    Singular,
    /// [`Options::max_steps`] were not enough.
    TooManySteps,
}

impl<E: fmt::Display> fmt::Display for Stop<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::Refused(error) => write!(f, "{error}")?,
            Cause::Singular => f.write_str("the equations of motion become singular")?,
            Cause::TooManySteps => f.write_str("the integrator runs out of steps")?,
        }
        let alpha = rounded(self.time, 6);
        if alpha == 0.0 || (1e-4..1e9).contains(&alpha) {
            write!(f, " at alpha = {alpha}")
        } else {
            write!(f, " at alpha = {alpha:e}")
        }
    }
}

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
    let mut progress = Progress {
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
                let Progress { time, state, states, .. } = progress;
                return Solution { states, stop: Some(Stop { time, state, cause }) };
            }
            progress.hold_until(piece_end);
        }
    }
    Solution { states: progress.states, stop: None }
}

/// What carries over from one piece to the next.
struct Progress<'a> {
    time: f64,
    state: Vec<f64>,
    /// The step to try next.
    step: Option<f64>,
    steps_left: usize,
    times: &'a [f64],
    states: Vec<Vec<f64>>,
}

impl Progress<'_> {
    /// The first time asked for that has no state yet.
    fn next_time(&self) -> Option<f64> {
        self.times.get(self.states.len()).copied()
    }

    /// Moves to `time`, which is within round-off of the present, without changing the state.
    fn hold_until(&mut self, time: f64) {
        self.time = time;
        while self.next_time().is_some_and(|next| next <= time) {
            self.states.push(self.state.clone());
        }
    }
}
