//! The files that put the best schedules to use.

use std::path::Path;

use orderpar_batch::write_outputs;
use orderpar_config::Draft;
use orderpar_model::{Experiment, Observables, TabulatedCurve};
use orderpar_report::{self as report, Findings, Purpose};
use orderpar_theory::two_layer::Optimum;
use serde_json::json;

use crate::Error;
use crate::input::options::Call;
use crate::judge::evaluate::{Evaluation, Goal};
use crate::output::plot_files;
use crate::runs::kept_runs::KeptRuns;

const EXPERIMENT_FILE: &str = "experiment.toml";

const PLOTS: [&str; 4] = ["eps_g.svg", "eps_g.png", "schedule.svg", "schedule.png"];

/// The file for the schedule of the case at `index`.
pub(crate) fn name(index: usize) -> String {
    if index == 0 { "schedule.csv".to_owned() } else { format!("schedule-{}.csv", index + 1) }
}

/// Writes each case's schedule, an experiment that follows them, and its plots.
pub(crate) fn write(
    experiment: &Experiment,
    optima: &[Optimum],
    directory: &Path,
    call: &Call<'_>,
) -> Result<(), Error> {
    let keys = |optimum: &Optimum| {
        let of_training = [
            ("eta", !optimum.eta.is_empty()),
            ("L", !optimum.gain.is_empty()),
            ("weight_decay", optimum.weight_decay.is_some()),
        ];
        let of_training =
            of_training.into_iter().filter(|it| it.1).map(|it| format!("training.{}", it.0));
        of_training.chain(optimum.defined.iter().map(|it| format!("define.{}", it.0))).collect()
    };
    let schedules: Vec<_> = optima.iter().map(keys).zip((0..).map(name)).collect();
    let rescheduled = orderpar_config::rescheduled(experiment, &schedules).map_err(Error::input)?;
    let text = format!("# Written by `orderpar optimize`.\n{rescheduled}{}", plots(optima));
    let tables = (0..).map(name).zip(optima.iter().map(|optimum| csv(optimum).into_bytes()));
    let inputs =
        experiment.resolved.files.iter().map(|(name, bytes)| (name.clone(), bytes.to_vec()));
    let mut files = Vec::from_iter(tables.chain(inputs));
    let mut draft = Draft::from_text(&text);
    draft.tables.extend(files.iter().map(|(name, bytes)| (name.clone(), bytes[..].into())));
    files.extend(draw(draft.read().map_err(Error::input)?, optima, call)?);
    files.push((EXPERIMENT_FILE.to_owned(), text.into_bytes()));
    call.tell_kept(write_outputs(directory, &files))
}

/// Refuses, before any search, to replace a file that someone else wrote.
pub(crate) fn require_own(directory: &Path, cases: usize) -> Result<(), Error> {
    let schedules = Vec::from_iter((0..cases).map(name));
    let names =
        [EXPERIMENT_FILE].into_iter().chain(schedules.iter().map(String::as_str)).chain(PLOTS);
    orderpar_batch::require_own(directory, names).map_err(Error::batch)
}

/// Each control under the name that it has in a schedule file.
pub(crate) fn columns(optimum: &Optimum) -> impl Iterator<Item = (String, &Vec<f64>)> {
    let name =
        |unit: usize| if optimum.eta.len() == 1 { "eta".to_owned() } else { format!("eta_{unit}") };
    let rates = (1..).map(name).zip(&optimum.eta);
    let units = optimum.gain.len().isqrt();
    let gains = (0..).map(move |index: usize| {
        format!("L_{}_{}", index / units.max(1) + 1, index % units.max(1) + 1)
    });
    rates
        .chain(gains.zip(&optimum.gain))
        .chain(optimum.weight_decay.iter().map(|decay| ("weight_decay".to_owned(), decay)))
        .chain(optimum.defined.iter().map(|(name, values)| (name.clone(), values)))
}

/// The columns of a schedule's file: `alpha`, and then the controls.
pub(crate) fn table(optimum: &Optimum) -> Vec<(String, &[f64])> {
    let all = [("alpha".to_owned(), &optimum.starts)].into_iter().chain(columns(optimum));
    all.map(|(name, values)| (name, values.as_slice())).collect()
}

fn csv(optimum: &Optimum) -> String {
    let (names, columns): (Vec<String>, Vec<&[f64]>) = table(optimum).into_iter().unzip();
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
        let is_shared = optimum.defined.is_empty()
            && optimum.eta.iter().all(|rates| Some(rates) == optimum.eta.first());
        columns(optimum).map(move |(name, _)| {
            if is_shared && name.starts_with("eta") { "eta".to_owned() } else { name }
        })
    });
    let names: std::collections::BTreeSet<String> = names.collect();
    let label = if names.len() > 1 { "y_label = \"controls\"\n" } else { "" };
    format!(
        "\n[[plot]]\nname = \"eps_g\"\n\n[[plot]]\nname = \"schedule\"\ny = {}\n{label}",
        json!(names)
    )
}

/// The files of the plots of the `experiment` that follows the schedules. A bound on all rules is drawn as
/// one more case.
fn draw(
    mut experiment: Experiment,
    optima: &[Optimum],
    call: &Call<'_>,
) -> Result<Vec<(String, Vec<u8>)>, Error> {
    for case in &mut experiment.cases {
        (case.simulation.runs, case.theory.start_alpha) = (0, None);
    }
    let mut plots = report::planned_plots(&experiment, Purpose::Comparison);
    for (index, optimum) in optima.iter().enumerate().filter(|(_, it)| !it.lower_bound.is_empty()) {
        let mut case = experiment.cases[index].clone();
        let mut curves = vec![None; case.observables.names().len()];
        curves[Observables::EPS_G] = Some(TabulatedCurve::new(optimum.lower_bound.clone()));
        let of_case = if optima.iter().filter(|it| !it.gain.is_empty()).count() > 1 {
            format!("{}, ", case.name)
        } else {
            String::new()
        };
        (case.group, case.theory.file) = (format!("{of_case}the bound on all rules"), Some(curves));
        (case.name, case.swept, case.by_size) = (case.group.clone(), Vec::new(), Vec::new());
        plots[0].cases.push(experiment.cases.len());
        experiment.cases.push(case);
    }
    let cases = Evaluation::new(
        &experiment,
        &KeptRuns::Memory(Default::default()),
        Goal::Report(&plots),
        call,
    )?
    .curves(&Vec::from_iter(0..experiment.cases.len()))?;
    let findings = Findings { cases, ..Findings::default() };
    Ok(plot_files::picture_files(&report::pictures(&experiment, &findings, &plots))?)
}
