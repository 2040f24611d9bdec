//! The runs and the N that would decide an inconclusive case.
//!
//! They are sized for a theory that is right. N must make the bias that the band does not allow for
//! a small part of the margin; the runs must then fit the interval into the rest.

use orderpar_model::Case;
use serde::Serialize;

use crate::equivalence::RUNS_TO_REJECT;
use crate::escape::QuartileTest;
use crate::finite_size::FiniteSize;
use crate::outlook::{Prospect, escape_error, round_up, runs_error};
use crate::range::nearest;
use crate::{Cell, Counts, Growth, Note, Outlook, Prediction, Risk, Table, Test, Verdict};

/// The share of the margin that is set aside for unknown bias.
const BIAS_SHARE: f64 = 0.3;

/// Standard errors kept free for the chance position of the next ensemble's centre, at its worst point.
const CAUTION: f64 = 2.5;

/// More paths than this are refused, and more runs times the growth of N mean that the band has no width to
/// speak of.
const MOST_PATHS: u64 = 10_000_000;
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
        /// Whether that is a generalisation error, for which a floor would pass any wrong tail.
        #[serde(skip)]
        is_error: bool,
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
    /// The value for `simulation.budget`, if the diffusion is to be taken. The runs and the paths are then
    /// estimates, and the looks find their numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<u64>,
}

impl Effort {
    /// What `case` has now.
    pub fn of(case: &Case) -> Self {
        let size = case.simulation.largest_size() as u64;
        Self { runs: case.simulation.runs, size, alpha_max: None, paths: None, budget: None }
    }

    /// The settings that serve both this and `other`.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            runs: self.runs.max(other.runs),
            size: self.size.max(other.size),
            alpha_max: self.alpha_max.into_iter().chain(other.alpha_max).reduce(f64::min),
            paths: self.paths.max(other.paths),
            budget: self.budget.max(other.budget),
        }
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
        risk: Risk,
    ) -> Option<Self> {
        let points: Vec<Point<'_>> = table.tests().collect();
        let misses = |(_, _, _, test): &Point<'_>| !test.band.holds(test.observed);
        // No number of runs makes up for the error of a table or of a quadrature.
        let is_blurred = |(.., test): &Point<'_>| {
            test.verdict != Verdict::Agree
                && test.errors.fixed() > room(test).max(test.spread * 1e-3)
        };
        // A teacher that rests on a few components keeps its fields from being Gaussian at any N.
        let has_no_limit = (table.is_measured && case.dynamics.spectrum().components().is_some())
            || has_one_size(case);
        let is_hopeless = |point: &Point<'_>| {
            ((has_no_limit || point.2.has_caveat()) && misses(point)) || is_blurred(point)
        };
        if points.iter().any(is_hopeless) {
            return None;
        }
        let to_decide =
            |points| Self::to_decide((points, quartiles), case, prediction, table, risk);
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
        risk: Risk,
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
            let shown =
                if is_explained { 0.0 } else { growth_for_gap(test, runs_error(case, cell, test)) };
            let for_paths = test.errors.left_out / (BIAS_SHARE * test.margin());
            [if to_gather > 1.0 { 2.0 * to_gather } else { 1.0 }, suggested, shown, for_paths]
                .into_iter()
                .fold(1.0, f64::max)
        };
        let can_grow = case.dynamics.spectrum().components().is_none_or(|it| it.gains_from_size)
            && !has_one_size(case);
        let of_escapes =
            quartiles.iter().map(|it| growth_for_gap(&it.test, escape_error(&it.test, table)));
        let growth =
            points.iter().map(growth).chain(of_escapes).filter(|_| can_grow).fold(1.0, f64::max);
        let new_size = if growth > 1.0 { round_up(size * growth) } else { size };

        // With a larger N the runs start anew, and may be fewer than now.
        let runs =
            if growth > 1.0 { RUNS_TO_REJECT } else { round_up(1.5 * table.runs as f64) as u64 }
                .max(RUNS_TO_REJECT);
        let prospect = |test: &Test, standard_error: f64| {
            let staying = test.errors.fixed() + test.errors.left_out * size / new_size;
            let bias = (BIAS_SHARE * test.margin()).min(0.5 * (test.margin() - staying).abs());
            let scaled = standard_error * (table.runs as f64 / runs as f64).sqrt();
            let room = [test.margin() - staying - bias; 2];
            Prospect { gap: None, room, ..Prospect::new(test, scaled, false) }
        };
        let of_point = |&(_, observable, cell, test): &Point<'_>| {
            // Runs that leave a plateau are as far apart at any N.
            let stays = has_spread_of_its_own(case, cell, observable) || case.has_paths();
            let shrinkage = if stays { 1.0 } else { (size / new_size).sqrt() };
            (observable, prospect(test, runs_error(case, cell, test) * shrinkage))
        };
        let of_escape = |QuartileTest { test, .. }: &QuartileTest| {
            (case.escape.map_or(0, |it| it.observable), prospect(test, escape_error(test, table)))
        };
        let (observables, prospects): (Vec<usize>, Vec<Prospect>) =
            points.iter().map(of_point).chain(quartiles.iter().map(of_escape)).unzip();
        let counts = Counts { runs, ..Counts::of(case) };
        let outlook = Outlook { prospects, counts, risk };
        let growing =
            Growth { runs: 1.0, paths: f64::from(case.has_paths()), caution: CAUTION, least: 1.0 };
        let is_practical =
            |it: &Counts| it.runs as f64 * growth <= HOPELESS_RUNS && it.paths <= MOST_PATHS;
        if let Some(Counts { runs, paths }) = outlook.to_decide(growing).filter(is_practical) {
            let paths = (paths > counts.paths).then_some(paths);
            return Self::Simulate(Effort {
                runs,
                size: new_size as u64,
                alpha_max: None,
                paths,
                budget: None,
            });
        }
        // A band without any width has no room, and comes first.
        let tightness =
            |it: &Prospect| (it.of_runs + it.of_paths) / it.room[0].max(f64::MIN_POSITIVE);
        let tightest = observables
            .iter()
            .zip(&outlook.prospects)
            .max_by(|a, b| tightness(a.1).total_cmp(&tightness(b.1)));
        let observable = tightest.map_or(0, |it| *it.0);
        Self::Widen {
            narrow_band: case.observables.names()[observable].clone(),
            is_error: case
                .observables
                .quantity(observable)
                .is_some_and(|it| it.is_generalization_error()),
        }
    }
}

/// Whether another N would be another problem.
fn has_one_size(case: &Case) -> bool {
    case.dynamics.spectrum().rows().is_some()
        || case.dynamics.is_wide(case.simulation.largest_size())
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
    let noise = 3.0 * standard_error + 3.0 * test.errors.paths + test.errors.systematic();
    let gap = (test.observed - test.expected).abs();
    if gap - noise > room { gap / room } else { 0.0 }
}

/// The growth of N that the bias hidden by noise calls for. A relative spread s goes with a relative bias of order
/// s², which leaves s⁴ if the band allows for the first `order` in 1/N.
fn growth_for_spread(test: &Test, order: Option<(f64, f64)>) -> f64 {
    let (room, scale) = (BIAS_SHARE * test.margin(), test.expected.abs());
    match order {
        Some((bias, variance)) => ((bias.abs() + variance / scale).powi(2) / scale / room).sqrt(),
        None => test.spread.min(scale).powi(2) / scale / room,
    }
}
