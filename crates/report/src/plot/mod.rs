//! Draws lines, points, error bars and bands as SVG, and that as PNG.
//!
//! The plotting crates offer no residual panel on a shared axis, no real subscripts and no colours
//! that follow a page into dark mode, so the drawing is done here and only the rasterising is not.

mod figure;
mod label;
mod layout;
mod marks;
mod png;
mod scale;

pub use figure::Picture;
pub(crate) use figure::{Axis, Figure, Panel, Point, Series, Shade, Style};
pub(crate) use label::Label;
pub use png::Rasterizer;

impl Figure {
    pub fn draw(self) -> Picture {
        Picture { svg: layout::svg(&self), name: self.name, caption: self.caption }
    }

    pub fn is_empty(&self) -> bool {
        self.main.series.iter().all(|series| {
            series.points.is_empty() && series.line.iter().all(|point| !point.1.is_finite())
        })
    }
}
