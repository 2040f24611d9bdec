//! The ε_g that no rule gets below.
//!
//! Y grows with Ω, so no rule beats the flow Ω′ = Y − Ω. And no student with that Ω beats the mean of the
//! label given its fields.

use std::convert::Infallible;
use std::f64::consts::FRAC_1_PI;

use ndarray::Array2;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Teacher, TwoLayer};

use crate::TheoryError;
use crate::ode::{self, Options};
use crate::small::Small;
use crate::two_layer::optimisers::mean_square;

/// The bound at each of `alphas`.
pub fn lower_bound(net: &TwoLayer, alphas: &[f64]) -> Result<Vec<f64>, TheoryError> {
    let (teacher, shape) = (&net.teacher, net.teacher.t.dim());
    let known = match net.students() {
        1 => first_known::<1>(net).to_array(),
        _ => first_known::<2>(net).to_array(),
    };
    // The state is T − Ω, to which the bound becomes proportional.
    let start = Vec::from_iter(&teacher.t - known);
    let known_of = |state: &[f64]| {
        Array2::from_shape_fn(shape, |(n, m)| teacher.t[[n, m]] - state[n * shape.1 + m])
    };
    let slope = |alpha: f64, state: &[f64], slope: &mut [f64]| {
        let known = known_of(state);
        let square = mean_square(teacher, &known, teacher.noise_std.at(alpha), Resolution::Fine);
        slope.iter_mut().zip(known - square).for_each(|(slope, change)| *slope = change);
        Ok::<(), Infallible>(())
    };
    let breakpoints = &net.breakpoints(alphas[alphas.len() - 1]);
    let options = Options { relative: 2e-5, absolute: 1e-8, breakpoints, ..Options::default() };
    let solution = ode::integrate(slope, 0.0, &start, alphas, &options);
    if let Some(stop) = solution.stop {
        return Err(TheoryError::Numerical(format!("the bound cannot be followed: {stop}")));
    }
    Ok(solution.states.iter().map(|state| least_error(teacher, &known_of(state))).collect())
}

/// Ω at the start.
pub(super) fn first_known<const K: usize>(net: &TwoLayer) -> Small<K> {
    Small::of(&net.student.r).t().around(Small::of(&net.student.q).inverse())
}

/// The ε_g of the label's mean, where Ω is `known`.
fn least_error(Teacher { t, v, .. }: &Teacher, known: &Array2<f64>) -> f64 {
    let term = |((n, m), known): ((usize, usize), &f64)| {
        let scale = ((1.0 + t[[n, n]]) * (1.0 + t[[m, m]])).sqrt();
        v[n] * v[m] * ((t[[n, m]] / scale).asin() - (known / scale).asin())
    };
    FRAC_1_PI * known.indexed_iter().map(term).sum::<f64>()
}
