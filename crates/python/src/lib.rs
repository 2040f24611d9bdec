//! `orderpar._core`: the `orderpar` crate, as the Python package calls it.
//!
//! `python/orderpar/_core.pyi` has the signatures, and the modules beside it are the interface.

mod call;
mod errors;
mod experiment;
mod outcome;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::experiment::{Experiment, load, run_shard};
    #[pymodule_export]
    use crate::outcome::Outcome;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    /// Runs the command, and returns its exit code.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| orderpar_cli::main(arguments))
    }

    /// The name and the title of each preset.
    #[pyfunction]
    fn presets() -> Vec<(&'static str, &'static str)> {
        orderpar::presets().iter().map(|preset| (preset.name(), preset.title())).collect()
    }
}
