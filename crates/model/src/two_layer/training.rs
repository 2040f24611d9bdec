//! How a two-layer student learns.

use super::{Loss, Optimiser};
use crate::Schedule;

/// The loss, the optimiser and its rates.
#[derive(Debug, Clone, PartialEq)]
pub struct Training {
    /// η_i, one for each student unit.
    pub eta: Vec<Schedule>,
    /// How w learns.
    pub second_layer: Plasticity,
    /// How θ learns.
    pub thresholds: Plasticity,
    /// γ, on the first layer only and not scaled by η.
    pub weight_decay: Schedule,
    /// The like for a slow w.
    pub weight_decay_w: Schedule,
    /// How the first layer steps.
    pub optimiser: Optimiser,
    /// L of the optimal rule, by rows. If it is empty, that rule takes the L that lowers ε_g fastest.
    pub gain: Vec<Schedule>,
    /// What is descended.
    pub loss: Loss,
    /// What stands in for w in the steps of J and θ.
    pub feedback: Option<Vec<f64>>,
    /// b: so many examples see the same weights and rates, and their steps add.
    pub batch: u64,
    /// The N that the theory of batches is for, since it depends on b/N. Zero without batches, and under Adam.
    pub batch_dimension: usize,
    /// What is done to J after each step.
    pub constraint: Constraint,
    /// How much the theory keeps of the term of second order in the rates.
    pub eta_squared: EtaSquared,
}

/// The part of ⟨δ δᵀ⟩ that the theory keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EtaSquared {
    /// All of it, which costs K⁴.
    Full,
    /// What the noise on the labels adds to it.
    Noise,
    /// Nothing, which leaves the gradient's flow.
    None,
}

/// What is done to each vector J_i after a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Constraint {
    /// Nothing.
    None,
    /// It is rescaled to the length that it started with.
    Sphere,
}

impl Training {
    /// Whether each example makes a step of its own, and nothing follows that step.
    pub fn steps_freely(&self) -> bool {
        self.batch == 1 && self.constraint == Constraint::None
    }

    /// The learning rates and the decay.
    pub fn rates_mut(&mut self) -> impl Iterator<Item = &mut Schedule> {
        let of_layers =
            [&mut self.second_layer, &mut self.thresholds].into_iter().flat_map(|it| match it {
                Plasticity::Fixed => &mut [],
                Plasticity::Slow(rates) | Plasticity::Fast(rates) => &mut rates[..],
            });
        self.eta
            .iter_mut()
            .chain(of_layers)
            .chain([&mut self.weight_decay, &mut self.weight_decay_w])
    }

    /// Whether either layer decays.
    pub fn decays(&self) -> bool {
        !(self.weight_decay.is_zero() && self.weight_decay_w.is_zero())
    }

    /// [`Self::gain`] at `alpha`.
    pub fn gain_at(&self, alpha: f64) -> Vec<f64> {
        self.gain.iter().map(|entry| entry.at(alpha)).collect()
    }
}

/// How a parameter of order one learns. The rates are one for each student unit.
#[derive(Debug, Clone, PartialEq)]
pub enum Plasticity {
    /// It keeps its initial value.
    Fixed,
    /// The step is the rate over N.
    Slow(Vec<Schedule>),
    /// The step is the rate itself.
    Fast(Vec<Schedule>),
}

impl Plasticity {
    /// The rate of each unit, or none when the parameter is fixed.
    pub fn rates(&self) -> &[Schedule] {
        match self {
            Self::Fixed => &[],
            Self::Slow(rates) | Self::Fast(rates) => rates,
        }
    }

    /// Whether the step is of order one.
    pub fn is_fast(&self) -> bool {
        matches!(self, Self::Fast(_))
    }
}
