//! How an observable's mean and spread depend on N.

use orderpar_model::Case;
use serde::Serialize;

use crate::{Estimate, Line, Prediction, Table};

/// The most α that a study reports, besides those that plots name.
const MAX_ALPHAS: usize = 10;

/// With more observables than this, a study reports only those that are judged.
const MAX_OBSERVABLES: usize = 64;

/// The two-sided 99% point of a normal law.
const SIGNIFICANT: f64 = 2.576;

/// One observable at one α, over all N.
#[derive(Debug, Clone, Serialize)]
pub struct Scaling {
    /// The observable's name.
    pub observable: String,
    /// The α at the largest N. The others use their nearest record.
    pub alpha: f64,
    /// The p of std ∝ N^p: −1/2 for a self-averaging observable.
    pub spread_exponent: Estimate,
    /// Whether the spread vanishes as N grows; absent if the runs cannot tell.
    pub self_averaging: Option<bool>,
    /// The mean at N = ∞, from a straight line in 1/N.
    pub extrapolated_mean: Estimate,
    /// The theory there.
    pub theory: Option<f64>,
    /// The slope of that line.
    pub n_bias: Estimate,
    /// What the 1/N theory gives for it.
    pub predicted_n_bias: Option<f64>,
    /// What it gives for N times the variance.
    pub predicted_n_variance: Option<f64>,
    /// The measurements.
    pub sizes: Vec<SizeScaling>,
}

/// One observable at one α and N.
#[derive(Debug, Clone, Serialize)]
pub struct SizeScaling {
    /// The input dimension.
    #[serde(rename = "N")]
    pub size: usize,
    /// The mean.
    pub mean: Estimate,
    /// The spread from run to run.
    pub std: Estimate,
    /// N times the variance.
    pub n_variance: Estimate,
}

impl Scaling {
    /// Each observable that fluctuates, at evenly chosen α up to the last and at `also`.
    pub fn study(
        case: &Case,
        tables: &[Table],
        prediction: &Prediction,
        also: &[f64],
    ) -> Vec<Self> {
        let [_, .., largest] = tables else { return Vec::new() };
        if !case.has_one_limit() {
            return Vec::new();
        }
        let count = largest.alphas.len();
        let spread = (1..=MAX_ALPHAS).map(|step| (step * (count - 1)).div_ceil(MAX_ALPHAS));
        let mut rows: Vec<usize> = spread
            .chain([0, largest.last_checked(case)])
            .chain(also.iter().map(|&alpha| largest.nearest(alpha)))
            .collect();
        rows.sort_unstable();
        rows.dedup();
        let all = case.observables.names().len();
        let observables = if all <= MAX_OBSERVABLES {
            (0..all).collect()
        } else {
            case.check.observables.clone()
        };
        let pairs = rows.iter().flat_map(|&row| {
            observables.iter().map(move |&observable| (largest.alphas[row], observable))
        });
        pairs
            .filter_map(|(alpha, observable)| {
                Self::new(case, tables, prediction, alpha, observable)
            })
            .collect()
    }

    fn new(
        case: &Case,
        tables: &[Table],
        prediction: &Prediction,
        alpha: f64,
        observable: usize,
    ) -> Option<Self> {
        let theory = prediction.value(case, alpha, observable).ok();
        let measure = |table: &Table| {
            let cell = &table.rows[table.nearest(alpha)][observable];
            // A spread at the level of round-off, as at an exact start, has no scaling.
            let sample = cell.sample.filter(|sample| {
                !cell.is_unresolved() && sample.std > 1e-13 * sample.mean.abs().max(0.1)
            })?;
            let (size, relative) = (table.size?, sample.log_std_error());
            let n_variance = size as f64 * sample.std * sample.std;
            // Where whole examples put a small N at another α, the theory moves its mean back.
            let offset = theory.zip(cell.theory).map_or(0.0, |(common, own)| common - own);
            Some(SizeScaling {
                size,
                mean: Estimate { value: sample.mean + offset, error: sample.sem() },
                std: sample.spread(),
                n_variance: Estimate { value: n_variance, error: 2.0 * n_variance * relative },
            })
        };
        let sizes: Vec<SizeScaling> = tables.iter().filter_map(measure).collect();
        let fit = |point: fn(&SizeScaling) -> (f64, Estimate)| {
            Line::fit(&sizes.iter().map(point).collect::<Vec<_>>())
        };
        let means = fit(|at| (1.0 / at.size as f64, at.mean))?;
        let exponent = fit(|at| {
            (
                (at.size as f64).ln(),
                Estimate { value: at.std.value.ln(), error: at.std.error / at.std.value },
            )
        })?
        .slope;
        let largest = tables.last()?;
        let cell = &largest.rows[largest.nearest(alpha)][observable];
        let holds = cell.predicted_std.is_some();
        let of_paths =
            cell.predicted_std.zip(largest.size).map(|(std, size)| size as f64 * std * std);
        let predicted = prediction
            .expansion
            .as_ref()
            .filter(|_| holds)
            .and_then(|it| it.coefficients(alpha, observable));
        Some(Self {
            observable: case.observables.names()[observable].clone(),
            alpha,
            spread_exponent: exponent,
            self_averaging: is_self_averaging(exponent),
            extrapolated_mean: means.intercept,
            theory,
            n_bias: means.slope,
            predicted_n_bias: predicted.map(|predicted| predicted.0),
            predicted_n_variance: predicted.map(|predicted| predicted.1).or(of_paths),
            sizes,
        })
    }
}

/// Picks the nearer of the exponents −1/2 and 0, provided that the other is ruled out.
fn is_self_averaging(exponent: Estimate) -> Option<bool> {
    let falls = exponent.value < -0.25;
    let other = if falls { 0.0 } else { -0.5 };
    ((exponent.value - other).abs() > SIGNIFICANT * exponent.error).then_some(falls)
}
