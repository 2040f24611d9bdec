//! An interval of values.

use std::fmt;

use serde::Serialize;

use crate::Precise;

/// A closed range of values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Range {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Range {
    pub(crate) const EVERYTHING: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub(crate) fn around(centre: f64, half_width: f64) -> Self {
        Self { low: centre - half_width, high: centre + half_width }
    }

    pub(crate) fn half_width(self) -> f64 {
        0.5 * (self.high - self.low)
    }

    pub(crate) fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(crate) fn widened(self, margin: f64) -> Self {
        Self { low: self.low - margin, high: self.high + margin }
    }

    /// The least range that holds this one and `value`.
    pub(crate) fn including(self, value: f64) -> Self {
        Self { low: self.low.min(value), high: self.high.max(value) }
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        !(self.high < other.low || other.high < self.low)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = [self.low, self.high].map(|end| Precise(end, self.high - self.low));
        write!(f, "[{low}, {high}]")
    }
}

pub(crate) fn nearest(alphas: &[f64], alpha: f64) -> usize {
    let after = alphas.partition_point(|&known| known < alpha).min(alphas.len() - 1);
    let before = after.saturating_sub(1);
    if alpha - alphas[before] < alphas[after] - alpha { before } else { after }
}
