//! A student with K hidden units that learns a teacher with M.
//!
//! The student's output is f(Σ w_i g(J_i·ξ + θ_i)). The label is the teacher's output, of the same
//! form or a formula in its fields, plus Gaussian noise and then perhaps flipped. Backpropagation gives
//! J_i ← (1 − γ/N) J_i − (η_i/N) ∂loss/∂J_i. All layers step from the old weights.
//! A [`typed`] model has the same vectors, and a rule of its own.

mod components;
mod errors;
pub mod fisher;
mod formula;
pub mod gaussian;
mod generalization;
mod labelled;
mod latent;
mod loss;
mod measured;
mod network;
pub mod optimal;
mod optimiser;
mod order_parameters;
mod output;
mod probe;
mod recorded;
mod rows;
mod rule;
mod sampled;
mod schedules;
mod sources;
mod spectrum;
mod teacher;
mod training;
pub mod typed;
mod unit;
mod white;

pub use components::Components;
pub use errors::{ErrorValues, Errors};
pub use formula::{Formula, NonFinite};
pub use generalization::GeneralizationError;
pub use labelled::{Labelled, LabelledCubature, Noise};
pub use latent::{Band, Latent};
pub use loss::{LOSS_VARIABLES, Loss, Quadratic};
pub use network::{Architecture, TwoLayer};
pub use optimiser::{Beta, Fisher, LinearStep, MOST_VECTORS, Optimiser};
pub use order_parameters::{FieldCovariance, OrderParameters};
pub use output::Output;
pub use probe::trapezoid_step;
pub use rows::Rows;
pub(crate) use rule::OWN_GRADIENT;
pub use rule::{Answer, Kernel, LEAST_SQUARES, Rule, Scalars, Slopes, in_lanes, of_source};
pub use sources::{Cluster, Heads, Sources, Task};
pub use spectrum::{Block, Spectrum, Stage};
pub use teacher::{NoiseLevels, Teacher};
pub use training::{Constraint, EtaSquared, Plasticity, Training};
pub use unit::{ClosedForm, ErfTerm, Unit};
