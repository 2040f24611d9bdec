//! Finds the smooth bumps of an expression, which an adaptive integrator could step over.
//!
//! An integrator takes the slope at both ends of a step, so it notices whatever is monotonic between
//! them. It is therefore enough to stop it where an expression turns. Every part of the expression
//! is searched, since a low bump on a slope makes no turn in the whole.

use super::breakpoints::Search;
use super::interval::Interval;

/// A cell is halved until the area that could hide in it is this small, relative to value × position.
const HIDDEN_AREA: f64 = 1e-5;

/// A part that needs more cells than this turns everywhere, which no integrator overlooks.
const MOST_CELLS: usize = 1 << 16;

/// The operations that one search may evaluate: about a tenth of a second.
const MOST_OPERATIONS: usize = 10_000_000;

/// A smaller change of value, relative, is round-off.
const NOISE: f64 = 1e-12;

/// A bump is narrow if a neighbouring turn is this many of its half widths away. Its flanks then get
/// stops at distances that grow by this factor, for methods that take few nodes in each piece.
const GRADING: f64 = 4.0;

/// The turns in `pieces`, on each of which the expression is smooth, and the flanks of narrow ones.
pub(super) fn find(search: &Search, pieces: &[Interval]) -> Vec<f64> {
    let mut parts = vec![search.root];
    let mut next = 0;
    while let Some(&part) = parts.get(next) {
        parts.extend(part.children().iter().filter(|child| child.uses(search.index)));
        next += 1;
    }
    let operations = parts.iter().map(|part| part.size()).sum::<usize>() * pieces.len();
    let most_cells = (MOST_OPERATIONS / operations.max(1)).min(MOST_CELLS);
    let mut stops = Vec::new();
    for root in parts {
        let part = Part(Search { root, ..*search });
        for &piece in pieces {
            let turns = turns(&part.samples(piece, most_cells).unwrap_or_default());
            stops.extend(turns.array_windows().flat_map(|&turns| part.stops_around(turns)));
        }
    }
    stops
}

/// A position and the value there.
type Sample = (f64, f64);

struct Part<'a>(Search<'a>);

impl Part<'_> {
    fn sample(&self, x: f64) -> Sample {
        (x, self.0.range(Interval::point(x)).low)
    }

    /// Samples between which the bounds leave no room for a bump, in increasing order.
    fn samples(&self, piece: Interval, most_cells: usize) -> Option<Vec<Sample>> {
        let mut done = vec![self.sample(piece.low)];
        let mut ahead = vec![self.sample(piece.high)];
        while let (Some(&left), Some(&right)) = (done.last(), ahead.last()) {
            let bounds = self.0.range(Interval { low: left.0, high: right.0 });
            let room = (bounds.high - left.1.max(right.1)).max(left.1.min(right.1) - bounds.low);
            let (width, size) = (right.0 - left.0, left.1.abs().min(right.1.abs()));
            let may_hide = room > NOISE * size && room * width > HIDDEN_AREA * size * right.0;
            if may_hide && width > NOISE * right.0.max(NOISE * piece.high) {
                ahead.push(self.sample(left.0 + 0.5 * width));
            } else {
                done.extend(ahead.pop());
            }
            if done.len() > most_cells {
                return None;
            }
        }
        Some(done)
    }

    fn stops_around(&self, [before, turn, after]: [Sample; 3]) -> Vec<f64> {
        let width = self.half_width(turn, before).min(self.half_width(turn, after));
        let mut stops = vec![turn.0];
        for reach in [before.0 - turn.0, after.0 - turn.0] {
            let distances = std::iter::successors(Some(width), |it| Some(it * GRADING));
            let distances = distances.take_while(|it| it * GRADING < reach.abs()).take(2);
            stops.extend(distances.map(|distance| turn.0 + distance.copysign(reach)));
        }
        stops
    }

    /// Within a factor of two, the distance over which the value goes halfway to the `other` turn's.
    fn half_width(&self, turn: Sample, other: Sample) -> f64 {
        let mut reach = other.0 - turn.0;
        let has_gone = |x| (self.sample(x).1 - turn.1).abs() > 0.5 * (other.1 - turn.1).abs();
        while reach.abs() > NOISE * turn.0 && has_gone(turn.0 + 0.5 * reach) {
            reach *= 0.5;
        }
        reach.abs()
    }
}

/// The first sample, each at which the values turn, and the most extreme after the last turn.
fn turns(samples: &[Sample]) -> Vec<Sample> {
    let mut turns: Vec<Sample> = Vec::new();
    for &sample in samples.iter().filter(|sample| sample.1.is_finite()) {
        match turns[..] {
            [.., before, ref mut last]
                if (sample.1 - last.1) * (last.1 - before.1).signum() >= 0.0 =>
            {
                *last = sample;
            }
            [.., last] if (sample.1 - last.1).abs() <= NOISE * last.1.abs() => {}
            _ => turns.push(sample),
        }
    }
    turns
}
