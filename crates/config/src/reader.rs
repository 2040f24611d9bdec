//! Typed access to the settings in force for one case.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use orderpar_model::InputError;
use toml::Value;

use crate::bounds::Bounds;
use crate::context::Context;
use crate::definitions::Definitions;
use crate::entry::Entry;
use crate::error::{Parsed, Place};
use crate::keys::{self, Shape};
use crate::setting::Setting;
use crate::size::Size;

/// The settings of one case or plot. Reading a key marks it as used.
pub(crate) struct Reader<'a> {
    pub context: &'a Context<'a>,
    /// Later layers override earlier ones.
    layers: Vec<&'a [Setting]>,
    /// Such as " in case `slow`".
    pub subject: String,
    pub size: Size,
    pub definitions: Definitions<'a>,
    numbers: RefCell<BTreeMap<String, f64>>,
    /// If present, the only keys and tables that can be seen.
    limit: Cell<Option<&'static [&'static str]>>,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context<'a>, layers: Vec<&'a [Setting]>, subject: String) -> Self {
        let (size, numbers, limit) = Default::default();
        Self {
            context,
            definitions: Definitions::new(&layers),
            layers,
            subject,
            size,
            numbers,
            limit,
        }
    }

    /// What `read` gives if all but these `keys` and tables have their defaults. The others stay unused.
    pub fn limited_to<T>(&self, keys: &'static [&'static str], read: impl FnOnce() -> T) -> T {
        self.limit.set(Some(keys));
        let found = read();
        self.limit.set(None);
        found
    }

    fn sees(&self, key: &str) -> bool {
        let covers = |name: &&str| *name == key || keys::child_of(name, key).is_some();
        self.limit.get().is_none_or(|names| names.iter().any(covers))
    }

    /// The value of `key`, which does not count as a use of it.
    pub fn peek(&self, key: &str) -> Option<&Value> {
        self.layers
            .iter()
            .copied()
            .flatten()
            .rfind(|setting| setting.key == key)
            .map(|it| &it.value)
    }

    /// The keys read so far, and the definitions, whose value comes to a number.
    pub fn numbers(&self) -> BTreeMap<String, f64> {
        for name in self.definitions.names() {
            let value = self.definitions.peek(name).expect("the name was just listed");
            self.entry(&format!("define.{name}"), Cow::Borrowed(value), &Place::Absent);
        }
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
        let layers = self.layers.iter().copied().filter(|_| self.sees(key));
        let mut settings = layers.flatten().filter(|setting| setting.key == key);
        settings.clone().for_each(|setting| setting.used.set(true));
        let setting = settings.next_back()?;
        let value = self.named_list(setting).unwrap_or(&setting.value);
        Some(self.entry(&setting.key, Cow::Borrowed(value), &setting.place))
    }

    /// The list that a `setting` names, if its key takes lists.
    fn named_list(&self, setting: &Setting) -> Option<&'a Value> {
        let name = setting.value.as_str()?.trim();
        let list = self.definitions.peek(name).filter(|value| value.is_array())?;
        let takes_list = matches!(
            keys::find(&setting.key)?.shape,
            Shape::Numbers | Shape::Counts | Shape::Vector | Shape::Matrix | Shape::Rates
        );
        takes_list.then(|| self.definitions.mark_used(name))?;
        Some(list)
    }

    /// The value of `key`, or its default from the list of keys.
    pub fn get(&self, key: &'static str) -> Entry<'_> {
        self.written(key).unwrap_or_else(|| {
            self.context.defaults_used.borrow_mut().extend(self.sees(key).then_some(key));
            let default =
                keys::default_of(key, None).expect("`get` is for keys that have a default");
            self.entry(key, Cow::Owned(default), &Place::Absent)
        })
    }

    /// The value of `key`, or the default that it has for `model`.
    pub fn get_for(&self, model: &str, key: &'static str) -> Entry<'_> {
        self.get_or(key, keys::default_of(key, Some(model)).expect("the key has a default"))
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
        let Self { context, subject, size, definitions, .. } = self;
        let entry = Entry { context, subject, key, value, place, size, definitions, index: None };
        self.numbers
            .borrow_mut()
            .extend(entry.peek_number().map(|(number, _)| (key.to_owned(), number)));
        entry
    }
}
