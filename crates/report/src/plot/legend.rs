//! The legend: the names of the series, and what each kind of mark means.

use super::figure::{Figure, Mark, Series, Style};
use super::label::Label;
use super::marks::{BAND_OPACITY, SHADE_COLOUR, text};
use crate::markup::put;

const ROW: f64 = 21.0;
const SAMPLE: f64 = 34.0;
const MARGIN: f64 = 16.0;
const NAME_FONT: f64 = 13.0;
const KEY_FONT: f64 = 12.0;

/// Draws it from `top` down, where it can hide no data, in a picture of this `width`. Returns the
/// height at which it ends.
pub(super) fn draw(svg: &mut String, figure: &Figure, top: f64, width: f64) -> f64 {
    let named = figure.main.series.iter().filter(|series| !series.label.is_empty());
    let names = Vec::from_iter(named.map(|series| (sample_of_series(series), &series.label)));
    let keys =
        Vec::from_iter(figure.keys.iter().map(|key| (sample_of(key.mark, key.style), &key.label)));
    let middle = columns(svg, &names, NAME_FONT, top, width);
    let gap = if names.is_empty() || keys.is_empty() { 0.0 } else { 6.0 };
    columns(svg, &keys, KEY_FONT, middle + gap, width)
}

/// Sets samples and their labels in as few rows as hold them, filling each column in turn.
fn columns(svg: &mut String, entries: &[(String, &Label)], font: f64, top: f64, width: f64) -> f64 {
    let room = width - 2.0 * MARGIN;
    let width_of = |column: &[(String, &Label)]| {
        SAMPLE + 20.0 + font * column.iter().map(|entry| entry.1.width()).fold(0.0, f64::max)
    };
    let used = |rows: usize| entries.chunks(rows).map(width_of).sum::<f64>();
    let Some(rows) = (1..=entries.len()).find(|&rows| used(rows) <= room || rows == entries.len())
    else {
        return top;
    };
    let mut left = MARGIN + (room - used(rows)).max(0.0) / 2.0;
    for column in entries.chunks(rows) {
        for (row, (sample, label)) in column.iter().enumerate() {
            let middle = top + (row as f64 + 0.5) * ROW;
            put!(svg, "<g transform=\"translate({left:.1} {middle:.1})\">{sample}</g>\n");
            *svg += &text(label, (left + SAMPLE + 6.0, middle + 4.5), font, room - SAMPLE, "start");
        }
        left += width_of(column);
    }
    top + rows as f64 * ROW
}

fn line(style: Style) -> String {
    style.line(&format!("M0 0h{SAMPLE}"))
}

fn marker(style: Style) -> String {
    style.markers(std::iter::once((SAMPLE / 2.0, 0.0)))
}

fn sample_of_series(series: &Series) -> String {
    let line = series.has_line().then(|| line(series.style));
    line.into_iter().chain((!series.points.is_empty()).then(|| marker(series.style))).collect()
}

fn sample_of(mark: Mark, style: Style) -> String {
    let middle = SAMPLE / 2.0;
    let patch = |colour: &str, opacity: f64| {
        format!("<path d=\"M0-7h{SAMPLE}v14H0z\" fill=\"{colour}\" opacity=\"{opacity}\"/>")
    };
    match mark {
        Mark::Line | Mark::ResidualLine | Mark::FaintLine => line(style),
        Mark::Points | Mark::ResidualPoints => format!(
            "<path d=\"M{middle}-7v14m-2 0h4m-4-14h4\" stroke=\"{}\" stroke-width=\"0.9\"/>{}",
            style.colour(),
            marker(style)
        ),
        Mark::Band | Mark::Tolerance => patch(style.colour(), BAND_OPACITY),
        Mark::Shade => patch(SHADE_COLOUR, BAND_OPACITY),
        Mark::Rule => style.rule(&format!("M{middle}-9v18")),
    }
}
