//! Typed access to the settings in force for one case.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::RangeInclusive;

use toml::Value;

use super::attachments::Attachments;
use super::document::Setting;
use super::error::{InputError, Place, Source};
use super::keys::{self, Shape};
use crate::suggest::nearest;

pub(super) type Parsed<T> = Result<T, InputError>;

/// What the readers of all cases of a file share.
pub(super) struct Context<'a> {
    pub source: Source<'a>,
    pub attachments: Attachments<'a>,
    /// The keys whose default some case has taken.
    pub defaults_used: RefCell<BTreeSet<&'static str>>,
}

/// The settings of one case or plot. Reading a key marks it as used.
pub(super) struct Reader<'a> {
    pub context: &'a Context<'a>,
    /// Later layers override earlier ones.
    layers: Vec<&'a [Setting]>,
    /// Such as " in case `slow`".
    subject: String,
    numbers: RefCell<BTreeMap<String, f64>>,
}

/// A value, with what is needed to complain about it.
pub(super) struct Entry<'a> {
    reader: &'a Reader<'a>,
    pub key: &'a str,
    pub value: Cow<'a, Value>,
    place: &'a Place,
}

/// The values that a number may take.
#[derive(Debug, Clone)]
pub(super) struct Bounds(pub RangeInclusive<f64>, pub &'static str);

pub(super) const ANY: Bounds = Bounds(f64::MIN..=f64::MAX, "finite");
pub(super) const NON_NEGATIVE: Bounds = Bounds(0.0..=f64::MAX, "finite and not negative");
pub(super) const POSITIVE: Bounds = Bounds(f64::MIN_POSITIVE..=f64::MAX, "finite and positive");

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context<'a>, layers: Vec<&'a [Setting]>, subject: String) -> Self {
        Self { context, layers, subject, numbers: RefCell::default() }
    }

    /// The keys read so far whose value is a plain number.
    pub fn numbers(&self) -> BTreeMap<String, f64> {
        self.numbers.borrow().clone()
    }

    /// The index of the last layer that sets `key`.
    pub fn layer_of(&self, key: &str) -> Option<usize> {
        self.layers.iter().rposition(|layer| layer.iter().any(|setting| setting.key == key))
    }

    /// The keys that are set in `table`, in the order of their first mention.
    pub fn keys_in(&self, table: &str) -> Vec<&'a str> {
        let mut seen = BTreeSet::new();
        let keys = self.layers.iter().copied().flatten().map(|setting| setting.key.as_str());
        keys.filter(|key| keys::child_of(table, key).is_some() && seen.insert(*key)).collect()
    }

    /// The value of `key`, if the user gave one.
    pub fn written(&self, key: &str) -> Option<Entry<'_>> {
        let mut settings =
            self.layers.iter().copied().flatten().filter(|setting| setting.key == key);
        settings.clone().for_each(|setting| setting.used.set(true));
        let setting = settings.next_back()?;
        Some(self.entry(&setting.key, Cow::Borrowed(&setting.value), &setting.place))
    }

    /// The value of `key`, or its default from the list of keys.
    pub fn get(&self, key: &'static str) -> Entry<'_> {
        self.written(key).unwrap_or_else(|| {
            self.context.defaults_used.borrow_mut().insert(key);
            let default = default_of(key).expect("`get` is for keys that have a default");
            self.entry(key, Cow::Owned(default), &Place::Absent)
        })
    }

    /// The value of `key`, or a default that depends on other keys.
    pub fn get_or(&self, key: &'static str, default: impl Into<Value>) -> Entry<'_> {
        self.written(key)
            .unwrap_or_else(|| self.entry(key, Cow::Owned(default.into()), &Place::Absent))
    }

    /// The number at `key`, if the user gave one.
    pub fn optional_number(&self, key: &str, bounds: &Bounds) -> Parsed<Option<f64>> {
        self.written(key).map(|entry| entry.number(bounds)).transpose()
    }

    /// An error at `key`, wherever it is set.
    pub fn error(&self, key: &'static str, problem: impl Display) -> InputError {
        self.get_or(key, false).error(problem)
    }

    fn entry<'b>(&'b self, key: &'b str, value: Cow<'b, Value>, place: &'b Place) -> Entry<'b> {
        if let Some(number) = as_number(&value) {
            self.numbers.borrow_mut().insert(key.to_owned(), number);
        }
        Entry { reader: self, key, value, place }
    }
}

pub(super) fn default_of(key: &str) -> Option<Value> {
    keys::find(key)?.default.parse().ok()
}

pub(super) fn as_number(value: &Value) -> Option<f64> {
    // Adding zero turns −0 into 0, so that both give one key for stored runs.
    value.as_float().map(|number| number + 0.0).or(value.as_integer().map(|integer| integer as f64))
}

/// A choice without the letter case and the separators that people vary.
pub(super) fn canonical_choice(text: &str) -> String {
    text.trim().to_lowercase().replace(['_', ' '], "-")
}

impl<'a> Entry<'a> {
    pub fn error(&self, problem: impl Display) -> InputError {
        let problem = format!("`{}`{} {problem}", self.key, self.reader.subject);
        self.reader.context.source.error(self.place, &problem)
    }

    pub fn expected(&self, wanted: impl Display) -> InputError {
        self.error(format!("must be {wanted}, not {}", self.value))
    }

    pub fn context(&self) -> &'a Context<'a> {
        self.reader.context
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

    pub fn number(&self, bounds: &Bounds) -> Parsed<f64> {
        let number = as_number(&self.value).ok_or_else(|| self.expected("a number"))?;
        if bounds.0.contains(&number) { Ok(number) } else { Err(self.expected(bounds.1)) }
    }

    /// A whole number, which may be written like `1e4`.
    pub fn count(&self, range: RangeInclusive<u64>) -> Parsed<u64> {
        let count = match *self.value {
            Value::Integer(integer) => u64::try_from(integer).ok(),
            Value::Float(number) if number.fract() == 0.0 && number >= 0.0 => Some(number as u64),
            _ => None,
        };
        count.filter(|count| range.contains(count)).ok_or_else(|| {
            self.expected(format!("a whole number from {} to {}", range.start(), range.end()))
        })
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

    /// One of `meanings`, which follow the order of the key's choices in the list of keys.
    pub fn choice<T: Copy>(&self, meanings: &[T]) -> Parsed<T> {
        let Some(Shape::Choice(names)) = keys::find(self.key).map(|key| key.shape) else {
            unreachable!("`{}` is listed as a choice", self.key);
        };
        Ok(meanings[self.one_of(names)?])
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
