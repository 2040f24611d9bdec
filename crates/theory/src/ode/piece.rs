//! Crosses one interval on which the slope is smooth.
//!
//! `ivp` cannot be told that a slope failed. So it runs for a short stretch at a time, and whatever
//! follows a failure is discarded. The clock starts from zero in each piece, which resolves a sharp
//! onset late in the run.

use std::cell::RefCell;

use ivp::dense::StepInterpolant;
use ivp::ivp::FirstOrderSystem;
use ivp::methods::{DOP853, IntegrationResult};
use ivp::solout::{ControlFlag, SolOut};
use ivp::status::Status;

use orderpar_math::work;

use super::collocation::Collocation;
use super::options::Options;
use super::solution::Cause;

/// Explicit steps between two tests for stiffness.
const EXPLICIT_STRETCH: usize = 24;
/// The implicit steps that one attempt may take beyond those that are left.
const IMPLICIT_STRETCH: usize = 100;
/// The longest explicit step, over the shortest relaxation time. Near its limit of stability, which is
/// 6, the interpolant of DOP853 magnifies the relaxed modes far beyond the tolerance.
const STABLE_STEP: f64 = 5.0;
/// A bound on the rates is no reason to cut a piece into more explicit steps than this.
const MOST_STABLE_STEPS: f64 = 1e4;
/// Accuracy alone keeps step × fastest rate well below this, and stability keeps it below 6.
const STIFF_STEP: f64 = 1.5;
/// How far inside a piece, relative to the time, the slope is taken at its ends.
const INSET: f64 = 1e-13;
/// A failure this close ahead, relative to the time in the piece, is on the solution itself. So is
/// one that is well within the tolerance.
const SHORTEST_RETRY: f64 = 1e-11;
/// Ends the retries where the solution creeps along the edge of what the slope accepts.
const MOST_RETRIES: usize = 400;
/// The spectral radius is wanted only within a factor of two.
const POWER_ITERATIONS: usize = 6;

type Slope<'a, E> = dyn FnMut(f64, &[f64], &mut [f64]) -> Result<(), E> + 'a;

pub(super) struct Piece<'a, E> {
    slope: RefCell<&'a mut Slope<'a, E>>,
    /// The first failure in this stretch, and the clock at which it arose.
    failure: RefCell<Option<(f64, Cause<E>)>>,
    begin: f64,
    end: f64,
    options: &'a Options<'a>,
}

impl<'a, E> Piece<'a, E> {
    pub fn new(slope: &'a mut Slope<'a, E>, begin: f64, end: f64, options: &'a Options) -> Self {
        Self { slope: RefCell::new(slope), failure: RefCell::new(None), begin, end, options }
    }

    /// Takes `progress` to the end of the piece, or as far as it can.
    pub fn cross(&self, progress: &mut Journey) -> Result<(), Cause<E>> {
        let mut rate = (self.options.fastest)(self.time(0.0));
        progress.steps_left += EXPLICIT_STRETCH + (self.length() / self.stable_step(rate)) as usize;
        let mut walker = Recorder { piece: self, progress, clock: 0.0 };
        let (mut retries, mut stretches, mut patience) = (0, 0, 1);
        // Steps that shrink before a refusal end in underflow, which is not the cause to report.
        let mut obstacle = Cause::Singular;
        while !walker.has_arrived() {
            if walker.progress.steps_left == 0 {
                return Err(Cause::TooManySteps);
            }
            let result = self.explicit_stretch(&mut walker, rate).ok_or(Cause::Singular)?;
            let Recorder { progress, clock, .. } = &mut walker;
            if let Some((failed_at, cause)) = self.failure.take() {
                let reach = failed_at - *clock;
                retries += 1;
                if matches!(cause, Cause::Refused(_)) {
                    obstacle = cause;
                }
                let shortest = SHORTEST_RETRY.max(0.1 * self.options.relative) * *clock;
                if reach <= shortest || retries > MOST_RETRIES {
                    return Err(obstacle);
                }
                progress.step = Some(0.25 * reach);
                continue;
            }
            progress.steps_left = progress.steps_left.saturating_sub(result.steps.total);
            progress.step = Some(result.h).filter(|&step| step > 0.0);
            match result.status {
                Status::Success | Status::UserInterrupt => break,
                Status::NeedLargerNMax => obstacle = Cause::Singular,
                _ => return Err(obstacle),
            }
            stretches += 1;
            let seconds;
            (rate, seconds) = work::measured(|| self.fastest_rate(*clock, &progress.state));
            let slope = (progress.state.len(), seconds / (POWER_ITERATIONS + 1) as f64);
            if stretches >= patience && self.is_stiff(*clock, slope, result.h, rate) {
                self.implicit_stretch(&mut walker, result.h);
                // If that did not arrive, explicit steps get longer to pass whatever stopped it.
                (stretches, patience) = (0, 2 * patience);
            }
        }
        Ok(())
    }

