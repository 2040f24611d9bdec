//! ln(1 + eˣ).

use orderpar_math::lanes::{Real, Response, exp, polynomial};

use super::shape::{Shape, Traits};

/// Beyond this, the unit is max(0, x) to 4e-18.
const SATURATED: f64 = 40.0;

/// The series of artanh(z)/z in z², whose terms are 1/(2k + 1). It is good to 1e-15 up to z = 1/3.
const ARTANH: [f64; 14] = {
    let (mut terms, mut k) = ([0.0; 14], 0);
    while k < terms.len() {
        terms[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

pub(super) struct Softplus;

impl Shape for Softplus {
    const TRAITS: Traits = Traits {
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
            value: (z + z).mul_add(polynomial(z * z, &ARTANH), x.at_least(0.0)),
            slope: R::select(x.below(0.0), u, one) * (u + 2.0) * inverse,
        }
    }
}
