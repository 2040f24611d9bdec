//! Every data figure of the two papers, and some studies of later years, in one gallery.

use std::path::Path;

use orderpar_report::{Exhibit, gallery_page, is_own_page};

use crate::input::presets::studies;
use crate::{Error, Event, Experiment, Options, Outcome, Preset, presets};

const INDEX: &str = "index.html";

/// Runs the preset of each figure into a folder of its name under `directory`, and writes an
/// `index.html` that shows them all. Like [`Experiment::run`], it resumes.
pub fn reproduce(
    directory: impl AsRef<Path>,
    options: &Options,
) -> Result<Vec<(Preset, Outcome)>, Error> {
    let directory = orderpar_config::expanded(directory);
    let index = directory.join(INDEX);
    if std::fs::read(&index).is_ok_and(|page| !is_own_page(&String::from_utf8_lossy(&page))) {
        let problem = format!(
            "{}: not from an earlier `reproduce`, and would be lost; use another directory",
            index.display()
        );
        return Err(Error::bad_input(problem));
    }
    let of_papers =
        presets().iter().filter_map(|preset| Some((*preset, Some(figure_name(preset)?))));
    let figures: Vec<(Preset, Option<String>)> =
        of_papers.chain(studies().map(|it| (it, None))).collect();
    let mut outcomes = Vec::new();
    for (position, (preset, _)) in (1..).zip(&figures) {
        options.tell(Event::Stage(&format!(
            "figure {position} of {}: {}",
            figures.len(),
            preset.name()
        )));
        outcomes.push((
            *preset,
            Experiment::from_preset(*preset)?.run(directory.join(preset.name()), options)?,
        ));
    }
    let exhibits =
        figures.into_iter().zip(&outcomes).map(|((preset, figure), (_, outcome))| Exhibit {
            figure,
            folder: preset.name(),
            file: preset.text(),
            experiment: &outcome.experiment,
            findings: &outcome.findings,
            pictures: &outcome.pictures,
        });
    orderpar_batch::write_file(&index, gallery_page(&exhibits.collect::<Vec<_>>()).as_bytes())
        .map_err(Error::batch)?;
    Ok(outcomes)
}

fn figure_name(preset: &Preset) -> Option<String> {
    match preset.name().split_once('-')? {
        ("riegler", number) => Some(format!("Riegler {number}")),
        ("saad", number) => Some(format!("Saad {number}")),
        _ => None,
    }
}
