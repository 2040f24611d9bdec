//! Chooses the diffusion and the median, where a file leaves that open.

use orderpar_compare::{Alpha, Brief, CaseResult, Table, share_left_out};
use orderpar_math::numbers::rounded;
use orderpar_model::Case;

use super::Decision;
use super::prices::Price;
use crate::Error;

/// The first paths of all cases may take `simulation.budget`, and never less than this many seconds. That is
/// enough for a few small committees.
const LEAST_SECONDS_FOR_PATHS: f64 = 30.0;

/// Paths that a verdict does not need are taken if they cost no more than so many times the runs, or so many
/// seconds.
const FAR_MORE: f64 = 4.0;
const NO_WAIT: f64 = 1.0;

/// Paths decide little once what they leave out fills more than this share of the tolerance.
pub(super) const MOST_LEFT_OUT: f64 = 0.3;

impl Decision<'_> {
    /// Revises the first look, which has been judged by the linear theory and the mean.
    pub(super) fn choose_methods(&mut self) -> Result<(), Error> {
        let switched = self.choose_diffusion();
        self.evaluate(&switched)?;
        let has_failed = |&index: &usize| {
            self.findings.cases[index].judgement.as_ref().is_some_and(|it| it.outlook.is_none())
        };
        let failed = Vec::from_iter(switched.into_iter().filter(has_failed));
        for &index in &failed {
            let choices = &mut self.plan.cases[index];
            choices.diffusion = false;
            choices.methods =
                vec!["no diffusion, since its paths do not reach every point".to_owned()];
        }
        self.evaluate(&failed)?;

        let mut switched = Vec::new();
        for (index, (case, result)) in
            self.settled.cases.iter().zip(&self.findings.cases).enumerate()
        {
            let choices = &mut self.plan.cases[index];
            if case.auto.fluctuations && choices.methods.is_empty() {
                let method = if has_expansion(result) {
                    "the 1/N theory"
                } else {
                    "no correction for finite N"
                };
                choices.methods.push(method.to_owned());
            }
            let calls = |table: &Table| {
                table.diffusion.as_ref().is_some_and(|it| it.calls_for_median(case, table))
            };
            choices.median = case.auto.statistic
                && case.has_runs()
                && judged_tables(case, result).iter().any(calls);
            if choices.median {
                choices
                    .methods
                    .push("the median, since a mean would rest on a few late runs".to_owned());
                switched.push(index);
            } else if case.auto.statistic {
                choices.methods.push("the mean".to_owned());
            }
        }
        self.evaluate(&switched)
    }

    /// The cases that take the diffusion. Those that need it come first, and among them the cheapest.
    fn choose_diffusion(&mut self) -> Vec<usize> {
        let memo = self.runs.memo(self.call);
        let mut candidates = Vec::new();
        for (index, (case, result)) in
            self.settled.cases.iter().zip(&self.findings.cases).enumerate()
        {
            let Some(judgement) = result.judgement.as_ref().filter(|it| it.outlook.is_some())
            else {
                continue;
            };
            let ends =
                judged_tables(case, result).iter().filter_map(|it| it.end_of_expansion(case));
            let cause = match ends.reduce(f64::min) {
                Some(alpha) => format!("the 1/N theory ends at α = {}", Alpha(alpha)),
                None if judgement.wants_paths => "the runs stray from the limit".to_owned(),
                None => continue,
            };
            if !(case.auto.fluctuations && result.could_use_paths(case)) {
                continue;
            }
            let (limit, paths) =
                (case.auto.budget.max(LEAST_SECONDS_FOR_PATHS), case.theory.paths as f64);
            let price = Price::of_path(case, result, limit / paths, memo);
            let seconds = price.map_or(f64::INFINITY, |it| paths * it.seconds);
            candidates.push((!judgement.wants_paths, seconds, limit, index, cause));
        }
        candidates.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));

        let (mut spent, mut taken) = (0.0, Vec::new());
        for (is_optional, seconds, limit, index, cause) in candidates {
            let (case, choices) = (&self.settled.cases[index], &mut self.plan.cases[index]);
            let of_runs =
                case.simulation.runs as f64 * Price::of_run(case, case.simulation.engine).seconds;
            let left_out = share_left_out(case, case.judged_sizes()[0]);
            let is_worth_it = seconds <= NO_WAIT.max(FAR_MORE * of_runs)
                && left_out <= MOST_LEFT_OUT * case.check.tolerance;
            let skipped = |reason: &str| format!("no diffusion, though {cause}: {reason}");
            choices.methods.push(if is_optional && !is_worth_it {
                skipped("the verdict does not need it")
            } else if seconds.is_infinite() {
                skipped("its paths would take more than `simulation.budget`")
            } else if spent + seconds > limit {
                let seconds = Brief(rounded(seconds, 2));
                skipped(&format!(
                    "its paths would take {seconds} core-seconds, beyond `simulation.budget`"
                ))
            } else {
                (spent, choices.diffusion) = (spent + seconds, true);
                taken.push(index);
                format!("the diffusion, since {cause}")
            });
        }
        taken
    }
}

fn judged_tables<'a>(case: &Case, result: &'a CaseResult) -> &'a [Table] {
    &result.tables[result.tables.len().saturating_sub(case.judged_sizes().len())..]
}

fn has_expansion(result: &CaseResult) -> bool {
    result
        .tables
        .iter()
        .flat_map(|table| table.rows.iter().flatten())
        .any(|cell| cell.predicted_bias.is_some())
}
