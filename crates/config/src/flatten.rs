//! Turns nested tables into full key names, and refuses unknown ones.

use orderpar_model::InputError;
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};

use crate::error::{FileText, Place};
use crate::keys;
use crate::keys::{CASE_KEYS, Key};
use crate::setting::{Layer, Section, Setting};

pub(crate) type Name<'i> = Spanned<toml::de::DeString<'i>>;

/// Walks over the tables of one text.
pub(crate) struct Walker<'a> {
    pub source: FileText<'a>,
    /// Stands in for the spans of a value that is not from the file.
    pub place: Option<Place>,
}

impl Walker<'_> {
    fn place(&self, span: std::ops::Range<usize>) -> Place {
        self.place.clone().unwrap_or(Place::File(span))
    }

    fn error(&self, key: &str, span: std::ops::Range<usize>, problem: &str) -> InputError {
        self.source.error(&self.place(span), problem).at(key)
    }

    pub fn tables<'v, 'i>(
        &self,
        name: &str,
        value: &'v Spanned<DeValue<'i>>,
    ) -> Result<Vec<&'v DeTable<'i>>, InputError> {
        let tables = value.get_ref().as_array().and_then(|items| {
            items.iter().map(|item| item.get_ref().as_table()).collect::<Option<Vec<_>>>()
        });
        let problem = format!("`{name}` must be a list of tables; begin each with `[[{name}]]`");
        tables.ok_or_else(|| self.error(name, value.span(), &problem))
    }

    pub fn add_to_section(
        &self,
        section: &mut Section,
        heading: &str,
        name: &Name<'_>,
        value: &Spanned<DeValue<'_>>,
    ) -> Result<(), InputError> {
        let key = name.get_ref().as_ref();
        match (key, value.get_ref()) {
            (_, DeValue::String(_)) if key == heading => {
                section.heading = Some(self.setting(key, value)?)
            }
            _ if key == heading => {
                return Err(self.error(
                    key,
                    value.span(),
                    &format!("`{key}` must be text in quotes"),
                ));
            }
            ("sweep", DeValue::Table(table)) => {
                self.flatten_table(&mut section.sweep, CASE_KEYS, "", table)?
            }
            ("sweep", _) => {
                let problem = "`sweep` must be a table, such as `{ \"training.eta\" = [0.5, 1] }`";
                return Err(self.error(key, value.span(), problem));
            }
            _ => match keys::child_of("sweep", key) {
                Some(swept) => self.flatten(&mut section.sweep, CASE_KEYS, swept, name, value)?,
                None => self.flatten(&mut section.settings, CASE_KEYS, key, name, value)?,
            },
        }
        Ok(())
    }

    pub fn flatten_table(
        &self,
        layer: &mut Layer,
        known: &'static [Key],
        prefix: &str,
        table: &DeTable<'_>,
    ) -> Result<(), InputError> {
        table.iter().try_for_each(|(name, value)| {
            self.flatten(layer, known, &format!("{prefix}{}", name.get_ref()), name, value)
        })
    }

    fn flatten(
        &self,
        layer: &mut Layer,
        known: &'static [Key],
        key: &str,
        name: &Name<'_>,
        value: &Spanned<DeValue<'_>>,
    ) -> Result<(), InputError> {
        const MAX_SETTINGS: usize = 1000;
        let problem = if known.iter().any(|entry| entry.covers(key)) {
            if layer.iter().any(|setting| setting.key == key) {
                format!("`{key}` is set twice; keep one")
            } else if layer.len() >= MAX_SETTINGS {
                format!("`{key}`: a table holds at most {MAX_SETTINGS} keys")
            } else {
                layer.push(self.setting(key, value)?);
                return Ok(());
            }
        } else if !keys::is_table(key, known) {
            format!("unknown key `{key}`; {}", keys::remedy(key, known))
        } else if let DeValue::Table(table) = value.get_ref() {
            return self.flatten_table(layer, known, &format!("{key}."), table);
        } else {
            format!("`{key}` must be a table; {}", keys::remedy(&format!("{key}."), known))
        };
        Err(self.error(key, name.span(), &problem))
    }

    fn setting(&self, key: &str, value: &Spanned<DeValue<'_>>) -> Result<Setting, InputError> {
        let plain = to_value(value.get_ref()).ok_or_else(|| {
            let problem = format!("`{key}` holds a date or a number that is too large");
            self.error(key, value.span(), &problem)
        })?;
        Ok(Setting::new(key, plain, self.place(value.span())))
    }
}

fn to_value(value: &DeValue<'_>) -> Option<Value> {
    Some(match value {
        DeValue::String(text) => Value::String(text.to_string()),
        DeValue::Integer(digits) => {
            Value::Integer(i64::from_str_radix(digits.as_str(), digits.radix()).ok()?)
        }
        DeValue::Float(digits) => Value::Float(digits.as_str().parse().ok()?),
        DeValue::Boolean(flag) => Value::Boolean(*flag),
        DeValue::Datetime(_) => return None,
        DeValue::Array(items) => {
            Value::Array(items.iter().map(|item| to_value(item.get_ref())).collect::<Option<_>>()?)
        }
        DeValue::Table(table) => Value::Table(
            table
                .iter()
                .map(|(name, item)| Some((name.get_ref().to_string(), to_value(item.get_ref())?)))
                .collect::<Option<_>>()?,
        ),
    })
}
