//! The equivalence test at one point: an interval for the ensemble against a band for the theory.

use std::cmp::Ordering;
use std::fmt;

use orderpar_model::{Check, Statistic};
use serde::Serialize;

use crate::Sample;
use crate::range::Range;

/// With fewer runs, skew puts Student's interval on the wrong side too often to reject a theory.
pub(crate) const RUNS_TO_REJECT: u64 = 30;

/// Round-off in the theory and in a run.
const LEAST_HALF_WIDTH: f64 = 1e-12;

/// The outcome of a comparison, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every interval lies inside its band.
    Agree,
    /// The runs decide neither way.
    Inconclusive,
    /// Some interval lies outside its band, by more than finite size can explain.
    Disagree,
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

/// What the theory says at one point.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub theory: f64,
    /// The theory at other α within the tolerance.
    pub nearby: Vec<f64>,
    pub bias: f64,
    pub error: f64,
    /// Whether that error comes from too few paths, and so can be made smaller.
    pub is_sampled: bool,
    /// The least difference that the arithmetic resolves.
    pub resolution: f64,
    /// The centres that finite size may explain.
    pub leeway: Range,
}

/// The tolerance in value.
pub(crate) fn half_width(check: &Check, theory: f64) -> f64 {
    (check.tolerance * theory.abs()).max(check.absolute).max(LEAST_HALF_WIDTH)
}

/// The test at one point.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Test {
    /// The theory plus the predicted bias.
    pub expected: f64,
    /// The values that count as agreement.
    pub band: Range,
    /// The ensemble's mean or median.
    pub observed: f64,
    /// Where the true mean or median lies.
    pub interval: Range,
    /// The spread from run to run.
    pub spread: f64,
    /// The part of each side of the band that the error of the paths makes up.
    #[serde(skip)]
    pub error_of_paths: f64,
    /// The outcome at this point alone.
    pub verdict: Verdict,
}

impl Test {
    pub(crate) fn new(claim: &Claim, sample: &Sample, check: &Check, miss_chance: f64) -> Self {
        let measured = match check.statistic {
            Statistic::Mean => (sample.mean, sample.mean_interval(miss_chance), sample.std),
            Statistic::Median => (sample.median, sample.median_interval, sample.quartile_std),
        };
        Self::of_interval(claim, measured, sample.runs, half_width(check, claim.theory))
    }

    /// For a centre that is `observed` in so many `runs`, and a tolerance in value of `half_width`.
    pub(crate) fn of_interval(
        claim: &Claim,
        (observed, interval, spread): (f64, Range, f64),
        runs: u64,
        half_width: f64,
    ) -> Self {
        let Claim { theory, bias, error, .. } = *claim;
        let in_value = Range::around(theory, half_width.max(claim.resolution));
        let low = claim.nearby.iter().fold(in_value.low, |low, &value| low.min(value));
        let high = claim.nearby.iter().fold(in_value.high, |high, &value| high.max(value));
        let band = Range { low: low + bias - error, high: high + bias + error };
        let error_of_paths = if claim.is_sampled { error } else { 0.0 };
        let (expected, verdict) = (theory + bias, Verdict::Inconclusive);
        let mut test = Self { expected, band, observed, interval, spread, error_of_paths, verdict };
        if band.low <= interval.low && interval.high <= band.high && test.paths_needed() <= 1.0 {
            test.verdict = Verdict::Agree;
        } else if !interval.meets(band) && runs >= RUNS_TO_REJECT && !claim.leeway.holds(observed) {
            test.verdict = Verdict::Disagree;
        }
        test
    }

    /// The factor on the paths that brings their error down to the width of the rest of the band.
    /// Above one, the band would agree with too much.
    pub(crate) fn paths_needed(&self) -> f64 {
        let rest = self.band.high - self.band.low - 2.0 * self.error_of_paths;
        if self.error_of_paths > 0.0 { (self.error_of_paths / rest).powi(2) } else { 0.0 }
    }

    /// How far the interval reaches towards the band's edge, which is at one.
    pub fn reach(&self) -> f64 {
        let above = (self.interval.high - self.expected) / (self.band.high - self.expected);
        let below = (self.expected - self.interval.low) / (self.expected - self.band.low);
        above.max(below)
    }

    /// Orders tests from the best to the worst.
    pub(crate) fn severity(&self, other: &Self) -> Ordering {
        self.verdict.cmp(&other.verdict).then(self.reach().total_cmp(&other.reach()))
    }

    /// The distance from the expected value to the nearer edge of the band.
    pub(crate) fn margin(&self) -> f64 {
        (self.band.high - self.expected).min(self.expected - self.band.low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHECK: Check = Check {
        observables: Vec::new(),
        tolerance: 0.05,
        absolute: 0.0,
        confidence: 0.99,
        statistic: Statistic::Mean,
        alpha_min: 0.0,
        alpha_max: f64::INFINITY,
        coverage: 0.0,
    };

    fn verdict(claim: &Claim, mean: f64, std: f64, runs: usize) -> Verdict {
        let mut values: Vec<f64> =
            (0..runs).map(|run| mean + if run % 2 == 0 { std } else { -std }).collect();
        Test::new(claim, &Sample::new(&mut values, 0.01).unwrap(), &CHECK, 0.01).verdict
    }

    fn claim() -> Claim {
        let leeway = Range::around(1.0, 0.05);
        Claim {
            theory: 1.0,
            nearby: Vec::new(),
            bias: 0.0,
            error: 0.0,
            is_sampled: false,
            resolution: 0.0,
            leeway,
        }
    }

    #[test]
    fn each_verdict_needs_its_evidence() {
        assert_eq!(verdict(&claim(), 1.02, 0.05, 100), Verdict::Agree);
        assert_eq!(verdict(&claim(), 1.0, 0.5, 100), Verdict::Inconclusive, "too few runs");
        assert_eq!(verdict(&claim(), 1.2, 0.05, 100), Verdict::Disagree);
        assert_eq!(verdict(&claim(), 1.2, 0.05, 28), Verdict::Inconclusive, "under 30 runs");
        let loose = Claim { leeway: Range::around(1.0, 0.3), ..claim() };
        assert_eq!(verdict(&loose, 1.2, 0.3, 10_000), Verdict::Inconclusive, "within the spread");
        assert_eq!(verdict(&claim(), 1.0, 0.0, 1), Verdict::Inconclusive, "one run");
    }

    #[test]
    fn the_band_allows_for_alpha_bias_and_error() {
        for allowing in [
            Claim { nearby: vec![1.3, 0.8], ..claim() },
            Claim { bias: 0.2, ..claim() },
            Claim { error: 0.2, ..claim() },
        ] {
            assert_eq!(verdict(&allowing, 1.2, 0.05, 100), Verdict::Agree);
        }
        assert_eq!(verdict(&Claim { bias: 0.2, ..claim() }, 0.9, 0.05, 100), Verdict::Disagree);
    }
}