    fn length(&self) -> f64 {
        self.end - self.begin
    }

    /// The time at `clock`, a little inside the piece.
    fn time(&self, clock: f64) -> f64 {
        let inset = |time: f64| (INSET * time.abs()).min(0.5 * self.length());
        let first = (self.begin + inset(self.begin)).max(self.begin.next_up());
        (self.begin + clock).max(first).min(self.end - inset(self.end))
    }

    fn stable_step(&self, rate: f64) -> f64 {
        (STABLE_STEP / rate).max(self.length() / MOST_STABLE_STEPS)
    }

    fn explicit_stretch(&self, walker: &mut Recorder<E>, rate: f64) -> Option<IntegrationResult> {
        let (clock, state, end) = (walker.clock, walker.progress.state.clone(), self.length());
        let longest = self.stable_step(rate).min(end - clock);
        let method = DOP853 {
            first_step: walker.progress.step.map(|step| step.min(longest)),
            max_step: Some(longest),
            max_steps: EXPLICIT_STRETCH,
            stiff_test: usize::MAX,
            ..DOP853::default()
        };
        let Options { relative, absolute, .. } = *self.options;
        method.solve(self, clock, &state, end, relative.into(), absolute.into(), Some(walker)).ok()
    }

    /// Goes as far as implicit steps get on. Explicit ones then find the cause, if there is one.
    fn implicit_stretch(&self, Recorder { progress, clock, .. }: &mut Recorder<E>, step: f64) {
        let mut slope = |clock: f64, state: &[f64], slope: &mut [f64]| {
            self.derivative(clock, state, slope);
            self.failure.take().is_none()
        };
        let waiting = progress.times[progress.states.len()..].iter();
        let clocks: Vec<f64> =
            waiting.take_while(|&&time| time <= self.end).map(|time| time - self.begin).collect();
        let options =
            Options { max_steps: progress.steps_left + IMPLICIT_STRETCH, ..*self.options };
        let mut method =
            Collocation::new(&mut slope, *clock, progress.state.clone(), 2.0 * step, &options);
        let mut states = Vec::new();
        method.advance(self.length(), &clocks, &mut states);
        progress.states.extend(states);
        progress.steps_left = progress.steps_left.saturating_sub(method.steps_taken);
        (*clock, progress.state) = method.into_position();
        progress.time = self.begin + *clock;
    }

    /// Whether stability limits `step`, with enough steps to come to repay the Jacobians of so many
    /// `equations`, whose slope takes these `seconds`.
    fn is_stiff(
        &self,
        clock: f64,
        (equations, seconds): (usize, f64),
        step: f64,
        rate: f64,
    ) -> bool {
        // In relaxation times, on each of which explicit steps spend about three slopes: the first
        // implicit steps, the Jacobians, and their factorisations at five products times the cube of the size.
        let size = equations as f64;
        let overhead = 40.0 + 3.0 * size + 5.0 * work::PRODUCT * size.powi(3) / seconds;
        step * rate > STIFF_STEP && (self.length() - clock) * rate > overhead
    }

