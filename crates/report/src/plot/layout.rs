//! Places the title, the panels with their axes, and the legend.

use super::figure::{Figure, Panel, Rule, Series};
use super::marks::{BAND_OPACITY, Canvas, SHADE_COLOUR, text};
use super::scale::{Scale, Tick};
use super::{Label, legend};
use crate::markup::{Escaped, put};

const WIDTH: f64 = 640.0;
/// The room for a line of text across the picture.
const LINE: f64 = WIDTH - 20.0;
/// The margins beside the panels. The left one grows with its labels.
const LEAST_LEFT: f64 = 80.0;
const RIGHT: f64 = 28.0;
const MAIN_HEIGHT: f64 = 330.0;
const RESIDUAL_HEIGHT: f64 = 110.0;
/// Between two panels, so that a label at the edge of each has room.
const PANEL_GAP: f64 = 16.0;
const TICK_FONT: f64 = 13.0;
const LABEL_FONT: f64 = 15.0;
const REMARK_FONT: f64 = 11.5;

/// The figure must be settled.
pub(super) fn svg(figure: &Figure) -> String {
    let panels = std::iter::once((&figure.main, MAIN_HEIGHT))
        .chain(figure.residuals.iter().map(|panel| (panel, RESIDUAL_HEIGHT)));
    let y_labels = panels.clone().flat_map(|(panel, height)| y_ticks(panel, height));
    let widest = y_labels.map(|tick| width_of(&tick)).fold(0.0, f64::max);
    let left = (widest + 2.8 * LABEL_FONT).max(LEAST_LEFT).ceil();
    let (x, width) = (Scale::of(&figure.x), WIDTH - left - RIGHT);
    let x_ticks = x_ticks(x, width);

    let title_size = (LINE / figure.title.width()).clamp(12.0, LABEL_FONT);
    let mut body = text(&figure.title, (WIDTH / 2.0, 22.0), title_size, LINE, "middle");
    let mut top = 20.0;
    for (position, (panel, height)) in panels.enumerate() {
        let canvas = Canvas { x, y: Scale::of(&panel.y), width, height };
        top += PANEL_GAP;
        put!(body, "<g transform=\"translate({left} {top})\">\n");
        body += &background(figure, &canvas);
        body += &data(panel, &canvas);
        body += &frame(panel, &canvas, &x_ticks, widest);
        body.extend((position == 0).then(|| rule_labels(figure, &canvas)));
        body += "</g>\n";
        top += height;
    }
    for Tick { fraction, label } in &x_ticks {
        let place = (left + fraction * width, top + 20.0);
        body.extend(label.as_ref().map(|label| text(label, place, TICK_FONT, width, "middle")));
    }
    body += &text(&figure.x.label, (left + width / 2.0, top + 43.0), LABEL_FONT, width, "middle");
    let mut bottom = legend::draw(&mut body, figure, top + 56.0, WIDTH);
    for remark in &figure.remarks {
        bottom += 1.5 * REMARK_FONT;
        body +=
            &text(&Label::plain(remark), (WIDTH / 2.0, bottom - 3.0), REMARK_FONT, LINE, "middle");
    }
    let (height, title) = (bottom + 6.0, figure.title.words());
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
         role=\"img\" color=\"#111\" font-family=\"'DejaVu Sans', Verdana, sans-serif\">\n<title>{}</title>\n\
         <rect class=\"paper\" width=\"{WIDTH}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n",
        Escaped(&title)
    )
}

fn width_of(tick: &Tick) -> f64 {
    tick.label.as_ref().map_or(0.0, |label| label.width() * TICK_FONT)
}

fn y_ticks(panel: &Panel, height: f64) -> Vec<Tick> {
    Scale::of(&panel.y).ticks((height / 42.0).max(4.5))
}

/// As many as leave a space between their labels. A label that would leave the picture is dropped.
fn x_ticks(x: Scale, width: f64) -> Vec<Tick> {
    let are_apart = |ticks: &Vec<Tick>| {
        let labelled = Vec::from_iter(ticks.iter().filter(|tick| tick.label.is_some()));
        labelled.array_windows().all(|[a, b]| {
            (b.fraction - a.fraction) * width > 0.5 * (width_of(a) + width_of(b)) + TICK_FONT
        })
    };
    let mut ticks = [7.0, 5.0, 3.5]
        .map(|count| x.ticks(count))
        .into_iter()
        .find(are_apart)
        .unwrap_or_else(|| x.ticks(2.5));
    for tick in &mut ticks {
        if 0.5 * width_of(tick) > (1.0 - tick.fraction) * width + RIGHT {
            tick.label = None;
        }
    }
    ticks
}

