//! One value of a file, read as the type that its key calls for.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use orderpar_math::expression::{Expression, ParseError};
use orderpar_math::suggest::nearest;
use orderpar_model::InputError;
use toml::Value;

use crate::bounds::{Bounds, NON_NEGATIVE};
use crate::context::Context;
use crate::definitions::{Definitions, Lookup};
use crate::error::{Parsed, Place};
use crate::size::Size;

/// A value, with what is needed to complain about it.
pub(crate) struct Entry<'a> {
    pub context: &'a Context<'a>,
    /// Such as " in case `slow`".
    pub subject: &'a str,
    pub key: &'a str,
    pub value: Cow<'a, Value>,
    pub place: &'a Place,
    pub size: &'a Size,
    pub definitions: &'a Definitions<'a>,
    /// What i stands for, where one formula gives all entries of a vector.
    pub index: Option<usize>,
}

impl<'a> Entry<'a> {
    pub fn error(&self, problem: impl Display) -> InputError {
        let problem = format!("`{}`{} {problem}", self.key, self.subject);
        self.context.source.error(self.place, &problem).at(self.key)
    }

    /// An error that points at this `span` of the text that the value is, in bytes.
    pub fn error_within(&self, span: Range<usize>, problem: impl Display) -> InputError {
        let text = self.value.as_str().unwrap_or_default();
        let narrowed = match self.place {
            Place::File(whole) => {
                self.context.source.text[whole.clone()].find(text).map(|start| whole.start + start)
            }
            _ => None,
        };
        match narrowed {
            Some(start) => Entry {
                place: &Place::File(start + span.start..start + span.end),
                ..self.part(&self.value)
            }
            .error(problem),
            None => self.error(format!(
                "{problem} (at character {})",
                text.get(..span.start).unwrap_or_default().chars().count() + 1
            )),
        }
    }

    /// The error of a formula that this value holds, and that does not parse.
    pub fn unparsed(&self, error: &ParseError) -> InputError {
        self.error_within(
            error.span.clone(),
            format!("is not a valid expression: {}", error.problem),
        )
    }

    pub fn expected(&self, wanted: impl Display) -> InputError {
        self.error(format!("must be {wanted}, not {}", self.value))
    }

    /// A part of this value, which errors blame on the same key.
    pub fn part(&self, value: &Value) -> Self {
        Self { value: Cow::Owned(value.clone()), ..*self }
    }

    /// The items of a list. Any other value is a list of one.
    pub fn items(&self) -> Parsed<Vec<Self>> {
        match self.value.as_ref() {
            Value::Array(items) if items.is_empty() => Err(self.error("must not be an empty list")),
            Value::Array(items) => Ok(items.iter().map(|item| self.part(item)).collect()),
            other => Ok(vec![self.part(other)]),
        }
    }

