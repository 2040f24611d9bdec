//! From stored runs and the theory to the results of each case.

use std::collections::HashSet;

use orderpar_batch::Store;
use orderpar_compare::{
    CaseResult, EscapeStudy, EscapeTimes, Note, Prediction, Runs, Scaling, Table, count_tests,
    judge, tabulate,
};
use orderpar_model::{Abscissa, Case, Experiment, Plot};
use orderpar_theory::interruption::heed;
use orderpar_theory::{Start, TheoryError, perceptron};
use rayon::prelude::*;

use crate::control::control;
use crate::options::Call;
use crate::predict::{Request, expand, predict};
use crate::{Error, Event, built_in, warnings};

/// What a call wants to know.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Goal<'a> {
    /// The theory alone, and if so asked its corrections at each N.
    Theory { finite_size: bool },
    /// The runs alone.
    Simulation,
    /// A verdict.
    Check,
    /// A verdict where there can be one, and what these plots draw.
    Report(&'a [Plot]),
}

pub(crate) struct Evaluation<'a, S> {
    experiment: &'a Experiment,
    store: &'a S,
    goal: Goal<'a>,
    /// The cases whose theory is drawn against α.
    drawn: HashSet<usize>,
    tests: usize,
}

impl<'a, S: Store> Evaluation<'a, S> {
    pub fn new(experiment: &'a Experiment, store: &'a S, goal: Goal<'a>) -> Self {
        let plots = if let Goal::Report(plots) = goal { plots } else { &[] };
        let drawn = plots
            .iter()
            .filter(|plot| plot.x == Abscissa::Alpha)
            .flat_map(|plot| plot.cases.iter().copied())
            .collect();
        Self { experiment, store, goal, drawn, tests: count_tests(&experiment.cases) }
    }

    /// The theory's curves beside the statistics of the runs. The theories are solved side by side.
    /// The runs are read an ensemble at a time, as they may fill most of the memory.
    pub fn curves(&self, call: &Call<'_>) -> Result<Vec<CaseResult>, Error> {
        let cases = &self.experiment.cases;
        let step =
            if matches!(self.goal, Goal::Simulation) { "averaging" } else { "solving the theory" };
        let indices = (0..cases.len()).into_par_iter();
        let predictions = call.progress.for_cases(step, indices, |index| self.prediction(index));
        call.tell(Event::Working("tabulating"));
        cases
            .iter()
            .zip(predictions)
            .map(|(case, prediction)| self.tabulate(case, prediction?))
            .collect()
    }

    /// Adds to [`Self::curves`] the terms of order 1/N, which can take long, and the verdicts.
    pub fn conclude(&self, results: &mut [CaseResult], call: &Call<'_>) {
        let cases = &self.experiment.cases;
        let pairs = cases.par_iter().zip(&mut *results);
        call.progress
            .for_cases("the terms of order 1/N", pairs, |(case, it)| self.expand(case, it));
        for (case, result) in cases.iter().zip(results) {
            heed();
            call.tell(Event::Working("judging"));
            self.judge(case, result, call);
            result.warnings = warnings::of_case(case, result);
        }
    }

