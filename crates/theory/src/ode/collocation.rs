//! Implicit steps by Radau collocation, solved with Newton's method on a Jacobian that is reused.
//!
//! The highest coefficient of each step's polynomial is held to the tolerance. That bounds the error
//! of interpolation; the error at the end of a step is far smaller.

use faer::{Mat, c64};

use super::complex_lu::ComplexLu;
use super::options::Options;
use super::tableau::{STAGES, TABLEAU};

/// The highest coefficient may be this many tolerances.
const ROOM: f64 = 20.0;
/// The most that an unstable mode may grow in one step, as a logarithm.
const MOST_GROWTH: f64 = 3.0;
const MOST_ITERATIONS: usize = 16;
/// Newton's iterations with a fresh Jacobian, and the steps for which one stays fresh.
const USUAL_ITERATIONS: usize = 6;
const STEPS_PER_JACOBIAN: usize = 3;

/// Writes the slope at a time and a state, and says whether there is one.
type TrySlope<'a> = dyn FnMut(f64, &[f64], &mut [f64]) -> bool + 'a;

pub struct Collocation<'a> {
    slope: &'a mut TrySlope<'a>,
    options: &'a Options<'a>,
    time: f64,
    state: Vec<f64>,
    step: f64,
    /// All steps so far, with those that failed.
    pub steps_taken: usize,
}

/// A solved step: the change of the state at each stage, in columns.
struct Stages {
    changes: Mat<f64>,
    iterations: usize,
}

/// Newton's matrix for steps of one length, factorised for each mode of the tableau.
struct Factors {
    length: f64,
    modes: Vec<ComplexLu>,
}

impl Factors {
    fn new(jacobian: &Mat<f64>, length: f64) -> Self {
        let modes =
            TABLEAU.modes.iter().map(|mode| ComplexLu::shifted(jacobian, mode.value / length));
        Self { length, modes: modes.collect() }
    }
}

impl<'a> Collocation<'a> {
    pub fn new(
        slope: &'a mut TrySlope<'a>,
        time: f64,
        state: Vec<f64>,
        step: f64,
        options: &'a Options,
    ) -> Self {
        Self { slope, options, time, state, step, steps_taken: 0 }
    }

    pub fn into_position(self) -> (f64, Vec<f64>) {
        (self.time, self.state)
    }

    /// Goes towards `end` and appends a state for each of `times` on the way. Gives up where the
    /// steps become so short that explicit ones would do.
    pub fn advance(&mut self, end: f64, times: &[f64], states: &mut Vec<Vec<f64>>) {
        let Some(mut jacobian) = self.jacobian() else { return };
        let (mut is_fresh, mut failures, mut factors) = (true, 0, None::<Factors>);
        while self.steps_taken < self.options.max_steps {
            self.steps_taken += 1;
            let is_last = self.time + 1.05 * self.step >= end;
            let length = if is_last { end - self.time } else { self.step };
            let kept = factors.take().filter(|factors| factors.length == length);
            let solved =
                self.solve(factors.insert(kept.unwrap_or_else(|| Factors::new(&jacobian, length))));
            let error = solved.as_ref().map_or(f64::INFINITY, |step| self.error(&step.changes));
            let resize = (0.85 * error.powf(-1.0 / STAGES as f64)).clamp(0.3, 3.0);
            let needs_jacobian = match solved {
                Some(Stages { changes, iterations }) if error <= 1.0 => {
                    let reached = if is_last { end } else { self.time + length };
                    while let Some(time) = times.get(states.len()).filter(|&&time| time <= reached)
                    {
                        states.push(self.interpolate(&changes, (time - self.time) / length));
                    }
                    (self.time, self.state) = (reached, self.interpolate(&changes, 1.0));
                    if is_last {
                        return;
                    }
                    // Only a clear gain repays new factors.
                    if is_fresh || !(0.9..1.5).contains(&resize) {
                        self.step =
                            (resize * length).min(MOST_GROWTH / growth_rate(&jacobian, length));
                    }
                    (is_fresh, failures) = (false, 0);
                    self.would_repay_a_jacobian(iterations)
                }
                None if !is_fresh => true,
                _ => {
                    (self.step, failures) = (resize * length, failures + 1);
                    if failures > 8 || self.step * jacobian.norm_max() < 0.1 {
                        return;
                    }
                    false
                }
            };
            if needs_jacobian {
                let Some(fresh) = self.jacobian() else { return };
                (jacobian, is_fresh, factors) = (fresh, true, None);
            }
        }
    }

    /// Each iteration beyond the usual costs a slope for each stage, and a new Jacobian, which would
    /// save them, a slope for each equation.
    fn would_repay_a_jacobian(&self, iterations: usize) -> bool {
        iterations.saturating_sub(USUAL_ITERATIONS) * STAGES > self.state.len() / STEPS_PER_JACOBIAN
    }

