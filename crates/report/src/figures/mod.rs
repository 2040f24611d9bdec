//! Decides what each plot shows.

mod against_alpha;
mod against_kappa;
mod against_key;
mod against_size;
mod escapes;
mod paths;
mod phases;
mod plan;
mod subject;
mod unjudged;

use orderpar_model::{Abscissa, Experiment, Plot};

use crate::{Figure, Findings, Picture};
pub use plan::{Purpose, planned_plots, plots_for};
use subject::Subject;

/// What `plot` shows, unless that is nothing.
pub fn figure(experiment: &Experiment, findings: &Findings, plot: &Plot) -> Option<Figure> {
    let subject = Subject { experiment, findings, plot };
    let is_escape = plot.y.iter().any(|name| subject.is_escape(name));
    let figure = match &plot.x {
        Abscissa::Alpha if is_escape => escapes::distributions(&subject),
        Abscissa::Alpha => against_alpha::figure(&subject),
        Abscissa::Size if is_escape => escapes::against_size(&subject),
        Abscissa::Size => against_size::figure(&subject),
        Abscissa::Kappa => against_kappa::figure(&subject),
        Abscissa::Key(key) => against_key::figure(&subject, key),
    };
    figure.settled()
}

/// The `plots`, and the phase diagram of any sweep of two keys that was analysed. A plot that would
/// be empty is left out.
pub fn pictures(experiment: &Experiment, findings: &Findings, plots: &[Plot]) -> Vec<Picture> {
    let planned = plots.iter().filter_map(|plot| figure(experiment, findings, plot));
    let is_free =
        |figure: &Figure| plots.iter().all(|plot| !plot.name.eq_ignore_ascii_case(&figure.name));
    let phases = phases::figure(experiment, findings).and_then(Figure::settled).filter(is_free);
    planned.chain(phases).map(|figure| figure.draw()).collect()
}
