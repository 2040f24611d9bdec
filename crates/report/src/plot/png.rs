//! PNG from SVG, with a bundled font so that it looks the same everywhere.

use std::io;
use std::sync::Arc;

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::{Database, Source};
use resvg::usvg::{Options, Tree};

use super::figure::Picture;

/// Pixels for each unit of the SVG: 1600 across, or 300 dpi at 13.5 cm.
const ZOOM: f32 = 2.5;

/// Holds the fonts.
#[derive(Debug)]
pub struct Rasterizer {
    fonts: Arc<Database>,
}

impl Rasterizer {
    /// Adds the machine's fonts only if `pictures` use a script that the bundled one may lack.
    pub fn new(pictures: &[Picture]) -> Self {
        let mut fonts = Database::new();
        for font in [dejavu::sans::regular(), dejavu::sans::oblique()] {
            fonts.load_font_source(Source::Binary(Arc::new(font)));
        }
        let is_bundled = |c| matches!(c, ..'\u{0530}' | '\u{1E00}'..'\u{2300}');
        if !pictures.iter().all(|picture| picture.svg.chars().all(is_bundled)) {
            fonts.load_system_fonts();
        }
        Self { fonts: Arc::new(fonts) }
    }

    /// The bytes of a PNG file.
    pub fn png(&self, picture: &Picture) -> io::Result<Vec<u8>> {
        let options = Options { fontdb: Arc::clone(&self.fonts), ..Options::default() };
        let tree = Tree::from_str(&picture.svg, &options).map_err(io::Error::other)?;
        let pixels = |length: f32| (ZOOM * length).ceil() as u32;
        let mut image = Pixmap::new(pixels(tree.size().width()), pixels(tree.size().height()))
            .ok_or_else(|| io::Error::other("the plot has no area"))?;
        resvg::render(&tree, Transform::from_scale(ZOOM, ZOOM), &mut image.as_mut());
        image.encode_png().map_err(io::Error::other)
    }
}
