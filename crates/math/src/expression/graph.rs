//! Formulas and their derivatives as one graph, in which each distinct part stands once.

use std::collections::{BTreeSet, HashMap};

use super::Expression;
use super::tree::{Binary, Node, Unary};

/// Whole powers up to this one are multiplied out.
const MOST_MULTIPLIED: f64 = 64.0;

/// The index of a term.
pub type Id = usize;

/// One operation. Its operands come before it in the graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// The bits of an `f64`.
    Number(u64),
    Variable(usize),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    If(Id, Id, Id),
    /// The value of its operand, with no slope.
    Stop(Id),
}

impl Term {
    pub fn operands(self) -> Vec<Id> {
        match self {
            Self::Number(_) | Self::Variable(_) => Vec::new(),
            Self::Unary(_, a) | Self::Stop(a) => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::If(condition, yes, no) => vec![condition, yes, no],
        }
    }
}

/// Its constructors fold constants, and give a term that is there already.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    pub(super) terms: Vec<Term>,
    ids: HashMap<Term, Id>,
}

impl Graph {
    pub(super) fn add_tree(&mut self, node: &Node) -> Id {
        let parts: Vec<Id> = node.children().iter().map(|child| self.add_tree(child)).collect();
        match *node {
            Node::Number(value) => self.number(value),
            Node::Variable(index) => self.variable(index),
            Node::Unary(operation, _) => self.unary(operation, parts[0]),
            Node::Binary(operation, _) => self.binary(operation, parts[0], parts[1]),
            Node::If(_) => self.choose(parts[0], parts[1], parts[2]),
        }
    }

    /// The number of terms.
    pub fn size(&self) -> usize {
        self.terms.len()
    }

    /// The variable with this `index`.
    pub fn variable(&mut self, index: usize) -> Id {
        self.add(Term::Variable(index))
    }

    /// The index of the variable that `id` is.
    pub fn index_of(&self, id: Id) -> Option<usize> {
        if let Term::Variable(index) = self.terms[id] { Some(index) } else { None }
    }

    /// The value of `term`, through which no derivative passes.
    pub fn stop(&mut self, term: Id) -> Id {
        if self.value(term).is_some() { term } else { self.add(Term::Stop(term)) }
    }

    /// The terms that `results` rest on, in order. What lies beneath one that `is_leaf` is left out.
    pub(super) fn beneath(&self, results: &[Id], is_leaf: impl Fn(Id) -> bool) -> Vec<Id> {
        let (mut found, mut waiting) = (BTreeSet::new(), results.to_vec());
        while let Some(id) = waiting.pop() {
            if found.insert(id) && !is_leaf(id) {
                waiting.extend(self.terms[id].operands());
            }
        }
        found.into_iter().collect()
    }

    /// The variables that `results` rest on.
    pub fn variables_of(&self, results: &[Id]) -> Vec<Id> {
        let mut terms = self.beneath(results, |_| false);
        terms.retain(|&id| self.index_of(id).is_some());
        terms
    }

    /// A graph of the `results` alone, without stops, whose variables stand for the `arguments` in turn.
    pub(super) fn part(&self, arguments: &[Id], results: &[Id]) -> (Self, Vec<Id>) {
        let mut part = Self::default();
        let mut images: HashMap<Id, Id> =
            arguments.iter().enumerate().map(|(index, &id)| (id, part.variable(index))).collect();
        for id in self.beneath(results, |id| images.contains_key(&id)) {
            let image = match self.terms[id] {
                _ if images.contains_key(&id) => continue,
                Term::Variable(_) => unreachable!("every variable is among the arguments"),
                number @ Term::Number(_) => part.add(number),
                Term::Unary(operation, x) => part.unary(operation, images[&x]),
                Term::Binary(operation, a, b) => part.binary(operation, images[&a], images[&b]),
                Term::If(test, yes, no) => part.choose(images[&test], images[&yes], images[&no]),
                Term::Stop(x) => images[&x],
            };
            images.insert(id, image);
        }
        (part, results.iter().map(|id| images[id]).collect())
    }

    /// `term` as an expression whose one variable stands for `argument`, unless it rests on another, or is
    /// too long for a tree.
    pub fn expression(&self, term: Id, argument: Id) -> Option<Expression> {
        /// A tree repeats what a graph shares. A schedule from a file takes five nodes for each row.
        const MOST_NODES: usize = 200_000;
        /// A tree is walked by recursion.
        const MOST_DEPTH: usize = 256;
        fn tree(graph: &Graph, ids: [Id; 2], depth: usize, room: &mut usize) -> Option<Node> {
            let ([id, argument], depth) = (ids, depth.checked_sub(1)?);
            *room = room.checked_sub(1)?;
            let mut of = |operand| tree(graph, [operand, argument], depth, room);
            Some(match graph.terms[id] {
                Term::Variable(_) => (id == argument).then_some(Node::Variable(0))?,
                Term::Number(bits) => Node::Number(f64::from_bits(bits)),
                Term::Unary(operation, x) => Node::unary(operation, of(x)?),
                Term::Binary(operation, a, b) => Node::binary(operation, of(a)?, of(b)?),
                Term::If(test, yes, no) => Node::conditional([of(test)?, of(yes)?, of(no)?]),
                Term::Stop(x) => of(x)?,
            })
        }
        let root = tree(self, [term, argument], MOST_DEPTH, &mut { MOST_NODES })?;
        Some(Expression { root: root.into() })
    }

