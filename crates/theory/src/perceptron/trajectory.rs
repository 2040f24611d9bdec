//! Follows the equations of motion, in whichever chart is regular where the student is.

use orderpar_model::perceptron::{Assumed, Perceptron};

use super::fields::AverageError;
use super::motion::{Chart, Rates, velocity};
use super::round_off::{lacks_digits, reads_state, round_off};
use super::state::{State, first_modulation};
use super::switches::Switches;
use super::timeline::{just_after, just_before, piece_ends};
use crate::TheoryError;
use crate::ode::{self, Cause, Options, Stop};

/// Up to here, power laws stay clear of underflow.
const LAST_ALPHA: f64 = 1e30;
/// A logarithmic coordinate that moves faster than this is as good as infinite.
const STEEP: f64 = 1e8;
/// The α spent in the linear chart before the logarithmic one is tried again.
const LAUNCH: f64 = 0.01;
/// Steps in one leg, after which the tolerance and the progress are reviewed.
const LEG_STEPS: usize = 2000;
/// The same for a rule that may amplify round-off.
const SHORT_LEG_STEPS: usize = 48;
/// Steps in all the legs that end short of their goal.
const MOST_STEPS: usize = 60_000;

/// Why the equations have no slope at some state.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum Obstacle {
    #[error(transparent)]
    Average(#[from] AverageError),
    #[error("the oracle rule falls back to rho = 0")]
    LostOverlap,
    #[error("the modulation needs more digits of Q or rho than there are")]
    RoundOff,
    #[error("the modulation jumps with Q or rho")]
    Jump,
    #[error("the modulation switches")]
    Switch,
    #[error("Q diverges")]
    Diverges,
    #[error("the error vanishes")]
    Arrived,
    #[error("the theory ends")]
    TooLate,
}

/// How accurately and how far to go.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Relative, for one step.
    pub tolerance: f64,
    /// The [`round_off`] at which to stop.
    pub round_off: f64,
    /// The tilt at which to stop.
    pub tilt: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { tolerance: 1e-11, round_off: 1e-3, tilt: f64::INFINITY }
    }
}

/// A solution of the equations of motion.
pub(super) struct Trajectory {
    /// One for each α asked for, or fewer if there is a `stop`.
    pub states: Vec<State>,
    pub stop: Option<Stop<Obstacle>>,
    /// The last α reached, and the state there.
    pub alpha: f64,
    pub state: State,
    /// Whether √Q = ρ is imposed from here on.
    pub tied: bool,
    switches: Switches,
}

impl Trajectory {
    /// Goes from `state` at `alpha` through `alphas`, none of which is earlier.
    pub fn follow(
        perceptron: &Perceptron,
        (alpha, state): (f64, State),
        alphas: &[f64],
        mut limits: Limits,
    ) -> Result<Self, TheoryError> {
        let states = vec![state; alphas.partition_point(|&wanted| wanted <= alpha)];
        let tied = keeps_length_at_overlap(perceptron, state);
        let mut path =
            Self { states, stop: None, alpha, state, tied, switches: Switches::new(perceptron) };
        let last = alphas.last().copied().unwrap_or(alpha);
        let leg_steps = if reads_state(perceptron) { SHORT_LEG_STEPS } else { LEG_STEPS };
        let mut steps_spent = 0;
        for piece_end in piece_ends(perceptron, alpha, last.min(LAST_ALPHA)) {
            let piece_start = path.alpha;
            while path.alpha < piece_end {
                let (from, chart) = (path.alpha, path.choose_chart(perceptron));
                // Doubling gets a student that stays put through a long piece.
                let launch_end = from + LAUNCH.max(from - piece_start).max(1e-9 * from);
                let (end, steps) = match chart {
                    Chart::Linear => (launch_end.min(piece_end), LEG_STEPS),
                    _ => (piece_end, leg_steps),
                };
                let Some(mut stop) = path.leg(perceptron, chart, end, alphas, limits, steps) else {
                    continue;
                };
                match stop.cause {
                    Cause::Refused(Obstacle::Average(AverageError::Modulation(error))) => {
                        return Err(error.into());
                    }
                    Cause::Refused(Obstacle::LostOverlap) => {
                        path.tied = true;
                        continue;
                    }
                    Cause::Refused(Obstacle::Switch) => {
                        path.switches.cross();
                        continue;
                    }
                    Cause::TooManySteps => {
                        let noise = round_off(perceptron, path.alpha, path.state);
                        let advances = path.alpha - from > 1e-6 * (from - piece_start);
                        steps_spent += steps;
                        if (advances || noise > limits.tolerance) && steps_spent < MOST_STEPS {
                            limits.tolerance = limits.tolerance.max(0.1 * noise);
                            continue;
                        }
                    }
                    _ => {}
                }
                let growth =
                    velocity(perceptron, path.alpha, path.state).map_or(0.0, |slope| slope[1]);
                if !matches!(stop.cause, Cause::Refused(_)) && growth * path.alpha > 1e4 {
                    stop.cause = Cause::Refused(Obstacle::Diverges);
                }
                return Ok(Self { stop: Some(stop), ..path });
            }
        }
        let cause = Cause::Refused(Obstacle::TooLate);
        let stop = Stop { time: path.alpha, state: Vec::new(), cause };
        Ok(Self { stop: (path.states.len() < alphas.len()).then_some(stop), ..path })
    }

