//! Averages over one example, at fixed w and θ.
//!
//! Fields are numbered with the teachers first. With c = (−v, w) and a linear output, the error is
//! Δ = Σ c_a g(u_a), and student i is pushed by δ_i = ∂loss/∂x_i = w_i g′(u_i) (Δ − noise).

mod example;
mod fields;
mod lanes;
mod linear;
mod moments;
mod plane;
mod relu;
mod sigmoid;
mod smooth;
mod sums;
#[cfg(test)]
mod tests;
mod wedge;

use ndarray::{Array2, s};
use orderpar_model::two_layer::gaussian::{Cubature, Resolution};
use orderpar_model::two_layer::{ClosedForm, GeneralizationError, TwoLayer};

use super::state::{Basis, State};
pub use example::{Example, Examples};
pub use fields::Fields;
use linear::Linear;
pub use moments::Moments;
use relu::Relu;
use sigmoid::Sigmoid;
pub use sigmoid::absorb_slope;
use smooth::Smooth;
use sums::UnitAverages;

/// The way to take the averages of one network.
pub struct Averages<'a> {
    pub net: &'a TwoLayer,
    pub basis: Basis,
    resolution: Resolution,
    method: Method<'a>,
    error: GeneralizationError,
}

enum Method<'a> {
    /// A sum over examples, which serves for anything.
    General(Examples<'a>),
    /// These two override it where the loss is quadratic in Σ w g.
    Closed(ClosedForm),
    Smooth,
}

impl<'a> Averages<'a> {
    pub fn new(net: &'a TwoLayer, resolution: Resolution) -> Self {
        let is_sum = net.output.is_linear() && net.training.loss.is_quadratic();
        // With thresholds, a long sum of error functions is slower than a nested rule.
        let is_slower = net.unit.erf_terms().len() > 1
            && net.has_thresholds()
            && net.students() + net.teachers() <= Cubature::NESTED_FIELDS;
        let method = match net.unit.closed_form() {
            Some(form) if is_sum && !is_slower => Method::Closed(form),
            None if is_sum && net.unit.is_smooth() => Method::Smooth,
            _ => Method::General(Examples::new(net, resolution)),
        };
        let error = GeneralizationError::with_resolution(net, resolution);
        Self { net, basis: Basis::new(net), resolution, method, error }
    }

    /// ε_g with w and θ as they stand in `state`.
    pub fn eps_g(&self, state: &State) -> f64 {
        crate::interruption::heed();
        self.error.at(&self.basis.order_parameters(state))
    }

    /// Whether the averages are analytic in the state, even a little beyond P ≥ 0.
    pub fn are_analytic(&self) -> bool {
        matches!(self.method, Method::Closed(ClosedForm::Identity | ClosedForm::ErfSum(_)))
    }

    /// Whether the resolution matters.
    pub fn use_a_grid(&self) -> bool {
        match self.method {
            Method::General(_) | Method::Smooth => true,
            Method::Closed(form) => form == ClosedForm::Rectifier && self.net.has_thresholds(),
        }
    }

    /// The relative size of the steps and kinks that the method leaves in the averages.
    pub fn roughness(&self) -> f64 {
        match &self.method {
            Method::General(examples) => examples.roughness(),
            Method::Smooth => 1e-8,
            Method::Closed(ClosedForm::Rectifier) if self.use_a_grid() => 1e-6,
            Method::Closed(ClosedForm::Rectifier) => 1e-9,
            Method::Closed(_) => 0.0,
        }
    }