    pub fn list<T>(&self, read: impl Fn(&Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.items()?.iter().map(read).collect()
    }

    /// This value once for each of so many entries, with their index as i.
    pub fn for_each_entry(&self, count: usize) -> impl Iterator<Item = Self> {
        (1..=count).map(|index| Self { index: Some(index), ..self.part(&self.value) })
    }

    /// A number, or a formula in N and the definitions.
    pub fn number(&self, bounds: &Bounds) -> Parsed<f64> {
        let number = match self.value.as_str() {
            Some(text) => self.expression(text, &[""; 0])?.evaluate(&[]) + 0.0,
            None => as_number(&self.value).ok_or_else(|| self.expected("a number"))?,
        };
        let at_index = self.index.map(|index| format!(" at i = {index}")).unwrap_or_default();
        match bounds.0.contains(&number) {
            true => Ok(number),
            false if self.value.is_str() => Err(self.error(format!(
                "must be {}, but is {number}{at_index}{}",
                bounds.1,
                self.at_size()
            ))),
            false => Err(self.expected(bounds.1)),
        }
    }

    /// The number that the value comes to, if it does, and whether it takes N. That counts as no use of any name.
    pub fn peek_number(&self) -> Option<(f64, bool)> {
        let names = Lookup::new(self.size, self.definitions, self.index);
        let of_formula = || names.parse(self.value.as_str()?, &[""; 0]).ok()?.constant();
        Some((as_number(&self.value).or_else(of_formula)?, names.has_size.get()))
    }

    /// Such as " for N = 100", once a formula has made that matter.
    pub fn at_size(&self) -> String {
        if self.size.is_used() { format!(" for N = {}", self.size.get()) } else { String::new() }
    }

    /// A whole number, which may be written like `1e4`. A formula is rounded.
    pub fn count(&self, range: RangeInclusive<u64>) -> Parsed<u64> {
        let count = match *self.value {
            Value::Integer(integer) => u64::try_from(integer).ok(),
            Value::Float(number) if number.fract() == 0.0 && number >= 0.0 => Some(number as u64),
            Value::String(_) if self.peek_number().is_some() => {
                Some(self.number(&NON_NEGATIVE)?.round() as u64)
            }
            _ => None,
        };
        count.filter(|count| range.contains(count)).ok_or_else(|| {
            self.expected(format!("a whole number from {} to {}", range.start(), range.end()))
        })
    }

    pub fn is_auto(&self) -> bool {
        self.value.as_str().is_some_and(|text| canonical_choice(text) == "auto")
    }

    /// A whole number, or "auto", which starts with `first`.
    pub fn count_or_auto(&self, range: RangeInclusive<u64>, first: u64) -> Parsed<u64> {
        match self.value.as_str() {
            _ if self.is_auto() => Ok(first),
            Some(_) if self.peek_number().is_none() => {
                Err(self.expected("a whole number or \"auto\""))
            }
            _ => self.count(range),
        }
    }

    pub fn flag(&self) -> Parsed<bool> {
        match self.value.as_ref() {
            Value::Boolean(flag) => Ok(*flag),
            Value::String(text) => {
                canonical_choice(text).parse().map_err(|_| self.expected("true or false"))
            }
            _ => Err(self.expected("true or false")),
        }
    }

    pub fn text(&self) -> Parsed<String> {
        self.value.as_str().map(str::to_owned).ok_or_else(|| self.expected("text in quotes"))
    }

    /// The formula `text`, which this value holds, in `variables`, N and the definitions.
    pub fn expression(&self, text: &str, variables: &[impl AsRef<str>]) -> Parsed<Expression> {
        let names = Lookup::new(self.size, self.definitions, self.index);
        let expression = names.parse(text, variables).map_err(|error| self.unparsed(&error))?;
        names.mark_used();
        Ok(expression)
    }

    /// The meaning of the one of `choices` that the value names.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Parsed<T> {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        Ok(choices[self.one_of(&names)?].1)
    }

    /// The index of the value in `names`, in any letter case.
    pub fn one_of(&self, names: &[impl AsRef<str>]) -> Parsed<usize> {
        let names = || names.iter().map(AsRef::as_ref);
        let written = self.value.as_str().unwrap_or_default();
        let loose = canonical_choice(written);
        let exact = names().position(|name| name == written);
        exact.or_else(|| names().position(|name| canonical_choice(name) == loose)).ok_or_else(
            || {
                let mut listed: Vec<&str> = names().take(21).collect();
                if let Some(last) = listed.get_mut(20) {
                    *last = "…";
                }
                let hint =
                    nearest(written, names()).map(|name| format!("; did you mean \"{name}\"?"));
                let (listed, hint) = (listed.join(", "), hint.unwrap_or_default());
                self.error(format!("must be one of {listed}, not {}{hint}", self.value))
            },
        )
    }
}

pub(crate) fn as_number(value: &Value) -> Option<f64> {
    // Adding zero turns −0 into 0, so that both give one key for stored runs.
    value.as_float().map(|number| number + 0.0).or(value.as_integer().map(|integer| integer as f64))
}

/// A choice without the letter case and the separators that people vary.
pub(crate) fn canonical_choice(text: &str) -> String {
    text.trim().to_lowercase().replace(['_', ' '], "-")
}
