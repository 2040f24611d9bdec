//! Finite N: the rules, the learners and the three engines.
//!
//! A [`Task`] trains a few runs on the calling thread. What a run records depends on its
//! [`Ensemble`](orderpar_model::Ensemble) and its index alone: not on the SIMD level, on how the
//! work was cut up or saved, or on what else is in the task. To keep that so on the fast engines, every sum has a fixed
//! order, every fused multiply-add is explicit, and no function comes from the platform's maths
//! library unless IEEE 754 fixes its result.
//!
//! Internal to `orderpar`, with no stable interface.

#![expect(clippy::needless_range_loop, reason = "the kernels index several arrays in step")]

mod cost;
mod error;
mod microscopic;
mod migration;
mod observed;
mod optimisers;
mod plain;
mod records;
mod reduced;
mod rules;
#[cfg(test)]
#[expect(dead_code, reason = "the tests of whole tasks use the rest")]
#[path = "../tests/sim/settings.rs"]
mod settings;
mod start;
mod streams;
mod task;
mod trainer;
mod wiring;

pub use cost::{Cost, cost, shares_inputs};
pub use error::SimError;
pub use microscopic::arithmetic::round_off;
pub use migration::format_1_seconds_per_example;
pub use orderpar_kernels::simd::Simd;
pub use task::Task;
pub use trainer::Networks;

/// Changes whenever a run would have other draws or another law, so that such runs are never mixed.
/// Runs that differ by round-off alone may be.
pub const STREAM_VERSION: u32 = 1;
