//! What the paths of the diffusion predict at one N.

use std::sync::Arc;

use orderpar_math::numbers::sorted_distinct;
use orderpar_model::{Automatic, Case, PATHS_PER_TWIN, Statistic, TabulatedCurve};
use rayon::prelude::*;

use crate::equivalence::{MISS_CHANCE, STANDARD_ERRORS};
use crate::prediction::is_in_window;
use crate::range::nearest;
use crate::sample::quantile;
use crate::tabulate::mark_unresolved;
use crate::{Cell, Diffusion, Note, PathSample, Prediction, Range, Risk, Runs, Sample, Table};

/// There is no prediction once more than this share of the paths is lost.
const MOST_LOST: f64 = 0.01;

/// The paths are recorded so often in all, and at α in at most this ratio, for the curve between the
/// reported points.
const LEAST_RECORDS: f64 = 50.0;
const LARGEST_RATIO: f64 = 1.25;

/// The records reach at least this share of α beyond the reported points, so that the same paths serve any
/// tolerance up to it.
const LEAST_REACH: f64 = 0.1;

/// The share of a normal law that lies more than one standard deviation below its mean.
const ONE_SIGMA_TAIL: f64 = 0.158_655;

/// A skewed mean needs about this many times its kurtosis in runs for Student's interval to hold.
const RUNS_PER_KURTOSIS: f64 = 10.0;

impl Diffusion {
    /// Where to record the paths for `table`: at its α, between them, and as far as their bands reach.
    pub fn alphas_for(case: &Case, table: &Table) -> Vec<f64> {
        let (size, batch) = (table.size.unwrap_or(1) as f64, case.dynamics.batch() as f64);
        let positive = &table.alphas[table.alphas.partition_point(|&alpha| alpha <= 0.0)..];
        let (Some(&first), Some(&last)) = (positive.first(), positive.last()) else {
            return vec![0.0];
        };
        let reach = case.check.tolerance.max(LEAST_REACH);
        let (earliest, latest) = (first * (1.0 - reach), last * (1.0 + reach));
        let fixed = sorted_distinct([&[0.0, earliest, latest], positive].concat());
        let between = fixed.array_windows().flat_map(|&[from, to]| {
            let by_ratio = if from > 0.0 { (to / from).ln() / LARGEST_RATIO.ln() } else { 1.0 };
            let pieces = ((to - from) / last * LEAST_RECORDS).max(by_ratio).ceil();
            (1..pieces as u32).map(move |piece| {
                let share = f64::from(piece) / pieces;
                if to > 2.0 * from && from > 0.0 {
                    from * (to / from).powf(share)
                } else {
                    from + share * (to - from)
                }
            })
        });
        let whole = |alpha: f64| {
            if batch > 1.0 { (alpha * size / batch).round() * batch / size } else { alpha }
        };
        sorted_distinct(between.chain(fixed.iter().copied()).map(whole).collect())
    }

    /// Paths that could not be taken.
    pub fn unavailable(reason: &str) -> Self {
        Self { alphas: Vec::new(), rows: Vec::new(), stop_reason: reason.into() }
    }

    /// From the `paths`, the `coarse` twins of some of them, and why any are lost.
    pub fn new(paths: &Runs<'_>, coarse: &Runs<'_>, loss: Option<&str>) -> Self {
        let row = |point: usize| {
            let (columns, twins) = (paths.columns(point), coarse.columns(point));
            let lost = columns[0].iter().filter(|value| value.is_nan()).count();
            let of_observable = |(values, twins): (&Vec<f64>, &Vec<f64>)| {
                PathSample::new(values, twins, paths.case.check.statistic)
                    .filter(|it| it.sample.runs as usize + lost == values.len())
            };
            (lost as f64 <= MOST_LOST * paths.count as f64)
                .then(|| columns.iter().zip(&twins).map(of_observable).collect())
        };
        let rows: Vec<Option<Vec<_>>> = (0..paths.alphas.len()).into_par_iter().map(row).collect();
        let rows = Vec::from_iter(rows.into_iter().map_while(|row| row));
        let stop_reason =
            format!("over 1% of the paths are lost, since {}", loss.unwrap_or("they diverge"));
        Self { alphas: paths.alphas[..rows.len()].to_vec(), rows, stop_reason: stop_reason.into() }
    }

    /// One observable at one of [`Self::alphas`].
    pub fn at(&self, alpha: f64, observable: usize) -> Option<PathSample> {
        self.row(alpha).ok()?[observable]
    }

    /// Whether, at some judged point of `table`, the mean of a first look would rest on a few late runs.
    pub fn calls_for_median(&self, case: &Case, table: &Table) -> bool {
        let mut judged = table.alphas.iter().filter(|&&alpha| is_in_window(case, alpha));
        judged.any(|&alpha| {
            case.check.observables.iter().any(|&observable| {
                let paths = self.at(alpha, observable);
                paths.is_some_and(|it| it.rests_on_few(case, observable, Automatic::FIRST_RUNS))
            })
        })
    }

