//! The equivalence test at one point: an interval for the ensemble against a band for the theory.

use std::cmp::Ordering;
use std::fmt;

use orderpar_model::Statistic;
use serde::{Deserialize, Serialize};

use crate::range::Range;
use crate::sample::normal_quantile;
use crate::{Risk, Sample};

/// The paths' sampling error counts with three standard errors, which miss with this chance.
pub(crate) const STANDARD_ERRORS: f64 = 3.0;

pub(crate) const MISS_CHANCE: f64 = 0.0027;

/// What the theory says at one point.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub theory: f64,
    pub bias: f64,
    /// How far the band reaches below and above the theory.
    pub tolerance: Range,
    pub errors: Errors,
    /// The centres that finite size may explain.
    pub leeway: Range,
}

/// The errors of a claim. They go on the interval, and never widen the band.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Errors {
    /// The standard error of the paths' centre.
    pub paths: f64,
    /// Of the length of their steps. It is measured on a few of them, so more paths lower it too.
    pub steps: f64,
    /// Of the terms of order 1/N that the diffusion leaves out, which a larger N would lower.
    pub left_out: f64,
    /// Of interpolating the user's table.
    pub interpolation: f64,
    /// Of the theory's averages, and of the runs' arithmetic.
    pub numerical: f64,
}

impl Errors {
    /// All but that of sampling the paths.
    pub fn systematic(self) -> f64 {
        self.steps + self.left_out + self.fixed()
    }

    /// The errors that no simulation lowers.
    pub fn fixed(self) -> f64 {
        self.interpolation + self.numerical
    }
}

/// With fewer runs, skew puts Student's interval on the wrong side too often to reject a theory.
pub(crate) const RUNS_TO_REJECT: u64 = 30;

/// The outcome of a comparison, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// What the runs say at one point.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Evidence {
    pub observed: f64,
    /// The intervals for the two kinds of [`Risk`].
    pub intervals: [Range; 2],
    pub risk: Risk,
    pub spread: f64,
    pub runs: u64,
}

impl Evidence {
    pub fn new(sample: &Sample, statistic: Statistic, risk: Risk) -> Self {
        let (observed, intervals, spread) = match statistic {
            Statistic::Mean => {
                (sample.mean, risk.both().map(|it| sample.mean_interval(it)), sample.std)
            }
            Statistic::Median => (sample.median, sample.median_intervals, sample.quartile_std),
        };
        Self { observed, intervals, risk, spread, runs: sample.runs }
    }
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
    /// Where the true mean or median lies, widened by every error of the theory.
    pub interval: Range,
    /// The spread from run to run.
    pub spread: f64,
    /// The outcome at this point alone.
    pub verdict: Verdict,
    #[serde(skip)]
    pub(crate) errors: Errors,
    /// The standard error of `observed`, as the width of its own interval gives it.
    #[serde(skip)]
    pub(crate) standard_error: f64,
    /// Whether the gap is more than finite size would leave.
    #[serde(skip)]
    pub(crate) is_unexplained: bool,
    /// Whether the interval lies outside the band, and the gap is more than finite size would leave.
    #[serde(skip)]
    pub(crate) is_plain_miss: bool,
}

impl Test {
    pub(crate) fn new(claim: &Claim, evidence: &Evidence) -> Self {
        let (&Claim { tolerance, errors, .. }, &Evidence { observed, spread, .. }) =
            (claim, evidence);
        let expected = claim.theory + claim.bias;
        let band = Range { low: expected + tolerance.low, high: expected + tolerance.high };
        let quantiles = evidence.risk.both().map(normal_quantile);
        // The runs and the paths are independent samples, so their errors add in squares.
        let [accepting, rejecting] = [0, 1].map(|kind| {
            let of_paths = quantiles[kind].max(STANDARD_ERRORS) * errors.paths;
            let Range { low, high } = evidence.intervals[kind];
            // A time that is never reached is infinite, and `min` then passes over the NaN.
            let [below, above] = [observed - low, high - observed]
                .map(|own| (own.hypot(of_paths) - own).min(of_paths) + errors.systematic());
            Range { low: low - below, high: high + above }
        });
        let is_unexplained = !claim.leeway.holds(observed);
        let is_plain_miss = !rejecting.meets(band) && is_unexplained;
        let verdict = match is_plain_miss {
            true if evidence.runs >= RUNS_TO_REJECT => Verdict::Disagree,
            _ if band.contains(accepting) => Verdict::Agree,
            _ => Verdict::Inconclusive,
        };
        let interval = if rejecting.meets(band) { accepting } else { rejecting };
        let standard_error = evidence.intervals[0].half_width() / quantiles[0];
        Self {
            expected,
            band,
            observed,
            interval,
            spread,
            verdict,
            errors,
            standard_error,
            is_unexplained,
            is_plain_miss,
        }
    }

    /// How far the interval reaches towards the band's edge, which is at one.
    pub fn reach(&self) -> f64 {
        let towards = |end: f64, edge: f64| match end - self.expected {
            0.0 => 0.0,
            distance => distance / (edge - self.expected),
        };
        towards(self.interval.high, self.band.high).max(towards(self.interval.low, self.band.low))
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

    fn verdict(claim: &Claim, mean: f64, std: f64, runs: usize) -> Verdict {
        let mut values: Vec<f64> =
            (0..runs).map(|run| mean + if run % 2 == 0 { std } else { -std }).collect();
        let risk = Risk { accepting: 0.01, rejecting: 1e-6 };
        let sample = Sample::new(&mut values, risk).unwrap();
        Test::new(claim, &Evidence::new(&sample, Statistic::Mean, risk)).verdict
    }

    fn claim() -> Claim {
        let (tolerance, leeway) = (Range::around(0.0, 0.05), Range::around(1.0, 0.05));
        Claim { theory: 1.0, bias: 0.0, tolerance, errors: Errors::default(), leeway }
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
        assert_eq!(verdict(&Claim { bias: 0.2, ..claim() }, 1.2, 0.05, 100), Verdict::Agree);
    }

    /// Four standard errors from an edge lie between the quantiles of the two risks, 2.6 and 5.2.
    #[test]
    fn only_a_rejection_shares_its_risk() {
        assert_eq!(verdict(&claim(), 1.01, 0.1, 100), Verdict::Agree);
        assert_eq!(verdict(&claim(), 1.09, 0.1, 100), Verdict::Inconclusive);
    }

    #[test]
    fn an_error_can_only_withdraw_a_verdict() {
        let unsure = |paths| Claim { errors: Errors { paths, ..Errors::default() }, ..claim() };
        for mean in (0..40).map(|step| 1.0 + 0.01 * f64::from(step)) {
            let exact = verdict(&claim(), mean, 0.05, 100);
            for error in [0.01, 0.1, 1.0] {
                assert!([exact, Verdict::Inconclusive].contains(&verdict(
                    &unsure(error),
                    mean,
                    0.05,
                    100
                )));
            }
            assert_eq!(verdict(&unsure(1.0), mean, 0.05, 100), Verdict::Inconclusive);
        }
    }
}
