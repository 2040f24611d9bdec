//! Writes out the sums and the names of a typed model, into one graph.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use ndarray::Array2;
use orderpar_math::expression::tree::{Binary, Node, Unary};
use orderpar_math::expression::{Gradient, Id, Meaning, Mention, Template};
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::typed::{Argument, Expansion, Member};
use orderpar_model::{InputError, Schedule};

use super::declarations::Declarations;
use crate::arrays::MODERATE;
use crate::entry::Entry;
use crate::error::Parsed;
use crate::reader::Reader;

/// A scalar with all that moves it.
pub(super) struct Scalar {
    pub member: Member,
    pub start: f64,
    pub rate: Schedule,
    pub step: Id,
}

/// The most operations that are written out, with those of the derivatives. It takes a fraction of a second to
/// get there. A tied autoencoder of 32 units has about 20,000.
const MOST_OPERATIONS: usize = 2_000_000;

/// Bounds the recursion, through operations and definitions alike, to about a megabyte of stack without optimisation.
const MOST_DEPTH: usize = 300;

/// What a variable of the graph stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Variable {
    Argument(Argument),
    /// The input of this token, in an update.
    Input(usize),
    /// This vector, likewise.
    Vector(usize),
}

/// What a part of a formula comes to.
#[derive(Clone)]
pub(super) struct Value {
    pub term: Id,
    /// If it is a vector, where the formula mentions one of those in it.
    pub vector: Option<Range<usize>>,
}

impl From<Id> for Value {
    fn from(term: Id) -> Self {
        Self { term, vector: None }
    }
}

/// A formula, and the indices that are bound in it.
pub(super) struct Scope<'s> {
    entry: &'s Entry<'s>,
    template: &'s Template,
    pub indices: Vec<(&'s str, i64)>,
}

impl Scope<'_> {
    pub fn text(&self, span: &Range<usize>) -> &str {
        &self.entry.value.as_str().unwrap_or_default()[span.clone()]
    }

    /// An error at this `span` of the formula.
    pub fn error(&self, span: &Range<usize>, problem: impl Display) -> InputError {
        self.entry.error_within(span.clone(), problem)
    }

    pub fn index(&self, name: &str) -> Option<i64> {
        self.indices.iter().rfind(|index| index.0 == name).map(|index| index.1)
    }

    /// Whether `node` is the name of an index.
    pub fn is_index(&self, node: &Node) -> bool {
        let Node::Variable(mention) = node else { return false };
        matches!(&self.template.mentions[*mention].meaning, Meaning::Name(name, _) if self.index(name).is_some())
    }
}

pub(super) struct Expander<'a> {
    pub reader: &'a Reader<'a>,
    pub declarations: Declarations<'a>,
    pub expansion: Expansion,
    pub students: usize,
    /// T.
    pub teacher: Array2<f64>,
    /// The last α.
    pub end: f64,
    variables: HashMap<Variable, usize>,
    /// What each member of each declaration has come to.
    pub members: HashMap<(usize, Member), Value>,
    /// The members that are being written out, each inside the one before it.
    pub open: Vec<Member>,
    /// Each scalar that has been named, with its declaration.
    pub scalars: Vec<(usize, Member)>,
    operations: usize,
    depth: usize,
}

impl<'a> Expander<'a> {
    pub fn new(
        reader: &'a Reader<'a>,
        net: &TwoLayer,
        tokens: Option<usize>,
        end: f64,
    ) -> Parsed<Self> {
        let mut expander = Self {
            reader,
            declarations: Declarations::new(reader)?,
            expansion: Expansion { tokens, ..Expansion::default() },
            students: net.students(),
            teacher: net.teacher.t.clone(),
            end,
            variables: HashMap::new(),
            members: HashMap::new(),
            open: Vec::new(),
            scalars: Vec::new(),
            operations: 0,
            depth: 0,
        };
        expander.declarations.source.extend(tokens.map(|it| ("L".to_owned(), it.to_string())));
        expander.refuse_taken_names()?;
        Ok(expander)
    }

