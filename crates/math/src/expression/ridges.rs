//! How formulas depend on their Gaussian arguments, which decides how they can be averaged.
//!
//! They do so through a few affine forms, such as x + Σ c R. A form is a ridge if it passes through anything but
//! a polynomial. Only the ridges need a grid, and along the other forms a few nodes are exact.

use std::collections::BTreeSet;

use super::System;
use super::graph::{Graph, Id, Term};
use super::tree::{Binary, Unary};

/// How fine a grid a function needs along its argument, in the measure of a unit's steepness. That of erf(x/√2) is
/// 3.5, and so 7 for erf(x). 14 serves for tanh and any other function with poles. The exponential has none, but the sigmoids
/// that are made of it do, at twice the distance. Between its kinks a function is as smooth as a polynomial.
const OF_ERF: f64 = 7.0;
const OF_EXP: f64 = 5.0;
const OF_OTHERS: f64 = 14.0;
const OF_KINKS: f64 = 1.0;

/// A term that is affine in the Gaussian arguments.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// The results may have a kink or a jump where it is zero, and are so steep elsewhere.
    Kink(f64),
    /// The results are so steep along it.
    Ridge(f64),
    /// At given ridges, the results are polynomials in it.
    Polynomial,
    /// It needs no nodes of its own, since it is fixed or matters only through the others.
    Passive,
}

impl Form {
    /// How steep the results are along it, if it needs a grid.
    pub fn steepness(self) -> Option<f64> {
        match self {
            Self::Kink(steepness) | Self::Ridge(steepness) => Some(steepness),
            Self::Polynomial | Self::Passive => None,
        }
    }
}

/// A system, cut in two at its forms.
#[derive(Debug, Clone)]
pub struct Ridges {
    /// The ridges come first, in the order of a grid's loops from the outside in.
    pub forms: Vec<Form>,
    /// Whether the results are constant between the kinks.
    pub are_steps: bool,
    /// From the arguments to the forms.
    pub inner: System,
    /// From the forms to the results.
    pub outer: System,
    /// From the forms to each number that changes sign at a curved kink.
    pub surfaces: Vec<System>,
    /// Of each result, in the polynomial forms.
    pub degrees: Vec<u32>,
}

/// How a term depends on the Gaussian arguments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Fixed,
    Affine,
    Higher,
}

/// What the results do with a term.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// Above zero if it passes through anything but a polynomial.
    steepness: f64,
    is_kink: bool,
    /// Whether it is a constant multiple of a ridge.
    lies_on_ridge: bool,
    /// Whether it reaches a result through a polynomial.
    is_factor: bool,
}

struct Analysis {
    graph: Graph,
    orders: Vec<Order>,
    usages: Vec<Usage>,
    surfaces: BTreeSet<Id>,
}

impl Ridges {
    /// For a `system` with an entry of `is_gaussian` for each of its arguments.
    pub fn new(system: &System, is_gaussian: &[bool]) -> Self {
        let mut graph = Graph::clone(&system.graph);
        let arguments = Vec::from_iter((0..is_gaussian.len()).map(|index| graph.variable(index)));
        let needed = graph.beneath(&system.results, |_| false);
        let gaps = Vec::from_iter(needed.iter().map(|&id| gap(&mut graph, id)));
        let mut analysis = Analysis::new(graph, is_gaussian);
        system.results.iter().for_each(|&result| analysis.usages[result].is_factor = true);
        needed.iter().zip(gaps).rev().for_each(|(&id, gap)| analysis.pass_down(id, gap));

        let Analysis { graph, orders, usages, surfaces } = &analysis;
        let (degrees, surfaces) = (analysis.degrees(), Vec::from_iter(surfaces.iter().copied()));
        let is_form = |id: Id| orders[id] < Order::Higher;
        let kinks = (0..graph.size()).filter(|&id| usages[id].is_kink);
        let wanted = Vec::from_iter(system.results.iter().chain(&surfaces).copied().chain(kinks));
        let kind = |id: Id| match usages[id] {
            _ if orders[id] == Order::Fixed => (3, Form::Passive),
            Usage { is_kink: true, steepness, .. } => (0, Form::Kink(steepness)),
            Usage { steepness, .. } if steepness > 0.0 => (1, Form::Ridge(steepness)),
            Usage { is_factor: true, .. } if degrees[id] > 0 => (2, Form::Polynomial),
            _ => (3, Form::Passive),
        };
        let mut forms = graph.beneath(&wanted, is_form);
        forms.retain(|&id| is_form(id) && graph.value(id).is_none());
        forms.sort_by_key(|&id| kind(id).0);
        let ridges = forms.iter().filter(|&&id| kind(id).1.steepness().is_some()).count();
        if !surfaces.is_empty() {
            // A surface is best crossed along the ridge in which it is straightest, so that comes last.
            forms[..ridges].sort_by(|&a, &b| usages[b].steepness.total_cmp(&usages[a].steepness));
        }
        let is_switch = |&id: &Id| match kind(id).1 {
            Form::Kink(OF_KINKS) | Form::Passive => {
                orders[id] == Order::Fixed || !usages[id].is_factor
            }
            _ => false,
        };
        Self {
            forms: forms.iter().map(|&id| kind(id).1).collect(),
            are_steps: surfaces.is_empty() && forms.iter().all(is_switch),
            inner: System::new(graph, &arguments, &forms),
            outer: System::new(graph, &forms, &system.results),
            surfaces: surfaces.iter().map(|&it| System::new(graph, &forms, &[it])).collect(),
            degrees: system.results.iter().map(|&result| degrees[result]).collect(),
        }
    }

