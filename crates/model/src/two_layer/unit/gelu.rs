//! x Φ(x), the Gaussian error linear unit of Hendrycks and Gimpel (2016).

use orderpar_math::lanes::{Real, Response, mean_sign};
use orderpar_math::special::{normal_cdf, normal_density};

use super::shape::{Shape, Traits};

pub(super) struct Gelu;

impl Shape for Gelu {
    const TRAITS: Traits<'static> = Traits {
        name: "gelu",
        is_odd: false,
        is_homogeneous: false,
        kinks: &[],
        // That of erf, which Φ is.
        steepness: 3.5,
        closed_form: None,
    };

    #[inline]
    fn value(x: f64) -> f64 {
        x * normal_cdf(x)
    }

    #[inline]
    fn slope(x: f64) -> f64 {
        normal_cdf(x) + x * normal_density(x)
    }

    #[inline(always)]
    fn in_lanes<R: Real>(x: R) -> Response<R> {
        // These are 2Φ − 1 and 2φ. The second stops falling far out, so its factor x must stop too.
        let sign = mean_sign(x);
        let (cdf, near) = (sign.value * 0.5 + 0.5, x.at_most(40.0).at_least(-40.0));
        Response { value: x * cdf, slope: (near * 0.5).mul_add(sign.slope, cdf) }
    }
}
