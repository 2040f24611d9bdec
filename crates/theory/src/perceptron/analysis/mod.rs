//! The learning curve at large α.

mod critical;
mod extrapolation;
mod limit;
mod scale_free;
mod settling;
mod shortcuts;
mod summary;

use orderpar_model::perceptron::Perceptron;

use super::position::Position;
use crate::TheoryError;
use settling::Settling;
pub use summary::Asymptotics;

/// The behaviour at large α, from the experiment's own start.
pub fn analyze(perceptron: &Perceptron) -> Result<Asymptotics, TheoryError> {
    let start = Position::initial(perceptron)?;
    let settling = match Settling::of(perceptron) {
        Ok(settling) => settling,
        Err(reason) => return Ok(Asymptotics::default().noting(&reason)),
    };
    let known = match settling.constant_from {
        Some(alpha) => shortcuts::tail(perceptron, start, alpha)?,
        None => None,
    };
    let tail = match known {
        Some(tail) => tail,
        None => extrapolation::tail(perceptron, start, settling.last_breakpoint)?,
    };
    critical::add_boundaries(perceptron, tail)
}
