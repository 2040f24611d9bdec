//! Arithmetic that gives the same bits on one number and on a vector of any width.

#![expect(clippy::needless_range_loop, reason = "the lanes of several arrays move in step")]

mod functions;
mod real;

pub use functions::{GAUSSIAN_REACH, Response, exp, mean_sign, polynomial};
pub use real::{Pack, Real};
