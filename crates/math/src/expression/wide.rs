//! Arithmetic on logarithms, for a formula whose result is finite although a step on the way overflows.

use super::graph::Term;
use super::tree::{Binary, Unary};
use crate::special::erfcx;

/// A cosine or a squared distance that is made of overlaps may leave its range by this much.
const ROUND_OFF: f64 = 1e-12;

/// The number `sign` · exp(`log`). It keeps about 13 digits at the ends of the range of `f64`.
#[derive(Debug, Clone, Copy)]
struct Wide {
    sign: f64,
    log: f64,
}

/// The value of each of the `terms`, whose operands come before them.
pub(super) fn evaluate(terms: &[Term], arguments: &[f64]) -> Vec<f64> {
    let mut values: Vec<Wide> = Vec::with_capacity(terms.len());
    for term in terms {
        values.push(match *term {
            Term::Number(bits) => Wide::new(f64::from_bits(bits)),
            Term::Variable(index) => Wide::new(arguments[index]),
            Term::Unary(operation, x) => values[x].unary(operation),
            Term::Binary(operation, a, b) => values[a].binary(operation, values[b]),
            Term::Stop(x) => values[x],
            Term::If(test, ..) if values[test].log.is_nan() => values[test],
            Term::If(test, yes, no) => values[if values[test].is_zero() { no } else { yes }],
        });
    }
    values.into_iter().map(Wide::narrow).collect()
}

impl Wide {
    fn new(value: f64) -> Self {
        Self { sign: value.signum(), log: libm::log(value.abs()) }
    }

    fn positive(log: f64) -> Self {
        Self { sign: 1.0, log }
    }

    fn narrow(self) -> f64 {
        self.sign * libm::exp(self.log)
    }

    fn is_zero(self) -> bool {
        self.log == f64::NEG_INFINITY
    }

    fn signum(self) -> f64 {
        if self.log.is_nan() { f64::NAN } else { self.sign * f64::from(!self.is_zero()) }
    }

    fn unary(self, operation: Unary) -> Self {
        let x = self.narrow();
        match operation {
            Unary::Negate => Self { sign: -self.sign, ..self },
            Unary::Abs => Self::positive(self.log),
            Unary::Square => Self::positive(2.0 * self.log),
            Unary::Exp => Self::positive(x),
            Unary::Sqrt if self.sign > 0.0 => Self::positive(0.5 * self.log),
            Unary::Sqrt if x > -ROUND_OFF => Self::new(0.0),
            Unary::Asin | Unary::Acos if x.abs() < 1.0 + ROUND_OFF => {
                Self::new(operation.apply(x.clamp(-1.0, 1.0)))
            }
            Unary::Ln if self.sign > 0.0 => Self::new(self.log),
            Unary::Erfc if x > 0.0 => Self::positive(libm::log(erfcx(x)) - x * x),
            _ => Self::new(operation.apply(x)),
        }
    }

    fn binary(self, operation: Binary, other: Self) -> Self {
        let sign = self.sign * other.sign;
        let difference = || self.plus(other.unary(Unary::Negate));
        match operation {
            Binary::Add => self.plus(other),
            Binary::Subtract => difference(),
            Binary::Multiply => Self { sign, log: self.log + other.log },
            Binary::Divide => Self { sign, log: self.log - other.log },
            Binary::Power if self.signum() > 0.0 => Self::positive(self.log * other.narrow()),
            Binary::Power => Self::new(operation.apply(self.narrow(), other.narrow())),
            Binary::Min | Binary::Max => match operation.apply(difference().signum(), 0.0) {
                picked if picked.is_nan() => Self::new(picked),
                0.0 => other,
                _ => self,
            },
            _ => Self::new(operation.apply(difference().signum(), 0.0)),
        }
    }

    fn plus(self, other: Self) -> Self {
        let (large, small) = if self.log < other.log { (other, self) } else { (self, other) };
        if small.is_zero() {
            return large;
        }
        let ratio = large.sign * small.sign * libm::exp(small.log - large.log);
        Self { sign: large.sign, log: large.log + libm::log1p(ratio) }
    }
}
