//! The times at which runs leave a plateau: their distribution, and their mean against N.

use orderpar_compare::{Brief, EscapeStudy, EscapeTimes};
use orderpar_model::Experiment;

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
        means.extend(mean_times(label, study, means.len()));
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
    vec![
        figure(
            "escape-against-N",
            "The mean time of escape, with one standard error. \
             The predicted slope is drawn through the largest N.",
            axis(Label::symbol("N"), true),
            axis(Label::plain("mean time of escape ").join(Label::symbol("alpha")), false),
            means,
        ),
        figure(
            "escape-times",
            "The distribution of the times of escape.",
            axis(Label::symbol("alpha"), false),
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
