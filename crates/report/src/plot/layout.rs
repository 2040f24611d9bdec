//! Places the title, the panels with their axes, and the legend.

use super::Label;
use super::figure::{Figure, Panel, Series, Shade};
use super::marks::Canvas;
use super::scale::Scale;
use crate::markup::{Escaped, put};

const WIDTH: f64 = 640.0;
const LEFT: f64 = 88.0;
const PANEL_WIDTH: f64 = WIDTH - LEFT - 24.0;
const MAIN_HEIGHT: f64 = 330.0;
const RESIDUAL_HEIGHT: f64 = 110.0;
const TICK_FONT: f64 = 13.0;
const LABEL_FONT: f64 = 15.0;
const LEGEND_ROW: f64 = 21.0;
const LEGEND_SAMPLE: f64 = 34.0;
const MAX_LEGEND_ENTRIES: usize = 24;
const REMARK_FONT: f64 = 11.5;
const SHADE_COLOUR: &str = "#B8860B";

pub(super) fn svg(figure: &Figure) -> String {
    let panels = || {
        std::iter::once((&figure.main, MAIN_HEIGHT))
            .chain(figure.residuals.iter().map(|panel| (panel, RESIDUAL_HEIGHT)))
    };
    // Where a line has no value, the axis still shows that it was asked for.
    let series = figure.main.series.iter();
    let along_lines = series.clone().flat_map(|series| series.line.iter().copied());
    let x =
        Scale::new(&figure.x, series.flat_map(extremes).chain(along_lines).map(|it| it.0), 0.02);
    let title = Label::plain(&figure.title);
    let title_size = ((WIDTH - 20.0) / title.width()).clamp(12.0, LABEL_FONT);
    let mut body = text(
        &title.shortened((WIDTH - 20.0) / title_size),
        (WIDTH / 2.0, 22.0),
        title_size,
        "middle",
    );
    let mut top = 24.0;
    for (panel, height) in panels() {
        body.extend(figure.shades.iter().map(|shade| draw_shade(shade, x, top + 12.0, height)));
        body.extend(
            figure.switches.iter().map(|&at| draw_switch(x.fraction(at), top + 12.0, height)),
        );
        body += &draw_panel(panel, x, top + 12.0, height);
        top += 12.0 + height;
    }
    for tick in x.ticks(7.0) {
        body.extend(tick.label.map(|label| {
            text(&label, (LEFT + tick.fraction * PANEL_WIDTH, top + 19.0), TICK_FONT, "middle")
        }));
    }
    body += &text(
        &figure.x.label.shortened(PANEL_WIDTH / LABEL_FONT),
        (LEFT + PANEL_WIDTH / 2.0, top + 41.0),
        LABEL_FONT,
        "middle",
    );
    let mut remarks = figure.remarks.clone();
    let mut bottom = legend(&mut body, &mut remarks, &figure.main.series, top + 54.0);
    for remark in remarks {
        bottom += 1.5 * REMARK_FONT;
        let remark = Label::plain(&remark).shortened((WIDTH - 20.0) / REMARK_FONT);
        body += &text(&remark, (WIDTH / 2.0, bottom - 3.0), REMARK_FONT, "middle");
    }
    let height = bottom + 6.0;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
         role=\"img\" color=\"#111\" font-family=\"'DejaVu Sans', Verdana, sans-serif\">\n<title>{}</title>\n\
         <rect class=\"paper\" width=\"{WIDTH}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n",
        Escaped(&figure.title)
    )
}

/// The points that the axes must hold. An error bar counts only while it is short of its value's
/// own size, or one noisy point would set the scale.
fn extremes(series: &Series) -> impl Iterator<Item = (f64, f64)> + Clone {
    let ends = series.points.iter().flat_map(|point| {
        let error = if point.error.is_finite() { point.error } else { 0.0 };
        let low = point.y - error;
        [
            (point.x, point.y + error),
            (point.x, if point.y > 0.0 { low.max(0.3 * point.y) } else { low }),
        ]
    });
    series.line.iter().copied().chain(ends).filter(|point| point.1.is_finite())
}

fn text(label: &Label, (x, y): (f64, f64), size: f64, anchor: &str) -> String {
    let contents = label.svg(size);
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size:.1}\" text-anchor=\"{anchor}\" fill=\"currentColor\">{contents}</text>\n"
    )
}

fn draw_shade(shade: &Shade, x: Scale, top: f64, height: f64) -> String {
    let [start, end] = [shade.range.0, shade.range.1].map(|end| x.nearest_fraction(end));
    format!(
        "<rect class=\"not-judged\" x=\"{:.1}\" y=\"{top}\" width=\"{:.1}\" height=\"{height}\" \
         fill=\"{SHADE_COLOUR}\" opacity=\"{:.3}\"/>\n",
        LEFT + start * PANEL_WIDTH,
        (end - start) * PANEL_WIDTH,
        0.16 * shade.share
    )
}

fn draw_switch(fraction: f64, top: f64, height: f64) -> String {
    if !(0.0..=1.0).contains(&fraction) {
        return String::new();
    }
    format!(
        "<path class=\"switch\" d=\"M{:.1} {top}v{height}\" stroke=\"currentColor\" \
         stroke-dasharray=\"3 4\" opacity=\"0.6\"/>\n",
        LEFT + fraction * PANEL_WIDTH
    )
}

