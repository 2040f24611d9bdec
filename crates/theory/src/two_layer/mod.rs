//! On-line learning in two-layer networks (Riegler 1997, chapter 3; Saad and Solla 1995).
//!
//! `averages` takes the Gaussian averages of one example, `fast` supplies the law of the variables
//! that do not self-average, and `optimisers` turns both into the drift of a `state`. Curves,
//! stability, the 1/N expansion and optimal schedules build on that drift; the paths of a plain committee and the
//! search for the best rule have faster equations of their own. `white` brings blocks and sources back to those averages.

mod accuracy;
mod analysis;
mod availability;
mod averages;
mod batches;
mod bfgs;
mod bins;
mod curve;
mod differences;
mod diffusion;
mod drift;
mod equations;
pub(crate) mod evaluator;
mod exact;
mod fast;
mod fluctuations;
mod groups;
mod increment;
mod layout;
pub(crate) mod linalg;
mod optimisers;
mod optimize;
pub(crate) mod rates;
mod refusal;
mod replicas;
mod state;
mod symmetry;
mod trap;
mod typed_moments;
mod white;

pub use analysis::{
    Analysis, FixedPoint, FixedPoints, Plateau, Wanted, analyze, fixed_points,
    largest_stable_momentum, plateau,
};
pub use availability::{availability, is_quick};
pub use curve::{check_formulas, curve, curve_on, has_costly_rows};
pub use diffusion::paths;
pub use drift::{drift, has_possible_overlaps};
pub use exact::{exact_curve, has_exact_curve, missing_limit};
pub use fast::relaxation_examples;
pub use fluctuations::fluctuations;
pub use optimize::{Optimum, Problem as ScheduleProblem, optimize, schedule_gradient};
pub use trap::symmetry_trap;