    fn jacobian(&mut self) -> Option<Mat<f64>> {
        let size = self.state.len();
        let (mut base, mut moved) = (vec![0.0; size], self.state.clone());
        (self.slope)(self.time, &self.state, &mut base).then_some(())?;
        let mut jacobian = Mat::zeros(size, size);
        for (k, &value) in self.state.iter().enumerate() {
            // Two large coordinates may matter only by their difference, so it grows slowly with them.
            let nudge = 0.01 * (self.options.relative * (1.0 + value.abs())).sqrt();
            moved[k] = value + nudge;
            let column = jacobian.col_as_slice_mut(k);
            (self.slope)(self.time, &moved, column).then_some(())?;
            column.iter_mut().zip(&base).for_each(|(entry, base)| *entry = (*entry - base) / nudge);
            moved[k] = value;
        }
        Some(jacobian)
    }

    fn tolerance(&self, k: usize) -> f64 {
        self.options.absolute + self.options.relative * self.state[k].abs()
    }

    /// The highest Chebyshev coefficient, in units of what is allowed.
    fn error(&self, changes: &Mat<f64>) -> f64 {
        let relative = |k: usize| {
            let leading: f64 =
                (0..STAGES).map(|stage| TABLEAU.leading[stage] * changes[(k, stage)]).sum();
            2.0 * leading.abs() / (4.0_f64.powi(STAGES as i32) * ROOM * self.tolerance(k))
        };
        (0..self.state.len()).map(relative).fold(0.0, f64::max)
    }

    fn interpolate(&self, changes: &Mat<f64>, fraction: f64) -> Vec<f64> {
        let shares = TABLEAU.shares(fraction);
        let change =
            |k: usize| (0..STAGES).map(|stage| shares[stage] * changes[(k, stage)]).sum::<f64>();
        self.state.iter().enumerate().map(|(k, value)| value + change(k)).collect()
    }

    /// Iterates well beyond the tolerance, since a seed on a plateau may be smaller than that.
    fn solve(&mut self, factors: &Factors) -> Option<Stages> {
        let size = self.state.len();
        let (mut changes, mut last) = (Mat::zeros(size, STAGES), f64::INFINITY);
        for iterations in 1..=MOST_ITERATIONS {
            let defects = self.defects(&changes, factors.length)?;
            let mut update = Mat::<f64>::zeros(size, STAGES);
            for (mode, factor) in TABLEAU.modes.iter().zip(&factors.modes) {
                let part = |k| {
                    (0..STAGES).map(|stage| mode.left[stage] * defects[(k, stage)]).sum::<c64>()
                };
                let solved = factor.solve((0..size).map(part).collect());
                update +=
                    Mat::from_fn(size, STAGES, |k, stage| 2.0 * (mode.right[stage] * solved[k]).re);
            }
            changes += &update;
            let moved =
                Mat::from_fn(size, STAGES, |k, stage| update[(k, stage)] / self.tolerance(k))
                    .norm_max();
            let has_stalled = moved >= 0.5 * last;
            if iterations >= 3 && (moved * moved <= 0.01 * last || (has_stalled && moved < 3.0)) {
                return changes.is_all_finite().then_some(Stages { changes, iterations });
            }
            if has_stalled && iterations >= 3 {
                break;
            }
            last = moved;
        }
        None
    }

    /// How far the slope at each stage is from that of the polynomial.
    fn defects(&mut self, changes: &Mat<f64>, length: f64) -> Option<Mat<f64>> {
        let mut slopes = Mat::zeros(self.state.len(), STAGES);
        for (stage, node) in TABLEAU.nodes.iter().enumerate() {
            let state: Vec<f64> =
                self.state.iter().zip(changes.col_as_slice(stage)).map(|(y, z)| y + z).collect();
            (self.slope)(self.time + node * length, &state, slopes.col_as_slice_mut(stage))
                .then_some(())?;
        }
        Some(slopes - changes * TABLEAU.derivative.transpose() / length)
    }
}

/// The rate of the fastest growing mode, if it matters for steps of about `length`, and otherwise
/// something small and positive. An implicit step that is too long would damp that mode while it is
/// still below the tolerance, and the plateau would never end.
fn growth_rate(jacobian: &Mat<f64>, length: f64) -> f64 {
    let (size, shift) = (jacobian.nrows(), 2.0 * MOST_GROWTH / length);
    let factor = ComplexLu::shifted(jacobian, shift.into());
    let norm = |vector: &[c64]| vector.iter().map(c64::norm_sqr).sum::<f64>().sqrt();
    let mut vector = Vec::from_iter((0..size).map(|k| c64::from((1.0 + k as f64).sin())));
    let mut gain = norm(&vector);
    for _ in 0..20 {
        vector = factor.solve(vector.iter().map(|entry| entry / gain).collect());
        gain = norm(&vector);
    }
    (shift - 1.0 / gain).max(f64::MIN_POSITIVE)
}
