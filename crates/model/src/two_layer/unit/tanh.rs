//! tanh x.

use orderpar_math::lanes::{self, Real, Response};

use super::shape::{ClosedForm, ErfTerm, Shape, Traits};

/// A fit that is within 5e-9 of tanh everywhere.
const AS_ERF_SUM: [ErfTerm; 8] = [
    ErfTerm::new(0.0032463433, 2.7306816126),
    ErfTerm::new(0.0515174770, 2.1190479420),
    ErfTerm::new(0.1950779127, 1.6615826275),
    ErfTerm::new(0.3155698236, 1.3014643333),
    ErfTerm::new(0.2741495762, 1.0162708507),
    ErfTerm::new(0.1310768807, 0.7926266903),
    ErfTerm::new(0.0279124187, 0.6178085045),
    ErfTerm::new(0.0014495678, 0.4764252328),
];

pub(super) struct Tanh;

impl Shape for Tanh {
    const TRAITS: Traits<'static> = Traits {
        name: "tanh",
        is_odd: true,
        is_homogeneous: false,
        kinks: &[],
        steepness: 7.0,
        closed_form: Some(ClosedForm::ErfSum(&AS_ERF_SUM)),
    };

    const IS_INLINED: bool = true;

    #[inline]
    fn value(x: f64) -> f64 {
        libm::tanh(x)
    }

    #[inline]
    fn slope(x: f64) -> f64 {
        // 1 − tanh² would lose the tails.
        let decay = libm::exp(-2.0 * x.abs());
        4.0 * decay / ((1.0 + decay) * (1.0 + decay))
    }

    #[inline(always)]
    fn in_lanes<R: Real>(x: R) -> Response<R> {
        lanes::tanh(x)
    }
}
