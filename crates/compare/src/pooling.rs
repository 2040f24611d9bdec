//! Tests that the runs of two engines have one law, before they count as one ensemble.
//!
//! Each recorded quantity at each record gets a Kolmogorov–Smirnov test. Two samples of sizes n and m from
//! one law are further apart than D with a chance below 2 exp(−2 D² nm/(n + m)).

use orderpar_model::Case;

use crate::scatter::magnitudes;

/// The chance of a false alarm in one ensemble, over all its tests.
const FALSE_ALARM: f64 = 1e-6;

/// Beside the hundred runs of a first look, more than this many add little to the power.
const MOST_RUNS: usize = 1000;

/// The engines round differently, so values count as equal within this share of their size. It is far above
/// the round-off of single precision.
const ROUND_OFF: f64 = 1e-4;

/// The first of so many `records` at which the `first` runs differ from the rest of the `count`. `row` gives
/// the recorded quantities of a run at a record.
pub(crate) fn first_difference<'a>(
    case: &Case,
    (first, count, records): (usize, usize, usize),
    row: &dyn Fn(usize, usize) -> &'a [f64],
) -> Option<usize> {
    let groups = [0..first, first..count.min(first + MOST_RUNS)];
    let [n, m] = groups.each_ref().map(|runs| runs.len() as f64);
    let width = case.observables.recorded().len();
    let allowed =
        ((2.0 * (records * width) as f64 / FALSE_ALARM).ln() * (n + m) / (2.0 * n * m)).sqrt();
    (0..records).filter(|_| m > 0.0).find(|&record| {
        let sizes = magnitudes(case, row(0, record));
        sizes.into_iter().enumerate().any(|(quantity, size)| {
            let [one, other] = groups.clone().map(|runs| {
                let mut values = Vec::from_iter(runs.map(|run| row(run, record)[quantity]));
                values.sort_unstable_by(f64::total_cmp);
                values
            });
            let floor = size.map_or(case.observables.resolution(), |size| ROUND_OFF * size);
            lead(&one, &other, floor).max(lead(&other, &one, floor)) > allowed
        })
    })
}

/// The most by which the distribution of the sorted values `one` exceeds that of the `other`.
fn lead(one: &[f64], other: &[f64], floor: f64) -> f64 {
    let at = |(rank, &value): (usize, &f64)| {
        let reach = value + floor + ROUND_OFF * value.abs();
        let below = other.partition_point(|it| it.total_cmp(&reach).is_le());
        (rank + 1) as f64 / one.len() as f64 - below as f64 / other.len() as f64
    };
    one.iter().enumerate().filter(|it| (it.1 + floor).is_finite()).map(at).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// Where 100 runs differ from 900 that are shifted by `shift` at the second of two records. The first
    /// has no spread, and differs by round-off.
    fn difference(shift: f64, seed: u64) -> Option<usize> {
        let case = orderpar_config::from_toml("model = 'two-layer'").unwrap().cases.remove(0);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let of_run = |run: usize| {
            let later = f64::from(run >= 100);
            [[0.5 + 1e-7 * later; 4], [1.0 + random.random::<f64>() + shift * later; 4]]
        };
        let rows = Vec::from_iter((0..1000).map(of_run));
        first_difference(&case, (100, 1000, 2), &|run, record| &rows[run][record])
    }

    /// The hundred equal laws raise a false alarm with a chance of 1e-4.
    #[test]
    fn one_law_passes_and_a_shifted_one_fails() {
        assert!((0..100).all(|seed| difference(0.0, seed).is_none()));
        assert!((0..100).all(|seed| difference(0.5, seed) == Some(1)));
    }
}
