//! The optimal rule, φ = Lȳ − x: dR/dα = L⟨ȳȳᵀ⟩ − R and dQ/dα = L⟨ȳȳᵀ⟩Lᵀ − Q.

use ndarray::Array2;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::optimal::OptimalLearner;
use orderpar_model::two_layer::{Teacher, TwoLayer};

use super::estimate::mean_square;
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};

pub struct Optimal {
    rule: OptimalLearner,
    teacher: Teacher,
    resolution: Resolution,
}

impl Optimal {
    pub fn new(net: &TwoLayer, resolution: Resolution) -> Self {
        Self { rule: OptimalLearner::new(&net.teacher), teacher: net.teacher.clone(), resolution }
    }

    pub fn drift(&self, basis: &Basis, state: &State, rates: &Rates) -> Result<State, Refusal> {
        let (student, noise) = (basis.order_parameters(state), rates.noise.std);
        let step =
            self.rule.at(&student, noise, &rates.gain).map_err(|error| Refusal(error.reason()))?;
        let known: Array2<f64> =
            &self.teacher.t - step.prior_factor().dot(&step.prior_factor().t());
        let target = step.gain().dot(&mean_square(&self.teacher, &known, noise, self.resolution));
        let growth = target.dot(&step.gain().t()) - student.q;
        let inside = basis.components(target - student.r);
        let outside = growth - plus_transpose(&inside.dot(&state.inside.t()));
        Ok(state.first_layer_drift(inside, outside))
    }
}
