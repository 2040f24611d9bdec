//! Arithmetic that gives the same bits on one number and on a vector of any width.

mod elementary;
mod functions;
mod real;

pub use elementary::{exp_anywhere, hermite, lane_by_lane, ln, sine_wave};
pub use functions::{
    GAUSSIAN_REACH, ROUNDER, Response, artanh_series, exp, mean_sign, polynomial, tanh,
};
pub use real::{MOST_LANES, Pack, Real, Responder};
