//! ln(1 + eˣ).

use orderpar_math::lanes::{Real, Response, artanh_series, exp};

use super::shape::{Shape, Traits};

/// Beyond this, the unit is max(0, x) to 4e-18.
const SATURATED: f64 = 40.0;

pub(super) struct Softplus;

impl Shape for Softplus {
    const TRAITS: Traits<'static> = Traits {
        name: "softplus",
        is_odd: false,
        is_homogeneous: false,
        kinks: &[],
        // Its poles are at ±iπ.
        steepness: 1.75,
        closed_form: None,
    };

    #[inline]
    fn value(x: f64) -> f64 {
        x.max(0.0) + libm::log1p(libm::exp(-x.abs()))
    }

    #[inline]
    fn slope(x: f64) -> f64 {
        1.0 / (1.0 + libm::exp(-x))
    }

    #[inline(always)]
    fn in_lanes<R: Real>(x: R) -> Response<R> {
        // With u = e^(−|x|), ln(1 + u) = 2 artanh(u/(2 + u)). One division serves both results.
        let (one, u) = (x.constant(1.0), exp(-1.0, x.abs().at_most(SATURATED)));
        let inverse = one / ((u + 1.0) * (u + 2.0));
        let z = u * (u + 1.0) * inverse;
        Response {
            value: (z + z).mul_add(artanh_series(z), x.at_least(0.0)),
            slope: R::select(x.below(0.0), u, one) * (u + 2.0) * inverse,
        }
    }
}
