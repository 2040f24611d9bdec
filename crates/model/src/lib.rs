//! What an experiment is: the file and its checks, expressions, order parameters, and what a
//! learner may know.
//!
//! Simulation and theory both build on this crate, so an error here would cancel in their
//! comparison. Every formula in it is therefore tested against sampled inputs, and calls `libm`
//! rather than `std`, whose last bits depend on the platform.
//!
//! Internal to `orderpar`, with no stable interface.

mod dynamics;
mod ensemble;
mod experiment;
pub mod expression;
pub mod linalg;
pub mod perceptron;
mod quantity;
mod schedule;
pub mod special;
pub mod suggest;
pub mod two_layer;

pub use dynamics::{Dynamics, Init, Inputs, Model};
pub use ensemble::{Engine, Ensemble};
pub use experiment::FastVariables;
pub use quantity::Quantity;
pub use schedule::Schedule;