fn draw_panel(panel: &Panel, x: Scale, top: f64, height: f64) -> String {
    let visible = panel
        .series
        .iter()
        .flat_map(extremes)
        .filter(|point| (-0.01..=1.01).contains(&x.fraction(point.0)));
    let zero = panel.tolerance.map(|_| 0.0);
    let y =
        Scale::new(&panel.y, visible.map(|point| point.1).chain(zero), 16.0 / height.max(160.0));
    let canvas = Canvas { x, y, width: PANEL_WIDTH, height };

    // A nested `svg` clips without an id, which would have to be unique on a page of many plots.
    let mut svg = format!(
        "<g transform=\"translate({LEFT} {top})\">\n<svg width=\"{PANEL_WIDTH}\" height=\"{height}\">\n"
    );
    if let Some(tolerance) = panel.tolerance {
        let (upper, lower) = (canvas.down(tolerance), canvas.down(-tolerance));
        put!(
            svg,
            "<path d=\"M0 {upper:.1}H{PANEL_WIDTH}V{lower:.1}H0z\" fill=\"currentColor\" opacity=\"0.08\"/>\n"
        );
    }
    if (0.06..0.94).contains(&y.fraction(0.0)) {
        put!(
            svg,
            "<path d=\"M0 {:.1}H{PANEL_WIDTH}\" stroke=\"currentColor\" stroke-width=\"0.6\" opacity=\"0.6\"/>\n",
            canvas.down(0.0)
        );
    }
    for layer in [Canvas::band, Canvas::line, Canvas::points] {
        svg.extend(panel.series.iter().map(|series| layer(&canvas, series)));
    }
    svg += "</svg>\n";

    let mut frame = format!("M0 0H{PANEL_WIDTH}V{height}H0z");
    let length = |is_major: bool| if is_major { 6 } else { 3 };
    for tick in x.ticks(7.0) {
        let (at, length) = (tick.fraction * PANEL_WIDTH, length(tick.label.is_some()));
        put!(frame, "M{at:.1} 0v{length}M{at:.1} {height}v-{length}");
    }
    let mut widest = 0.0_f64;
    for tick in y.ticks((height / 42.0).max(4.5)) {
        let (at, length) = ((1.0 - tick.fraction) * height, length(tick.label.is_some()));
        put!(frame, "M0 {at:.1}h{length}M{PANEL_WIDTH} {at:.1}h-{length}");
        if let Some(label) = tick.label {
            widest = widest.max(label.width() * TICK_FONT);
            svg += &text(&label, (-6.0, at + 4.5), TICK_FONT, "end");
        }
    }
    put!(svg, "<path d=\"{frame}\" fill=\"none\" stroke=\"currentColor\" stroke-width=\"0.9\"/>\n");
    let size = (height / panel.y.label.width()).clamp(12.0, LABEL_FONT);
    let offset = (widest + 16.0).clamp(54.0, LEFT - 14.0);
    let label = text(
        &panel.y.label.shortened(1.2 * height / size),
        (-height / 2.0, -offset),
        size,
        "middle",
    );
    put!(svg, "<g transform=\"rotate(-90)\">{label}</g>\n</g>\n");
    svg
}

/// Under the plot, where it can hide no data. Returns the height at which it ends.
fn legend(svg: &mut String, remarks: &mut Vec<String>, series: &[Series], top: f64) -> f64 {
    let labelled: Vec<&Series> = series.iter().filter(|series| !series.label.is_empty()).collect();
    let entries: Vec<&Series> = labelled
        .iter()
        .copied()
        .step_by(labelled.len().div_ceil(MAX_LEGEND_ENTRIES).max(1))
        .collect();
    if entries.len() < labelled.len() {
        remarks.push(format!("The legend names {} of {} curves.", entries.len(), labelled.len()));
    }
    let room = WIDTH - 32.0;
    let widest = entries.iter().map(|series| series.label.width() * TICK_FONT).fold(0.0, f64::max);
    let column_width = (LEGEND_SAMPLE + widest + 20.0).min(room);
    let rows = entries.len().div_ceil((room / column_width) as usize);
    let columns = entries.len().div_ceil(rows.max(1));
    let used = columns as f64 * column_width;
    let left = (LEFT + (PANEL_WIDTH - used) / 2.0).min(WIDTH - 16.0 - used);
    for (index, series) in entries.iter().enumerate() {
        let (x, y) = (
            left + (index % columns) as f64 * column_width,
            top + ((index / columns) as f64 + 0.5) * LEGEND_ROW,
        );
        if series.line.iter().filter(|point| point.1.is_finite()).count() > 1 {
            *svg += &series.style.line(&format!("M{x:.1} {y:.1}h{LEGEND_SAMPLE}"));
        }
        if !series.points.is_empty() {
            *svg += &series.style.markers(std::iter::once((x + LEGEND_SAMPLE / 2.0, y)));
        }
        let label = series.label.shortened((room - LEGEND_SAMPLE) / TICK_FONT);
        *svg += &text(&label, (x + LEGEND_SAMPLE + 6.0, y + 4.5), TICK_FONT, "start");
    }
    top + rows as f64 * LEGEND_ROW
}
