//! Integration through plateaus and long tails, where most modes have long since relaxed.
//!
//! There an explicit method is held to short steps by stability alone, and its interpolant
//! magnifies the relaxed modes far beyond the tolerance. So [`ode::integrate`] takes the transient
//! after each breakpoint, and whatever goes wrong, and an implicit method takes the rest.

mod collocation;
mod tableau;
#[cfg(test)]
mod tests;

use collocation::Collocation;

use crate::ode::{self, Options, Solution};

/// The length of a transient, in units of the fastest relaxation time.
const TRANSIENT: f64 = 40.0;

/// The longest explicit step, in the same units.
const STABLE_STEP: f64 = 5.0;

/// What decides whether implicit steps pay.
pub struct Stiffness<'a> {
    /// A rough bound on the relaxation rates at a time.
    pub fastest: &'a dyn Fn(f64) -> f64,
    /// About how many seconds one slope takes.
    pub cost: f64,
}

impl Stiffness<'_> {
    /// The first interval after `now` that is worth taking implicitly.
    fn next_tail(
        &self,
        now: f64,
        end: f64,
        breakpoints: &[f64],
        size: f64,
        patience: f64,
    ) -> Option<(f64, f64)> {
        // An explicit method spends about three slopes on each relaxation time.
        let overhead = TRANSIENT + 3.0 * size + 5e-9 * size.powi(3) / self.cost;
        let mut begin = now;
        let ends = breakpoints.iter().copied().filter(|&time| now < time && time < end);
        ends.chain([end]).find_map(|end| {
            let rate = (self.fastest)(begin + 1e-9 * (end - begin));
            let settled = std::mem::replace(&mut begin, end) + patience / rate;
            ((end - settled) * rate > overhead).then_some((settled, end))
        })
    }
}

/// Explicit steps, held inside their region of stability by extra breakpoints.
fn explicit<E>(
    slope: impl FnMut(f64, &[f64], &mut [f64]) -> Result<(), E>,
    (start, state): (f64, &[f64]),
    times: &[f64],
    options: &Options,
    stiffness: &Stiffness,
) -> Solution<E> {
    let (end, mut now, mut breakpoints) =
        (times.last().copied().unwrap_or(start), start, Vec::new());
    for &next in
        options.breakpoints.iter().filter(|&&time| start < time && time < end).chain([&end])
    {
        let rate = (stiffness.fastest)(0.5 * (now + next));
        let parts = ((next - now) * rate / STABLE_STEP).ceil().min(1e4) as u32;
        breakpoints
            .extend((1..parts).map(|part| now + (next - now) * f64::from(part) / f64::from(parts)));
        breakpoints.push(next);
        now = next;
    }
    ode::integrate(slope, start, state, times, &Options { breakpoints: &breakpoints, ..*options })
}

/// Does what [`ode::integrate`] does, in far fewer steps if the equations are stiff.
pub fn integrate<E>(
    mut slope: impl FnMut(f64, &[f64], &mut [f64]) -> Result<(), E>,
    (mut now, state): (f64, &[f64]),
    times: &[f64],
    options: &Options,
    stiffness: &Stiffness,
) -> Solution<E> {
    let end = times.last().copied().unwrap_or(now);
    let (mut states, mut state, mut patience) = (Vec::new(), state.to_vec(), TRANSIENT);
    while let Some((settled, tail_end)) =
        stiffness.next_tail(now, end, options.breakpoints, state.len() as f64, patience)
    {
        let waiting = &times[states.len()..];
        let due = &waiting[..waiting.partition_point(|&time| time < settled)];
        let leg =
            explicit(&mut slope, (now, &state), &[due, &[settled]].concat(), options, stiffness);
        states.extend(leg.states);
        if leg.stop.is_some() {
            return Solution { states, stop: leg.stop };
        }
        state = states.pop().expect("the leg has reached its last time");
        let mut finite_slope = |time: f64, state: &[f64], out: &mut [f64]| {
            crate::interruption::reach(time);
            // The last node of a step lies on the breakpoint, where the slope may already differ.
            let time = time.min(tail_end * (1.0 - 1e-13));
            let is_finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
            is_finite(state) && slope(time, state, out).is_ok() && is_finite(out)
        };
        let first_step = 0.25 * (settled - now).min(TRANSIENT / (stiffness.fastest)(settled));
        let mut method = Collocation::new(&mut finite_slope, settled, state, first_step, options);
        method.advance(tail_end, times, &mut states);
        (now, state) = method.into_position();
        patience = if now < tail_end { 2.0 * patience } else { TRANSIENT };
    }
    let rest = explicit(slope, (now, &state), &times[states.len()..], options, stiffness);
    states.extend(rest.states);
    Solution { states, stop: rest.stop }
}
