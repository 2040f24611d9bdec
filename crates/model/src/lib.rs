//! The problem, as a composition of parts that describe themselves: units, a loss, a teacher, data
//! and an optimiser. It also says what each problem supports, and what an experiment asks of it.
//!
//! Simulation and theory both build on this crate, so an error here would cancel in their
//! comparison. Every formula in it is therefore tested against sampled inputs, and calls `libm`
//! rather than `std`, whose last bits depend on the platform.
//!
//! Internal to `orderpar`, with no stable interface.

mod case;
mod comparison;
mod data;
mod digest;
mod dynamics;
mod ensemble;
mod experiment;
mod input_error;
mod key;
mod observables;
mod optimize;
pub mod perceptron;
mod plot;
mod quantity;
mod schedule;
mod support;
mod tabulated;
pub mod two_layer;

pub use case::{Automatic, Case, Simulation};
pub use comparison::{
    Check, Closure, Escape, FastVariables, FluctuationTheory, PATHS_PER_TWIN, Statistic,
    TheoryOptions,
};
pub use data::{Data, Inputs};
pub use digest::digest;
pub use dynamics::{Dynamics, Init, Model};
pub use ensemble::{Audit, Engine, Ensemble, Precision};
pub use experiment::{Experiment, Resolved};
pub use input_error::InputError;
pub use observables::Observables;
pub use optimize::{Controls, DefinedControl, Method, Optimize};
pub use plot::{
    ANALYSIS_FIELDS, Abscissa, AxisOptions, Clock, ESCAPE_FIELD, KAPPA_FIELDS, Plot, Shown,
};
pub use quantity::Quantity;
pub use schedule::Schedule;
pub use support::{Feature, MOST_STUDENTS_ON_A_SET, MOST_UNITS};
pub use tabulated::{TabulatedCurve, inert_cell};
