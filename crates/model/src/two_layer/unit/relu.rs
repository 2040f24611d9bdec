//! max(0, x), with slope zero at zero.

use orderpar_math::lanes::{Real, Response};

use super::shape::{ClosedForm, Shape, Traits};

pub(super) struct Relu;

impl Shape for Relu {
    const TRAITS: Traits<'static> = Traits {
        name: "relu",
        is_odd: false,
        is_homogeneous: true,
        kinks: &[0.0],
        steepness: 3.5,
        closed_form: Some(ClosedForm::Rectifier),
    };

    const IS_INLINED: bool = true;

    #[inline]
    fn value(x: f64) -> f64 {
        if x <= 0.0 { 0.0 } else { x }
    }

    #[inline]
    fn slope(x: f64) -> f64 {
        if x <= 0.0 { 0.0 } else { 1.0 }
    }

    #[inline(always)]
    fn in_lanes<R: Real>(x: R) -> Response<R> {
        Response { value: x.at_least(0.0), slope: x.constant(1.0).only(x.above(0.0)) }
    }
}
