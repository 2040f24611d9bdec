//! Averages of hidden units over jointly Gaussian fields.

mod bivariate;
mod cubature;
mod lattice;

mod pair;

pub use bivariate::{normal_cdf_excess, normal_quadrant};
pub use cubature::{Cubature, Node, Resolution};

pub use pair::{ErfTerm, Field, erf_terms, mean_product, mean_value};
