//! The functions that hidden units can have. A new one takes a file here and a line in `units!`.

mod lists;
mod shape;
mod typed;

use std::sync::Arc;

use orderpar_math::lanes::{Real, Responder, Response};

use super::formula::{Formula, NonFinite};
pub use shape::{ClosedForm, ErfTerm};
use shape::{Shape, Traits};
use typed::TypedUnit;

/// Declares each module, and an enum over their shapes, which inner loops match on without `dyn`.
macro_rules! units {
    ($($module:ident::$shape:ident,)*) => {
        $(mod $module;)*

        /// The hidden units' function g.
        #[derive(Debug, Clone, PartialEq)]
        pub enum Unit {
            $(#[doc = concat!("`", stringify!($module), "`.")] $shape,)*
            /// The user's own.
            Typed(Arc<TypedUnit>),
        }

        impl Unit {
            /// Every built-in unit.
            pub const ALL: &[Self] = &[$(Self::$shape,)*];

            /// g(x) by scalar `libm`.
            #[inline]
            pub fn value(&self, x: f64) -> f64 {
                match self {
                    $(Self::$shape => $module::$shape::value(x),)*
                    Self::Typed(unit) => unit.formula.value(&[x]),
                }
            }

            /// g′(x).
            #[inline]
            pub fn slope(&self, x: f64) -> f64 {
                match self {
                    $(Self::$shape => $module::$shape::slope(x),)*
                    Self::Typed(unit) => unit.formula.respond(&[x]).slope,
                }
            }

            /// Replaces each of `fields` by g of it, and writes g′ into `slopes` unless there are
            /// none. It takes the fast kernel, with the same bits in any number of lanes, and needs
            /// [`Self::scratch_len`] for each field.
            #[inline(always)]
            pub fn on_each<R: Real>(
                &self,
                fields: &mut [R],
                slopes: &mut [R],
                room: &mut [R],
            ) -> Result<(), NonFinite> {
                match self {
                    $(Self::$shape if $module::$shape::IS_INLINED => {
                        inlined::<$module::$shape, R>(fields, slopes);
                        return Ok(());
                    })*
                    _ => {}
                }
                // Copies go to the call, so that the caller's own numbers can stay in registers.
                let (values, room) = room.split_at_mut(fields.len());
                let (found, room) = room.split_at_mut(slopes.len());
                values.copy_from_slice(fields);
                match self {
                    $(Self::$shape => called::<$module::$shape, R>(values, found),)*
                    Self::Typed(unit) => unit.formula.on_each(values, found, room)?,
                }
                fields.copy_from_slice(values);
                slopes.copy_from_slice(found);
                Ok(())
            }

            /// g and g′ of one field by the fast kernel.
            #[inline(always)]
            pub fn in_lanes<R: Real>(&self, x: R) -> Result<Response<R>, NonFinite> {
                // No call may write the result itself, or it would go through memory on every path.
                let (value, slope) = match self {
                    $(Self::$shape if $module::$shape::IS_INLINED => {
                        let Response { value, slope } = $module::$shape::in_lanes(x);
                        (value, slope)
                    })*
                    $(Self::$shape => {
                        let (mut value, mut slope) = ([x], [x]);
                        called::<$module::$shape, R>(&mut value, &mut slope);
                        (value[0], slope[0])
                    })*
                    Self::Typed(unit) => {
                        let Response { value, slope } = unit.formula.in_lanes(&[x], true)?;
                        (value, slope)
                    }
                };
                Ok(Response { value, slope })
            }

            /// The scratch values that [`Self::on_each`] needs for each field.
            #[inline]
            pub fn scratch_len(&self) -> usize {
                match self {
                    $(Self::$shape => if $module::$shape::IS_INLINED { 0 } else { 2 },)*
                    Self::Typed(unit) => 2 + unit.formula.scratch_len(),
                }
            }

            #[inline]
            fn traits(&self) -> Traits<'_> {
                match self {
                    $(Self::$shape => $module::$shape::TRAITS,)*
                    Self::Typed(unit) => unit.traits(),
                }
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

/// The kernel of a shape.
struct InLanes<S>(S);

impl<S: Shape> Responder for InLanes<S> {
    #[inline(always)]
    fn at<R: Real>(x: R) -> Response<R> {
        S::in_lanes(x)
    }
}

#[inline(always)]
fn on_one<S: Shape, R: Real>(fields: &mut [R], slopes: &mut [R], place: usize) {
    let response = fields[place].respond::<InLanes<S>>();
    fields[place] = response.value;
    if let Some(slope) = slopes.get_mut(place) {
        *slope = response.slope;
    }
}

#[inline(always)]
fn in_a_loop<S: Shape, R: Real>(fields: &mut [R], slopes: &mut [R]) {
    for place in 0..fields.len() {
        on_one::<S, R>(fields, slopes, place);
    }
}

#[inline(always)]
fn inlined<S: Shape, R: Real>(fields: &mut [R], slopes: &mut [R]) {
    // The compiler does not unroll so long a loop, and two units would then leave the registers.
    if fields.len() == 2 {
        on_one::<S, R>(fields, slopes, 0);
        on_one::<S, R>(fields, slopes, 1);
    } else {
        in_a_loop::<S, R>(fields, slopes);
    }
}

#[inline(never)]
fn called<S: Shape, R: Real>(fields: &mut [R], slopes: &mut [R]) {
    R::with_instructions(
        fields[0].token(),
        #[inline(always)]
        || in_a_loop::<S, R>(fields, slopes),
    );
}

impl Unit {
    /// The unit with this `formula` in x.
    pub fn typed(formula: Formula) -> Self {
        Self::Typed(Arc::new(TypedUnit::new(formula)))
    }

    /// The user's formula, unless the unit is built in.
    pub fn formula(&self) -> Option<&Formula> {
        if let Self::Typed(unit) = self { Some(&unit.formula) } else { None }
    }

    /// g and g′ by scalar `libm`.
    #[inline]
    pub fn respond(&self, x: f64) -> Response<f64> {
        match self.formula() {
            Some(formula) => formula.respond(&[x]),
            None => Response { value: self.value(x), slope: self.slope(x) },
        }
    }

    /// Fails if g(x), or if so asked g′(x), is not finite through the fault of a formula.
    pub fn check(&self, x: f64, with_slope: bool) -> Result<(), NonFinite> {
        self.formula().map_or(Ok(()), |formula| formula.check(&[x], with_slope))
    }

    /// As the experiment file spells it, if it is built in.
    pub fn name(&self) -> &'static str {
        self.traits().name
    }

    /// Whether g(−x) = −g(x).
    pub fn is_odd(&self) -> bool {
        self.traits().is_odd
    }

    /// Whether g(−x) = g(x).
    pub fn is_even(&self) -> bool {
        matches!(self, Self::Typed(unit) if unit.is_even)
    }

    /// Whether g′ is zero almost everywhere, so that no gradient reaches the first layer.
    pub fn is_flat(&self) -> bool {
        matches!(self, Self::Typed(unit) if unit.is_flat)
    }

    /// How many kinks it has besides those that [`Self::kinks`] lists.
    pub fn unlisted_kinks(&self) -> usize {
        if let Self::Typed(unit) = self { unit.kink_count - self.kinks().len() } else { 0 }
    }

    /// Whether it may bend sharply, or be singular, right beside a kink.
    pub fn is_sharp(&self) -> bool {
        matches!(self, Self::Typed(unit) if unit.is_sharp)
    }

    /// Whether g(cx) = c g(x) for c > 0, so that the length of J can be traded against w.
    pub fn is_homogeneous(&self) -> bool {
        self.traits().is_homogeneous
    }

    /// Whether g is the identity, so that units add up to one and none can specialise.
    pub fn is_linear(&self) -> bool {
        self.closed_form() == Some(ClosedForm::Identity)
    }

    /// A bound on its degree, if it is a polynomial.
    pub fn degree(&self) -> Option<u32> {
        self.formula().map_or(self.is_linear().then_some(1), |it| it.expression().degree(&[1]))
    }

    /// Where g or g′ jumps.
    #[inline]
    pub fn kinks(&self) -> &[f64] {
        self.traits().kinks
    }

    /// Whether g and g′ are continuous.
    #[inline]
    pub fn is_smooth(&self) -> bool {
        self.kinks().is_empty()
    }

    /// How fine a grid its averages need; see [`trapezoid_step`](super::trapezoid_step).
    pub fn steepness(&self) -> f64 {
        self.traits().steepness
    }

    /// The family whose Gaussian averages serve for it.
    pub fn closed_form(&self) -> Option<ClosedForm> {
        self.traits().closed_form
    }

    /// The unit's terms, if it is a sum of error functions.
    pub fn erf_terms(&self) -> &'static [ErfTerm] {
        if let Some(ClosedForm::ErfSum(terms)) = self.closed_form() { terms } else { &[] }
    }

    /// Whether the formulas for a committee of erf(x/√2) hold, such as that of its Fisher matrix.
    pub fn is_standard_erf(&self) -> bool {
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
        for (unit, x) in Unit::ALL.iter().flat_map(|unit| grid().map(move |x| (unit, x))) {
            let (fast, plain) = (unit.in_lanes(x).unwrap(), unit.respond(x));
            let allowed = 4e-14 * plain.value.abs().max(1.0);
            assert!((fast.value - plain.value).abs() < allowed, "{unit:?} at {x}");
            assert!((fast.slope - plain.slope).abs() < 4e-14, "{unit:?} at {x}");
            assert!(unit.in_lanes(f64::NAN).unwrap().value.is_nan(), "{unit:?} hides a divergence");
        }
    }

    #[test]
    fn a_list_gets_the_bits_of_single_fields() {
        for unit in Unit::ALL.iter().chain([&typed("sin(x)*max(x, 0.1)")]) {
            let mut values: Vec<f64> = grid().collect();
            let mut slopes = values.clone();
            unit.on_list(&mut values, &mut slopes);
            for ((x, value), slope) in grid().zip(values).zip(slopes) {
                let single = unit.in_lanes(x).unwrap();
                assert_eq!((value, slope), (single.value, single.slope), "{x}");
            }
        }
    }

    #[test]
    fn slopes_are_derivatives_and_jump_only_at_kinks() {
        for (unit, x) in Unit::ALL.iter().flat_map(|unit| grid().map(move |x| (unit, x))) {
            let difference = (unit.value(x + 1e-5) - unit.value(x - 1e-5)) / 2e-5;
            let is_at_kink = unit.kinks().iter().any(|kink| (x - kink).abs() < 1e-5);
            let is_derivative = (unit.slope(x) - difference).abs() < 1e-8;
            assert!(x.abs() > 50.0 || is_derivative != is_at_kink, "{unit:?} at {x}");
        }
    }

    fn typed(text: &str) -> Unit {
        let expression = orderpar_math::expression::Expression::parse(text, &["x"]).unwrap();
        Unit::typed(Formula::new("activation", &["x"], expression))
    }

    #[test]
    fn a_typed_unit_finds_what_the_built_in_one_declares() {
        for (text, known) in [
            ("erf(x/sqrt(2))", Unit::Erf),
            ("max(0, x)", Unit::Relu),
            ("tanh(x)", Unit::Tanh),
            ("ln(1 + exp(x))", Unit::Softplus),
        ] {
            let unit = typed(text);
            let traits = |it: &Unit| (it.is_odd(), it.is_homogeneous(), it.kinks().to_vec());
            assert_eq!(
                (traits(&unit), unit.slope(0.0) > 0.0),
                (traits(&known), known.slope(0.0) > 0.0)
            );
            assert!((0.4..2.1).contains(&(unit.steepness() / known.steepness())), "{unit:?}");
        }
        let [square, step] = ["hermite(2, x)^2/3", "(x > 1) - (x < -1)"].map(typed);
        assert!(square.is_even() && square.degree() == Some(4) && !square.is_flat());
        assert!(step.is_flat() && step.is_odd() && step.kinks().len() == 2);
    }

    #[test]
    fn a_formula_is_blamed_for_its_domain_but_not_for_a_run_that_diverges() {
        let fault = |text, x: f64| typed(text).in_lanes(x).err().map(|it| it.to_string());
        assert_eq!(fault("sqrt(x)", -300.0).unwrap(), "its value is NaN at x = -300.0");
        assert_eq!(
            fault("sqrt(abs(x - 1)) + sqrt(x)", 0.0).unwrap(),
            "its slope is inf at x = 0.0"
        );
        assert_eq!((fault("exp(x)", 800.0), fault("sqrt(x)", f64::NAN)), (None, None));
    }

    #[test]
    fn every_unit_tells_the_truth_about_itself() {
        for unit in Unit::ALL {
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
