//! The search for the best schedule, and the files that put it to use.

use std::io::Write;
use std::path::Path;

use orderpar_batch::{Job, MemoryStore, write_together};
use orderpar_model::{Case, Experiment};
use orderpar_report::{self as report, Findings, Purpose};
use orderpar_theory::two_layer::{self, Optimum};
use serde_json::{Map, Value, json};

use crate::evaluate::{Evaluation, Goal};
use crate::options::Call;
use crate::{Error, Event, publish};

const EXPERIMENT_FILE: &str = "experiment.toml";

/// Marks a file that a later search may replace.
const FIRST_LINE: &str = "# Written by `orderpar optimize`.\n";

/// The best schedule of each case.
#[derive(Debug, Clone)]
pub struct Schedules {
    cases: Vec<Map<String, Value>>,
}

impl Schedules {
    /// The ε_g with which `case` ends under its best schedule.
    pub fn final_error(&self, case: &str) -> Option<f64> {
        self.cases.iter().find(|fields| fields["case"] == case)?["eps_g"].as_f64()
    }

    /// Writes a JSON list with an object for each case.
    pub fn write(&self, mut sink: impl Write) -> Result<(), Error> {
        Ok(writeln!(sink, "{:#}", json!(self.cases))?)
    }
}

pub(crate) fn optimize(
    experiment: &Experiment,
    directory: &Path,
    call: &Call<'_>,
) -> Result<Schedules, Error> {
    experiment.require_time().map_err(Error::input)?;
    require_own(directory)?;
    let optima: Vec<Optimum> = experiment
        .cases
        .iter()
        .map(|case| search(experiment, case, call))
        .collect::<Result<_, _>>()?;
    let schedules = (1..).zip(&optima).map(|(position, optimum)| {
        let keys = ["training.eta"]
            .into_iter()
            .chain(optimum.weight_decay.as_ref().map(|_| "training.weight_decay"));
        (
            keys.collect(),
            if position == 1 {
                "schedule.csv".to_owned()
            } else {
                format!("schedule-{position}.csv")
            },
        )
    });
    let schedules: Vec<(Vec<&str>, String)> = schedules.collect();

    let text = format!(
        "{FIRST_LINE}{}{}",
        experiment.rescheduled(&schedules).map_err(Error::input)?,
        plots(&optima)
    );
    let tables = schedules
        .iter()
        .zip(&optima)
        .map(|((_, name), optimum)| (name.clone(), table(optimum).into_bytes()));
    let inputs =
        experiment.resolved.files.iter().map(|(name, bytes)| (name.clone(), bytes.to_vec()));
    let files =
        [(EXPERIMENT_FILE.to_owned(), text.into_bytes())].into_iter().chain(tables).chain(inputs);
    write_together(directory, files.map(publish::from_bytes)).map_err(Error::batch)?;
    draw(directory)?;
    for (case, _) in experiment.cases.iter().zip(&optima).filter(|(_, optimum)| !optimum.converged)
    {
        let doubt = "the search ran out of steps, so a slightly better schedule may exist";
        call.tell(Event::Notice(&format!("{}: {doubt}", case.name)));
    }

    let cases =
        experiment.cases.iter().zip(&optima).zip(&schedules).map(|((case, optimum), (_, file))| {
            let mut fields = Map::from_iter([
                ("case".to_owned(), json!(case.name)),
                ("eps_g".to_owned(), json!(optimum.eps_g)),
            ]);
            if optimum.starts.len() == 1 {
                fields.extend(columns(optimum).map(|(name, values)| (name, json!(values[0]))));
            }
            fields.extend([
                ("cells".to_owned(), json!(optimum.starts.len())),
                ("converged".to_owned(), json!(optimum.converged)),
                ("schedule".to_owned(), json!(directory.join(file).to_string_lossy())),
            ]);
            fields
        });
    Ok(Schedules { cases: cases.collect() })
}

