//! Decides what each plot shows.

mod against_alpha;
mod against_kappa;
mod against_key;
mod against_size;
mod escapes;
mod phases;
mod plan;
mod unjudged;

use orderpar_compare::{CaseResult, Cell, Estimate};
use orderpar_model::{Abscissa, Case, Experiment, Plot, Shown, Statistic};
pub use plan::{Purpose, planned_plots};

use crate::plot::{Axis, Figure, Label, Panel, Point, Series};
use crate::{Findings, Picture};

/// The `plots`, then those of any escape study and any sweep of two keys that was analysed.
/// A plot that would be empty is left out.
pub fn pictures(experiment: &Experiment, findings: &Findings, plots: &[Plot]) -> Vec<Picture> {
    let planned = plots.iter().map(|plot| {
        let subject = Subject { experiment, findings, plot };
        match &plot.x {
            Abscissa::Alpha => against_alpha::figure(&subject),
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

/// A plot to be made, and what there is to make it from.
struct Subject<'a> {
    experiment: &'a Experiment,
    findings: &'a Findings,
    plot: &'a Plot,
}

/// One observable of one case.
struct Curve<'a> {
    case: &'a Case,
    result: &'a CaseResult,
    observable: usize,
    shown: Shown,
    label: Label,
}

impl Curve<'_> {
    fn has_runs_of(&self, other: &Self) -> bool {
        let (own, theirs) = (self.case, other.case);
        own.observables.names()[self.observable] == theirs.observables.names()[other.observable]
            && (&own.simulation, &own.dynamics, &own.alphas, own.align, self.shown)
                == (&theirs.simulation, &theirs.dynamics, &theirs.alphas, theirs.align, other.shown)
    }
}

impl<'a> Subject<'a> {
    fn cases(&self) -> impl Iterator<Item = (usize, &'a Case)> + Clone {
        self.plot.cases.iter().map(|&index| (index, &self.experiment.cases[index]))
    }

    /// Names the case and the quantity, each only if there are several.
    fn label(&self, case: &Case, name: &str) -> Label {
        let is_one_group = self.cases().all(|(_, other)| other.group == case.group);
        let of_case = if self.plot.cases.len() > 1 {
            case_label(case, !is_one_group, "")
        } else {
            Label::default()
        };
        Label::list([self.quantity_label(name), of_case])
    }

    fn quantity_label(&self, name: &str) -> Label {
        if self.plot.y.len() > 1 { Label::symbol(name) } else { Label::default() }
    }

    fn shown(&self, case: &Case) -> Shown {
        self.plot.shown.unwrap_or(if case.check.statistic == Statistic::Median {
            Shown::Median
        } else {
            Shown::Mean
        })
    }

    fn curves(&self) -> Vec<Curve<'a>> {
        let of_case = |(index, case): (usize, &'a Case)| {
            self.plot.y.iter().filter_map(move |name| {
                let (result, observable) =
                    (self.findings.cases.get(index)?, case.observables.index(name)?);
                Some(Curve {
                    case,
                    result,
                    observable,
                    shown: self.shown(case),
                    label: self.label(case, name),
                })
            })
        };
        self.cases().flat_map(of_case).collect()
    }

    fn y_label(&self) -> Label {
        let symbols = Label::list(
            self.plot.y.iter().filter(|name| *name != "diagonal").map(|name| Label::symbol(name)),
        );
        let symbols =
            if self.plot.y.len() > 4 { Label::plain("order parameters") } else { symbols };
        match self.cases().next().map(|(_, case)| self.shown(case)) {
            Some(Shown::Std) => Label::plain("standard deviation of ").join(symbols),
            Some(Shown::Median) => Label::plain("median of ").join(symbols),
            _ => symbols,
        }
    }

    /// The figure of `series`, with the user's choices laid over the defaults.
    fn figure(
        &self,
        series: Vec<Series>,
        x: (Label, Option<bool>),
        y: (Label, Option<bool>),
        caption: &str,
    ) -> Figure {
        let plot = self.plot;
        Figure {
            name: plot.name.clone(),
            title: plot.title.clone().unwrap_or_else(|| self.experiment.title.clone()),
            caption: caption.to_owned(),
            x: Axis::new(&plot.x_axis, x.0, x.1),
            main: Panel { y: Axis::new(&plot.y_axis, y.0, y.1), series, tolerance: None },
            remarks: Vec::from_iter(plot.omission.clone()),
            ..Figure::default()
        }
    }
}

/// The case's group, if `with_group`, and its swept values but that of the key `without`.
fn case_label(case: &Case, with_group: bool, without: &str) -> Label {
    let swept = case.swept.iter().filter(|(key, _)| key != without).map(|(key, part)| {
        let value = part.split_once('=').map_or("", |(_, value)| value);
        if case.numbers.contains_key(key) {
            Label::equation(key, value)
        } else {
            Label::plain(value)
        }
    });
    Label::list(with_group.then(|| Label::plain(&case.group)).into_iter().chain(swept))
}

/// What the runs gave in `cell`, drawn at `x`.
fn measured(cell: &Cell, shown: Shown, x: f64) -> Option<Point> {
    let sample = cell.sample.filter(|_| !cell.is_unresolved())?;
    let Estimate { value: y, error } = match shown {
        Shown::Mean => sample.estimate(Statistic::Mean),
        Shown::Median => sample.estimate(Statistic::Median),
        Shown::Std => sample.spread(),
    };
    y.is_finite().then_some(Point { x, y, error })
}

/// What the theory gives for it, or NaN.
fn predicted(cell: &Cell, shown: Shown) -> f64 {
    let value = if shown == Shown::Std { cell.predicted_std } else { cell.theory };
    value.filter(|_| !cell.is_unresolved()).unwrap_or(f64::NAN)
}

/// Whether increasing `values` look evenly spread in their logarithm rather than in themselves.
fn is_geometric(values: &[f64]) -> bool {
    let positive = &values[values.partition_point(|&value| value <= 0.0)..];
    let [first, _, .., last] = *positive else { return false };
    last >= 20.0 * first && positive[(positive.len() - 1) / 2] < 0.2 * last
}

/// A lone series needs no name, but its picture must still say which marks are which.
fn explain_lone(series: &mut [Series]) {
    if let [Series { label, line, points, .. }] = series
        && label.is_empty()
        && line.iter().any(|point| point.1.is_finite())
        && points.iter().any(|point| point.error > 0.0)
    {
        *label = Label::plain("line: theory; points: simulation");
    }
}
