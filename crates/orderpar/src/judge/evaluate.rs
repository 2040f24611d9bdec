//! From stored runs and the theory to the results of each case.

use std::collections::HashSet;
use std::sync::Arc;

use orderpar_batch::Store;
use orderpar_compare::{
    CaseResult, EscapeStudy, EscapeTimes, Note, Prediction, Risk, Runs, Scaling, Table,
    count_tests, judge, tabulate,
};
use orderpar_model::{Case, Experiment, FluctuationTheory, Plot};
use orderpar_sim::round_off;
use orderpar_theory::interruption::heed;
use orderpar_theory::{Gauge, Start, TheoryError, perceptron};

use crate::input::options::Call;
use crate::judge::control::control;
use crate::judge::warnings;
use crate::runs::kept_runs::KeptRuns;
use crate::theory::built_in;
use crate::theory::memo::Memo;
use crate::theory::paths::PathSource;
use crate::theory::predict::{Request, expand, order_of_units, predict};
use crate::{Error, Event};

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
    store: Arc<dyn Store + Send>,
    memo: Memo<'a>,
    goal: Goal<'a>,
    call: &'a Call<'a>,
    /// The cases whose theory is drawn against α.
    drawn: HashSet<usize>,
    tests: usize,
}

impl<'a> Evaluation<'a> {
    pub fn new(
        experiment: &'a Experiment,
        runs: &'a KeptRuns,
        goal: Goal<'a>,
        call: &'a Call<'a>,
    ) -> Result<Self, Error> {
        let drawn = goal
            .plots()
            .iter()
            .filter(|plot| plot.draws_curves(&experiment.cases))
            .flat_map(|plot| plot.cases.iter().copied())
            .collect();
        let (store, memo, tests) = (runs.store()?, runs.memo(call), count_tests(&experiment.cases));
        Ok(Self { experiment, store, memo, goal, call, drawn, tests })
    }

    /// The theory's curves beside the statistics of the runs, for the cases at `indices`. The theories are
    /// solved side by side. The runs are read an ensemble at a time, as they may fill most of the memory.
    pub fn curves(&self, indices: &[usize]) -> Result<Vec<CaseResult>, Error> {
        let cases = || indices.iter().map(|&index| (index, &self.experiment.cases[index]));
        let parts =
            cases().flat_map(|(index, case)| case.parts().iter().map(move |part| (index, part)));
        let parts = parts.filter(|_| !matches!(self.goal, Goal::Simulation)).collect();
        let predict = |(index, part)| up_to_its_end(part, 1.0, || self.prediction(index, part));
        let mut predictions =
            self.call.progress.for_cases("solving the theory", parts, predict).into_iter();
        self.call.tell(Event::Working("tabulating"));
        let of_case = |(_, case): (usize, &'a Case)| {
            let solved = case.parts().iter().map(|_| predictions.next().transpose());
            self.tabulate(case, solved.collect::<Result<_, _>>()?)
        };
        cases().map(of_case).collect()
    }

