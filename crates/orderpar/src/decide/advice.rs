//! The overrides that would decide what the looks have left open, and the time that they would take.

use orderpar_compare::{Advice, Counts, Effort, round_up, share_left_out};
use orderpar_model::{Automatic, Case, Engine};
use orderpar_report::AdvisedJob;

use super::Decision;
use super::methods::MOST_LEFT_OUT;
use super::prices::{Price, further_engine};

/// Training that took less than this many seconds says too little about the machine's speed.
const TELLING_SECONDS: f64 = 0.05;

/// The reduced engine is worth a mention when it saves this many seconds of one core, and half the time.
const WORTH_SAVING: f64 = 10.0;

/// The runs, and as many paths, that a committee needs to pin its way off a plateau down to 5%. The
/// advised budget has room for some times that.
const USUAL_COUNT: u64 = 5000;
const ROOM: f64 = 4.0;

/// A case with runs, the advice that it has, and the price of one of its paths if it has or wants any.
struct Part<'a> {
    case: &'a Case,
    effort: Option<Effort>,
    path: Option<Price>,
}

impl Decision<'_> {
    /// Gives the findings their advice: the diffusion for the cases that want it, unless more runs would
    /// decide over the whole range, and for less.
    pub(super) fn advise(&mut self) {
        let judged = || {
            self.settled
                .cases
                .iter()
                .zip(&self.findings.cases)
                .filter_map(|(case, result)| Some((case, result, result.judgement.as_ref()?)))
        };
        if judged().all(|it| it.2.advice.is_none() && !it.2.wants_paths) {
            return;
        }
        let (mut plain, mut diffusing, mut is_whole) = (Vec::new(), Vec::new(), true);
        for (case, result, judgement) in judged() {
            let price =
                || Price::of_path(case, result, Price::MOST_FOR_A_PATH, self.runs.memo(self.call));
            let (effort, path) = (
                judgement.effort(),
                (case.has_paths() || judgement.wants_paths).then(price).flatten(),
            );
            let with_paths =
                path.filter(|_| judgement.wants_paths).and_then(|_| with_diffusion(case));
            is_whole &= with_paths.is_none() || effort.is_some_and(|it| it.alpha_max.is_none());
            plain.push(Part { case, effort, path: path.filter(|_| case.has_paths()) });
            diffusing.push(Part { case, effort: with_paths.or(effort), path });
        }
        let [by_runs, by_paths] = [&plain, &diffusing].map(|parts| job(parts, self.pace()));
        let least = |job: &AdvisedJob| job.seconds_reduced.unwrap_or(job.seconds);
        let by_runs = by_runs
            .filter(|job| is_whole && by_paths.as_ref().is_none_or(|it| least(job) <= least(it)));
        if by_runs.is_none() {
            let judgements = self.findings.cases.iter_mut().filter_map(|it| it.judgement.as_mut());
            for (judgement, part) in judgements.zip(diffusing) {
                let budget = by_paths.as_ref().and_then(|job| job.effort.budget);
                let effort = part.effort.map(|it| Effort { budget: it.budget.and(budget), ..it });
                judgement.advice = effort.map(Advice::Simulate).or(judgement.advice.take());
            }
        }
        self.findings.advice = by_runs.or(by_paths);
    }

    /// The time that this call took for a second of the model of costs.
    fn pace(&self) -> f64 {
        let facts = &self.findings.provenance;
        if facts.simulation_seconds > TELLING_SECONDS
            && facts.examples_computed == facts.examples_total
        {
            facts.simulation_seconds / orderpar_batch::Job::new(&self.settled.cases).seconds()
        } else {
            1.0 / facts.threads as f64
        }
    }
}

/// What `case` would need under the diffusion.
fn with_diffusion(case: &Case) -> Option<Effort> {
    let size = case.simulation.largest_size();
    let growth = share_left_out(case, size) / (MOST_LEFT_OUT * case.check.tolerance);
    let size = if growth > 1.0 { round_up(growth * size as f64) as u64 } else { size as u64 };
    let (paths, budget) = (Some(USUAL_COUNT), Some(case.auto.budget as u64));
    growth.is_finite().then_some(Effort { runs: USUAL_COUNT, size, alpha_max: None, paths, budget })
}