    /// The observables at one of the recorded α.
    fn row(&self, alpha: f64) -> Result<&[Option<PathSample>], Note> {
        let is_reached = self.alphas.last().is_some_and(|&last| alpha <= last * (1.0 + 1e-12));
        let row = is_reached.then(|| &self.rows[nearest(&self.alphas, alpha)][..]);
        row.ok_or_else(|| Note::NoPaths(Arc::clone(&self.stop_reason)))
    }

    /// The paths' mean or median of one observable.
    pub(crate) fn centres(&self, observable: usize, statistic: Statistic) -> TabulatedCurve {
        let point = |(&alpha, row): (&f64, &Vec<Option<PathSample>>)| {
            Some((alpha, row[observable]?.sample.estimate(statistic).value))
        };
        TabulatedCurve::new(self.alphas.iter().zip(&self.rows).filter_map(point).collect())
    }
}

impl PathSample {
    fn new(values: &[f64], twins: &[f64], statistic: Statistic) -> Option<Self> {
        let mut finite = Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()));
        let sample = Sample::new(&mut finite, Risk { accepting: MISS_CHANCE, rejecting: 0.0 })?;
        let [low, high] =
            [ONE_SIGMA_TAIL, 1.0 - ONE_SIGMA_TAIL].map(|share| quantile(&mut finite, share));
        let standard_error = match statistic {
            Statistic::Mean => sample.sem(),
            Statistic::Median => sample.median_intervals[0].half_width() / STANDARD_ERRORS,
        };
        let pairs = values.iter().step_by(PATHS_PER_TWIN).zip(twins);
        let pairs = pairs.filter(|(value, twin)| (*value + *twin).is_finite());
        let (mut fine, mut coarse): (Vec<f64>, Vec<f64>) = pairs.unzip();
        let centre = |values: &mut [f64]| {
            Sample::new(values, Risk::default()).map_or(0.0, |it| it.estimate(statistic).value)
        };
        let step_error = (centre(&mut fine) - centre(&mut coarse)).abs();
        Some(Self { sample, middle: Range { low, high }, standard_error, step_error })
    }

    /// Whether these are of an error whose mean over so many `runs` is carried by a few of them.
    fn rests_on_few(&self, case: &Case, observable: usize, runs: u64) -> bool {
        let Sample { mean, std, kurtosis, runs: paths, .. } = self.sample;
        let is_error = case.dynamics.has_error_floor()
            && case.observables.quantity(observable).is_some_and(|it| it.is_generalization_error());
        is_error
            && mean > case.observables.resolution()
            && std > mean
            && (runs.min(paths) as f64) < RUNS_PER_KURTOSIS * kurtosis
    }
}

impl Table {
    /// Adds what the paths predict to each value of the theory.
    pub fn add_diffusion(&mut self, case: &Case, prediction: &Prediction, diffusion: Diffusion) {
        let is_mean_judged = case.check.statistic == Statistic::Mean && self.runs > 0;
        for (&alpha, cells) in self.alphas.iter().zip(&mut self.rows) {
            for (observable, cell) in cells.iter_mut().enumerate() {
                let Some(theory) = cell.theory else { continue };
                let paths = diffusion.row(alpha).and_then(|row| {
                    let lacking = |reason: &str| Note::NoPaths(reason.into());
                    let paths =
                        row[observable].ok_or_else(|| lacking("it is not finite on some paths"))?;
                    let excess = prediction.excess(case, alpha, observable);
                    Ok((
                        paths,
                        excess.map_err(|_| lacking("the built-in theory has no value here"))?,
                    ))
                });
                match paths {
                    Ok((paths, excess)) => {
                        cell.add_paths(&paths, theory, excess);
                        if is_mean_judged && paths.rests_on_few(case, observable, self.runs) {
                            cell.notes.push(Note::Caveat(
                                "the mean rests on a few late runs, so no gap counts against the theory; \
                                 set `check.statistic = \"median\"`",
                            ));
                        }
                    }
                    Err(note) => cell.notes.push(note),
                }
            }
            cells.iter_mut().for_each(|cell| cell.notes.retain(|note| *note != Note::Unresolved));
            mark_unresolved(cells, case, alpha);
        }
        self.diffusion = Some(diffusion);
    }
}

impl Cell {
    /// A user's `theory` lies by `excess` above the built-in one, and takes the paths with it.
    fn add_paths(&mut self, paths: &PathSample, theory: f64, excess: f64) {
        self.predicted_bias = Some(paths.sample.mean - (theory - excess));
        self.predicted_median = Some(paths.sample.median + excess);
        self.predicted_std = (!self.is_sampled).then_some(paths.sample.std);
        let error = STANDARD_ERRORS * paths.standard_error + paths.step_error;
        self.theory_error = Some(self.theory_error.unwrap_or(0.0) + error);
    }
}
