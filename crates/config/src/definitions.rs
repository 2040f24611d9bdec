//! What a formula may name besides its variables: N, the index i of an entry, and the keys of `define`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};

use orderpar_math::expression::{Expression, Names, ParseError};
use toml::Value;

use crate::keys;
use crate::setting::Setting;
use crate::size::Size;

/// So many definitions may wait for each other.
const MOST_NESTED: usize = 64;

/// The keys of `define` by name, each with all its settings, of which the last holds.
#[derive(Default)]
pub(crate) struct Definitions<'a>(BTreeMap<&'a str, Vec<&'a Setting>>);

impl<'a> Definitions<'a> {
    pub fn new(layers: &[&'a [Setting]]) -> Self {
        let mut all = Self::default();
        for setting in layers.iter().copied().flatten() {
            if let Some(name) = keys::child_of("define", &setting.key) {
                all.0.entry(name).or_default().push(setting);
            }
        }
        all
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }

    /// The setting that holds for each name.
    pub fn in_force(&self) -> impl Iterator<Item = &'a Setting> {
        self.0.values().filter_map(|settings| settings.last().copied())
    }

    /// The value of `name`, which does not count as a use of it.
    pub fn peek(&self, name: &str) -> Option<&'a Value> {
        Some(&self.0.get(name)?.last()?.value)
    }

    pub fn mark_used(&self, name: &str) {
        self.0.get(name).into_iter().flatten().for_each(|setting| setting.used.set(true));
    }
}

/// The names of one formula. It notes those that are met.
pub(crate) struct Lookup<'a> {
    size: &'a Size,
    definitions: &'a Definitions<'a>,
    /// i, from one.
    index: Option<usize>,
    pub has_size: Cell<bool>,
    /// The definitions that have been met, each with its value if that is a number.
    met: RefCell<HashMap<String, Option<f64>>>,
    /// The definitions that are being parsed, outermost first.
    waiting: RefCell<Vec<String>>,
}

impl<'a> Lookup<'a> {
    pub fn new(size: &'a Size, definitions: &'a Definitions<'a>, index: Option<usize>) -> Self {
        let (has_size, met, waiting) = Default::default();
        Self { size, definitions, index, has_size, met, waiting }
    }

    pub fn parse(
        &self,
        text: &str,
        variables: &[impl AsRef<str>],
    ) -> Result<Expression, ParseError> {
        Expression::parse_with(text, variables, Some(self))
    }

    /// Counts all that has been met as used by the case.
    pub fn mark_used(&self) {
        self.has_size.get().then(|| self.size.require());
        self.met.borrow().keys().for_each(|name| self.definitions.mark_used(name));
    }

    /// The definition that `name` stands for, or the list that it is an item of, and the value.
    fn find<'n>(&self, name: &'n str) -> Option<(&'n str, Result<&'a Value, String>)> {
        let mut ends = name.rmatch_indices('_').map(|found| found.0);
        let is_list =
            |&end: &usize| self.definitions.peek(&name[..end]).is_some_and(Value::is_array);
        let stem = if self.definitions.peek(name).is_some() {
            name
        } else {
            &name[..ends.find(is_list)?]
        };
        let item = |list: &'a Value, subscript: &str| {
            let place = if subscript == "i" { self.index } else { subscript.parse().ok() };
            let item = place.and_then(|place| list.as_array()?.get(place.checked_sub(1)?));
            item.ok_or_else(|| {
                format!("the list `{stem}` has no item `{name}`; count from 1 to its length")
            })
        };
        Some((
            stem,
            name[stem.len()..].split('_').skip(1).try_fold(self.definitions.peek(stem)?, item),
        ))
    }

    fn of_definition(
        &self,
        name: &str,
        value: &Value,
        variables: &[&str],
    ) -> Result<Expression, String> {
        let text = match *value {
            Value::Integer(integer) => return Ok((integer as f64).into()),
            Value::Float(number) => return Ok(number.into()),
            Value::String(ref text) => text,
            Value::Array(_) => {
                return Err(format!("`{name}` is a list; name one item, as in `{name}_1`"));
            }
            _ => return Err(format!("`define.{name}` is no number, list or formula; make it one")),
        };
        if self.waiting.borrow().iter().any(|it| it == name)
            || self.waiting.borrow().len() >= MOST_NESTED
        {
            return Err(format!(
                "`{name}` is defined through itself, or over {MOST_NESTED} deep; write one of them out"
            ));
        }
        self.waiting.borrow_mut().push(name.to_owned());
        let parsed = self.parse(text, variables);
        self.waiting.borrow_mut().pop();
        parsed.map_err(|error| format!("in `define.{name}`, {}", error.problem))
    }
}

impl Names for Lookup<'_> {
    fn meaning(&self, name: &str, variables: &[&str]) -> Option<Result<Expression, String>> {
        let known = match name {
            "N" if self.size.get() > 0 => {
                self.has_size.set(true);
                Some(self.size.get() as f64)
            }
            "i" if self.index.is_some() => self.index.map(|index| index as f64),
            _ => self.met.borrow().get(name).copied().flatten(),
        };
        if let Some(number) = known {
            return Some(Ok(number.into()));
        }
        let (stem, value) = self.find(name)?;
        let meaning = value.and_then(|value| self.of_definition(name, value, variables));
        let number = meaning.as_ref().ok().and_then(Expression::constant);
        self.met.borrow_mut().extend([(stem.to_owned(), None), (name.to_owned(), number)]);
        Some(meaning)
    }

    fn all(&self) -> Vec<String> {
        let own = (self.size.get() > 0).then_some("N").into_iter().chain(self.index.map(|_| "i"));
        own.chain(self.definitions.names()).map(str::to_owned).collect()
    }
}

/// A formula in alpha for pairs (α, value), each of which holds until the next. It halves the pairs at each `if`.
pub(crate) fn formula_of_steps(steps: &[(f64, f64)]) -> String {
    match steps.split_at(steps.len() / 2) {
        ([], only) => format!("{:?}", only[0].1),
        (before, after) => format!(
            "if(alpha < {:?}, {}, {})",
            after[0].0,
            formula_of_steps(before),
            formula_of_steps(after)
        ),
    }
}