/// Refuses to replace an experiment file or a schedule that someone else wrote.
fn require_own(directory: &Path) -> Result<(), Error> {
    let is_own = std::fs::read(directory.join(EXPERIMENT_FILE))
        .is_ok_and(|bytes| bytes.starts_with(FIRST_LINE.as_bytes()));
    match [EXPERIMENT_FILE, "schedule.csv"]
        .into_iter()
        .find(|name| !is_own && directory.join(name).exists())
    {
        None => Ok(()),
        Some(name) => {
            let problem = format!(
                "{}: its {name} is not from an earlier `optimize`, and would be lost; use another directory",
                directory.display()
            );
            Err(Error::bad_input(problem))
        }
    }
}

fn search(experiment: &Experiment, case: &Case, call: &Call<'_>) -> Result<Optimum, Error> {
    let (Some(network), Some(options)) =
        (case.dynamics.two_layer(), case.optimize.filter(|options| options.end > 0.0))
    else {
        let problem = format!(
            "case `{}` has no schedule to optimise; that needs two layers, \"backprop\", fresh examples and a last α above 0",
            case.name
        );
        return Err(Error::input(experiment.error("training.rule", problem)));
    };
    let progress = |step: &str| call.tell(Event::Working(&format!("{}: {step}", case.name)));
    two_layer::optimize(network, &options, &progress).map_err(|error| match error {
        orderpar_theory::TheoryError::Unavailable(reason) => {
            Error::input(experiment.error("optimize", format!("case `{}`: {reason}", case.name)))
        }
        other => Error::theory(experiment, case, other),
    })
}

/// Each control under the name that it has in a schedule file.
fn columns(optimum: &Optimum) -> impl Iterator<Item = (String, &Vec<f64>)> {
    let name =
        |unit: usize| if optimum.eta.len() == 1 { "eta".to_owned() } else { format!("eta_{unit}") };
    let rates = (1..).map(name).zip(&optimum.eta);
    rates.chain(optimum.weight_decay.iter().map(|decay| ("weight_decay".to_owned(), decay)))
}

fn table(optimum: &Optimum) -> String {
    let (names, columns): (Vec<String>, Vec<&Vec<f64>>) =
        [("alpha".to_owned(), &optimum.starts)].into_iter().chain(columns(optimum)).unzip();
    let row = |cell: usize| {
        columns.iter().map(|column| format!("{:?}", column[cell])).collect::<Vec<_>>().join(",")
    };
    std::iter::once(names.join(","))
        .chain((0..optimum.starts.len()).map(row))
        .map(|line| line + "\n")
        .collect()
}

/// The `[[plot]]` tables of the learning curves and of the schedules, which are observables.
fn plots(optima: &[Optimum]) -> String {
    // Units whose best rates are equal have one observable between them.
    let names = optima.iter().flat_map(|optimum| {
        let is_shared = optimum.eta.iter().all(|rates| *rates == optimum.eta[0]);
        columns(optimum).map(move |(name, _)| {
            if is_shared && name.starts_with("eta") { "eta".to_owned() } else { name }
        })
    });
    let names: std::collections::BTreeSet<String> = names.collect();
    format!("\n[[plot]]\nname = \"eps_g\"\n\n[[plot]]\nname = \"schedule\"\ny = {}\n", json!(names))
}

/// Draws the theory of the file that was just written, which also shows that it can be read.
fn draw(directory: &Path) -> Result<(), Error> {
    let mut experiment =
        Experiment::from_file(&directory.join(EXPERIMENT_FILE), &[]).map_err(Error::input)?;
    for case in &mut experiment.cases {
        (case.simulation.runs, case.theory.start_alpha) = (0, None);
    }
    let plots = report::planned_plots(&experiment, Purpose::Comparison);
    let cases =
        Evaluation::new(&experiment, &MemoryStore::new(&Job::new([])), Goal::Report(&plots))
            .results()?;
    publish::write_plots(directory, &experiment, &Findings { cases, ..Findings::default() }, &plots)
        .map(drop)
}
