//! Averages over one example, at fixed w and θ.
//!
//! Student i is pushed by δ_i = ∂loss/∂x_i. Fields are numbered with the teachers first. Under the
//! square loss and a linear output, δ_i = w_i g′(u_i) (Δ − noise) with Δ = Σ c_a g(u_a) and
//! c = (−v, w). A flipped label has −v for v, and the correlation loss has zero for w in c.

mod example;
mod fields;
mod lanes;
mod moments;
mod orthants;
mod plane;
mod relu;
mod reverse;
mod sigmoid;
mod smooth;
mod sums;
#[cfg(test)]
mod tests;
mod wedge;

use ndarray::{Array2, s};

use orderpar_math::work;
use orderpar_model::two_layer::gaussian::{Cubature, Resolution};
use orderpar_model::two_layer::typed::{TypedCubature, Wanted};
use orderpar_model::two_layer::{
    ClosedForm, EtaSquared, GeneralizationError, NoiseLevels, NonFinite, TwoLayer, Unit,
};

use super::linalg::{entries, from_upper};
use super::state::{Basis, State};
pub use example::{Example, Examples};
pub use fields::Fields;
pub use lanes::{LANES, asin};
pub use moments::Moments;
use relu::Relu;
use sigmoid::Sigmoid;
pub use sigmoid::absorb_slope;
use smooth::{Smooth, exact_degree};
use sums::{LinearUnits, PairAverages, UnitAverages, kinked_response};

/// Up to so many units, plain loops multiply faster than ndarray.
const FEW_UNITS: usize = 32;

/// The way to take the averages of one white problem.
pub struct Averages {
    pub net: TwoLayer,
    pub basis: Basis,
    resolution: Resolution,
    method: Method,
    error: GeneralizationError,
}

enum Method {
    /// A sum over examples, which serves for anything.
    General(Examples),
    /// Closed forms and series override the sum where the loss is quadratic in Σ w g and Σ v g.
    Closed(ClosedForm),
    Smooth,
    /// This one overrides all but ⟨δ δᵀ⟩.
    Kinked(Examples),
    /// Its moments need the blocks and α, and come from `typed_moments`.
    Typed(TypedCubature),
}

impl Averages {
    pub fn new(net: &TwoLayer, resolution: Resolution) -> Self {
        let is_sum = net.has_linear_sums() && net.training.quadratic().is_some();
        // With thresholds, a long sum of error functions is slower than the method for any smooth unit.
        let is_slower = net.unit.erf_terms().len() > 1 && net.has_thresholds();
        let examples = || Examples::new(net, 1, resolution);
        let method = match net.common_unit().and_then(Unit::closed_form) {
            _ if let Some(rule) = &net.typed => {
                Method::Typed(TypedCubature::new(rule, Wanted::Drift, Some(resolution)))
            }
            Some(form) if is_sum && !is_slower => Method::Closed(form),
            _ if is_sum && net.unit.is_smooth() && net.teacher.unit.is_smooth() => Method::Smooth,
            None if is_sum => Method::Kinked(examples()),
            _ => Method::General(examples()),
        };
        let error = GeneralizationError::with_resolution(net, resolution);
        Self { net: net.clone(), basis: Basis::new(net), resolution, method, error }
    }

    /// The cubature for the drift of a typed model.
    pub fn typed(&self) -> Option<&TypedCubature> {
        if let Method::Typed(cubature) = &self.method { Some(cubature) } else { None }
    }

    /// ε_g with w and θ as they stand in `state`.
    pub fn eps_g(&self, state: &State) -> f64 {
        crate::interruption::heed();
        self.error.at(&self.basis.order_parameters(state))
    }

    /// The formula that is to blame, if the moments at `state` are not finite.
    pub fn fault(&self, state: &State, noise: NoiseLevels) -> Option<NonFinite> {
        Examples::new(&self.net, 1, Resolution::Fine).fault(state, noise)
    }

    /// Whether the averages are analytic in the state, even a little beyond P ≥ 0.
    pub fn are_analytic(&self) -> bool {
        matches!(self.method, Method::Closed(ClosedForm::Identity | ClosedForm::ErfSum(_)))
            && self.error.is_closed()
    }

