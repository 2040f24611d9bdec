//! What a call found.

use numpy::{IntoPyArray, PyArray1, PyArrayDyn};
use orderpar::{Layout, Row};
use pyo3::prelude::*;

use crate::call::call;
use crate::errors::raised;
use crate::experiment::Experiment;

/// A key, with its number if it is one, and its part of the case's name.
type Swept<'a> = ((&'a str, Option<f64>), &'a str);

/// A case's name, swept keys, verdict, reasons and advice.
type CaseRow<'a> = (&'a str, Vec<Swept<'a>>, Option<String>, Vec<String>, Vec<String>);

type Vector<'py> = Bound<'py, PyArray1<f64>>;

type Column = fn(&Row<'_>) -> Option<f64>;

/// The numbers of `curves.csv` that belong to one point of a curve.
const COLUMNS: [(&str, Column); 11] = [
    ("alpha", |row| Some(row.alpha)),
    ("theory", |row| row.theory),
    ("mean", |row| row.mean),
    ("sem", |row| row.sem),
    ("std", |row| row.std),
    ("median", |row| row.median),
    ("predicted_bias", |row| row.predicted_bias),
    ("predicted_std", |row| row.predicted_std),
    ("predicted_median", |row| row.predicted_median),
    ("theory_error", |row| row.theory_error),
    ("alpha_asked", |row| Some(row.alpha_asked)),
];

#[pyclass(frozen, module = "orderpar._core")]
pub struct Outcome(pub orderpar::Outcome);

#[pymethods]
impl Outcome {
    #[staticmethod]
    fn from_bytes(
        experiment: &Experiment,
        bytes: &[u8],
        monitor: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        call(monitor, |options| orderpar::Outcome::from_bytes(&experiment.0, bytes, options))
            .map(Self)
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.to_bytes()).map_err(raised)
    }

    fn verdict(&self) -> String {
        self.0.verdict().to_string()
    }

    fn reasons(&self) -> Vec<String> {
        self.0.reasons()
    }

    fn advice(&self) -> Vec<String> {
        self.0.advice()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn cases(&self) -> Vec<CaseRow<'_>> {
        let cases = self.0.cases();
        cases
            .map(|it| {
                let swept = it.swept.into_iter().zip(it.labels).collect();
                (it.name, swept, it.verdict.map(|it| it.to_string()), it.reasons, it.advice)
            })
            .collect()
    }

    fn csv(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let mut csv = Vec::new();
        py.detach(|| self.0.write_csv(&mut csv, Layout::Tidy)).map_err(raised)?;
        Ok(csv)
    }

    fn summary_json(&self) -> String {
        self.0.summary_json()
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn html(&self, monitor: &Bound<'_, PyAny>) -> PyResult<String> {
        call(monitor, |options| self.0.to_html(options))
    }

    fn curve<'py>(
        &self,
        py: Python<'py>,
        observable: &str,
        case: Option<&str>,
        size: Option<usize>,
    ) -> PyResult<Vec<(&'static str, Vector<'py>)>> {
        let ensemble = self.0.ensemble(case, size).map_err(raised)?;
        let column = |&(name, column): &(&'static str, Column)| {
            Ok((name, ensemble.curve(observable, column).map_err(raised)?.into_pyarray(py)))
        };
        COLUMNS.iter().map(column).collect()
    }

    fn runs<'py>(
        &self,
        observable: &str,
        case: Option<&str>,
        size: Option<usize>,
        monitor: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let runs =
            call(monitor, |options| self.0.ensemble(case, size)?.array(observable, options))?;
        Ok(runs.into_pyarray(monitor.py()))
    }

    fn escape_times<'py>(
        &self,
        py: Python<'py>,
        case: Option<&str>,
        size: Option<usize>,
    ) -> PyResult<Vector<'py>> {
        let times = self.0.ensemble(case, size).and_then(|it| it.escape_times());
        Ok(times.map_err(raised)?.into_pyarray(py))
    }

    fn plots(&self) -> Vec<String> {
        self.0.plots()
    }

    fn own_plots(&self) -> Vec<&str> {
        self.0.own_plots().collect()
    }

    fn figure_json(
        &self,
        name: Option<&str>,
        keys: &Bound<'_, PyAny>,
        monitor: &Bound<'_, PyAny>,
    ) -> PyResult<String> {
        let keys = to_toml(keys)?;
        call(monitor, |options| Ok(self.0.figure(name, &keys, options)?.to_json()))
    }
}

/// `keys` are a dict of plain values.
pub fn to_toml(keys: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(pythonize::depythonize::<toml::Table>(keys)?.to_string())
}
