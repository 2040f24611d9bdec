//! Writes terms as formulas that the parser reads.

use std::collections::HashMap;

use super::graph::{Graph, Id, Term};
use super::parser::FUNCTIONS;
use super::tree::{Binary, Unary};
use crate::numbers::rounded;

/// A part that is used again gets a name if it is longer than this, in characters.
const LONGEST_REPEATED: usize = 24;

/// How tightly a text holds together, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Comparison,
    Sum,
    Product,
    Power,
    Atom,
}

type Text = (String, Binding);

impl Graph {
    /// The text of each of `results`, down to the terms that have `names`, as every variable must. Then the long
    /// parts that they share, each with a name of its own. Numbers have ten digits.
    pub fn texts(
        &self,
        results: &[Id],
        names: &HashMap<Id, String>,
    ) -> (Vec<String>, Vec<(String, String)>) {
        let is_named = |id: Id| names.contains_key(&id) && self.value(id).is_none();
        let (terms, mut uses) = (self.beneath(results, is_named), HashMap::<Id, usize>::new());
        let operands =
            terms.iter().filter(|&&id| !is_named(id)).flat_map(|&id| self.terms[id].operands());
        operands.chain(results.iter().copied()).for_each(|id| *uses.entry(id).or_default() += 1);
        let (mut texts, mut shared) = (HashMap::<Id, Text>::new(), Vec::new());
        for id in terms {
            // A text that is used once is moved, so that a long sum is not copied at each term.
            let mut operand = |id: Id| {
                if uses[&id] > 1 {
                    texts[&id].clone()
                } else {
                    texts.remove(&id).expect("operands come first")
                }
            };
            let mut text = match is_named(id) {
                true => (names[&id].clone(), Binding::Atom),
                false => written(self.terms[id], &mut operand),
            };
            if uses[&id] > 1 && text.0.len() > LONGEST_REPEATED && !is_named(id) {
                let name = format!("part{}", shared.len() + 1);
                shared.push((name.clone(), std::mem::replace(&mut text, (name, Binding::Atom)).0));
            }
            texts.insert(id, text);
        }
        (results.iter().map(|id| texts[id].0.clone()).collect(), shared)
    }
}

/// In brackets, unless it binds at `least` so tightly.
fn bound((text, binding): Text, least: Binding) -> String {
    if binding >= least { text } else { format!("({text})") }
}

fn written(term: Term, operand: &mut impl FnMut(Id) -> Text) -> Text {
    let mut call = |name: &str, first: String, arguments: &[Id]| {
        let arguments = Vec::from_iter(arguments.iter().map(|&id| operand(id).0));
        (format!("{name}({first}{})", arguments.join(", ")), Binding::Atom)
    };
    match term {
        Term::Variable(_) => unreachable!("every variable has a name"),
        Term::Number(bits) => {
            let value = rounded(f64::from_bits(bits), 10);
            let text = format!("{value:?}").trim_end_matches(".0").to_owned();
            (text, if value < 0.0 { Binding::Product } else { Binding::Atom })
        }
        Term::Stop(x) => operand(x),
        Term::If(test, yes, no) => call("if", String::new(), &[test, yes, no]),
        Term::Unary(Unary::Negate, x) => {
            let text = bound(operand(x), Binding::Product);
            (
                text.strip_prefix('-').map_or_else(|| format!("-{text}"), str::to_owned),
                Binding::Product,
            )
        }
        Term::Unary(Unary::Square, x) => (bound(operand(x), Binding::Atom) + "^2", Binding::Power),
        Term::Unary(Unary::Hermite(degree), x) => call("hermite", format!("{degree}, "), &[x]),
        Term::Unary(operation, x) => {
            let function = FUNCTIONS.iter().find(|entry| entry.1 == operation);
            call(function.expect("the others are written above").0, String::new(), &[x])
        }
        Term::Binary(operation, a, b) => {
            use Binding::{Atom, Comparison, Power, Product, Sum};
            let (symbol, binding, [left, right]) = match operation {
                Binary::Min => return call("min", String::new(), &[a, b]),
                Binary::Max => return call("max", String::new(), &[a, b]),
                Binary::Add => (" + ", Sum, [Sum, Sum]),
                Binary::Subtract => (" - ", Sum, [Sum, Product]),
                Binary::Multiply => ("*", Product, [Product, Product]),
                Binary::Divide => ("/", Product, [Product, Power]),
                Binary::Power => ("^", Power, [Atom, Atom]),
                Binary::Less => (" < ", Comparison, [Sum, Sum]),
                Binary::LessOrEqual => (" <= ", Comparison, [Sum, Sum]),
                Binary::Equal => (" == ", Comparison, [Sum, Sum]),
                Binary::NotEqual => (" != ", Comparison, [Sum, Sum]),
            };
            let (left, right) = (bound(operand(a), left), bound(operand(b), right));
            let text = match (operation, right.strip_prefix('-')) {
                (Binary::Add, Some(rest)) => left + " - " + rest,
                (_, Some(_)) => format!("{left}{symbol}({right})"),
                _ => left + symbol + &right,
            };
            (text, binding)
        }
    }
}
