//! Turns plots into files.

use std::io;
use std::path::{Path, PathBuf};

use orderpar_batch::{Contents, write_together};
use orderpar_model::{Experiment, Plot};
use orderpar_report::{self as report, Findings, Picture, Rasterizer};
use rayon::prelude::*;

use crate::Error;

/// Writes `plots` alone, and returns their paths.
pub(crate) fn write_plots(
    directory: &Path,
    experiment: &Experiment,
    findings: &Findings,
    plots: &[Plot],
) -> Result<Vec<PathBuf>, Error> {
    let files = picture_files(&report::pictures(experiment, findings, plots))?;
    let paths = files.iter().map(|file| directory.join(&file.0)).collect();
    write_together(directory, files.into_iter().map(from_bytes)).map_err(Error::batch)?;
    Ok(paths)
}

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
