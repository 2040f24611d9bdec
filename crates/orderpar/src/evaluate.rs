//! From stored runs and the theory to the results of each case.

use std::collections::HashSet;

use orderpar_batch::Store;
use orderpar_compare::{
    CaseResult, EscapeStudy, EscapeTimes, Note, Prediction, Risk, Runs, Scaling, Table,
    count_tests, judge, tabulate,
};
use orderpar_model::{Case, Experiment, Plot};
use orderpar_sim::round_off;
use orderpar_theory::interruption::heed;
use orderpar_theory::{Start, TheoryError, perceptron};
use rayon::prelude::*;

use crate::control::control;
use crate::options::Call;
use crate::paths::add_paths;
use crate::predict::{Request, expand, order_of_units, predict};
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

impl<'a> Goal<'a> {
    pub fn plots(self) -> &'a [Plot] {
        if let Self::Report(plots) = self { plots } else { &[] }
    }
}

pub(crate) struct Evaluation<'a> {
    experiment: &'a Experiment,
    store: &'a dyn Store,
    goal: Goal<'a>,
    /// The cases whose theory is drawn against α.
    drawn: HashSet<usize>,
    tests: usize,
}

impl<'a> Evaluation<'a> {
    pub fn new(experiment: &'a Experiment, store: &'a dyn Store, goal: Goal<'a>) -> Self {
        let drawn = goal
            .plots()
            .iter()
            .filter(|plot| plot.draws_curves(&experiment.cases))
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
        let parts = cases
            .iter()
            .enumerate()
            .flat_map(|(index, case)| case.parts().iter().map(move |part| (index, part)));
        let parts = parts.collect::<Vec<_>>().into_par_iter();
        let predictions =
            call.progress.for_cases(step, parts, |(index, part)| self.prediction(index, part));
        call.tell(Event::Working("tabulating"));
        let mut predictions = predictions.into_iter();
        let of_case = |case: &'a Case| {
            self.tabulate(
                case,
                predictions.by_ref().take(case.parts().len()).collect::<Result<_, _>>()?,
            )
        };
        cases.iter().map(of_case).collect()
    }

    /// Adds to [`Self::curves`] the effects of finite size, which can take long, and the verdicts.
    pub fn conclude(&self, results: &mut [CaseResult], call: &Call<'_>) {
        let cases = &self.experiment.cases;
        let step = if cases.iter().any(Case::has_paths) {
            "the paths of the diffusion"
        } else {
            "the terms of order 1/N"
        };
        let pairs = cases.par_iter().zip(&mut *results);
        call.progress.for_cases(step, pairs, |(case, it)| self.expand(case, it, call));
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
        let runs = Runs::new(case, size, records);
        // A simulation alone asks the theory for the order of the units only where its runs differ in it.
        let needs_order = matches!(self.goal, Goal::Simulation)
            && case.align
            && case.theory.start_alpha.is_none()
            && runs.differ_in_order();
        let own = needs_order.then(|| order_of_units(case)).flatten();
        Ok(runs.matched_to(own.as_ref().or(prediction)))
    }

    /// The theory of one of the [`Case::parts`] of the case at `index`.
    pub fn prediction(&self, index: usize, case: &'a Case) -> Result<Option<Prediction>, Error> {
        let has_runs = case.has_runs();
        if matches!(self.goal, Goal::Simulation) {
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
            (Err(error @ (TheoryError::Modulation(_) | TheoryError::Formula(_))), _)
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

    fn risk(&self, case: &Case) -> Risk {
        Risk::new(&case.check, self.tests)
    }

    /// `solved` has the theory of each of the case's parts.
    fn tabulate(
        &self,
        case: &'a Case,
        solved: Vec<Option<Prediction>>,
    ) -> Result<CaseResult, Error> {
        let is_shown = !matches!(self.goal, Goal::Simulation);
        let has_sizes = self.has_finite_size(case) || !case.by_size.is_empty();
        let (mut tables, mut escapes) = (Vec::new(), Vec::new());
        for (part, solved) in case.parts().iter().zip(&solved) {
            let prediction = solved.as_ref();
            let theory_alone = |size| tabulate(part, size, prediction, None, Risk::default());
            let timed = |size, runs: Option<&Runs<'_>>, table: &Table| {
                Some(EscapeTimes::new(
                    size,
                    runs,
                    case.escape.zip(table.alphas.last().copied())?,
                    prediction,
                ))
            };
            let sizes = part.simulation.sizes.iter().copied();
            if self.uses_runs(case) {
                for size in sizes {
                    let runs = self.runs(part, size, solved.as_ref())?;
                    let table =
                        tabulate(part, Some(size), prediction, Some(&runs), self.risk(case));
                    tables.push(Table { round_off: round_off(&part.ensemble(size)), ..table });
                    escapes.extend(timed(size, Some(&runs), &tables[tables.len() - 1]));
                }
            } else if is_shown {
                let sizes = Vec::from_iter(sizes.map(Some).filter(|_| has_sizes));
                tables.extend(
                    if has_sizes { sizes } else { vec![None] }.into_iter().map(theory_alone),
                );
                let sizes = part
                    .simulation
                    .sizes
                    .iter()
                    .filter(|_| !matches!(self.goal, Goal::Theory { finite_size: false }));
                escapes
                    .extend(sizes.filter_map(|&size| timed(size, None, &tables[tables.len() - 1])));
            }
        }
        let escape = (is_shown && !escapes.is_empty())
            .then(|| EscapeStudy::new(escapes, built_in::plateau(case)));
        let mut smaller: Vec<Prediction> = solved.into_iter().flatten().collect();
        Ok(CaseResult {
            tables,
            prediction: smaller.pop(),
            smaller,
            escape,
            ..CaseResult::default()
        })
    }

    /// Whether the bias and the spread are wanted.
    fn has_finite_size(&self, case: &Case) -> bool {
        match self.goal {
            Goal::Theory { finite_size } => finite_size,
            Goal::Report(_) if case.has_paths() => true,
            _ => case.has_runs(),
        }
    }

    fn expand(&self, case: &Case, result: &mut CaseResult, call: &Call<'_>) {
        if case.has_paths() && self.has_finite_size(case) {
            return diffuse(case, result, call);
        }
        let CaseResult { tables, prediction, smaller, .. } = result;
        let predictions =
            smaller.iter_mut().chain(prediction).filter(|_| self.has_finite_size(case));
        for (part, prediction) in case.parts().iter().zip(predictions) {
            let expansion = expand(part, prediction, self.uses_runs(case));
            let is_own = |table: &&mut Table| {
                table.size.is_some_and(|it| part.simulation.sizes.contains(&it))
            };
            tables
                .iter_mut()
                .filter(is_own)
                .for_each(|table| table.add_expansion(part, &expansion));
            prediction.expansion = Some(expansion);
        }
    }

    fn judge(&self, case: &Case, result: &mut CaseResult, call: &Call<'_>) {
        if result.prediction.is_none() || !self.uses_runs(case) {
            return;
        }
        result.tables.iter_mut().for_each(|table| mark_missing_limits(case, table));
        let named: Vec<f64> = self.experiment.plots.iter().filter_map(|plot| plot.alpha).collect();
        let cases = self.experiment.cases.len();
        let control = |part: &Case, theory: &Prediction, alphas: &[f64]| {
            control(part, cases, theory, alphas, call)
        };
        result.judgement = Some(judge(case, result, self.risk(case), &control));
        let study = |prediction| Scaling::study(case, &result.tables, prediction, &named);
        result.scaling = result.prediction.as_ref().map(study).unwrap_or_default();
    }
}

/// Adds the paths at each N to the tables, and to the times of escape.
fn diffuse(
    case: &Case,
    CaseResult { tables, prediction, smaller, escape, .. }: &mut CaseResult,
    call: &Call<'_>,
) {
    for (position, table) in tables.iter_mut().enumerate() {
        let Some(prediction) = smaller.get(position).or(prediction.as_ref()) else { continue };
        let escapes = escape.as_mut().map(|study| &mut study.sizes[position]);
        add_paths(
            (case.at(table.size.unwrap_or(0)), case.theory.paths),
            prediction,
            table,
            escapes,
            &call.options.paths,
        );
    }
    escape.iter_mut().for_each(EscapeStudy::fit);
}

/// Marks the points where a network need not approach its theory as N grows.
fn mark_missing_limits(case: &Case, table: &mut Table) {
    if let Some(reason) = built_in::steep_spectrum(case.at(table.size.unwrap_or(0))) {
        table.rows.iter_mut().flatten().for_each(|cell| cell.notes.push(Note::Caveat(reason)));
    }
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
