//! What a plot shows, before it is laid out.

use orderpar_model::AxisOptions;

use super::label::Label;

/// What a plot shows, in the coordinates of its data.
#[derive(Debug, Clone, Default)]
pub(crate) struct Figure {
    pub name: String,
    pub title: String,
    /// How to read it.
    pub caption: String,
    pub x: Axis,
    pub main: Panel,
    pub residuals: Option<Panel>,
    /// Ranges of x that are not judged.
    pub shades: Vec<Shade>,
    /// The x at which an upright line crosses all panels.
    pub switches: Vec<f64>,
    /// What the picture leaves out, a line each under the legend.
    pub remarks: Vec<String>,
}

/// A range of x, shaded through all panels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shade {
    pub range: (f64, f64),
    /// Of the full darkness.
    pub share: f64,
}

/// A drawn figure.
#[derive(Debug, Clone)]
pub struct Picture {
    /// The stem of its files.
    pub name: String,
    /// How to read it.
    pub caption: String,
    /// An `svg` element, for a file or a page.
    pub svg: String,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Axis {
    pub label: Label,
    /// If absent, an axis is logarithmic where positive values span a wide range.
    pub log: Option<bool>,
    pub range: Option<(f64, f64)>,
}

impl Axis {
    /// The user's choices, and otherwise `label` and `log`.
    pub fn new(options: &AxisOptions, label: Label, log: Option<bool>) -> Self {
        let label = options.label.as_deref().map_or(label, Label::plain);
        Self { label, log: options.log.or(log), range: options.range }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Panel {
    pub y: Axis,
    pub series: Vec<Series>,
    /// Shades the values within this distance of zero.
    pub tolerance: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Series {
    /// Its entry in the legend, if it has one.
    pub label: Label,
    pub style: Style,
    /// Broken where a value is not finite.
    pub line: Vec<(f64, f64)>,
    pub points: Vec<Point>,
    /// Shaded, as points with an error.
    pub band: Vec<Point>,
}

/// y ± `error` at x.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    pub error: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Style {
    /// Picks the colour, the marker and the dashes. Without one, lines are solid and in the ink.
    pub index: Option<usize>,
    pub is_hollow: bool,
    /// For lines in the background.
    pub is_faint: bool,
}

impl Style {
    pub fn nth(index: usize) -> Self {
        Self { index: Some(index), ..Self::default() }
    }
}
