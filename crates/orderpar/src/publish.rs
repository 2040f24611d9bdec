//! Writes the tables, plots and page of a results directory.

use std::io;
use std::path::Path;
use std::sync::Arc;

use orderpar_batch::Directory;
use orderpar_model::Experiment;
use orderpar_report::{self as report, CsvLayout, Findings, Provenance, Purpose};

use crate::evaluate::{Evaluation, Goal};
use crate::options::Call;
use crate::plot_files::{File, from_bytes, picture_files};
use crate::{Error, Event, Outcome, analysis};

const SUMMARY: &str = "summary.json";

/// Compares the runs in `directory` with the theory, and replaces the results there.
pub(crate) fn publish(
    experiment: &Arc<Experiment>,
    directory: &Directory,
    provenance: Provenance,
    call: &Call<'_>,
) -> Result<Outcome, Error> {
    let plots = report::planned_plots(experiment, Purpose::Comparison);
    let evaluation = Evaluation::new(experiment, directory, Goal::Report(&plots));
    let mut findings =
        Findings { cases: evaluation.curves(call)?, provenance, ..Findings::default() };
    // The terms of order 1/N can take longer than the runs. Earlier results stay together until the
    // new ones are whole, but where there are none the curves need not wait.
    if !directory.path().join(SUMMARY).exists() {
        directory.publish(experiment, vec![curves(experiment, &findings)]).map_err(Error::batch)?;
    }
    evaluation.conclude(&mut findings.cases, call);
    findings.advice = crate::advice::advised_job(experiment, &findings);
    analysis::add_for_plots(experiment, &plots, &mut findings, call)?;
    call.tell(Event::Working("drawing and writing the results"));
    let pictures = report::pictures(experiment, &findings, &plots);
    let mut files: Vec<File<'_>> = picture_files(&pictures)?.into_iter().map(from_bytes).collect();
    findings.provenance.seconds = call.began.elapsed().as_secs_f64();
    findings.provenance.stream_version = directory.manifest().stream;

    files.push(curves(experiment, &findings));
    if findings.cases.iter().any(|case| case.escape.is_some()) {
        files.push((
            "escape.csv".to_owned(),
            Box::new(|file| report::write_escapes(file, experiment, &findings)),
        ));
    }
    files.push(from_bytes((
        "report.html".to_owned(),
        report::report_page(experiment, &findings, &pictures).into(),
    )));
    let names: Vec<String> = files.iter().map(|file| file.0.clone()).collect();
    let summary = report::summary(experiment, &findings, &names);
    files.push(from_bytes((SUMMARY.to_owned(), format!("{summary:#}\n").into())));

    let earlier = files_listed(directory.path());
    directory.publish(experiment, files).map_err(Error::batch)?;
    for outdated in
        earlier.iter().filter(|name| !names.iter().any(|new| new.eq_ignore_ascii_case(name)))
    {
        // A plot that stays behind is harmless, and no reason to fail after a complete result.
        let _ = std::fs::remove_file(directory.path().join(outdated));
    }
    Ok(Outcome { experiment: Arc::clone(experiment), findings, pictures })
}

fn curves<'a>(experiment: &'a Experiment, findings: &'a Findings) -> File<'a> {
    let write = |file: &mut dyn io::Write| {
        report::write_curves(file, experiment, findings, CsvLayout::Tidy)
    };
    ("curves.csv".to_owned(), Box::new(write))
}

/// The plots and tables that the last summary in `directory` lists as its own.
fn files_listed(directory: &Path) -> Vec<String> {
    let summary = std::fs::read(directory.join(SUMMARY)).unwrap_or_default();
    let mut summary: serde_json::Value = serde_json::from_slice(&summary).unwrap_or_default();
    let names = summary
        .get_mut("files")
        .and_then(|files| serde_json::from_value::<Vec<String>>(files.take()).ok());
    let is_ours = |name: &String| {
        !name.contains(['/', '\\'])
            && [".svg", ".png", "escape.csv"].iter().any(|end| name.ends_with(end))
    };
    names.into_iter().flatten().filter(is_ours).collect()
}
