//! An observable, or a result of the analysis, against a key of the file.

use orderpar_compare::Brief;
use orderpar_model::Case;
use serde_json::Value;

use super::subject::{
    Subject, case_label, explain_lone, is_geometric, measured, predicted, statistic,
};
use crate::plot::{Figure, Label, Point, Series, Style};

/// With no more cases than this, each one on a line of the analysis gets a marker.
const FEW_CASES: usize = 12;

/// Cases that differ in the key alone: the value of the key and the index of each, in order.
struct Family {
    label: Label,
    members: Vec<(f64, usize)>,
}

pub(super) fn figure(subject: &Subject<'_>, key: &str) -> Figure {
    let families = families(subject, key);
    let common: Vec<&String> =
        subject.plot.y.iter().filter(|name| is_the_same_in_all(subject, &families, name)).collect();
    let mut series: Vec<Series> = Vec::new();
    let mut styles = (0..).map(Style::nth);
    for (family, name) in
        families.iter().flat_map(|family| subject.plot.y.iter().map(move |name| (family, name)))
    {
        // What does not depend on the other swept keys is drawn once.
        let is_common = common.contains(&name);
        if is_common && !std::ptr::eq(family, &families[0]) {
            continue;
        }
        let of_family = if is_common { Label::default() } else { family.label.clone() };
        let label = Label::list([subject.quantity_label(name), of_family]);
        let drawn = match name.as_str() {
            "eigenvalues" => spectrum(subject, family),
            "diagonal" => {
                let line = family.members.iter().map(|&(x, _)| (x, x)).collect();
                vec![Series {
                    label: Label::plain("the true value"),
                    style: faint(),
                    line,
                    ..Series::default()
                }]
            }
            _ => {
                let found = if subject.is_escape(name) {
                    Some(escapes(subject, family))
                } else {
                    observable(subject, family, name).or_else(|| field(subject, family, name))
                };
                found
                    .into_iter()
                    .zip(&mut styles)
                    .map(|(found, style)| Series { label: label.clone(), style, ..found })
                    .collect()
            }
        };
        for mut next in drawn {
            if next.style.is_faint && series.iter().any(|earlier| earlier.label == next.label) {
                next.label = Label::default();
            }
            series.push(next);
        }
    }
    if series.iter().all(|series| series.style.is_faint)
        && !subject.plot.y.iter().any(|name| name == "eigenvalues")
    {
        series.clear();
    }
    explain_lone(&mut series);
    let xs: Vec<f64> = families
        .first()
        .into_iter()
        .flat_map(|family| &family.members)
        .map(|member| member.0)
        .collect();
    let log_x = xs.first().is_some_and(|&x| x > 0.0) && is_geometric(&xs);
    let first = subject
        .cases()
        .next()
        .map(|(_, case)| case)
        .filter(|case| case.observables.index(&subject.plot.y[0]).is_some());
    let (y, caption) = match first
        .and_then(|case| subject.plot.alpha.or(case.alphas.last().copied()))
    {
        Some(alpha) => (
            subject.y_label().then(" at ").join(Label::equation("alpha", Brief(alpha))),
            "Lines: theory. Points: simulation at the largest N, with one standard error.",
        ),
        None if subject.is_escape(&subject.plot.y[0]) => (
            super::escapes::time_label(
                subject.cases().next().map(|(_, case)| statistic(subject.shown(case))),
            ),
            "Lines: the paths of the diffusion, or else when the theory crosses. Points: simulation at \
                 the largest N, with one standard error.",
        ),
        None if subject.plot.y[0] == "eigenvalues" => {
            (Label::plain("eigenvalues"), "The spectrum at student = teacher.")
        }
        None => (subject.y_label(), "From the theory at large α."),
    };
    let has_gaps = first.is_some() && series.iter().flat_map(|it| &it.line).any(|it| it.1.is_nan());
    let mut figure = subject.figure(series, (Label::symbol(key), Some(log_x)), (y, None), caption);
    let gaps = "The line is missing where the theory has no value, or one below round-off.";
    figure.remarks.extend(has_gaps.then(|| gaps.to_owned()));
    figure
}

fn is_the_same_in_all(subject: &Subject<'_>, families: &[Family], name: &str) -> bool {
    let is_close = |a: f64, b: f64| (a.is_nan() && b.is_nan()) || (a - b).abs() <= 1e-7 * a.abs();
    let lines: Option<Vec<_>> =
        families.iter().map(|family| Some(field(subject, family, name)?.line)).collect();
    let Some([first, others @ ..]) = lines.as_deref() else { return false };
    others.iter().all(|line| {
        line.len() == first.len()
            && line.iter().zip(first).all(|(a, b)| a.0 == b.0 && is_close(a.1, b.1))
    })
}

