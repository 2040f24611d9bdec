//! An experiment, and what can be done with it.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orderpar_batch::{Job, Store};
use orderpar_compare::CaseResult;
use orderpar_config::Origin;
use orderpar_model::{self as model, Case};
use orderpar_report::{Findings, Provenance, RunWriter};
use orderpar_theory::TheoryError;
use serde_json::json;

use crate::evaluate::{Evaluation, Goal};
use crate::options::Call;
use crate::{
    Analysis, Error, Event, Layout, Options, Outcome, Preset, Schedules, Shard, Status, built_in,
    optimize, presets, publish, train,
};

/// A checked experiment file, with its cases and sweeps expanded.
#[derive(Debug, Clone)]
pub struct Experiment {
    pub(crate) inner: Arc<model::Experiment>,
}

impl Experiment {
    /// Reads the file at this path or, if there is none, the preset of this name.
    pub fn load(file_or_preset: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(file_or_preset, [""; 0])
    }

    /// Like [`Self::load`], with `overrides` such as `training.eta=0.5` applied to every case.
    pub fn load_with(
        file_or_preset: impl AsRef<Path>,
        overrides: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let path = file_or_preset.as_ref();
        let overrides: Vec<String> =
            overrides.into_iter().map(|text| text.as_ref().to_owned()).collect();
        let name = path.to_string_lossy();
        if path.exists() && !path.is_dir() {
            return orderpar_config::from_file(path, &overrides)
                .map(Self::new)
                .map_err(Error::input);
        }
        let preset = presets::find(&name).map_err(|remedy| {
            let problem = if path.is_dir() {
                "a folder, not an experiment file"
            } else {
                "no such file or preset"
            };
            Error::bad_input(format!("{name}: {problem}; {remedy}"))
        })?;
        Self::from_preset(preset, &overrides)
    }

    /// Like [`Self::load_with`], for a run into `directory`. That directory's own `experiment.toml`
    /// stands for the job last started there, even if the results beside it are an earlier job's.
    pub fn load_for(
        directory: impl AsRef<Path>,
        file_or_preset: impl AsRef<Path>,
        overrides: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let file = orderpar_batch::file_to_run(file_or_preset.as_ref(), directory.as_ref());
        Self::load_with(file, overrides)
    }

    pub(crate) fn from_preset(preset: Preset, overrides: &[String]) -> Result<Self, Error> {
        let origin = Origin { name: preset.name(), label: preset.name(), folder: Path::new("") };
        orderpar_config::from_text(preset.text(), origin, overrides)
            .map(Self::new)
            .map_err(Error::input)
    }

    pub(crate) fn new(inner: model::Experiment) -> Self {
        Self { inner: Arc::new(inner) }
    }

