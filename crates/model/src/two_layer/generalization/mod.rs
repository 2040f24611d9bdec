//! ε_g and ε_p as functions of the order parameters.

use ndarray::Array2;
use orderpar_math::linalg::{clamped_cholesky, dot};

use super::gaussian::{Cubature, Field, Part, Resolution, Series, mean_product};
use super::typed::{Setting, TypedCubature, Wanted};
use super::{
    LabelledCubature, Noise, NoiseLevels, NonFinite, OrderParameters, Quadratic, TwoLayer, Unit,
};

/// The mean of a network's `error` on Gaussian inputs.
///
/// A quadratic error with a linear output is a sum over pairs of units. That subtracts terms of order
/// one, so it carries an absolute error of about 1e-16 and may come out negative. Most others need a
/// cubature.
#[derive(Debug, Clone)]
pub struct GeneralizationError {
    net: TwoLayer,
    resolution: Resolution,
    method: Averaging,
}

#[derive(Debug, Clone)]
enum Averaging {
    /// A sum over pairs of units, of which the teacher's own are constant.
    Pairs {
        form: Quadratic,
        teacher_square: f64,
    },
    /// Linear units under an erf output, whose argument is then Gaussian itself.
    GaussianSums(Quadratic),
    /// For clean labels, and for noisy ones if ε_p is recorded.
    Numerical(Box<LabelledCubature>, Option<Box<LabelledCubature>>),
    Typed(Box<TypedCubature>),
}

/// The units, overlaps, weights and thresholds of one network.
#[derive(Clone, Copy)]
struct Layer<'a> {
    unit: &'a Unit,
    overlaps: &'a Array2<f64>,
    weights: &'a [f64],
    thresholds: &'a [f64],
}

impl<'a> Layer<'a> {
    fn of_teacher(TwoLayer { teacher, .. }: &'a TwoLayer) -> Self {
        let (weights, thresholds) = (&teacher.v, &teacher.theta);
        Self { unit: &teacher.unit, overlaps: &teacher.t, weights, thresholds }
    }

    fn field(&self, unit: usize) -> Field<'a> {
        Field {
            unit: self.unit,
            mean: self.thresholds[unit],
            variance: self.overlaps[[unit, unit]],
        }
    }

    /// Gives ⟨g_i g_n⟩ for a unit of this layer and one of an `other`, whose fields have these `overlaps`.
    fn pairs(
        &self,
        other: &Self,
        overlaps: &Array2<f64>,
        resolution: Resolution,
    ) -> impl Fn(usize, usize) -> f64 {
        let series = |layer: &Self| -> Option<Vec<_>> {
            layer.unit.closed_form().is_none().then_some(())?;
            (0..layer.weights.len()).map(|unit| Series::new(layer.field(unit))).collect()
        };
        let series = series(self).zip(series(other));
        move |i, n| match &series {
            Some((own, others)) => own[i].product(&others[n], [0, 0], overlaps[[i, n]]),
            None => mean_product(self.field(i), other.field(n), overlaps[[i, n]], resolution),
        }
    }

    /// ⟨(Σ w g)²⟩.
    fn square(&self, resolution: Resolution) -> f64 {
        let (pair, mut sum) = (self.pairs(self, self.overlaps, resolution), 0.0);
        for (i, &weight) in self.weights.iter().enumerate() {
            let before: f64 = (0..i).map(|k| self.weights[k] * pair(i, k)).sum();
            sum += weight * (2.0 * before + weight * pair(i, i));
        }
        sum
    }

    /// ⟨Σ w g · Σ v g⟩.
    fn product(&self, other: &Self, overlaps: &Array2<f64>, resolution: Resolution) -> f64 {
        let pair = self.pairs(other, overlaps, resolution);
        overlaps
            .indexed_iter()
            .map(|((i, n), _)| self.weights[i] * other.weights[n] * pair(i, n))
            .sum()
    }

    /// The law of Σ w (x + θ), as the argument of `unit`.
    fn sum(&self, unit: &'a Unit) -> Field<'a> {
        Field {
            unit,
            mean: dot(self.weights, self.thresholds),
            variance: bilinear(self.weights, self.overlaps, self.weights),
        }
    }
}

fn bilinear(left: &[f64], matrix: &Array2<f64>, right: &[f64]) -> f64 {
    matrix.indexed_iter().map(|((i, k), entry)| left[i] * entry * right[k]).sum()
}

fn cubature(net: &TwoLayer, is_noisy: bool, resolution: Resolution) -> LabelledCubature {
    let noise = match (is_noisy, net.error.quadratic()) {
        (false, _) => Noise::None,
        (true, Some(_)) => Noise::Flips,
        (true, None) => Noise::All,
    };
    LabelledCubature::new(net, (&net.error, noise), |error, _| error, resolution).for_values()
}

impl GeneralizationError {
    /// Prepares for students of the shape of `network`'s.
    pub fn new(network: &TwoLayer) -> Self {
        Self::with_choice(network, None)
    }

    /// Like [`Self::new`], with a choice of the grid, where one is needed.
    pub fn with_resolution(net: &TwoLayer, resolution: Resolution) -> Self {
        Self::with_choice(net, Some(resolution))
    }

