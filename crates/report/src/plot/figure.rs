//! What a plot shows, before it is laid out.

use orderpar_model::AxisOptions;
use serde::Serialize;

use super::label::Label;

/// What a plot shows, in the coordinates of its data. It is serialised for other programs to draw.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Figure {
    /// The stem of its files.
    pub name: String,
    pub(crate) title: Label,
    /// Whether the title is the plot's own, and not the experiment's.
    pub(crate) has_own_title: bool,
    /// How to read it.
    pub caption: String,
    pub(crate) x: Axis,
    pub(crate) main: Panel,
    pub(crate) residuals: Option<Panel>,
    /// Ranges of x that are not judged.
    pub(crate) shades: Vec<Shade>,
    /// Upright lines across all panels.
    pub(crate) rules: Vec<Rule>,
    /// What each kind of mark means. The legend shows these after the names of the series.
    pub(crate) keys: Vec<Key>,
    /// What the picture leaves out, a line each under the legend.
    pub(crate) remarks: Vec<String>,
}

/// A range of x, shaded through all panels. An end may be infinite.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Shade {
    pub range: (f64, f64),
    /// Of the full darkness.
    pub share: f64,
}

/// An upright line, with any label beside its top.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Rule {
    pub x: f64,
    /// Gives its colour.
    pub style: Style,
    pub label: Label,
    pub is_label_on_the_left: bool,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Key {
    pub mark: Mark,
    pub label: Label,
    /// Of its sample.
    pub style: Style,
}

/// A kind of thing that is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    Line,
    FaintLine,
    Points,
    Band,
    Shade,
    Rule,
    ResidualPoints,
    ResidualLine,
    Tolerance,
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

#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Axis {
    pub label: Label,
    /// If absent, an axis is logarithmic where positive values span a wide range.
    pub log: Option<bool>,
    pub range: Option<(f64, f64)>,
    /// Whether it counts something, so that only whole numbers get ticks.
    pub is_whole: bool,
}

impl Axis {
    pub fn new(label: Label, log: Option<bool>) -> Self {
        Self { label, log, ..Self::default() }
    }

    /// With the user's choices laid over it.
    pub fn with(self, options: &AxisOptions) -> Self {
        let label = options.label.as_deref().map_or(self.label, Label::marked_up);
        Self { label, log: options.log.or(self.log), range: options.range, ..self }
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Panel {
    pub y: Axis,
    pub series: Vec<Series>,
    /// Whether its axis takes in zero, as that of residuals does.
    pub holds_zero: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Series {
    /// The entry in the legend, if there is one.
    pub label: Label,
    pub style: Style,
    /// Broken where a value is not finite.
    pub line: Vec<(f64, f64)>,
    pub points: Vec<Point>,
    /// Shaded, as points with an error.
    pub band: Vec<Point>,
}

impl Series {
    /// With `moved` applied to every x.
    pub fn with_abscissas(mut self, moved: impl Fn(f64) -> f64) -> Self {
        let of_points = self.points.iter_mut().chain(&mut self.band).map(|point| &mut point.x);
        of_points
            .chain(self.line.iter_mut().map(|point| &mut point.0))
            .for_each(|x| *x = moved(*x));
        self
    }

    pub fn has_band(&self) -> bool {
        self.band.iter().any(|point| point.y.is_finite())
    }

    pub fn has_line(&self) -> bool {
        self.line.iter().any(|point| point.1.is_finite())
    }
}

/// y ± `error` at x.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    pub error: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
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
