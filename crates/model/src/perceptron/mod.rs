//! A perceptron J that learns a teacher B of unit length.
//!
//! The label is τ = sign(ω B·ξ + √(1−ω²) z) with z a fresh normal, flipped with probability λ.
//! With the aligned field κ = τ J·ξ/√Q, one example gives J ← (1 − γ/N) J + g(κ) τ ξ/N. The teacher
//! drifts after that, and before anything is recorded.

mod modulation;
mod optimal;
mod two_noises;

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use orderpar_math::expression::Expression;

use crate::schedule::all_stops;
use crate::{Quantity, Schedule};
pub use modulation::{Knowledge, Modulation, NonFiniteModulation};
pub use optimal::{Assumed, OptimalRule, Overlap};
pub use two_noises::{ESTIMATE_CAP, FAR_SHARE, beliefs as both_beliefs};

/// The variables of a custom modulation, in the order in which it is evaluated.
pub const MODULATION_VARIABLES: [&str; 4] = ["kappa", "Q", "rho", "alpha"];

/// The ordinary values of κ, Q and ρ at which a custom rule's dependence on α is looked at.
pub const PROBED_STATES: [[f64; 3]; 3] = [[-0.7, 0.4, 0.6], [0.0, 0.4, 0.6], [0.7, 0.4, 0.6]];

/// The teacher, the start and the rule.
#[derive(Debug, Clone, PartialEq)]
pub struct Perceptron {
    /// λ, the output noise.
    pub flip_probability: Schedule,
    /// ω, the weight noise; one means none.
    pub weight_overlap: Schedule,
    /// δ: each example, B ← (1 − δ/N) B + √(1 − (1 − δ/N)²) e with e ⊥ B a random unit vector.
    pub drift: Schedule,
    /// The initial J·J.
    pub q: f64,
    /// The initial J·B.
    pub r: f64,
    /// What gives the modulation g.
    pub rule: PerceptronRule,
    /// γ.
    pub weight_decay: Schedule,
    /// Whether each input has its component along J removed, so that κ = 0.
    pub queries: bool,
}

/// A learning rule, which is a choice of g.
#[derive(Debug, Clone, PartialEq)]
pub enum PerceptronRule {
    /// g = η.
    Hebb(Schedule),
    /// g = η for κ ≤ 0, else 0.
    Rosenblatt(Schedule),
    /// g = −η √Q κ for κ < 0, else 0.
    AdaTron(Schedule),
    /// The g that raises ρ fastest.
    Optimal(OptimalRule),
    /// An expression in [`MODULATION_VARIABLES`].
    Custom(Expression),
}

impl Perceptron {
    /// The size of Q or R from which a run, or the theory, counts as diverged. The length of J is a
    /// mere scale under most rules, so only overflow is a failure.
    pub const DIVERGENCE_BOUND: f64 = 1e100;

