//! The settings of a file as written, each with its place, before any is interpreted.

use std::collections::BTreeSet;

use orderpar_model::InputError;
use toml::Spanned;
use toml::de::DeValue;

use crate::error::{FileText, Place};
use crate::flatten::{Name, Walker};
use crate::keys::{self, CASE_KEYS, PLOT_KEYS};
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
        let walker = Walker { source, place: None };
        let mut document = Self::default();
        for (name, value) in &source.parse()? {
            document.add(&walker, name, value)?;
        }
        overrides.iter().try_for_each(|text| document.apply_override(source, text))?;
        Ok(document)
    }

    /// Takes in one entry of the top level.
    fn add(
        &mut self,
        walker: &Walker<'_>,
        name: &Name<'_>,
        value: &Spanned<DeValue<'_>>,
    ) -> Result<(), InputError> {
        match name.get_ref().as_ref() {
            "case" => {
                for table in walker.tables("case", value)? {
                    let mut section = Section::default();
                    for (name, value) in table {
                        walker.add_to_section(&mut section, "name", name, value)?;
                    }
                    self.cases.push(section);
                }
            }
            "plot" => {
                for table in walker.tables("plot", value)? {
                    let mut layer = Layer::new();
                    walker.flatten_table(&mut layer, PLOT_KEYS, "plot.", table)?;
                    self.plots.push(layer);
                }
            }
            _ => walker.add_to_section(&mut self.base, "title", name, value)?,
        }
        Ok(())
    }

    fn apply_override(&mut self, source: FileText<'_>, text: &str) -> Result<(), InputError> {
        let place = Place::Override(text.to_owned());
        let bare = |key: &str| key.trim().replace('"', "");
        if let Some(key) = text.strip_prefix('!').map(bare) {
            return self.unset(&key).map_err(|problem| source.error(&place, &problem).at(&key));
        }
        let Some((key, written)) = text.split_once('=') else {
            let problem = "an override needs a value, as in `training.eta=0.5`";
            return Err(source.error(&place, problem).at(&bare(text)));
        };
        let (key, written) = (bare(key), written.trim());
        let bare_word = || Spanned::new(0..0, DeValue::String(written.into()));
        let value = DeValue::parse(written).unwrap_or_else(|_| bare_word());
        let mut change = Self::default();
        let name = Spanned::new(0..0, key.as_str().into());
        change.add(&Walker { source, place: Some(place) }, &name, &value)?;

        match key.as_str() {
            "title" => self.base.heading = change.base.heading,
            "case" => self.cases = change.cases,
            "plot" => self.plots = change.plots,
            _ => {}
        }
        for setting in change.base.settings {
            self.remove(&setting.key);
            self.overrides.push(setting);
        }
        for setting in change.base.sweep {
            self.remove(&setting.key);
            self.base.sweep.push(setting);
        }
        Ok(())
    }

    /// Takes out a key or a whole table, wherever it is set.
    fn unset(&mut self, name: &str) -> Result<(), String> {
        let is_known =
            CASE_KEYS.iter().any(|key| key.covers(name)) || keys::is_table(name, CASE_KEYS);
        match name {
            "title" => self.base.heading = None,
            "case" => self.cases.clear(),
            "plot" => self.plots.clear(),
            "sweep" => {
                self.cases.iter_mut().chain([&mut self.base]).for_each(|it| it.sweep.clear());
            }
            _ if is_known => {
                self.remove_if(|key| key == name || keys::child_of(name, key).is_some());
            }
            _ => return Err(format!("unknown key `{name}`; {}", keys::remedy(name, CASE_KEYS))),
        }
        Ok(())
    }

    /// Takes out every setting that an override of `key` replaces.
    fn remove(&mut self, key: &str) {
        self.remove_if(|other| {
            other == key
                || (key == "time.alphas" && GRID_KEYS.contains(&other))
                || (key == "time.alpha_max" && other == "time.alphas")
        });
    }

    fn remove_if(&mut self, is_removed: impl Fn(&str) -> bool) {
        let sections = std::iter::once(&mut self.base).chain(&mut self.cases);
        let layers = sections.flat_map(|section| [&mut section.settings, &mut section.sweep]);
        for layer in layers.chain([&mut self.overrides]) {
            layer.retain(|setting| !is_removed(&setting.key));
        }
    }

    /// Each Q_i_k that a value names, with the units counted from zero.
    pub fn named_overlaps(&self) -> BTreeSet<(usize, usize)> {
        let unit = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
        let overlap = |word: &str| {
            let (first, second) = word.strip_prefix("Q_")?.split_once('_')?;
            unit(first).zip(unit(second))
        };
        let texts =
            self.settings().chain(self.plots.iter().flatten()).map(|it| it.value.to_string());
        let named = |text: String| {
            Vec::from_iter(
                text.split(|c: char| !c.is_alphanumeric() && c != '_').filter_map(overlap),
            )
        };
        texts.flat_map(named).collect()
    }

    /// Every setting that cases are made from.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let sections = std::iter::once(&self.base).chain(&self.cases);
        sections
            .flat_map(|section| section.settings.iter().chain(&section.sweep))
            .chain(&self.overrides)
    }
}
