//! What can be done with an experiment.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use orderpar_compare::CaseResult;
use orderpar_config::expanded;
use orderpar_model::Case;
use orderpar_report::{self as report, Provenance, Purpose, RunWriter};
use orderpar_theory::TheoryError;

use crate::input::options::Call;
use crate::judge::evaluate::{Evaluation, Goal};
use crate::output::publish;
use crate::runs::kept_runs::KeptRuns;
use crate::runs::train;
use crate::theory::{built_in, optimize};
use crate::{Analysis, Error, Event, Experiment, Layout, Options, Outcome, Schedules};

impl Experiment {
    /// Simulates, solves the theory, compares, and writes everything to `directory`.
    ///
    /// Runs that are there already are not computed again, so this also resumes and extends.
    pub fn run(&self, directory: impl AsRef<Path>, options: &Options) -> Result<Outcome, Error> {
        let path = &expanded(directory);
        options.call(|call| {
            let (directory, provenance) =
                train::into_directory(&self.inner, path, orderpar_batch::Shard::WHOLE, call)?;
            let directory = Arc::new(directory);
            let outcome = publish::publish(&self.inner, &directory, provenance, call)?;
            directory.tidy().map_err(Error::batch)?;
            Ok(outcome)
        })
    }

    /// Like [`Self::run`], but writes nothing.
    pub fn run_in_memory(&self, options: &Options) -> Result<Outcome, Error> {
        let plots = report::planned_plots(&self.inner, Purpose::Comparison);
        options.call(|call| self.evaluate(Goal::Report(&plots), |_| true, call))
    }

    /// Compares like [`Self::run_in_memory`], but refuses a case that has no theory.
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

    /// The ensemble alone, as far as its first look.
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
            let runs = train::in_memory(&self.inner, |_| true, call)?;
            write_runs(&self.inner, runs, sink, layout, call)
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
        let directory = &expanded(directory);
        options.call(|call| optimize::optimize(&self.inner, Some(directory), call))
    }

    /// Like [`Self::optimize`], but writes nothing.
    pub fn optimize_in_memory(&self, options: &Options) -> Result<Schedules, Error> {
        options.call(|call| optimize::optimize(&self.inner, None, call))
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
        let (runs, provenance) = train::in_memory(&self.inner, needs_runs, call)?;
        Outcome::of(&self.inner, &runs, goal, provenance, call)
    }
}

/// Writes every value of the `runs` to `sink`, and gives their statistics.
pub(crate) fn write_runs(
    experiment: &orderpar_model::Experiment,
    (runs, provenance): (KeptRuns, Provenance),
    sink: impl Write,
    layout: Layout,
    call: &Call<'_>,
) -> Result<Outcome, Error> {
    let evaluation = Evaluation::new(experiment, &runs, Goal::Simulation, call)?;
    let mut writer = RunWriter::new(sink, experiment, layout.internal())?;
    call.tell(Event::Working("writing the runs"));
    for part in experiment.cases.iter().filter(|case| case.has_runs()).flat_map(Case::parts) {
        for &size in &part.simulation.sizes {
            writer.write(part, size, &evaluation.runs(part, size, None)?)?;
        }
    }
    Outcome::of(experiment, &runs, Goal::Simulation, provenance, call)
}
