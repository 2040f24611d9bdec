//! The library's errors as Python's exceptions.

use orderpar::{Error, ErrorKind};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pyo3::import_exception!(orderpar._errors, InputError);

pub fn raised(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::BadInput => {
            InputError::new_err((error.to_string(), error.key().map(str::to_owned)))
        }
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}
