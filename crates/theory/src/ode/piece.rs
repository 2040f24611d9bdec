//! Crosses one interval on which the slope is smooth.
//!
//! `ivp` cannot be told that a slope failed, and its Radau method accepts NaN. So it runs for a
//! short stretch at a time, and whatever follows a failure is discarded. Its clock starts from zero
//! in each piece, which resolves a sharp onset late in the run.

use std::cell::RefCell;

use ivp::dense::StepInterpolant;
use ivp::ivp::FirstOrderSystem;
use ivp::matrix::MatrixStorage;
use ivp::methods::{DOP853, IntegrationResult, RADAU, Tolerance};
use ivp::solout::{ControlFlag, SolOut};
use ivp::status::Status;

use super::{Cause, Options, Progress};
use crate::interruption;

/// Explicit steps between two tests for stiffness.
const EXPLICIT_STRETCH: usize = 24;
const IMPLICIT_STRETCH: usize = 500;
/// Accuracy alone keeps step × fastest rate well below this, and stability keeps it below 6.
const STIFF_STEP: f64 = 1.5;
/// Beyond this many equations, dense factorisations cost more than they save.
const MOST_IMPLICIT_EQUATIONS: usize = 400;
/// How far inside a piece, relative to the time, the slope is taken at its ends.
const INSET: f64 = 1e-13;
/// A failure this close ahead, relative to the time in the piece, is on the solution itself. So is
/// one that is well within the tolerance.
const SHORTEST_RETRY: f64 = 1e-11;
/// Ends the retries where the solution creeps along the edge of what the slope accepts.
const MOST_RETRIES: usize = 400;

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
    pub fn cross(&self, progress: &mut Progress) -> Result<(), Cause<E>> {
        progress.steps_left += EXPLICIT_STRETCH;
        let mut walker = Walker { piece: self, progress, clock: 0.0 };
        let (mut implicit, mut retries) = (false, 0);
        // Steps that shrink before a refusal end in underflow, which is not the cause to report.
        let mut obstacle = Cause::Singular;
        while !walker.has_arrived() {
            if walker.progress.steps_left == 0 {
                return Err(Cause::TooManySteps);
            }
            let result = self.stretch(&mut walker, implicit).ok_or(Cause::Singular)?;
            let Walker { progress, clock, .. } = &mut walker;
            if let Some((failed_at, cause)) = self.failure.take() {
                // The Jacobian may have probed a state that the solution keeps clear of.
                if std::mem::take(&mut implicit) {
                    continue;
                }
                let reach = failed_at - *clock;
                retries += 1;
                if matches!(cause, Cause::Refused(_)) {
                    obstacle = cause;
                }
                if reach <= SHORTEST_RETRY.max(0.1 * self.options.relative) * *clock
                    || retries > MOST_RETRIES
                {
                    return Err(obstacle);
                }
                progress.step = Some(0.25 * reach);
                continue;
            }
            progress.steps_left = progress.steps_left.saturating_sub(result.steps.total);
            progress.step = Some(result.h).filter(|&step| step > 0.0);
            match result.status {
                Status::Success | Status::UserInterrupt => break,
                Status::NeedLargerNMax => {
                    obstacle = Cause::Singular;
                    implicit = implicit || self.is_stiff(*clock, &progress.state, result.h);
                }
                _ if implicit => implicit = false,
                _ => return Err(obstacle),
            }
        }
        Ok(())
    }

    fn length(&self) -> f64 {
        self.end - self.begin
    }

    fn stretch(&self, walker: &mut Walker<E>, implicit: bool) -> Option<IntegrationResult> {
        let (clock, state, end) = (walker.clock, walker.progress.state.clone(), self.length());
        let first_step = walker.progress.step.map(|step| step.min(end - clock));
        let Options { relative, absolute, .. } = *self.options;
        if !implicit {
            let stiff_test = usize::MAX;
            return DOP853 {
                first_step,
                max_steps: EXPLICIT_STRETCH,
                stiff_test,
                ..DOP853::default()
            }
            .solve(self, clock, &state, end, relative.into(), absolute.into(), Some(walker))
            .ok();
        }
        // Radau loosens a tolerance t to 0.1 t^(2/3), which its interpolant cannot afford: this
        // makes that 10 · `relative`. It would do so once for each component of a scalar tolerance.
        let tight = (100.0 * relative).powf(1.5);
        let each = |tolerance| Tolerance::Vector(vec![tolerance; state.len()]);
        let method = RADAU {
            first_step,
            max_steps: IMPLICIT_STRETCH,
            mass_storage: MatrixStorage::Identity,
            newton_tol: Some(0.01),
            ..RADAU::default()
        };
        let absolute = each(tight * absolute / relative);
        method.solve(self, clock, &state, end, each(tight), absolute, Some(walker)).ok()
    }

    /// Whether stability limits `step`, with enough steps to come to repay the Jacobians.
    fn is_stiff(&self, clock: f64, state: &[f64], step: f64) -> bool {
        let size = state.len();
        let stiff = size <= MOST_IMPLICIT_EQUATIONS
            && self.length() - clock > step * (100 + size * size / 8) as f64
            && step * self.fastest_rate(clock, state) > STIFF_STEP;
        self.failure.take().is_none() && stiff
    }

    /// The Jacobian's spectral radius, roughly, by power iteration on finite differences.
    fn fastest_rate(&self, clock: f64, state: &[f64]) -> f64 {
        let norm = |vector: &[f64]| vector.iter().map(|x| x * x).sum::<f64>().sqrt();
        let nudge = 1e-7 * norm(state).max(self.options.absolute);
        let mut base = vec![0.0; state.len()];
        self.derivative(clock, state, &mut base);
        let mut direction: Vec<f64> = (1..=state.len()).map(|i| (i as f64).sin()).collect();
        for _ in 0..6 {
            let scale = nudge / norm(&direction);
            let nudged: Vec<f64> =
                state.iter().zip(&direction).map(|(y, d)| y + scale * d).collect();
            self.derivative(clock, &nudged, &mut direction);
            direction.iter_mut().zip(&base).for_each(|(slope, base)| *slope -= base);
        }
        norm(&direction) / nudge
    }
}

impl<E> FirstOrderSystem for Piece<'_, E> {
    fn derivative(&self, clock: f64, state: &[f64], slope: &mut [f64]) {
        let is_finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
        interruption::reach(self.begin + clock);
        let mut failure = self.failure.borrow_mut();
        if failure.is_none() {
            let inset = |time: f64| (INSET * time.abs()).min(0.5 * self.length());
            let first = (self.begin + inset(self.begin)).max(self.begin.next_up());
            let time = (self.begin + clock).max(first).min(self.end - inset(self.end));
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
struct Walker<'a, 'b, 'c, E> {
    piece: &'a Piece<'b, E>,
    progress: &'a mut Progress<'c>,
    clock: f64,
}

impl<E> Walker<'_, '_, '_, E> {
    fn has_arrived(&self) -> bool {
        self.clock >= self.piece.length() * (1.0 - 1e-14)
    }
}

impl<E> SolOut for Walker<'_, '_, '_, E> {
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
