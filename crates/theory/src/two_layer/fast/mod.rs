//! Variables whose step is of order one.
//!
//! Such a variable reaches its stationary law while Q and R stand still, and is independent of the
//! example that comes next. So the drift is that of a slow network, averaged over this law.

mod mean_field;
mod polynomials;
mod threshold;
mod weights;

use orderpar_model::FastVariables;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Activation, Output, TwoLayer};

use mean_field::MeanField;
use threshold::ThresholdGrid;
use weights::WeightMoments;

use super::equations::{Equations, Refusal};
use super::rates::Rates;
use super::state::State;
use crate::TheoryError;

/// States that differ in their fast variables, with shares that sum to one and may be negative.
pub type Law = Vec<(f64, State)>;

pub struct Fast<'a> {
    mean_field: MeanField<'a>,
    spread: Spread<'a>,
}

/// How the law around the mean-field value is found.
enum Spread<'a> {
    None,
    Weights(WeightMoments<'a>),
    Threshold(ThresholdGrid<'a>),
}

impl<'a> Fast<'a> {
    /// `None` for a network without fast variables.
    pub fn new(
        net: &'a TwoLayer,
        mode: FastVariables,
        resolution: Resolution,
    ) -> Result<Option<Self>, TheoryError> {
        if !net.has_fast_variables() {
            return Ok(None);
        }
        let unavailable = |what: &str| {
            TheoryError::unavailable(format!(
                "there is no exact theory for {what}; \
                 `theory.fast_variables = \"mean-field\"` gives an approximation"
            ))
        };
        let (weights, thresholds) = (&net.training.second_layer, &net.training.thresholds);
        let spread = match (mode, weights.is_fast(), thresholds.is_fast()) {
            (FastVariables::MeanField, ..) => Spread::None,
            (_, true, true) => return unavailable("a fast second layer with fast thresholds"),
            (_, true, _) if net.output != Output::Linear => {
                return unavailable("a fast second layer under a nonlinear output");
            }
            (_, true, _) if net.students() > 3 || net.teachers() > 4 => {
                return unavailable("a fast second layer beyond 3 student or 4 teacher units");
            }
            (_, true, _) => Spread::Weights(WeightMoments::new(net, resolution)),
            _ if net.activation == Activation::Relu => {
                return unavailable("a fast threshold on a ReLU unit");
            }
            _ if net.students() > 1 || net.teachers() > 2 => {
                return unavailable("fast thresholds beyond 1 student or 2 teacher units");
            }
            _ => Spread::Threshold(ThresholdGrid::new(net, resolution)),
        };
        Ok(Some(Self { mean_field: MeanField::new(net), spread }))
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

    /// About how many seconds a drift takes, given those for all averages and for a gradient.
    pub fn cost(&self, averages: f64, gradient: f64) -> f64 {
        self.mean_field.cost(gradient)
            + match &self.spread {
                Spread::None => averages,
                Spread::Weights(weights) => weights.cost(averages),
                Spread::Threshold(grid) => grid.cost(averages),
            }
    }

    /// The stationary law at the slow variables of `state`.
    pub fn law(&self, equations: &Equations, state: &State, rates: &Rates) -> Result<Law, Refusal> {
        let training = &equations.net.training;
        let layers =
            [(&training.second_layer, &rates.eta_w), (&training.thresholds, &rates.eta_theta)];
        if layers.iter().any(|(layer, rates)| layer.is_fast() && rates.contains(&0.0)) {
            return Err(Refusal("a fast variable has no stationary law while its rate is zero"));
        }
        let centre = self.mean_field.solve(equations, state)?;
        match &self.spread {
            Spread::None => Ok(vec![(1.0, centre)]),
            Spread::Weights(weights) => weights.law(equations, &centre, rates),
            Spread::Threshold(grid) => grid.law(equations, &centre, rates),
        }
    }
}
