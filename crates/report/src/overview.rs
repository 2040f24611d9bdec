//! The short tables that the terminal and the page both show.

use orderpar_compare::{Brief, CaseResult, Estimate, Judgement, Precise, Scaling, Table};
use orderpar_math::numbers::rounded;
use orderpar_model::{Abscissa, Case, Experiment};

use crate::Findings;

/// A table of text.
pub(crate) struct Overview {
    pub title: &'static str,
    pub header: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

/// The short tables that have any rows.
pub(crate) fn overviews(experiment: &Experiment, findings: &Findings) -> Vec<Overview> {
    let table = |title, header, rows: &dyn Fn(&Case, &CaseResult) -> Vec<Vec<String>>| Overview {
        title,
        header,
        rows: findings.by_case(experiment).flat_map(|(case, result)| rows(case, result)).collect(),
    };
    let tables = [
        table(
            "At the last α of the check",
            &[
                "case",
                "N",
                "runs",
                "diverged",
                "α",
                "observable",
                "theory",
                "simulation",
                "judged",
                "verdict",
            ],
            &last_points,
        ),
        table(
            "Scaling with N",
            &[
                "case",
                "α",
                "observable",
                "spread exponent",
                "self-averaging",
                "if it is",
                "mean at N = ∞",
                "theory",
            ],
            &|case, result| scaling(experiment, case, result, limits),
        ),
        table(
            "The order 1/N",
            &["case", "α", "observable", "N·bias", "predicted", "N·variance", "predicted"],
            &|case, result| scaling(experiment, case, result, corrections),
        ),
        table(
            "Escape times",
            &["case", "N", "escaped", "mean α", "spread", "π/(√8 λ_u)", "median of all", "theory"],
            &|case, result| escape_times(case, result, false),
        ),
        table(
            "Escape times of the paths",
            &["case", "N", "escaped", "mean α", "spread", "π/(√8 λ_u)", "median of all", "theory"],
            &|case, result| escape_times(case, result, true),
        ),
        table(
            "Escape time against ln N",
            &["case", "slope", "of the paths", "1/(2 λ_u)"],
            &escape_slope,
        ),
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

fn or_dash(text: Option<impl ToString>) -> String {
    text.map_or_else(|| "–".to_owned(), |text| text.to_string())
}

fn brief(value: Option<f64>) -> String {
    or_dash(value.map(Brief))
}

/// A value with as many digits as the `estimate` that it is to be compared with.
fn beside(value: Option<f64>, estimate: Option<Estimate>) -> String {
    or_dash(value.map(|value| Precise(value, estimate.map_or(f64::NAN, |it| it.error))))
}

/// A `value` beside its `estimate`, with the standard errors by which the estimate exceeds it.
fn with_distance(value: Option<f64>, estimate: Option<Estimate>) -> String {
    let distance = value.zip(estimate).map(|(value, it)| (it.value - value) / it.error);
    let distance = distance.filter(|it| it.is_finite()).map(|it| format!(" ({it:+.1} σ)"));
    beside(value, estimate) + &distance.unwrap_or_default()
}

fn with_error(estimate: Option<Estimate>) -> String {
    or_dash(estimate.map(|Estimate { value, error }| {
        if error.is_finite() {
            format!("{} ± {}", Precise(value, error), Brief(rounded(error, 2)))
        } else {
            Brief(value).to_string()
        }
    }))
}

fn last_points(case: &Case, result: &CaseResult) -> Vec<Vec<String>> {
    // Such a case is there for the analysis of large α, and has no curve to speak of.
    if case.alphas == [0.0] && !case.has_runs() {
        return Vec::new();
    }
    let observable = case.check.observables[0];
    let row = |(index, table): (usize, &Table)| {
        let row = table.last_checked(case);
        let cell = &table.rows.get(row)?[observable];
        let simulated = cell.sample.map(|sample| sample.estimate(case.check.statistic));
        let judgement = result.judgement.as_ref().filter(|_| index + 1 == result.tables.len());
        let mark = if cell.is_unresolved() { " (unresolved)" } else { "" };
        Some(vec![
            case.name.clone(),
            or_dash(table.size),
            table.runs.to_string(),
            table.diverged_in_all().to_string(),
            Brief(table.alphas[row]).to_string(),
            format!("{}{mark}", case.observables.names()[observable]),
            beside(cell.reference(case.check.statistic), simulated)
                + if cell.has_paths() { " (paths)" } else { "" },
            with_error(simulated),
            or_dash(judgement.map(|Judgement { coverage, .. }| {
                format!("{} of {}", coverage.points_judged, coverage.points_asked)
            })),
            or_dash(judgement.map(|judgement| judgement.verdict)),
        ])
    };
    result.tables.iter().enumerate().filter_map(row).collect()
}

/// At the α of the first plot against N, or else the last one that is judged.
fn scaling(
    experiment: &Experiment,
    case: &Case,
    result: &CaseResult,
    cells: fn(&Scaling) -> Vec<String>,
) -> Vec<Vec<String>> {
    let wanted =
        experiment.plots.iter().filter(|plot| plot.x == Abscissa::Size).find_map(|plot| plot.alpha);
    // The list of N is then there for the times of escape.
    if case.escape.is_some() && wanted.is_none() {
        return Vec::new();
    }
    let alphas = result.scaling.iter().map(|study| study.alpha);
    let wanted = wanted.or_else(|| {
        result.tables.last().and_then(|it| it.alphas.get(it.last_checked(case)).copied())
    });
    let wanted = wanted.unwrap_or(f64::INFINITY).min(case.last_alpha());
    let chosen = alphas.min_by(|a, b| (a - wanted).abs().total_cmp(&(b - wanted).abs()));
    let studies = result
        .scaling
        .iter()
        .filter(|study| Some(study.alpha) == chosen && study.observable != "eps_p");
    let row = |study: &Scaling| {
        let place = [case.name.clone(), Brief(study.alpha).to_string(), study.observable.clone()];
        place.into_iter().chain(cells(study)).collect()
    };
    studies.map(row).collect()
}

fn limits(study: &Scaling) -> Vec<String> {
    let (exponent, mean) = (Some(study.spread_exponent), Some(study.extrapolated_mean));
    vec![
        with_error(exponent),
        study.self_averaging.map_or("undecided", |is| if is { "yes" } else { "no" }).to_owned(),
        with_distance(Some(-0.5), exponent),
        with_error(mean),
        with_distance(study.theory, mean),
    ]
}

fn corrections(study: &Scaling) -> Vec<String> {
    let (bias, variance) = (Some(study.n_bias), study.sizes.last().map(|it| it.n_variance));
    vec![
        with_error(bias),
        with_distance(study.predicted_n_bias, bias),
        with_error(variance),
        with_distance(study.predicted_n_variance, variance),
    ]
}

fn escape_times(case: &Case, result: &CaseResult, of_paths: bool) -> Vec<Vec<String>> {
    let Some(study) = &result.escape else { return Vec::new() };
    let rows = study.sizes.iter().filter_map(|times| {
        let is_measured = times.runs > 0 || times.predicted.is_none();
        let law = if of_paths {
            times.predicted.as_ref()
        } else {
            is_measured.then_some(&times.measured)
        }?;
        Some(vec![
            case.name.clone(),
            times.size.to_string(),
            format!("{} of {}", law.escaped, law.times.len()),
            with_error(law.mean_of_all.or(law.mean)),
            with_error(law.std),
            brief(study.predicted_std),
            with_error(law.median_of_all),
            beside(times.theory, law.median_of_all),
        ])
    });
    rows.collect()
}

fn escape_slope(case: &Case, result: &CaseResult) -> Vec<Vec<String>> {
    let studies = result
        .escape
        .iter()
        .filter(|study| study.sizes.len() > 1 && (case.has_runs() || case.has_paths()));
    studies
        .map(|study| {
            vec![
                case.name.clone(),
                with_error(study.slope),
                with_error(study.slope_of_paths),
                brief(study.predicted_slope),
            ]
        })
        .collect()
}