    fn choose_chart(&mut self, perceptron: &Perceptron) -> Chart {
        let (alpha, state) = (just_after(self.alpha), self.state);
        if perceptron.is_oracle() && !self.tied && state.tilt < 1e-5 {
            // From ρ ≤ 0 its steps are as long as J, and take it to ρ = 0 in no time.
            if first_modulation(perceptron, alpha, 0.0) == Some(0.0) {
                return Chart::Linear;
            }
            self.tied = true;
        }
        let is_gentle = |slopes: [f64; 3]| slopes.iter().all(|slope| slope.abs() < STEEP);
        if self.tied {
            Chart::Tied
        } else if state.is_finite() && velocity(perceptron, alpha, state).is_ok_and(is_gentle) {
            Chart::Logarithmic
        } else {
            Chart::Linear
        }
    }

    /// Integrates in one chart towards `end`, and says why if it does not get there.
    fn leg(
        &mut self,
        perceptron: &Perceptron,
        chart: Chart,
        end: f64,
        alphas: &[f64],
        limits: Limits,
        max_steps: usize,
    ) -> Option<Stop<Obstacle>> {
        let absolute = match chart {
            Chart::Linear => self.launch_resolution(perceptron, end),
            _ => 1e-12,
        };
        let slope = |alpha, y: &[f64], slope: &mut [f64]| {
            let known = || chart.state(perceptron, y).knowledge(perceptron, alpha);
            if chart == Chart::Logarithmic && !self.switches.allow(known) {
                return Err(Obstacle::Switch);
            }
            chart.slope(perceptron, alpha, y, slope)?;
            match chart {
                Chart::Logarithmic if loses_overlap(perceptron, y[0], slope[0]) => {
                    Err(Obstacle::LostOverlap)
                }
                Chart::Logarithmic | Chart::Tied if y[0] > limits.tilt => Err(Obstacle::Arrived),
                Chart::Logarithmic if lacks_digits(perceptron, alpha, y, limits.round_off) => {
                    Err(Obstacle::RoundOff)
                }
                _ => Ok(()),
            }
        };
        let options = Options { relative: limits.tolerance, absolute, breakpoints: &[], max_steps };
        let wanted = &alphas[self.states.len()..alphas.partition_point(|&alpha| alpha <= end)];
        let times = [wanted, &[end]].concat();
        let start = chart.coordinates(perceptron, self.state);
        let ode::Solution { states, stop } =
            ode::integrate(slope, self.alpha, &start, &times, &options);
        self.states.extend(states.iter().take(wanted.len()).map(|y| chart.state(perceptron, y)));
        let (alpha, y) = match &stop {
            Some(stop) => (stop.time, &stop.state),
            None => (end, &states[wanted.len()]),
        };
        (self.alpha, self.state) = (alpha, chart.state(perceptron, y));
        stop
    }

    /// An absolute tolerance for R and W, far below the W that builds up by `end`.
    fn launch_resolution(&self, perceptron: &Perceptron, end: f64) -> f64 {
        let known = self.state.knowledge(perceptron, just_before(end));
        let growth = Rates::at(perceptron, known).map_or(0.0, |rates| rates.of_overlaps()[1]);
        if growth > 1e-250 { 1e-16 * growth.min(1.0) } else { 1e-20 }
    }
}

/// Whether the oracle rule is about to reach ρ = 0, where its ln Q is singular.
pub(super) fn loses_overlap(perceptron: &Perceptron, tilt: f64, slope: f64) -> bool {
    perceptron.is_oracle() && (tilt <= 0.0 || (tilt < 1e-3 && slope < 0.0))
}

/// Whether the self-estimated rule keeps √Q = ρ for ever (Riegler 1997, section 2.5.1).
///
/// With weight noise or queries nothing restores that identity, so it is imposed, not integrated.
fn keeps_length_at_overlap(perceptron: &Perceptron, state: State) -> bool {
    let known = state.knowledge(perceptron, 0.0);
    let gap = (known.one_minus_q - known.one_minus_rho_squared).abs();
    let Some(rule) = perceptron.optimal_rule() else { return false };
    perceptron.estimates_overlap()
        && rule.flip_probability == Assumed::Given(perceptron.flip_probability.clone())
        && rule.weight_overlap == Assumed::Given(perceptron.weight_overlap.clone())
        && perceptron.drift == perceptron.weight_decay
        && (0.0..f64::INFINITY).contains(&state.tilt)
        && gap <= 1e-14 * known.one_minus_q
}
