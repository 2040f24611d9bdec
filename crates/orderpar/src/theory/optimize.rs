//! The search for the best schedule of each case.

use std::io::Write;
use std::path::{Path, PathBuf};

use std::sync::Arc;

use orderpar_model::{Case, Controls, Experiment, InputError, Method};
use orderpar_theory::TheoryError;
use orderpar_theory::two_layer::{self, Optimum, ScheduleProblem};
use serde_json::{Map, Value, json};

use crate::input::options::Call;
use crate::judge::warnings::TRAPPED;
use crate::theory::{built_in, schedule_files};
use crate::{Error, Event};

/// The largest `optimize.eta_max`. The search solves the theory at rates up to it, and at this one
/// a single unit of α spans 1e12 relaxation times.
const MAX_RATE: f64 = 1e12;

/// The best schedule of each case.
#[derive(Debug, Clone)]
pub struct Schedules {
    /// Each with its case's name.
    optima: Vec<(String, Optimum)>,
    /// Where their files are, if they were written.
    directory: Option<PathBuf>,
}

impl Schedules {
    /// The ε_g with which `case` ends under its best schedule.
    pub fn final_error(&self, case: &str) -> Option<f64> {
        Some(self.optimum(case)?.eps_g)
    }

    /// The ε_g that no rule gets below, if the best rule was sought for `case`.
    pub fn lower_bound(&self, case: &str) -> Option<f64> {
        Some(self.optimum(case)?.lower_bound.last()?.1)
    }

    /// The columns of the schedule of `case`, by name: first `alpha`, at which each cell begins, and
    /// then the value of each control in that cell.
    pub fn schedule(&self, case: &str) -> Option<Vec<(String, &[f64])>> {
        Some(schedule_files::table(self.optimum(case)?))
    }

    /// A JSON list with an object for each case.
    pub fn to_json(&self) -> String {
        let describe = |(index, (case, optimum)): (usize, &(String, Optimum))| {
            let file = self.directory.as_ref().map(|it| it.join(schedule_files::name(index)));
            Value::Object(describe(case, optimum, file))
        };
        format!("{:#}", self.optima.iter().enumerate().map(describe).collect::<Value>())
    }

    /// Writes that list.
    pub fn write(&self, mut sink: impl Write) -> Result<(), Error> {
        Ok(writeln!(sink, "{}", self.to_json())?)
    }

    fn optimum(&self, case: &str) -> Option<&Optimum> {
        Some(&self.optima.iter().find(|(name, _)| name == case)?.1)
    }
}

pub(crate) fn optimize(
    experiment: &Experiment,
    directory: Option<&Path>,
    call: &Call<'_>,
) -> Result<Schedules, Error> {
    experiment.require_time().map_err(Error::input)?;
    directory.map(|it| schedule_files::require_own(it, experiment.cases.len())).transpose()?;
    let problems: Vec<_> = (0..experiment.cases.len())
        .map(|index| problem(experiment, index))
        .collect::<Result<_, _>>()?;
    let mut optima: Vec<Optimum> = Vec::new();
    for (case, problem) in experiment.cases.iter().zip(&problems) {
        // The search sets η, so a sweep over it poses one problem.
        optima.push(match problems.iter().zip(&optima).find(|(other, _)| *other == problem) {
            Some((_, optimum)) => optimum.clone(),
            None => search(experiment, case, problem, call)?,
        });
    }
    directory.map(|it| schedule_files::write(experiment, &optima, it, call)).transpose()?;
    let names = experiment.cases.iter().map(|case| case.name.clone());
    Ok(Schedules { optima: names.zip(optima).collect(), directory: directory.map(Path::to_owned) })
}

fn describe(case: &str, optimum: &Optimum, file: Option<PathBuf>) -> Map<String, Value> {
    let mut fields = Map::from_iter([
        ("case".to_owned(), json!(case)),
        ("eps_g".to_owned(), json!(optimum.eps_g)),
    ]);
    fields
        .extend(optimum.lower_bound.last().map(|bound| ("lower_bound".to_owned(), json!(bound.1))));
    if optimum.cells == 1 {
        fields.extend(
            schedule_files::columns(optimum).map(|(name, values)| (name, json!(values[0]))),
        );
    }
    fields.extend([
        ("cells".to_owned(), json!(optimum.cells)),
        ("converged".to_owned(), json!(optimum.converged)),
    ]);
    fields.extend(file.map(|path| ("schedule".to_owned(), json!(path.to_string_lossy()))));
    fields
}

fn problem(experiment: &Experiment, index: usize) -> Result<ScheduleProblem, Error> {
    let case = &experiment.cases[index];
    let (Some(network), Some(options)) =
        (case.dynamics.two_layer(), case.optimize.as_ref().filter(|options| options.end > 0.0))
    else {
        let problem = format!(
            "case `{}` has no schedule to optimise; that needs two layers, \
             fresh examples and a last α above 0",
            case.name
        );
        return Err(Error::input(experiment.error("optimize", problem)));
    };
    // The local optimum only clamps its rate to the bound, and does not search up to it.
    if options.eta_max > Some(MAX_RATE) && options.method != Method::Local {
        let problem =
            format!("exceeds the limit of {MAX_RATE:e} in case `{}`; lower it", case.name);
        return Err(Error::input(experiment.error("optimize.eta_max", problem)));
    }
    if options.defined.is_empty() {
        return Ok(ScheduleProblem::new(network, case.theory.fast_variables, options));
    }
    let (own, controls) = (experiment.clone(), options.defined.clone());
    let redefine = move |steps: Vec<_>| {
        let named = Vec::from_iter(controls.iter().map(|control| control.name.as_str()).zip(steps));
        let dynamics = orderpar_config::redefined(&own, index, &named);
        let first_line =
            |error: InputError| error.to_string().lines().next().unwrap_or_default().to_owned();
        Ok(dynamics
            .map_err(first_line)?
            .two_layer()
            .expect("a definition changes no model")
            .clone())
    };
    ScheduleProblem::defined(network, case.theory.fast_variables, options, Arc::new(redefine)).map_err(|error| {
        let problem = format!(
            "case `{}`: a control must be valid between its bounds, and stand only where a schedule may, but {error}",
            case.name
        );
        Error::input(experiment.error("optimize.controls", problem))
    })
}

fn search(
    experiment: &Experiment,
    case: &Case,
    problem: &ScheduleProblem,
    call: &Call<'_>,
) -> Result<Optimum, Error> {
    let notice = |text: &str| call.tell(Event::Notice(&format!("{}: {text}", case.name)));
    if let Some(trap) = built_in::trap(case)
        .filter(|_| matches!(problem.goal.controls, Controls::Eta | Controls::EtaAndDecay))
    {
        notice(&format!("{TRAPPED}: {trap}"));
    }
    let progress = |step: &str| call.tell(Event::Working(&format!("{}: {step}", case.name)));
    let optimum = two_layer::optimize(problem, &progress).map_err(|error| match error {
        TheoryError::Unavailable(reason) => {
            Error::input(experiment.error("optimize", format!("case `{}`: {reason}", case.name)))
        }
        other => Error::theory(experiment, case, other),
    })?;
    if !optimum.converged {
        notice("the search ran out of steps, so a slightly better schedule may exist");
    }
    Ok(optimum)
}