    /// The caller's bound or, if that is larger, the Jacobian's spectral radius, roughly, by power
    /// iteration on finite differences.
    fn fastest_rate(&self, clock: f64, state: &[f64]) -> f64 {
        let norm = |vector: &[f64]| vector.iter().map(|x| x * x).sum::<f64>().sqrt();
        let nudge = 1e-7 * norm(state).max(self.options.absolute);
        let mut base = vec![0.0; state.len()];
        self.derivative(clock, state, &mut base);
        let mut direction: Vec<f64> = (1..=state.len()).map(|i| (i as f64).sin()).collect();
        for _ in 0..POWER_ITERATIONS {
            let scale = nudge / norm(&direction);
            let nudged: Vec<f64> =
                state.iter().zip(&direction).map(|(y, d)| y + scale * d).collect();
            self.derivative(clock, &nudged, &mut direction);
            direction.iter_mut().zip(&base).for_each(|(slope, base)| *slope -= base);
        }
        // A failure here is at a state that the solution keeps clear of, and leaves NaN.
        self.failure.take();
        (norm(&direction) / nudge).max((self.options.fastest)(self.time(clock)))
    }
}

impl<E> FirstOrderSystem for Piece<'_, E> {
    fn derivative(&self, clock: f64, state: &[f64], slope: &mut [f64]) {
        let is_finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
        crate::gauge::reach(self.begin + clock);
        work::evaluations(state.len());
        let mut failure = self.failure.borrow_mut();
        if failure.is_none() {
            let time = self.time(clock);
            let outcome = is_finite(state).then(|| self.slope.borrow_mut()(time, state, slope));
            *failure = match outcome {
                Some(Ok(())) if is_finite(slope) => return,
                Some(Err(error)) => Some((clock, Cause::Refused(error))),
                _ => Some((clock, Cause::Singular)),
            };
        }
        slope.fill(f64::NAN);
    }
}

/// Takes note of each accepted step.
struct Recorder<'a, 'b, 'c, E> {
    piece: &'a Piece<'b, E>,
    progress: &'a mut Journey<'c>,
    clock: f64,
}

impl<E> Recorder<'_, '_, '_, E> {
    fn has_arrived(&self) -> bool {
        self.clock >= self.piece.length() * (1.0 - 1e-14)
    }
}

impl<E> SolOut for Recorder<'_, '_, '_, E> {
    fn solout(
        &mut self,
        _: f64,
        clock: &mut f64,
        state: &mut [f64],
        interpolant: Option<&StepInterpolant>,
    ) -> ControlFlag {
        if self.piece.failure.borrow().is_some() {
            return ControlFlag::Interrupt;
        }
        let Some(interpolant) = interpolant else { return ControlFlag::Continue };
        let (begin, progress) = (self.piece.begin, &mut *self.progress);
        while let Some(time) = progress.next_time().filter(|time| time - begin <= *clock) {
            interpolant.interpolate(time - begin, &mut progress.state);
            progress.states.push(progress.state.clone());
        }
        progress.state.copy_from_slice(state);
        progress.time = begin + *clock;
        self.clock = *clock;
        if self.has_arrived() { ControlFlag::Interrupt } else { ControlFlag::Continue }
    }
}

/// What carries over from one piece to the next.
pub(super) struct Journey<'a> {
    pub time: f64,
    pub state: Vec<f64>,
    /// The step to try next.
    pub step: Option<f64>,
    pub steps_left: usize,
    pub times: &'a [f64],
    pub states: Vec<Vec<f64>>,
}

impl Journey<'_> {
    /// The first time asked for that has no state yet.
    pub fn next_time(&self) -> Option<f64> {
        self.times.get(self.states.len()).copied()
    }

    /// Moves to `time`, which is within round-off of the present, without changing the state.
    pub fn hold_until(&mut self, time: f64) {
        self.time = time;
        while self.next_time().is_some_and(|next| next <= time) {
            self.states.push(self.state.clone());
        }
    }
}
