//! The statistics of one observable at one α.

use orderpar_model::{Case, Statistic};
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal, StudentsT};

use crate::{Estimate, Range};

/// The chance that one interval misses its true value, for each of its two uses.
///
/// `agree` needs every interval inside its band, so it is false only if the interval at a wrong point
/// misses: an intersection-union test, in which each point may spend the whole risk. `disagree` needs only
/// one interval outside, so there the points share it (Bonferroni), however strongly they are correlated.
/// Either verdict may come at any look, so the looks share both risks.
#[derive(Debug, Clone, Copy, Default)]
pub struct Risk {
    /// For the interval that must lie inside the band.
    pub accepting: f64,
    /// For the interval that must lie outside it.
    pub rejecting: f64,
}

impl Risk {
    /// For one look at `case`, in one of so many `tests`.
    pub fn new(case: &Case, tests: usize) -> Self {
        let accepting = (1.0 - case.check.confidence) / case.looks() as f64;
        Self { accepting, rejecting: accepting / tests as f64 }
    }

    pub(crate) fn both(self) -> [f64; 2] {
        [self.accepting, self.rejecting]
    }
}

/// The interquartile range of a standard normal.
const NORMAL_IQR: f64 = 1.348_979_500_392_163_4;

/// A summary of the values that the runs took. A spread needs two runs, and is NaN for one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    /// The number of values.
    pub runs: u64,
    /// The mean over the runs.
    pub mean: f64,
    /// The standard deviation, with n − 1 degrees of freedom.
    pub std: f64,
    /// The fourth central moment over the squared variance, which sets the error of `std`.
    pub kurtosis: f64,
    /// The median over the runs.
    pub median: f64,
    /// The interquartile range, scaled to equal `std` for a normal law.
    pub quartile_std: f64,
    /// Order statistics that enclose the true median, for each kind of [`Risk`].
    pub median_intervals: [Range; 2],
}

impl Sample {
    /// Summarises finite `values`, given in run order, and shuffles them.
    pub fn new(values: &mut [f64], risk: Risk) -> Option<Self> {
        // Sums about the first value are exact when all runs agree, as they do at an exact start.
        let origin = *values.first()?;
        let count = values.len() as f64;
        let mean = origin + values.iter().map(|value| value - origin).sum::<f64>() / count;
        let scale =
            values.iter().fold(f64::MIN_POSITIVE, |scale, value| scale.max((value - mean).abs()));
        let (squares, fourths) = values.iter().fold((0.0, 0.0), |(squares, fourths), value| {
            let square = ((value - mean) / scale) * ((value - mean) / scale);
            (squares + square, fourths + square * square)
        });
        let median_intervals = risk.both().map(|chance| quantile_interval(values, 0.5, chance));
        Some(Self {
            runs: values.len() as u64,
            mean,
            std: scale * (squares / (count - 1.0)).sqrt(),
            kurtosis: if squares > 0.0 { count * fourths / (squares * squares) } else { 3.0 },
            median: quantile(values, 0.5),
            quartile_std: (quantile(values, 0.75) - quantile(values, 0.25)) / NORMAL_IQR,
            median_intervals,
        })
    }

    /// The standard error of the mean.
    pub fn sem(&self) -> f64 {
        self.std / (self.runs as f64).sqrt()
    }

    /// The standard error of the median, √(π/2) times that of the mean for a normal law.
    pub(crate) fn median_error(&self) -> f64 {
        (std::f64::consts::FRAC_PI_2 / self.runs as f64).sqrt() * self.quartile_std
    }

    /// The standard error of ln `std`, for any law with a fourth moment.
    pub(crate) fn log_std_error(&self) -> f64 {
        let count = self.runs as f64;
        0.5 * ((self.kurtosis - (count - 3.0) / (count - 1.0)) / count).sqrt()
    }

    /// The mean or the median, with its standard error.
    pub fn estimate(&self, statistic: Statistic) -> Estimate {
        match statistic {
            Statistic::Mean => Estimate { value: self.mean, error: self.sem() },
            Statistic::Median => Estimate { value: self.median, error: self.median_error() },
        }
    }

    /// The standard deviation, with its standard error.
    pub fn spread(&self) -> Estimate {
        Estimate { value: self.std, error: self.std * self.log_std_error() }
    }

