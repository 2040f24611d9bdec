//! How many runs and paths are expected to decide a case.
//!
//! Further runs and paths join those that there are. So of the gap that is seen now, the part that is noise
//! shrinks with the ratio ρ of the new variance to the present one, and the chance that is still to come has
//! √(1 − ρ) of the new standard error.

use orderpar_model::Case;

use crate::equivalence::RUNS_TO_REJECT;
use crate::escape::QuartileTest;
use crate::sample::{normal_quantile, student_quantile};
use crate::{Cell, Note, Risk, Table, Test};

/// The sizes that are tried grow by this factor, up to a number that no machine could hold.
const LADDER: f64 = 1.1;
const HOPELESS: f64 = 1e9;

/// The bias of a right theory is taken to be about this share of the margin.
const USUAL_BIAS: f64 = 0.2;

/// A gap begins to count as real at so many standard errors, which the worst of some dozens of points reaches by
/// chance. At twice as many, all of it counts.
const NOISE: f64 = 2.5;

/// The runs and the paths at each N.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    /// The runs.
    pub runs: u64,
    /// The paths, or zero without the diffusion.
    pub paths: u64,
}

impl Counts {
    /// The runs and paths that are in force for `case`.
    pub fn of(case: &Case) -> Self {
        Self {
            runs: case.simulation.runs,
            paths: if case.has_paths() { case.theory.paths } else { 0 },
        }
    }
}

/// How the counts may grow.
#[derive(Debug, Clone, Copy)]
pub struct Growth {
    /// The proportion in which the runs grow, or zero if they are fixed.
    pub runs: f64,
    /// The proportion in which the paths grow, or zero if they are fixed.
    pub paths: f64,
    /// The standard errors to keep free for chance.
    pub caution: f64,
    /// The least factor on one of them that is worth taking.
    pub least: f64,
}

/// The tests of a case, as more runs and paths would change them.
#[derive(Debug, Clone)]
pub struct Outlook {
    pub(crate) prospects: Vec<Prospect>,
    pub(crate) counts: Counts,
    pub(crate) risk: Risk,
}

/// One test, at the present counts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Prospect {
    /// The runs' centre less the expected value, unless all runs will be new.
    pub gap: Option<f64>,
    /// How far the band reaches below and above the expected value, less the errors that stay.
    pub room: [f64; 2],
    /// Twice those errors, by which the interval must pass the ends of the room to leave the band.
    pub beyond: f64,
    /// The standard errors of the two centres.
    pub of_runs: f64,
    pub of_paths: f64,
    pub of_steps: f64,
}

impl Prospect {
    /// Of a `test` whose runs have this `standard_error`. Unless it `can_reject`, it can only agree.
    pub fn new(test: &Test, standard_error: f64, can_reject: bool) -> Self {
        let staying = test.errors.fixed() + test.errors.left_out;
        Self {
            gap: Some(test.observed - test.expected),
            room: [test.expected - test.band.low, test.band.high - test.expected]
                .map(|reach| reach - staying),
            beyond: if can_reject { 2.0 * staying } else { f64::INFINITY },
            of_runs: standard_error,
            of_paths: test.errors.paths,
            of_steps: test.errors.steps,
        }
    }

    /// Whether it is expected to agree, and to disagree, once the two variances have shrunk to these shares.
    /// `quantiles` are those of the two kinds of [`Risk`].
    fn verdicts(&self, [runs, paths]: [f64; 2], quantiles: [f64; 2], caution: f64) -> [bool; 2] {
        let now = self.of_runs.hypot(self.of_paths);
        let then = (self.of_runs * runs.sqrt()).hypot(self.of_paths * paths.sqrt());
        let kept = if now > 0.0 && self.gap.is_some() { (then / now).powi(2) } else { 0.0 };
        let [accepting, rejecting] = quantiles.map(|quantile| {
            (quantile + caution * (1.0 - kept).max(0.0).sqrt()) * then
                + self.of_steps * paths.sqrt()
        });
        let (gap, [below, above]) = (self.gap.unwrap_or(0.0), self.room);
        let usual = USUAL_BIAS * below.min(above);
        let real = (2.0 * (gap.abs() - NOISE * now))
            .max(gap.abs() / (1.0 + (now / usual).powi(2)))
            .min(gap.abs());
        let ahead = real.copysign(gap) * (1.0 - kept) + gap * kept;
        let outside = (gap - above).max(-gap - below) - self.beyond;
        [-below <= ahead - accepting && ahead + accepting <= above, outside - now > rejecting]
    }
}

