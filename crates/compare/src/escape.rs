//! When each run leaves a plateau, and how that time grows with N.

use std::f64::consts::{PI, SQRT_2};

use orderpar_model::{Escape, Statistic};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Estimate, Line, Prediction, Runs, Sample};

/// An N enters the slope if no more than this share of its runs has yet to cross. Leaving out the
/// slowest 1% lowers the mean by about 0.04 of the spread.
const MAX_LEFT_BEHIND: f64 = 0.01;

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
    /// ε_g on the plateau.
    pub plateau: Option<f64>,
    /// Its unstable rate.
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
    /// The α of each run's first crossing, if it has one.
    #[serde(skip)]
    pub times: Vec<Option<f64>>,
    /// The number of runs.
    pub runs: usize,
    /// How many crossed. The statistics are of these.
    pub escaped: usize,
    /// The mean time.
    pub mean: Option<Estimate>,
    /// Its spread from run to run.
    pub std: Option<Estimate>,
    /// The median time.
    pub median: Option<f64>,
    /// The same over all runs, with those that have not crossed as the latest, if most have.
    pub median_of_all: Option<Estimate>,
    /// When the theory crosses.
    pub theory: Option<f64>,
}

impl EscapeTimes {
    /// Interpolates each crossing between the two records around it.
    pub fn new(runs: &Runs<'_>, escape: Escape, prediction: Option<&Prediction>) -> Self {
        let of_run = |run: usize| {
            let mut row = Vec::new();
            let records = runs.alphas.iter().enumerate().map_while(|(point, &alpha)| {
                runs.report(run, point, &mut row).then(|| (alpha, row[escape.observable]))
            });
            crossing(records, escape.level)
        };
        let times: Vec<Option<f64>> = (0..runs.count).into_par_iter().map(of_run).collect();
        let end = runs.alphas[runs.alphas.len() - 1];
        let mut all: Vec<f64> = times.iter().map(|time| time.unwrap_or(end)).collect();
        let median_of_all = Sample::new(&mut all, 0.0).map(|it| it.estimate(Statistic::Median));
        let of_theory = |prediction: &Prediction| {
            let values = prediction.rows.iter().map(|row| row[escape.observable]);
            crossing(prediction.alphas.iter().copied().zip(values), escape.level)
        };
        let mut escaped: Vec<f64> = times.iter().flatten().copied().collect();
        let sample = Sample::new(&mut escaped, 0.0).filter(|sample| sample.runs > 1);
        Self {
            size: runs.size,
            runs: runs.count,
            escaped: escaped.len(),
            mean: sample.map(|sample| sample.estimate(Statistic::Mean)),
            std: sample.map(|sample| sample.spread()),
            median: sample.map(|sample| sample.median),
            median_of_all: median_of_all.filter(|it| it.value + 3.0 * it.error < end),
            theory: prediction.and_then(of_theory),
            times,
        }
    }

    /// Whether so few runs are left behind that the mean can be trusted.
    pub fn is_complete(&self) -> bool {
        (self.runs - self.escaped) as f64 <= MAX_LEFT_BEHIND * self.runs as f64
    }
}

impl EscapeStudy {
    /// Fits the mean time against ln N, beside what the `plateau`'s ε_g and unstable rate predict.
    pub fn new(sizes: Vec<EscapeTimes>, plateau: Option<(f64, f64)>) -> Self {
        let (plateau, lambda_u) = plateau.unzip();
        let complete = sizes.iter().filter(|times| times.is_complete());
        let points: Vec<_> =
            complete.filter_map(|times| Some(((times.size as f64).ln(), times.mean?))).collect();
        let line = Line::fit(&points);
        Self {
            sizes,
            slope: line.map(|line| line.slope),
            line,
            plateau,
            lambda_u,
            predicted_slope: lambda_u.map(|rate| 0.5 / rate),
            predicted_std: lambda_u.map(|rate| PI / (2.0 * SQRT_2 * rate)),
        }
    }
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
