//! The limit N → ∞ and its first correction: equations of motion, stability and 1/N fluctuations.
//!
//! This crate never depends on the simulation, since their agreement means something only while
//! they are independent.
//!
//! Internal to `orderpar`, with no stable interface.

mod budget;
mod diffusion;
mod gauge;
pub mod interruption;
mod ode;
mod outcome;
mod parallel;
pub mod perceptron;
mod small;
mod thinning;
pub mod training_set;
pub mod two_layer;

pub use budget::PATHS as PATHS_BUDGET;
pub use gauge::Gauge;
pub use outcome::{Curve, Fluctuation, Fluctuations, PathRequest, Paths, Start, TheoryError};

/// Changes with any change to the code of the theory, so that no result of another version is reused.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("SOURCE_HASH"));

/// How far a caller's overlaps may lie outside those that vectors can have, relative to their size. The
/// trial steps of a solver leave that region by about its tolerance, which is 1e-3 by default in SciPy.
const OVERLAP_SLACK: f64 = 1e-3;

/// Why a curve or a path ends at the bound on its order parameters.
const DIVERGENCE: &str = "the order parameters diverge";

/// The generator behind every sample that the theory takes.
pub(crate) type Random = rand_xoshiro::Xoshiro256PlusPlus;