    /// Whether the results have any kink or jump.
    pub fn are_kinked(&self) -> bool {
        matches!(self.forms.first(), Some(Form::Kink(_))) || !self.surfaces.is_empty()
    }
}

impl System {
    /// Whether it has a kink, a jump or a root in any argument, and so may feel round-off in the first order.
    pub fn has_cusps(&self) -> bool {
        self.graph.terms.iter().any(|term| match *term {
            Term::Unary(operation, _) => {
                matches!(
                    operation,
                    Unary::Abs | Unary::Sign | Unary::Sqrt | Unary::Asin | Unary::Acos
                )
            }
            Term::Binary(operation, ..) => operation.switches() || operation == Binary::Power,
            _ => false,
        })
    }
}

/// The term whose sign picks the branch of the term `id`, if that has branches.
fn gap(graph: &mut Graph, id: Id) -> Option<Id> {
    match graph.terms[id] {
        Term::Unary(Unary::Abs | Unary::Sign, x) => Some(x),
        Term::Binary(operation, a, b) if operation.switches() => {
            // One order for a pair, with a number last, so that the same kink is the same term.
            let mut pair = [a, b];
            pair.sort_by_key(|&it| (graph.value(it).is_some(), it));
            Some(graph.binary(Binary::Subtract, pair[0], pair[1]))
        }
        _ => None,
    }
}

impl Analysis {
    fn new(graph: Graph, is_gaussian: &[bool]) -> Self {
        let mut orders: Vec<Order> = Vec::with_capacity(graph.size());
        for &term in &graph.terms {
            let highest = term.operands().into_iter().map(|it| orders[it]).max();
            let is_linear = match term {
                Term::Unary(Unary::Negate, _)
                | Term::Binary(Binary::Add | Binary::Subtract, ..) => true,
                Term::Binary(Binary::Multiply, a, b) => orders[a].min(orders[b]) == Order::Fixed,
                Term::Binary(Binary::Divide, _, fixed) | Term::If(fixed, ..) => {
                    orders[fixed] == Order::Fixed
                }
                _ => false,
            };
            orders.push(match (term, highest) {
                (Term::Variable(index), _) if is_gaussian[index] => Order::Affine,
                (_, None | Some(Order::Fixed)) => Order::Fixed,
                (_, Some(highest)) if is_linear => highest,
                _ => Order::Higher,
            });
        }
        let usages = vec![Usage::default(); graph.size()];
        Self { graph, orders, usages, surfaces: BTreeSet::new() }
    }

    /// Whether `term` is a polynomial in its operand at `place`, once the ridges are given.
    fn is_polynomial(&self, term: Term, place: usize) -> bool {
        match term {
            Term::Unary(operation, _) => {
                matches!(operation, Unary::Negate | Unary::Square | Unary::Hermite(_) | Unary::Abs)
            }
            Term::Binary(Binary::Divide, ..) => place == 0,
            Term::Binary(operation, ..) => {
                matches!(
                    operation,
                    Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Min | Binary::Max
                )
            }
            // A derivative writes a product as if(a, a*b, 0).
            Term::If(test, yes, no) => {
                let is_product = matches!(self.graph.terms[yes], Term::Binary(Binary::Multiply, a, b) if a == test || b == test);
                place > 0 || (is_product && self.graph.value(no) == Some(0.0))
            }
            _ => true,
        }
    }

