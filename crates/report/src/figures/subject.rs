//! What a figure is of, and the parts that every kind of figure is built from.

use orderpar_compare::{Brief, CaseResult, Cell, Estimate, Table};
use orderpar_model::{Case, ESCAPE_FIELD, Experiment, Plot, Quantity, Shown, Statistic};

use super::plan::ESCAPE_PLOTS;
use crate::Findings;
use crate::plot::{Axis, Figure, Label, Panel, Point, Series};

/// What the legend says of points with bars.
pub(super) const SIMULATION: &str = "simulation ± standard error";

/// A swept number of more characters than this is rounded in a legend.
const LONGEST_NUMBER: usize = 15;

/// A plot to be made, and what there is to make it from.
pub(super) struct Subject<'a> {
    pub experiment: &'a Experiment,
    pub findings: &'a Findings,
    pub plot: &'a Plot,
}

impl<'a> Subject<'a> {
    pub fn cases(&self) -> impl Iterator<Item = (usize, &'a Case)> + Clone {
        self.plot.cases.iter().map(|&index| (index, &self.experiment.cases[index]))
    }

    /// Names the case and the quantity, each only if there are several.
    pub fn label(&self, case: &Case, name: &str) -> Label {
        let is_one_group = self.cases().all(|(_, other)| other.group == case.group);
        let of_case = if self.plot.cases.len() > 1 {
            case_label(case, !is_one_group, "")
        } else {
            Label::default()
        };
        Label::list([self.quantity_label(name), of_case])
    }

    pub fn quantity_label(&self, name: &str) -> Label {
        if self.plot.y.len() > 1 { Label::symbol(name) } else { Label::default() }
    }

    pub fn shown(&self, case: &Case) -> Shown {
        self.plot.shown.unwrap_or(if case.check.statistic == Statistic::Median {
            Shown::Median
        } else {
            Shown::Mean
        })
    }

    /// Whether `name` stands for the times of escape, and for no observable of the user's.
    pub fn is_escape(&self, name: &str) -> bool {
        let is_observable = self.cases().any(|(_, case)| case.observables.index(name).is_some());
        // The two plots that every escape study gets are of the times, whatever the user has named.
        name == ESCAPE_FIELD && (!is_observable || ESCAPE_PLOTS.contains(&self.plot.name.as_str()))
    }

    pub fn curves(&self) -> Vec<Curve<'a>> {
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

    pub fn y_label(&self) -> Label {
        let symbols = Label::list(
            self.plot.y.iter().filter(|name| *name != "diagonal").map(|name| Label::symbol(name)),
        );
        let many =
            if self.curves().iter().all(Curve::is_error) { "errors" } else { "order parameters" };
        let symbols = if self.plot.y.len() > 4 { Label::plain(many) } else { symbols };
        match self.cases().next().map(|(_, case)| self.shown(case)) {
            Some(Shown::Std) => Label::plain("standard deviation of ").join(symbols),
            Some(Shown::Collapse) => Label::symbol("N").then(" · variance of ").join(symbols),
            Some(Shown::Bias) => Label::symbol("N").then(" · bias of ").join(symbols),
            Some(Shown::Median) => Label::plain("median of ").join(symbols),
            _ => symbols,
        }
    }

    /// The figure of `series`, with the user's choices laid over the defaults.
    pub fn figure(
        &self,
        series: Vec<Series>,
        x: (Label, Option<bool>),
        y: (Label, Option<bool>),
        caption: &str,
    ) -> Figure {
        let plot = self.plot;
        Figure {
            name: plot.name.clone(),
            title: Label::marked_up(plot.title.as_ref().unwrap_or(&self.experiment.title)),
            has_own_title: plot.title.is_some(),
            caption: caption.to_owned(),
            x: Axis::new(x.0, x.1).with(&plot.x_axis),
            main: Panel { y: Axis::new(y.0, y.1).with(&plot.y_axis), series, holds_zero: false },
            remarks: Vec::from_iter(plot.omission.clone()),
            ..Figure::default()
        }
    }
}

