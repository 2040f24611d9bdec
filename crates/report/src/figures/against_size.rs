//! Finite-size scaling: the mean against 1/N, and the bias and the spread against N.

use orderpar_compare::{Brief, Cell, Table};
use orderpar_model::Shown;

use super::subject::{Curve, SIMULATION, Subject, measured, predicted};
use crate::plot::{Figure, Label, Mark, Point, Series, Style};

pub(super) fn figure(subject: &Subject<'_>) -> Figure {
    let [is_spread, is_correction] =
        [Shown::is_spread, Shown::is_correction].map(|it| subject.plot.shown.is_some_and(it));
    let (mut series, mut alphas, mut is_fitted) = (Vec::new(), Vec::new(), false);
    for (index, curve) in subject.curves().into_iter().enumerate() {
        let tables = &curve.result.tables;
        let Some(last) = tables.last().filter(|table| table.size.is_some()) else { continue };
        let alpha = last.alphas[last.nearest(subject.plot.alpha.unwrap_or(f64::INFINITY))];
        let point = |table: &Table| {
            measured(table, cell(&curve, table, alpha), curve.shown, place(&curve, table.size?))
        };
        let points = Vec::from_iter(tables.iter().filter_map(point));
        let mut line = theory_line(&curve, alpha);
        if line.is_empty() && is_spread {
            line = fitted_power(&curve, alpha, &points);
            is_fitted |= !line.is_empty();
        }
        alphas.push(alpha);
        let (label, style) = (curve.label, Style::nth(index));
        series.push(Series { label, style, line, points, band: Vec::new() });
    }
    series.retain(|series| {
        !series.points.is_empty() || subject.cases().any(|(_, case)| case.has_paths())
    });
    alphas.dedup();
    let at = if let [alpha] = alphas[..] {
        Label::plain(" at ").join(Label::equation("alpha", Brief(alpha)))
    } else {
        Label::default()
    };
    let (x, caption) = if is_spread {
        (
            Label::symbol("N"),
            "Points: the spread from run to run, with one standard error. \
             Lines: the prediction where there is one, else a fitted power.",
        )
    } else if is_correction {
        (
            Label::symbol("N"),
            "Points: N times the mean's distance from the limit, with one standard error. Lines: the prediction.",
        )
    } else {
        (
            Label::plain("1/").join(Label::symbol("N")),
            "Points: simulation, with one standard error. \
             Lines: the theory, plus the predicted bias where there is one.",
        )
    };
    let y = subject.y_label().join(at);
    let mut figure =
        subject.figure(series, (x, Some(is_correction)), (y, Some(is_spread)), caption);
    (figure.x.is_whole, figure.main.holds_zero) = (is_correction, is_correction && !is_spread);
    figure.explain(Mark::Line, if is_fitted { "theory, or a fitted power" } else { "theory" });
    figure.explain(Mark::Points, SIMULATION);
    figure
}

/// A correction stands at N, and a centre at 1/N.
fn place(curve: &Curve<'_>, size: usize) -> f64 {
    if curve.shown.is_correction() { size as f64 } else { 1.0 / size as f64 }
}

fn cell<'a>(curve: &Curve<'_>, table: &'a Table, alpha: f64) -> &'a Cell {
    &table.rows[table.nearest(alpha)][curve.observable]
}

/// The order 1/N as a straight line, or the prediction at each N where they have no common theory.
fn theory_line(curve: &Curve<'_>, alpha: f64) -> Vec<(f64, f64)> {
    let (case, tables, is_mean) = (curve.case, &curve.result.tables, curve.shown == Shown::Mean);
    if !case.by_size.is_empty()
        || case.has_paths()
        || matches!(curve.shown, Shown::Collapse | Shown::Bias)
    {
        let point = |table: &Table| {
            let cell = cell(curve, table, alpha);
            let bias = cell.predicted_bias.filter(|_| is_mean && !cell.has_paths()).unwrap_or(0.0);
            Some((place(curve, table.size?), predicted(table, cell, curve.shown) + bias))
        };
        return tables.iter().filter_map(point).collect();
    }
    let largest = cell(curve, &tables[tables.len() - 1], alpha);
    let expansion = curve.result.prediction.as_ref().and_then(|it| it.expansion.as_ref());
    let coefficients = expansion
        .filter(|_| largest.predicted_std.is_some())
        .and_then(|expansion| expansion.coefficients(alpha, curve.observable));
    let ends =
        [case.simulation.sizes[0], case.simulation.largest_size()].map(|it| place(curve, it));
    match (curve.shown.is_spread(), coefficients, largest.theory) {
        (true, Some((_, variance)), _) => {
            ends.map(|size| (size, (variance / size).sqrt())).to_vec()
        }
        (false, _, Some(theory)) => {
            let bias = coefficients.filter(|_| is_mean).map_or(0.0, |(bias, _)| bias);
            [0.0, ends[0]].map(|x| (x, theory + bias * x)).to_vec()
        }
        _ => Vec::new(),
    }
}

/// The study's power law, through the geometric mean of the points.
fn fitted_power(curve: &Curve<'_>, alpha: f64, points: &[Point]) -> Vec<(f64, f64)> {
    let name = &curve.case.observables.names()[curve.observable];
    let Some(study) =
        curve.result.scaling.iter().find(|study| study.alpha == alpha && study.observable == *name)
    else {
        return Vec::new();
    };
    let exponent = study.spread_exponent.value;
    let level = points.iter().map(|point| point.y.ln() - exponent * point.x.ln()).sum::<f64>()
        / points.len() as f64;
    points.iter().map(|point| (point.x, level.exp() * point.x.powf(exponent))).collect()
}
