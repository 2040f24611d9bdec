//! Arithmetic that gives the same bits on one number and on a vector of any width.

mod elementary;
mod functions;
mod real;

pub use elementary::{exp_anywhere, hermite, lane_by_lane, ln, sine_wave};
pub use functions::{GAUSSIAN_REACH, ROUNDER, artanh_series, exp, mean_sign, polynomial, tanh};
pub use real::{MOST_LANES, Pack, Real, Responder, Response};

/// Room for `count` numbers: among the `few` on the stack if they are enough, as an aligned allocation is slow.
#[inline(always)]
pub fn room_in<'a, R: Copy>(few: &'a mut [R], many: &'a mut Vec<R>, count: usize) -> &'a mut [R] {
    if count <= few.len() {
        return &mut few[..count];
    }
    many.resize(count, few[0]);
    many
}