/// One observable of one case.
pub(super) struct Curve<'a> {
    pub case: &'a Case,
    pub result: &'a CaseResult,
    pub observable: usize,
    pub shown: Shown,
    pub label: Label,
}

impl Curve<'_> {
    /// Whether it is an error that is never negative, and so is best compared by its ratio.
    pub fn is_error(&self) -> bool {
        let quantity = self.case.observables.quantity(self.observable);
        quantity.is_some_and(|it| it.is_generalization_error() || it == Quantity::EpsP)
            && self.case.dynamics.has_error_floor()
    }

    pub fn has_runs_of(&self, other: &Self) -> bool {
        let (own, theirs) = (self.case, other.case);
        own.observables.names()[self.observable] == theirs.observables.names()[other.observable]
            && (&own.simulation, &own.dynamics, &own.alphas, own.align, self.shown)
                == (&theirs.simulation, &theirs.dynamics, &theirs.alphas, theirs.align, other.shown)
    }
}

/// The case's group, if `with_group`, and its swept values but that of the key `without`.
pub(super) fn case_label(case: &Case, with_group: bool, without: &str) -> Label {
    let swept = case.swept.iter().filter(|(key, _)| key != without).map(|(key, part)| {
        let value = part.split_once('=').map_or("", |(_, value)| value);
        match (case.numbers.contains_key(key), value.parse::<f64>()) {
            // A program's grid has values such as 0.30000000000000004.
            (true, Ok(number)) if value.len() > LONGEST_NUMBER => {
                Label::equation(key, Brief(number))
            }
            (true, _) => Label::equation(key, value),
            (false, _) => Label::plain(value),
        }
    });
    Label::list(with_group.then(|| Label::marked_up(&case.group)).into_iter().chain(swept))
}

/// What the runs gave in a `cell` of `table`, drawn at `x`.
pub(super) fn measured(table: &Table, cell: &Cell, shown: Shown, x: f64) -> Option<Point> {
    let sample = cell.sample.filter(|_| !cell.is_unresolved())?;
    let Estimate { value: y, error } = match shown {
        Shown::Mean | Shown::Median | Shown::Runs => sample.estimate(statistic(shown)),
        Shown::Bias => {
            let (Estimate { value, error }, size) =
                (sample.estimate(Statistic::Mean), table.size? as f64);
            Estimate { value: size * (value - cell.theory?), error: size * error }
        }
        Shown::Std => sample.spread(),
        Shown::Collapse => {
            let (Estimate { value, error }, size) = (sample.spread(), table.size? as f64);
            Estimate { value: size * value * value, error: 2.0 * size * value * error }
        }
    };
    y.is_finite().then_some(Point { x, y, error })
}

/// What the theory gives for it, or NaN. A centre is that of the paths, or else the limit.
pub(super) fn predicted(table: &Table, cell: &Cell, shown: Shown) -> f64 {
    let value = match shown {
        Shown::Mean | Shown::Median | Shown::Runs => cell.reference(statistic(shown)),
        Shown::Bias => cell.predicted_bias.zip(table.size).map(|(bias, size)| size as f64 * bias),
        Shown::Std => cell.predicted_std,
        Shown::Collapse => {
            cell.predicted_std.zip(table.size).map(|(std, size)| size as f64 * std * std)
        }
    };
    value.filter(|_| !cell.is_unresolved()).unwrap_or(f64::NAN)
}

/// The centre that goes with what is `shown`.
pub(super) fn statistic(shown: Shown) -> Statistic {
    if shown == Shown::Median { Statistic::Median } else { Statistic::Mean }
}

/// Whether increasing `values` look evenly spread in their logarithm rather than in themselves.
pub(super) fn is_geometric(values: &[f64]) -> bool {
    let positive = &values[values.partition_point(|&value| value <= 0.0)..];
    let [first, _, .., last] = *positive else { return false };
    last >= 20.0 * first && positive[(positive.len() - 1) / 2] < 0.2 * last
}

/// Whether `values` are all whole numbers.
pub(super) fn are_whole(values: &[f64]) -> bool {
    values.iter().all(|value| value.fract() == 0.0)
}
