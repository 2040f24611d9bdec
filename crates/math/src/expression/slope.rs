//! The derivative in one variable, taken forwards.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::graph::{Graph, Id, Term};
use super::tree::{Binary, Unary};

impl Graph {
    /// Adds the derivative of `term` by the first variable. It is pointwise, so a jump adds nothing.
    ///
    /// Where a branch changes, each `max`, `abs` or comparison picks a slope on its own. One of them
    /// cannot spoil the slope of a smooth function, but several can. So then the derivative is NaN at
    /// such a point, and [`Function::mended_at`](super::Function::mended_at) takes it from both sides.
    pub(super) fn add_slope(&mut self, term: Id) -> Id {
        let mut slopes = Vec::with_capacity(term + 1);
        for id in 0..=term {
            slopes.push(self.slope(id, &slopes));
        }
        let ties = Vec::from_iter((0..=term).filter_map(|id| self.tie(id, &slopes)));
        if ties.len() < 2 {
            return slopes[term];
        }
        let [zero, undefined] = [0.0, f64::NAN].map(|value| self.number(value));
        let any_tie = ties.into_iter().fold(zero, |sum, tie| self.binary(Binary::Add, sum, tie));
        self.choose(any_tie, undefined, slopes[term])
    }

    /// A term that is one where the term `id` changes branch as the first variable moves, and else zero.
    fn tie(&mut self, id: Id, slopes: &[Id]) -> Option<Id> {
        let zero = self.number(0.0);
        let ([a, b], [of_a, of_b]) = match self.terms[id] {
            Term::Unary(Unary::Abs | Unary::Sign, x) => ([x, zero], [slopes[x], zero]),
            Term::Binary(operation, a, b) if operation.switches() => {
                ([a, b], [slopes[a], slopes[b]])
            }
            _ => return None,
        };
        (of_a != of_b).then(|| {
            let meet = self.binary(Binary::Equal, a, b);
            let cross = self.binary(Binary::NotEqual, of_a, of_b);
            self.choose(meet, cross, zero)
        })
    }

    fn slope(&mut self, id: Id, slopes: &[Id]) -> Id {
        let (zero, term) = (self.number(0.0), self.terms[id]);
        match term {
            Term::Variable(0) => self.number(1.0),
            _ if term.operands().iter().all(|&operand| slopes[operand] == zero) => zero,
            Term::Number(_) | Term::Variable(_) | Term::Stop(_) => zero,
            Term::Unary(operation, x) => {
                let (factor, rest) = self.outer_slope(operation, x, id);
                let outer = self.scaled(factor, rest);
                let has_cusp = matches!(operation, Unary::Sqrt | Unary::Asin | Unary::Acos);
                if has_cusp { self.chain(outer, slopes[x]) } else { self.times(outer, slopes[x]) }
            }
            Term::Binary(operation, a, b) => {
                self.binary_slope(operation, [a, b], [slopes[a], slopes[b]], id)
            }
            Term::If(condition, yes, no) => self.choose(condition, slopes[yes], slopes[no]),
        }
    }

    /// f′(x) as a number times a term, where `value` is f(x).
    pub(super) fn outer_slope(&mut self, operation: Unary, x: Id, value: Id) -> (f64, Id) {
        let [one, square] = [self.number(1.0), self.unary(Unary::Square, x)];
        match operation {
            Unary::Negate => (-1.0, one),
            Unary::Sign | Unary::Hermite(0) => (0.0, one),
            Unary::Square => (2.0, x),
            Unary::Sqrt => (0.5, self.binary(Binary::Divide, one, value)),
            Unary::Exp => (1.0, value),
            Unary::Ln => (1.0, self.binary(Binary::Divide, one, x)),
            Unary::Abs => (1.0, self.unary(Unary::Sign, x)),
            Unary::Sin => (1.0, self.unary(Unary::Cos, x)),
            Unary::Cos => (-1.0, self.unary(Unary::Sin, x)),
            Unary::Hermite(degree) => (degree.into(), self.unary(Unary::Hermite(degree - 1), x)),
            Unary::Tanh => {
                let square = self.unary(Unary::Square, value);
                (1.0, self.binary(Binary::Subtract, one, square))
            }
            Unary::Erf | Unary::Erfc => {
                let exponent = self.unary(Unary::Negate, square);
                let sign = if operation == Unary::Erf { 1.0 } else { -1.0 };
                (sign * FRAC_2_SQRT_PI, self.unary(Unary::Exp, exponent))
            }
            Unary::Erfcx => {
                let [product, offset] = [self.times(x, value), self.number(0.5 * FRAC_2_SQRT_PI)];
                (2.0, self.binary(Binary::Subtract, product, offset))
            }
            Unary::Asin | Unary::Acos => {
                let rest = self.binary(Binary::Subtract, one, square);
                let root = self.unary(Unary::Sqrt, rest);
                let sign = if operation == Unary::Asin { 1.0 } else { -1.0 };
                (sign, self.binary(Binary::Divide, one, root))
            }
            Unary::Atan => {
                let sum = self.binary(Binary::Add, one, square);
                (1.0, self.binary(Binary::Divide, one, sum))
            }
        }
    }

    /// The slope of a `value` that an `operation` makes of two operands with these slopes.
    pub(super) fn binary_slope(
        &mut self,
        operation: Binary,
        [a, b]: [Id; 2],
        [of_a, of_b]: [Id; 2],
        value: Id,
    ) -> Id {
        match operation {
            Binary::Add | Binary::Subtract => self.binary(operation, of_a, of_b),
            Binary::Multiply => {
                let [first, second] = [self.times(of_a, b), self.times(a, of_b)];
                self.binary(Binary::Add, first, second)
            }
            Binary::Divide => {
                let lost = self.times(value, of_b);
                let numerator = self.binary(Binary::Subtract, of_a, lost);
                self.binary(Binary::Divide, numerator, b)
            }
            Binary::Power => {
                let one = self.number(1.0);
                let lower = self.binary(Binary::Subtract, b, one);
                let [power, log] = [self.binary(operation, a, lower), self.unary(Unary::Ln, a)];
                let [by_base, by_exponent] = [self.times(b, power), self.times(value, log)];
                let [first, second] = [self.chain(by_base, of_a), self.chain(by_exponent, of_b)];
                self.binary(Binary::Add, first, second)
            }
            // At a tie the slope is that of a constant operand, so max(x, 0) has ReLU's zero there.
            Binary::Min | Binary::Max => {
                let [a, b, of_a, of_b] =
                    if self.value(a).is_some() { [b, a, of_b, of_a] } else { [a, b, of_a, of_b] };
                let [low, high] = if operation == Binary::Min { [a, b] } else { [b, a] };
                let takes_a = self.binary(Binary::Less, low, high);
                self.choose(takes_a, of_a, of_b)
            }
            Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::NotEqual => {
                self.number(0.0)
            }
        }
    }

    /// The chain rule for an `outer` slope that may be infinite where nothing moves, as in
    /// sqrt(max(x, 0)).
    pub(super) fn chain(&mut self, outer: Id, inner: Id) -> Id {
        let [product, zero] = [self.times(outer, inner), self.number(0.0)];
        self.choose(inner, product, zero)
    }
}
