//! Finite-size scaling: the mean against 1/N, and the spread against N.

use orderpar_compare::{Brief, Table};
use orderpar_model::Shown;

use super::subject::{Curve, Subject, explain_lone, measured, predicted};
use crate::plot::{Figure, Label, Point, Series, Style};

pub(super) fn figure(subject: &Subject<'_>) -> Figure {
    let is_spread = subject.plot.shown.is_some_and(Shown::is_spread);
    let place = |size: usize| if is_spread { size as f64 } else { 1.0 / size as f64 };
    let mut series = Vec::new();
    let mut alphas = Vec::new();
    for (index, curve) in subject.curves().into_iter().enumerate() {
        let tables = &curve.result.tables;
        let (Some(smallest), Some(last)) =
            (tables.first().and_then(|table| table.size), tables.last())
        else {
            continue;
        };
        let alpha = last.alphas[last.nearest(subject.plot.alpha.unwrap_or(f64::INFINITY))];
        alphas.push(alpha);
        let cell = |table: &Table| table.rows[table.nearest(alpha)][curve.observable].clone();
        let expansion =
            curve.result.prediction.as_ref().and_then(|prediction| prediction.expansion.as_ref());
        let coefficients = expansion
            .filter(|_| cell(last).predicted_std.is_some())
            .and_then(|expansion| expansion.coefficients(alpha, curve.observable));
        let points: Vec<Point> = tables
            .iter()
            .filter_map(|table| measured(table, &cell(table), curve.shown, place(table.size?)))
            .collect();
        let own_theory = |table: &Table| {
            let cell = cell(table);
            let bias = cell
                .predicted_bias
                .filter(|_| curve.shown == Shown::Mean && !cell.has_paths())
                .unwrap_or(0.0);
            Some((place(table.size?), predicted(table, &cell, curve.shown) + bias))
        };
        let line = match (coefficients, cell(last).theory) {
            _ if !curve.case.by_size.is_empty()
                || curve.case.has_paths()
                || curve.shown == Shown::Collapse =>
            {
                tables.iter().filter_map(own_theory).collect()
            }
            (Some((_, variance)), _) if is_spread => {
                [smallest, curve.case.simulation.largest_size()]
                    .map(|size| (place(size), (variance / size as f64).sqrt()))
                    .to_vec()
            }
            (_, Some(theory)) if !is_spread => {
                let bias = coefficients
                    .filter(|_| curve.shown == Shown::Mean)
                    .map_or(0.0, |(bias, _)| bias);
                [0.0, place(smallest)].map(|x| (x, theory + bias * x)).to_vec()
            }
            _ if is_spread => fitted_power(&curve, alpha, &points),
            _ => Vec::new(),
        };
        series.push(Series {
            label: curve.label,
            style: Style::nth(index),
            line,
            points,
            band: Vec::new(),
        });
    }
    series.retain(|series| {
        !series.points.is_empty() || subject.cases().any(|(_, case)| case.has_paths())
    });
    if !is_spread {
        explain_lone(&mut series);
    }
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
    } else {
        (
            Label::plain("1/").join(Label::symbol("N")),
            "Points: simulation, with one standard error. \
             Lines: the theory, plus the predicted bias where there is one.",
        )
    };
    subject.figure(
        series,
        (x, Some(is_spread)),
        (subject.y_label().join(at), Some(is_spread)),
        caption,
    )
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
