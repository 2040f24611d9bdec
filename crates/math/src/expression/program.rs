//! A graph as a list of steps on a few registers, which runs on one number or on vector lanes.

use std::f64::consts::SQRT_2;

use super::graph::{Graph, Id, Term};
use super::tree::{Binary, Unary};
use crate::lanes::{self, Real};

#[derive(Debug, Clone, Copy)]
enum Operand {
    Register(usize),
    Number(f64),
}

#[derive(Debug, Clone, Copy)]
enum Operation {
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    If(Operand, Operand, Operand),
}

/// The arguments stay in the first registers.
#[derive(Debug, Clone)]
pub(super) struct Program {
    /// Each with the register that takes its result.
    steps: Vec<(Operation, usize)>,
    registers: usize,
    results: Vec<Operand>,
}

/// How the operations are carried out.
pub(super) trait Arithmetic<R> {
    fn unary(&mut self, operation: Unary, x: R) -> R;
    fn binary(&mut self, operation: Binary, a: R, b: R) -> R;
}

impl Program {
    /// The steps that lead from so many `arguments` to the `results`.
    pub fn new(graph: &Graph, arguments: usize, results: &[Id]) -> Self {
        let mut last_use = vec![None; graph.terms.len()];
        results.iter().for_each(|&result| last_use[result] = Some(usize::MAX));
        for (id, term) in graph.terms.iter().enumerate().rev() {
            for operand in last_use[id].map(|_| term.operands()).unwrap_or_default() {
                last_use[operand].get_or_insert(id);
            }
        }
        let (mut steps, mut registers, mut free) = (Vec::new(), arguments, Vec::new());
        let mut places = vec![Operand::Number(0.0); graph.terms.len()];
        for id in Vec::from_iter((0..graph.size()).filter(|&id| last_use[id].is_some())) {
            let term = graph.terms[id];
            let operation = match term {
                Term::Number(bits) => {
                    places[id] = Operand::Number(f64::from_bits(bits));
                    continue;
                }
                Term::Variable(index) => {
                    places[id] = Operand::Register(index);
                    continue;
                }
                Term::Unary(operation, x) => Operation::Unary(operation, places[x]),
                Term::Binary(operation, a, b) => Operation::Binary(operation, places[a], places[b]),
                Term::If(test, yes, no) => Operation::If(places[test], places[yes], places[no]),
                Term::Stop(x) => Operation::Binary(Binary::Add, places[x], Operand::Number(0.0)),
            };
            for operand in term.operands() {
                if let Operand::Register(register) = places[operand]
                    && register >= arguments
                    && last_use[operand].take_if(|last| *last == id).is_some()
                {
                    free.push(register);
                }
            }
            let target = free.pop().unwrap_or(registers);
            registers = registers.max(target + 1);
            places[id] = Operand::Register(target);
            steps.push((operation, target));
        }
        Self { steps, registers, results: results.iter().map(|&result| places[result]).collect() }
    }

    /// At least one.
    pub fn registers(&self) -> usize {
        self.registers.max(1)
    }

    pub fn operations(&self) -> usize {
        self.steps.len()
    }

    /// Runs on `count` sets of arguments side by side. Each register takes so many numbers of `room`.
    #[inline(always)]
    pub fn run<R: Real>(&self, room: &mut [R], count: usize, arithmetic: &mut impl Arithmetic<R>) {
        // An operation of the interpreter costs about three products, in any lanes.
        crate::work::products(3 * count * self.steps.len());
        for &(operation, target) in &self.steps {
            // The commonest operations get loops of their own, which do not ask again which they are.
            macro_rules! each {
                ($($operand:ident),* => $result:expr) => {
                    for place in 0..count {
                        $(let $operand = $operand.read(room, count, place);)*
                        room[target * count + place] = $result;
                    }
                };
            }
            match operation {
                Operation::Binary(Binary::Add, a, b) => {
                    each!(a, b => arithmetic.binary(Binary::Add, a, b))
                }
                Operation::Binary(Binary::Multiply, a, b) => {
                    each!(a, b => arithmetic.binary(Binary::Multiply, a, b))
                }
                Operation::Binary(operation, a, b) => {
                    each!(a, b => arithmetic.binary(operation, a, b))
                }
                Operation::Unary(operation, x) => each!(x => arithmetic.unary(operation, x)),
                Operation::If(test, yes, no) => each!(test, yes, no => {
                    R::select(test.abs().above(-1.0), R::select(test.abs().above(0.0), yes, no), test)
                }),
            }
        }
    }

