//! One observable as a curve in α, and how far the tolerance in α moves it.
//!
//! That tolerance allows for an error in a rate. Such an error builds up only while the curve keeps its
//! direction, so the allowance counts from its last turning point, or the last switch of a schedule.

use orderpar_math::numbers::sorted_distinct;
use orderpar_model::{Case, Check, TabulatedCurve};

use crate::Range;

/// Where the band looks at a curve, in units of the allowance in α.
const SHIFTS: [f64; 4] = [-1.0, -0.5, 0.5, 1.0];

/// The relative distance from a switch at which a curve is taken on either side of it.
const BESIDE: f64 = 1e-7;

/// A curve is taken at so many even α besides the judged ones, to show its turning points.
const SURVEY: u32 = 32;

/// With more switches than this, a curve is not taken beside each.
const MOST_SWITCHES: usize = 500;

/// A curve with the α from which its allowance counts.
#[derive(Debug, Clone)]
pub(crate) struct Course {
    pub curve: TabulatedCurve,
    /// Zero, the turning points and the switches, in increasing order.
    origins: Vec<f64>,
    switches: Vec<f64>,
}

/// The α that the widest band around `alpha` spans.
pub(crate) fn shifted(case: &Case, alpha: f64) -> [f64; 4] {
    SHIFTS.map(|shift| alpha * (1.0 + shift * case.check.tolerance))
}

/// The α at which a theory must be known for the bands of the `judged` points.
pub(crate) fn needed_alphas(case: &Case, judged: &[f64]) -> Vec<f64> {
    let Some(&last) = judged.last() else { return Vec::new() };
    let survey = (0..SURVEY).map(|step| last * f64::from(step) / f64::from(SURVEY));
    let switches = Some(switches(case)).filter(|it| it.len() <= MOST_SWITCHES).unwrap_or_default();
    let reached = switches.into_iter().filter(|&it| it <= shifted(case, last)[3]);
    let beside = reached.flat_map(|it| [it * (1.0 - BESIDE), it * (1.0 + BESIDE)]);
    judged.iter().flat_map(|&alpha| shifted(case, alpha)).chain(survey).chain(beside).collect()
}

fn switches(case: &Case) -> Vec<f64> {
    case.dynamics.switches(shifted(case, case.last_alpha())[3])
}

impl Course {
    pub fn new(case: &Case, curve: TabulatedCurve) -> Self {
        let switches = switches(case);
        let starts = [0.0].into_iter().chain(case.theory.start_alpha);
        let origins = starts.chain(turning_points(case, &curve)).chain(switches.iter().copied());
        Self { origins: sorted_distinct(origins.collect()), switches, curve }
    }

    /// How far the curve lies below and above its value at `alpha`, within the allowance in α. That
    /// never reaches across a switch, which no error in a rate would move.
    pub fn allowance(&self, case: &Case, alpha: f64) -> Range {
        let none = Range::around(0.0, 0.0);
        let Some(value) = self.curve.at(alpha) else { return none };
        let just_before = alpha * (1.0 - BESIDE);
        let has_jumped = |before: f64| (before - value).abs() > half_width(&case.check, value);
        if self.curve.at(just_before).is_some_and(has_jumped) {
            return none;
        }
        let origin = self.origins[self.origins.partition_point(|&it| it < just_before).max(1) - 1];
        let next_switch = self.switches.get(self.switches.partition_point(|&it| it < just_before));
        let end = next_switch.map_or(f64::INFINITY, |it| (it * (1.0 - BESIDE)).max(alpha));
        let near = SHIFTS.map(|shift| alpha + shift * case.check.tolerance * (alpha - origin));
        let changes =
            near.into_iter().filter_map(|near| Some(self.curve.at(near.min(end))? - value));
        changes.fold(none, Range::including)
    }

    /// Whether a switch lies strictly between two α.
    pub fn switches_between(&self, from: f64, to: f64) -> bool {
        self.switches.iter().any(|&it| from < it && it < to)
    }
}

/// The extremes from which the curve comes back by more than the tolerance in value.
fn turning_points(case: &Case, curve: &TabulatedCurve) -> Vec<f64> {
    let mut points = curve.alphas().iter().copied().zip(curve.values().iter().copied());
    let Some(mut extreme) = points.next() else { return Vec::new() };
    let (mut found, mut direction) = (Vec::new(), 0.0);
    for (alpha, value) in points {
        let change = value - extreme.1;
        if change * direction > 0.0 {
            extreme = (alpha, value);
        } else if change.abs() > half_width(&case.check, extreme.1.abs().max(value.abs())) {
            found.extend((direction != 0.0).then_some(extreme.0));
            (extreme, direction) = ((alpha, value), change.signum());
        }
    }
    found
}

/// The tolerance in value.
pub(crate) fn half_width(check: &Check, theory: f64) -> f64 {
    (check.tolerance * theory.abs()).max(check.absolute)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The allowance at `alpha` of a `function` under the rate `eta`.
    fn allowance(eta: &str, function: fn(f64) -> f64, alpha: f64) -> [f64; 2] {
        let text = format!("model = 'perceptron'\ntime.alpha_max = 40\ntraining.eta = '{eta}'");
        let case = orderpar_config::from_toml(&text).unwrap().cases.remove(0);
        let alphas = sorted_distinct([needed_alphas(&case, &[alpha, 40.0]), vec![alpha]].concat());
        let curve = TabulatedCurve::new(alphas.into_iter().map(|it| (it, function(it))).collect());
        let Range { low, high } = Course::new(&case, curve).allowance(&case, alpha);
        [low, high].map(|end| (1e3 * end).round() / 1e3)
    }

    #[test]
    fn the_allowance_counts_from_the_last_turning_point_or_switch() {
        assert_eq!(allowance("1", |alpha| alpha, 30.0), [-1.5, 1.5]);
        assert_eq!(allowance("1", |alpha| (alpha - 20.0).abs() - 1.0, 30.0), [-0.5, 0.5]);
        assert_eq!(allowance("1 + (alpha > 26)", |alpha| alpha, 30.0), [-0.2, 0.2]);
        // A ripple within the tolerance is no turning point.
        assert_eq!(allowance("1", |alpha| alpha.max(10.0 + 0.1 * alpha.sin()), 30.0), [-1.5, 1.5]);
    }

    #[test]
    fn it_never_reaches_across_a_switch() {
        let stepped = |alpha| if alpha < 30.0 { alpha } else { 2.0 * alpha };
        assert_eq!(allowance("1 + (alpha >= 30)", stepped, 29.0), [-1.45, 1.0]);
        assert_eq!(allowance("1 + (alpha >= 30)", stepped, 30.0), [0.0, 0.0]);
        assert_eq!(allowance("1 + (alpha >= 30)", |alpha| alpha, 30.0), [-1.5, 0.0]);
    }
}
