//! Ensemble statistics, finite-size fits and the verdict.
//!
//! [`Runs`] and a [`Prediction`] go in, and a [`CaseResult`] comes out. This crate knows neither
//! how the runs were made nor how the theory was solved.
//!
//! Internal to `orderpar`, with no stable interface.

mod advice;
mod align;
mod audit;
mod brief;
mod claim;
mod control;
mod course;
mod coverage;
mod diffusion;
mod equivalence;
mod escape;
mod expansion;
mod finite_size;
mod fit;
mod judge;
mod note;
mod obstacles;
mod outlook;
mod points;
mod pooling;
mod prediction;
mod propagate;
mod range;
mod runs;
mod sample;
mod scaling;
mod scatter;
mod table;
mod tabulate;

pub use advice::{Advice, Effort};
pub use brief::{Alpha, Brief, Precise};
pub use control::{Control, LEAST_CONTROL_FACTOR};
pub use coverage::{Coverage, Omission};
pub use equivalence::{Test, Verdict};
pub use escape::{EscapeLaw, EscapeStudy, EscapeTimes};
pub use expansion::Expansion;
pub use fit::{Estimate, Line};
pub use judge::{CaseResult, Judgement, Worst, count_tests, judge};
pub use note::{Contrast, Gap, Note};
pub use obstacles::idle_student;
pub use outlook::{Counts, Growth, Outlook, round_up};
pub use points::share_left_out;
pub use prediction::Prediction;
pub use range::Range;
pub use runs::Runs;
pub use sample::{Risk, Sample};
pub use scaling::{Scaling, SizeScaling};
pub use table::{Cell, Diffusion, PathSample, Table};
pub use tabulate::tabulate;
