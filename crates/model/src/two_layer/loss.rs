//! What a student descends, and what its error is measured by.

use std::sync::Arc;

use orderpar_math::lanes::{Real, Response};

use super::formula::{Formula, NonFinite};
use super::probe::{self, USUAL_STEEPNESS, is_same};
use super::unit::Unit;

/// The variables of a typed loss.
pub const LOSS_VARIABLES: [&str; 2] = ["output", "label"];

/// The cost of an output, given the label.
#[derive(Debug, Clone, PartialEq)]
pub enum Loss {
    /// ½ (label − output)².
    Square,
    /// ln(1 + e^(−label · output)).
    Logistic,
    /// max(0, 1 − label · output).
    Hinge,
    /// 1 − label · output.
    Correlation,
    /// One where the signs differ, and ½ where either is zero. It has no slope to descend.
    Class,
    /// The user's own.
    Typed(Arc<TypedLoss>),
}

/// A formula in [`LOSS_VARIABLES`].
#[derive(Debug, Clone, PartialEq)]
pub struct TypedLoss {
    formula: Formula,
    kinks: Vec<Formula>,
    is_even: bool,
    is_never_negative: bool,
}

/// A loss of the form `constant` − label · output + `squares` (label² + output²)/2, whose averages are
/// sums over a few fields at a time.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the formula above defines them")]
pub struct Quadratic {
    pub constant: f64,
    pub squares: f64,
}

impl Loss {
    /// The loss with this `formula` in [`LOSS_VARIABLES`].
    pub fn typed(formula: Formula) -> Self {
        let formula = formula.taking_saturated();
        let is_even = probe::points(2)
            .all(|at| is_same(formula.value(&at), formula.value(&[-at[0], -at[1]])));
        let is_never_negative = probe::points(2).all(|at| formula.value(&at) >= 0.0);
        let kinks = formula.kinks();
        Self::Typed(Arc::new(TypedLoss { formula, kinks, is_even, is_never_negative }))
    }

    /// The user's formula, unless the loss is built in.
    pub fn formula(&self) -> Option<&Formula> {
        if let Self::Typed(loss) = self { Some(&loss.formula) } else { None }
    }

    /// For a loss that is a unit's g(offset − label · output): that unit, and the offset.
    #[inline(always)]
    fn of_margin(&self) -> Option<(&'static Unit, f64)> {
        match self {
            Self::Logistic => Some((&Unit::Softplus, 0.0)),
            Self::Hinge => Some((&Unit::Relu, 1.0)),
            Self::Correlation => Some((&Unit::Linear, 1.0)),
            Self::Square | Self::Class | Self::Typed(_) => None,
        }
    }

    /// `weight` times the loss by scalar `libm`, as a term of an average.
    #[inline]
    pub fn weighted(&self, weight: f64, output: f64, label: f64) -> f64 {
        match (self, self.of_margin()) {
            (_, Some((unit, offset))) => weight * unit.value(offset - label * output),
            (Self::Typed(loss), _) => weight * loss.formula.value(&[output, label]),
            (Self::Class, _) if label * output == 0.0 => 0.5 * weight,
            (Self::Class, _) => 0.5 * weight * (1.0 - (label * output).signum()),
            _ => weight * 0.5 * (label - output) * (label - output),
        }
    }

    /// The loss itself.
    #[inline]
    pub fn value(&self, output: f64, label: f64) -> f64 {
        self.weighted(1.0, output, label)
    }

    /// Minus the slope in the output, by scalar `libm`.
    #[inline]
    pub fn descent(&self, output: f64, label: f64) -> f64 {
        match (self, self.of_margin()) {
            (_, Some((unit, offset))) => label * unit.slope(offset - label * output),
            (Self::Typed(loss), _) => -loss.formula.respond(&[output, label]).slope,
            (Self::Class, _) => 0.0,
            _ => label - output,
        }
    }

    /// Minus the slope in the output, by the fast kernels.
    #[inline(always)]
    pub fn descent_in_lanes<R: Real>(&self, output: R, label: R) -> Result<R, NonFinite> {
        #[inline(never)]
        fn other<R: Real>(loss: &Loss, output: R, label: R) -> Result<R, NonFinite> {
            R::with_instructions(
                output.token(),
                #[inline(always)]
                || match (loss.formula(), loss.of_margin()) {
                    (Some(formula), _) => Ok(-formula.in_lanes(&[output, label], true)?.slope),
                    (_, Some((unit, offset))) => {
                        let Response { slope, .. } = unit.in_lanes(-(label * output) + offset)?;
                        Ok(label * slope)
                    }
                    _ => Ok(output.constant(0.0)),
                },
            )
        }
        // The call must not write the result itself, or that would go through memory on both paths.
        let descent =
            if matches!(self, Self::Square) { label - output } else { other(self, output, label)? };
        Ok(descent)
    }