    /// The largest terms beneath `results` that rest on this `variable` alone.
    pub fn parts_in(&self, variable: Id, results: &[Id]) -> Vec<Id> {
        let mut is_alone = Vec::with_capacity(self.size());
        for (id, term) in self.terms.iter().enumerate() {
            let is_other = id != variable && self.index_of(id).is_some();
            is_alone.push(!is_other && term.operands().iter().all(|&it| is_alone[it]));
        }
        let mut parts = self.beneath(results, |id| is_alone[id]);
        parts.retain(|&id| is_alone[id] && self.value(id).is_none());
        parts
    }

    /// `factor` times `term`.
    pub fn scaled(&mut self, factor: f64, term: Id) -> Id {
        match self.terms[term] {
            Term::Binary(Binary::Multiply, a, rest) if let Some(own) = self.value(a) => {
                self.scaled(factor * own, rest)
            }
            _ if factor == -1.0 => self.unary(Unary::Negate, term),
            _ => {
                let factor = self.number(factor);
                self.times(factor, term)
            }
        }
    }

    /// A product in which a factor of zero means that the other is absent, be it finite or not.
    pub fn times(&mut self, a: Id, b: Id) -> Id {
        let zero = self.number(0.0);
        // One order, with a number first, lets a product be shared however it is written.
        let key = |id: Id| (self.value(id).is_none(), id);
        let [a, b] = if key(a) <= key(b) { [a, b] } else { [b, a] };
        if a == zero || b == zero { zero } else { self.binary(Binary::Multiply, a, b) }
    }

    fn add(&mut self, term: Term) -> Id {
        *self.ids.entry(term).or_insert_with(|| {
            self.terms.push(term);
            self.terms.len() - 1
        })
    }

    /// A constant.
    pub fn number(&mut self, value: f64) -> Id {
        self.add(Term::Number((value + 0.0).to_bits()))
    }

    /// The constant that `id` is.
    pub fn value(&self, id: Id) -> Option<f64> {
        if let Term::Number(bits) = self.terms[id] { Some(f64::from_bits(bits)) } else { None }
    }

    /// An `operation` on one term.
    pub fn unary(&mut self, operation: Unary, x: Id) -> Id {
        match (operation, self.terms[x]) {
            (_, Term::Number(bits)) => self.number(operation.apply(f64::from_bits(bits))),
            (Unary::Negate, Term::Unary(Unary::Negate, inner)) => inner,
            _ => self.add(Term::Unary(operation, x)),
        }
    }

    /// An `operation` on two terms.
    pub fn binary(&mut self, operation: Binary, a: Id, b: Id) -> Id {
        match (operation, self.value(a), self.value(b)) {
            (_, Some(a), Some(b)) => self.number(operation.apply(a, b)),
            (Binary::Add, Some(0.0), _) | (Binary::Multiply, Some(1.0), _) => b,
            (Binary::Add | Binary::Subtract, _, Some(0.0))
            | (Binary::Multiply | Binary::Power, _, Some(1.0)) => a,
            (Binary::Subtract, Some(0.0), _) => self.unary(Unary::Negate, b),
            (Binary::Divide, _, Some(divisor)) if divisor.recip().is_normal() => {
                let inverse = self.number(divisor.recip());
                self.binary(Binary::Multiply, a, inverse)
            }
            (Binary::Power, _, Some(power))
                if power.fract() == 0.0 && power.abs() <= MOST_MULTIPLIED =>
            {
                self.whole_power(a, power as i32)
            }
            _ => self.add(Term::Binary(operation, a, b)),
        }
    }

    fn whole_power(&mut self, base: Id, power: i32) -> Id {
        let one = self.number(1.0);
        match power {
            0 => one,
            1 => base,
            ..0 => {
                let inverse = self.whole_power(base, -power);
                self.binary(Binary::Divide, one, inverse)
            }
            _ => {
                let half = self.whole_power(base, power / 2);
                let square = self.unary(Unary::Square, half);
                self.binary(Binary::Multiply, square, if power % 2 == 0 { one } else { base })
            }
        }
    }

    /// `yes` where the `condition` is not zero, and otherwise `no`.
    pub fn choose(&mut self, condition: Id, yes: Id, no: Id) -> Id {
        match self.value(condition) {
            Some(0.0) => no,
            Some(value) if !value.is_nan() => yes,
            _ => self.add(Term::If(condition, yes, no)),
        }
    }
}
