//! Averages of hidden units over jointly Gaussian fields.

mod cubature;
mod lattice;
mod pair;

pub use cubature::{Cubature, Node, Resolution};
pub use pair::{Field, Standardised, average_pair, mean_product, mean_value};