    pub fn teachers(&self) -> usize {
        self.teacher.nrows()
    }

    pub fn tokens(&self) -> usize {
        self.expansion.tokens.unwrap_or(1)
    }

    /// The term of a `variable`.
    pub fn variable(&mut self, variable: Variable) -> Id {
        let next = self.variables.len();
        let term = self.expansion.graph.variable(*self.variables.entry(variable).or_insert(next));
        if let Variable::Argument(argument) = variable {
            self.expansion.arguments.insert(term, argument);
        }
        term
    }

    /// The gradient of a `term` of the formula in `entry`.
    pub fn gradient(&mut self, entry: &Entry<'_>, term: Id) -> Parsed<Gradient> {
        let gradient = self.expansion.graph.gradient(term);
        self.count(entry, gradient.visits)?;
        Ok(gradient)
    }

    /// The entry of a `gradient` for this `variable`, unless it is zero.
    pub fn slope(&self, gradient: &Gradient, variable: Variable) -> Option<Id> {
        let slope = *gradient.slopes.get(self.variables.get(&variable)?)?;
        (self.expansion.graph.value(slope) != Some(0.0)).then_some(slope)
    }

    /// The number, or the formula for one, that `entry` holds.
    pub fn scalar(&mut self, entry: &Entry<'_>, indices: &[(&str, i64)]) -> Parsed<Id> {
        if !self.declarations.source.contains_key(entry.key) {
            self.declarations.read(entry)?;
        }
        match self.formula(entry, indices)? {
            Value { vector: Some(span), .. } => {
                let problem = "must be a number, but this is a vector; only `training.update` holds vectors. \
                               Their products are `x_i`, `y_n`, `Q_i_k` and `R_i_n`";
                Err(entry.error_within(span, problem))
            }
            value => Ok(value.term),
        }
    }

    /// The update of this `unit`, which `entry` holds.
    pub fn vector(&mut self, entry: &Entry<'_>, unit: usize) -> Parsed<Id> {
        self.declarations.read(entry)?;
        let value = self.formula(entry, &[("i", unit as i64 + 1)])?;
        if value.vector.is_none() && self.expansion.graph.value(value.term) != Some(0.0) {
            return Err(entry.error("is a number, and must be the step of J_i: a sum of multiples of `input`, `J_k` and `B_n`"));
        }
        Ok(value.term)
    }

    /// What `entry` holds, once it has been read.
    pub fn formula(&mut self, entry: &Entry<'_>, indices: &[(&str, i64)]) -> Parsed<Value> {
        let Some(text) = entry.value.as_str() else {
            let number = entry
                .number(&MODERATE)
                .map_err(|_| entry.expected(format!("a formula, or {}", MODERATE.1)))?;
            return Ok(self.expansion.graph.number(number).into());
        };
        let template = &self.declarations.template(text);
        self.expand(&mut Scope { entry, template, indices: indices.to_vec() }, &template.root)
    }

    fn count(&mut self, entry: &Entry<'_>, operations: usize) -> Parsed<()> {
        self.operations = self.operations.saturating_add(operations);
        if self.operations.max(self.expansion.graph.size()) > MOST_OPERATIONS {
            return Err(entry.error(format!(
                "takes the model past {MOST_OPERATIONS} operations once its sums are written out; use fewer units, \
                 or name an inner sum under `define`, which writes it out once"
            )));
        }
        Ok(())
    }

