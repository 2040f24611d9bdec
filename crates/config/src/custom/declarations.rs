//! The names that a file declares under `define`, `random` and `scalars`, and the formulas that it holds.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use orderpar_math::expression::{Meaning, Template, spelt_out};
use orderpar_model::InputError;
use toml::Value;

use crate::entry::Entry;
use crate::error::Parsed;
use crate::reader::Reader;
use crate::resolved::canonical;

/// The table in which a name is declared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Definition,
    Random,
    Scalar,
}

/// One name, or a family of them.
pub(super) struct Declaration<'a> {
    pub kind: Kind,
    /// Such as `define.h_k`.
    pub path: String,
    /// The keys that make it up.
    keys: Vec<&'a str>,
    /// Such as `h_k`.
    pub name: String,
    pub stem: String,
    /// Each is the name of an index, or the number of a single member.
    pub subscripts: Vec<String>,
    /// The subscripts that it takes, which for a list are those of its items.
    pub arity: usize,
    /// Whether its subscripts are known to be indices. Otherwise it may be a plain name, as `noise_std` is.
    pub is_family: bool,
    /// Once it has served as a plain name, what is wrong with that if it turns out to be a family.
    pub plain_use: Option<InputError>,
    is_read: bool,
}

/// A key counts as used once any formula that is used mentions it.
pub(super) struct Declarations<'a> {
    reader: &'a Reader<'a>,
    pub all: Vec<Declaration<'a>>,
    templates: HashMap<String, Rc<Template>>,
    /// The keys that have been read, each with its value in one spelling.
    pub source: BTreeMap<String, String>,
}

impl<'a> Declarations<'a> {
    pub fn new(reader: &'a Reader<'a>) -> Parsed<Self> {
        let mut all: Vec<Declaration<'a>> = Vec::new();
        for (kind, table) in
            [(Kind::Definition, "define"), (Kind::Random, "random"), (Kind::Scalar, "scalars")]
        {
            for key in reader.keys_in(table) {
                let name = key.split('.').nth(1).unwrap_or_default();
                let path = format!("{table}.{name}");
                if let Some(known) = all.iter_mut().find(|it| it.path == path) {
                    known.keys.push(key);
                    continue;
                }
                let error = |problem: &str| {
                    reader.written(key).expect("the key was just listed").error(problem)
                };
                let is_word =
                    |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
                if !name.starts_with(char::is_alphabetic) || !name.split('_').all(is_word) {
                    return Err(error(
                        "needs a name of letters and digits that begins with a letter, and `_` before each subscript",
                    ));
                }
                let mut words = name.split('_').map(|word| spelt_out(word).to_owned());
                let (stem, subscripts) = (words.next().unwrap_or_default(), Vec::from_iter(words));
                let first_items =
                    std::iter::successors(reader.peek(key), |list| list.as_array()?.first());
                let depth = if kind == Kind::Definition { first_items.count() - 1 } else { 0 };
                let arity = subscripts.len().max(depth);
                let name = name.to_owned();
                if let Some(other) = all.iter().find(|it| it.name == name) {
                    return Err(error(&format!(
                        "has the name of `{}`; rename one of the two",
                        other.path
                    )));
                }
                let (keys, is_family) = (vec![key], depth > 0 && !subscripts.is_empty());
                all.push(Declaration {
                    kind,
                    path,
                    keys,
                    name,
                    stem,
                    subscripts,
                    arity,
                    is_family,
                    plain_use: None,
                    is_read: false,
                });
            }
        }
        Ok(Self { reader, all, templates: HashMap::new(), source: BTreeMap::new() })
    }

    /// The first key of declaration number `index`.
    pub fn first_entry(&self, index: usize) -> Entry<'a> {
        self.reader.written(self.all[index].keys[0]).expect("a declaration has a key")
    }

    /// Its key of this name, if it has one.
    pub fn field(&self, index: usize, name: &str) -> Option<Entry<'a>> {
        self.reader.written(&format!("{}.{name}", self.all[index].path))
    }

    /// The template of a `text` that has been read.
    pub fn template(&self, text: &str) -> Rc<Template> {
        Rc::clone(&self.templates[text])
    }

    /// Parses the formulas in `entry`, and those of all that they mention.
    pub fn read(&mut self, entry: &Entry<'_>) -> Parsed<()> {
        let mut waiting = self.parse(entry)?.1;
        while let Some(index) = waiting.pop() {
            if std::mem::replace(&mut self.all[index].is_read, true) {
                continue;
            }
            for key in self.all[index].keys.clone() {
                let (stems, mentioned) =
                    self.parse(&self.reader.written(key).expect("the key was listed"))?;
                let is_index = |word: &String| {
                    stems.contains(word) && !self.all.iter().any(|it| it.name == *word)
                };
                self.all[index].is_family |= self.all[index].subscripts.iter().any(is_index);
                waiting.extend(mentioned);
            }
        }
        Ok(())
    }

    /// Reads declaration number `index`, whether or not anything mentions it.
    pub fn read_whole(&mut self, index: usize) -> Parsed<()> {
        let reader = self.reader;
        self.all[index]
            .keys
            .clone()
            .into_iter()
            .try_for_each(|key| self.read(&reader.written(key).expect("the key was listed")))
    }

    /// The stems of the names in `entry`, and the declarations that they may stand for.
    fn parse(&mut self, entry: &Entry<'_>) -> Parsed<(Vec<String>, Vec<usize>)> {
        self.source.insert(entry.key.to_owned(), canonical(&entry.value, false));
        let (mut stems, mut mentioned, mut waiting) = (Vec::new(), Vec::new(), vec![&*entry.value]);
        while let Some(value) = waiting.pop() {
            waiting.extend(value.as_array().into_iter().flatten());
            let Value::String(text) = value else { continue };
            let template =
                Template::parse(text).map_err(|error| entry.part(value).unparsed(&error))?;
            for mention in &template.mentions {
                if let Meaning::Name(stem, subscripts) = &mention.meaning {
                    let may_be =
                        |it: &Declaration<'_>| it.stem == *stem && it.arity == subscripts.len();
                    mentioned.extend((0..self.all.len()).filter(|&index| may_be(&self.all[index])));
                    stems.push(stem.clone());
                }
            }
            self.templates.insert(text.clone(), template.into());
        }
        Ok((stems, mentioned))
    }
}