    /// Without a `choice`, the grid is fine where that is cheap.
    pub(super) fn with_choice(net: &TwoLayer, choice: Option<Resolution>) -> Self {
        let is_by_pairs = net.error.quadratic().is_some() && net.has_linear_sums();
        let is_cheap = is_by_pairs || net.students() + net.teachers() <= 2;
        let resolution =
            choice.unwrap_or(if is_cheap { Resolution::Fine } else { Resolution::Coarse });
        let method = match net.error.quadratic() {
            _ if let Some(rule) = &net.typed => {
                Averaging::Typed(TypedCubature::new(rule, Wanted::Error, choice).into())
            }
            Some(form) if net.has_linear_sums() => {
                Averaging::Pairs { form, teacher_square: Layer::of_teacher(net).square(resolution) }
            }
            Some(form) if net.common_unit().is_some_and(Unit::is_linear) => {
                Averaging::GaussianSums(form)
            }
            _ => {
                let of = |is_noisy| Box::new(cubature(net, is_noisy, resolution));
                Averaging::Numerical(of(false), net.records_prediction_error().then(|| of(true)))
            }
        };
        Self { net: net.clone(), resolution, method }
    }

    /// Whether it is in closed form, and so analytic even a little beyond the overlaps of real vectors.
    pub fn is_closed(&self) -> bool {
        self.net.has_closed_error()
    }

    /// Whether it has no error but round-off.
    pub fn is_exact(&self) -> bool {
        let is_polynomial = || self.net.unit.degree().and(self.net.teacher.degree()).is_some();
        self.cubature().map_or_else(|| self.is_closed() || is_polynomial(), Cubature::is_exact)
    }

    /// The rule over all fields, if it needs one.
    pub fn cubature(&self) -> Option<&Cubature> {
        match &self.method {
            Averaging::Numerical(clean, noisy) => Some(noisy.as_ref().unwrap_or(clean).cubature()),
            Averaging::Typed(typed) => Some(typed.cubature()),
            Averaging::Pairs { .. } | Averaging::GaussianSums(_) => None,
        }
    }

    /// The average of a typed model, which also serves under a spectrum and at any α.
    pub(super) fn typed(&self) -> Option<&TypedCubature> {
        if let Averaging::Typed(typed) = &self.method { Some(typed) } else { None }
    }

    /// ε_g of a student. In a tree, Q and R are diagonal.
    pub fn at(&self, state: &OrderParameters) -> f64 {
        self.under(state, NoiseLevels::default())
    }

    /// The mean error against labels with this `noise`: ε_p, where the network records it.
    pub fn under(&self, state: &OrderParameters, noise: NoiseLevels) -> f64 {
        let (net, resolution) = (&self.net, self.resolution);
        let (weights, thresholds) = (&state.w, &state.theta);
        let student = Layer { unit: &net.unit, overlaps: &state.q, weights, thresholds };
        let teacher = Layer::of_teacher(net);
        let quadratic = |form: &Quadratic, squares: f64, product: f64| {
            0.5 * form.squares * (squares + noise.std * noise.std)
                - (1.0 - 2.0 * noise.flip_probability) * product
                + form.constant
        };
        match &self.method {
            Averaging::Pairs { form, teacher_square } => quadratic(
                form,
                student.square(resolution) + teacher_square,
                student.product(&teacher, &state.r, resolution),
            ),
            Averaging::Typed(typed) => typed.mean(&Setting::new(&net.teacher.t, state, None, 0.0)),
            Averaging::GaussianSums(form) => {
                let (a, b) = (student.sum(net.output.unit()), teacher.sum(net.output.unit()));
                let pair = |a, b, covariance| mean_product(a, b, covariance, resolution);
                let product = pair(a, b, bilinear(student.weights, &state.r, teacher.weights));
                quadratic(form, pair(a, a, a.variance) + pair(b, b, b.variance), product)
            }
            Averaging::Numerical(clean, noisy) => {
                let noisy = noisy.as_ref().filter(|_| noise != NoiseLevels::default());
                let form = net.error.quadratic();
                let mut sum = form.map_or(0.0, |form| 0.5 * form.squares * noise.std * noise.std);
                let vectors = clamped_cholesky(&state.gram(&net.teacher.t));
                noisy.unwrap_or(clean).for_each(
                    Part::WHOLE,
                    &vectors,
                    (weights, thresholds),
                    noise,
                    |it| {
                        sum += net.error.weighted(
                            it.probability,
                            clean.output(weights, it.node.values),
                            it.label,
                        );
                    },
                );
                sum
            }
        }
    }

    /// ε_g from so many random `examples` in place of any formula, and its standard error.
    pub(super) fn sampled(
        &self,
        state: &OrderParameters,
        examples: u64,
        normal: &mut dyn FnMut() -> f64,
    ) -> (f64, f64) {
        super::sampled::sampled_error(&self.net, state, examples, normal)
    }

    /// The formula that is to blame, if the error of this student is not finite.
    pub fn fault(&self, state: &OrderParameters, noise: NoiseLevels) -> Option<NonFinite> {
        let vectors = clamped_cholesky(&state.gram(&self.net.teacher.t));
        let rule = cubature(&self.net, true, Resolution::Fine);
        rule.fault(&vectors, (&state.w, &state.theta), noise, false)
    }
}

#[cfg(test)]
pub(super) mod tests;
