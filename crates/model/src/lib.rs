//! What an experiment is: the file and its checks, expressions, order parameters, and what a
//! learner may know.
//!
//! Simulation and theory both build on this crate, so an error here would cancel in their
//! comparison. Every formula in it is therefore tested against sampled inputs, and calls `libm`
//! rather than `std`, whose last bits depend on the platform.
//!
//! Internal to `orderpar`, with no stable interface.

mod digest;
mod dynamics;
mod ensemble;
mod experiment;
pub mod expression;
mod file;
mod inert_cell;
pub mod legendre;
pub mod linalg;
pub mod numbers;
mod observables;
mod optimize;
pub mod perceptron;
mod plot;
mod quantity;
mod schedule;
pub mod special;
pub mod suggest;
mod tabulated;
pub mod two_layer;

pub use digest::digest;
pub use dynamics::{Dynamics, Init, Inputs, Model};
pub use ensemble::{Engine, Ensemble};
pub use experiment::{
    Case, Check, Escape, Experiment, FastVariables, FluctuationTheory, Resolved, Simulation,
    Statistic, TheoryOptions,
};
pub use file::{InputError, Origin, json_schema};
pub use inert_cell::inert_cell;
pub use observables::Observables;
pub use optimize::{Controls, Method, Optimize};
pub use plot::{ANALYSIS_FIELDS, Abscissa, AxisOptions, KAPPA_FIELDS, Plot, Shown};
pub use quantity::Quantity;
pub use schedule::Schedule;
pub use tabulated::TabulatedCurve;
