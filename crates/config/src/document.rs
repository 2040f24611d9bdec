//! The settings of a file as written, each with its place, before any is interpreted.

use orderpar_model::InputError;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{FileText, Place};
use crate::flatten::Walker;
use crate::keys::PLOT_KEYS;
use crate::setting::{Layer, Section, Setting};

#[derive(Debug, Default)]
pub(crate) struct Document {
    pub base: Section,
    pub cases: Vec<Section>,
    pub plots: Vec<Layer>,
    /// The overrides, which have been taken out of all sections.
    pub overrides: Layer,
}

/// The keys that describe a grid of α, which `time.alphas` replaces.
pub(crate) const GRID_KEYS: [&str; 4] =
    ["time.alpha_max", "time.points", "time.spacing", "time.alpha_first"];

impl Document {
    pub fn parse(source: FileText<'_>, overrides: &[String]) -> Result<Self, InputError> {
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

    fn apply_override(&mut self, source: FileText<'_>, text: &str) -> Result<(), InputError> {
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

    /// The places of the settings outside any case, if some case may be a perceptron.
    pub fn shared_with_perceptrons(&self) -> Vec<Place> {
        let names_one = |it: &Setting| it.value.to_string().to_lowercase().contains("perceptron");
        let has_one = self.settings().any(|setting| setting.key == "model" && names_one(setting));
        let shared = self.base.settings.iter().chain(&self.base.sweep).chain(&self.overrides);
        shared.filter(|_| has_one).map(|setting| setting.place.clone()).collect()
    }

    /// Every setting that cases are made from.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let sections = std::iter::once(&self.base).chain(&self.cases);
        sections
            .flat_map(|section| section.settings.iter().chain(&section.sweep))
            .chain(&self.overrides)
    }
}
