//! An observable, or a result of the analysis, against a key of the file.

use orderpar_compare::Brief;
use orderpar_model::Case;
use serde_json::Value;

use super::subject::{
    SIMULATION, Subject, are_whole, case_label, is_geometric, measured, predicted, statistic,
};
use crate::plot::{Figure, Key, Label, Mark, Point, Rule, Series, Style};

/// With no more cases than this, each one on a line of the analysis gets a marker.
const FEW_CASES: usize = 12;

/// The families whose η_opt and η_c are marked. More rules would cover the plot.
const FEW_FAMILIES: usize = 6;

/// The fields of the analysis that make a plot against η one of the spectrum.
const OF_SPECTRUM: [&str; 4] = ["eigenvalues", "lambda_1", "lambda_2", "eps_g_exponent"];

/// Cases that differ in the key alone: the value of the key and the index of each, in order.
struct Family {
    label: Label,
    members: Vec<(f64, usize)>,
}

pub(super) fn figure(subject: &Subject<'_>, key: &str) -> Figure {
    let families = families(subject, key);
    let (series, styles) = all_series(subject, &families);
    let members = families.first().into_iter().flat_map(|family| &family.members);
    let xs = Vec::from_iter(members.map(|member| member.0));
    let log_x = xs.first().is_some_and(|&x| x > 0.0) && is_geometric(&xs);

    let (name, case) = (subject.plot.y[0].as_str(), subject.cases().next().map(|(_, case)| case));
    let observed = case.filter(|case| case.observables.index(name).is_some());
    let alpha = observed.and_then(|case| subject.plot.alpha.or(case.alphas.last().copied()));
    let (y, caption) = match alpha {
        Some(alpha) => (
            subject.y_label().then(" at ").join(Label::equation("alpha", Brief(alpha))),
            "Lines: theory. Points: simulation at the largest N, with one standard error.",
        ),
        None if subject.is_escape(name) => (
            super::escapes::time_label(case.map(|case| statistic(subject.shown(case)))),
            "Lines: the paths of the diffusion, or else when the theory crosses. Points: simulation at \
             the largest N, with one standard error.",
        ),
        None if name == "eigenvalues" => {
            (Label::plain("eigenvalues"), "The spectrum at student = teacher.")
        }
        None => (subject.y_label(), "From the theory at large α."),
    };
    let has_gaps =
        observed.is_some() && series.iter().flat_map(|it| &it.line).any(|it| it.1.is_nan());
    let mut figure = subject.figure(series, (Label::symbol(key), Some(log_x)), (y, None), caption);
    let gaps = "The line is missing where the theory has no value, or one below round-off.";
    figure.remarks.extend(has_gaps.then(|| gaps.to_owned()));
    figure.x.is_whole = are_whole(&xs);
    if observed.is_some() || subject.is_escape(name) {
        let has_paths = subject.cases().any(|(_, case)| case.has_paths());
        figure.explain(Mark::Line, if has_paths { "paths of the diffusion" } else { "theory" });
        figure.explain(Mark::Points, SIMULATION);
    }
    if key == "training.eta" && subject.plot.y.iter().any(|it| OF_SPECTRUM.contains(&it.as_str())) {
        mark_rates(&mut figure, subject, &families, &styles);
    }
    figure
}

/// The series of every family, and the style of each family's first.
fn all_series(subject: &Subject<'_>, families: &[Family]) -> (Vec<Series>, Vec<Style>) {
    let names = &subject.plot.y;
    let are_common =
        Vec::from_iter(names.iter().map(|name| is_the_same_in_all(subject, families, name)));
    let (mut all, mut styles, mut next_style) = (Vec::<Series>::new(), Vec::new(), 0);
    for (position, family) in families.iter().enumerate() {
        styles.push(Style::nth(next_style));
        // What does not depend on the other swept keys is drawn once.
        for (name, &is_common) in names.iter().zip(&are_common).filter(|it| !it.1 || position == 0)
        {
            let of_family = if is_common { Label::default() } else { family.label.clone() };
            for mut series in series_of(subject, family, name) {
                if !series.style.is_faint {
                    series.label = Label::list([subject.quantity_label(name), of_family.clone()]);
                    series.style = Style::nth(next_style);
                    next_style += 1;
                } else if all.iter().any(|earlier| earlier.label == series.label) {
                    series.label = Label::default();
                }
                all.push(series);
            }
        }
    }
    // A diagonal alone shows nothing.
    if next_style == 0 && !names.iter().any(|name| name == "eigenvalues") {
        all.clear();
    }
    (all, styles)
}

/// Faint series come with their labels.
fn series_of(subject: &Subject<'_>, family: &Family, name: &str) -> Vec<Series> {
    match name {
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
        _ if subject.is_escape(name) => vec![escapes(subject, family)],
        _ => Vec::from_iter(
            observable(subject, family, name).or_else(|| field(subject, family, name)),
        ),
    }
}

/// Rules at η_opt and η_c. A lone family has their values in the legend. Several have their own
/// colours, and only the first has labels.
fn mark_rates(figure: &mut Figure, subject: &Subject<'_>, families: &[Family], styles: &[Style]) {
    let mut values = Vec::new();
    for (position, (family, &style)) in families.iter().zip(styles).take(FEW_FAMILIES).enumerate() {
        for name in ["eta_opt", "eta_c"] {
            let value = |member: &(f64, usize)| analysed(subject, member.1, name)?.as_f64();
            let Some(x) = family.members.iter().find_map(value) else { continue };
            values.push(Label::equation(name, Brief(x)));
            figure.rules.push(Rule {
                x,
                style: if families.len() > 1 { style } else { Style::default() },
                label: if position == 0 { Label::symbol(name) } else { Label::default() },
                is_label_on_the_left: name == "eta_opt",
            });
        }
    }
    let of_each = Label::list(["eta_opt", "eta_c"].map(Label::symbol)).then(" of each curve");
    let label = if families.len() > 1 { of_each } else { Label::list(values) };
    figure.keys.push(Key { mark: Mark::Rule, label, style: Style::default() });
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
