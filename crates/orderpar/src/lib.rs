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

mod decide;
mod error;
mod verbs;

/// What a caller gives: an experiment, options and names.
mod input {
    pub mod choice;
    pub mod derivation;
    pub mod experiment;
    pub mod options;
    pub mod own_theory;
    pub mod presets;
}

/// What is asked of the theory, and where its answers are kept.
mod theory {
    pub mod analysis;
    pub mod built_in;
    pub mod drift;
    pub mod memo;
    pub mod optimize;
    pub mod paths;
    pub mod predict;
    pub mod schedule_files;
}

/// Training, and the directories that hold the runs.
mod runs {
    pub mod kept_runs;
    pub mod memory;
    pub mod merge;
    pub mod shards;
    pub mod status;
    pub mod stored;
    pub mod stored_job;
    pub mod train;
    pub mod weights;
}

/// From runs and theory to a verdict.
mod judge {
    pub mod control;
    pub mod evaluate;
    pub mod warnings;
}

/// What a call gives back, or writes.
mod output {
    pub mod case_outcome;
    pub mod ensemble;
    pub mod figure;
    pub mod junit;
    pub mod outcome;
    pub mod packed;
    pub mod plot_files;
    pub mod progress;
    pub mod publish;
    pub mod reproduce;
    pub mod row;
}

pub use error::{Error, ErrorKind};
pub use input::experiment::{Experiment, Table};
pub use input::options::{Options, Shard, Simd};
pub use input::presets::{Preset, presets};
/// The arrays that runs, curves and states come in.
pub use ndarray;
pub use orderpar_config::expanded as expanded_path;
pub use output::case_outcome::CaseOutcome;
pub use output::ensemble::Ensemble;
pub use output::figure::Figure;
pub use output::junit::{require_junit_path, write_junit};
pub use output::outcome::{Layout, Outcome, Verdict};
pub use output::progress::Event;
pub use output::reproduce::reproduce;
pub use output::row::Row;
pub use runs::merge::merge;
pub use runs::shards::run_stored_shard;
pub use runs::status::{Status, status};
pub use runs::stored::Stored;
pub use theory::analysis::Analysis;
pub use theory::drift::State;
pub use theory::optimize::Schedules;

/// The JSON Schema of an experiment file, for editors.
pub fn schema() -> String {
    orderpar_config::json_schema()
}
