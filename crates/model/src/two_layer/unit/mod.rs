//! The functions that hidden units can have. A new one takes a file here and a line in `units!`.

mod shape;

use orderpar_math::lanes::{Real, Response};

pub use shape::{ClosedForm, ErfTerm};
use shape::{Shape, Traits};

/// Declares each module, and an enum over their shapes, which inner loops match on without `dyn`.
macro_rules! units {
    ($($module:ident::$shape:ident,)*) => {
        $(mod $module;)*

        /// The hidden units' function g.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Unit {
            $(#[doc = concat!("`", stringify!($module), "`.")] $shape,)*
        }

        impl Unit {
            /// Every built-in unit.
            pub const ALL: &[Self] = &[$(Self::$shape,)*];

            /// g(x).
            #[inline]
            pub fn value(self, x: f64) -> f64 {
                match self { $(Self::$shape => $module::$shape::value(x),)* }
            }

            /// g′(x).
            #[inline]
            pub fn slope(self, x: f64) -> f64 {
                match self { $(Self::$shape => $module::$shape::slope(x),)* }
            }

            /// g and g′ by the fast kernel, with the same bits in any number of lanes.
            #[inline(always)]
            pub fn in_lanes<R: Real>(self, x: R) -> Response<R> {
                match self { $(Self::$shape => $module::$shape::in_lanes(x),)* }
            }

            #[inline]
            fn traits(self) -> &'static Traits {
                match self { $(Self::$shape => &$module::$shape::TRAITS,)* }
            }
        }
    };
}

units! {
    erf::Erf,
    relu::Relu,
    linear::Linear,
    tanh::Tanh,
    gelu::Gelu,
    softplus::Softplus,
}

impl Unit {
    /// g and g′, plainly.
    #[inline]
    pub fn respond(self, x: f64) -> Response<f64> {
        Response { value: self.value(x), slope: self.slope(x) }
    }

    /// As the experiment file spells it.
    pub fn name(self) -> &'static str {
        self.traits().name
    }

    /// Whether g(−x) = −g(x).
    pub fn is_odd(self) -> bool {
        self.traits().is_odd
    }

    /// Whether g(cx) = c g(x) for c > 0, so that the length of J can be traded against w.
    pub fn is_homogeneous(self) -> bool {
        self.traits().is_homogeneous
    }

    /// Whether units add up to one, so that none can specialise.
    pub fn is_linear(self) -> bool {
        self.is_odd() && self.is_homogeneous()
    }

    /// Where g′ jumps.
    #[inline]
    pub fn kinks(self) -> &'static [f64] {
        self.traits().kinks
    }

    /// Whether g′ is continuous.
    #[inline]
    pub fn is_smooth(self) -> bool {
        self.kinks().is_empty()
    }

    /// The step of the trapezoid rule along a standard normal that ends at `radius`, where the
    /// squares of the rates at which it moves the fields add up to `reach`. `gain` is how much
    /// steeper than the unit the integrand may be.
    ///
    /// The rule errs by the integrand's spectrum at 2π/step. That of a product of smooth units is
    /// about Gaussian, so this step balances the error with that of the cut-off.
    pub fn trapezoid_step(self, radius: f64, reach: f64, gain: f64) -> f64 {
        std::f64::consts::TAU
            / (radius * (1.0 + self.traits().steepness * gain * gain * reach).sqrt())
    }

    /// The family whose Gaussian averages serve for it.
    pub fn closed_form(self) -> Option<ClosedForm> {
        self.traits().closed_form
    }

    /// Its terms, if it is a sum of error functions.
    pub fn erf_terms(self) -> &'static [ErfTerm] {
        if let Some(ClosedForm::ErfSum(terms)) = self.closed_form() { terms } else { &[] }
    }

    /// Whether the formulas for a committee of erf(x/√2) hold, such as that of its Fisher matrix.
    pub fn is_standard_erf(self) -> bool {
        self.erf_terms() == [ErfTerm::STANDARD]
    }
}

#[cfg(test)]
mod tests {
    use orderpar_math::special::mean_sign;

    use super::*;

    fn grid() -> impl Iterator<Item = f64> {
        (-4500..=4500).map(|i| f64::from(i) * 0.01).chain([1e-9, -1e3, 1e9, -1e30])
    }

    #[test]
    fn every_kernel_matches_its_plain_twin() {
        for (unit, x) in Unit::ALL.iter().flat_map(|&unit| grid().map(move |x| (unit, x))) {
            let (fast, plain) = (unit.in_lanes(x), unit.respond(x));
            let allowed = 4e-14 * plain.value.abs().max(1.0);
            assert!((fast.value - plain.value).abs() < allowed, "{unit:?} at {x}");
            assert!((fast.slope - plain.slope).abs() < 4e-14, "{unit:?} at {x}");
            assert!(unit.in_lanes(f64::NAN).value.is_nan(), "{unit:?} hides a divergence");
        }
    }

    #[test]
    fn slopes_are_derivatives_and_jump_only_at_kinks() {
        for (unit, x) in Unit::ALL.iter().flat_map(|&unit| grid().map(move |x| (unit, x))) {
            let difference = (unit.value(x + 1e-5) - unit.value(x - 1e-5)) / 2e-5;
            let is_at_kink = unit.kinks().iter().any(|kink| (x - kink).abs() < 1e-5);
            let is_derivative = (unit.slope(x) - difference).abs() < 1e-8;
            assert!(x.abs() > 50.0 || is_derivative != is_at_kink, "{unit:?} at {x}");
        }
    }

    #[test]
    fn every_unit_tells_the_truth_about_itself() {
        for &unit in Unit::ALL {
            let is_same = |other: &dyn Fn(f64) -> f64| {
                grid().all(|x| (unit.value(x) - other(x)).abs() <= 5e-9 * x.abs().max(1.0))
            };
            assert_eq!(unit.is_odd(), is_same(&|x| -unit.value(-x)), "{unit:?}");
            assert_eq!(unit.is_homogeneous(), is_same(&|x| unit.value(2.0 * x) / 2.0), "{unit:?}");
            let in_closed_form = |x: f64| match unit.closed_form() {
                Some(ClosedForm::Identity) => x,
                Some(ClosedForm::Rectifier) => x.max(0.0),
                Some(ClosedForm::ErfSum(terms)) => {
                    terms.iter().map(|it| it.weight * mean_sign(x / it.blur.sqrt())).sum()
                }
                None => unit.value(x),
            };
            assert!(is_same(&in_closed_form), "{unit:?}");
        }
    }
}