/// The shades, the rules and the line of zero.
fn background(figure: &Figure, canvas: &Canvas) -> String {
    let (&Canvas { x, y, width, height }, mut svg) = (canvas, String::new());
    for shade in &figure.shades {
        let [start, end] =
            [shade.range.0, shade.range.1].map(|end| width * x.nearest_fraction(end));
        let (length, opacity) = (end - start, BAND_OPACITY * shade.share);
        put!(
            svg,
            "<rect class=\"not-judged\" x=\"{start:.1}\" width=\"{length:.1}\" height=\"{height}\" \
             fill=\"{SHADE_COLOUR}\" opacity=\"{opacity:.3}\"/>\n"
        );
    }
    for rule in &figure.rules {
        let at = width * x.fraction(rule.x);
        put!(svg, "<g class=\"switch\">{}</g>\n", rule.style.rule(&format!("M{at:.1} 0v{height}")));
    }
    if (0.06..0.94).contains(&y.fraction(0.0)) {
        let zero = canvas.down(0.0);
        put!(
            svg,
            "<path d=\"M0 {zero:.1}H{width}\" stroke=\"currentColor\" stroke-width=\"0.6\" opacity=\"0.6\"/>\n"
        );
    }
    svg
}

fn data(panel: &Panel, canvas: &Canvas) -> String {
    // A nested `svg` clips without an id, which would have to be unique on a page of many plots.
    let mut svg = format!("<svg width=\"{}\" height=\"{}\">\n", canvas.width, canvas.height);
    let layer = |draw: fn(&Canvas, &Series) -> String| {
        String::from_iter(panel.series.iter().map(|series| draw(canvas, series)))
    };
    // Bands around zero lie on top of each other, and would add up to a dark one.
    let bands = panel.series.iter().filter(|it| panel.holds_zero && it.has_band()).count();
    put!(svg, "<g opacity=\"{:.3}\">{}</g>\n", 1.0 / bands.max(1) as f64, layer(Canvas::band));
    svg + &layer(Canvas::line) + &layer(Canvas::points) + "</svg>\n"
}

/// Below the ticks. A label with no room beside its rule stays within the frame.
fn rule_labels(figure: &Figure, canvas: &Canvas) -> String {
    let of_rule = |rule: &Rule| {
        let (at, length) =
            (canvas.width * canvas.x.fraction(rule.x), rule.label.width() * LABEL_FONT);
        let wanted = if rule.is_label_on_the_left { at - 4.0 - length } else { at + 4.0 };
        let start = wanted.min(canvas.width - length - 8.0).max(8.0);
        let lower = if start < wanted { 1.2 * LABEL_FONT } else { 0.0 };
        text(&rule.label, (start, 24.0 + lower), LABEL_FONT, canvas.width, "start")
    };
    figure.rules.iter().filter(|rule| !rule.label.is_empty()).map(of_rule).collect()
}

/// The box with its ticks, and the labels of y. `widest` is the widest of those in any panel.
fn frame(panel: &Panel, canvas: &Canvas, x_ticks: &[Tick], widest: f64) -> String {
    let (&Canvas { width, height, .. }, mut svg) = (canvas, String::new());
    let mut path = format!("M0 0H{width}V{height}H0z");
    let length = |tick: &Tick| if tick.label.is_some() { 6 } else { 3 };
    for tick in x_ticks {
        let (at, length) = (tick.fraction * width, length(tick));
        put!(path, "M{at:.1} 0v{length}M{at:.1} {height}v-{length}");
    }
    for tick in y_ticks(panel, height) {
        let (at, length) = ((1.0 - tick.fraction) * height, length(&tick));
        put!(path, "M0 {at:.1}h{length}M{width} {at:.1}h-{length}");
        svg.extend(
            tick.label.map(|label| text(&label, (-6.0, at + 4.5), TICK_FONT, widest, "end")),
        );
    }
    put!(svg, "<path d=\"{path}\" fill=\"none\" stroke=\"currentColor\" stroke-width=\"0.9\"/>\n");
    let size = (height / panel.y.label.width()).clamp(12.0, LABEL_FONT);
    let place = (-height / 2.0, -(widest + 1.3 * LABEL_FONT));
    let label = text(&panel.y.label, place, size, height + PANEL_GAP, "middle");
    svg + &format!("<g transform=\"rotate(-90)\">{label}</g>\n")
}
