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

use crate::plot::Figure;
use crate::{Findings, Picture};
pub use plan::{Purpose, planned_plots};
use subject::Subject;

/// The `plots`, then those of any escape study and any sweep of two keys that was analysed.
/// A plot that would be empty is left out.
pub fn pictures(experiment: &Experiment, findings: &Findings, plots: &[Plot]) -> Vec<Picture> {
    let planned = plots.iter().map(|plot| {
        let subject = Subject { experiment, findings, plot };
        match &plot.x {
            Abscissa::Alpha => against_alpha::figure(&subject),
            Abscissa::Size if plot.y.iter().any(|name| subject.is_escape(name)) => {
                escapes::against_size(&subject)
            }
            Abscissa::Size => against_size::figure(&subject),
            Abscissa::Kappa => against_kappa::figure(&subject),
            Abscissa::Key(key) => against_key::figure(&subject, key),
        }
    });
    let is_free =
        |figure: &Figure| plots.iter().all(|plot| !plot.name.eq_ignore_ascii_case(&figure.name));
    let added = escapes::figures(experiment, findings)
        .into_iter()
        .chain(phases::figure(experiment, findings))
        .filter(is_free);
    planned.chain(added).filter(|figure| !figure.is_empty()).map(Figure::draw).collect()
}