fn faint() -> Style {
    Style { is_faint: true, ..Style::default() }
}

/// Cases that set the key without sweeping it make one family together.
fn families(subject: &Subject<'_>, key: &str) -> Vec<Family> {
    let mut families: Vec<Family> = Vec::new();
    let several_groups = subject.cases().any(|(_, case)| {
        subject.cases().next().is_some_and(|(_, first)| first.group != case.group)
    });
    for (index, case) in subject.cases() {
        let Some(&x) = case.numbers.get(key) else { continue };
        let label =
            case_label(case, several_groups && case.swept.iter().any(|swept| swept.0 == key), key);
        match families.iter_mut().rfind(|family| family.label == label) {
            Some(family) => family.members.push((x, index)),
            None => families.push(Family { label, members: vec![(x, index)] }),
        }
    }
    families.iter_mut().for_each(|family| family.members.sort_by(|a, b| a.0.total_cmp(&b.0)));
    families
}

fn observable(subject: &Subject<'_>, family: &Family, name: &str) -> Option<Series> {
    let mut series = Series::default();
    for &(x, index) in &family.members {
        let case: &Case = &subject.experiment.cases[index];
        let table = subject.findings.cases.get(index)?.tables.last()?;
        let Some(observable) = case.observables.index(name) else { continue };
        let cell =
            &table.rows[table.nearest(subject.plot.alpha.unwrap_or(f64::INFINITY))][observable];
        series.line.push((x, predicted(table, cell, subject.shown(case))));
        series.points.extend(measured(table, cell, subject.shown(case), x));
    }
    (!series.line.is_empty()).then_some(series)
}

fn escapes(subject: &Subject<'_>, family: &Family) -> Series {
    let mut series = Series::default();
    for &(x, index) in &family.members {
        let study = subject.findings.cases.get(index).and_then(|result| result.escape.as_ref());
        let shown = subject.shown(&subject.experiment.cases[index]);
        if let Some(times) = study.and_then(|study| study.sizes.last()) {
            super::escapes::add_times(&mut series, x, times, statistic(shown));
        }
    }
    series
}

fn analysed<'a>(subject: &Subject<'a>, index: usize, name: &str) -> Option<&'a Value> {
    subject.findings.analyses.get(index)?.as_ref()?.get(name)
}

fn field(subject: &Subject<'_>, family: &Family, name: &str) -> Option<Series> {
    let value = |index| analysed(subject, index, name).and_then(Value::as_f64);
    // Prefactors of different powers are different quantities, so the odd one out is left out.
    let power = |index| {
        analysed(subject, index, "exponent")
            .and_then(Value::as_f64)
            .filter(|_| name == "prefactor")
            .map(|it| (it * 100.0).round())
    };
    let powers: Vec<f64> = family.members.iter().filter_map(|member| power(member.1)).collect();
    let usual = powers.get(powers.len() / 2).copied();
    let point = |&(x, index): &(f64, usize)| {
        (x, value(index).filter(|_| power(index) == usual).unwrap_or(f64::NAN))
    };
    let line: Vec<(f64, f64)> = family.members.iter().map(point).collect();
    let known: Vec<Point> = line
        .iter()
        .filter(|point| point.1.is_finite())
        .map(|&(x, y)| Point { x, y, error: 0.0 })
        .collect();
    (!known.is_empty()).then(|| Series {
        points: if line.len() <= FEW_CASES { known } else { Vec::new() },
        line,
        ..Series::default()
    })
}

/// A line through the largest eigenvalue of each case, one through the second, and so on.
fn spectrum(subject: &Subject<'_>, family: &Family) -> Vec<Series> {
    let eigenvalues = |index| analysed(subject, index, "eigenvalues").and_then(Value::as_array);
    let count = family
        .members
        .iter()
        .filter_map(|member| eigenvalues(member.1))
        .map(Vec::len)
        .max()
        .unwrap_or(0);
    let line = |rank: usize| -> Vec<(f64, f64)> {
        let value = |index| {
            eigenvalues(index).and_then(|values| values.get(rank)?.as_f64()).unwrap_or(f64::NAN)
        };
        family.members.iter().map(|&(x, index)| (x, value(index))).collect()
    };
    let mut lines: Vec<_> = (0..count).map(line).collect();
    lines.dedup_by(|a, b| a.iter().zip(b).all(|(a, b)| (a.1 - b.1).abs() < 1e-9));
    lines
        .into_iter()
        .map(|line| Series {
            label: Label::plain("all eigenvalues"),
            style: faint(),
            line,
            ..Series::default()
        })
        .collect()
}