    /// Adds to those [`Self::curves`] the effects of finite size, which can take long, and the verdicts.
    pub fn conclude(&self, indices: &[usize], results: &mut [CaseResult]) {
        let cases = || indices.iter().map(|&index| &self.experiment.cases[index]);
        // The order 1/N of a case that has chosen the diffusion still serves a scaling study.
        let has_expansion = |case: &Case| !case.has_paths() || case.auto.fluctuations;
        let pairs = cases()
            .zip(&mut *results)
            .filter(|it| self.has_finite_size(it.0) && has_expansion(it.0));
        let (switched_off, pairs): (Vec<_>, _) =
            pairs.partition(|it| it.0.theory.fluctuations == FluctuationTheory::None);
        switched_off.into_iter().for_each(|(case, result)| self.expand(case, result));
        let progress = &self.call.progress;
        progress.for_cases("the terms of order 1/N", pairs, |(case, it)| self.expand(case, it));
        let pairs =
            cases().zip(&mut *results).filter(|it| self.has_finite_size(it.0) && it.0.has_paths());
        progress.for_cases("the paths of the diffusion", pairs.collect(), |(case, it)| {
            self.diffuse(case, it)
        });
        for (case, result) in cases().zip(results) {
            heed();
            self.judge(case, result);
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
        let runs = Runs::new(case, size, self.store.load_case(case, size).map_err(Error::batch)?);
        // A simulation alone asks the theory for the order of the units only where its runs differ in it.
        let needs_order = matches!(self.goal, Goal::Simulation)
            && case.align
            && case.theory.start_alpha.is_none()
            && runs.differ_in_order();
        let own = needs_order.then(|| order_of_units(case, self.memo)).flatten();
        Ok(runs.matched_to(own.as_ref().or(prediction)))
    }

    /// The theory of one of the [`Case::parts`] of the case at `index`.
    pub fn prediction(&self, index: usize, case: &'a Case) -> Result<Prediction, Error> {
        let request =
            Request { is_compared: self.uses_runs(case), is_drawn: self.drawn.contains(&index) };
        let outcome = match case.theory.start_alpha {
            None => predict(case, request, None, self.memo),
            Some(alpha) => match self
                .runs(case, case.simulation.largest_size(), None)?
                .mean_near(alpha)
            {
                Some((alpha, row)) => {
                    predict(case, request, Some(&Start { alpha, row }), self.memo)
                }
                None => return Ok(Prediction::unavailable("no run reaches theory.start_alpha")),
            },
        };
        match (outcome, self.goal) {
            (Ok(prediction), _) => Ok(prediction),
            (Err(error @ (TheoryError::Modulation(_) | TheoryError::Formula(_))), _)
            | (Err(error @ TheoryError::Numerical(_)), Goal::Theory { .. } | Goal::Check) => {
                Err(Error::theory(self.experiment, case, error))
            }
            (Err(error), Goal::Check) if case.has_runs() => {
                Err(Error::theory(self.experiment, case, error))
            }
            (Err(error), _) => Ok(Prediction::unavailable(&error.to_string())),
        }
    }

    fn uses_runs(&self, case: &Case) -> bool {
        case.has_runs() && !matches!(self.goal, Goal::Theory { .. })
    }

    fn risk(&self, case: &Case) -> Risk {
        Risk::new(case, self.tests)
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
                    let runs = self.runs(part, size, prediction)?;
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
        let plateau = || {
            let search = || Ok::<_, TheoryError>(built_in::plateau(case));
            self.memo.get(case, ("plateau", case.escape, case.by_size.is_empty()), search).ok()?
        };
        let escape =
            (is_shown && !escapes.is_empty()).then(|| EscapeStudy::new(escapes, plateau()));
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
            Goal::Simulation => false,
            Goal::Report(_) if case.has_paths() => true,
            _ => case.has_runs(),
        }
    }

    fn expand(&self, case: &Case, CaseResult { tables, prediction, smaller, .. }: &mut CaseResult) {
        let share = 1.0 / case.parts().len() as f64;
        for (part, prediction) in case.parts().iter().zip(smaller.iter_mut().chain(prediction)) {
            let expansion = up_to_its_end(part, share, || {
                expand(part, prediction, self.uses_runs(case), self.memo)
            });
            let is_own = |table: &&mut Table| {
                !case.has_paths()
                    && table.size.is_some_and(|it| part.simulation.sizes.contains(&it))
            };
            tables
                .iter_mut()
                .filter(is_own)
                .for_each(|table| table.add_expansion(part, &expansion));
            prediction.expansion = Some(expansion);
        }
    }

    /// Adds the paths at each N to the tables, and to the times of escape.
    fn diffuse(&self, case: &Case, result: &mut CaseResult) {
        let CaseResult { tables, prediction, smaller, escape, .. } = result;
        let share = 1.0 / tables.len() as f64;
        for (position, table) in tables.iter_mut().enumerate() {
            let Some(prediction) = smaller.get(position).or(prediction.as_ref()) else { continue };
            let escapes = escape.as_mut().map(|study| &mut study.sizes[position]);
            let paths = PathSource::new(case, table, self.memo);
            up_to_its_end(case, share, || paths.add_to(table, prediction, escapes));
        }
        escape.iter_mut().for_each(EscapeStudy::fit);
    }

    fn judge(&self, case: &Case, result: &mut CaseResult) {
        if result.prediction.is_none() || !self.uses_runs(case) {
            return;
        }
        self.call.tell(Event::Working("judging"));
        result.tables.iter_mut().for_each(|table| mark_missing_limits(case, table));
        let named: Vec<f64> = self.experiment.plots.iter().filter_map(|plot| plot.alpha).collect();
        let cases = self.experiment.cases.len();
        let control = |part: &Case, theory: &Prediction, alphas: &[f64]| {
            control(part, cases, theory, alphas, (self.memo, self.call))
        };
        result.judgement = Some(judge(case, result, self.risk(case), &control));
        let study = |prediction| Scaling::study(case, &result.tables, prediction, &named);
        result.scaling = result.prediction.as_ref().map(study).unwrap_or_default();
    }
}

/// Does `work` on the curves of `case`, as this `share` of what the thread is doing.
fn up_to_its_end<T>(case: &Case, share: f64, work: impl FnOnce() -> T) -> T {
    Gauge::current().part_up_to(case.last_alpha(), share, work)
}

/// Marks the points where a network need not approach its theory as N grows.
fn mark_missing_limits(case: &Case, table: &mut Table) {
    if let Some(reason) = built_in::missing_limit(case, table.size.unwrap_or(0)) {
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
