//! The phase diagram of a sweep over two keys.

use orderpar_model::Experiment;
use serde_json::Value;

use super::plan::swept_keys;
use super::subject::{are_whole, is_geometric};
use crate::plot::{Axis, Figure, Label, Panel, Point, Series, Style};
use crate::{Analysis, Findings};

const PHASES: [&str; 5] = [
    "error vanishes",
    "error stays finite",
    "no learning",
    "teacher is stable",
    "teacher is unstable",
];

/// A marker for each case, by what it does at large α.
pub(super) fn figure(experiment: &Experiment, findings: &Findings) -> Option<Figure> {
    let cases = &experiment.cases;
    let [x, y] = swept_keys(cases)[..] else { return None };
    if cases.iter().any(|case| case.swept.len() != 2 || case.group != cases[0].group) {
        return None;
    }
    let mut series = PHASES.map(|name| Series { label: Label::plain(name), ..Series::default() });
    for (case, analysis) in cases.iter().zip(&findings.analyses) {
        let Some(phase) = analysis.as_ref().and_then(phase) else { continue };
        series[phase].style = Style { is_hollow: phase % 3 != 0, ..Style::nth(phase % 3) };
        series[phase].points.push(Point {
            x: *case.numbers.get(x)?,
            y: *case.numbers.get(y)?,
            error: 0.0,
        });
    }
    let axis = |key: &str| {
        let mut values: Vec<f64> =
            cases.iter().filter_map(|case| case.numbers.get(key).copied()).collect();
        values.sort_by(f64::total_cmp);
        let log = values[0] > 0.0 && is_geometric(&values);
        Axis { is_whole: are_whole(&values), ..Axis::new(Label::symbol(key), Some(log)) }
    };
    Some(Figure {
        name: "phase-diagram".to_owned(),
        title: Label::marked_up(&experiment.title),
        caption: "What each case does at large α, from the theory.".to_owned(),
        x: axis(x),
        main: Panel {
            y: axis(y),
            series: series.into_iter().filter(|series| !series.points.is_empty()).collect(),
            holds_zero: false,
        },
        ..Figure::default()
    })
}

/// An index into [`PHASES`].
fn phase(analysis: &Analysis) -> Option<usize> {
    let field = |name| analysis.get(name).and_then(Value::as_f64);
    match (field("eps_g_exponent"), field("plateau")) {
        (Some(exponent), _) => Some(if exponent < 0.0 { 3 } else { 4 }),
        _ if field("lambda_u").is_some() => None,
        (_, Some(plateau)) => Some(if plateau < 0.5 - 1e-6 { 1 } else { 2 }),
        _ => field("exponent").or(field("decay_rate")).map(|_| 0),
    }
}
