//! Writes the tables, plots and page of a results directory.

use std::io;
use std::sync::Arc;

use orderpar_batch::{Directory, Earlier, Job};
use orderpar_model::{Case, Experiment};
use orderpar_report::{self as report, CsvLayout, Findings, Provenance, Purpose};
use serde_json::Value;

use crate::input::options::Call;
use crate::judge::evaluate::Goal;
use crate::output::plot_files::{File, from_bytes, picture_files};
use crate::runs::kept_runs::KeptRuns;
use crate::runs::train::resumable;
use crate::{Error, Event, Outcome};

const SUMMARY: &str = "summary.json";

/// Compares the runs in `directory` with the theory, and replaces the results there.
pub(crate) fn publish(
    experiment: &Experiment,
    directory: &Arc<Directory>,
    provenance: Provenance,
    call: &Call<'_>,
) -> Result<Outcome, Error> {
    let plots = report::planned_plots(experiment, Purpose::Comparison);
    let runs = KeptRuns::Directory(Arc::clone(directory));
    // The terms of order 1/N can take longer than the runs. Earlier results stay together until the
    // new ones are whole, but where there are none the curves need not wait.
    let save_curves = |experiment: &Experiment, findings: &Findings| {
        if directory.path().join(SUMMARY).exists() {
            return Ok(());
        }
        let nothing = Earlier { names: Vec::new(), is_contained: true };
        call.tell_kept(directory.publish(experiment, vec![curves(experiment, findings)], &nothing))
    };
    let mut outcome =
        Outcome::in_stages(experiment, &runs, Goal::Report(&plots), provenance, call, save_curves)
            .map_err(|error| resumable(error, directory.path()))?;
    let experiment = &*Arc::clone(&outcome.experiment);
    call.tell(Event::Working("drawing and writing the results"));
    let pictures = report::pictures(
        experiment,
        &outcome.findings,
        &report::plots_for(experiment, &outcome.findings),
    );
    for plot in
        experiment.plots.iter().filter(|plot| pictures.iter().all(|it| it.name != plot.name))
    {
        let warning = format!("the plot `{}` has no values to show, and is left out", plot.name);
        outcome.findings.cases.iter_mut().for_each(|case| case.warnings.push(warning.clone()));
    }
    let mut files: Vec<File<'_>> = picture_files(&pictures)?.into_iter().map(from_bytes).collect();
    // The time on the page includes the drawing.
    outcome.findings.provenance.seconds = call.began.elapsed().as_secs_f64();

    let findings = &outcome.findings;
    files.push(curves(experiment, findings));
    if findings.cases.iter().any(|case| case.escape.is_some()) {
        files.push((
            "escape.csv".to_owned(),
            Box::new(|file| report::write_escapes(file, experiment, findings)),
        ));
    }
    files.push(from_bytes((
        "report.html".to_owned(),
        report::report_page(experiment, findings, &pictures).into(),
    )));
    let names: Vec<String> = files.iter().map(|file| file.0.clone()).collect();
    let summary = report::summary(experiment, findings, &names);
    files.push(from_bytes((SUMMARY.to_owned(), format!("{summary:#}\n").into())));

    let earlier = std::fs::read(directory.path().join(SUMMARY)).unwrap_or_default();
    let earlier: Value = serde_json::from_slice(&earlier).unwrap_or_default();
    let listed = files_listed(&earlier);
    let is_contained = listed.iter().all(|name| names.contains(name))
        && contains_earlier(experiment, directory, &earlier);
    call.tell_kept(directory.publish(experiment, files, &Earlier { names: listed, is_contained }))?;
    Ok(Outcome { pictures, files: names, ..outcome })
}

/// Whether `experiment` has every curve and run of the one whose results are in `directory`. Their `summary`
/// says how many runs its looks came to.
fn contains_earlier(experiment: &Experiment, directory: &Directory, summary: &Value) -> bool {
    let path = directory.published_experiment();
    if orderpar_batch::holds(&path, experiment.resolved.toml.as_bytes()) {
        return true;
    }
    orderpar_config::from_file(&path, &[]).is_ok_and(|earlier| {
        let is_kept = |(index, old): (usize, &Case)| {
            let runs = summary["cases"][index]["sizes"][0]["runs"].as_u64().unwrap_or(0);
            experiment.cases.iter().any(|new| {
                (&new.dynamics, &new.alphas, &new.theory.file)
                    == (&old.dynamics, &old.alphas, &old.theory.file)
                    && new.simulation.runs >= runs
                    && old.observables.names().iter().all(|it| new.observables.index(it).is_some())
            })
        };
        earlier.cases.iter().enumerate().all(is_kept)
            && Job::new(&experiment.cases).contains(&Job::new(&earlier.cases))
    })
}

fn curves<'a>(experiment: &'a Experiment, findings: &'a Findings) -> File<'a> {
    let write = |file: &mut dyn io::Write| {
        report::write_curves(file, experiment, findings, CsvLayout::Tidy)
    };
    ("curves.csv".to_owned(), Box::new(write))
}

/// The plots and tables that a `summary` lists as its own.
fn files_listed(summary: &Value) -> Vec<String> {
    let names = serde_json::from_value::<Vec<String>>(summary["files"].clone());
    let is_ours = |name: &String| {
        !name.contains(['/', '\\'])
            && [".svg", ".png", "escape.csv"].iter().any(|end| name.ends_with(end))
    };
    names.into_iter().flatten().filter(is_ours).collect()
}
