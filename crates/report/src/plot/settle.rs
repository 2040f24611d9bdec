//! Makes the choices that do not depend on who draws a figure: its scales, its ranges, and what is
//! left out.

use super::figure::{Axis, Figure, Key, Mark, Panel, Series, Style};
use super::label::Label;
use super::scale::Scale;

/// The share of its extent that an axis has to spare at each end.
const X_PADDING: f64 = 0.02;
const Y_PADDING: f64 = 0.05;
const RESIDUAL_PADDING: f64 = 0.1;

/// More markers than this would hide the line and one another.
const MAX_MARKERS: usize = 60;

const MAX_LEGEND_ENTRIES: usize = 24;

impl Figure {
    /// Says what a `mark` means. It is left out of the legend if none is drawn.
    pub(crate) fn explain(&mut self, mark: Mark, meaning: &str) {
        self.keys.push(Key { mark, label: Label::marked_up(meaning), style: Style::default() });
    }

    /// The figure with a scale and a range on every axis, unless it has no value to show. Scales and
    /// ranges under which nothing would be seen give way.
    pub(crate) fn settled(mut self) -> Option<Self> {
        if !self.main.series.iter().flat_map(values).any(|(x, y)| (x + y).is_finite()) {
            return None;
        }
        let mut settled = self.clone();
        if !settled.fit_axes() {
            for axis in [&mut self.x, &mut self.main.y] {
                (axis.range, axis.log) = (None, None);
            }
            self.remarks
                .push("No value lies within the axes asked for, so all are shown.".to_owned());
            self.fit_axes().then_some(())?;
            settled = self;
        }
        settled.thin_out();
        let keys = std::mem::take(&mut settled.keys);
        settled.keys = keys
            .into_iter()
            .filter_map(|key| Some(Key { style: settled.style_of(key.mark)?, ..key }))
            .collect();
        Some(settled)
    }

    /// Returns whether anything can be seen.
    fn fit_axes(&mut self) -> bool {
        // Where a line has no value, the axis still shows that it was asked for.
        let xs = self.main.series.iter().flat_map(values).map(|point| point.0);
        let x = fit(&mut self.x, xs, X_PADDING);
        self.rules.retain(|rule| x.shows(rule.x));
        self.shades.retain(|it| x.nearest_fraction(it.range.0) < x.nearest_fraction(it.range.1));
        self.residuals.take_if(|panel| !panel.fit(x, RESIDUAL_PADDING));
        self.main.fit(x, Y_PADDING)
    }

    fn thin_out(&mut self) {
        let panels = std::iter::once(&mut self.main).chain(&mut self.residuals);
        for Series { points, .. } in panels.flat_map(|panel| &mut panel.series) {
            // Only points along a curve can be thinned; those of a map each say something.
            if points.len() > MAX_MARKERS && points.is_sorted_by(|a, b| a.x < b.x) {
                let stride = points.len().div_ceil(MAX_MARKERS);
                *points = points.iter().rev().step_by(stride).rev().copied().collect();
            }
        }
        let labels = self.main.series.iter_mut().map(|series| &mut series.label);
        let labels = Vec::from_iter(labels.filter(|label| !label.is_empty()));
        let (count, stride) = (labels.len(), labels.len().div_ceil(MAX_LEGEND_ENTRIES));
        if stride > 1 {
            let dropped = labels.into_iter().enumerate().filter(|(index, _)| index % stride != 0);
            dropped.for_each(|(_, label)| *label = Label::default());
            self.remarks
                .push(format!("The legend names {} of {count} curves.", count.div_ceil(stride)));
        }
    }

    /// How a `mark` looks, if any is drawn: in its colour if it has one throughout, and else in the ink.
    fn style_of(&self, mark: Mark) -> Option<Style> {
        let has_points = |series: &Series| series.points.iter().any(|point| point.y.is_finite());
        let (main, below) = (Some(&self.main), self.residuals.as_ref());
        let (panel, has): (_, fn(&Series) -> bool) = match mark {
            Mark::Shade => return self.shades.first().map(|_| Style::default()),
            Mark::Rule => return self.rules.first().map(|_| Style::default()),
            Mark::Line => (main, |it| it.has_line() && !it.style.is_faint),
            Mark::FaintLine => (main, |it| it.has_line() && it.style.is_faint),
            Mark::Points => (main, has_points),
            Mark::Band => (main, Series::has_band),
            Mark::ResidualPoints => (below, has_points),
            Mark::ResidualLine => (below, Series::has_line),
            Mark::Tolerance => (below, Series::has_band),
        };
        let mut styles = panel?.series.iter().filter(|it| has(it)).map(|it| it.style);
        let first = styles.next()?;
        let index = first.index.filter(|_| styles.all(|it| it.index == first.index));
        Some(Style { index, is_hollow: false, is_faint: first.is_faint })
    }
}

impl Panel {
    /// Settles y for what lies within `x`, and returns whether anything can be seen.
    fn fit(&mut self, x: Scale, padding: f64) -> bool {
        let all = self.series.iter().flat_map(extremes);
        let ys = all.filter(|point| x.shows(point.0)).map(|point| point.1);
        let y = fit(&mut self.y, ys.chain(self.holds_zero.then_some(0.0)), padding);
        self.series.iter().flat_map(values).any(|point| x.shows(point.0) && y.shows(point.1))
    }
}

fn fit(axis: &mut Axis, values: impl Iterator<Item = f64> + Clone, padding: f64) -> Scale {
    let scale = Scale::holding(axis, values, padding);
    (axis.log, axis.range) = (Some(scale.is_log()), Some(scale.range()));
    scale
}

fn values(series: &Series) -> impl Iterator<Item = (f64, f64)> + Clone {
    series.line.iter().copied().chain(series.points.iter().map(|point| (point.x, point.y)))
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
