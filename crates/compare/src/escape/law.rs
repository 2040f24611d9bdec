//! The law of a set of escape times, of which some may lie beyond the end.

use orderpar_model::Statistic;
use serde::Serialize;

use crate::sample::quantile_interval;
use crate::{Estimate, Range, Risk, Sample};

/// There is a mean of all times if no more than this share of them is late, or a single one.
const MOST_LATE: f64 = 0.1;

/// The latest share of the times, which is taken to have an exponential tail. On a plateau it has:
/// a seed is below x with a chance in proportion to x.
const TAIL: f64 = 0.25;

/// The escapes of some runs or paths.
#[derive(Debug, Clone, Default, Serialize)]
pub struct EscapeLaw {
    /// The α of each one's first crossing, if it has one.
    #[serde(skip)]
    pub times: Vec<Option<f64>>,
    /// How many crossed. The next three statistics are of these.
    pub escaped: usize,
    /// The mean time.
    pub mean: Option<Estimate>,
    /// The time's spread from run to run.
    pub std: Option<Estimate>,
    /// The median time.
    pub median: Option<f64>,
    /// The median over all runs, with those that have not crossed as the latest, if most have.
    pub median_of_all: Option<Estimate>,
    /// The mean over all, with those that have not crossed where the tail puts them, if they are few.
    pub mean_of_all: Option<Estimate>,
}

impl EscapeLaw {
    /// Of `times` that were watched for up to α = `end`.
    pub(crate) fn new(times: Vec<Option<f64>>, end: f64) -> Self {
        let mut all: Vec<f64> = times.iter().map(|time| time.unwrap_or(end)).collect();
        let median_of_all =
            Sample::new(&mut all, Risk::default()).map(|it| it.estimate(Statistic::Median));
        let mut escaped: Vec<f64> = times.iter().flatten().copied().collect();
        let sample = Sample::new(&mut escaped, Risk::default()).filter(|sample| sample.runs > 1);
        Self {
            escaped: escaped.len(),
            mean: sample.map(|sample| sample.estimate(Statistic::Mean)),
            std: sample.map(|sample| sample.spread()),
            median: sample.map(|sample| sample.median),
            median_of_all: median_of_all.filter(|it| it.value + 3.0 * it.error < end),
            mean_of_all: sample.and_then(|_| mean_of_all(escaped, times.len(), end)),
            times,
        }
    }

    /// The mean or the median of all.
    pub fn centre(&self, statistic: Statistic) -> Option<Estimate> {
        if statistic == Statistic::Mean { self.mean_of_all } else { self.median_of_all }
    }

    /// The time by which this `share` has crossed, and an interval that misses the true one with the
    /// chance given. What lies beyond the end is infinite.
    pub(crate) fn quantile(&self, share: f64, miss_chance: f64) -> Option<(f64, Range)> {
        let mut all = Vec::from_iter(self.times.iter().map(|time| time.unwrap_or(f64::INFINITY)));
        all.sort_by(f64::total_cmp);
        let time = *all.get((share * all.len() as f64) as usize)?;
        Some((time, quantile_interval(&mut all, share, miss_chance)))
    }
}

/// An exponential tail has no memory, so each late one needs the mean excess of the tail beyond `end`.
/// Its estimate is all the time spent in the tail, over the crossings there.
fn mean_of_all(mut times: Vec<f64>, count: usize, end: f64) -> Option<Estimate> {
    let (escaped, late) = (times.len(), count - times.len());
    if late as f64 > (MOST_LATE * count as f64).max(1.0) {
        return None;
    }
    times.sort_by(f64::total_cmp);
    times.resize(count, end);
    let first = (((1.0 - TAIL) * count as f64) as usize).clamp(1, escaped - 1);
    let spent: f64 = times[first..].iter().map(|time| time - times[first - 1]).sum();
    let crossings = (escaped - first) as f64;
    let excess = spent / crossings;
    times[escaped..].fill(end + excess);
    let Estimate { value, error } =
        Sample::new(&mut times, Risk::default())?.estimate(Statistic::Mean);
    // Each late one has a spread of its own, and all share the error of the excess.
    let of_late = excess * (late as f64 * (1.0 + late as f64 / crossings)).sqrt() / count as f64;
    Some(Estimate { value, error: error.hypot(of_late) })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// The times are 5 − ln|seed|, whose mean is 5 + (γ + ln 2)/2. Four standard errors give a false
    /// alarm once in 16,000. The mean of those that have crossed is far outside them.
    #[test]
    fn late_runs_do_not_bias_the_mean_of_all() {
        let (mut random, end) = (Xoshiro256PlusPlus::seed_from_u64(1), 7.3);
        let time = |_| {
            Some(5.0 - random.sample::<f64, _>(StandardNormal).abs().ln()).filter(|&it| it < end)
        };
        let law = EscapeLaw::new((0..100_000).map(time).collect(), end);
        let misses = |it: Estimate| (it.value - 5.635_181).abs() > 4.0 * it.error;
        assert!(
            law.escaped < 93_000 && misses(law.mean.unwrap()) && !misses(law.mean_of_all.unwrap())
        );
    }

    #[test]
    fn one_late_run_of_a_few_leaves_a_mean_but_many_do_not() {
        let law = |late: usize| {
            let times = [1.0, 2.0, 3.0, 4.0].map(Some).into_iter().chain(vec![None; late]);
            EscapeLaw::new(times.collect(), 5.0).mean_of_all.map(|it| it.value)
        };
        assert_eq!([law(0), law(1), law(2)], [Some(2.5), Some(3.6), None]);
    }
}
