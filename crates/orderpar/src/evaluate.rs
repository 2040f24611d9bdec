//! From stored runs and the theory to the results of each case.

use std::collections::HashSet;

use orderpar_batch::Store;
use orderpar_compare::{
    CaseResult, EscapeStudy, EscapeTimes, Note, Prediction, Runs, Scaling, Table, count_tests,
    judge, tabulate,
};
use orderpar_model::{Abscissa, Case, Experiment, Plot, Quantity};
use orderpar_theory::{Start, TheoryError, perceptron};
use rayon::prelude::*;

use crate::predict::{Request, predict};
use crate::{Error, built_in, warnings};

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

    /// The theories are solved side by side. The runs are read an ensemble at a time, as they may
    /// fill most of the memory.
    pub fn results(&self) -> Result<Vec<CaseResult>, Error> {
        let cases = &self.experiment.cases;
        let predictions: Vec<_> =
            (0..cases.len()).into_par_iter().map(|index| self.prediction(index)).collect();
        cases
            .iter()
            .zip(predictions)
            .map(|(case, prediction)| self.result(case, prediction?))
            .collect()
    }

    /// The runs of a case at N = `size`, with their units matched to the theory's if it has any.
    pub fn runs(
        &self,
        case: &'a Case,
        size: usize,
        prediction: Option<&Prediction>,
    ) -> Result<Runs<'a>, Error> {
        let records =
            self.store.load(&case.ensemble(size), case.simulation.runs).map_err(Error::batch)?;
        Ok(Runs::new(case, size, records, prediction))
    }

    pub fn prediction(&self, index: usize) -> Result<Option<Prediction>, Error> {
        let case = &self.experiment.cases[index];
        let has_runs = case.has_runs();
        let (is_compared, with_expansion) = match self.goal {
            Goal::Theory { finite_size } => (false, finite_size),
            Goal::Simulation if case.align && has_runs => (true, false),
            Goal::Simulation => return Ok(None),
            Goal::Check | Goal::Report(_) => (has_runs, has_runs),
        };
        let request =
            Request { is_compared, with_expansion, is_drawn: self.drawn.contains(&index) };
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

    fn result(&self, case: &'a Case, prediction: Option<Prediction>) -> Result<CaseResult, Error> {
        let sizes = &case.simulation.sizes;
        let theory_alone = |size| tabulate(case, size, prediction.as_ref(), None, 0.0);
        let mut result = match self.goal {
            Goal::Theory { finite_size: true } => CaseResult {
                tables: sizes.iter().copied().map(Some).map(theory_alone).collect(),
                ..CaseResult::default()
            },
            Goal::Simulation if !case.has_runs() => CaseResult::default(),
            Goal::Theory { .. } => {
                CaseResult { tables: vec![theory_alone(None)], ..CaseResult::default() }
            }
            _ if !case.has_runs() => {
                CaseResult { tables: vec![theory_alone(None)], ..CaseResult::default() }
            }
            _ => self.compare(case, prediction.as_ref())?,
        };
        result.prediction = prediction.filter(|_| !matches!(self.goal, Goal::Simulation));
        result.warnings = warnings::of_case(case, &result);
        Ok(result)
    }

    fn compare(
        &self,
        case: &'a Case,
        for_matching: Option<&Prediction>,
    ) -> Result<CaseResult, Error> {
        let prediction = for_matching.filter(|_| !matches!(self.goal, Goal::Simulation));
        let miss_chance = (1.0 - case.check.confidence) / self.tests as f64;
        let (mut tables, mut escapes) = (Vec::new(), Vec::new());
        for &size in &case.simulation.sizes {
            let runs = self.runs(case, size, for_matching)?;
            tables.push(tabulate(case, Some(size), prediction, Some(&runs), miss_chance));
            escapes.extend(case.escape.map(|escape| EscapeTimes::new(&runs, escape)));
        }
        let Some(prediction) = prediction else {
            return Ok(CaseResult { tables, ..CaseResult::default() });
        };
        tables.iter_mut().for_each(|table| add_caveats(case, table));
        let named: Vec<f64> = self.experiment.plots.iter().filter_map(|plot| plot.alpha).collect();
        Ok(CaseResult {
            judgement: Some(judge(case, prediction, &mut tables, miss_chance)),
            scaling: Scaling::study(case, &tables, prediction, &named),
            escape: case.escape.map(|_| EscapeStudy::new(escapes, built_in::plateau(case))),
            tables,
            ..CaseResult::default()
        })
    }
}

/// Marks the points where finite perceptrons are known to leave their theory.
fn add_caveats(case: &Case, table: &mut Table) {
    let (Some(model), Some(size)) = (case.dynamics.perceptron(), table.size) else { return };
    if case.dynamics.training_set.is_some() {
        return;
    }
    for (&alpha, cells) in table.alphas.iter().zip(&mut table.rows) {
        for (observable, cell) in cells.iter_mut().enumerate() {
            let quantity = case.observables.quantity(observable).unwrap_or(Quantity::EpsG);
            let caveat = perceptron::finite_size_caveat(model, size, alpha, quantity);
            cell.notes.extend(caveat.map(|reason| Note::Caveat(reason.into())));
        }
    }
}