    /// Student's interval, which misses the true mean with chance `miss_chance`.
    pub(crate) fn mean_interval(&self, miss_chance: f64) -> Range {
        if self.runs < 2 {
            return Range::EVERYTHING;
        }
        Range::around(self.mean, student_quantile(self.runs as f64, miss_chance) * self.sem())
    }
}

/// The |t| that the mean of `runs` values exceeds with chance `miss_chance`.
pub(crate) fn student_quantile(runs: f64, miss_chance: f64) -> f64 {
    // Beyond this the law is normal to four digits, and the inverse beta function loses accuracy.
    let freedom = (runs - 1.0).clamp(1.0, 1e5);
    let law = StudentsT::new(0.0, 1.0, freedom).expect("the degrees of freedom are positive");
    -law.inverse_cdf(0.5 * miss_chance)
}

/// The |z| that a standard normal exceeds with chance `miss_chance`.
pub(crate) fn normal_quantile(miss_chance: f64) -> f64 {
    -Normal::standard().inverse_cdf(0.5 * miss_chance)
}

/// Order statistics that enclose the true quantile at `share`, except with chance `miss_chance`.
pub(crate) fn quantile_interval(values: &mut [f64], share: f64, miss_chance: f64) -> Range {
    let (count, Range { low, high }) = (values.len(), Range::EVERYTHING);
    Range {
        low: lower_rank(count, share, miss_chance).map_or(low, |rank| order(values, rank)),
        high: lower_rank(count, 1.0 - share, miss_chance)
            .map_or(high, |rank| order(values, count - 1 - rank)),
    }
}

/// The largest rank, from zero, such that the quantile at `share` lies below it with at most half the
/// `miss_chance`.
fn lower_rank(count: usize, share: f64, miss_chance: f64) -> Option<usize> {
    let below = Binomial::new(share, count as u64).expect("a share is a probability");
    let (mut low, mut high) = (0, (share * count as f64) as usize);
    while low < high {
        let middle = (low + high) / 2;
        if 2.0 * below.cdf(middle as u64) <= miss_chance { low = middle + 1 } else { high = middle }
    }
    low.checked_sub(1)
}

fn order(values: &mut [f64], rank: usize) -> f64 {
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

pub(crate) fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    let position = fraction * (values.len() - 1) as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = rest.iter().copied().reduce(f64::min).unwrap_or(below);
    below + position.fract() * (above - below)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RISK: Risk = Risk { accepting: 0.01, rejecting: 0.007 };

    #[test]
    fn a_small_sample_has_its_textbook_statistics() {
        let sample = Sample::new(&mut [4.0, 2.0, 9.0, 4.0, 5.0, 7.0, 4.0, 5.0], RISK).unwrap();
        assert_eq!((sample.mean, sample.median), (5.0, 4.5));
        assert!((sample.std - (32.0_f64 / 7.0).sqrt()).abs() < 1e-15);
        assert!((sample.kurtosis - 2.78125).abs() < 1e-14);
        // All eight values fall on one side of the median with chance 2/256.
        assert_eq!(sample.median_intervals, [Range { low: 2.0, high: 9.0 }, Range::EVERYTHING]);
    }

    #[test]
    fn quantiles_match_the_tables() {
        for (runs, miss_chance, expected) in [
            (10.0, 0.05, 2.262_157),
            (100.0, 1e-3, 3.391_529),
            (1e7, 1e-6, 4.891_64),
            (2.0, 0.01, 63.656_74),
        ] {
            assert!((student_quantile(runs, miss_chance) / expected - 1.0).abs() < 1e-4, "{runs}");
        }
        // The 95% interval of 100 values runs from the 40th to the 61st.
        assert_eq!(lower_rank(100, 0.5, 0.05), Some(39));
        assert!(lower_rank(1_000_000, 0.5, 0.05).unwrap().abs_diff(499_019) <= 1);
    }

    #[test]
    fn equal_and_huge_values_keep_their_digits() {
        let same = Sample::new(&mut [0.1; 1000], RISK).unwrap();
        assert_eq!((same.mean, same.std), (0.1, 0.0));
        assert!(Sample::new(&mut [1e200, -1e200, 0.0], RISK).unwrap().std == 1e200);
    }
}
