//! Checks the ε_g that runs take from their overlaps against what they have measured on examples.
//!
//! One run has too few examples to tell, so the runs are pooled: at each record, and over all records.

use orderpar_model::{Audit, Case, Quantity};

use crate::Risk;
use crate::sample::{Sample, student_quantile};

/// The standard errors by which a right formula misses about once in a million tests.
const STANDARD_ERRORS: f64 = 5.0;
const MISS_CHANCE: f64 = 5.7e-7;

/// So few runs say little about the noise of their examples. It is then taken to be at most this many
/// times the error itself for each example, which is above the 6.7 of a cubic target.
const FEW_RUNS: usize = 10;
const MOST_RELATIVE_NOISE: f64 = 10.0;

/// A field of fewer terms is so far from Gaussian that ε_g can be off by several percent, which is too little
/// for the examples to show.
const FEWEST_TERMS: f64 = 100.0;

/// Whether the formula is not to be trusted at N = `size`, whatever the examples say. A square error of linear
/// units needs only the second moments of the inputs.
pub(crate) fn is_doubtful(case: &Case, size: usize) -> bool {
    let dynamics = &case.dynamics;
    let terms = dynamics.spectrum().components().map_or(size as f64, |it| it.fewest_terms());
    let is_exact =
        dynamics.two_layer().is_some_and(|it| it.has_closed_error() && it.unit.is_linear());
    !dynamics.data.inputs.is_isotropic() && terms < FEWEST_TERMS && !is_exact
}

/// Whether `quantity` comes from the same formula as ε_g, but is not measured.
pub(crate) fn is_unmeasured(quantity: Quantity) -> bool {
    matches!(quantity, Quantity::EpsP | Quantity::TaskError(_) | Quantity::EpsAvg)
}

/// Whether the formula fails. `pair` gives the formula's ε_g and the measured one for a run and a record,
/// with NaN for what is not known.
pub(crate) fn formula_fails(
    case: &Case,
    audit: Audit,
    (runs, records): (usize, usize),
    pair: &dyn Fn(usize, usize) -> [f64; 2],
) -> bool {
    // The harmonic mean, since the runs count alike.
    let examples =
        runs as f64 / (0..runs as u64).map(|run| 1.0 / audit.examples(run) as f64).sum::<f64>();
    let (dynamics, scale) = (&case.dynamics, case.dynamics.error_scale());
    // A mistake that is rare may be in no example, which then show no noise. Its chance is about ε_g/scale.
    let rare = if dynamics.two_layer().is_none_or(|it| it.has_rare_errors()) { scale } else { 0.0 };
    let least =
        if dynamics.has_error_floor() { 100.0 * case.observables.resolution() } else { scale };
    // For each record: its weight, and the least and the most variance of one weighted example.
    let noise = |record: usize| {
        let known = (0..runs).map(|run| pair(run, record)).filter(|it| (it[0] + it[1]).is_finite());
        let (count, sums) = known.fold((0.0, [0.0; 2]), |(count, sums), it| {
            (count + 1.0, [0, 1].map(|k| sums[k] + it[k].abs()))
        });
        let [formula, measured] = sums.map(|sum| (sum / count).max(least));
        let weight = formula.max((formula * rare).sqrt()).recip();
        let most = (MOST_RELATIVE_NOISE * weight * formula.max(measured)).powi(2);
        [weight, weight * weight * formula * rare, most]
    };
    let noises = Vec::from_iter((0..records).map(noise));
    let fails = |records: std::ops::Range<usize>| {
        let gap = |run: usize| {
            let term = |record| {
                let [formula, measured] = pair(run, record);
                let is_resolved = (measured - formula).abs() > case.observables.resolution();
                noises[record][0] * (measured - formula) * f64::from(is_resolved)
            };
            Some(records.clone().map(term).sum::<f64>()).filter(|gap| gap.is_finite())
        };
        let mut gaps = Vec::from_iter((0..runs).filter_map(gap));
        let count = gaps.len();
        let [least, most] = [1, 2].map(|kind| {
            let variance: f64 = noises[records.clone()].iter().map(|it| it[kind]).sum();
            STANDARD_ERRORS * (variance / (examples * count as f64)).sqrt()
        });
        Sample::new(&mut gaps, Risk::default()).is_some_and(|gaps| {
            let seen = student_quantile(count as f64, MISS_CHANCE) * gaps.sem();
            gaps.mean.abs() > if count < FEW_RUNS { seen.min(most) } else { seen }.max(least)
        })
    };
    fails(0..records) || (0..records).any(|record| fails(record..record + 1))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// Of 100 ensembles of a perceptron, how many fail, where the formula gives `formula` for `truth`.
    fn failures(formula: f64, truth: f64, runs: usize) -> usize {
        let case = orderpar_config::from_toml("model = 'perceptron'").unwrap().cases.remove(0);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let fails = |_: &u32| {
            let measure = |_| (0..200).filter(|_| random.random_bool(truth)).count() as f64 / 200.0;
            let measured = Vec::from_iter((0..5 * runs).map(measure));
            let pair = |run: usize, record: usize| [formula, measured[5 * run + record]];
            formula_fails(&case, Audit::Inputs(200), (runs, 5), &pair)
        };
        (0..100).filter(fails).count()
    }

    /// The 400 right ensembles raise a false alarm with a chance of about 1%, most of it from the skew
    /// of rare mistakes.
    #[test]
    fn a_right_formula_passes_even_if_no_example_shows_its_errors() {
        for (error, runs) in [(0.2, 30), (0.2, 1), (0.01, 3), (1e-5, 30)] {
            assert_eq!(failures(error, error, runs), 0, "{error} in {runs} runs");
        }
    }

    #[test]
    fn a_wrong_one_fails() {
        assert_eq!(failures(0.2, 0.23, 30), 100);
        assert_eq!(failures(1e-9, 0.01, 30), 100);
        assert_eq!(failures(0.2, 0.001, 5), 100);
    }
}