impl Outlook {
    /// Of the tests in `table`, and those of its times of escape.
    pub(crate) fn new(case: &Case, table: &Table, quartiles: &[QuartileTest], risk: Risk) -> Self {
        let of_points = table.tests().map(|(.., cell, test)| {
            let can_reject = test.is_unexplained
                && (case.auto.runs || table.runs >= RUNS_TO_REJECT)
                && !cell.notes.iter().any(Note::is_finite_size);
            let prospect = Prospect::new(test, runs_error(case, cell, test), can_reject);
            // Where the runs need not meet the theory, a gap is not put down to noise.
            let stays_out = cell.has_caveat() && !test.band.holds(test.observed);
            Prospect { room: if stays_out { [f64::NAN; 2] } else { prospect.room }, ..prospect }
        });
        let of_escapes = quartiles.iter().map(|QuartileTest { test, .. }| {
            Prospect::new(test, escape_error(test, table), test.is_unexplained)
        });
        Self { prospects: of_points.chain(of_escapes).collect(), counts: Counts::of(case), risk }
    }

    /// The least counts that are expected to decide, if any are.
    pub fn to_decide(&self, growth: Growth) -> Option<Counts> {
        let Counts { runs, paths } = self.counts;
        let efforts = std::iter::successors(Some(1.0), |effort| Some(effort * LADDER));
        let counts_at = |effort: f64| Counts {
            runs: runs.max(round_up(effort * growth.runs) as u64),
            paths: paths.max(round_up(effort * growth.paths) as u64),
        };
        let mut ladder = Vec::from_iter(efforts.take_while(|&it| it < HOPELESS).map(counts_at));
        ladder.dedup();
        let has_grown = |new: u64, old: u64| old > 0 && new as f64 >= growth.least * old as f64;
        ladder.retain(|it| has_grown(it.runs, runs) || has_grown(it.paths, paths));
        ladder.into_iter().find(|&counts| self.is_decided_by(counts, growth.caution))
    }

    fn is_decided_by(&self, counts: Counts, caution: f64) -> bool {
        let shares = [
            self.counts.runs as f64 / counts.runs as f64,
            self.counts.paths as f64 / counts.paths.max(1) as f64,
        ];
        // From a few hundred runs on, Student's quantile is the normal one to a percent.
        let quantiles = self.risk.both().map(|risk| match counts.runs {
            ..400 => student_quantile(counts.runs as f64, risk),
            _ => normal_quantile(risk),
        });
        let verdicts = || self.prospects.iter().map(|it| it.verdicts(shares, quantiles, caution));
        verdicts().all(|[agrees, _]| agrees) || verdicts().any(|[_, disagrees]| disagrees)
    }
}

/// The standard error of the runs' centre, on the safe side of a small ensemble's estimate.
pub(crate) fn runs_error(case: &Case, cell: &Cell, test: &Test) -> f64 {
    let Some(sample) = cell.sample else { return 0.0 };
    let runs = sample.runs as f64;
    if cell.has_paths() && !cell.is_sampled && 2 * sample.runs < case.theory.paths {
        // The paths are many, and a few runs would overstate the spread at their worst point.
        return test.errors.paths * (case.theory.paths as f64 / runs).sqrt();
    }
    let measured = if test.standard_error.is_finite() { test.standard_error } else { sample.sem() };
    let predicted = cell.predicted_std.filter(|_| !cell.has_paths()).unwrap_or(0.0) / runs.sqrt();
    predicted.max(measured * (1.0 + runs.sqrt().recip()))
}

/// The standard error of a quartile of the runs' times of escape, by the spread of the paths' times.
pub(crate) fn escape_error(test: &Test, table: &Table) -> f64 {
    test.spread / (table.runs as f64).sqrt()
}

/// Up to two significant digits.
pub fn round_up(value: f64) -> f64 {
    let mut unit = 1.0;
    while value > 100.0 * unit && unit < f64::MAX {
        unit *= 10.0;
    }
    (value / unit).ceil() * unit
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts that decide a band of ±1, where 100 runs and 1000 paths have these standard errors.
    fn needed(gap: Option<f64>, [of_runs, of_paths]: [f64; 2], paths: f64) -> Option<Counts> {
        let prospect =
            Prospect { gap, room: [1.0; 2], beyond: 0.0, of_runs, of_paths, of_steps: 0.0 };
        let outlook = Outlook {
            prospects: vec![prospect],
            counts: Counts { runs: 100, paths: 1000 },
            risk: Risk { accepting: 0.0027, rejecting: 1e-5 },
        };
        outlook.to_decide(Growth { runs: 1.0, paths, caution: 2.0, least: 2.0 })
    }

    /// Five standard errors must fit the band, which takes 25 times the samples, or 50 times each of two kinds.
    #[test]
    fn the_counts_are_those_of_the_textbook() {
        assert!((2500..2900).contains(&needed(None, [1.0, 0.0], 0.0).unwrap().runs));
        assert!((50_000..58_000).contains(&needed(None, [1.0, 1.0], 10.0).unwrap().paths));
    }

    #[test]
    fn no_runs_make_up_for_too_few_paths_or_decide_at_the_edge() {
        assert_eq!(needed(None, [1.0, 0.3], 0.0), None);
        assert_eq!(needed(Some(1.0), [0.001, 0.0], 0.0).filter(|it| it.runs < 1000), None);
        assert!(needed(Some(3.0), [1.0, 0.0], 0.0).is_some());
    }
}