    /// Whether each is a sum over pairs of units.
    pub fn are_by_pairs(&self) -> bool {
        matches!(self.method, Method::Closed(_) | Method::Smooth)
    }

    /// Whether the resolution matters.
    pub fn use_a_grid(&self) -> bool {
        self.roughness() > 1e-9 || !self.error.is_exact() || self.sums().any(|it| !it.is_exact())
    }

    /// The rules over all fields that it uses.
    fn sums(&self) -> impl Iterator<Item = &Cubature> {
        self.cubature().into_iter().chain(self.error.cubature())
    }

    /// That of the moments.
    fn cubature(&self) -> Option<&Cubature> {
        match &self.method {
            Method::General(examples) | Method::Kinked(examples) => Some(examples.cubature()),
            Method::Typed(typed) => Some(typed.cubature()),
            Method::Closed(_) | Method::Smooth => None,
        }
    }

    pub fn use_a_lattice(&self) -> bool {
        self.sums().any(Cubature::is_lattice)
    }

    /// Whether the error of the mean pushes breaks the symmetries between units.
    pub fn break_symmetries(&self) -> bool {
        !matches!(self.method, Method::Kinked(_))
            && self.cubature().is_some_and(Cubature::is_lattice)
    }

    /// The relative size of the steps and kinks that the method leaves in the moments.
    pub fn roughness(&self) -> f64 {
        match &self.method {
            Method::Smooth if exact_degree(&self.net).is_none() => 1e-8,
            Method::Closed(ClosedForm::Rectifier) if self.net.has_thresholds() => 1e-6,
            Method::Closed(ClosedForm::Rectifier) => 1e-9,
            _ => self.cubature().map_or(0.0, Cubature::roughness),
        }
    }

    /// The larger of the roughness in the moments and that in ε_g.
    pub fn greatest_roughness(&self) -> f64 {
        self.sums().map(Cubature::roughness).fold(self.roughness(), f64::max)
    }

    /// The moments at `state`, with ⟨δ_i δ_k⟩ for the given pairs.
    pub fn at(&self, state: &State, noise: NoiseLevels, pairs: &[(usize, usize)]) -> Moments {
        crate::interruption::heed();
        let of_examples = |examples: &Examples| {
            let mut moments = examples.moments(state, noise);
            match self.net.training.eta_squared {
                EtaSquared::Full => {}
                EtaSquared::Noise => {
                    moments.square -= &examples.moments(state, NoiseLevels::default()).square
                }
                EtaSquared::None => moments.square.fill(0.0),
            }
            moments
        };
        if let Method::General(examples) = &self.method {
            return of_examples(examples);
        }
        let pairs = if self.net.training.eta_squared == EtaSquared::None { &[] } else { pairs };
        let student = self.net.training.quadratic().map_or(0.0, |form| form.squares);
        let with_sign = |(chance, sign): (f64, f64)| {
            let fields = Fields::new(&self.net, &self.basis, state).weighted(sign, student);
            self.by_pairs(&fields, state, noise.std * noise.std, pairs).scaled(chance)
        };
        let mut moments = Moments::sum(noise.signs().map(with_sign));
        if let (Method::Kinked(examples), [_, ..]) = (&self.method, pairs) {
            moments.square = of_examples(examples).square;
        }
        moments
    }

    /// The moments with all of ⟨δ δᵀ⟩.
    pub fn all_at(&self, state: &State, noise: NoiseLevels) -> Moments {
        let units = self.net.students();
        let pairs: Vec<_> = (0..units).flat_map(|i| (i..units).map(move |k| (i, k))).collect();
        let mut moments = self.at(state, noise, &pairs);
        moments.square = from_upper(&moments.square);
        moments
    }

