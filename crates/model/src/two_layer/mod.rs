//! A student with K hidden units that learns a teacher with M.
//!
//! The student's output is f(Σ w_i g(J_i·ξ + θ_i)). The label is the teacher's output, of the same
//! form, plus Gaussian noise. The loss is half the squared difference, and backpropagation gives
//! J_i ← (1 − γ/N) J_i − (η_i/N) ∂loss/∂J_i. All layers step from the old weights.

pub mod fisher;
pub mod gaussian;
mod generalization;
mod loss;
mod network;
pub mod optimal;
mod optimiser;
mod order_parameters;
mod output;
mod teacher;
mod training;
mod unit;

pub use generalization::GeneralizationError;
pub use loss::Loss;
pub use network::{Architecture, TwoLayer};
pub use optimiser::{Fisher, Optimiser};
pub use order_parameters::OrderParameters;
pub use output::Output;
pub use teacher::Teacher;
pub use training::{Plasticity, Training};
pub use unit::{ClosedForm, ErfTerm, Unit};
