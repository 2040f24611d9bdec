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
    /// How the first layer steps.
    pub optimiser: Optimiser,
    /// What is descended.
    pub loss: Loss,
}

/// How a parameter of order one learns. The rates are one for each student unit.
#[derive(Debug, Clone, PartialEq)]
pub enum Plasticity {
    /// It keeps its initial value.
    Fixed,
    /// Its step is the rate over N.
    Slow(Vec<Schedule>),
    /// Its step is the rate itself.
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
