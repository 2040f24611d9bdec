//! `summary.json`.

use orderpar_compare::{CaseResult, Table};
use orderpar_model::{Case, Experiment};
use serde_json::{Value, json};

use crate::{Analysis, Choices, Findings};

/// The verdict, then the details of each case and N, the facts of the call, and the `files` written.
pub fn summary(experiment: &Experiment, findings: &Findings, files: &[String]) -> Value {
    let analysis = |index: usize| findings.analyses.get(index).and_then(Option::as_ref);
    let cases = findings.by_case(experiment).enumerate();
    let mut summary = json!({
        "verdict": findings.verdict(),
        "title": experiment.title,
        "reasons": findings.reasons(experiment),
        "advice": findings.advice,
    });
    extend(&mut summary, json!(findings.coverage()));
    summary["cases"] = cases
        .map(|(index, (case, result))| {
            of_case(case, result, findings.choices.get(index), analysis(index))
        })
        .collect();
    extend(&mut summary, json!(findings.provenance));
    extend(&mut summary, json!({ "version": env!("CARGO_PKG_VERSION"), "files": files }));
    summary
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

fn of_case(
    case: &Case,
    result: &CaseResult,
    choices: Option<&Choices>,
    analysis: Option<&Analysis>,
) -> Value {
    let mut details = json!({ "case": case.name, "verdict": null });
    extend(&mut details, json!(result.judgement));
    if let Some(choices) = choices.filter(|_| result.judgement.is_some()) {
        let (fluctuations, statistic) = (case.theory.fluctuations, case.check.statistic);
        let Choices { methods, looks, limit, .. } = choices;
        extend(
            &mut details,
            json!({
                "fluctuations": fluctuations, "statistic": statistic, "chosen": methods, "looks": looks, "limit": limit,
            }),
        );
    }
    if let Some(rows) = case.dynamics.spectrum().rows() {
        details["inputs"] = json!({
            "rows": rows.count(), "columns": rows.size(), "divided_by": rows.scale, "length_spread": rows.length_spread,
        });
    }
    details["warnings"] = json!(result.warnings);
    details["sizes"] = result.tables.iter().map(|table| of_size(case, table)).collect();
    if !result.scaling.is_empty() {
        details["scaling"] = json!(result.scaling);
    }
    if let Some(escape) = &result.escape {
        details["escape"] = json!(escape);
    }
    if let Some(analysis) = analysis {
        details["analysis"] = json!(analysis);
    }
    details
}

fn of_size(case: &Case, table: &Table) -> Value {
    let last = table.rows.last().into_iter().flat_map(|cells| {
        case.check.observables.iter().map(|&observable| {
            let (cell, name) = (&cells[observable], &case.observables.names()[observable]);
            let (mean, sem) = cell.sample.map(|sample| (sample.mean, sample.sem())).unzip();
            (name.clone(), json!({ "theory": cell.theory, "mean": mean, "sem": sem }))
        })
    });
    json!({
        "N": table.size,
        "runs": table.runs,
        "diverged": table.diverged_in_all(),
        "last_alpha": table.alphas.last(),
        "last": last.collect::<Analysis>(),
    })
}
