//! A row of `curves.csv`.

use orderpar_compare::{Cell, Table};
use orderpar_model::Case;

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
    /// The standard error of the mean.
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

impl<'a> Row<'a> {
    pub(crate) fn new(
        case: &'a Case,
        table: &Table,
        point: usize,
        observable: &'a str,
        cell: &Cell,
    ) -> Self {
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
