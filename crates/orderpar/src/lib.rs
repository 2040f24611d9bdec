//! Simulation, theory and a statistical verdict for on-line learning in teacher-student networks.
//!
//! An [`Experiment`] is a TOML file or a preset. Its methods are the verbs of the `orderpar`
//! command, and take the same [`Options`].
//!
//! ```
//! use orderpar::{Experiment, Options, Verdict};
//!
//! let experiment = Experiment::from_toml(
//!     r#"
//!     model = "perceptron"
//!     training = { rule = "hebb" }
//!     time = { alpha_max = 2, points = 4 }
//!     simulation = { N = 500, runs = 100 }
//!     "#,
//! )?;
//! let outcome = experiment.check(&Options::new())?;
//! assert_eq!(outcome.verdict(), Verdict::Agree);
//! for row in outcome.rows().filter(|row| row.observable == "eps_g") {
//!     println!("α = {}: theory {:?}, simulation {:?}", row.alpha, row.theory, row.mean);
//! }
//!
//! let larger = experiment.set(["simulation.N=1000"])?.simulate(&Options::new())?;
//! let runs = larger.ensemble(None, None)?.runs("eps_g", &Options::new())?;
//! assert_eq!(runs.dim(), (100, 5));
//! # Ok::<(), orderpar::Error>(())
//! ```

mod analysis;
mod built_in;
mod case_outcome;
mod choice;
mod control;
mod decide;
mod drift;
mod ensemble;
mod error;
mod evaluate;
mod experiment;
mod figure;
mod junit;
mod kept_runs;
mod memo;
mod memory;
mod merge;
mod optimize;
mod options;
mod outcome;
mod own_theory;
mod paths;
mod plot_files;
mod predict;
mod presets;
mod progress;
mod publish;
mod reproduce;
mod row;
mod schedule_files;
mod status;
mod stored;
mod stored_job;
mod train;
mod verbs;
mod warnings;

pub use analysis::Analysis;
pub use case_outcome::CaseOutcome;
pub use drift::State;
pub use ensemble::Ensemble;
pub use error::{Error, ErrorKind};
pub use experiment::{Experiment, Table};
pub use figure::Figure;
pub use junit::{require_junit_path, write_junit};
pub use merge::merge;
/// The arrays that runs, curves and states come in.
pub use ndarray;
pub use optimize::Schedules;
pub use options::{Options, Shard, Simd};
pub use orderpar_config::expanded as expanded_path;
pub use outcome::{Layout, Outcome, Verdict};
pub use presets::{Preset, presets};
pub use progress::Event;
pub use reproduce::reproduce;
pub use row::Row;
pub use status::{Status, status};
pub use stored::Stored;

/// The JSON Schema of an experiment file, for editors.
pub fn schema() -> String {
    orderpar_config::json_schema()
}
