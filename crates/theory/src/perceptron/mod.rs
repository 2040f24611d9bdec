//! The perceptron at N → ∞ and to order 1/N (Riegler 1997, chapter 2).
//!
//! Every rule is a modulation g(κ), so all of them share one set of equations, whose averages over
//! the aligned field κ are taken by quadrature. `docs/perceptron.md` writes the equations out.

mod analysis;
mod caveat;
mod curve;
mod diffusion;
mod drift;
mod fields;
mod fluctuations;
mod motion;
mod obstacle;
mod position;
mod profile;
mod quadrature;
mod round_off;
mod switches;
mod timeline;
mod trajectory;

pub use analysis::{Asymptotics, analyze};
pub use caveat::{known_departure, missing_limit};
pub use curve::curve;
pub use diffusion::paths;
pub use drift::{drift, has_possible_overlaps};
pub use fluctuations::fluctuations;
pub use profile::{KappaPoint, kappa_profile};
