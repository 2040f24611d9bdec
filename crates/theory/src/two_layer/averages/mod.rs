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
#[cfg(test)]
mod tests;
mod wedge;

use ndarray::{Array2, s};
use orderpar_model::two_layer::gaussian::{Cubature, Resolution, erf_terms};
use orderpar_model::two_layer::{Activation, Output, TwoLayer};

pub use example::{Example, Examples};
pub use fields::Fields;
use linear::Linear;
pub use moments::Moments;
use relu::Relu;
use sigmoid::Sigmoid;
pub use sigmoid::absorb_slope;

use super::state::{Frame, State};

/// Averages of two units a and b.
#[derive(Debug, Clone, Copy, Default)]
struct Response {
    /// ⟨g′_a g_b⟩.
    slope_value: f64,
    /// ⟨g′_a g′_b⟩.
    slope_slope: f64,
    /// ⟨g″_a g_b⟩.
    curvature_value: f64,
}

/// What an activation must supply for a theory in closed form.
trait Units {
    fn response(&self, a: usize, b: usize) -> Response;

    /// ⟨g′_a g′_b Δ²⟩.
    fn squared_error(&mut self, a: usize, b: usize) -> f64;
}

/// The way to take the averages of one network.
pub struct Averages<'a> {
    net: &'a TwoLayer,
    frame: Frame,
    resolution: Resolution,
    /// Present where there is no closed form, or it is slower.
    examples: Option<Examples<'a>>,
}

impl<'a> Averages<'a> {
    pub fn new(net: &'a TwoLayer, resolution: Resolution) -> Self {
        let few = net.students() + net.teachers() <= Cubature::NESTED_FIELDS;
        let shifted_tanh = net.activation == Activation::Tanh && net.has_thresholds();
        let numerical = net.output != Output::Linear || (shifted_tanh && few);
        let examples = numerical.then(|| Examples::new(net, resolution));
        Self { net, frame: Frame::new(net), resolution, examples }
    }

    /// Whether the averages are analytic in the state, even a little beyond P ≥ 0.
    pub fn are_analytic(&self) -> bool {
        self.examples.is_none() && self.net.activation != Activation::Relu
    }

    /// Whether the resolution matters.
    pub fn use_a_grid(&self) -> bool {
        self.examples.is_some()
            || (self.net.activation == Activation::Relu && self.net.has_thresholds())
    }

    /// The relative size of the steps and kinks that the method leaves in the averages.
    pub fn roughness(&self) -> f64 {
        match (&self.examples, self.net.activation) {
            (Some(examples), _) => examples.roughness(),
            (None, Activation::Relu) if self.use_a_grid() => 1e-6,
            (None, Activation::Relu) => 1e-9,
            (None, _) => 0.0,
        }
    }

    /// About how many seconds [`Self::at`] takes for so many pairs.
    pub fn cost(&self, pairs: usize) -> f64 {
        if let Some(examples) = &self.examples {
            return examples.cost();
        }
        let (students, teachers) = (self.net.students() as f64, self.net.teachers() as f64);
        let (fields, terms) =
            (students + teachers, erf_terms(self.net.activation).len().max(1) as f64);
        let each = match (self.net.activation, self.net.has_thresholds()) {
            (Activation::Linear, _) => 0.0,
            (Activation::Relu, false) => 1e-7,
            (Activation::Relu, true) => 5e-5,
            (_, false) => 3e-9 * terms.powi(4),
            (_, true) => 1.5e-7 * terms.powi(4),
        };
        2e-6 + 5e-8 * students * fields * terms * terms
            + each * pairs as f64 * 0.5 * fields * fields
    }

    /// The moments at `state`, with ⟨δ_i δ_k⟩ for the given pairs.
    pub fn at(&self, state: &State, noise_variance: f64, pairs: &[(usize, usize)]) -> Moments {
        crate::interruption::heed();
        if let Some(examples) = &self.examples {
            return examples.moments(state, noise_variance);
        }
        let fields = Fields::new(self.net, &self.frame, state);
        let assemble =
            |units: &mut dyn Units| self.assemble(units, &fields, state, noise_variance, pairs);
        match self.net.activation {
            Activation::Linear => assemble(&mut Linear::new(&fields)),
            Activation::Relu => {
                assemble(&mut Relu::new(&fields, self.frame.vectors(state), self.resolution))
            }
            sigmoid => assemble(&mut Sigmoid::new(&fields, erf_terms(sigmoid))),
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
        units: &mut dyn Units,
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
                    moments.weight[i] += c * fields.product(self.net.activation, teachers + i, b);
                }
            }
        }
        let by_student = derivative.slice(s![.., teachers..]);
        moments.inside = derivative.slice(s![.., ..teachers]).dot(&self.frame.teacher)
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
