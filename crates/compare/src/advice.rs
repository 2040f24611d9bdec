//! The runs and the N that would decide an inconclusive case.
//!
//! They are sized for a theory that is right. N must make the bias that the band does not allow for
//! a small part of the margin; the runs must then fit the interval into the rest.

use orderpar_model::{Case, Statistic};
use serde::Serialize;

use crate::equivalence::RUNS_TO_REJECT;
use crate::escape::QuartileTest;
use crate::finite_size::FiniteSize;
use crate::nearest::nearest;
use crate::sample::student_quantile;
use crate::{Cell, Note, Prediction, Table, Test, Verdict};

/// The share of the margin that is set aside for unknown bias.
const BIAS_SHARE: f64 = 0.3;

/// The share of the margin that the error of the paths may take, and the most paths that are allowed.
const PATHS_SHARE: f64 = 0.35;
const MOST_PATHS: f64 = 1e7;

/// Standard errors kept free for the chance position of the next ensemble's mean.
const POWER: f64 = 2.0;

/// More runs than this mean that the band has no width to speak of.
const HOPELESS_RUNS: f64 = 1e9;

/// What to change to get a decision.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Advice {
    /// Simulate this much.
    Simulate(Effort),
    /// No ensemble is large enough, as when the theory is zero and the tolerance relative.
    Widen {
        /// The observable whose band is too narrow.
        narrow_band: String,
    },
}

/// The settings under which a verdict is expected.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Effort {
    /// The value for `simulation.runs`.
    pub runs: u64,
    /// The value for `simulation.N`.
    #[serde(rename = "N")]
    pub size: u64,
    /// The value for `check.alpha_max`, if no N would decide beyond it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alpha_max: Option<f64>,
    /// The value for `theory.paths`, if there are too few.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<u64>,
}

impl Effort {
    /// The settings that serve both this and `other`.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            runs: self.runs.max(other.runs),
            size: self.size.max(other.size),
            alpha_max: self.alpha_max.into_iter().chain(other.alpha_max).reduce(f64::min),
            paths: self.paths.max(other.paths),
        }
    }

    /// The same as overrides, such as `simulation.runs=400`.
    pub fn overrides(self) -> Vec<String> {
        let overrides = [
            Some(format!("simulation.runs={}", self.runs)),
            Some(format!("simulation.N={}", self.size)),
            self.alpha_max.map(|last| format!("check.alpha_max={last}")),
            self.paths.map(|paths| format!("theory.paths={paths}")),
        ];
        overrides.into_iter().flatten().collect()
    }
}

/// The α, observable, cell and test of a judged point.
type Point<'a> = (f64, usize, &'a Cell, &'a Test);

