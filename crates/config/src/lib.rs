//! From the text of an experiment file to a checked [`Experiment`].
//!
//! The file is flattened into settings that remember where they were written. Each case then reads
//! the keys that its model and rule need, and a key that no case has read is an error.
//!
//! Internal to `orderpar`, with no stable interface.

mod arrays;
mod attachments;
mod bounds;
mod by_block;
mod case;
mod choices;
mod columns;
mod comparison;
mod context;
mod custom;
mod definitions;
mod document;
mod draft;
mod dynamics;
mod entry;
mod error;
mod flatten;
mod formulas;
mod grid;
mod keys;
mod matrix_file;
mod migration;
mod optimize;
mod overlaps;
mod perceptron;
mod plots;
mod premises;
mod reader;
mod real_inputs;
mod rescheduled;
mod resolved;
mod schedules;
mod schema;
mod setting;
mod shared_start;
mod shares;
mod simulation;
mod size;
mod sources;
mod spectrum;
mod sweep;
mod table;
mod text;
mod theory;
mod training;
mod two_layer;

use orderpar_model::{Experiment, InputError};

pub use attachments::expanded;
pub use draft::{Draft, redefined};
pub use plots::changed_plot;
pub use rescheduled::rescheduled;
pub use schema::json_schema;

/// Reads the file at `path`, with `overrides` of the form `table.key=value`.
pub fn from_file(path: &std::path::Path, overrides: &[String]) -> Result<Experiment, InputError> {
    Draft::from_file(path)?.set(overrides).read()
}

/// Reads TOML that is in no file. Its paths start at the working directory.
pub fn from_toml(text: &str) -> Result<Experiment, InputError> {
    Draft::from_text(text).read()
}
