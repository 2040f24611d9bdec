//! The curves and the verdict of a call.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use orderpar_compare::{Cell, Table};
use orderpar_model::Case;
use orderpar_report::{self as report, CsvLayout, Findings, Suite};

use crate::Error;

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

/// What a call found. It displays as a short table and the verdict.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub(crate) experiment: Arc<orderpar_model::Experiment>,
    pub(crate) findings: Findings,
    pub(crate) pictures: Vec<report::Picture>,
}

/// One observable of one case at one N and α: a row of `curves.csv`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The case's name.
    pub case: &'a str,
    /// N, unless the row is of the limit alone.
    pub size: Option<usize>,
    /// Examples over N.
    pub alpha: f64,
    /// The α that was asked for, before it was rounded to whole examples. It is the same at every N.
    pub alpha_asked: f64,
    /// The observable's name.
    pub observable: &'a str,
    /// The limit N → ∞.
    pub theory: Option<f64>,
    /// The mean over the runs.
    pub mean: Option<f64>,
    /// Its standard error.
    pub sem: Option<f64>,
    /// The standard deviation from run to run.
    pub std: Option<f64>,
    /// The median over the runs.
    pub median: Option<f64>,
    /// The mean's excess over the theory, to order 1/N or from the paths of the diffusion.
    pub predicted_bias: Option<f64>,
    /// The standard deviation, likewise.
    pub predicted_std: Option<f64>,
    /// The median of the paths of the diffusion.
    pub predicted_median: Option<f64>,
    /// The theory's numerical error, where that is not negligible.
    pub theory_error: Option<f64>,
    /// The runs that enter the statistics.
    pub runs: u64,
    /// The runs that have diverged by this α.
    pub diverged: u64,
}

impl Outcome {
    /// The worst verdict of any case.
    pub fn verdict(&self) -> Verdict {
        match self.findings.verdict() {
            orderpar_compare::Verdict::Agree => Verdict::Agree,
            orderpar_compare::Verdict::Inconclusive => Verdict::Inconclusive,
            orderpar_compare::Verdict::Disagree => Verdict::Disagree,
        }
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
        format!("{:#}", report::summary(&self.experiment, &self.findings, &[]))
    }
}

impl<'a> Row<'a> {
    fn new(case: &'a Case, table: &Table, point: usize, observable: &'a str, cell: &Cell) -> Self {
        let statistic = |of: fn(orderpar_compare::Sample) -> f64| {
            cell.sample.map(of).filter(|value| value.is_finite())
        };
        Self {
            case: &case.name,
            size: table.size,
            alpha: table.alphas[point],
            alpha_asked: table.asked[point],
            observable,
            theory: cell.theory,
            mean: statistic(|sample| sample.mean),
            sem: statistic(|sample| sample.sem()),
            std: statistic(|sample| sample.std),
            median: statistic(|sample| sample.median),
            predicted_bias: cell.predicted_bias,
            predicted_std: cell.predicted_std,
            predicted_median: cell.predicted_median,
            theory_error: cell.theory_error,
            runs: cell.sample.map_or(0, |sample| sample.runs),
            diverged: table.diverged[point],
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

/// Writes the results of several checks, each under its name, as JUnit XML.
pub fn write_junit<'a>(
    path: &Path,
    checks: impl IntoIterator<Item = (&'a str, &'a Result<Outcome, Error>)>,
) -> Result<(), Error> {
    let suite = |(name, result): (&'a str, &'a Result<Outcome, Error>)| Suite {
        name,
        outcome: result
            .as_ref()
            .map(|outcome| (&*outcome.experiment, &outcome.findings))
            .map_err(Error::to_string),
    };
    let xml = report::junit(&checks.into_iter().map(suite).collect::<Vec<_>>());
    orderpar_batch::write_file(path, xml.as_bytes()).map_err(Error::batch)
}
