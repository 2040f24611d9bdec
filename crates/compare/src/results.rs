//! What a comparison yields.

use std::fmt;
use std::sync::Arc;

use crate::{EscapeStudy, Gap, Judgement, Prediction, Sample, Scaling, Test};

/// Everything found for one case.
#[derive(Debug, Clone, Default)]
pub struct CaseResult {
    /// One for each N in increasing order, or a single one with no N for theory alone.
    pub tables: Vec<Table>,
    /// The theory, if it was asked for.
    pub prediction: Option<Prediction>,
    /// The verdict, if there are runs and one was asked for.
    pub judgement: Option<Judgement>,
    /// The dependence on N, if there are several.
    pub scaling: Vec<Scaling>,
    /// The times of escape, if they are observed.
    pub escape: Option<EscapeStudy>,
    /// What the user should know about this case.
    pub warnings: Vec<String>,
}

/// The observables of one case at one N.
#[derive(Debug, Clone)]
pub struct Table {
    /// N, unless this is the limit alone.
    pub size: Option<usize>,
    /// The α of each row.
    pub alphas: Vec<f64>,
    /// A cell for each α and observable.
    pub rows: Vec<Vec<Cell>>,
    /// The number of runs, diverged ones included.
    pub runs: u64,
    /// How many of them have diverged by each α.
    pub diverged: Vec<u64>,
    /// The most that the runs have scattered up to each α, on the scale of their order parameters.
    pub scatter: Vec<f64>,
    /// Whether fluctuations, and not the start, decide where the runs go once they scatter.
    pub is_undecided: bool,
    /// Whether the runs end with their hidden units in different orders, and are averaged so.
    pub is_mixed: bool,
}

/// One observable at one α.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    /// The limit N → ∞.
    pub theory: Option<f64>,
    /// Its numerical error, where that is not negligible.
    pub theory_error: Option<f64>,
    /// The mean's excess over the theory at this N, to order 1/N.
    pub predicted_bias: Option<f64>,
    /// The spread from run to run at this N, to order 1/√N.
    pub predicted_std: Option<f64>,
    /// What the runs gave.
    pub sample: Option<Sample>,
    /// The test, if this point is judged.
    pub test: Option<Box<Test>>,
    /// Why something is missing or not judged.
    pub notes: Vec<Note>,
}

/// Why a value is missing, not judged, or cannot count against the theory.
#[derive(Debug, Clone, PartialEq)]
pub enum Note {
    /// The theory has no value here.
    NoTheory(Gap),
    /// The 1/N theory has no value here at any N, for this reason.
    NoExpansion(Arc<str>),
    /// The fluctuations at this N are too large for the 1/N theory.
    BeyondExpansion,
    /// ε_g is below what the arithmetic resolves.
    Unresolved,
    /// A fast variable has not reached its stationary law.
    FastStart,
    /// A derived observable is infinite or NaN in this many runs.
    NotFinite(u64),
    /// No run is left.
    AllDiverged,
    /// The runs are leaving a plateau on their own.
    Departed,
    /// The runs are too far apart for the limit to describe them.
    Scattered,
    /// The gap to the theory is much smaller at this larger N.
    Shrinks(usize),
    /// Networks of any size need not meet the theory here, for this reason.
    Caveat(&'static str),
    /// The point lies outside the range of α that is to be judged.
    OutsideRange,
    /// The user's table has the observable, but it is not to be judged.
    NotAsked,
    /// Some runs have not been computed.
    Partial,
}

impl Note {
    /// Whether it marks a point that fails, and puts that down to the runs' N.
    pub(crate) fn is_finite_size(&self) -> bool {
        matches!(self, Self::Departed | Self::Scattered | Self::Shrinks(_))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTheory(reason) => write!(f, "no theory: {reason}"),
            Self::NoExpansion(reason) => write!(f, "no 1/N prediction: {reason}"),
            Self::BeyondExpansion => {
                f.write_str("no 1/N prediction: fluctuations are no longer small at this N")
            }
            Self::Unresolved => {
                f.write_str("unresolved: below what double precision resolves and not judged")
            }
            Self::FastStart => f.write_str("not judged: a fast variable has not yet relaxed"),
            Self::NotFinite(runs) => write!(f, "not finite in {runs} runs"),
            Self::AllDiverged => f.write_str("every run has diverged"),
            Self::Departed => {
                f.write_str("runs leave the plateau through fluctuations that the theory lacks")
            }
            Self::Scattered => f.write_str(
                "the runs scatter too much at this N for a gap to count against a theory",
            ),
            Self::Shrinks(size) => {
                write!(f, "the gap is one of finite size: it shrinks at N = {size}")
            }
            Self::Caveat(reason) => f.write_str(reason),
            Self::OutsideRange => f.write_str("not judged: outside check.alpha_min and alpha_max"),
            Self::NotAsked => f.write_str("not judged: not in check.observables"),
            Self::Partial => f.write_str("partial: some runs are missing"),
        }
    }
}

impl Table {
    /// The index of the row nearest to `alpha`.
    pub fn nearest(&self, alpha: f64) -> usize {
        nearest(&self.alphas, alpha)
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

    /// How many runs diverge in all.
    pub fn diverged_in_all(&self) -> u64 {
        self.diverged.last().copied().unwrap_or(0)
    }
}

impl Cell {
    /// Whether ε_g is too small here to mean anything.
    pub fn is_unresolved(&self) -> bool {
        self.notes.contains(&Note::Unresolved)
    }

    /// Whether the runs can be expected to meet the theory here.
    pub fn is_comparable(&self) -> bool {
        !self.is_unresolved() && !self.notes.contains(&Note::FastStart)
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
            Note::Unresolved | Note::FastStart => Some(1),
            Note::NotFinite(_) | Note::AllDiverged => Some(3),
            _ => None,
        };
        self.notes.iter().filter(|note| rank(note).is_some()).min_by_key(|note| rank(note))
    }
}

pub(crate) fn nearest(alphas: &[f64], alpha: f64) -> usize {
    let after = alphas.partition_point(|&known| known < alpha).min(alphas.len() - 1);
    let before = after.saturating_sub(1);
    if alpha - alphas[before] < alphas[after] - alpha { before } else { after }
}
