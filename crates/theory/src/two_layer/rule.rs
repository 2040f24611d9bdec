//! The rule of every two-layer network: what one example asks of each parameter.
//!
//! Every numerical average takes it from here. The closed forms in `averages` are its Gaussian means.

use orderpar_math::lanes::Response;
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::TwoLayer;

/// The student's answer to one input. The slope of the loss in any parameter is [`Self::error`] times
/// that of the output.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    net: &'a TwoLayer,
    output: f64,
    /// ∂output/∂(Σ w g).
    slope: f64,
}

impl<'a> Answer<'a> {
    /// Of a student with the second layer `w`, whose units have these `values` of g.
    #[inline]
    pub fn new(net: &'a TwoLayer, w: &[f64], values: &[f64]) -> Self {
        Self::of_output(net, net.output.unit().respond(dot(w, values)))
    }

    /// Of a student whose output unit has this `response`.
    #[inline]
    pub fn of_output(net: &'a TwoLayer, response: Response<f64>) -> Self {
        Self { net, output: response.value, slope: response.slope }
    }

    #[inline]
    pub fn loss(self, label: f64) -> f64 {
        self.net.training.loss.value(self.output, label)
    }

    /// ∂loss/∂output.
    #[inline]
    pub fn error(self, label: f64) -> f64 {
        -self.net.training.loss.descent(self.output, label)
    }

    /// ∂output/∂x for a unit with this `w` and `field`, its threshold included. Feedback may stand
    /// in for `w`.
    #[inline]
    pub fn by_field(self, w: f64, field: f64) -> f64 {
        self.by_slope(w, self.net.unit.slope(field))
    }

    /// The same for a unit with this `slope` of g.
    #[inline]
    pub fn by_slope(self, w: f64, slope: f64) -> f64 {
        self.slope * w * slope
    }

    /// ∂output/∂w for a unit with this `value` of g.
    #[inline]
    pub fn by_weight(self, value: f64) -> f64 {
        self.slope * value
    }
}
