//! A key as it was written, and the groups in which keys stand.

use std::cell::Cell;
use std::rc::Rc;

use toml::{Table, Value};

use crate::error::Place;

/// One key with its value.
#[derive(Debug, Clone)]
pub(crate) struct Setting {
    /// The full name, such as `training.eta`.
    pub key: String,
    pub value: Value,
    pub place: Place,
    /// Whether any case has looked at the key. The values of a sweep share one flag.
    pub used: Rc<Cell<bool>>,
}

impl Setting {
    pub fn new(key: &str, value: Value, place: Place) -> Self {
        Self { key: key.to_owned(), value, place, used: Rc::default() }
    }
}

pub(crate) type Layer = Vec<Setting>;

/// The top level of a file, or one `[[case]]`.
#[derive(Debug, Default)]
pub(crate) struct Section {
    /// The `title` or the `name`.
    pub heading: Option<Setting>,
    pub settings: Layer,
    pub sweep: Layer,
}

pub(crate) fn insert(table: &mut Table, key: &str, value: Value) {
    match key.split_once('.') {
        Some((name, rest)) => {
            if let Value::Table(inner) = table.entry(name).or_insert(Table::new().into()) {
                insert(inner, rest, value);
            }
        }
        None => drop(table.insert(key.to_owned(), value)),
    }
}