    fn by_pairs(
        &self,
        fields: &Fields,
        state: &State,
        noise_variance: f64,
        pairs: &[(usize, usize)],
    ) -> Moments {
        let is_full = self.net.training.eta_squared == EtaSquared::Full;
        let complete = |units: &dyn UnitAverages| {
            let (teachers, back) =
                (self.net.teachers(), self.net.training.backward_weights(&state.w));
            let (mut moments, slopes) = self.means(&|a, b| units.response(a, b), fields, state);
            let errors = match is_full {
                true => units.squared_errors(&Vec::from_iter(
                    pairs.iter().map(|(i, k)| [teachers + i, teachers + k]),
                )),
                false => vec![0.0; pairs.len()],
            };
            for (&(i, k), error) in pairs.iter().zip(errors) {
                moments.square[[i, k]] =
                    back[i] * back[k] * (error + noise_variance * slopes[[i, teachers + k]]);
            }
            moments
        };
        // Only the squared error needs the vectors, which cost K³.
        let (vectors, resolution) = (
            || if is_full { self.basis.vectors(state) } else { Array2::zeros((0, 1)) },
            self.resolution,
        );
        match &self.method {
            Method::General(_) | Method::Kinked(_) | Method::Typed(_) => {
                self.means(&|a, b| kinked_response(fields, a, b, resolution), fields, state).0
            }
            Method::Smooth => complete(&Smooth::new(&self.net, fields, vectors(), resolution)),
            Method::Closed(ClosedForm::Identity) => complete(&LinearUnits::new(fields)),
            Method::Closed(ClosedForm::Rectifier) => {
                complete(&Relu::new(fields, vectors(), resolution))
            }
            Method::Closed(ClosedForm::ErfSum(terms)) => complete(&Sigmoid::new(fields, terms)),
        }
    }

    /// The moments that are linear in δ, and ⟨g′_i g′_b⟩. By Stein's lemma,
    /// ⟨δ_i φ⟩ = Σ_b ⟨∂δ_i/∂u_b⟩ Cov(u_b, φ) for each Gaussian φ.
    fn means(
        &self,
        response: &dyn Fn(usize, usize) -> PairAverages,
        fields: &Fields,
        state: &State,
    ) -> (Moments, Array2<f64>) {
        let (students, teachers) = (self.net.students(), self.net.teachers());
        let mut moments = Moments::zeros(students, teachers);
        if state.rows() > students {
            moments.outside = Array2::zeros((students, state.rows()));
        }
        let (mut derivative, mut slopes) =
            (vec![0.0; fields.len()], Array2::zeros((students, fields.len())));
        let [axes, inside, outside] =
            [&self.basis.teacher, &state.inside, &state.outside].map(entries);
        work::evaluations(2 * students * fields.len());
        let weights_learn = fields.learns_weights();
        for (i, &w) in self.net.training.backward_weights(&state.w).iter().enumerate() {
            derivative.fill(0.0);
            for (b, &c) in fields.weights.iter().enumerate() {
                let response = response(teachers + i, b);
                slopes[[i, b]] = response.slope_slope;
                derivative[b] += w * c * response.slope_slope;
                derivative[teachers + i] += w * c * response.curvature_value;
                moments.threshold[i] += w * c * response.slope_value;
                if weights_learn {
                    moments.weight[i] += c * fields.product(teachers + i, b, self.resolution);
                }
            }
            let (by_teacher, by_student) = derivative.split_at(teachers);
            add_combination(&mut moments.inside, i, by_teacher, &axes);
            add_combination(&mut moments.inside, i, by_student, &inside);
            if students <= FEW_UNITS {
                add_combination(&mut moments.outside, i, by_student, &outside);
            }
            (0..students).for_each(|k| moments.response[[i, k]] = by_student[k]);
        }
        if students > FEW_UNITS {
            work::products(moments.outside.len() * students / 16);
            moments.outside = moments.response.dot(&state.outside.slice(s![..students, ..]));
        }
        (moments, slopes)
    }
}

/// Adds to one `row` of `matrix` the first of the `rows` of another, with these `weights`.
fn add_combination(matrix: &mut Array2<f64>, row: usize, weights: &[f64], rows: &[f64]) {
    let width = matrix.ncols();
    let sums =
        &mut matrix.as_slice_mut().expect("moments are stored by rows")[row * width..][..width];
    for (weight, row) in weights.iter().zip(rows.chunks_exact(width)) {
        sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += weight * entry);
    }
}
