//! x.

use orderpar_math::lanes::{Real, Response};

use super::shape::{ClosedForm, Shape, Traits};

pub(super) struct Linear;

impl Shape for Linear {
    const TRAITS: Traits<'static> = Traits {
        name: "linear",
        is_odd: true,
        is_homogeneous: true,
        kinks: &[],
        steepness: 3.5,
        closed_form: Some(ClosedForm::Identity),
    };

    const IS_INLINED: bool = true;

    #[inline]
    fn value(x: f64) -> f64 {
        x
    }

    #[inline]
    fn slope(_: f64) -> f64 {
        1.0
    }

    #[inline(always)]
    fn in_lanes<R: Real>(x: R) -> Response<R> {
        Response { value: x, slope: x.constant(1.0) }
    }
}