    /// About how many seconds [`Self::at`] takes for so many pairs.
    pub fn cost(&self, pairs: usize) -> f64 {
        let (students, teachers) = (self.net.students() as f64, self.net.teachers() as f64);
        let (fields, terms) = (students + teachers, self.net.unit.erf_terms().len().max(1) as f64);
        // For one average of four fields.
        let each = match (&self.method, self.net.has_thresholds()) {
            (Method::General(examples), _) => return examples.cost(),
            (Method::Smooth, _) => {
                // A unit's pair with itself needs only a line.
                let planes = (pairs as f64 - students).max(0.1 * pairs as f64);
                return fields * (1e-4 * students + 5e-4 * planes);
            }
            (Method::Closed(ClosedForm::Identity), _) => 0.0,
            (Method::Closed(ClosedForm::Rectifier), false) => 1e-7,
            (Method::Closed(ClosedForm::Rectifier), true) => 5e-5,
            (Method::Closed(ClosedForm::ErfSum(_)), false) => 3e-9 * terms.powi(4),
            (Method::Closed(ClosedForm::ErfSum(_)), true) => 1.5e-7 * terms.powi(4),
        };
        2e-6 + 5e-8 * students * fields * terms * terms
            + each * pairs as f64 * 0.5 * fields * fields
    }

    /// The moments at `state`, with ⟨δ_i δ_k⟩ for the given pairs.
    pub fn at(&self, state: &State, noise_variance: f64, pairs: &[(usize, usize)]) -> Moments {
        crate::interruption::heed();
        let fields = Fields::new(self.net, &self.basis, state);
        let assemble = |units: &mut dyn UnitAverages| {
            self.assemble(units, &fields, state, noise_variance, pairs)
        };
        let vectors = || self.basis.vectors(state);
        match &self.method {
            Method::General(examples) => examples.moments(state, noise_variance),
            Method::Smooth => {
                assemble(&mut Smooth::new(self.net.unit, &fields, vectors(), self.resolution))
            }
            Method::Closed(ClosedForm::Identity) => assemble(&mut Linear::new(&fields)),
            Method::Closed(ClosedForm::Rectifier) => {
                assemble(&mut Relu::new(&fields, vectors(), self.resolution))
            }
            Method::Closed(ClosedForm::ErfSum(terms)) => {
                assemble(&mut Sigmoid::new(&fields, terms))
            }
        }
    }

    /// The moments with all of ⟨δ δᵀ⟩.
    pub fn all_at(&self, state: &State, noise_variance: f64) -> Moments {
        let units = self.net.students();
        let pairs: Vec<_> = (0..units).flat_map(|i| (i..units).map(move |k| (i, k))).collect();
        let mut moments = self.at(state, noise_variance, &pairs);
        pairs.iter().for_each(|&(i, k)| moments.square[[k, i]] = moments.square[[i, k]]);
        moments
    }

    /// By Stein's lemma, ⟨δ_i φ⟩ = Σ_b ⟨∂δ_i/∂u_b⟩ Cov(u_b, φ) for each Gaussian φ.
    fn assemble(
        &self,
        units: &mut dyn UnitAverages,
        fields: &Fields,
        state: &State,
        noise_variance: f64,
        pairs: &[(usize, usize)],
    ) -> Moments {
        let (students, teachers) = (self.net.students(), self.net.teachers());
        let mut moments = Moments::zeros(students, teachers);
        let mut derivative = Array2::<f64>::zeros((students, fields.len()));
        let mut slopes = derivative.clone();
        let weights_learn = !self.net.training.second_layer.rates().is_empty();
        for (i, &w) in state.w.iter().enumerate() {
            for (b, &c) in fields.weights.iter().enumerate() {
                let response = units.response(teachers + i, b);
                slopes[[i, b]] = response.slope_slope;
                derivative[[i, b]] += w * c * response.slope_slope;
                derivative[[i, teachers + i]] += w * c * response.curvature_value;
                moments.threshold[i] += w * c * response.slope_value;
                if weights_learn {
                    moments.weight[i] += c * fields.product(self.net.unit, teachers + i, b);
                }
            }
        }
        let by_student = derivative.slice(s![.., teachers..]);
        moments.inside = derivative.slice(s![.., ..teachers]).dot(&self.basis.teacher)
            + by_student.dot(&state.inside.slice(s![..students, ..]));
        moments.outside = by_student.dot(&state.outside.slice(s![..students, ..]));
        for &(i, k) in pairs {
            crate::interruption::heed();
            let error = units.squared_error(teachers + i, teachers + k);
            moments.square[[i, k]] =
                state.w[i] * state.w[k] * (error + noise_variance * slopes[[i, teachers + k]]);
        }
        moments
    }
}