    /// Reads the text of an experiment file. Paths in it start at the working directory.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        orderpar_config::from_toml(text).map(Self::new).map_err(Error::input)
    }

    /// The names of its cases.
    pub fn cases(&self) -> impl Iterator<Item = &str> {
        self.inner.cases.iter().map(|case| case.name.as_str())
    }

    /// `results/NAME-HASH`. The hash covers the dynamics outside cases and sweeps, so a changed
    /// parameter gets a new directory and a larger study reuses the old one.
    pub fn default_directory(&self) -> PathBuf {
        self.hashed_directory("", "")
    }

    /// `results/NAME-HASH-optimize`, for [`Self::optimize`]. This hash covers the `optimize` table too.
    pub fn default_optimize_directory(&self) -> PathBuf {
        let searches: BTreeSet<String> = self
            .inner
            .cases
            .iter()
            .map(|case| case.optimize.map_or("null".to_owned(), |it| it.key()))
            .collect();
        self.hashed_directory(&String::from_iter(searches), "-optimize")
    }

    /// Simulates, solves the theory, compares, and writes everything to `directory`.
    ///
    /// Runs that are there already are not computed again, so this also resumes and extends.
    pub fn run(&self, directory: impl AsRef<Path>, options: &Options) -> Result<Outcome, Error> {
        let path = directory.as_ref();
        options.call(|call| {
            let (directory, provenance) =
                train::into_directory(&self.inner, path, orderpar_batch::Shard::WHOLE, call)?;
            let outcome = publish::publish(&self.inner, &directory, provenance, call)?;
            directory.tidy().map_err(Error::batch)?;
            Ok(outcome)
        })
    }

    /// Simulates one part of the job into `directory`, for [`merge`](crate::merge) to finish.
    pub fn run_shard(
        &self,
        directory: impl AsRef<Path>,
        shard: Shard,
        options: &Options,
    ) -> Result<Status, Error> {
        let path = directory.as_ref();
        options.call(|call| {
            let (directory, _) = train::into_directory(&self.inner, path, shard.0, call)?;
            Ok(Status::new(Job::new(&self.inner.cases).status(&directory, shard.0), Vec::new()))
        })
    }

    /// Compares like [`Self::run`], but writes nothing, and refuses a case that has no theory.
    pub fn check(&self, options: &Options) -> Result<Outcome, Error> {
        for case in
            self.inner.cases.iter().filter(|case| case.has_runs() && case.theory.file.is_none())
        {
            built_in::availability(case)
                .map_err(|error| Error::theory(&self.inner, case, error))?;
        }
        options.call(|call| self.evaluate(Goal::Check, |_| true, call))
    }

    /// The theory alone, at exactly the α asked for.
    pub fn theory(&self, options: &Options) -> Result<Outcome, Error> {
        self.solve(false, options)
    }

    /// The theory with its predicted bias and spread at each N.
    pub fn finite_size_theory(&self, options: &Options) -> Result<Outcome, Error> {
        self.solve(true, options)
    }

    /// The ensemble alone.
    pub fn simulate(&self, options: &Options) -> Result<Outcome, Error> {
        self.require_runs()?;
        options.call(|call| self.evaluate(Goal::Simulation, |_| true, call))
    }

    /// Like [`Self::simulate`], and writes every value of every run to `sink` as CSV.
    pub fn simulate_runs(
        &self,
        sink: impl Write + Send,
        layout: Layout,
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.require_runs()?;
        options.call(|call| {
            let (store, provenance) = train::in_memory(&self.inner, |_| true, call)?;
            self.write_runs((&store, provenance), sink, layout, call)
        })
    }

    /// The behaviour of each case at large α.
    pub fn analyze(&self, options: &Options) -> Result<Analysis, Error> {
        options.call(|call| Analysis::of_large_alpha(&self.inner, call))
    }

    /// The fixed points of each case's equations of motion, for two layers.
    pub fn fixed_points(&self, options: &Options) -> Result<Analysis, Error> {
        options.call(|call| Analysis::of_fixed_points(&self.inner, call))
    }

    /// Each case's perceptron rule against the aligned field κ, at its starting state.
    pub fn analyze_kappa(&self, options: &Options) -> Result<Analysis, Error> {
        options.call(|call| Analysis::of_aligned_field(&self.inner, call))
    }

    /// Finds the schedule that ends with the least ε_g for each case. Writes it to `directory`, with
    /// its plots and an `experiment.toml` that follows it.
    pub fn optimize(
        &self,
        directory: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Schedules, Error> {
        let directory = directory.as_ref();
        options.call(|call| optimize::optimize(&self.inner, directory, call))
    }

    fn hashed_directory(&self, more: &str, suffix: &str) -> PathBuf {
        let hash = model::digest(format!("{}{more}", json!(self.inner.resolved.identity)));
        Path::new("results").join(format!("{}-{}{suffix}", self.inner.name, &hash[..8]))
    }

    fn solve(&self, finite_size: bool, options: &Options) -> Result<Outcome, Error> {
        let needs_runs = |case: &Case| case.theory.start_alpha.is_some();
        let outcome =
            options.call(|call| self.evaluate(Goal::Theory { finite_size }, needs_runs, call))?;
        // Empty cells beside others are explained by their notes, but no value at all is an error.
        let stop_at_start = |(case, result): (&Case, &CaseResult)| {
            let prediction = result.prediction.as_ref()?;
            prediction.shortfall(
                case.theory_alphas().into_iter().find(|&alpha| alpha > 0.0).unwrap_or(0.0),
            )?;
            prediction.stop_reason.as_deref().map(str::to_owned)
        };
        let stops: Option<Vec<String>> =
            self.inner.cases.iter().zip(&outcome.findings.cases).map(stop_at_start).collect();
        match stops.into_iter().flatten().next() {
            Some(reason) => Err(Error::theory(
                &self.inner,
                &self.inner.cases[0],
                TheoryError::Unavailable(reason),
            )),
            None => Ok(outcome),
        }
    }

    pub(crate) fn write_runs(
        &self,
        (store, provenance): (&impl Store, Provenance),
        sink: impl Write,
        layout: Layout,
        call: &Call<'_>,
    ) -> Result<Outcome, Error> {
        let evaluation = Evaluation::new(&self.inner, store, Goal::Simulation);
        let mut writer = RunWriter::new(sink, &self.inner, layout.internal())?;
        call.tell(Event::Working("writing the runs"));
        for (index, case) in self.inner.cases.iter().enumerate().filter(|(_, case)| case.has_runs())
        {
            for part in case.parts() {
                let prediction = evaluation.prediction(index, part)?;
                for &size in &part.simulation.sizes {
                    writer.write(part, size, &evaluation.runs(part, size, prediction.as_ref())?)?;
                }
            }
        }
        self.outcome(&evaluation, provenance, call)
    }

    pub(crate) fn require_runs(&self) -> Result<(), Error> {
        if self.inner.cases.iter().any(|case| case.has_runs()) {
            return Ok(());
        }
        Err(Error::input(self.inner.error(
            "simulation.runs",
            "is 0 in every case, so there is nothing to simulate; raise it",
        )))
    }

    fn evaluate(
        &self,
        goal: Goal<'_>,
        needs_runs: fn(&Case) -> bool,
        call: &Call<'_>,
    ) -> Result<Outcome, Error> {
        let (store, provenance) = train::in_memory(&self.inner, needs_runs, call)?;
        self.outcome(&Evaluation::new(&self.inner, &store, goal), provenance, call)
    }

    pub(crate) fn outcome(
        &self,
        evaluation: &Evaluation<'_, impl Store>,
        provenance: Provenance,
        call: &Call<'_>,
    ) -> Result<Outcome, Error> {
        let mut cases = evaluation.curves(call)?;
        evaluation.conclude(&mut cases, call);
        let provenance = Provenance { seconds: call.began.elapsed().as_secs_f64(), ..provenance };
        let mut findings = Findings { cases, provenance, ..Findings::default() };
        findings.advice = crate::advice::advised_job(&self.inner, &findings);
        Ok(Outcome { experiment: Arc::clone(&self.inner), findings, pictures: Vec::new() })
    }
}
