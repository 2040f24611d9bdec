//! erf(x/√2).

use orderpar_math::lanes::{self, Real, Response};
use orderpar_math::special::{mean_sign, normal_density};

use super::shape::{ClosedForm, ErfTerm, Shape, Traits};

pub(super) struct Erf;

impl Shape for Erf {
    const TRAITS: Traits<'static> = Traits {
        name: "erf",
        is_odd: true,
        is_homogeneous: false,
        kinks: &[],
        steepness: 3.5,
        closed_form: Some(ClosedForm::ErfSum(&[ErfTerm::STANDARD])),
    };

    const IS_INLINED: bool = true;

    #[inline]
    fn value(x: f64) -> f64 {
        mean_sign(x)
    }

    #[inline]
    fn slope(x: f64) -> f64 {
        2.0 * normal_density(x)
    }

    #[inline(always)]
    fn in_lanes<R: Real>(x: R) -> Response<R> {
        lanes::mean_sign(x)
    }
}
