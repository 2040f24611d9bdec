//! How far an integration came, and why no further.

use std::fmt;

use orderpar_math::numbers::rounded;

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
    /// The steps allowed were not enough.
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
