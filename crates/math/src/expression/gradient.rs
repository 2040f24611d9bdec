//! The derivatives of one term in all its variables at once, taken backwards.
//!
//! They are pointwise, so a jump adds nothing. Where `min`, `max` or `abs` changes branch, the slope is the
//! mean of the two sides, which is right for any smooth sum of such terms.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Graph, Id, Term};
use super::tree::{Binary, Unary};

/// The derivative of the whole in one term. Its constant factor is kept apart, and so multiplied only once.
#[derive(Clone, Copy)]
struct Adjoint {
    factor: f64,
    term: Id,
    /// Whether it comes through a branch of `if`. The other branch then need not be finite.
    is_conditional: bool,
    /// Whether it comes through a function whose slope may be infinite, as in sqrt(max(x, 0)).
    is_singular: bool,
}

/// The slopes of a term.
pub struct Gradient {
    /// By the index of the variable. Those that are zero are left out.
    pub slopes: HashMap<usize, Id>,
    /// The terms that were visited.
    pub visits: usize,
}

impl Graph {
    /// Adds the gradient of `term`.
    pub fn gradient(&mut self, term: Id) -> Gradient {
        let whole = Adjoint {
            factor: 1.0,
            term: self.number(1.0),
            is_conditional: false,
            is_singular: false,
        };
        let mut waiting = BTreeMap::from([(term, whole)]);
        let mut gradient = Gradient { slopes: HashMap::new(), visits: 0 };
        // A term comes after its operands, so the last one has heard from all its users.
        while let Some((id, adjoint)) = waiting.pop_last() {
            gradient.visits += 1;
            if let Some(index) = self.index_of(id) {
                gradient.slopes.insert(index, self.scaled(adjoint.factor, adjoint.term));
            }
            for (place, operand) in self.terms[id].operands().into_iter().enumerate() {
                if self.value(operand).is_none()
                    && let Some(passed) = self.passed(id, place, adjoint)
                {
                    let sum = waiting.get(&operand).map_or(passed, |&it| self.sum(it, passed));
                    waiting.insert(operand, sum);
                }
            }
        }
        gradient
    }

    /// What the term `id` passes on of its `adjoint` to its operand at this `place`, unless that is zero.
    fn passed(&mut self, id: Id, place: usize, adjoint: Adjoint) -> Option<Adjoint> {
        let [zero, one] = [0.0, 1.0].map(|value| self.number(value));
        let seeds = if place == 0 { [one, zero] } else { [zero, one] };
        let (factor, slope) = match (self.terms[id], place) {
            (Term::If(test, ..), 1..) => {
                let [yes, no] =
                    if place == 1 { [adjoint.term, zero] } else { [zero, adjoint.term] };
                let term = self.choose(test, yes, no);
                return Some(Adjoint { term, is_conditional: true, ..adjoint });
            }
            (Term::Binary(operation @ (Binary::Min | Binary::Max), a, b), _) => {
                let gap = self.binary(Binary::Subtract, a, b);
                let sign = self.unary(Unary::Sign, gap);
                let wins_above = (operation == Binary::Max) == (place == 0);
                let twice_share =
                    self.binary(if wins_above { Binary::Add } else { Binary::Subtract }, one, sign);
                let term = if adjoint.is_singular {
                    self.chain(adjoint.term, twice_share)
                } else {
                    self.times(adjoint.term, twice_share)
                };
                return Some(Adjoint { factor: 0.5 * adjoint.factor, term, ..adjoint });
            }
            (Term::Binary(operation, a, b), _) => {
                (1.0, self.binary_slope(operation, [a, b], seeds, id))
            }
            (Term::Unary(operation, x), _) => self.outer_slope(operation, x, id),
            _ => return None,
        };
        let term = match self.value(slope) {
            Some(_) => adjoint.term,
            None if adjoint.is_conditional => self.chain(slope, adjoint.term),
            None => self.times(adjoint.term, slope),
        };
        let factor = adjoint.factor * factor * self.value(slope).unwrap_or(1.0);
        let is_singular = adjoint.is_singular
            || matches!(
                self.terms[id],
                Term::Unary(Unary::Sqrt | Unary::Asin | Unary::Acos, _)
                    | Term::Binary(Binary::Power, ..)
            );
        (factor != 0.0).then_some(Adjoint { factor, term, is_singular, ..adjoint })
    }

    fn sum(&mut self, first: Adjoint, second: Adjoint) -> Adjoint {
        let is_conditional = first.is_conditional || second.is_conditional;
        let (factor, term) = if first.term == second.term {
            (first.factor + second.factor, first.term)
        } else if first.factor == 0.0 {
            (second.factor, second.term)
        } else {
            let ratio = second.factor / first.factor;
            let other = self.scaled(ratio.abs(), second.term);
            let operation = if ratio < 0.0 { Binary::Subtract } else { Binary::Add };
            (first.factor, self.binary(operation, first.term, other))
        };
        Adjoint {
            factor,
            term,
            is_conditional,
            is_singular: first.is_singular || second.is_singular,
        }
    }
}