/// The job that follows the advice of all `parts`, on a machine of this `pace`.
fn job(parts: &[Part<'_>], pace: f64) -> Option<AdvisedJob> {
    let cases = Vec::from_iter(parts.iter().map(|it| it.case));
    // An override reaches every case, so it gives none less than it has.
    let advised = parts.iter().filter_map(|it| it.effort).reduce(Effort::max)?;
    let mut effort = parts
        .iter()
        .filter(|it| it.effort.is_none())
        .map(|it| Effort::of(it.case))
        .fold(advised, Effort::max);
    effort.paths =
        effort.paths.and(effort.paths.max(cases.iter().map(|it| Counts::of(it).paths).max()));
    let grows =
        parts.iter().any(|it| it.effort.is_some_and(|own| own.size > Effort::of(it.case).size));
    let names_size = grows || cases.iter().all(|it| it.simulation.sizes == [effort.size as usize]);

    let seconds_on =
        |engine| parts.iter().map(|it| it.seconds(effort, engine, names_size)).sum::<f64>();
    let own = seconds_on(None);
    let reduced =
        cases.iter().all(|it| it.is_reducible()).then(|| seconds_on(Some(Engine::Reduced)));
    let reduced = reduced.filter(|&reduced| own - reduced > WORTH_SAVING.max(reduced));
    let takes_reduced = reduced.is_some() && cases.iter().all(|it| it.auto.engine);
    let seconds = reduced.filter(|_| takes_reduced).unwrap_or(own);
    effort.budget = effort.budget.map(|it| it.max(round_up(ROOM * seconds) as u64));
    let mut overrides = overrides(&cases, effort, names_size);
    overrides.extend(takes_reduced.then(|| "simulation.engine=reduced".to_owned()));
    let seconds_reduced = reduced.filter(|_| !takes_reduced).map(|it| pace * it);
    Some(AdvisedJob { effort, overrides, seconds: pace * seconds, seconds_reduced })
}

impl Part<'_> {
    /// The cost of this part under `effort`, on any other `engine`, and at its own N unless the advice
    /// `names_size`.
    fn seconds(&self, effort: Effort, engine: Option<Engine>, names_size: bool) -> f64 {
        let mut case = self.case.clone();
        if names_size {
            case.simulation.sizes = vec![effort.size as usize];
        }
        let engines = [case.simulation.engine, further_engine(&case)];
        let [first, further] = engines.map(|own| Price::of_run(&case, engine.unwrap_or(own)));
        let counts = Counts { runs: effort.runs, paths: effort.paths.unwrap_or(case.theory.paths) };
        let all = |run| Price::of_all(counts, [run, self.path.unwrap_or_default()]).seconds;
        match effort.budget {
            Some(_) => Automatic::FIRST_RUNS as f64 * first.seconds + all(further),
            None => all(first),
        }
    }
}

/// `effort` as overrides for all `cases`, such as `simulation.runs=400`.
pub(crate) fn overrides(cases: &[&Case], effort: Effort, names_size: bool) -> Vec<String> {
    let Effort { runs, size, alpha_max, paths, budget } = effort;
    let any = |holds: fn(&Case) -> bool| cases.iter().any(|case| holds(case));
    let mut all = Vec::new();
    match budget {
        Some(budget) => {
            all.extend(
                any(|it| !it.auto.fluctuations && !it.has_paths())
                    .then(|| "theory.fluctuations=auto".to_owned()),
            );
            all.extend(
                any(|it| !it.auto.paths && it.theory.paths > 0)
                    .then(|| "theory.paths=auto".to_owned()),
            );
            all.extend(any(|it| !it.auto.runs).then(|| "simulation.runs=auto".to_owned()));
            all.push(format!("simulation.budget={budget}"));
        }
        None => all.push(format!("simulation.runs={runs}")),
    }
    all.extend(names_size.then(|| format!("simulation.N={size}")));
    all.extend(alpha_max.map(|last| format!("check.alpha_max={last}")));
    all.extend(paths.filter(|_| budget.is_none()).map(|paths| format!("theory.paths={paths}")));
    all
}
