//! Recursive descent with the textbook's precedence: `-x^2` is −(x²), and `a^b^c` is a^(b^c).

use std::f64::consts::{E, PI};
use std::ops::Range;

use super::Names;
use super::template::{Meaning, Mention, Template};
use super::tree::{Binary, Node, Unary};
use crate::suggest::nearest;

/// Bounds the recursion of the parser and of everything that walks a tree.
const MAX_DEPTH: usize = 256;

pub(super) const FUNCTIONS: [(&str, Unary); 14] = [
    ("sqrt", Unary::Sqrt),
    ("exp", Unary::Exp),
    ("ln", Unary::Ln),
    ("abs", Unary::Abs),
    ("sign", Unary::Sign),
    ("sin", Unary::Sin),
    ("cos", Unary::Cos),
    ("tanh", Unary::Tanh),
    ("erf", Unary::Erf),
    ("erfc", Unary::Erfc),
    ("erfcx", Unary::Erfcx),
    ("asin", Unary::Asin),
    ("acos", Unary::Acos),
    ("atan", Unary::Atan),
];

/// The functions that stand for a formula in x. That of sinh keeps its digits near zero.
const SHORTHANDS: [(&str, &str); 5] = [
    ("tan", "sin(x)/cos(x)"),
    ("sinh", "tanh(x)*(exp(x) + exp(-x))/2"),
    ("cosh", "(exp(x) + exp(-x))/2"),
    ("sigmoid", "1/(1 + exp(-x))"),
    ("softplus", "ln(1 + exp(x))"),
];

/// The most nodes that names and shorthands may bring into one formula. Nested ones grow exponentially.
const MOST_INSERTED: usize = 200_000;

/// The functions that only a template has.
const OPEN_FUNCTIONS: [&str; 4] = ["sum", "prod", "stop", "diff"];

/// Each symbol, its operation, and whether the operands swap. Longer symbols come first.
const COMPARISONS: [(&str, Binary, bool); 8] = [
    ("<=", Binary::LessOrEqual, false),
    ("≤", Binary::LessOrEqual, false),
    (">=", Binary::LessOrEqual, true),
    ("≥", Binary::LessOrEqual, true),
    ("==", Binary::Equal, false),
    ("!=", Binary::NotEqual, false),
    ("<", Binary::Less, false),
    (">", Binary::Less, true),
];

/// Why a text is not an expression.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem} (at character {position})")]
pub struct ParseError {
    /// What is wrong, and the remedy.
    pub problem: String,
    /// The character at fault, in bytes.
    pub span: Range<usize>,
    /// Counted from one.
    position: usize,
}

/// A tree and its height.
type Parsed = (Node, usize);

pub(super) fn parse(
    text: &str,
    variables: &[&str],
    names: Option<&dyn Names>,
) -> Result<Node, ParseError> {
    Parser { variables, names, ..Parser::new(text) }.whole()
}

impl Template {
    /// Parses `text`, in which any name may appear.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut parser = Parser { mentions: Some(Vec::new()), ..Parser::new(text) };
        Ok(Self { root: parser.whole()?, mentions: parser.mentions.unwrap_or_default() })
    }
}

/// The name under which a `word` is looked up, since the commonest ones may be written in Greek.
pub fn spelt_out(word: &str) -> &str {
    match word {
        "α" => "alpha",
        "κ" => "kappa",
        "ρ" => "rho",
        "π" => "pi",
        other => other,
    }
}

