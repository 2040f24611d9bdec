//! Averages of hidden units over jointly Gaussian fields.

mod cubature;
mod lattice;
mod pair;
mod plane;
mod resolution;
mod sample;
mod series;
mod walk;

pub use cubature::{Cubature, Integrand};
pub use pair::{mean_product, mean_value};
pub use plane::{Field, PairRule};
pub use resolution::Resolution;
pub(crate) use sample::sampled_mean;
pub use series::Series;
pub use walk::{Node, Part, Surfaces};
