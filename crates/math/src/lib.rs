//! Mathematics that knows no networks: expressions, quadrature, small linear algebra, roots, and
//! arithmetic in vector lanes.
//!
//! Simulated bytes pass through this crate, so it calls `libm` rather than `std`, whose last bits
//! depend on the platform.
//!
//! Internal to `orderpar`, with no stable interface.

pub mod bivariate;
pub mod expression;
pub mod hermite;
pub mod lanes;
pub mod law;
pub mod legendre;
pub mod linalg;
pub mod numbers;
pub mod roots;
pub mod special;
pub mod suggest;
pub mod work;
