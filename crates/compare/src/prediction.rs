//! The theory of one case, at every α where a comparison will ask for it.

use std::sync::Arc;

use orderpar_model::{Case, TabulatedCurve};

use crate::Expansion;

/// Where the band looks at the theory, in units of the tolerance in α.
const SHIFTS: [f64; 4] = [-1.0, -0.5, 0.5, 1.0];

/// A curve of reported rows, with its 1/N corrections.
#[derive(Debug, Clone)]
pub struct Prediction {
    /// Strictly increasing.
    pub alphas: Vec<f64>,
    /// The observables at each α, not finite where there is no value. May end early.
    pub rows: Vec<Vec<f64>>,
    /// Absolute errors in the shape of `rows`, or nothing.
    pub errors: Vec<Vec<f64>>,
    /// Why a value in `rows` is missing.
    pub gap_reason: Arc<str>,
    /// Why `rows` ends early. A theory that does not exist ends at once.
    pub stop_reason: Option<Arc<str>>,
    /// The order 1/N, if it was asked for.
    pub expansion: Option<Expansion>,
    /// The symmetry that holds the theory on a plateau, and how to break it.
    pub trap: Option<String>,
}

impl Prediction {
    /// `points`, and around each one that may be judged, the α that its band spans.
    pub fn alphas_for_judging(case: &Case, points: &[f64]) -> Vec<f64> {
        let judged = points.iter().filter(|&&alpha| is_in_window(case, alpha));
        judged.flat_map(|&alpha| shifted(case, alpha)).chain(points.iter().copied()).collect()
    }

    /// A theory that does not exist.
    pub fn unavailable(reason: &str) -> Self {
        Self { stop_reason: Some(reason.into()), ..Self::from_rows(Vec::new(), Vec::new(), "") }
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
        // Each quantity's error, carried into the observables and added without cancellation.
        let carried = |(point, errors): (usize, &Vec<f64>)| {
            let (row, alpha) = (&rows[skipped + point], alphas[skipped + point]);
            let mut total = vec![0.0; row.len()];
            for (quantity, error) in errors.iter().enumerate().filter(|(_, error)| **error > 0.0) {
                let mut moved = recorded[point].clone();
                moved[quantity] += error;
                for ((total, moved), value) in total.iter_mut().zip(report(&moved, alpha)).zip(row)
                {
                    *total += (moved - value).abs();
                }
            }
            total
        };
        let later = errors.iter().take(recorded.len()).enumerate().map(carried);
        let errors = if errors.is_empty() { Vec::new() } else { before().chain(later).collect() };
        let reason = if skipped > 0 {
            "before theory.start_alpha, or not finite"
        } else {
            "the value is not finite"
        };
        Self { errors, ..Self::from_rows(alphas, rows, reason) }
    }

    /// The user's own theory.
    pub fn from_file(curves: &[Option<TabulatedCurve>], alphas: Vec<f64>) -> Self {
        let value = |curve: &Option<TabulatedCurve>, alpha| {
            curve.as_ref().and_then(|curve| curve.at(alpha))
        };
        let row =
            |&alpha| curves.iter().map(|curve| value(curve, alpha).unwrap_or(f64::NAN)).collect();
        let rows = alphas.iter().map(row).collect();
        Self::from_rows(alphas, rows, "theory.file does not cover this point")
    }

    fn from_rows(alphas: Vec<f64>, rows: Vec<Vec<f64>>, gap_reason: &str) -> Self {
        Self {
            alphas,
            rows,
            errors: Vec::new(),
            gap_reason: gap_reason.into(),
            stop_reason: None,
            expansion: None,
            trap: None,
        }
    }

    /// Why the curve does not reach `alpha`, if it does not.
    pub fn shortfall(&self, alpha: f64) -> Option<String> {
        let kind = if self.alphas.is_empty() { "no theory" } else { "the theory stops early" };
        self.row(alpha).err().map(|reason| format!("{kind}: {reason}"))
    }

    /// The observables at one of [`Self::alphas`], or why the curve ends before it.
    pub(crate) fn row(&self, alpha: f64) -> Result<&[f64], &Arc<str>> {
        let row = self.index(alpha).and_then(|index| self.rows.get(index));
        row.map(Vec::as_slice).ok_or(self.stop_reason.as_ref().unwrap_or(&self.gap_reason))
    }

    pub(crate) fn value(&self, alpha: f64, observable: usize) -> Result<f64, &Arc<str>> {
        Some(self.row(alpha)?[observable]).filter(|value| value.is_finite()).ok_or(&self.gap_reason)
    }

    pub(crate) fn error(&self, alpha: f64, observable: usize) -> Option<f64> {
        Some(self.errors.get(self.index(alpha)?)?[observable]).filter(|error| error.is_finite())
    }

    /// The theory within the tolerance in α, as far as it is known.
    pub(crate) fn nearby(&self, case: &Case, alpha: f64, observable: usize) -> Vec<f64> {
        shifted(case, alpha)
            .into_iter()
            .filter_map(|near| self.value(near, observable).ok())
            .collect()
    }

    fn index(&self, alpha: f64) -> Option<usize> {
        self.alphas.binary_search_by(|known| known.total_cmp(&alpha)).ok()
    }
}

pub(crate) fn is_in_window(case: &Case, alpha: f64) -> bool {
    (case.check.alpha_min..=case.check.alpha_max).contains(&alpha)
}

fn shifted(case: &Case, alpha: f64) -> [f64; 4] {
    SHIFTS.map(|shift| alpha * (1.0 + shift * case.check.tolerance))
}
