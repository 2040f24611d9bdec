//! Chooses the next look at each case that is still inconclusive.

use orderpar_compare::{Brief, CaseResult, Counts, Growth, Verdict};
use orderpar_math::numbers::rounded;
use orderpar_model::Case;
use orderpar_report::Look;

use super::Decision;
use super::prices::{Price, further_engine};
use crate::theory::memo::Memo;

/// The standard errors that a look keeps free for chance: the most of these that can be afforded. Even the
/// least gives better than even odds. The first is only for the last look, since any other has a successor.
const CAUTIONS: [f64; 4] = [2.5, 1.5, 0.8, 0.3];

/// A look is worth its share of the confidence only if it has so many times the runs or the paths of the last.
const LEAST_GROWTH: f64 = 1.5;

/// The numbers that the further looks of all cases may record, whatever the budget: 2 GiB.
const MOST_VALUES: f64 = (1_u64 << 28) as f64;

/// A look that is expected to decide, and the numbers that it would add.
type Proposal = (Look, f64);

impl Decision<'_> {
    /// Adds a look to each case that one is expected to decide within the budget, the cheapest first, and gives
    /// those cases.
    pub(super) fn choose_looks(&mut self) -> Vec<usize> {
        let memo = self.runs.memo(self.call);
        let (mut seconds, mut values, mut candidates) = (0.0, 0.0, Vec::new());
        for (index, (case, result)) in
            self.settled.cases.iter().zip(&self.findings.cases).enumerate()
        {
            let looks = &self.plan.cases[index].looks;
            let is_open = looks.len() < case.looks()
                && result.judgement.as_ref().is_some_and(|it| it.verdict == Verdict::Inconclusive);
            let Some(prices) =
                (is_open || looks.len() > 1).then(|| prices(case, result, memo)).flatten()
            else {
                continue;
            };
            seconds += looks.iter().map(|look| look.seconds).sum::<f64>();
            values += Price::of_all(added(looks[0], Counts::of(case)), prices).values;
            let proposals =
                if is_open { proposals(case, result, looks, prices) } else { Vec::new() };
            candidates.extend((!proposals.is_empty()).then_some((index, proposals)));
        }
        candidates.sort_by(|a, b| a.1[0].0.seconds.total_cmp(&b.1[0].0.seconds));

        let mut taken = Vec::new();
        for (index, proposals) in candidates {
            let (budget, choices) =
                (self.settled.cases[index].auto.budget, &mut self.plan.cases[index]);
            let present = self.settled.cases[index].simulation.runs;
            let obstacle = |&(look, more): &Proposal| {
                let cost = Brief(rounded(look.seconds, 2));
                if seconds + look.seconds > budget {
                    Some(format!(
                        "a further look would take {cost} core-seconds, beyond `simulation.budget`"
                    ))
                } else if look.runs > present && !self.runs.can_grow() {
                    Some("a further look needs more runs, which `run` would add".to_owned())
                } else {
                    (values + more > MOST_VALUES)
                        .then(|| "a further look would record over 2 GiB".to_owned())
                }
            };
            match proposals.iter().find(|it| obstacle(it).is_none()) {
                None => choices.limit = obstacle(&proposals[0]),
                Some(&(look, more)) => {
                    (seconds, values) = (seconds + look.seconds, values + more);
                    choices.looks.push(look);
                    taken.push(index);
                }
            }
        }
        taken
    }
}

/// The price of a further run and of a further path.
fn prices(case: &Case, result: &CaseResult, memo: Memo<'_>) -> Option<[Price; 2]> {
    let of_path = || Price::of_path(case, result, Price::MOST_FOR_A_PATH, memo);
    let path = if case.has_paths() && case.auto.paths { of_path()? } else { Price::default() };
    Some([Price::of_run(case, further_engine(case)), path])
}

fn added(earlier: Look, counts: Counts) -> Counts {
    Counts { runs: counts.runs - earlier.runs, paths: counts.paths - earlier.paths }
}

/// The looks that are expected to decide after these `looks`, from the most cautious.
fn proposals(
    case: &Case,
    result: &CaseResult,
    looks: &[Look],
    prices: [Price; 2],
) -> Vec<Proposal> {
    let Some(outlook) = result.judgement.as_ref().and_then(|it| it.outlook.as_ref()) else {
        return Vec::new();
    };
    // Two samples of one spread give the least variance for their cost in the inverse ratio of the roots of
    // their prices.
    let [run, path] = prices.map(|price| price.seconds.sqrt());
    let (runs, paths) = (f64::from(case.auto.runs), if path > 0.0 { run / path } else { 0.0 });
    let is_pooled = further_engine(case) != case.simulation.engine;
    let propose = |&caution: &f64| {
        let counts = outlook.to_decide(Growth { runs, paths, caution, least: LEAST_GROWTH })?;
        let more = added(looks[looks.len() - 1], counts);
        let Price { seconds, values } = Price::of_all(more, prices);
        let pooled_runs = case.simulation.pooled_runs + if is_pooled { more.runs } else { 0 };
        Some((
            Look { runs: counts.runs, pooled_runs, paths: counts.paths, seconds, verdict: None },
            values,
        ))
    };
    let is_last = looks.len() + 1 == case.looks();
    CAUTIONS[usize::from(!is_last)..].iter().filter_map(propose).collect()
}
