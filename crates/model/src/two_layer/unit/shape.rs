//! What a unit says of itself.

use orderpar_math::lanes::{Real, Response};

/// A function g that hidden units can have.
pub(super) trait Shape {
    const TRAITS: Traits<'static>;

    /// Whether the kernel is compiled into every loop that calls it. That saves a call, which only
    /// the shortest and the commonest kernels notice, and costs seconds of the build.
    const IS_INLINED: bool = false;

    /// g(x), as plainly as it can be written. The theory and the plain engine use this.
    fn value(x: f64) -> f64;

    /// g′(x).
    fn slope(x: f64) -> f64;

    /// Both at once and without branches, for the fast engines. It must be `#[inline(always)]`.
    fn in_lanes<R: Real>(x: R) -> Response<R>;
}

/// All that the rest of the program may ask of a unit, besides its values.
#[derive(Debug, Clone, Copy)]
pub(super) struct Traits<'a> {
    /// As the experiment file spells it. It enters the key of stored runs, and so never changes.
    pub name: &'static str,
    /// Whether g(−x) = −g(x).
    pub is_odd: bool,
    /// Whether g(cx) = c g(x) for c > 0, so that the length of J can be traded against w.
    pub is_homogeneous: bool,
    /// Where g or g′ jumps.
    pub kinks: &'a [f64],
    /// How fine a grid its averages need: the step along a field of variance Q goes as
    /// 1/√(1 + `steepness` Q). A function with poles at a distance d from the real line needs 17/d².
    pub steepness: f64,
    /// The family whose Gaussian averages serve for it. Without one, they are taken numerically.
    pub closed_form: Option<ClosedForm>,
}

/// The functions whose Gaussian averages are known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClosedForm {
    /// x.
    Identity,
    /// max(0, x).
    Rectifier,
    /// A sum of error functions.
    ErfSum(&'static [ErfTerm]),
}

/// `weight` · erf(x/√(2 `blur`)): the mean sign of x plus a normal of variance `blur`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ErfTerm {
    /// The height of the step.
    pub weight: f64,
    /// The squared width of the step.
    pub blur: f64,
}

impl ErfTerm {
    /// erf(x/√2) itself.
    pub(super) const STANDARD: Self = Self::new(1.0, 1.0);

    /// `weight` · erf(`scale` x/√2).
    pub(super) const fn new(weight: f64, scale: f64) -> Self {
        Self { weight, blur: 1.0 / (scale * scale) }
    }
}