struct Parser<'a> {
    text: &'a str,
    /// What is left to read, with no leading space.
    rest: &'a str,
    variables: &'a [&'a str],
    names: Option<&'a dyn Names>,
    /// The nodes that names and shorthands have brought in.
    inserted: usize,
    /// Present if any name may appear.
    mentions: Option<Vec<Mention>>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        let (rest, variables) = (text.trim_start(), &[]);
        Self { text, rest, variables, names: None, inserted: 0, mentions: None, depth: 0 }
    }

    fn whole(&mut self) -> Result<Node, ParseError> {
        let (node, _) = self.comparison()?;
        match self.rest.chars().next() {
            None => Ok(node),
            Some(')') => Err(self.error("this `)` closes nothing")),
            Some(',') => Err(self.error("unexpected `,`; decimals take a point")),
            Some('=') => Err(self.error("unexpected `=`; equality is `==`")),
            Some('[') => Err(self.error("unexpected `[`; a subscript follows `_`, as in `Q_1_2`")),
            Some(next) => {
                Err(self.error(format!("expected an operator such as `*` before `{next}`")))
            }
        }
    }

    /// The bytes that have been read.
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn error(&self, problem: impl Into<String>) -> ParseError {
        let read = &self.text[..self.offset()];
        let span = read.len()..read.len() + self.rest.chars().next().map_or(0, char::len_utf8);
        ParseError { problem: problem.into(), span, position: read.chars().count() + 1 }
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.rest.starts_with(symbol);
        if found {
            self.advance(symbol.len());
        }
        found
    }

    fn eat_minus(&mut self) -> bool {
        self.eat("-") || self.eat("−")
    }

    fn within_depth(&self, depth: usize) -> Result<usize, ParseError> {
        if depth > MAX_DEPTH + 1 {
            return Err(self.error(format!("nested more than {MAX_DEPTH} deep; simplify it")));
        }
        Ok(depth)
    }

    fn join(&self, operation: Binary, left: Parsed, right: Parsed) -> Result<Parsed, ParseError> {
        let height = self.within_depth(left.1.max(right.1) + 1)?;
        Ok((Node::binary(operation, left.0, right.0), height))
    }

    fn apply(&self, operation: Unary, operand: Parsed) -> Result<Parsed, ParseError> {
        Ok((Node::unary(operation, operand.0), self.within_depth(operand.1 + 1)?))
    }

    fn comparison(&mut self) -> Result<Parsed, ParseError> {
        let left = self.sum()?;
        let Some(&(_, operation, swapped)) = COMPARISONS.iter().find(|entry| self.eat(entry.0))
        else {
            return Ok(left);
        };
        let right = self.sum()?;
        if COMPARISONS.iter().any(|entry| self.rest.starts_with(entry.0)) {
            return Err(self.error("comparisons do not chain; write `(a < x) * (x < b)`"));
        }
        if swapped { self.join(operation, right, left) } else { self.join(operation, left, right) }
    }

    fn sum(&mut self) -> Result<Parsed, ParseError> {
        let mut total = self.product()?;
        loop {
            let operation = if self.eat("+") {
                Binary::Add
            } else if self.eat_minus() {
                Binary::Subtract
            } else {
                return Ok(total);
            };
            let term = self.product()?;
            total = self.join(operation, total, term)?;
        }
    }

    fn product(&mut self) -> Result<Parsed, ParseError> {
        let mut total = self.signed()?;
        loop {
            let operation = if self.eat("*") {
                Binary::Multiply
            } else if self.eat("/") {
                Binary::Divide
            } else {
                return Ok(total);
            };
            let factor = self.signed()?;
            total = self.join(operation, total, factor)?;
        }
    }

    /// Every recursion passes through here.
    fn signed(&mut self) -> Result<Parsed, ParseError> {
        self.depth = self.within_depth(self.depth + 1)?;
        let parsed = if self.eat_minus() {
            let operand = self.signed()?;
            self.apply(Unary::Negate, operand)
        } else if self.eat("+") {
            self.signed()
        } else {
            self.power()
        };
        self.depth -= 1;
        parsed
    }

    fn power(&mut self) -> Result<Parsed, ParseError> {
        let base = self.atom()?;
        if self.eat("^") || self.eat("**") {
            let exponent = self.signed()?;
            return self.join(Binary::Power, base, exponent);
        }
        Ok(base)
    }

    fn atom(&mut self) -> Result<Parsed, ParseError> {
        match self.rest.chars().next() {
            Some('(') => {
                self.advance(1);
                let inner = self.comparison()?;
                self.close()?;
                Ok(inner)
            }
            Some('0'..='9' | '.') => self.number(),
            Some(first) if first.is_alphabetic() || first == '_' => self.named(),
            Some(other) => {
                Err(self.error(format!("expected a number, a name or `(`, not `{other}`")))
            }
            None => Err(self.error("the expression ends where a number or a name should be")),
        }
    }

    fn close(&mut self) -> Result<(), ParseError> {
        if self.eat(")") { Ok(()) } else { Err(self.error("expected an operator or `)`")) }
    }

    fn take_while(&self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        &self.rest[..self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len())]
    }

    fn number(&mut self) -> Result<Parsed, ParseError> {
        let mut previous = ' ';
        let digits = self.take_while(|c| {
            let after_e = matches!(std::mem::replace(&mut previous, c), 'e' | 'E');
            matches!(c, '0'..='9' | '.' | 'e' | 'E') || (after_e && matches!(c, '+' | '-'))
        });
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite());
        let value =
            value.ok_or_else(|| self.error(format!("`{digits}` is not a finite number")))?;
        self.advance(digits.len());
        Ok((Node::Number(value), 1))
    }

    fn named(&mut self) -> Result<Parsed, ParseError> {
        let written = self.take_while(|c| c.is_alphanumeric() || c == '_');
        if !written.ends_with('_') && self.rest[written.len()..].trim_start().starts_with('(') {
            return self.call(written);
        }
        let after_point = self.rest[written.len()..].strip_prefix('.');
        if after_point.is_some_and(|it| it.starts_with(char::is_alphabetic)) {
            return Err(self.error(format!("a name takes no prefix here; drop `{written}.`")));
        }
        if self.mentions.is_some() {
            return self.subscripted();
        }
        let name = spelt_out(written);
        let node = match self.variables.iter().position(|&variable| variable == name) {
            Some(index) => Node::Variable(index),
            None if name == "pi" => Node::Number(PI),
            None => match self.names.and_then(|names| names.meaning(name, self.variables)) {
                Some(meaning) => meaning.map_err(|problem| self.error(problem))?.tree().clone(),
                None if name == "e" => Node::Number(E),
                None => {
                    let others = self.names.map(Names::all).unwrap_or_default();
                    let known =
                        self.variables.iter().copied().chain(others.iter().map(String::as_str));
                    return Err(self.unknown("name", written, &Vec::from_iter(known)));
                }
            },
        };
        let parsed = self.insert(node)?;
        self.advance(written.len());
        Ok(parsed)
    }

    /// Takes in a `node` that the text does not spell out.
    fn insert(&mut self, node: Node) -> Result<Parsed, ParseError> {
        self.inserted += node.size() - 1;
        if self.inserted > MOST_INSERTED {
            return Err(self.error(format!(
                "has more than {MOST_INSERTED} operations once it is written out; simplify it"
            )));
        }
        let height = self.within_depth(node.height())?;
        Ok((node, height))
    }

    /// A name with any subscripts, each of which is a number, a name or a formula in brackets.
    fn subscripted(&mut self) -> Result<Parsed, ParseError> {
        let (start, stem) = (self.offset(), self.word()?);
        let (mut subscripts, mut height) = (Vec::new(), 0);
        // A space ends the name.
        while !self.text[..self.offset()].ends_with(char::is_whitespace) && self.eat("_") {
            let (subscript, own) = match self.rest.chars().next() {
                Some('(' | '0'..='9') => self.atom()?,
                _ => {
                    let (start, index) = (self.offset(), self.word()?);
                    self.mention(start, Meaning::Name(index, Vec::new()), 0)?
                }
            };
            subscripts.push(subscript);
            height = height.max(own);
        }
        self.mention(start, Meaning::Name(stem, subscripts), height)
    }

    fn word(&mut self) -> Result<String, ParseError> {
        let word = self.take_while(char::is_alphanumeric);
        if word.is_empty() {
            return Err(self.error("expected a name or a subscript, such as `k`, `2` or `(k+1)`"));
        }
        self.advance(word.len());
        Ok(spelt_out(word).to_owned())
    }

    /// Notes what has been read since `start`, whose parts have this `height`.
    fn mention(
        &mut self,
        start: usize,
        meaning: Meaning,
        height: usize,
    ) -> Result<Parsed, ParseError> {
        let span = start..self.text[..self.offset()].trim_end().len();
        let mentions = self.mentions.get_or_insert_default();
        mentions.push(Mention { meaning, span });
        Ok((Node::Variable(mentions.len() - 1), self.within_depth(height + 1)?))
    }

    /// The name of an index, if that is all of this `node`. It is then no mention of anything.
    fn index(&mut self, node: &Node) -> Option<String> {
        let Node::Variable(mention) = *node else { return None };
        match &mut self.mentions.as_mut()?[mention].meaning {
            Meaning::Name(index, subscripts) if subscripts.is_empty() => {
                Some(std::mem::take(index))
            }
            _ => None,
        }
    }

    fn call(&mut self, name: &str) -> Result<Parsed, ParseError> {
        let (start, is_open) = (self.offset(), self.mentions.is_some());
        let function = FUNCTIONS.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        let shorthand = SHORTHANDS.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        let wanted = match name {
            "if" => "three arguments: a condition, a value, and the value otherwise",
            "min" | "max" => "two arguments or more",
            "hermite" => {
                &format!("two arguments: a whole number from 0 to {}, then x", Unary::MOST_HERMITE)
            }
            "sum" | "prod" if is_open => "three arguments: an index, its last value, and a formula",
            "stop" if is_open => "one argument",
            "diff" if is_open => "two arguments: a formula, and a field, an overlap or a scalar",
            _ if function.is_some() || shorthand.is_some() => "one argument",
            _ => {
                let names = FUNCTIONS
                    .iter()
                    .map(|entry| entry.0)
                    .chain(SHORTHANDS.map(|entry| entry.0))
                    .chain(["min", "max", "if", "hermite"]);
                let names = names.chain(OPEN_FUNCTIONS.into_iter().filter(|_| is_open));
                return Err(self.unknown("function", name, &names.collect::<Vec<_>>()));
            }
        };
        self.advance(name.len());
        self.advance(1);
        let mut arguments = vec![self.comparison()?];
        while self.eat(",") {
            arguments.push(self.comparison()?);
        }
        self.close()?;
        let count = arguments.len();
        let height = arguments.iter().fold(0, |height, part| part.1.max(height));
        let hermite = arguments[0].0.number().and_then(Unary::hermite);
        let index = matches!(name, "sum" | "prod").then(|| self.index(&arguments[0].0)).flatten();
        let mut arguments = arguments.into_iter();
        let mut next = || arguments.next().expect("the arguments were counted");
        match (name, function, count) {
            (_, Some(function), 1) => self.apply(function, next()),
            (.., 1) if let Some(text) = shorthand => {
                self.insert(parse(text, &["x"], None)?.at(&next().0))
            }
            ("if", _, 3) => {
                let parts = [next().0, next().0, next().0];
                Ok((Node::conditional(parts), self.within_depth(height + 1)?))
            }
            ("hermite", _, 2) if let Some(hermite) = hermite => {
                let [_, operand] = [next(), next()];
                self.apply(hermite, operand)
            }
            ("hermite", _, 2) if is_open => {
                self.mention(start, Meaning::Hermite([next().0, next().0]), height)
            }
            ("sum" | "prod", _, 3) if let Some(index) = index => {
                let operation = if name == "sum" { Binary::Add } else { Binary::Multiply };
                let [_, last, body] = [next().0, next().0, next().0];
                self.mention(start, Meaning::Series(operation, index, [last, body]), height)
            }
            ("stop", _, 1) => self.mention(start, Meaning::Stop(next().0), height),
            ("diff", _, 2) => self.mention(start, Meaning::Diff([next().0, next().0]), height),
            ("min" | "max", _, 2..) => {
                let operation = if name == "min" { Binary::Min } else { Binary::Max };
                let first = next();
                (1..count).try_fold(first, |best, _| self.join(operation, best, next()))
            }
            _ => Err(self.error(format!("`{name}` takes {wanted}"))),
        }
    }

    fn unknown(&self, kind: &str, name: &str, known: &[&str]) -> ParseError {
        // One more letter makes another function, as in `asinh` and `exp2`, and is no slip.
        let is_other =
            |near: &str| kind == "function" && name.len() > near.len() && name.contains(near);
        let near = nearest(name, known.iter().copied()).filter(|near| !is_other(near));
        let remedy = match (name, near) {
            ("log", _) => "the natural logarithm is `ln`".to_owned(),
            (_, Some(nearest)) => format!("did you mean `{nearest}`?"),
            _ if known.len() > 24 => format!("use {}, …", known[..24].join(", ")),
            _ => format!("use {}", known.join(", ")),
        };
        self.error(format!("unknown {kind} `{name}`; {remedy}"))
    }
}
