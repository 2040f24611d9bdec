//! Judges the runs' times of escape against the paths', by the quartiles of their laws.

use orderpar_model::{Case, PATHS_PER_TWIN};

use super::{EscapeLaw, EscapeTimes};
use crate::equivalence::{Claim, Errors, Evidence, MISS_CHANCE, STANDARD_ERRORS};
use crate::finite_size::unpredicted_bias;
use crate::prediction::is_in_window;
use crate::{Range, Risk, Test};

/// The shares of the runs whose times are judged, with their names.
pub(crate) const QUARTILES: [(f64, &str); 3] = [
    (0.25, "the first quartile of the escape times"),
    (0.5, "the median of the escape times"),
    (0.75, "the third quartile of the escape times"),
];

/// The test of one of them.
#[derive(Debug, Clone)]
pub(crate) struct QuartileTest {
    pub name: &'static str,
    pub test: Test,
}

impl EscapeTimes {
    /// The test of each quartile whose band lies within the records, which go up to α = `end`.
    pub(crate) fn tests(&self, case: &Case, end: f64, risk: Risk) -> Vec<QuartileTest> {
        let Some(paths) = &self.predicted else { return Vec::new() };
        let twinned = paths.times.iter().step_by(PATHS_PER_TWIN).take(self.coarse.len());
        let twins = [twinned.copied().collect(), self.coarse.clone()]
            .map(|times| EscapeLaw::new(times, end));
        let test = |(share, name): (f64, &'static str)| {
            let (theory, Range { low, high }) = paths.quantile(share, MISS_CHANCE)?;
            let [fine, coarse] =
                twins.each_ref().map(|it| it.quantile(share, 0.0).map_or(0.0, |it| it.0.min(end)));
            let sampling = 0.5 * (high - low.max(0.0));
            let steps = (fine - coarse).abs();
            let leeway = Range::around(
                theory,
                unpredicted_bias(theory, theory, self.size as f64) + 2.0 * (sampling + steps),
            );
            let tolerance = Range::around(0.0, case.check.tolerance * theory);
            let errors = Errors { paths: sampling / STANDARD_ERRORS, steps, ..Errors::default() };
            let [accepting, rejecting] = risk.both().map(|it| self.measured.quantile(share, it));
            let evidence = Evidence {
                observed: accepting?.0,
                intervals: [accepting?.1, rejecting?.1],
                risk,
                spread: errors.paths * (paths.times.len() as f64).sqrt(),
                runs: self.runs as u64,
            };
            let test =
                Test::new(&Claim { theory, bias: 0.0, tolerance, errors, leeway }, &evidence);
            (test.band.high < end && is_in_window(case, theory))
                .then_some(QuartileTest { name, test })
        };
        QUARTILES.into_iter().filter_map(test).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Verdict::{self, Agree, Disagree, Inconclusive};

    /// The paths' times lie evenly between 50 and 70, and all times are watched up to 80.
    fn verdicts(runs: u32, (first, last): (f64, f64)) -> Vec<Verdict> {
        let case = orderpar_config::from_toml("model = 'two-layer'").unwrap().cases.remove(0);
        let law = |count: u32, first: f64, last: f64| {
            let time = |index| {
                Some(first + (last - first) * f64::from(index) / f64::from(count))
                    .filter(|&it| it < 80.0)
            };
            EscapeLaw::new((0..count).map(time).collect(), 80.0)
        };
        let (measured, predicted) = (law(runs, first, last), Some(law(10_000, 50.0, 70.0)));
        let times = EscapeTimes {
            size: 1000,
            runs: runs as usize,
            measured,
            theory: None,
            predicted,
            coarse: Vec::new(),
        };
        times.tests(&case, 80.0, Risk::new(&case, 10)).iter().map(|it| it.test.verdict).collect()
    }

    #[test]
    fn a_law_that_is_late_or_too_wide_is_rejected() {
        assert_eq!(verdicts(1000, (51.0, 71.0)), [Agree; 3]);
        assert_eq!(verdicts(20, (50.0, 70.0)), [Inconclusive; 3]);
        assert_eq!(verdicts(1000, (70.0, 90.0)), [Disagree; 3]);
        assert_eq!(verdicts(5000, (30.0, 90.0)), [Disagree, Agree, Disagree]);
    }
}
