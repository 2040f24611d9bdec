//! The drift of the first layer under each optimiser.
//!
//! A new one takes one file here and one arm in each `match`.

pub mod adam;
pub mod average;
mod estimate;
mod gradient;
mod histories;
mod mean_step;
mod momentum;
mod natural;
mod optimal;
mod pushes;

use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Fisher, Optimiser, TwoLayer};

use super::averages::{Averages, Moments};
use super::rates::Rates;
use super::refusal::Refusal;
use super::state::State;
pub use estimate::{mean_square, roughness as estimate_roughness};
pub use gradient::{Pace, Step, outside_terms, weights_of_moments};
pub use histories::Histories;
use optimal::Optimal;
pub use pushes::{Pushes, outer};

/// An optimiser with what it has prepared.
pub enum Motion {
    Gradient,
    Natural { ridge: f64 },
    Momentum { momentum: f64, fisher: Fisher },
    Optimal(Box<Optimal>),
}

impl Motion {
    pub fn new(net: &TwoLayer, resolution: Resolution) -> Self {
        match net.training.optimiser {
            Optimiser::Backprop | Optimiser::Momentum { .. } | Optimiser::Adam { .. } => {
                Self::Gradient
            }
            Optimiser::NaturalGradient { ridge } => Self::Natural { ridge },
            Optimiser::MatrixMomentum { momentum, fisher } => Self::Momentum { momentum, fisher },
            Optimiser::Optimal => Self::Optimal(Box::new(Optimal::new(net, resolution))),
        }
    }

    pub fn uses_a_grid(&self) -> bool {
        matches!(self, Self::Optimal(_))
    }

    /// The drift of `state`. `moments` gives the averages of the rule, over any fast variables too.
    pub fn drift(
        &self,
        averages: &Averages,
        state: &State,
        (rates, pace): (&Rates, Pace),
        moments: impl FnOnce() -> Result<Vec<Moments>, Refusal>,
    ) -> Result<State, Refusal> {
        Ok(match *self {
            Self::Gradient => {
                gradient::drift(&averages.net.training, state, &moments()?, rates, pace)
            }
            Self::Natural { ridge } => {
                natural::mean_step(averages, state, rates, ridge)?.drift(state, pace.time)
            }
            Self::Momentum { momentum, fisher } => {
                momentum::mean_step(averages, state, rates, momentum, fisher)
                    .drift(state, pace.time)
            }
            Self::Optimal(ref rule) => rule.drift(&averages.basis, state, rates)?,
        })
    }
}