    pub fn expand<'s>(&mut self, scope: &mut Scope<'s>, node: &'s Node) -> Parsed<Value> {
        self.count(scope.entry, 1)?;
        if self.depth == MOST_DEPTH {
            return Err(scope.entry.error(format!(
                "is nested more than {MOST_DEPTH} deep; a family that names itself needs an end, as in \
                 `if(k == 1, x_1, tanh(h_(k-1)))`"
            )));
        }
        self.depth += 1;
        let value = match node {
            Node::Number(value) => Ok(self.expansion.graph.number(*value).into()),
            Node::Variable(mention) => self.mention(scope, &scope.template.mentions[*mention]),
            Node::Unary(operation, operand) => self.unary(scope, *operation, operand),
            Node::Binary(operation, operands) => self.binary(scope, *operation, operands),
            Node::If(parts) => self.choice(scope, parts),
        };
        self.depth -= 1;
        value
    }

    /// What `node` comes to, where no vector may stand.
    fn number<'s>(&mut self, scope: &mut Scope<'s>, node: &'s Node) -> Parsed<Id> {
        let value = self.expand(scope, node)?;
        value
            .vector
            .map_or(Ok(value.term), |span| Err(not_linear(scope, &span, "is inside a function")))
    }

    fn unary<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        operation: Unary,
        operand: &'s Node,
    ) -> Parsed<Value> {
        let value = match operation {
            Unary::Negate => self.expand(scope, operand)?,
            _ => self.number(scope, operand)?.into(),
        };
        Ok(Value { term: self.expansion.graph.unary(operation, value.term), ..value })
    }

    fn binary<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        operation: Binary,
        [a, b]: &'s [Node; 2],
    ) -> Parsed<Value> {
        let operands = [self.expand(scope, a)?, self.expand(scope, b)?];
        self.join(scope, operation, operands)
    }

    fn join(&mut self, scope: &Scope<'_>, operation: Binary, [a, b]: [Value; 2]) -> Parsed<Value> {
        let vector = match (operation, &a.vector, &b.vector) {
            (Binary::Add | Binary::Subtract, ..) => self.either(scope, [&a, &b])?,
            (Binary::Multiply, Some(_), Some(span)) => {
                return Err(not_linear(scope, span, "is multiplied by another"));
            }
            (Binary::Multiply, ..) | (Binary::Divide, _, None) | (_, None, None) => {
                a.vector.or(b.vector)
            }
            (_, _, Some(span)) | (_, Some(span), _) => {
                return Err(not_linear(scope, span, "is inside a function"));
            }
        };
        let graph = &mut self.expansion.graph;
        // A factor such as (k == n) leaves no trace of what it does not select.
        let term = if operation == Binary::Multiply {
            graph.times(a.term, b.term)
        } else {
            graph.binary(operation, a.term, b.term)
        };
        Ok(Value { term, vector })
    }

    /// The vector of two `values` that must both be vectors or both be numbers. Zero is either.
    fn either(&self, scope: &Scope<'_>, values: [&Value; 2]) -> Parsed<Option<Range<usize>>> {
        let is_number =
            |it: &&Value| it.vector.is_none() && self.expansion.graph.value(it.term) != Some(0.0);
        match values.iter().find_map(|it| it.vector.clone()) {
            Some(span) if values.iter().any(is_number) => {
                Err(not_linear(scope, &span, "is added to a number"))
            }
            vector => Ok(vector),
        }
    }

    /// A condition that is constant leaves the other branch unread, so that a family can name itself.
    fn choice<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        [test, yes, no]: &'s [Node; 3],
    ) -> Parsed<Value> {
        let test = self.number(scope, test)?;
        if let Some(test) = self.expansion.graph.value(test).filter(|it| !it.is_nan()) {
            return self.expand(scope, if test == 0.0 { no } else { yes });
        }
        let [yes, no] = [self.expand(scope, yes)?, self.expand(scope, no)?];
        Ok(Value {
            vector: self.either(scope, [&yes, &no])?,
            term: self.expansion.graph.choose(test, yes.term, no.term),
        })
    }

    fn mention<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        Mention { meaning, span }: &'s Mention,
    ) -> Parsed<Value> {
        match meaning {
            Meaning::Name(stem, subscripts) => self.name(scope, span, stem, subscripts),
            Meaning::Series(operation, index, parts) => {
                self.series(scope, span, (*operation, index), parts)
            }
            Meaning::Stop(operand) => {
                let value = self.expand(scope, operand)?;
                Ok(if value.vector.is_some() {
                    value
                } else {
                    self.expansion.graph.stop(value.term).into()
                })
            }
            Meaning::Diff(parts) => self.derivative(scope, span, parts),
            Meaning::Hermite([degree, operand]) => {
                let degree = self.whole(scope, span, degree, "the degree of")?;
                let problem = || {
                    format!(
                        "has the degree {degree} here; `hermite` takes 0 to {}",
                        Unary::MOST_HERMITE
                    )
                };
                self.unary(
                    scope,
                    Unary::hermite(degree as f64).ok_or_else(|| scope.error(span, problem()))?,
                    operand,
                )
            }
        }
    }

    /// The whole number that `node` comes to. It is `what` the mention at `span`.
    pub fn whole<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        span: &Range<usize>,
        node: &'s Node,
        what: &str,
    ) -> Parsed<i64> {
        let term = self.number(scope, node)?;
        let problem = match self.expansion.graph.value(term) {
            Some(value) if value.abs() < 1e15 && (value - value.round()).abs() < 1e-9 => return Ok(value.round() as i64),
            Some(value) => format!("is {value}, and must be a whole number"),
            None => "changes from one example to the next; select with a sum, as in `sum(n, M, (c == n)*R_k_n)`".to_owned(),
        };
        Err(scope.error(span, format!("is not valid: {what} `{}` {problem}", scope.text(span))))
    }

    fn series<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        span: &Range<usize>,
        (operation, index): (Binary, &'s str),
        [last, body]: &'s [Node; 2],
    ) -> Parsed<Value> {
        let last = self.whole(scope, span, last, "the last index of")?;
        self.count(scope.entry, last.max(0) as usize)?;
        let mut total =
            Value::from(self.expansion.graph.number(f64::from(operation == Binary::Multiply)));
        for value in 1..=last {
            scope.indices.push((index, value));
            let term = self.expand(scope, body)?;
            scope.indices.pop();
            total = self.join(scope, operation, [total, term])?;
        }
        Ok(total)
    }

    fn derivative<'s>(
        &mut self,
        scope: &mut Scope<'s>,
        span: &Range<usize>,
        [function, variable]: &'s [Node; 2],
    ) -> Parsed<Value> {
        let (function, variable) = (self.number(scope, function)?, self.number(scope, variable)?);
        let argument =
            self.expansion.arguments.get(&variable).filter(|it| !matches!(it, Argument::Normal(_)));
        let Some(&argument) = argument else {
            return Err(scope.error(span, "takes a slope in something other than a field, an overlap or a scalar; name one of those last in `diff`"));
        };
        let gradient = self.gradient(scope.entry, function)?;
        let slope = self.slope(&gradient, Variable::Argument(argument));
        Ok(slope.unwrap_or_else(|| self.expansion.graph.number(0.0)).into())
    }

    /// All but the step, with the `scalars` in this order.
    pub fn finish(mut self, scalars: &[Scalar]) -> Expansion {
        let places: HashMap<&Member, usize> =
            scalars.iter().map(|it| &it.member).zip(0..).collect();
        for argument in self.expansion.arguments.values_mut() {
            if let Argument::Scalar(index) = argument {
                *index = places[&self.scalars[*index].1];
            }
        }
        let source = self
            .declarations
            .source
            .iter()
            .map(|(key, value)| format!("{key} = {value}\n"))
            .collect();
        Expansion {
            source,
            scalars: scalars.iter().map(|it| it.member.clone()).collect(),
            ..self.expansion
        }
    }
}

fn not_linear(scope: &Scope<'_>, span: &Range<usize>, fault: &str) -> InputError {
    let problem = format!(
        "is not linear in its vectors, since the vector `{}` {fault}; write a sum of numbers times vectors, in \
         which `x_i`, `y_n`, `Q_i_k` and `R_i_n` are the products of two",
        scope.text(span)
    );
    scope.error(span, problem)
}
