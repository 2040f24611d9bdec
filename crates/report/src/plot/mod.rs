//! Draws lines, points, error bars and bands as SVG, and that as PNG.
//!
//! The plotting crates offer no residual panel on a shared axis, no real subscripts and no colours
//! that follow a page into dark mode, so the drawing is done here and only the rasterising is not.

mod figure;
mod label;
mod layout;
mod legend;
mod marks;
mod png;
mod scale;
mod settle;
mod tex;

pub(crate) use figure::{Axis, Key, Mark, Panel, Point, Rule, Series, Shade, Style};
pub use figure::{Figure, Picture};
pub(crate) use label::Label;
pub use png::Rasterizer;

impl Figure {
    /// Lays it out as SVG.
    pub fn draw(&self) -> Picture {
        Picture { svg: layout::svg(self), name: self.name.clone(), caption: self.caption.clone() }
    }
}
