//! The times at which runs leave a plateau: their distribution, and their mean or median against N.

use orderpar_compare::{Brief, EscapeLaw, EscapeStudy, EscapeTimes};
use orderpar_model::Statistic;

use super::subject::{SIMULATION, Subject, case_label, statistic};
use crate::plot::{Figure, Label, Mark, Point, Series, Style};

/// The most steps drawn of a distribution.
const MAX_STEPS: usize = 400;

fn studies<'a>(subject: &Subject<'a>) -> Vec<(Label, &'a EscapeStudy)> {
    let study = |(index, case)| {
        Some((
            case_label(case, true, ""),
            subject.findings.cases.get::<usize>(index)?.escape.as_ref()?,
        ))
    };
    subject.cases().filter_map(study).collect()
}

/// Times that grow as a power of N need logarithmic axes.
fn is_wide(studies: &[(Label, &EscapeStudy)]) -> bool {
    let sizes = studies.iter().flat_map(|(_, study)| &study.sizes);
    let medians =
        sizes.filter_map(|it| it.measured.median.or_else(|| it.predicted.as_ref()?.median));
    medians.clone().fold(0.0, f64::max) > 10.0 * medians.fold(f64::MAX, f64::min)
}

pub(super) fn time_label(statistic: Option<Statistic>) -> Label {
    let centre = if statistic == Some(Statistic::Median) { "median" } else { "mean" };
    Label::plain(&format!("{centre} time of escape ")).join(Label::symbol("alpha"))
}

/// Adds the centre of the runs at `x`, and what predicts it: the paths, or else the theory's crossing.
pub(super) fn add_times(series: &mut Series, x: f64, times: &EscapeTimes, statistic: Statistic) {
    let predicted =
        times.predicted.as_ref().map_or(times.theory, |paths| Some(paths.centre(statistic)?.value));
    series.line.push((x, predicted.unwrap_or(f64::NAN)));
    series.points.extend(times.measured.centre(statistic).map(|it| Point {
        x,
        y: it.value,
        error: it.error,
    }));
}

pub(super) fn against_size(subject: &Subject<'_>) -> Figure {
    let studies = studies(subject);
    let by_medians =
        subject.cases().all(|(_, case)| statistic(subject.shown(case)) == Statistic::Median);
    let statistic = if by_medians { Statistic::Median } else { Statistic::Mean };
    let (mut all, mut slopes) = (Vec::new(), Vec::new());
    let mut meaning_of_lines = "crossing of the theory";
    for (label, study) in studies.iter().filter(|(_, study)| study.sizes.len() > 1) {
        let mut series =
            Series { label: label.clone(), style: Style::nth(all.len()), ..Series::default() };
        study
            .sizes
            .iter()
            .for_each(|times| add_times(&mut series, times.size as f64, times, statistic));
        series.line.retain(|point| point.1.is_finite());
        let ends = |points: &[(f64, f64)]| points.first().copied().zip(points.last().copied());
        let measured = Vec::from_iter(series.points.iter().map(|point| (point.x, point.y)));
        let has_paths = study.sizes.iter().any(|times| times.predicted.is_some());
        if has_paths {
            meaning_of_lines = "paths of the diffusion";
        }
        let span = ends(if has_paths { &series.line } else { &measured });
        if let (Some(fit), Some((first, last))) =
            (study.line.filter(|_| !by_medians && !has_paths), span)
        {
            meaning_of_lines = "fit, linear in $\\ln N$";
            let slope = format!("slope {:.2} ± {:.2}", fit.slope.value, fit.slope.error);
            series.label = Label::list([series.label, Label::plain(&slope)]);
            series.line = [first.0, last.0].map(|size| (size, fit.at(size.ln()))).to_vec();
        }
        // Cases that share a plateau share its slope, which is drawn at the largest N of any.
        if let Some((slope, (first, last))) =
            study.predicted_slope.zip(span).filter(|_| has_paths || !by_medians)
        {
            slopes.push((slope, first.0, last));
        }
        all.push(series);
    }
    slopes.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.2.0.total_cmp(&a.2.0)));
    slopes.dedup_by_key(|it| it.0);
    for (slope, smallest, (largest, time)) in slopes {
        all.push(Series {
            label: Label::plain("slope 1/(2")
                .join(Label::symbol("lambda_u"))
                .then(&format!(") = {}", Brief(slope))),
            style: Style::nth(all.len()),
            line: [smallest, largest]
                .map(|size| (size, time + slope * (size / largest).ln()))
                .to_vec(),
            ..Series::default()
        });
    }
    let caption = "Points: simulation, with one standard error. Lines: the paths of the diffusion if there \
                   are any, else a fit to the means or the theory's own crossing. A predicted slope is \
                   drawn through the largest N.";
    let mut figure = subject.figure(
        all,
        (Label::symbol("N"), Some(true)),
        (time_label(Some(statistic)), Some(is_wide(&studies))),
        caption,
    );
    figure.x.is_whole = true;
    figure.explain(Mark::Line, meaning_of_lines);
    figure.explain(Mark::Points, SIMULATION);
    figure
}

pub(super) fn distributions(subject: &Subject<'_>) -> Figure {
    let (studies, mut series) = (studies(subject), Vec::new());
    let has_runs = subject.cases().any(|(_, case)| case.has_runs());
    let sizes = studies
        .iter()
        .flat_map(|(label, study)| study.sizes.iter().map(move |times| (label, times)));
    for (index, (label, times)) in
        sizes.filter(|(_, times)| times.runs > 0 || !has_runs).enumerate()
    {
        let mut label = Label::list([label.clone(), Label::equation("N", times.size)]);
        let laws = [Some(&times.measured).filter(|_| has_runs), times.predicted.as_ref()];
        for (position, law) in laws.into_iter().flatten().enumerate() {
            let style = Style { is_faint: position > 0, ..Style::nth(index) };
            series.push(Series {
                label: std::mem::take(&mut label),
                style,
                line: distribution(law),
                ..Series::default()
            });
        }
    }
    let of = if has_runs { "runs" } else { "paths" };
    let mut figure = subject.figure(
        series,
        (Label::symbol("alpha"), Some(is_wide(&studies))),
        (Label::plain(&format!("share of {of} that have escaped")), Some(false)),
        "The distribution of the times of escape.",
    );
    figure.explain(Mark::Line, if has_runs { "simulation" } else { "paths of the diffusion" });
    figure.explain(Mark::FaintLine, "paths of the diffusion");
    figure
}

fn distribution(law: &EscapeLaw) -> Vec<(f64, f64)> {
    let mut sorted: Vec<f64> = law.times.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    let stride = sorted.len().div_ceil(MAX_STEPS).max(1);
    let share = |count: usize| count.min(law.escaped) as f64 / law.times.len() as f64;
    let steps = sorted.iter().enumerate().step_by(stride);
    steps
        .flat_map(|(before, &alpha)| [(alpha, share(before)), (alpha, share(before + stride))])
        .collect()
}
