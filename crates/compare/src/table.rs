//! What a comparison yields.

use std::sync::Arc;

use ndarray::Array2;
use orderpar_model::{Case, Inputs, Statistic};

use crate::note::Note;
use crate::prediction::is_in_window;
use crate::range::nearest;
use crate::{Gap, Range, Sample, Test};

/// The paths of one case at one N.
#[derive(Debug, Clone)]
pub struct Diffusion {
    /// Where they are recorded, as far as they give a prediction.
    pub alphas: Vec<f64>,
    /// By α and observable; none where an observable is not finite.
    pub(crate) rows: Vec<Vec<Option<PathSample>>>,
    /// Why they end early, if they do.
    pub(crate) stop_reason: Arc<str>,
}

/// One observable of the paths at one α.
#[derive(Debug, Clone, Copy)]
pub struct PathSample {
    /// The statistics of the paths at this point.
    pub sample: Sample,
    /// Where the middle 68% of the paths lie.
    pub middle: Range,
    /// The standard error of the statistic that is judged.
    pub(crate) standard_error: f64,
    /// The centre's error from the length of the steps.
    pub(crate) step_error: f64,
}

/// The observables of one case at one N.
#[derive(Debug, Clone)]
pub struct Table {
    /// N, unless this is the limit alone.
    pub size: Option<usize>,
    /// The α of each row.
    pub alphas: Vec<f64>,
    /// The α that was asked for, before it was rounded to whole examples.
    pub asked: Vec<f64>,
    /// A cell for each α and observable.
    pub rows: Vec<Vec<Cell>>,
    /// The number of runs, diverged ones included.
    pub runs: u64,
    /// The first few of them by run and α, each with its observables. A run ends where it diverges.
    pub single_runs: Vec<Vec<Vec<f64>>>,
    /// How many of them have diverged by each α.
    pub diverged: Vec<u64>,
    /// The most that the runs have scattered up to each α, on the scale of their order parameters.
    pub scatter: Vec<f64>,
    /// Whether fluctuations, and not the start, decide where the runs go once they scatter.
    pub is_undecided: bool,
    /// The R to whose order of the units those of the runs were matched.
    pub labelling: Option<Array2<f64>>,
    /// Whether the runs' ε_g is measured on examples, since its formula has failed their check.
    pub is_measured: bool,
    /// The first α at which the runs of two engines do not have one law.
    pub engines_part: Option<f64>,
    /// The relative error that single precision may have left in the runs' order parameters.
    pub round_off: f64,
    /// The paths at this N, under the diffusion.
    pub diffusion: Option<Diffusion>,
}

/// One observable at one α.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    /// The limit N → ∞.
    pub theory: Option<f64>,
    /// The theory's numerical error, where that is not negligible.
    pub theory_error: Option<f64>,
    /// The mean's excess over the theory at this N, to order 1/N or from the paths.
    pub predicted_bias: Option<f64>,
    /// The spread from run to run at this N, likewise.
    pub predicted_std: Option<f64>,
    /// The median of the paths.
    pub predicted_median: Option<f64>,
    /// What the runs gave.
    pub sample: Option<Sample>,
    /// The test, if this point is judged.
    pub test: Option<Box<Test>>,
    /// Whether that test is of the built-in theory, or of a table that says the same.
    pub(crate) is_built_in: bool,
    /// Whether the runs' values rest on examples, whose noise does not vanish as N grows.
    pub(crate) is_sampled: bool,
    /// Why something is missing or not judged.
    pub notes: Vec<Note>,
}

impl Table {
    /// The index of the row nearest to `alpha`.
    pub fn nearest(&self, alpha: f64) -> usize {
        nearest(&self.alphas, alpha)
    }

    /// The last row within the range that the `case` checks, or else the nearest to it.
    pub fn last_checked(&self, case: &Case) -> usize {
        let within = self.alphas.iter().rposition(|&alpha| is_in_window(case, alpha));
        within.unwrap_or_else(|| self.nearest(case.check.alpha_max))
    }

    /// The α, observable, cell and test of each judged point.
    pub(crate) fn tests(&self) -> impl Iterator<Item = (f64, usize, &Cell, &Test)> {
        self.alphas.iter().zip(&self.rows).flat_map(|(&alpha, cells)| {
            let cells = cells.iter().enumerate();
            cells.filter_map(move |(observable, cell)| {
                Some((alpha, observable, cell, cell.test.as_deref()?))
            })
        })
    }

    /// The first judged α at which the fluctuations are too large for the 1/N theory.
    pub fn end_of_expansion(&self, case: &Case) -> Option<f64> {
        let is_beyond = |cells: &[Cell]| {
            case.check
                .observables
                .iter()
                .any(|&it| cells[it].notes.contains(&Note::BeyondExpansion))
        };
        let mut rows = self.alphas.iter().zip(&self.rows);
        rows.find(|(alpha, cells)| is_in_window(case, **alpha) && is_beyond(cells)).map(|it| *it.0)
    }

    /// Why the runs' ε_g is measured, if it is.
    pub fn why_measured(&self, case: &Case) -> Option<String> {
        let cause = match case.dynamics.data.inputs {
            Inputs::Gaussian => {
                "the quadrature of eps_g does not resolve this formula or state".to_owned()
            }
            law => format!(
                "the {} inputs do not give Gaussian fields, which the built-in theory and the formula \
                 for eps_g assume",
                if law == Inputs::Binary { "binary" } else { "uniform" }
            ),
        };
        self.is_measured.then(|| format!("{cause}, so the runs' eps_g is measured on examples"))
    }

    /// How many runs diverge in all.
    pub fn diverged_in_all(&self) -> u64 {
        self.diverged.last().copied().unwrap_or(0)
    }
}

impl Cell {
    /// Whether paths of the diffusion predict it.
    pub fn has_paths(&self) -> bool {
        self.predicted_median.is_some()
    }

    /// What the runs' centre is set against: that of the paths if there are any, else the limit.
    pub fn reference(&self, statistic: Statistic) -> Option<f64> {
        match (self.predicted_median, statistic) {
            (None, _) => self.theory,
            (median, Statistic::Median) => median,
            (_, Statistic::Mean) => Some(self.theory? + self.predicted_bias?),
        }
    }

    /// Whether ε_g is too small here to mean anything.
    pub fn is_unresolved(&self) -> bool {
        self.notes.contains(&Note::Unresolved)
    }

    /// Whether the runs can be expected to meet the theory here.
    pub fn is_comparable(&self) -> bool {
        !self
            .notes
            .iter()
            .any(|it| matches!(it, Note::Unresolved | Note::RoundOff | Note::FastStart))
    }

    pub(crate) fn has_caveat(&self) -> bool {
        self.notes.iter().any(|note| matches!(note, Note::Caveat(_)))
    }

    /// The first cause of those that keep this point from being judged.
    pub(crate) fn obstacle(&self) -> Option<&Note> {
        let rank = |note: &Note| match note {
            // The logarithm of an ε_g at round-off is not finite because it is unresolved.
            Note::NoTheory(Gap::NotFinite) => Some(2),
            Note::NoTheory(_) => Some(0),
            Note::NoPaths(_) => Some(4),
            Note::Unresolved
            | Note::RoundOff
            | Note::FastStart
            | Note::ChanceStart
            | Note::Unmeasured => Some(1),
            Note::NotFinite(_) | Note::AllDiverged => Some(3),
            _ => None,
        };
        self.notes.iter().filter(|note| rank(note).is_some()).min_by_key(|note| rank(note))
    }
}
