//! `report.html`: one file, with no script and nothing to fetch.

use std::collections::BTreeSet;

use orderpar_compare::{Brief, Verdict};
use orderpar_model::{Case, Check, Experiment};

use crate::markup::{Escaped, Message, put};
use crate::overview::{Overview, overviews};
use crate::{Findings, Picture};

const GENERATOR: &str = "<meta name=\"generator\" content=\"orderpar\">";

const MAX_NOTEBOOK_ROWS: usize = 20;

/// The verdict with its reasons, the plots, the tables and the experiment file.
pub fn report_page(experiment: &Experiment, findings: &Findings, pictures: &[Picture]) -> String {
    let mut body = verdict_box(experiment, findings) + &figure_grid(pictures);
    let warnings = findings.warnings(experiment);
    if !warnings.is_empty() {
        put!(body, "<h2>Warnings</h2>\n{}", list(&warnings));
    }
    body.extend(overviews(experiment, findings).iter().map(|it| table(it, "h2")));
    put!(
        body,
        "<details><summary>The experiment</summary><pre>{}</pre></details>\n",
        Escaped(&experiment.resolved.toml)
    );
    let facts = &findings.provenance;
    put!(
        body,
        "<footer>orderpar {}. {} examples, of which the last call computed {} in {} s \
         (threads: {}, instructions: {}).</footer>\n",
        env!("CARGO_PKG_VERSION"),
        Brief(facts.examples_total as f64),
        Brief(facts.examples_computed as f64),
        Brief(facts.simulation_seconds),
        facts.threads,
        facts.simd,
    );
    page(&experiment.title, &body)
}

/// The verdict, the tables and any `picture`, for a page that has its own styles.
pub fn notebook_fragment(
    experiment: &Experiment,
    findings: &Findings,
    picture: Option<&Picture>,
) -> String {
    // Jupyter would otherwise take text between dollar signs for a formula.
    let mut html = "<div class=\"tex2jax_ignore mathjax_ignore\">\n".to_owned();
    html.extend(findings.is_judged().then(|| verdict_box(experiment, findings)));
    html += &list(&findings.warnings(experiment));
    for mut overview in overviews(experiment, findings) {
        let hidden = overview.rows.drain(MAX_NOTEBOOK_ROWS.min(overview.rows.len())..).len();
        html += &table(&overview, "h4");
        html.extend((hidden > 0).then(|| format!("<p>… and {hidden} more</p>\n")));
    }
    html.extend(picture.map(|picture| picture.svg.as_str()));
    html + "</div>\n"
}

/// Whether `html` is a page that this program wrote.
pub fn is_own_page(html: &str) -> bool {
    html.contains(GENERATOR)
}

pub(crate) fn page(title: &str, body: &str) -> String {
    let (title, style) = (Escaped(title), include_str!("page.css"));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n{GENERATOR}\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{title}</title>\n<style>\n{style}</style>\n</head>\n\
         <body>\n<h1>{title}</h1>\n{body}</body>\n</html>\n"
    )
}

pub(crate) fn figure_grid(pictures: &[Picture]) -> String {
    let mut html = String::from("<div class=\"figures\">\n");
    for Picture { name, svg, caption } in pictures {
        put!(
            html,
            "<figure>{svg}<figcaption>{} ({}.svg)</figcaption></figure>\n",
            Message(caption),
            Escaped(name)
        );
    }
    html + "</div>\n"
}

pub(crate) fn verdict_box(experiment: &Experiment, findings: &Findings) -> String {
    if !findings.is_judged() {
        return "<p>Theory alone: there are no runs to judge.</p>\n".to_owned();
    }
    let verdict = findings.verdict();
    let meaning = match verdict {
        Verdict::Agree => {
            "At every judged point the simulation lies within the tolerance of the theory."
        }
        Verdict::Inconclusive => "The runs neither confirm the theory nor reject it.",
        Verdict::Disagree => {
            "The simulation leaves the theory by more than the tolerance and finite size allow."
        }
    };
    let scope = Escaped(&scope(experiment)).to_string();
    let coverage = Escaped(&findings.coverage().to_string()).to_string();
    let reasons = list(&[findings.notes(experiment), findings.reasons(experiment)].concat());
    format!(
        "<div class=\"verdict {verdict}\"><strong>{verdict}</strong><p>{meaning} {scope}</p>\
         <p>{coverage}.</p>{reasons}</div>\n"
    )
}

/// What was asked to be judged, so that a verdict is never read as covering more.
fn scope(experiment: &Experiment) -> String {
    let of_case = |case: &Case| {
        let Check { observables, tolerance, alpha_min, alpha_max, .. } = &case.check;
        let names: Vec<&str> =
            observables.iter().map(|&index| case.observables.names()[index].as_str()).collect();
        let last = case.alphas.last().map_or(*alpha_max, |last| last.min(*alpha_max));
        let size = Vec::from_iter(case.judged_sizes().iter().map(usize::to_string)).join(", ");
        format!(
            "{} for α from {} to {} at N = {size}, to {}%",
            names.join(", "),
            Brief(*alpha_min),
            Brief(last),
            Brief(100.0 * tolerance)
        )
    };
    let scopes: BTreeSet<String> =
        experiment.cases.iter().filter(|case| case.has_runs()).map(of_case).collect();
    if scopes.len() > 3 {
        return "Each case's check table says what is judged.".to_owned();
    }
    format!("Checked: {}.", Vec::from_iter(scopes).join("; "))
}

fn list(items: &[String]) -> String {
    let items: String = items.iter().map(|item| format!("<li>{}</li>", Message(item))).collect();
    if items.is_empty() { items } else { format!("<ul>{items}</ul>\n") }
}

fn table(overview: &Overview, heading: &str) -> String {
    let header: String = overview.header.iter().map(|name| format!("<th>{name}</th>")).collect();
    let mut html = format!(
        "<{heading}>{}</{heading}>\n<div class=\"scroll\"><table>\n<tr>{header}</tr>\n",
        overview.title
    );
    for row in &overview.rows {
        let cells: String = row.iter().map(|cell| format!("<td>{}</td>", Escaped(cell))).collect();
        put!(html, "<tr>{cells}</tr>\n");
    }
    html + "</table></div>\n"
}
