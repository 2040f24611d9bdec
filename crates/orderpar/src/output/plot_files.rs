//! Turns plots into files.

use std::io;

use orderpar_batch::Contents;
use orderpar_report::{Picture, Rasterizer};
use rayon::prelude::*;

pub(crate) fn picture_files(pictures: &[Picture]) -> io::Result<Vec<(String, Vec<u8>)>> {
    let rasterizer = Rasterizer::new(pictures);
    let both = |picture: &Picture| {
        orderpar_theory::interruption::heed();
        Ok([
            (format!("{}.svg", picture.name), picture.svg.clone().into()),
            (format!("{}.png", picture.name), rasterizer.png(picture)?),
        ])
    };
    Ok(pictures.par_iter().map(both).collect::<io::Result<Vec<_>>>()?.concat())
}

pub(crate) fn from_bytes<'a>((name, bytes): (String, Vec<u8>)) -> File<'a> {
    (name, Box::new(move |file| file.write_all(&bytes)))
}

/// A file's name and what writes it.
pub(crate) type File<'a> = (String, Contents<'a>);