    /// The rule's g at `state`.
    ///
    /// The oracle rule is odd in ρ and would learn −B from ρ < 0, so it is told no less than
    /// `least_rho`, which is 1/√N in a simulation and zero in the theory.
    #[inline]
    pub fn modulation(&self, state: &Knowledge, least_rho: f64) -> Modulation<'_> {
        match &self.rule {
            PerceptronRule::Hebb(eta) => Modulation::Constant(eta.at(state.alpha)),
            PerceptronRule::Rosenblatt(eta) => Modulation::OnError(eta.at(state.alpha)),
            PerceptronRule::AdaTron(eta) => {
                Modulation::Proportional(eta.at(state.alpha) * state.q.sqrt())
            }
            PerceptronRule::Optimal(rule) => rule.modulation(state, least_rho),
            PerceptronRule::Custom(expression) => {
                Modulation::Custom { expression, state: [state.q, state.rho, state.alpha] }
            }
        }
    }

    /// The user's g, if that is the rule.
    pub fn custom_rule(&self) -> Option<&Expression> {
        match &self.rule {
            PerceptronRule::Custom(modulation) => Some(modulation),
            _ => None,
        }
    }

    /// The optimal rule's settings, if that is the rule.
    pub fn optimal_rule(&self) -> Option<&OptimalRule> {
        match &self.rule {
            PerceptronRule::Optimal(rule) => Some(rule),
            _ => None,
        }
    }

    /// The optimal rule's settings, if it estimates a noise level from its disagreements.
    #[inline]
    pub fn adaptive_rule(&self) -> Option<&OptimalRule> {
        self.optimal_rule().filter(|rule| !rule.adaptive_quantities().is_empty())
    }

    /// Whether the rule estimates both noise levels.
    #[inline]
    pub fn estimates_both(&self) -> bool {
        self.optimal_rule().is_some_and(OptimalRule::estimates_both)
    }

    /// The running disagreement rate E before the first example.
    pub fn initial_disagreement(&self) -> f64 {
        self.optimal_rule().map_or(0.0, |rule| rule.estimator_start)
    }

    /// The rate at which E follows the disagreements, or zero for a rule that keeps no E.
    pub fn estimator_rate(&self, alpha: f64) -> f64 {
        self.adaptive_rule().map_or(0.0, |rule| rule.estimator_rate.at(alpha))
    }

    /// Whether the rule is the optimal one, told the true ρ.
    pub fn is_oracle(&self) -> bool {
        self.optimal_rule().is_some_and(|rule| rule.overlap == Overlap::Oracle)
    }

    /// Whether the rule takes √Q for ρ, which needs Q < 1.
    pub fn estimates_overlap(&self) -> bool {
        self.optimal_rule().is_some_and(|rule| rule.overlap == Overlap::SelfEstimated)
    }

    /// ε_g, ρ, Q and R; then, for an adaptive rule, E and the estimates made from it.
    pub fn recorded(&self) -> Vec<Quantity> {
        let mut quantities = vec![Quantity::EpsG, Quantity::Rho, Quantity::Q, Quantity::R];
        if let Some(rule) = self.adaptive_rule() {
            quantities.push(Quantity::Disagreement);
            quantities.extend(rule.adaptive_quantities());
        }
        quantities
    }

    /// Appends the values of [`Self::recorded`] to `row`.
    pub fn record(&self, state: &Knowledge, row: &mut Vec<f64>) {
        let eps_g = libm::atan2(state.one_minus_rho_squared.sqrt(), state.rho) * 0.5 * FRAC_2_PI;
        row.extend([eps_g, state.rho, state.q, state.rho * state.q.sqrt()]);
        if let Some(rule) = self.adaptive_rule() {
            let (flip_probability, weight_overlap) = rule.assumed_noise(state);
            row.push(state.disagreement);
            row.extend(rule.adaptive_quantities().iter().map(|estimate| match estimate {
                Quantity::AssumedFlipProbability => flip_probability,
                _ => weight_overlap,
            }));
        }
    }

    /// ε_p = λ + (1 − 2λ) arccos(ωρ)/π, the chance to differ from the noisy label of a random input.
    pub fn prediction_error(&self, eps_g: f64, alpha: f64) -> f64 {
        let (flip, overlap) = (self.flip_probability.at(alpha), self.weight_overlap.at(alpha));
        // Half angles keep the digits that arccos would lose near ωρ = 1.
        let sine = libm::sin(FRAC_PI_2 * eps_g);
        let half_angle = libm::asin((0.5 * (1.0 - overlap) + overlap * sine * sine).sqrt());
        flip + (1.0 - 2.0 * flip) * FRAC_2_PI * half_angle
    }

    /// The α in (0, `end`) where a schedule or a custom rule has a jump, a kink or a bump, in
    /// increasing order. Of those that move with the state, only an ordinary state's are here.
    pub fn breakpoints(&self, end: f64) -> Vec<f64> {
        let mut of_rule = Vec::new();
        if let Some(g) = self.custom_rule().filter(|g| g.uses(3)) {
            // The parts in α alone have theirs at every state, in whatever branch they stand.
            for part in g.parts_free_of(&[0, 1, 2]) {
                of_rule.extend(part.stops(&[0.0; 4], 3, end));
            }
            for [kappa, q, rho] in PROBED_STATES {
                of_rule.extend(g.stops(&[kappa, q, rho, 0.0], 3, end));
            }
        }
        all_stops(&self.schedules(), of_rule, end)
    }

    /// Every rate, decay and noise level, under the name it has as an observable.
    pub fn schedules(&self) -> Vec<(String, &Schedule)> {
        let mut schedules = vec![
            ("flip_probability", &self.flip_probability),
            ("weight_overlap", &self.weight_overlap),
            ("drift", &self.drift),
            ("weight_decay", &self.weight_decay),
        ];
        match &self.rule {
            PerceptronRule::Hebb(eta)
            | PerceptronRule::Rosenblatt(eta)
            | PerceptronRule::AdaTron(eta) => {
                schedules.push(("eta", eta));
            }
            PerceptronRule::Optimal(rule) => schedules.extend(rule.schedules()),
            PerceptronRule::Custom(_) => {}
        }
        schedules.into_iter().map(|(name, schedule)| (name.to_owned(), schedule)).collect()
    }

    /// The learning rate, the decay, the drift and the levels of noise.
    pub fn rates_mut(&mut self) -> impl Iterator<Item = &mut Schedule> {
        let eta = match &mut self.rule {
            PerceptronRule::Hebb(eta)
            | PerceptronRule::Rosenblatt(eta)
            | PerceptronRule::AdaTron(eta) => Some(eta),
            PerceptronRule::Optimal(_) | PerceptronRule::Custom(_) => None,
        };
        [
            &mut self.flip_probability,
            &mut self.weight_overlap,
            &mut self.drift,
            &mut self.weight_decay,
        ]
        .into_iter()
        .chain(eta)
    }
}
