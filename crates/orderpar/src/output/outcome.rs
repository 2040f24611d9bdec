//! The curves and the verdict of a call.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use orderpar_model::Plot;
use orderpar_report::{self as report, CsvLayout, Findings, Provenance};

use crate::decide::decide;
use crate::input::options::Call;
use crate::judge::evaluate::Goal;
use crate::output::packed::Asked;
use crate::runs::kept_runs::KeptRuns;
use crate::theory::analysis;
use crate::theory::memo::Recent;
use crate::{Error, Row};

/// Whether the simulation and the theory are the same, to the tolerance of the `check` table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// At every judged point, the interval of the runs lies inside the band of the theory.
    Agree,
    /// The runs decide neither way, or there is nothing to judge.
    Inconclusive,
    /// At some point it lies outside, by more than finite size can explain.
    Disagree,
}

/// The shape of a CSV table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// A row for each observable at each α.
    #[default]
    Tidy,
    /// A column for each observable, which holds the mean where there are runs, else the theory.
    Wide,
}

/// What a call found, with its runs. It displays as a short table and the verdict.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// With all that was chosen for it in force.
    pub(crate) experiment: Arc<orderpar_model::Experiment>,
    pub(crate) findings: Findings,
    pub(crate) runs: KeptRuns,
    /// What was asked for, and what the theory has computed for it outside a directory.
    pub(crate) asked: Asked,
    pub(crate) theory: Arc<Recent>,
    /// The plots for which the findings hold all that is drawn.
    pub(crate) plots: Vec<Plot>,
    /// The plots that were written to a results directory.
    pub(crate) pictures: Vec<report::Picture>,
    /// The names of the files there.
    pub(crate) files: Vec<String>,
}

impl Outcome {
    /// Finds all that `goal` asks of the finished `runs` of a first look.
    pub(crate) fn of(
        experiment: &orderpar_model::Experiment,
        runs: &KeptRuns,
        goal: Goal<'_>,
        provenance: Provenance,
        call: &Call<'_>,
    ) -> Result<Self, Error> {
        Self::in_stages(experiment, runs, goal, provenance, call, |_, _| Ok(()))
    }

    /// Like [`Self::of`], and shows the curves to `meanwhile` before the effects of finite size are known.
    pub(crate) fn in_stages(
        experiment: &orderpar_model::Experiment,
        runs: &KeptRuns,
        goal: Goal<'_>,
        mut provenance: Provenance,
        call: &Call<'_>,
        meanwhile: impl FnOnce(&orderpar_model::Experiment, &Findings) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        if let Some(directory) = runs.directory() {
            provenance.stream_version = directory.manifest().stream;
        }
        let (experiment, mut findings) =
            decide(experiment, (runs, provenance), goal, call, meanwhile)?;
        analysis::add_for_plots(&experiment, goal.plots(), &mut findings, (runs.memo(call), call))?;
        findings.provenance.seconds = call.began.elapsed().as_secs_f64();
        Ok(Self {
            experiment,
            findings,
            runs: runs.for_reading(),
            asked: Asked::of(goal),
            theory: Arc::clone(&call.options.recent),
            plots: goal.plots().to_vec(),
            pictures: Vec::new(),
            files: Vec::new(),
        })
    }

    /// The worst verdict of any case.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.findings.verdict())
    }

    /// Why the verdict is not [`Verdict::Agree`], and what to do, a line each.
    pub fn reasons(&self) -> Vec<String> {
        self.findings.reasons(&self.experiment)
    }

    /// Overrides for [`Experiment::set`](crate::Experiment::set) under which every inconclusive case
    /// that more simulation can decide should be decided.
    pub fn advice(&self) -> Vec<String> {
        self.findings.advice.as_ref().map_or_else(Vec::new, |job| job.overrides.clone())
    }

    /// Frees the memory that its runs take. Their statistics stay.
    #[must_use]
    pub fn without_runs(self) -> Self {
        Self { runs: KeptRuns::Dropped, theory: Arc::default(), ..self }
    }

    /// Whether any case has runs that were set against a theory. If not, the verdict is
    /// [`Verdict::Inconclusive`].
    pub fn is_judged(&self) -> bool {
        self.findings.is_judged()
    }

    /// What the user should know besides the verdict, a line each.
    pub fn warnings(&self) -> Vec<String> {
        self.findings.warnings(&self.experiment)
    }

    /// The rows of `curves.csv`, by case, N, α and observable.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let cases = self.experiment.cases.iter().zip(&self.findings.cases);
        let tables =
            cases.flat_map(|(case, result)| result.tables.iter().map(move |table| (case, table)));
        tables.flat_map(|(case, table)| {
            table.rows.iter().enumerate().flat_map(move |(point, cells)| {
                case.observables
                    .names()
                    .iter()
                    .zip(cells)
                    .map(move |(name, cell)| Row::new(case, table, point, name, cell))
            })
        })
    }

    /// Writes the curves as CSV.
    pub fn write_csv(&self, sink: impl Write, layout: Layout) -> Result<(), Error> {
        Ok(report::write_curves(sink, &self.experiment, &self.findings, layout.internal())?)
    }

    /// The contents of `summary.json`, with the details of each verdict and of any scaling study.
    pub fn summary_json(&self) -> String {
        format!("{:#}", report::summary(&self.experiment, &self.findings, &self.files))
    }
}

impl Verdict {
    pub(crate) fn of(internal: orderpar_compare::Verdict) -> Self {
        match internal {
            orderpar_compare::Verdict::Agree => Self::Agree,
            orderpar_compare::Verdict::Inconclusive => Self::Inconclusive,
            orderpar_compare::Verdict::Disagree => Self::Disagree,
        }
    }
}

impl Layout {
    pub(crate) fn internal(self) -> CsvLayout {
        match self {
            Self::Tidy => CsvLayout::Tidy,
            Self::Wide => CsvLayout::Wide,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&report::terminal_summary(&self.experiment, &self.findings))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Agree => "agree",
            Self::Inconclusive => "inconclusive",
            Self::Disagree => "disagree",
        })
    }
}
