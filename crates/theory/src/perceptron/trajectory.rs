//! Follows the equations of motion, in whichever chart is regular where the student is.

use orderpar_model::perceptron::{Assumed, Perceptron};

use super::fields::AverageError;
use super::motion::{Chart, Velocities, velocity};
use super::obstacle::Obstacle;
use super::position::{Position, first_modulation};
use super::round_off::{lacks_digits, reads_state, round_off};
use super::switches::Switches;
use super::timeline::{just_after, just_before, piece_ends};
use crate::ode::{Cause, Options, Stop};
use crate::{TheoryError, ode};

/// Up to here, power laws stay clear of underflow.
const LAST_ALPHA: f64 = 1e30;
/// A logarithmic coordinate that moves faster than this is as good as infinite.
const STEEP: f64 = 1e8;
/// The α spent in the linear chart before the logarithmic one is tried again.
const LAUNCH: f64 = 0.01;
/// Steps in one leg, after which the tolerance and the progress are reviewed.
const LEG_STEPS: usize = 2000;
/// The most steps in a leg, for a rule that may amplify round-off.
const SHORT_LEG_STEPS: usize = 48;
/// Steps in all the legs that end short of their goal.
const MOST_STEPS: usize = 60_000;
/// A leg that adds less than this share to the way through its piece is stuck.
const LEAST_HEADWAY: f64 = 1e-6;
/// Q ∝ α^p with a p above this is no power law of any rule.
const EXPLOSIVE: f64 = 1e4;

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
    pub states: Vec<Position>,
    pub stop: Option<Stop<Obstacle>>,
    /// The last α reached, and the state there.
    pub alpha: f64,
    pub state: Position,
    /// Whether √Q = ρ is imposed from here on.
    pub tied: bool,
    switches: Switches,
    /// In the legs that ran out of steps.
    steps_spent: usize,
}

/// A stretch of the curve in one chart.
#[derive(Clone, Copy)]
struct Leg {
    chart: Chart,
    /// Of the smooth piece that it lies in.
    piece_start: f64,
    start: f64,
    end: f64,
    max_steps: usize,
}

impl Trajectory {
    /// Goes from `state` at `alpha` through `alphas`, none of which is earlier.
    pub fn follow(
        perceptron: &Perceptron,
        (alpha, state): (f64, Position),
        alphas: &[f64],
        mut limits: Limits,
    ) -> Result<Self, TheoryError> {
        let states = vec![state; alphas.partition_point(|&wanted| wanted <= alpha)];
        let tied = keeps_length_at_overlap(perceptron, state);
        let mut path = Self {
            states,
            stop: None,
            alpha,
            state,
            tied,
            switches: Switches::new(perceptron),
            steps_spent: 0,
        };
        let last = alphas.last().copied().unwrap_or(alpha);
        for piece_end in piece_ends(perceptron, alpha, last.min(LAST_ALPHA)) {
            let piece_start = path.alpha;
            while path.alpha < piece_end {
                let leg = path.plan_leg(perceptron, piece_start, piece_end);
                let Some(stop) = path.travel(perceptron, leg, alphas, limits) else { continue };
                if !path.recover(perceptron, &stop.cause, leg, &mut limits)? {
                    return Ok(Self { stop: Some(path.diagnose(perceptron, stop)), ..path });
                }
            }
        }
        let cause = Cause::Refused(Obstacle::TooLate);
        let stop = Stop { time: path.alpha, state: Vec::new(), cause };
        Ok(Self { stop: (path.states.len() < alphas.len()).then_some(stop), ..path })
    }

    fn plan_leg(&mut self, perceptron: &Perceptron, piece_start: f64, piece_end: f64) -> Leg {
        let (start, chart) = (self.alpha, self.choose_chart(perceptron));
        let (end, max_steps) = match chart {
            // Each leg doubles, so that a stationary student needs few legs.
            Chart::Linear => (
                (start + LAUNCH.max(start - piece_start).max(1e-9 * start)).min(piece_end),
                LEG_STEPS,
            ),
            _ if reads_state(perceptron) => (piece_end, SHORT_LEG_STEPS),
            _ => (piece_end, LEG_STEPS),
        };
        Leg { chart, piece_start, start, end, max_steps }
    }

    /// Prepares another leg after one that ended early, and says whether that can help.
    fn recover(
        &mut self,
        perceptron: &Perceptron,
        cause: &Cause<Obstacle>,
        leg: Leg,
        limits: &mut Limits,
    ) -> Result<bool, TheoryError> {
        match *cause {
            Cause::Refused(Obstacle::Average(AverageError::Modulation(error))) => {
                return Err(error.into());
            }
            Cause::Refused(Obstacle::LostOverlap) => self.tied = true,
            Cause::Refused(Obstacle::Switch) => self.switches.cross(),
            Cause::TooManySteps => return Ok(self.loosen(perceptron, leg, limits)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A rule that amplifies round-off cannot be followed more closely than that. Says whether the
    /// leg made headway, or will with the wider tolerance.
    fn loosen(&mut self, perceptron: &Perceptron, leg: Leg, limits: &mut Limits) -> bool {
        let noise = round_off(perceptron, self.alpha, self.state);
        let advances = self.alpha - leg.start > LEAST_HEADWAY * (leg.start - leg.piece_start);
        let has_hope = advances || noise > limits.tolerance;
        limits.tolerance = limits.tolerance.max(0.1 * noise);
        self.steps_spent += leg.max_steps;
        has_hope && self.steps_spent < MOST_STEPS
    }

    /// An integrator that gives up while Q explodes has met a pole, which is what the user should hear.
    fn diagnose(&self, perceptron: &Perceptron, stop: Stop<Obstacle>) -> Stop<Obstacle> {
        let growth = velocity(perceptron, self.alpha, self.state).map_or(0.0, |slope| slope[1]);
        let is_pole = !matches!(stop.cause, Cause::Refused(_)) && growth * self.alpha > EXPLOSIVE;
        if is_pole { Stop { cause: Cause::Refused(Obstacle::Diverges), ..stop } } else { stop }
    }

    fn choose_chart(&mut self, perceptron: &Perceptron) -> Chart {
        let (alpha, state) = (just_after(self.alpha), self.state);
        if perceptron.is_oracle() && !self.tied && state.tilt < 1e-5 {
            // From ρ ≤ 0 its steps are as long as J, and take it to ρ = 0 in no time.
            if first_modulation(perceptron, alpha) == Some(0.0) {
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

    /// Integrates along a leg, and says why if it does not get to the end.
    fn travel(
        &mut self,
        perceptron: &Perceptron,
        leg: Leg,
        alphas: &[f64],
        limits: Limits,
    ) -> Option<Stop<Obstacle>> {
        let Leg { chart, end, .. } = leg;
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
        let options = Options {
            relative: limits.tolerance,
            absolute,
            max_steps: leg.max_steps,
            ..Options::default()
        };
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
        let growth = Velocities::at(perceptron, known).map_or(0.0, |rates| rates.of_overlaps()[1]);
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
fn keeps_length_at_overlap(perceptron: &Perceptron, state: Position) -> bool {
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
