//! The syntax tree and its value.

#![expect(missing_docs, reason = "the operations are named after what they do")]

use crate::lanes::hermite;
use crate::special::erfcx;

#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Number(f64),
    Variable(usize),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    /// The condition, then the values where it is non-zero and zero.
    If(Box<[Node; 3]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Square,
    Sqrt,
    Exp,
    Ln,
    Abs,
    Sign,
    Sin,
    Cos,
    Tanh,
    Erf,
    Erfc,
    Erfcx,
    Asin,
    Acos,
    Atan,
    /// He_n, the Hermite polynomial of this degree with the leading coefficient one.
    Hermite(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
}

impl Node {
    /// Like the other constructors, folds constants.
    pub(super) fn unary(operation: Unary, operand: Self) -> Self {
        match operand {
            Self::Number(x) => Self::Number(operation.apply(x)),
            _ => Self::Unary(operation, Box::new(operand)),
        }
    }

    pub(super) fn binary(operation: Binary, left: Self, right: Self) -> Self {
        match (left.number(), right.number()) {
            (Some(a), Some(b)) => Self::Number(operation.apply(a, b)),
            // `pow` would take longer than all the rest of a typical modulation.
            (None, Some(2.0)) if operation == Binary::Power => Self::unary(Unary::Square, left),
            _ => Self::Binary(operation, Box::new([left, right])),
        }
    }

    pub(super) fn conditional(parts: [Self; 3]) -> Self {
        let is_constant = parts.iter().all(|part| part.number().is_some());
        let node = Self::If(Box::new(parts));
        if is_constant { Self::Number(node.evaluate(&[])) } else { node }
    }

    pub(super) fn number(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            _ => None,
        }
    }

    pub(super) fn children(&self) -> &[Self] {
        match self {
            Self::Number(_) | Self::Variable(_) => &[],
            Self::Unary(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => operands.as_slice(),
            Self::If(parts) => parts.as_slice(),
        }
    }

    /// The tree with `argument` in place of every variable.
    pub(super) fn at(&self, argument: &Self) -> Self {
        match self {
            Self::Number(_) => self.clone(),
            Self::Variable(_) => argument.clone(),
            Self::Unary(operation, operand) => Self::unary(*operation, operand.at(argument)),
            Self::Binary(operation, parts) => {
                Self::binary(*operation, parts[0].at(argument), parts[1].at(argument))
            }
            Self::If(parts) => Self::conditional(parts.each_ref().map(|part| part.at(argument))),
        }
    }

    /// The most nodes on a way from the root to a leaf.
    pub(super) fn height(&self) -> usize {
        1 + self.children().iter().map(Self::height).max().unwrap_or(0)
    }

    /// The number of nodes.
    pub(super) fn size(&self) -> usize {
        1 + self.children().iter().map(Self::size).sum::<usize>()
    }

    /// Appends the quantities whose sign picks a branch, or at whose zero a function may change
    /// quickly, in each part that `is_wanted`.
    pub(super) fn collect_switches(
        &self,
        is_wanted: &impl Fn(&Self) -> bool,
        switches: &mut Vec<Self>,
    ) {
        let switch = match self {
            Self::Unary(operation, operand) if *operation != Unary::Negate => {
                Some((**operand).clone())
            }
            Self::Binary(Binary::Power, operands) => Some(operands[0].clone()),
            Self::Binary(Binary::Divide, operands) => Some(operands[1].clone()),
            Self::Binary(operation, operands) if operation.switches() => {
                Some(Self::Binary(Binary::Subtract, operands.clone()))
            }
            _ => None,
        };
        switches.extend(switch.filter(is_wanted));
        self.children().iter().for_each(|child| child.collect_switches(is_wanted, switches));
    }

    /// Appends the quantities whose sign picks a branch.
    pub(super) fn collect_kinks(&self, kinks: &mut Vec<Self>) {
        let kink = match self {
            Self::Unary(Unary::Abs | Unary::Sign, operand) => Some((**operand).clone()),
            Self::Binary(operation, operands) if operation.switches() => {
                Some(Self::Binary(Binary::Subtract, operands.clone()))
            }
            _ => None,
        };
        kinks.extend(kink.filter(|kink| !kinks.contains(kink)));
        self.children().iter().for_each(|child| child.collect_kinks(kinks));
    }

    /// Whether it takes a root or a logarithm, or divides by a variable.
    pub(super) fn may_be_singular(&self) -> bool {
        let is_here = match self {
            Self::Unary(operation, _) => matches!(operation, Unary::Sqrt | Unary::Ln),
            Self::Binary(Binary::Divide, operands) => operands[1].number().is_none(),
            Self::Binary(Binary::Power, operands) => {
                operands[1].number().is_none_or(|power| power < 0.0 || power.fract() != 0.0)
            }
            _ => false,
        };
        is_here || self.children().iter().any(Self::may_be_singular)
    }

    /// A bound on the degree, if this is a polynomial in variables that have these `degrees`.
    pub(super) fn degree(&self, degrees: &[u32]) -> Option<u32> {
        let of = |index: usize| self.children()[index].degree(degrees);
        match self {
            Self::Number(_) => Some(0),
            Self::Variable(index) => Some(degrees[*index]),
            Self::Unary(Unary::Negate, _) => of(0),
            Self::Unary(Unary::Square, _) => of(0)?.checked_mul(2),
            Self::Unary(Unary::Hermite(degree), _) => of(0)?.checked_mul(u32::from(*degree)),
            Self::Binary(Binary::Add | Binary::Subtract, _) => Some(of(0)?.max(of(1)?)),
            Self::Binary(Binary::Multiply, _) => of(0)?.checked_add(of(1)?),
            Self::Binary(Binary::Divide, operands) => operands[1].number().and_then(|_| of(0)),
            Self::Binary(Binary::Power, operands) => {
                let power = operands[1].number().filter(|it| *it >= 0.0 && it.fract() == 0.0)?;
                of(0)?.checked_mul(power as u32)
            }
            _ => None,
        }
    }

    /// Appends the largest parts in which no variable of `others` appears.
    pub(super) fn collect_free_of<'a>(&'a self, others: &[usize], parts: &mut Vec<&'a Self>) {
        if others.iter().any(|&other| self.uses(other)) {
            self.children().iter().for_each(|child| child.collect_free_of(others, parts));
        } else {
            parts.push(self);
        }
    }

    pub(super) fn uses(&self, index: usize) -> bool {
        *self == Self::Variable(index) || self.children().iter().any(|child| child.uses(index))
    }

    /// Leaves are read in place, which saves a call for half the nodes.
    #[inline]
    pub(super) fn evaluate(&self, variables: &[f64]) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::Variable(index) => variables[*index],
            _ => self.evaluate_operation(variables),
        }
    }

    fn evaluate_operation(&self, variables: &[f64]) -> f64 {
        match self {
            Self::Number(_) | Self::Variable(_) => unreachable!("`evaluate` reads the leaves"),
            Self::Unary(operation, operand) => operation.apply(operand.evaluate(variables)),
            Self::Binary(operation, operands) => {
                operation.apply(operands[0].evaluate(variables), operands[1].evaluate(variables))
            }
            Self::If(parts) => match parts[0].evaluate(variables) {
                condition if condition.is_nan() => condition,
                0.0 => parts[2].evaluate(variables),
                _ => parts[1].evaluate(variables),
            },
        }
    }
}

