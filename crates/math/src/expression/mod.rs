//! The arithmetic that users write in schedules, units, losses, observables and whole models.

mod breakpoints;
mod bumps;
mod function;
mod gradient;
mod graph;
mod interval;
mod mending;
mod parser;
mod program;
mod ridges;
mod slope;
mod system;
mod template;
mod text;
pub mod tree;
mod wide;

use std::sync::Arc;

use breakpoints::Search;
pub use function::Function;
pub use gradient::Gradient;
pub use graph::{Graph, Id};
use interval::Interval;
pub use parser::{ParseError, spelt_out};
pub use ridges::{Form, Ridges};
pub use system::System;
pub use template::{Meaning, Mention, Template};
use tree::Node;

/// A parsed formula in a fixed list of variables.
#[derive(Debug, Clone, PartialEq)]
pub struct Expression {
    root: Arc<Node>,
}

/// What the names of a formula stand for, where they are none of its variables.
pub trait Names {
    /// The formula in `variables` behind `name`, or what is wrong with it. None for an unknown name.
    fn meaning(&self, name: &str, variables: &[&str]) -> Option<Result<Expression, String>>;

    /// The names that it knows.
    fn all(&self) -> Vec<String>;
}

impl From<f64> for Expression {
    fn from(number: f64) -> Self {
        Self { root: Arc::new(Node::Number(number)) }
    }
}

impl Expression {
    /// Parses `text`, whose variables will be given in the order of `variables`.
    pub fn parse(text: &str, variables: &[impl AsRef<str>]) -> Result<Self, ParseError> {
        Self::parse_with(text, variables, None)
    }

    /// Like [`Self::parse`], where the text may also use some `names`.
    pub fn parse_with(
        text: &str,
        variables: &[impl AsRef<str>],
        names: Option<&dyn Names>,
    ) -> Result<Self, ParseError> {
        let variables: Vec<&str> = variables.iter().map(AsRef::as_ref).collect();
        Ok(Self { root: Arc::new(parser::parse(text, &variables, names)?) })
    }

    /// The value at the given variables. NaN in any part that is used makes the whole NaN.
    #[inline]
    pub fn evaluate(&self, variables: &[f64]) -> f64 {
        self.root.evaluate(variables)
    }

    /// [`Self::evaluate`], or where that is not finite, [`Function::mended_at`].
    #[inline]
    pub fn evaluate_mended(&self, variables: &[f64]) -> f64 {
        match self.evaluate(variables) {
            value if value.is_finite() => value,
            _ => Function::without_slope(self, variables.len()).mended_at(variables).value,
        }
    }

    /// The syntax tree, with constants folded. Spacing and spelling leave no trace in it.
    pub fn tree(&self) -> &Node {
        &self.root
    }

    /// Whether the variable at `index` appears.
    pub fn uses(&self, index: usize) -> bool {
        self.root.uses(index)
    }

    /// The value, if no variable appears.
    pub fn constant(&self) -> Option<f64> {
        self.root.number()
    }

    /// Where a comparison, `if`, `abs`, `sign`, `min` or `max` changes branch as the variable at
    /// `index` goes through (`low`, `high`) and the others keep their values. In increasing order.
    pub fn breakpoints(&self, variables: &[f64], index: usize, low: f64, high: f64) -> Vec<f64> {
        breakpoints::find(&Search { root: &self.root, variables, index, smooth: false }, low, high)
    }

    /// The [`Self::breakpoints`], and the zeros of each function's argument, base and divisor.
    /// Narrow bumps and steep smooth steps lie there, as in `exp(-((x - 1)/1e-6)^2)`.
    pub fn landmarks(&self, variables: &[f64], index: usize, low: f64, high: f64) -> Vec<f64> {
        breakpoints::find(&Search { root: &self.root, variables, index, smooth: true }, low, high)
    }

    /// Where an integration over the variable at `index`, from zero to `end`, must stop in order to
    /// miss nothing: the [`Self::breakpoints`], and the turns of smooth bumps. In no order.
    pub fn stops(&self, variables: &[f64], index: usize, end: f64) -> Vec<f64> {
        /// Keeps a piece clear of the round-off in its ends.
        const INSET: f64 = 1e-12;
        let search = Search { root: &self.root, variables, index, smooth: false };
        let mut stops = breakpoints::find(&search, 0.0, end);
        let edges = [&[0.0], &stops[..], &[end]].concat();
        let inside = |&[low, high]: &[f64; 2]| Interval {
            low: (low * (1.0 + INSET)).next_up(),
            high: high * (1.0 - INSET),
        };
        let pieces = edges.array_windows().map(inside).filter(|piece| piece.low < piece.high);
        stops.extend(bumps::find(&search, &pieces.collect::<Vec<_>>()));
        stops
    }

    /// The expressions at whose zeros `abs`, `sign`, `min`, `max` or a comparison changes branch.
    pub fn kinks(&self) -> Vec<Self> {
        let mut kinks = Vec::new();
        self.root.collect_kinks(&mut kinks);
        kinks.into_iter().map(|kink| Self { root: Arc::new(kink) }).collect()
    }

    /// Whether it takes a root or a logarithm, or divides by a variable, and so may have a singularity.
    pub fn may_be_singular(&self) -> bool {
        self.root.may_be_singular()
    }

    /// A bound on its degree, if it is a polynomial in variables that have these `degrees`.
    pub fn degree(&self, degrees: &[u32]) -> Option<u32> {
        self.root.degree(degrees)
    }

    /// The largest parts of the expression in which none of the variables at `others` appears.
    pub fn parts_free_of(&self, others: &[usize]) -> Vec<Self> {
        let mut parts = Vec::new();
        self.root.collect_free_of(others, &mut parts);
        parts.into_iter().map(|part| Self { root: Arc::new(part.clone()) }).collect()
    }

    /// The expressions whose zeros are its [`Self::landmarks`], if they use a variable at `indices`.
    pub fn switches(&self, indices: &[usize]) -> Vec<Self> {
        let mut switches = Vec::new();
        let is_wanted = |node: &Node| indices.iter().any(|&index| node.uses(index));
        self.root.collect_switches(&is_wanted, &mut switches);
        switches.into_iter().map(|switch| Self { root: Arc::new(switch) }).collect()
    }
}
