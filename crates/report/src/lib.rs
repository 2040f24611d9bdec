//! Turns results into CSV, JSON, JUnit, plots and a page. It judges nothing and writes no file.
//!
//! Internal to `orderpar`, with no stable interface.

mod advice;
mod choices;
mod csv_tables;
mod figures;
mod findings;
mod gallery;
mod html;
mod junit;
mod markup;
mod overview;
mod plot;
mod summary;
mod terminal;

pub use advice::AdvisedJob;
pub use choices::{Choices, Look};
pub use csv_tables::{
    CsvLayout, RunWriter, write_curves, write_escapes, write_profiles, write_theory,
};
pub use figures::{Purpose, figure, pictures, planned_plots, plots_for};
pub use findings::{Analysis, Findings, PROFILE_COLUMNS, Profile, Provenance, reasons_of};
pub use gallery::{Exhibit, gallery_page};
pub use html::{is_own_page, notebook_fragment, report_page};
pub use junit::{Suite, junit};
pub use plot::{Figure, Picture, Rasterizer};
pub use summary::summary;
pub use terminal::terminal_summary;
