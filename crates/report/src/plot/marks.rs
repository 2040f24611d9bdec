//! The lines, markers, bands and text that a figure is made of.

use super::figure::{Point, Series, Style};
use super::label::Label;
use super::scale::Scale;
use crate::markup::put;

/// From Okabe and Ito's palette for colour-blind readers, leaving out its yellow.
const COLOURS: [&str; 7] =
    ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F"];

/// Shapes and dashes tell series apart in greyscale. The lengths of the three lists have no common
/// factor, so no two of 210 series look alike.
const MARKERS: [&str; 6] = [
    "m-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0z",
    "m-2.9-2.9h5.8v5.8h-5.8z",
    "m0-4.2l3.8 6.8h-7.6z",
    "m0-4.1l4.1 4.1l-4.1 4.1l-4.1-4.1z",
    "m0 4.2l3.8-6.8h-7.6z",
    "m-1.3-3.8h2.6v2.5h2.5v2.6h-2.5v2.5h-2.6v-2.5h-2.5v-2.6h2.5z",
];
const DASHES: [&str; 5] = ["none", "8 3", "2 2.5", "9 3 2 3", "4 3"];

const FAINT_INK: &str = "#909090";

pub(super) const BAND_OPACITY: f64 = 0.16;

/// Of the ranges that are not judged.
pub(super) const SHADE_COLOUR: &str = "#B8860B";

/// A `label` of this font `size`, cut to the `room` that it has. `anchor` is as in SVG.
pub(super) fn text(
    label: &Label,
    (x, y): (f64, f64),
    size: f64,
    room: f64,
    anchor: &str,
) -> String {
    let contents = label.svg(size, room);
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size:.1}\" text-anchor=\"{anchor}\" \
         fill=\"currentColor\">{contents}</text>\n"
    )
}

/// A panel's own coordinates, from its upper left corner.
pub(super) struct Canvas {
    pub x: Scale,
    pub y: Scale,
    pub width: f64,
    pub height: f64,
}

impl Canvas {
    pub fn down(&self, y: f64) -> f64 {
        (1.0 - self.y.fraction(y)) * self.height
    }

    fn place(&self, x: f64, y: f64) -> Option<(f64, f64)> {
        Some((self.x.fraction(x) * self.width, self.down(y))).filter(|(x, y)| (x + y).is_finite())
    }

    /// The position of x, and of both ends of the error. An end that a logarithmic axis cannot show
    /// runs off the bottom.
    fn span(&self, point: &Point) -> Option<(f64, f64, f64)> {
        let (x, top) = self.place(point.x, point.y + point.error)?;
        Some((
            x,
            top,
            self.place(point.x, point.y - point.error).map_or(self.height + 9.0, |bottom| bottom.1),
        ))
    }

    pub fn band(&self, series: &Series) -> String {
        let spans: Vec<_> = series.band.iter().map(|point| self.span(point)).collect();
        let mut svg = String::new();
        for stretch in spans.split(Option::is_none).filter(|stretch| stretch.len() > 1) {
            let upper = stretch.iter().flatten().map(|span| (span.0, span.1));
            let lower = stretch.iter().flatten().rev().map(|span| (span.0, span.2));
            let corners: String =
                upper.chain(lower).map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
            put!(
                svg,
                "<polygon points=\"{corners}\" fill=\"{}\" opacity=\"{BAND_OPACITY}\"/>\n",
                series.style.colour()
            );
        }
        svg
    }

    pub fn line(&self, series: &Series) -> String {
        let places: Vec<_> = series.line.iter().map(|&(x, y)| self.place(x, y)).collect();
        let mut path = String::new();
        for stretch in places.split(Option::is_none) {
            for (index, (x, y)) in stretch.iter().flatten().enumerate() {
                put!(path, "{}{x:.1} {y:.1}", if index == 0 { 'M' } else { 'L' });
            }
            // A value with no neighbour would otherwise be invisible.
            if stretch.len() == 1 {
                path += "m-7 0h14";
            }
        }
        if path.is_empty() { path } else { series.style.line(&path) }
    }

    pub fn points(&self, series: &Series) -> String {
        if series.points.is_empty() {
            return String::new();
        }
        let shown = || series.points.iter();
        let bars = shown()
            .filter_map(|point| self.span(point))
            .filter(|(_, top, bottom)| bottom - top > 5.0);
        let bars: String = bars
            .map(|(x, top, bottom)| {
                format!("M{x:.1} {top:.1}V{bottom:.1}m-2 0h4M{:.1} {top:.1}h4", x - 2.0)
            })
            .collect();
        let markers =
            series.style.markers(shown().filter_map(|point| self.place(point.x, point.y)));
        format!(
            "<path d=\"{bars}\" fill=\"none\" stroke=\"{}\" stroke-width=\"0.9\"/>\n{markers}",
            series.style.colour()
        )
    }
}

impl Style {
    pub fn colour(self) -> &'static str {
        self.index.map_or("currentColor", |index| COLOURS[index % COLOURS.len()])
    }

    pub(super) fn line(self, path: &str) -> String {
        let dashes = DASHES[self.index.unwrap_or(0) % DASHES.len()];
        let (colour, weight) = match (self.is_faint, self.index) {
            // Lines in the ink may lie on top of each other, and must stay pale there.
            (true, None) => (FAINT_INK, "stroke-width=\"1\""),
            (true, _) => (self.colour(), "stroke-width=\"1\" opacity=\"0.5\""),
            _ => (self.colour(), "stroke-width=\"1.7\""),
        };
        format!(
            "<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\" stroke-dasharray=\"{dashes}\" {weight} stroke-linejoin=\"round\"/>\n"
        )
    }

    pub(super) fn rule(self, path: &str) -> String {
        format!(
            "<path d=\"{path}\" stroke=\"{}\" stroke-dasharray=\"3 4\" opacity=\"0.6\"/>\n",
            self.colour()
        )
    }

    pub(super) fn markers(self, centres: impl Iterator<Item = (f64, f64)>) -> String {
        let shape = MARKERS[self.index.unwrap_or(0) % MARKERS.len()];
        let path: String = centres.map(|(x, y)| format!("M{x:.1} {y:.1}{shape}")).collect();
        let (colour, fill) = (self.colour(), if self.is_hollow { "none" } else { self.colour() });
        format!("<path d=\"{path}\" fill=\"{fill}\" stroke=\"{colour}\" stroke-width=\"0.9\"/>\n")
    }
}