    /// The runs of a case at N = `size`, with their units matched to the theory's if it has any.
    pub fn runs(
        &self,
        case: &'a Case,
        size: usize,
        prediction: Option<&Prediction>,
    ) -> Result<Runs<'a>, Error> {
        heed();
        let records =
            self.store.load(&case.ensemble(size), case.simulation.runs).map_err(Error::batch)?;
        Ok(Runs::new(case, size, records, prediction))
    }

    pub fn prediction(&self, index: usize) -> Result<Option<Prediction>, Error> {
        let case = &self.experiment.cases[index];
        let has_runs = case.has_runs();
        if matches!(self.goal, Goal::Simulation) && !(case.align && has_runs) {
            return Ok(None);
        }
        let request =
            Request { is_compared: self.uses_runs(case), is_drawn: self.drawn.contains(&index) };
        let outcome = match case.theory.start_alpha {
            None => predict(case, request, None),
            Some(alpha) => match self
                .runs(case, case.simulation.largest_size(), None)?
                .mean_near(alpha)
            {
                Some((alpha, row)) => predict(case, request, Some(&Start { alpha, row })),
                None => {
                    return Ok(Some(Prediction::unavailable("no run reaches theory.start_alpha")));
                }
            },
        };
        match (outcome, self.goal) {
            (Ok(prediction), _) => Ok(Some(prediction)),
            (Err(error @ TheoryError::Modulation(_)), _)
            | (Err(error @ TheoryError::Numerical(_)), Goal::Theory { .. } | Goal::Check) => {
                Err(Error::theory(self.experiment, case, error))
            }
            (Err(error), Goal::Check) if has_runs => {
                Err(Error::theory(self.experiment, case, error))
            }
            (Err(error), _) => Ok(Some(Prediction::unavailable(&error.to_string()))),
        }
    }

    fn uses_runs(&self, case: &Case) -> bool {
        case.has_runs() && !matches!(self.goal, Goal::Theory { .. })
    }

    fn miss_chance(&self, case: &Case) -> f64 {
        (1.0 - case.check.confidence) / self.tests as f64
    }

    fn tabulate(&self, case: &'a Case, solved: Option<Prediction>) -> Result<CaseResult, Error> {
        // A simulation alone solves the theory only to match the hidden units to it.
        let is_shown = !matches!(self.goal, Goal::Simulation);
        let prediction = solved.as_ref().filter(|_| is_shown);
        let theory_alone = |size| tabulate(case, size, prediction, None, 0.0);
        let sizes = case.simulation.sizes.iter().copied();
        let (mut tables, mut escapes) = (Vec::new(), Vec::new());
        if self.uses_runs(case) {
            for size in sizes {
                let runs = self.runs(case, size, solved.as_ref())?;
                let miss_chance = self.miss_chance(case);
                tables.push(tabulate(case, Some(size), prediction, Some(&runs), miss_chance));
                escapes.extend(case.escape.map(|escape| EscapeTimes::new(&runs, escape)));
            }
        } else if matches!(self.goal, Goal::Theory { finite_size: true }) {
            tables.extend(sizes.map(Some).map(theory_alone));
        } else if is_shown {
            tables.push(theory_alone(None));
        }
        let escape = (is_shown && !escapes.is_empty())
            .then(|| EscapeStudy::new(escapes, built_in::plateau(case)));
        let prediction = solved.filter(|_| is_shown);
        Ok(CaseResult { tables, prediction, escape, ..CaseResult::default() })
    }

    fn expand(&self, case: &Case, CaseResult { tables, prediction, .. }: &mut CaseResult) {
        let has_size = tables.iter().any(|table| table.size.is_some());
        let Some(prediction) = prediction.as_mut().filter(|_| has_size) else { return };
        let expansion = expand(case, prediction, self.uses_runs(case));
        tables.iter_mut().for_each(|table| table.add_expansion(case, &expansion));
        prediction.expansion = Some(expansion);
    }

    fn judge(&self, case: &Case, result: &mut CaseResult, call: &Call<'_>) {
        let Some(prediction) = result.prediction.as_ref().filter(|_| self.uses_runs(case)) else {
            return;
        };
        result.tables.iter_mut().for_each(|table| mark_missing_limits(case, table));
        let named: Vec<f64> = self.experiment.plots.iter().filter_map(|plot| plot.alpha).collect();
        let (cases, miss_chance) = (self.experiment.cases.len(), self.miss_chance(case));
        let control = &mut |alphas: &[f64]| control(case, cases, prediction, alphas, call);
        result.judgement = Some(judge(case, prediction, &mut result.tables, miss_chance, control));
        result.scaling = Scaling::study(case, &result.tables, prediction, &named);
    }
}

/// Marks the points where a perceptron need not approach its theory as N grows.
fn mark_missing_limits(case: &Case, table: &mut Table) {
    let Some(model) = case.dynamics.perceptron() else { return };
    let observables = &case.observables;
    for (&alpha, cells) in table.alphas.iter().zip(&mut table.rows) {
        let of_source =
            |source| perceptron::missing_limit(model, alpha, observables.quantity(source)?);
        for (observable, cell) in cells.iter_mut().enumerate() {
            cell.notes
                .extend(observables.sources(observable).find_map(of_source).map(Note::Caveat));
        }
    }
}
