//! From the runs of a first look to the verdict: chooses the methods that a file leaves open, and takes further
//! looks while they are expected to decide.
//!
//! Every choice follows from the experiment and its runs, so it is the same for any threads and interruptions.

mod advice;
mod looks;
mod methods;
mod plan;
mod prices;

use std::sync::Arc;

use orderpar_model::Experiment;
use orderpar_report::{Findings, Provenance};

pub(crate) use advice::overrides;
pub(crate) use plan::Plan;
pub(crate) use prices::further_engine;

use crate::Error;
use crate::input::options::Call;
use crate::judge::evaluate::{Evaluation, Goal};
use crate::runs::kept_runs::KeptRuns;
use crate::runs::train;

/// A call on its way to a verdict.
struct Decision<'a> {
    /// As its file has it.
    experiment: &'a Experiment,
    plan: Plan,
    /// The experiment with the plan in force.
    settled: Experiment,
    findings: Findings,
    runs: &'a KeptRuns,
    goal: Goal<'a>,
    call: &'a Call<'a>,
}

/// The `experiment` with all choices in force, and what `goal` asks of it. `runs` has those of the first look.
/// `meanwhile` sees the first curves before the effects of finite size are known.
pub(crate) fn decide(
    experiment: &Experiment,
    (runs, provenance): (&KeptRuns, Provenance),
    goal: Goal<'_>,
    call: &Call<'_>,
    meanwhile: impl FnOnce(&Experiment, &Findings) -> Result<(), Error>,
) -> Result<(Arc<Experiment>, Findings), Error> {
    let stored = Plan::kept_with(runs, experiment);
    let (is_resumed, plan) = (stored.is_some(), stored.unwrap_or_else(|| Plan::new(experiment)));
    let findings = Findings { provenance, ..Findings::default() };
    let settled = plan.applied_to(experiment);
    let mut decision = Decision { experiment, plan, settled, findings, runs, goal, call };
    decision.begin(meanwhile)?;
    if matches!(goal, Goal::Check | Goal::Report(_)) {
        if !is_resumed {
            decision.choose_methods()?;
        }
        while decision.look_further()? {}
        decision.advise();
        decision.findings.choices = decision.plan.cases;
    }
    Ok((Arc::new(decision.settled), decision.findings))
}

impl Decision<'_> {
    /// Evaluates every case at the look that is in force.
    fn begin(
        &mut self,
        meanwhile: impl FnOnce(&Experiment, &Findings) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.plan.cases.iter().any(|it| it.looks.len() > 1) {
            self.train()?;
        }
        let all = Vec::from_iter(0..self.settled.cases.len());
        let evaluation = Evaluation::new(&self.settled, self.runs, self.goal, self.call)?;
        self.findings.cases = evaluation.curves(&all)?;
        meanwhile(&self.settled, &self.findings)?;
        evaluation.conclude(&all, &mut self.findings.cases);
        Ok(())
    }

    /// Notes what the present looks have found, and takes the next ones. Tells whether there were any.
    fn look_further(&mut self) -> Result<bool, Error> {
        let cases = self.settled.cases.iter().zip(&self.findings.cases);
        for ((case, result), choices) in cases.zip(&mut self.plan.cases) {
            let look = choices.looks.last_mut().expect("every case has a first look");
            look.paths = plan::look_at(case).paths;
            look.verdict = result.judgement.as_ref().map(|it| it.verdict);
        }
        if self.findings.provenance.partial {
            return Ok(false);
        }
        let growing = self.choose_looks();
        if let Some(directory) = self.runs.directory().filter(|it| it.is_claimed()) {
            self.plan.write(directory)?;
        }
        if !growing.is_empty() {
            self.settled = self.plan.applied_to(self.experiment);
            self.train()?;
            self.evaluate(&growing)?;
        }
        Ok(!growing.is_empty())
    }

    fn train(&mut self) -> Result<(), Error> {
        if self.runs.can_grow() && !self.findings.provenance.partial {
            train::further(&self.settled, self.runs, &mut self.findings.provenance, self.call)?;
        }
        Ok(())
    }

    /// Puts the plan in force, and evaluates the cases at `indices` again.
    fn evaluate(&mut self, indices: &[usize]) -> Result<(), Error> {
        if indices.is_empty() {
            return Ok(());
        }
        self.settled = self.plan.applied_to(self.experiment);
        let evaluation = Evaluation::new(&self.settled, self.runs, self.goal, self.call)?;
        let mut results = evaluation.curves(indices)?;
        evaluation.conclude(indices, &mut results);
        indices
            .iter()
            .zip(results)
            .for_each(|(&index, result)| self.findings.cases[index] = result);
        Ok(())
    }
}