impl Unary {
    /// The highest degree of `hermite`. Its square at the largest field that a run may reach is finite.
    pub const MOST_HERMITE: f64 = 24.0;

    /// The Hermite polynomial of this `degree`, if there is one.
    pub fn hermite(degree: f64) -> Option<Self> {
        let is_degree = (0.0..=Self::MOST_HERMITE).contains(&degree) && degree.fract() == 0.0;
        is_degree.then_some(Self::Hermite(degree as u8))
    }

    #[inline]
    pub(super) fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Square => x * x,
            Self::Sqrt => x.sqrt(),
            Self::Exp => libm::exp(x),
            Self::Ln => libm::log(x),
            Self::Abs => x.abs(),
            Self::Sign if x == 0.0 => 0.0,
            Self::Sign => x.signum(),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tanh => libm::tanh(x),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::Erfcx => erfcx(x),
            Self::Asin => libm::asin(x),
            Self::Acos => libm::acos(x),
            Self::Atan => libm::atan(x),
            Self::Hermite(degree) => hermite(degree, x),
        }
    }
}

impl Binary {
    #[inline]
    pub(super) fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            // The operations below would otherwise hide a NaN.
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Power => libm::pow(a, b),
            Self::Min => {
                if b < a {
                    b
                } else {
                    a
                }
            }
            Self::Max => {
                if b > a {
                    b
                } else {
                    a
                }
            }
            Self::Less => f64::from(a < b),
            Self::LessOrEqual => f64::from(a <= b),
            Self::Equal => f64::from(a == b),
            Self::NotEqual => f64::from(a != b),
        }
    }

    /// Whether the result changes branch where the operands are equal.
    pub(super) fn switches(self) -> bool {
        !matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Power)
    }
}
