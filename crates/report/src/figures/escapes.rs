//! The times at which runs leave a plateau: their distribution, and their mean or median against N.

use orderpar_compare::{Brief, EscapeStudy, EscapeTimes};
use orderpar_model::{Experiment, Statistic};

use super::subject::case_label;
use crate::Findings;
use crate::plot::{Axis, Figure, Label, Panel, Point, Series, Style};

/// The most steps drawn of a distribution.
const MAX_STEPS: usize = 400;

pub(super) fn figures(experiment: &Experiment, findings: &Findings) -> Vec<Figure> {
    let studies: Vec<(Label, &EscapeStudy)> = findings
        .by_case(experiment)
        .filter_map(|(case, result)| Some((case_label(case, true, ""), result.escape.as_ref()?)))
        .collect();
    let mut timed = experiment.cases.iter().filter(|case| case.escape.is_some());
    let by_medians = timed.all(|case| case.check.statistic == Statistic::Median);
    let (mut distributions, mut means) = (Vec::new(), Vec::new());
    for (label, study) in &studies {
        for times in &study.sizes {
            let label = Label::list([label.clone(), Label::equation("N", times.size)]);
            distributions.push(Series {
                label,
                style: Style::nth(distributions.len()),
                line: distribution(times),
                ..Series::default()
            });
        }
        means.extend(if by_medians { median_times } else { mean_times }(label, study, means.len()));
    }
    let axis = |label, log| Axis { label, log: Some(log), range: None };
    let figure = |name: &str, caption: &str, x, y, series| Figure {
        name: name.to_owned(),
        title: experiment.title.clone(),
        caption: caption.to_owned(),
        x,
        main: Panel { y, series, tolerance: None },
        ..Figure::default()
    };
    let (caption, time) = if by_medians {
        (
            "Points: the median time of escape, with one standard error. Lines: when the theory crosses.",
            "median",
        )
    } else {
        (
            "The mean time of escape, with one standard error. The predicted slope is drawn through the largest N.",
            "mean",
        )
    };
    // Times that grow as a power of N need logarithmic axes.
    let medians = studies.iter().flat_map(|(_, study)| &study.sizes).filter_map(|it| it.median);
    let is_wide = medians.clone().fold(0.0, f64::max) > 10.0 * medians.fold(f64::MAX, f64::min);
    vec![
        figure(
            "escape-against-N",
            caption,
            axis(Label::symbol("N"), true),
            axis(
                Label::plain(&format!("{time} time of escape ")).join(Label::symbol("alpha")),
                is_wide,
            ),
            means,
        ),
        figure(
            "escape-times",
            "The distribution of the times of escape.",
            axis(Label::symbol("alpha"), is_wide),
            axis(Label::plain("share of runs that have escaped"), false),
            distributions,
        ),
    ]
}

fn distribution(times: &EscapeTimes) -> Vec<(f64, f64)> {
    let mut sorted: Vec<f64> = times.times.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    let stride = sorted.len().div_ceil(MAX_STEPS).max(1);
    let share = |count: usize| count.min(times.escaped) as f64 / times.runs as f64;
    let steps = sorted.iter().enumerate().step_by(stride);
    steps
        .flat_map(|(before, &alpha)| [(alpha, share(before)), (alpha, share(before + stride))])
        .collect()
}

/// The measured medians, and the theory's own times.
fn median_times(label: &Label, study: &EscapeStudy, style: usize) -> Vec<Series> {
    let point = |times: &EscapeTimes| {
        times.median_of_all.map(|it| Point { x: times.size as f64, y: it.value, error: it.error })
    };
    let line =
        study.sizes.iter().map(|times| (times.size as f64, times.theory.unwrap_or(f64::NAN)));
    let series = Series {
        label: label.clone(),
        style: Style::nth(style),
        line: line.collect(),
        points: study.sizes.iter().filter_map(point).collect(),
        band: Vec::new(),
    };
    Vec::from_iter((study.sizes.len() > 1).then_some(series))
}

/// The measured means with their fit, and a line of the predicted slope.
fn mean_times(label: &Label, study: &EscapeStudy, style: usize) -> Vec<Series> {
    let point = |times: &EscapeTimes| {
        times.mean.map(|mean| Point { x: times.size as f64, y: mean.value, error: mean.error })
    };
    let points: Vec<Point> =
        study.sizes.iter().filter(|times| times.is_complete()).filter_map(point).collect();
    let (Some(fit), &[first, .., last]) = (study.line, &points[..]) else { return Vec::new() };
    let line =
        |at: &dyn Fn(f64) -> f64| [first.x, last.x].map(|size| (size, at(size.ln()))).to_vec();
    let fitted = Series {
        label: Label::list([
            label.clone(),
            Label::plain(&format!("slope {:.2} ± {:.2}", fit.slope.value, fit.slope.error)),
        ]),
        style: Style::nth(style),
        line: line(&|x| fit.at(x)),
        points: points.clone(),
        band: Vec::new(),
    };
    let predicted = study.predicted_slope.map(|slope| Series {
        label: Label::plain("1/(2")
            .join(Label::symbol("lambda_u"))
            .then(&format!(") = {}", Brief(slope))),
        style: Style::nth(style + 1),
        line: line(&|x| last.y + slope * (x - last.x.ln())),
        ..Series::default()
    });
    std::iter::once(fitted).chain(predicted).collect()
}