    /// The loss, unless a formula is at fault.
    pub fn checked(&self, output: f64, label: f64) -> Result<f64, NonFinite> {
        let value = self.value(output, label);
        if value.is_finite() { Ok(value) } else { self.check(output, label, false).map(|()| value) }
    }

    /// Fails if the loss, or if so asked its slope, is not finite through the fault of a formula.
    pub fn check(&self, output: f64, label: f64, with_slope: bool) -> Result<(), NonFinite> {
        self.formula().map_or(Ok(()), |formula| formula.check(&[output, label], with_slope))
    }

    /// The coefficients of the loss, if it is [`Quadratic`].
    pub fn quadratic(&self) -> Option<Quadratic> {
        match self {
            Self::Square => Some(Quadratic { constant: 0.0, squares: 1.0 }),
            Self::Correlation => Some(Quadratic { constant: 1.0, squares: 0.0 }),
            _ => None,
        }
    }

    /// Whether it is half the squared difference, which is least where the student is the teacher.
    pub fn is_square(&self) -> bool {
        self.quadratic().is_some_and(|form| form.squares > 0.0)
    }

    /// Whether it stays as it is when the output and the label both change sign.
    pub fn is_even(&self) -> bool {
        !matches!(self, Self::Typed(loss) if !loss.is_even)
    }

    /// Whether zero is its floor, so that a mean near zero is small in earnest.
    pub fn is_never_negative(&self) -> bool {
        match self {
            Self::Typed(loss) => loss.is_never_negative,
            other => other.quadratic().is_none_or(|form| form.squares > 0.0),
        }
    }

    /// Whether its slope is zero almost everywhere.
    pub fn is_flat(&self) -> bool {
        probe::points(2).all(|at| self.descent(at[0], at[1]) == 0.0)
    }

    /// A bound on its degree, if it is a polynomial in an output and a label of these `degrees`.
    pub fn degree(&self, degrees @ [output, label]: [u32; 2]) -> Option<u32> {
        match (self.formula(), self.quadratic()) {
            (Some(formula), _) => formula.expression().degree(&degrees),
            (_, form) if form?.squares > 0.0 => output.max(label).checked_mul(2),
            _ => output.checked_add(label),
        }
    }

    /// For each of its kinks and jumps, whether the output has a part in where it lies.
    pub(super) fn kinks(&self) -> Vec<bool> {
        match self {
            Self::Hinge => vec![true],
            Self::Class => vec![true, false],
            Self::Typed(loss) => loss.kinks.iter().map(|it| it.expression().uses(0)).collect(),
            Self::Square | Self::Logistic | Self::Correlation => Vec::new(),
        }
    }

    /// A function that changes sign at the one of [`Self::kinks`] that has this `index`.
    pub(super) fn across_kink(&self, index: usize, output: f64, label: f64) -> f64 {
        match self {
            Self::Typed(loss) => loss.kinks[index].value(&[output, label]),
            Self::Class => [output, label][index],
            _ => 1.0 - label * output,
        }
    }

    /// How fine a grid it needs along the output, on the scale of a unit's steepness.
    pub(super) fn steepness(&self) -> f64 {
        match self {
            Self::Logistic => Unit::Softplus.steepness(),
            Self::Typed(loss) if !loss.kinks.is_empty() => USUAL_STEEPNESS,
            Self::Typed(loss) if self.degree([1, 1]).is_none() => loss
                .formula
                .steepness(|| probe::steepness(|output| libm::pow(self.descent(output, 0.9), 2.0))),
            _ => 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use orderpar_math::expression::Expression;

    use super::*;

    #[test]
    fn each_built_in_loss_is_the_formula_that_the_manual_gives() {
        for (loss, text) in [
            (Loss::Square, "(label - output)^2/2"),
            (Loss::Logistic, "ln(1 + exp(-label*output))"),
            (Loss::Hinge, "max(0, 1 - label*output)"),
            (Loss::Correlation, "1 - label*output"),
            (Loss::Class, "(1 - sign(output)*sign(label))/2"),
        ] {
            let expression = Expression::parse(text, &LOSS_VARIABLES).unwrap();
            let typed = Loss::typed(Formula::new("loss", &LOSS_VARIABLES, expression));
            let traits =
                |it: &Loss| (it.is_even(), it.is_never_negative(), it.kinks(), it.degree([2, 3]));
            assert_eq!(traits(&loss), traits(&typed), "{text}");
            for at in probe::points(2).chain([vec![0.0, 1.0]]) {
                let all = |it: &Loss| {
                    let fast = it.descent_in_lanes(at[0], at[1]).unwrap();
                    [it.value(at[0], at[1]), it.descent(at[0], at[1]), fast]
                };
                let gaps = all(&loss).into_iter().zip(all(&typed)).map(|(a, b)| (a - b).abs());
                assert!(gaps.sum::<f64>() < 1e-12, "{text} at {at:?}");
            }
        }
    }
}
