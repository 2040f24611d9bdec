//! A model that the user has typed whole: one loss, or one update, in the fields and the overlaps.
//!
//! Let W = (B; J) have the teacher's vectors first. One example, of L inputs ξ_t, gives each unit a push d_it for
//! each input and a mixing m_ia for each vector, and each scalar w a step g:
//!
//! ```text
//! J_i ← J_i + (η_i/N) (Σ_t d_it ξ_t + Σ_a m_ia W_a)        w ← w + (η_w/N) g
//! ```
//!
//! The scalars take the place of the second layer. Each random variable is a function of one standard normal.

mod cells;
mod cubature;
mod derivation;
mod formulas;
mod frame;
mod probing;
mod setting;
mod span;
mod symmetry;

use std::collections::HashMap;
use std::sync::OnceLock;

use ndarray::Array2;
use orderpar_math::expression::{Graph, Id};

use super::{Constraint, OrderParameters};
use crate::Schedule;
pub use cubature::{TypedCubature, Wanted};
pub use formulas::Formulas;
pub use frame::{Frame, Nodes};
use probing::Traits;
pub use setting::Setting;
pub use symmetry::Image;

/// A number that formulas may name. Vectors, tokens and members are counted from zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Argument {
    /// The product of a vector and a token.
    Field(usize, usize),
    /// The product of a student's vector and a vector that is no later.
    Overlap(usize, usize),
    /// A scalar.
    Scalar(usize),
    /// The standard normal behind a random variable.
    Normal(usize),
    /// α.
    Alpha,
}

/// A scalar or a random variable.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    /// Its name, less the subscripts.
    pub family: String,
    /// They count from one.
    pub subscripts: Vec<i64>,
}

impl std::fmt::Display for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.family)?;
        self.subscripts.iter().try_for_each(|subscript| write!(f, "_{subscript}"))
    }
}

/// A typed model with its sums written out.
#[derive(Debug, Clone, Default)]
pub struct Expansion {
    /// All that was typed, in one spelling. Stored runs are known by it.
    pub source: String,
    /// Holds every term.
    pub graph: Graph,
    /// What each variable of the graph stands for.
    pub arguments: HashMap<Id, Argument>,
    /// The user's names for terms.
    pub names: HashMap<Id, String>,
    /// L, if formulas number the tokens.
    pub tokens: Option<usize>,
    /// The unit and the vector of each mixing that is not zero.
    pub mixings: Vec<(usize, usize)>,
    /// In the order of the second layer.
    pub scalars: Vec<Member>,
    /// A discrete one has the shares of its values. Its normal picks them in that order.
    pub random: Vec<(Member, Vec<Schedule>)>,
    /// The key of the step, and its terms: the K pushes of each token, the mixings, and the steps of the scalars.
    pub step: (String, Vec<Id>),
    /// The key of what ε_g is the mean of, and its term.
    pub error: (String, Id),
}

/// The compiled form of a rule.
#[derive(Debug)]
pub struct TypedRule {
    expansion: Expansion,
    /// The terms of [`Expansion::step`].
    pub step: Formulas,
    /// That of [`Expansion::error`].
    pub error: Formulas,
    /// The parts of the formulas that rest on α alone, and α itself.
    schedules: Vec<Schedule>,
    teachers: usize,
    start: Setting,
    keeps_lengths: bool,
    traits: OnceLock<Traits>,
    exchanges: OnceLock<Vec<[bool; 2]>>,
}

impl PartialEq for TypedRule {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

impl TypedRule {
    /// Compiles an `expansion` for a teacher with the overlaps `t`, and a `student` that starts so.
    pub fn new(
        expansion: Expansion,
        t: &Array2<f64>,
        student: &OrderParameters,
        constraint: Constraint,
    ) -> Self {
        let Expansion { graph, arguments, step, error, .. } = &expansion;
        let results = [&step.1[..], &[error.1]].concat();
        let alpha =
            graph.variables_of(&results).into_iter().find(|id| arguments[id] == Argument::Alpha);
        let of_alpha = |alpha: Id| {
            let parts = graph.parts_in(alpha, &results).into_iter().chain([alpha]);
            parts.filter_map(move |part| graph.expression(part, alpha)).map(Schedule::Formula)
        };
        Self {
            step: Formulas::new(&expansion, &step.0, &step.1),
            error: Formulas::new(&expansion, &error.0, &[error.1]),
            schedules: alpha.into_iter().flat_map(of_alpha).collect(),
            teachers: t.nrows(),
            start: Setting::new(t, student, None, 0.0),
            keeps_lengths: constraint == Constraint::Sphere,
            traits: OnceLock::new(),
            exchanges: OnceLock::new(),
            expansion,
        }
    }

    /// [`Expansion::source`].
    pub fn source(&self) -> &str {
        &self.expansion.source
    }

    /// L.
    pub fn tokens(&self) -> usize {
        self.expansion.tokens.unwrap_or(1)
    }

    /// [`Expansion::mixings`].
    pub fn mixings(&self) -> &[(usize, usize)] {
        &self.expansion.mixings
    }

    /// [`Expansion::scalars`].
    pub fn scalars(&self) -> &[Member] {
        &self.expansion.scalars
    }

    /// The number of random variables.
    pub fn normals(&self) -> usize {
        self.expansion.random.len()
    }

    /// The functions of α inside its formulas, where they have any.
    pub fn schedules(&self) -> &[Schedule] {
        &self.schedules
    }

    /// The unit that each push, and then each mixing, moves.
    pub fn moved_units(&self) -> impl Iterator<Item = usize> {
        let pushed = (0..self.students()).cycle().take(self.students() * self.tokens());
        pushed.chain(self.mixings().iter().map(|mixing| mixing.0))
    }

    /// Whether a formula names this vector, or a step adds it.
    pub fn involves(&self, vector: usize) -> bool {
        let names = |argument: &Argument| match *argument {
            Argument::Field(own, _) => own == vector,
            Argument::Overlap(first, second) => first == vector || second == vector,
            _ => false,
        };
        self.step.arguments().iter().chain(self.error.arguments()).any(names)
            || self.mixings().iter().any(|mixing| mixing.1 == vector)
    }

    /// Whether every push, mixing and step is zero.
    pub fn is_idle(&self) -> bool {
        self.expansion.step.1.iter().all(|&term| self.expansion.graph.value(term) == Some(0.0))
    }

    fn vectors(&self) -> usize {
        self.start.overlaps.nrows()
    }

    fn students(&self) -> usize {
        self.vectors() - self.teachers
    }

    /// The standard normals behind one example: one for each vector in each token, and then those of the random
    /// variables.
    pub fn dimensions(&self) -> usize {
        self.tokens() * self.vectors() + self.normals()
    }
}
