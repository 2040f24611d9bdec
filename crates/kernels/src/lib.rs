//! Random streams and the loops over N, at every level of vector instructions. They know no model.
//!
//! Every sum has a fixed order and every fused multiply-add is explicit, so all levels give the same bits.
//!
//! Internal to `orderpar`, with no stable interface.

#![expect(clippy::needless_range_loop, reason = "the loops index several arrays in step")]

pub mod adam;
pub mod block;
mod kernel;
pub mod line;
mod loops;
pub mod matrices;
mod matrix;
pub mod mixing;
pub mod noise;
mod number;
mod pass;
pub mod random;
mod rounded;
pub mod simd;
pub mod snapshot;
pub mod table;
mod tiled;
pub mod turning;
pub mod vectors;
pub mod weights;