    /// Result number `index`, as [`Self::run`] has left it for the set of arguments at this `place`.
    #[inline(always)]
    pub fn result<R: Real>(&self, index: usize, room: &[R], count: usize, place: usize) -> R {
        self.results[index].read(room, count, place)
    }
}

impl Operand {
    #[inline(always)]
    fn read<R: Real>(self, room: &[R], count: usize, place: usize) -> R {
        match self {
            Self::Register(register) => room[register * count + place],
            Self::Number(value) => room[0].constant(value),
        }
    }
}

/// The functions of `libm`, one number at a time.
#[derive(Default)]
pub(super) struct Plain {
    pub has_met_infinity: bool,
}

impl Plain {
    #[inline(always)]
    fn note(&mut self, result: f64) -> f64 {
        self.has_met_infinity |= result.is_infinite();
        result
    }
}

impl Arithmetic<f64> for Plain {
    #[inline(always)]
    fn unary(&mut self, operation: Unary, x: f64) -> f64 {
        self.note(operation.apply(x))
    }

    #[inline(always)]
    fn binary(&mut self, operation: Binary, a: f64, b: f64) -> f64 {
        self.note(operation.apply(a, b))
    }
}

/// The vector kernels. The rare functions that have none are taken lane by lane.
pub(super) struct Kernels;

impl<R: Real> Arithmetic<R> for Kernels {
    #[inline(always)]
    fn unary(&mut self, operation: Unary, x: R) -> R {
        match operation {
            Unary::Negate => -x,
            Unary::Square => x * x,
            Unary::Sqrt => x.sqrt(),
            Unary::Abs => x.abs(),
            Unary::Sign => R::select(x.abs().above(0.0), x.constant(1.0).copysign(x), x),
            Unary::Exp => lanes::exp_anywhere(x),
            Unary::Ln => lanes::ln(x),
            Unary::Sin | Unary::Cos => lanes::sine_wave(x, operation == Unary::Cos),
            Unary::Tanh => lanes::tanh(x).value,
            Unary::Erf => lanes::mean_sign(x * SQRT_2).value,
            Unary::Hermite(degree) => lanes::hermite(degree, x),
            Unary::Erfc | Unary::Erfcx | Unary::Asin | Unary::Acos | Unary::Atan => {
                lanes::lane_by_lane(x, x, &|x, _| operation.apply(x))
            }
        }
    }

    #[inline(always)]
    fn binary(&mut self, operation: Binary, a: R, b: R) -> R {
        let (zero, one) = (a.constant(0.0), a.constant(1.0));
        let [below, equal, above] = match operation {
            Binary::Add => return a + b,
            Binary::Subtract => return a - b,
            Binary::Multiply => return a * b,
            Binary::Divide => return a / b,
            Binary::Power => return lanes::lane_by_lane(a, b, &|a, b| operation.apply(a, b)),
            Binary::Min => [a, a, b],
            Binary::Max => [b, a, a],
            Binary::Less => [one, zero, zero],
            Binary::LessOrEqual => [one, one, zero],
            Binary::Equal => [zero, one, zero],
            Binary::NotEqual => [one, zero, one],
        };
        // A comparison would hide a NaN.
        let sizes = a.abs() + b.abs();
        let tie = R::select(sizes.above(-1.0), equal, sizes);
        R::select(a.lt(b), below, R::select(b.lt(a), above, tie))
    }
}
