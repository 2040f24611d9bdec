//! The rule of a built-in network on single examples, for the numerical averages and the samples of the theory.
//! The closed forms in `averages` are its Gaussian means.

use orderpar_math::lanes::Response;
use orderpar_model::two_layer::{Answer, Rule, Scalars, Slopes, TwoLayer, Unit};

/// A rule, with room for one example. A formula that fails gives NaN, and `Equations::fault` finds out why.
pub struct Evaluator<'a> {
    rule: &'a Rule,
    units: usize,
    weights: usize,
    numbers: Vec<f64>,
}

/// What one example asks. Unit i is pushed by −η_i δ_i, where δ_i is `error` times its entry of `by_field`.
pub struct Demand<'a> {
    pub output: f64,
    /// ∂loss/∂output.
    pub error: f64,
    /// ψ, which is ∂output/∂x_i under backpropagation.
    pub by_field: &'a [f64],
    /// ∂output/∂w, for the w of all heads.
    pub by_weight: &'a [f64],
}

impl<'a> Evaluator<'a> {
    /// For the `rule` of `net`.
    pub fn new(rule: &'a Rule, net: &TwoLayer) -> Self {
        let (units, weights) = (net.students(), net.student.w.len());
        let numbers = vec![0.0; Slopes::<f64>::size(units, weights) + 2 * net.teachers()];
        Self { rule, units, weights, numbers }
    }

    /// The label without noise of an input from `source`, on which the teacher has these `fields`.
    pub fn clean_label(&mut self, source: usize, fields: &[f64]) -> f64 {
        let (copy, scratch) = self.numbers.split_at_mut(fields.len());
        copy.copy_from_slice(fields);
        let kernel = |unit: &Unit, fields: &mut [f64], _: &mut [f64], _: &mut [f64]| {
            fields.iter_mut().for_each(|field| *field = unit.value(*field));
            Ok(())
        };
        self.rule.clean_label(source as f64, (copy, scratch), kernel).unwrap_or(f64::NAN)
    }

    /// The demand of an example on which the student has these `fields`, without its thresholds.
    #[inline]
    pub fn demand(
        &mut self,
        example: (usize, f64),
        scalars: Scalars<'_, f64>,
        fields: &[f64],
    ) -> Demand<'_> {
        let unit = self.rule.unit();
        self.demand_from(example, scalars, |i| unit.respond(fields[i] + scalars.theta[i]))
    }

    /// The demand of an example with this source and label, for a caller that has each unit's `response` at hand.
    #[inline]
    pub fn demand_from(
        &mut self,
        (source, label): (usize, f64),
        scalars: Scalars<'_, f64>,
        response: impl Fn(usize) -> Response<f64>,
    ) -> Demand<'_> {
        let mut slopes = Slopes::within(&mut self.numbers, self.units, self.weights);
        let kernel = |_: &Unit, values: &mut [f64], slopes: &mut [f64], _: &mut [f64]| {
            for (i, (value, slope)) in values.iter_mut().zip(slopes).enumerate() {
                Response { value: *value, slope: *slope } = response(i);
            }
            Ok(())
        };
        let Answer { output, error } = self
            .rule
            .apply((source as f64, label), scalars, &mut slopes, kernel)
            .unwrap_or(Answer { output: f64::NAN, error: f64::NAN });
        Demand { output, error: -error, by_field: slopes.by_field, by_weight: slopes.by_weight }
    }
}
