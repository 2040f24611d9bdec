//! The short account of a comparison that goes to a terminal.

use orderpar_model::Experiment;

use crate::Findings;
use crate::markup::put;
use crate::overview::{Overview, overviews};

const MAX_LINES: usize = 30;

/// The tables, the reasons, and last the verdict.
pub fn terminal_summary(experiment: &Experiment, findings: &Findings) -> String {
    let mut text = format!("{}\n", printable(&experiment.title));
    for table in overviews(experiment, findings) {
        put!(text, "\n{}\n{}", table.title, shortened(aligned(&table)));
    }
    if findings.is_judged() {
        let notes = findings.notes(experiment).into_iter().map(|note| printable(&note));
        let lines = std::iter::once(findings.coverage().to_string()).chain(notes);
        put!(text, "\n{}", shortened(lines.collect()));
    }
    let mut reasons: Vec<String> =
        findings.reasons(experiment).iter().map(|reason| printable(reason)).collect();
    // The last line is the advice, which must not be cut.
    if let Some(last) = reasons.pop() {
        let earlier = if reasons.is_empty() { String::new() } else { shortened(reasons) };
        put!(text, "\n{earlier}{last}\n");
    }
    put!(text, "\nverdict: {}", findings.verdict());
    text
}

/// Control characters in a title or a name would act on the terminal.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn shortened(mut lines: Vec<String>) -> String {
    if lines.len() > MAX_LINES + 1 {
        let hidden = lines.split_off(MAX_LINES).len();
        lines.push(format!("… and {hidden} more"));
    }
    lines.join("\n") + "\n"
}

fn aligned(table: &Overview) -> Vec<String> {
    let header = table.header.iter().map(|&name| name.to_owned()).collect();
    let body = table.rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect());
    let rows: Vec<Vec<String>> = std::iter::once(header).chain(body).collect();
    let width = |column: usize| {
        rows.iter().take(MAX_LINES + 1).map(|row| row[column].chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..table.header.len()).map(|column| width(column).min(200)).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
