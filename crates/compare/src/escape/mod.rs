//! When each run leaves a plateau, and how that time grows with N.

mod law;
mod quartiles;

use std::f64::consts::{PI, SQRT_2};

use orderpar_model::Escape;
use rayon::prelude::*;
use serde::Serialize;

use crate::range::nearest;
use crate::{Estimate, Line, Prediction, Runs};

pub use law::EscapeLaw;
pub(crate) use quartiles::{QUARTILES, QuartileTest};

/// The escapes of one case.
#[derive(Debug, Clone, Serialize)]
pub struct EscapeStudy {
    /// One entry for each N.
    pub sizes: Vec<EscapeTimes>,
    /// The growth of the mean time with ln N.
    pub slope: Option<Estimate>,
    /// The line that has this slope.
    #[serde(skip)]
    pub line: Option<Line>,
    /// The slope of the paths' mean time.
    pub slope_of_paths: Option<Estimate>,
    /// ε_g on the plateau.
    pub plateau: Option<f64>,
    /// The plateau's unstable rate.
    pub lambda_u: Option<f64>,
    /// 1/(2 λ_u): a seed of order 1/√N grows at the rate λ_u.
    pub predicted_slope: Option<f64>,
    /// π/(√8 λ_u), the spread of ln|seed|/λ_u for one Gaussian seed, at any N.
    pub predicted_std: Option<f64>,
}

/// The escapes at one N.
#[derive(Debug, Clone, Serialize)]
pub struct EscapeTimes {
    /// The input dimension.
    #[serde(rename = "N")]
    pub size: usize,
    /// The number of runs.
    pub runs: usize,
    /// The times of the runs.
    #[serde(flatten)]
    pub measured: EscapeLaw,
    /// When the theory crosses.
    pub theory: Option<f64>,
    /// The times of the paths, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted: Option<EscapeLaw>,
    /// The times of the paths' coarse twins.
    #[serde(skip)]
    coarse: Vec<Option<f64>>,
}

impl EscapeTimes {
    /// At N = `size`, for the `runs` if there are any, and for the theory up to α = `end`.
    pub fn new(
        size: usize,
        runs: Option<&Runs<'_>>,
        (escape, end): (Escape, f64),
        prediction: Option<&Prediction>,
    ) -> Self {
        let of_runs = |runs: &Runs<'_>| EscapeLaw::new(crossings(runs, escape, &runs.alphas), end);
        let of_theory = |prediction: &Prediction| {
            let values = prediction.rows.iter().map(|row| row[escape.observable]);
            crossing(prediction.alphas.iter().copied().zip(values), escape.level)
        };
        Self {
            size,
            runs: runs.map_or(0, Runs::count),
            measured: runs.map(of_runs).unwrap_or_default(),
            theory: prediction.and_then(of_theory),
            predicted: None,
            coarse: Vec::new(),
        }
    }

    /// Times the `paths` and their `coarse` twins from their records at `alphas`.
    pub fn add_paths(
        &mut self,
        paths: &Runs<'_>,
        coarse: &Runs<'_>,
        escape: Escape,
        alphas: &[f64],
    ) {
        self.predicted =
            Some(EscapeLaw::new(crossings(paths, escape, alphas), alphas[alphas.len() - 1]));
        self.coarse = crossings(coarse, escape, alphas);
    }
}

impl EscapeStudy {
    /// Sets the times beside what the `plateau`'s ε_g and unstable rate predict.
    pub fn new(sizes: Vec<EscapeTimes>, plateau: Option<(f64, f64)>) -> Self {
        let (plateau, lambda_u) = plateau.unzip();
        let mut study = Self {
            sizes,
            slope: None,
            line: None,
            slope_of_paths: None,
            plateau,
            lambda_u,
            predicted_slope: lambda_u.map(|rate| 0.5 / rate),
            predicted_std: lambda_u.map(|rate| PI / (2.0 * SQRT_2 * rate)),
        };
        study.fit();
        study
    }

    /// Fits the mean time against ln N, for the runs and for any paths.
    pub fn fit(&mut self) {
        let fit = |law: fn(&EscapeTimes) -> Option<&EscapeLaw>| {
            let point =
                |times: &EscapeTimes| Some(((times.size as f64).ln(), law(times)?.mean_of_all?));
            Line::fit(&Vec::from_iter(self.sizes.iter().filter_map(point)))
        };
        let (of_runs, of_paths) =
            (fit(|times| Some(&times.measured)), fit(|times| times.predicted.as_ref()));
        self.line = of_runs;
        (self.slope, self.slope_of_paths) =
            (of_runs.map(|it| it.slope), of_paths.map(|it| it.slope));
    }
}

/// Each run's crossing, interpolated between its records at the start and at `alphas`.
fn crossings(runs: &Runs<'_>, escape: Escape, alphas: &[f64]) -> Vec<Option<f64>> {
    let points =
        Vec::from_iter([0.0].iter().chain(alphas).map(|&alpha| nearest(&runs.alphas, alpha)));
    let of_run = |run: usize| {
        let mut row = Vec::new();
        let records = points.iter().map_while(|&point| {
            runs.report(run, point, &mut row).then(|| (runs.alphas[point], row[escape.observable]))
        });
        crossing(records, escape.level)
    };
    (0..runs.count).into_par_iter().map(of_run).collect()
}

/// The α at which a curve of pairs (α, value) first crosses `level`.
fn crossing(curve: impl Iterator<Item = (f64, f64)>, level: f64) -> Option<f64> {
    let mut before: Option<(f64, f64)> = None;
    for (alpha, value) in curve {
        match before {
            _ if value == level => return Some(alpha),
            _ if !value.is_finite() => {}
            Some((start, earlier)) if (earlier < level) != (value < level) => {
                // Leaving a plateau is exponential, so logarithms interpolate better where they exist.
                let scale = |x: f64| if earlier > 0.0 && value > 0.0 { x.ln() } else { x };
                let fraction = (scale(level) - scale(earlier)) / (scale(value) - scale(earlier));
                return Some(start + fraction.clamp(0.0, 1.0) * (alpha - start));
            }
            _ => before = Some((alpha, value)),
        }
    }
    None
}
