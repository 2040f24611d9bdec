//! Variables whose step is of order one.
//!
//! Such a variable reaches its stationary law while Q and R stand still, and is independent of the
//! example that comes next. So the drift is that of a slow network, averaged over this law.

mod centre;
mod polynomials;
mod threshold;
mod weights;

use orderpar_math::lanes::Response;
use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::Resolution;

use super::averages::Averages;
use super::rates::Rates;
use super::refusal::Refusal;
use super::state::{Law, State};
use centre::Centre;
use threshold::ThresholdGrid;
use weights::WeightMoments;

pub struct Fast<'a> {
    centre: Centre<'a>,
    spread: Spread<'a>,
}

/// How the law around the minimum of ε_g is found.
enum Spread<'a> {
    None,
    Weights(WeightMoments<'a>),
    Threshold(ThresholdGrid<'a>),
}

impl<'a> Fast<'a> {
    /// `None` for a network without fast variables.
    pub fn new(net: &'a TwoLayer, mode: FastVariables, resolution: Resolution) -> Option<Self> {
        let spread = match mode {
            _ if !net.has_fast_variables() => return None,
            FastVariables::AtMinimum => Spread::None,
            FastVariables::Exact if net.training.second_layer.is_fast() => {
                Spread::Weights(WeightMoments::new(net, resolution))
            }
            FastVariables::Exact => Spread::Threshold(ThresholdGrid::new(net, resolution)),
        };
        Some(Self { centre: Centre::new(net), spread })
    }

    pub fn uses_a_grid(&self) -> bool {
        !matches!(self.spread, Spread::None)
    }

    /// The relative size of the steps and kinks that the method leaves in the drift.
    pub fn roughness(&self) -> f64 {
        match &self.spread {
            Spread::None => 0.0,
            Spread::Weights(weights) => weights.roughness(),
            Spread::Threshold(_) => 1e-6,
        }
    }

    /// The stationary law at the slow variables of `state`.
    pub fn law(&self, averages: &Averages, state: &State, rates: &Rates) -> Result<Law, Refusal> {
        let training = &averages.net.training;
        let layers =
            [(&training.second_layer, &rates.eta_w), (&training.thresholds, &rates.eta_theta)];
        if layers.iter().any(|(layer, rates)| layer.is_fast() && rates.contains(&0.0)) {
            return Err(Refusal("a fast variable has no stationary law while its rate is zero"));
        }
        let centre = self.centre.solve(averages, state)?;
        match &self.spread {
            Spread::None => Ok(vec![(1.0, centre)]),
            Spread::Weights(weights) => weights.law(averages, &centre, rates),
            Spread::Threshold(grid) => grid.law(averages, &centre, rates),
        }
    }
}

/// About how many examples the slowest fast variable takes to relax from the start, or zero if there is
/// none. The theory takes that to be nothing beside N.
pub fn relaxation_examples(net: &TwoLayer) -> f64 {
    let (student, training) = (&net.student, &net.training);
    let of_unit = |unit: usize| {
        let (theta, spread) = (student.theta[unit], student.q[[unit, unit]].sqrt());
        let mean_square = |part: fn(Response<f64>) -> f64| {
            0.5 * [-spread, spread]
                .map(|x| part(net.unit.respond(theta + x)).powi(2))
                .iter()
                .sum::<f64>()
        };
        // Each relaxes at its rate times the curvature of the loss in it.
        let curvatures = [
            (&training.second_layer, mean_square(|it| it.value)),
            (&training.thresholds, student.w[unit].powi(2) * mean_square(|it| it.slope)),
        ];
        let fast = curvatures.into_iter().filter(|(layer, _)| layer.is_fast());
        fast.map(|(layer, curvature)| (layer.rates()[unit].at(0.0) * curvature).recip())
            .fold(0.0, f64::max)
    };
    (0..net.students()).filter(|_| net.has_fast_variables()).map(of_unit).fold(0.0, f64::max)
}
