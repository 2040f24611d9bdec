//! Random streams and the loops over N, at every level of vector instructions. They know no model.
//!
//! Every sum has a fixed order and every fused multiply-add is explicit, so all levels give the same bits.
//!
//! Internal to `orderpar`, with no stable interface.

#![expect(clippy::needless_range_loop, reason = "the loops index several arrays in step")]

pub mod bank;
pub mod block;
pub mod line;
mod loops;
pub mod mixing;
pub mod noise;
mod number;
mod pass;
mod rack;
pub mod random;
mod rounded;
mod shelf;
pub mod simd;
pub mod snapshot;
pub mod store;
pub mod vectors;
mod visit;

pub use loops::Update;
