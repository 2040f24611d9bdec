//! An experiment and its verbs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2};
use orderpar::{State, Stored, Table};
use pyo3::prelude::*;

use crate::call::call;
use crate::errors::raised;
use crate::outcome::{Outcome, to_toml};

/// The contents of tables in memory, by name.
type Tables = BTreeMap<String, Vec<u8>>;

/// Q, R, w, θ and the disagreement.
type Parts<Matrix, Vector> = (Matrix, Matrix, Matrix, Vector, Option<f64>);
type Arrays<'py> = Parts<Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<f64>>>;

/// The columns of a schedule, by name.
type Columns = Vec<(String, Vec<f64>)>;

#[pyclass(frozen, module = "orderpar._core")]
pub struct Experiment(pub orderpar::Experiment);

fn in_memory(tables: &Tables) -> Vec<Table> {
    tables.iter().map(|(name, contents)| Table::new(name, contents)).collect()
}

fn arrays(py: Python<'_>, state: State) -> Arrays<'_> {
    let State { q, r, w, theta, disagreement, .. } = state;
    (
        q.into_pyarray(py),
        r.into_pyarray(py),
        w.into_pyarray(py),
        theta.into_pyarray(py),
        disagreement,
    )
}

#[pymethods]
impl Experiment {
    #[staticmethod]
    fn load(py: Python<'_>, file_or_preset: PathBuf) -> PyResult<Self> {
        py.detach(|| orderpar::Experiment::load(file_or_preset)).map(Self).map_err(raised)
    }

    #[staticmethod]
    fn from_toml(py: Python<'_>, text: &str, tables: Tables) -> PyResult<Self> {
        let read = || orderpar::Experiment::from_toml_with(text, &in_memory(&tables));
        py.detach(read).map(Self).map_err(raised)
    }

    #[staticmethod]
    fn from_keys(keys: &Bound<'_, PyAny>, tables: Tables) -> PyResult<Self> {
        Self::from_toml(keys.py(), &to_toml(keys)?, tables)
    }

    fn set(
        &self,
        py: Python<'_>,
        changes: Vec<(String, Option<Bound<'_, PyAny>>)>,
        tables: Tables,
    ) -> PyResult<Self> {
        let written = |(key, value): &(String, Option<Bound<'_, PyAny>>)| match value {
            Some(value) => Ok(format!("{key}={}", pythonize::depythonize::<toml::Value>(value)?)),
            None => Ok(format!("!{key}")),
        };
        let overrides: Vec<String> = changes.iter().map(written).collect::<PyResult<_>>()?;
        py.detach(|| self.0.set_with(overrides, &in_memory(&tables))).map(Self).map_err(raised)
    }

    fn with_theory(&self, eps_g: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut failure = None;
        let changed = self.0.with_theory(|case, alpha| {
            let value = failure.is_none().then(|| eps_g.call1((case, alpha))?.extract::<f64>());
            value.and_then(|it| it.map_err(|error| failure = Some(error)).ok()).unwrap_or(f64::NAN)
        });
        failure.map_or_else(|| changed.map(Self).map_err(raised), Err)
    }

    fn with_theory_table(&self, py: Python<'_>, contents: &[u8]) -> PyResult<Self> {
        py.detach(|| self.0.with_theory_table(contents)).map(Self).map_err(raised)
    }

    fn to_toml(&self) -> (&str, Tables) {
        let (text, tables) = self.0.to_toml();
        (text, tables.iter().map(|it| (it.name().to_owned(), it.contents().to_vec())).collect())
    }

    fn cases(&self) -> Vec<&str> {
        self.0.cases().collect()
    }

    fn run(&self, folder: Option<PathBuf>, monitor: &Bound<'_, PyAny>) -> PyResult<Outcome> {
        let outcome = call(monitor, |options| match folder {
            Some(folder) => self.0.run(folder, options),
            None => self.0.run_in_memory(options),
        });
        outcome.map(Outcome)
    }

    fn split(
        &self,
        folder: PathBuf,
        count: u64,
        monitor: &Bound<'_, PyAny>,
    ) -> PyResult<Vec<String>> {
        let shards = call(monitor, |options| self.0.split(folder, count, options))?;
        Ok(shards.iter().map(ToString::to_string).collect())
    }

    fn weights<'py>(
        &self,
        case_and_size: (Option<String>, Option<usize>),
        run: u64,
        alpha: Option<f64>,
        monitor: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<(String, Bound<'py, PyArrayDyn<f64>>)>> {
        let (case, size) = case_and_size;
        let arrays =
            call(monitor, |options| self.0.weights((case.as_deref(), size), run, alpha, options))?;
        Ok(arrays.into_iter().map(|(name, it)| (name, it.into_pyarray(monitor.py()))).collect())
    }

    fn check(&self, monitor: &Bound<'_, PyAny>) -> PyResult<Outcome> {
        call(monitor, |options| self.0.check(options)).map(Outcome)
    }

    fn theory(&self, finite_size: bool, monitor: &Bound<'_, PyAny>) -> PyResult<Outcome> {
        use orderpar::Experiment as It;
        let solve = if finite_size { It::finite_size_theory } else { It::theory };
        call(monitor, |options| solve(&self.0, options)).map(Outcome)
    }

    fn simulate(&self, monitor: &Bound<'_, PyAny>) -> PyResult<Outcome> {
        call(monitor, |options| self.0.simulate(options)).map(Outcome)
    }

    fn analyze(&self, monitor: &Bound<'_, PyAny>) -> PyResult<String> {
        Ok(call(monitor, |options| self.0.analyze(options))?.to_json())
    }

    fn fixed_points(&self, monitor: &Bound<'_, PyAny>) -> PyResult<String> {
        Ok(call(monitor, |options| self.0.fixed_points(options))?.to_json())
    }

    fn analyze_kappa(&self, monitor: &Bound<'_, PyAny>) -> PyResult<String> {
        Ok(call(monitor, |options| self.0.analyze_kappa(options))?.to_json())
    }

    fn optimize(
        &self,
        folder: Option<PathBuf>,
        monitor: &Bound<'_, PyAny>,
    ) -> PyResult<(String, Vec<Columns>)> {
        let best = call(monitor, |options| match folder {
            Some(folder) => self.0.optimize(folder, options),
            None => self.0.optimize_in_memory(options),
        })?;
        let columns = |case| {
            let columns = best.schedule(case).into_iter().flatten();
            columns.map(|(name, values)| (name, values.to_vec())).collect()
        };
        Ok((best.to_json(), self.0.cases().map(columns).collect()))
    }

    fn derivation(&self) -> PyResult<String> {
        self.0.derivation().map_err(raised)
    }

    fn start<'py>(&self, py: Python<'py>, case: Option<&str>) -> PyResult<Arrays<'py>> {
        Ok(arrays(py, self.0.start(case).map_err(raised)?))
    }

    fn drift<'py>(
        &self,
        py: Python<'py>,
        case: Option<&str>,
        state: Parts<PyReadonlyArray2<'py, f64>, PyReadonlyArray1<'py, f64>>,
        alpha: f64,
    ) -> PyResult<Arrays<'py>> {
        let (q, r, w, theta, disagreement) = state;
        let mut state = self.0.start(case).map_err(raised)?;
        [state.q, state.r, state.w] = [q, r, w].map(|matrix| matrix.as_array().to_owned());
        (state.theta, state.disagreement) = (theta.as_array().to_owned(), disagreement);
        Ok(arrays(py, py.detach(|| self.0.drift(case, &state, alpha)).map_err(raised)?))
    }
}

/// Opens a results directory.
#[pyfunction]
pub fn load(folder: PathBuf, monitor: &Bound<'_, PyAny>) -> PyResult<(Experiment, Outcome)> {
    call(monitor, |options| {
        let stored = Stored::open(folder, [""; 0])?;
        Ok((Experiment(stored.experiment().clone()), Outcome(stored.outcome(options)?)))
    })
}

/// Trains one shard, such as `3/64`, of the job in a results directory.
#[pyfunction]
pub fn run_shard(folder: PathBuf, shard: &str, monitor: &Bound<'_, PyAny>) -> PyResult<()> {
    call(monitor, |options| orderpar::run_stored_shard(folder, shard.parse()?, options)).map(drop)
}