impl Advice {
    /// Nothing where the runs need not meet the theory however large they are.
    pub(crate) fn new(
        case: &Case,
        prediction: &Prediction,
        (table, quartiles): (&Table, &[QuartileTest]),
        miss_chance: f64,
    ) -> Option<Self> {
        let points: Vec<Point<'_>> = table.tests().collect();
        let misses = |(_, _, _, test): &Point<'_>| !test.interval.meets(test.band);
        // No number of runs makes up for the error of a table or of a quadrature.
        let is_blurred = |(.., test): &Point<'_>| {
            test.verdict != Verdict::Agree
                && test.errors.fixed() > room(test).max(test.spread * 1e-3)
        };
        // A teacher that rests on a few components keeps its fields from being Gaussian at any N.
        let has_no_limit = table.is_measured && case.dynamics.spectrum().components().is_some();
        let is_hopeless = |point: &Point<'_>| {
            ((has_no_limit || point.2.has_caveat()) && misses(point)) || is_blurred(point)
        };
        if points.iter().any(is_hopeless) {
            return None;
        }
        let to_decide =
            |points| Self::to_decide((points, quartiles), case, prediction, table, miss_chance);
        let has_strayed = |point: &&Point<'_>| point.2.notes.iter().any(Note::is_finite_size);
        let first_astray = points.iter().find(has_strayed);
        // A larger N only puts off the time at which the runs leave a trap.
        let has_left_trap =
            prediction.trap.is_some() && !case.has_paths() && first_astray.is_some();
        let whole = (!has_left_trap).then(|| to_decide(&points));
        if matches!(whole, Some(Self::Simulate(_))) {
            return whole;
        }
        let earlier =
            first_astray.map(|first| &points[..points.partition_point(|point| point.0 < first.0)]);
        match earlier.and_then(|earlier| Some((earlier.last()?.0, to_decide(earlier)))) {
            Some((last, Self::Simulate(effort))) if last > 0.0 => {
                let alpha_max = Some(case.alphas[nearest(&case.alphas, last)]);
                Some(Self::Simulate(Effort { alpha_max, ..effort }))
            }
            _ => whole,
        }
    }

    fn to_decide(
        (points, quartiles): (&[Point<'_>], &[QuartileTest]),
        case: &Case,
        prediction: &Prediction,
        table: &Table,
        miss_chance: f64,
    ) -> Self {
        let size = table.size.unwrap_or(1) as f64;
        let growth = |&(alpha, observable, cell, test): &Point<'_>| {
            let place = (table.nearest(alpha), observable);
            let to_gather = FiniteSize::at(case, prediction, table, place).growth;
            let expansion = prediction.expansion.as_ref();
            let order = expansion.and_then(|expansion| expansion.coefficients(alpha, observable));
            let order = order.map(|(bias, variance)| (bias / size, variance / size));
            let is_finite_size_spread = case.observables.follows_eps_g(observable, alpha)
                && case.dynamics.has_error_floor()
                && !case.has_paths()
                && !has_spread_of_its_own(case, cell, observable);
            let suggested =
                if is_finite_size_spread { growth_for_spread(test, order) } else { 0.0 };
            // A gap that the expansion would explain at a larger N needs no more than that N.
            let is_explained = cell.notes.contains(&Note::BeyondExpansion);
            let error = cell.sample.map_or(0.0, |sample| sample.sem());
            let shown = if is_explained { 0.0 } else { growth_for_gap(test, error) };
            let for_paths = test.errors.left_out / (0.5 * BIAS_SHARE * test.margin());
            [if to_gather > 1.0 { 2.0 * to_gather } else { 1.0 }, suggested, shown, for_paths]
                .into_iter()
                .fold(1.0, f64::max)
        };
        let can_grow = case.dynamics.spectrum().components().is_none_or(|it| it.gains_from_size);
        let of_escapes = quartiles
            .iter()
            .map(|it| growth_for_gap(&it.test, it.test.spread / (table.runs as f64).sqrt()));
        let growth =
            points.iter().map(growth).chain(of_escapes).filter(|_| can_grow).fold(1.0, f64::max);
        let new_size = if growth > 1.0 { round_up(size * growth) } else { size };

        let tests =
            || points.iter().map(|point| point.3).chain(quartiles.iter().map(|it| &it.test));
        // The paths' error falls as the root of their number.
        let for_paths = |test: &Test| (test.errors.paths / (PATHS_SHARE * test.margin())).powi(2);
        let more_paths = tests().map(for_paths).fold(1.0, f64::max);
        let paths = (more_paths > 1.0).then(|| round_up(more_paths * case.theory.paths as f64));
        let to_fit = |spread: f64, test: &Test| {
            let errors = test.errors.fixed() + test.errors.paths / more_paths.sqrt();
            runs_to_fit(spread / (room(test) - errors).max(0.1 * test.margin()), miss_chance)
        };
        let needed = |&(_, observable, cell, test): &Point<'_>| {
            // Runs that leave a plateau are as far apart at any N.
            let shrinkage = if has_spread_of_its_own(case, cell, observable) || case.has_paths() {
                1.0
            } else {
                (size / new_size).sqrt()
            };
            let spread = planned_spread(case, cell) * shrinkage;
            (observable, to_fit(spread, test))
        };
        let escaping = case.escape.map_or(0, |it| it.observable);
        let of_escapes = quartiles.iter().map(|it| (escaping, to_fit(it.test.spread, &it.test)));
        match points.iter().map(needed).chain(of_escapes).max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((observable, runs))
                if runs * growth > HOPELESS_RUNS || paths > Some(MOST_PATHS) =>
            {
                Self::Widen { narrow_band: case.observables.names()[observable].clone() }
            }
            most => {
                let is_enough = tests().all(|test| test.verdict == Verdict::Agree);
                let factor = if is_enough { 1.0 } else { 1.5 };
                let least = if growth > 1.0 { 0.0 } else { factor * table.runs as f64 };
                Self::Simulate(Effort {
                    runs: round_up(most.map_or(0.0, |most| most.1).max(least)) as u64,
                    size: new_size as u64,
                    alpha_max: None,
                    paths: paths.map(|paths| paths as u64),
                })
            }
        }
    }
}

/// Whether the spread from run to run stays as N grows.
fn has_spread_of_its_own(case: &Case, cell: &Cell, observable: usize) -> bool {
    case.observables.follows_fast_variable(observable) || cell.is_sampled
}

/// The part of the margin that the interval may fill.
fn room(test: &Test) -> f64 {
    (1.0 - BIAS_SHARE) * test.margin()
}

/// The factor on N that shrinks a gap, if the runs show one beyond their noise, to its share of the
/// margin.
fn growth_for_gap(test: &Test, standard_error: f64) -> f64 {
    let room = BIAS_SHARE * test.margin();
    let noise = 3.0 * standard_error + test.errors.total();
    let gap = (test.observed - test.expected).abs();
    if gap - noise > room { gap / room } else { 0.0 }
}

/// The same for the bias that noise may hide. A relative spread s goes with a relative bias of
/// order s², which leaves s⁴ if the band allows for the first `order` in 1/N.
fn growth_for_spread(test: &Test, order: Option<(f64, f64)>) -> f64 {
    let (room, scale) = (BIAS_SHARE * test.margin(), test.expected.abs());
    match order {
        Some((bias, variance)) => ((bias.abs() + variance / scale).powi(2) / scale / room).sqrt(),
        None => test.spread.min(scale).powi(2) / scale / room,
    }
}

/// The spread that sets the width of the interval, on the safe side of a small ensemble's estimate.
fn planned_spread(case: &Case, cell: &Cell) -> f64 {
    let measured = cell.sample.filter(|sample| sample.runs > 1).map(|sample| {
        let spread = match case.check.statistic {
            Statistic::Mean => sample.std,
            Statistic::Median => sample.median_error() * (sample.runs as f64).sqrt(),
        };
        spread * (1.0 + sample.log_std_error())
    });
    measured.into_iter().chain(cell.predicted_std).fold(0.0, f64::max)
}

/// The least n with (t_n + [`POWER`]) · `relative_spread` ≤ √n.
fn runs_to_fit(relative_spread: f64, miss_chance: f64) -> f64 {
    let least = RUNS_TO_REJECT as f64;
    let improve = |runs: f64| {
        ((student_quantile(runs, miss_chance) + POWER) * relative_spread).powi(2).max(least)
    };
    improve(improve(f64::INFINITY))
}

/// Up to two significant digits.
fn round_up(value: f64) -> f64 {
    let mut unit = 1.0;
    while value > 100.0 * unit && unit < f64::MAX {
        unit *= 10.0;
    }
    (value / unit).ceil() * unit
}
