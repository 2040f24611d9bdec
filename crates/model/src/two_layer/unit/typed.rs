//! A unit that the user has typed, which finds out for itself what a built-in one declares.

use super::shape::Traits;
use crate::two_layer::formula::Formula;
use crate::two_layer::probe::{self, MOST_STEEPNESS, USUAL_STEEPNESS, is_same};

/// Kinks are sought within this distance of zero.
const KINK_REACH: f64 = 1e3;

/// The work of an average grows as the cube of the kinks that it heeds. Of more than these it heeds
/// only the one nearest to zero, and the others show in its stated error.
const MOST_KINKS: usize = 8;

/// A formula in x.
#[derive(Debug, Clone, PartialEq)]
pub struct TypedUnit {
    pub(super) formula: Formula,
    is_odd: bool,
    pub(super) is_even: bool,
    is_homogeneous: bool,
    pub(super) is_flat: bool,
    pub(super) is_sharp: bool,
    /// All of them, of which `kinks` may leave some out.
    pub(super) kink_count: usize,
    kinks: Vec<f64>,
    steepness: f64,
}

impl TypedUnit {
    pub(super) fn new(formula: Formula) -> Self {
        let expression = formula.expression();
        let mut kinks = expression.breakpoints(&[0.0], 0, -KINK_REACH, KINK_REACH);
        let product_of_four = |x: f64| {
            let response = formula.respond(&[x]);
            (response.value * response.slope) * (response.value * response.slope)
        };
        let steepness = kinks.is_empty().then(|| probe::steepness(product_of_four));
        // A bend that no even grid resolves is as good as a kink, and lies where an argument vanishes.
        if steepness == Some(MOST_STEEPNESS) {
            kinks = expression.landmarks(&[0.0], 0, -KINK_REACH, KINK_REACH);
        }
        // A narrow piece between two kinks must be looked at too.
        let middles: Vec<f64> =
            kinks.array_windows().map(|[low, high]| 0.5 * (low + high)).collect();
        let everywhere = |holds: &dyn Fn(f64) -> bool| {
            probe::arguments().chain(middles.iter().copied()).all(holds)
        };
        kinks.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
        let kink_count = kinks.len();
        kinks.truncate(if kink_count > MOST_KINKS { 1 } else { MOST_KINKS });
        let g = |x: f64| formula.value(&[x]);
        Self {
            is_odd: everywhere(&|x| is_same(g(x), -g(-x))),
            is_even: everywhere(&|x| is_same(g(x), g(-x))),
            is_homogeneous: everywhere(&|x| is_same(2.0 * g(x), g(2.0 * x))),
            is_flat: everywhere(&|x| formula.respond(&[x]).slope == 0.0),
            is_sharp: kink_count > 0 && (steepness.is_some() || expression.may_be_singular()),
            kink_count,
            steepness: steepness.filter(|_| kinks.is_empty()).unwrap_or(USUAL_STEEPNESS),
            kinks,
            formula,
        }
    }

    pub(super) fn traits(&self) -> Traits<'_> {
        let Self { is_odd, is_homogeneous, steepness, .. } = *self;
        let kinks = &self.kinks;
        Traits { name: "formula", is_odd, is_homogeneous, kinks, steepness, closed_form: None }
    }
}