    /// Tells the operands of the term `id` how they are used. `gap` picks its branch.
    fn pass_down(&mut self, id: Id, gap: Option<Id>) {
        let (term, own) = (self.graph.terms[id], self.usages[id]);
        if self.orders[id] < Order::Higher {
            let multiple = match term {
                Term::Unary(Unary::Negate, x) => Some(x),
                Term::Binary(Binary::Multiply, a, b) => {
                    self.graph.value(a).map(|_| b).or(self.graph.value(b).map(|_| a))
                }
                _ => None,
            };
            multiple.into_iter().for_each(|it| {
                self.usages[it].lies_on_ridge |= own.lies_on_ridge || own.steepness > 0.0
            });
            return;
        }
        gap.into_iter().for_each(|gap| self.add_kinks(gap));
        let is_curved = gap.is_some_and(|gap| self.orders[gap] == Order::Higher);
        for (place, operand) in term.operands().into_iter().enumerate() {
            let is_polynomial = self.is_polynomial(term, place);
            let inherited = if is_polynomial { own.steepness } else { 0.0 };
            let steepness = match term {
                _ if is_curved => inherited.max(OF_KINKS),
                Term::Unary(Unary::Square, _) if inherited > 0.0 => inherited.max(2.0),
                Term::Unary(Unary::Hermite(degree), _) if inherited > 0.0 => {
                    inherited.max(degree.into())
                }
                _ if is_polynomial || gap.is_some() => inherited,
                Term::Unary(Unary::Erf | Unary::Erfc, _) => OF_ERF,
                Term::Unary(Unary::Exp, _) => OF_EXP,
                Term::If(..) => OF_KINKS,
                _ => OF_OTHERS,
            };
            let usage = &mut self.usages[operand];
            usage.steepness = usage.steepness.max(steepness);
            usage.is_factor |= own.is_factor && is_polynomial;
        }
    }

    /// Notes where `gap` changes sign. A product does so where any factor does.
    fn add_kinks(&mut self, gap: Id) {
        let mut waiting = vec![gap];
        let mut seen = BTreeSet::new();
        while let Some(id) = waiting.pop() {
            match (self.orders[id], self.graph.terms[id]) {
                _ if !seen.insert(id) => {}
                (Order::Fixed, _) => {}
                (Order::Affine, _) => {
                    let usage = &mut self.usages[id];
                    (usage.is_kink, usage.steepness) = (true, usage.steepness.max(OF_KINKS));
                }
                (
                    _,
                    term @ (Term::Unary(Unary::Negate, _)
                    | Term::Binary(Binary::Multiply | Binary::Divide, ..)),
                ) => {
                    waiting.extend(term.operands());
                }
                _ => drop(self.surfaces.insert(id)),
            }
        }
    }

    /// Of every term, in what the ridges leave open.
    fn degrees(&self) -> Vec<u32> {
        let mut degrees: Vec<u32> = Vec::with_capacity(self.graph.size());
        for (id, &term) in self.graph.terms.iter().enumerate() {
            let operands = term.operands().into_iter().enumerate();
            let of_factors =
                operands.filter(|it| self.is_polynomial(term, it.0)).map(|it| degrees[it.1]);
            let Usage { steepness, lies_on_ridge, .. } = self.usages[id];
            degrees.push(match term {
                _ if self.orders[id] == Order::Fixed || steepness > 0.0 || lies_on_ridge => 0,
                Term::Variable(_) => 1,
                Term::Unary(Unary::Square, x) => degrees[x].saturating_mul(2),
                Term::Unary(Unary::Hermite(degree), x) => degrees[x].saturating_mul(degree.into()),
                Term::Binary(Binary::Multiply, a, b) => degrees[a].saturating_add(degrees[b]),
                _ => of_factors.max().unwrap_or(0),
            });
        }
        degrees
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expression::Expression;

    #[test]
    fn only_what_passes_through_a_function_is_a_ridge() {
        use Form::{Kink, Passive, Polynomial, Ridge};
        // The fields are x, y and z, and R is fixed.
        for (text, forms, surfaces, degree) in [
            ("(x + R*y)^2*z", &[Polynomial, Polynomial][..], 0, 3),
            ("erf((x + R*y)/2)*(x + R*y)*z", &[Ridge(OF_ERF), Polynomial, Passive], 0, 1),
            ("(x > y)*sqrt(R)", &[Kink(OF_KINKS), Passive, Passive, Passive], 0, 0),
            ("(x*y > 0)*max(z, 0)", &[Kink(OF_KINKS); 3], 0, 0),
            ("max(x - y^2, 0)*z", &[Ridge(2.0), Ridge(OF_KINKS), Polynomial], 1, 1),
        ] {
            let mut graph = Graph::default();
            let tree = Expression::parse(text, &["x", "y", "z", "R"]).unwrap();
            let result = graph.add_tree(tree.tree());
            let ridges =
                Ridges::new(&System::of_whole(graph, 4, vec![result]), &[true, true, true, false]);
            assert_eq!(
                (&ridges.forms[..], ridges.surfaces.len(), ridges.degrees[0]),
                (forms, surfaces, degree),
                "{text}"
            );
            assert_eq!(ridges.are_steps, text.starts_with("(x > y)"));
            let point = [0.7, 0.4, 1.3, 0.2];
            let found = ridges.outer.at(&ridges.inner.at(&point).0).0[0];
            assert!((found - tree.evaluate(&point)).abs() < 1e-14, "{text}");
        }
    }
}
