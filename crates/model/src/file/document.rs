//! The settings of a file as written, each with its place, before any is interpreted.

use std::cell::Cell;
use std::rc::Rc;

use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};

use super::error::{InputError, Place, Source};
use super::keys::{self, CASE_KEYS, DERIVED, Key, PLOT_KEYS};

/// One key with its value.
#[derive(Debug, Clone)]
pub(super) struct Setting {
    /// The full name, such as `training.eta`.
    pub key: String,
    pub value: Value,
    pub place: Place,
    /// Whether any case has looked at the key. The values of a sweep share one flag.
    pub used: Rc<Cell<bool>>,
}

pub(super) type Layer = Vec<Setting>;

/// The top level of a file, or one `[[case]]`.
#[derive(Debug, Default)]
pub(super) struct Section {
    /// The `title` or the `name`.
    pub heading: Option<Setting>,
    pub settings: Layer,
    pub sweep: Layer,
}

#[derive(Debug, Default)]
pub(super) struct Document {
    pub base: Section,
    pub cases: Vec<Section>,
    pub plots: Vec<Layer>,
    /// The overrides, which have been taken out of all sections.
    pub overrides: Layer,
}

/// The keys that describe a grid of α, which `time.alphas` replaces.
pub(super) const GRID_KEYS: [&str; 4] =
    ["time.alpha_max", "time.points", "time.spacing", "time.alpha_first"];

impl Setting {
    pub fn new(key: &str, value: Value, place: Place) -> Self {
        Self { key: key.to_owned(), value, place, used: Rc::default() }
    }
}

impl Document {
    pub fn parse(source: Source<'_>, overrides: &[String]) -> Result<Self, InputError> {
        let root = DeTable::parse(source.text).map_err(|error| {
            let place = error.span().map_or(Place::Absent, Place::File);
            source.error(&place, &format!("not valid TOML: {}", error.message()))
        })?;
        let walker = Walker { source, place: None };
        let mut document = Self::default();
        for (name, value) in root.get_ref() {
            match name.get_ref().as_ref() {
                "case" => {
                    for table in walker.tables("case", value)? {
                        let mut section = Section::default();
                        for (name, value) in table {
                            walker.add_to_section(&mut section, "name", name, value)?;
                        }
                        document.cases.push(section);
                    }
                }
                "plot" => {
                    for table in walker.tables("plot", value)? {
                        let mut layer = Layer::new();
                        walker.flatten_table(&mut layer, PLOT_KEYS, "plot.", table)?;
                        document.plots.push(layer);
                    }
                }
                _ => walker.add_to_section(&mut document.base, "title", name, value)?,
            }
        }
        overrides.iter().try_for_each(|text| document.apply_override(source, text))?;
        Ok(document)
    }

    fn apply_override(&mut self, source: Source<'_>, text: &str) -> Result<(), InputError> {
        let place = Place::Override(text.to_owned());
        let Some((key, written)) = text.split_once('=') else {
            return Err(source.error(&place, "an override needs a value, as in `training.eta=0.5`"));
        };
        let (key, written) = (key.trim().replace('"', ""), written.trim());
        let bare_word = || Spanned::new(0..0, DeValue::String(written.into()));
        let value = DeValue::parse(written).unwrap_or_else(|_| bare_word());
        let mut section = Section::default();
        let name = Spanned::new(0..0, key.into());
        Walker { source, place: Some(place) }.add_to_section(
            &mut section,
            "title",
            &name,
            &value,
        )?;

        if section.heading.is_some() {
            self.base.heading = section.heading;
        }
        for setting in section.settings {
            self.remove(&setting.key);
            self.overrides.push(setting);
        }
        for setting in section.sweep {
            self.remove(&setting.key);
            self.base.sweep.push(setting);
        }
        Ok(())
    }

    /// Takes out every setting that an override of `key` replaces.
    fn remove(&mut self, key: &str) {
        let replaced = |other: &str| {
            other == key
                || (key == "time.alphas" && GRID_KEYS.contains(&other))
                || (key == "time.alpha_max" && other == "time.alphas")
        };
        let sections = std::iter::once(&mut self.base).chain(&mut self.cases);
        let layers = sections.flat_map(|section| [&mut section.settings, &mut section.sweep]);
        for layer in layers.chain([&mut self.overrides]) {
            layer.retain(|setting| !replaced(&setting.key));
        }
    }

    /// Every setting that cases are made from.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let sections = std::iter::once(&self.base).chain(&self.cases);
        sections
            .flat_map(|section| section.settings.iter().chain(&section.sweep))
            .chain(&self.overrides)
    }
}

type Name<'i> = Spanned<toml::de::DeString<'i>>;

/// Turns nested tables into full key names, and refuses unknown ones.
struct Walker<'a> {
    source: Source<'a>,
    /// Stands in for the spans of a value that is not from the file.
    place: Option<Place>,
}

impl Walker<'_> {
    fn place(&self, span: std::ops::Range<usize>) -> Place {
        self.place.clone().unwrap_or(Place::File(span))
    }

    fn error(&self, span: std::ops::Range<usize>, problem: &str) -> InputError {
        self.source.error(&self.place(span), problem)
    }

    fn tables<'v, 'i>(
        &self,
        name: &str,
        value: &'v Spanned<DeValue<'i>>,
    ) -> Result<Vec<&'v DeTable<'i>>, InputError> {
        let tables = value.get_ref().as_array().and_then(|items| {
            items.iter().map(|item| item.get_ref().as_table()).collect::<Option<Vec<_>>>()
        });
        let problem = format!("`{name}` must be a list of tables; begin each with `[[{name}]]`");
        tables.ok_or_else(|| self.error(value.span(), &problem))
    }

    fn add_to_section(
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
                return Err(self.error(value.span(), &format!("`{key}` must be text in quotes")));
            }
            ("sweep", DeValue::Table(table)) => {
                self.flatten_table(&mut section.sweep, CASE_KEYS, "", table)?
            }
            ("sweep", _) => {
                let problem = "`sweep` must be a table, such as `{ \"training.eta\" = [0.5, 1] }`";
                return Err(self.error(value.span(), problem));
            }
            _ => match keys::child_of("sweep", key) {
                Some(swept) => self.flatten(&mut section.sweep, CASE_KEYS, swept, name, value)?,
                None => self.flatten(&mut section.settings, CASE_KEYS, key, name, value)?,
            },
        }
        Ok(())
    }

    fn flatten_table(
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
        let problem = if known.iter().any(|entry| entry.name == key)
            || keys::child_of(DERIVED, key).is_some()
        {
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
        Err(self.error(name.span(), &problem))
    }

    fn setting(&self, key: &str, value: &Spanned<DeValue<'_>>) -> Result<Setting, InputError> {
        let plain = to_value(value.get_ref()).ok_or_else(|| {
            self.error(value.span(), &format!("`{key}` holds a date or a number that is too large"))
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
