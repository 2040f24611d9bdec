//! The theory of one case, at every α where a comparison will ask for it.

use std::sync::Arc;

use orderpar_model::{Case, TabulatedCurve};

use crate::Expansion;
use crate::course::needed_alphas;
use crate::note::Gap;
use crate::range::nearest;

/// A curve of reported rows, with its 1/N corrections.
#[derive(Debug, Clone, Default)]
pub struct Prediction {
    /// Strictly increasing.
    pub alphas: Vec<f64>,
    /// The observables at each α, not finite where there is no value. May end early.
    pub rows: Vec<Vec<f64>>,
    /// Absolute errors in the shape of `rows`, or nothing.
    pub errors: Vec<Vec<f64>>,
    /// How many of the first rows are empty, as the theory starts later.
    skipped: usize,
    /// Why `rows` ends early. A theory that does not exist ends at once.
    pub stop_reason: Option<Arc<str>>,
    /// The α whose values stand in for later ones, by [`Self::stand_in`].
    pub held_from: Option<f64>,
    /// The order 1/N, if it was asked for.
    pub expansion: Option<Expansion>,
    /// The symmetry that holds the theory on a plateau, and how to break it.
    pub trap: Option<String>,
    /// How far it can be trusted, if it is not the limit N → ∞.
    pub approximation: Option<&'static str>,
    /// Whether it is the mean of networks of this very N, however far they scatter.
    pub is_exact_mean: bool,
    /// How finite networks with this rule are known to leave the theory, and what helps.
    pub known_departure: Option<&'static str>,
    /// Beside a user's table, the built-in theory at the same α, if the comparison needs it.
    pub built_in: Option<Box<Prediction>>,
}

impl Prediction {
    /// `points`, and the α that the bands of those that may be judged rest on.
    pub fn alphas_for_judging(case: &Case, points: &[f64]) -> Vec<f64> {
        let judged = points.iter().copied().filter(|&alpha| is_in_window(case, alpha));
        [needed_alphas(case, &Vec::from_iter(judged)).as_slice(), points].concat()
    }

    /// A theory that does not exist.
    pub fn unavailable(reason: &str) -> Self {
        Self { stop_reason: Some(reason.into()), ..Self::default() }
    }

    /// The built-in theory, from its recorded rows and their errors. It starts after `skipped` α.
    pub fn from_recorded(
        case: &Case,
        alphas: Vec<f64>,
        skipped: usize,
        recorded: &[Vec<f64>],
        errors: &[Vec<f64>],
    ) -> Self {
        let observables = &case.observables;
        let report = |recorded: &[f64], alpha: f64| {
            let mut row = Vec::new();
            observables.report(recorded, alpha, &mut row);
            row
        };
        let before = || std::iter::repeat_n(vec![f64::NAN; observables.names().len()], skipped);
        let rows = recorded.iter().zip(&alphas[skipped..]).map(|(row, &alpha)| report(row, alpha));
        let rows: Vec<Vec<f64>> = before().chain(rows).collect();
        let known = recorded.iter().zip(&alphas[skipped..]).zip(errors);
        let later = known.map(|((row, &alpha), errors)| observables.carry(row, alpha, errors));
        let errors = if errors.is_empty() { Vec::new() } else { before().chain(later).collect() };
        Self { alphas, rows, errors, skipped, ..Self::default() }
    }

    /// The user's own theory at `alphas`, among which the runs are recorded at `points`.
    pub fn from_file(
        case: &Case,
        curves: &[Option<TabulatedCurve>],
        alphas: Vec<f64>,
        points: &[f64],
    ) -> Self {
        let row = |&alpha: &f64| {
            let is_point = points.binary_search_by(|point| point.total_cmp(&alpha)).is_ok();
            let stand_in = is_point.then(|| Self::stand_in(case, alpha)).flatten();
            let value = |curve: &TabulatedCurve| curve.at(alpha).or_else(|| curve.at(stand_in?));
            curves.iter().map(|curve| curve.as_ref().and_then(value).unwrap_or(f64::NAN)).collect()
        };
        Self { rows: alphas.iter().map(row).collect(), alphas, ..Self::default() }
    }

    /// The α that was asked for, if it is within the tolerance of a record's `alpha`. Rounding to
    /// whole examples can carry a record past the end of a theory, which is then taken there.
    pub fn stand_in(case: &Case, alpha: f64) -> Option<f64> {
        Some(case.alphas[nearest(&case.alphas, alpha)])
            .filter(|asked| (asked - alpha).abs() <= case.check.tolerance * alpha)
    }

    /// Why the curve does not reach `alpha`, if it does not.
    pub fn shortfall(&self, alpha: f64) -> Option<String> {
        let kind = if self.alphas.is_empty() { "no theory" } else { "the theory stops early" };
        self.row(alpha).err().map(|reason| format!("{kind}: {reason}"))
    }

    /// The observables at one of [`Self::alphas`], or why the curve ends before it.
    pub fn row(&self, alpha: f64) -> Result<&[f64], Gap> {
        let row = self.index(alpha).and_then(|index| self.rows.get(index));
        row.map(Vec::as_slice)
            .ok_or_else(|| self.stop_reason.clone().map_or(Gap::NotFinite, Gap::Stopped))
    }

    pub(crate) fn value(&self, case: &Case, alpha: f64, observable: usize) -> Result<f64, Gap> {
        let value = self.row(alpha)?[observable];
        let is_blank = |curve: &TabulatedCurve| curve.is_blank_at(alpha);
        match &case.theory.file {
            _ if value.is_finite() => Ok(value),
            Some(curves) if curves[observable].as_ref().is_some_and(is_blank) => Err(Gap::Blank),
            Some(_) => Err(Gap::NotCovered),
            None if self.index(alpha) < Some(self.skipped) => Err(Gap::BeforeStart),
            None => Err(Gap::NotFinite),
        }
    }

    /// By how much a user's table lies above the built-in theory; zero for that theory itself.
    pub(crate) fn excess(&self, case: &Case, alpha: f64, observable: usize) -> Result<f64, Gap> {
        if case.theory.file.is_none() {
            return Ok(0.0);
        }
        let built_in = self.built_in.as_ref().ok_or(Gap::NotFinite)?.row(alpha)?[observable];
        Some(self.value(case, alpha, observable)? - built_in)
            .filter(|it| it.is_finite())
            .ok_or(Gap::NotFinite)
    }

    pub(crate) fn error(&self, alpha: f64, observable: usize) -> Option<f64> {
        Some(self.errors.get(self.index(alpha)?)?[observable]).filter(|error| error.is_finite())
    }

    /// One observable at all α that have a value.
    pub(crate) fn curve(&self, observable: usize) -> TabulatedCurve {
        let points =
            self.alphas.iter().zip(&self.rows).map(|(&alpha, row)| (alpha, row[observable]));
        TabulatedCurve::new(points.filter(|point| point.1.is_finite()).collect())
    }

    fn index(&self, alpha: f64) -> Option<usize> {
        self.alphas.binary_search_by(|known| known.total_cmp(&alpha)).ok()
    }
}

/// Whether a record at `alpha` is to be judged. It may lie half a batch from the α asked for.
pub(crate) fn is_in_window(case: &Case, alpha: f64) -> bool {
    let rounding = 0.5 * case.dynamics.batch() as f64 / case.simulation.largest_size() as f64
        + 4.0 * f64::EPSILON * alpha;
    (case.check.alpha_min - rounding..=case.check.alpha_max + rounding).contains(&alpha)
}
