//! Expands cases and sweeps into the list of settings to run.

use std::collections::BTreeSet;

use orderpar_math::numbers::rounded;
use toml::Value;

use crate::bounds::{ANY, POSITIVE};
use crate::context::Context;
use crate::document::Document;
use crate::entry::{Entry, as_number};
use crate::error::{Parsed, Place};
use crate::grid::spread;
use crate::reader::Reader;
use crate::setting::{Section, Setting};
use crate::{choices, keys};

const MAX_CASES: usize = 10_000;

/// One case before its settings are interpreted.
pub(crate) struct Variant<'a> {
    pub name: String,
    pub section: Option<&'a Section>,
    pub group: String,
    /// One value of each swept key.
    pub swept: Vec<Swept>,
}

/// One value of a swept key.
#[derive(Clone)]
pub(crate) struct Swept {
    pub setting: Setting,
    /// The value's part of the case's name, such as `eta=0.5`.
    pub name: String,
    /// Of a vector or a matrix, the one number in which the values of the sweep differ, if there is one.
    pub varied: Option<f64>,
}

/// The values of one swept key.
type Axis = Vec<Swept>;

pub(crate) fn variants<'a>(
    document: &'a Document,
    context: &Context<'_>,
) -> Parsed<Vec<Variant<'a>>> {
    let sections: Vec<Option<&Section>> = if document.cases.is_empty() {
        vec![None]
    } else {
        document.cases.iter().map(Some).collect()
    };
    let mut variants = Vec::new();
    let mut names = BTreeSet::new();
    for (position, section) in (1..).zip(sections) {
        let heading = section.and_then(|section| section.heading.as_ref());
        let group = match heading.and_then(|heading| heading.value.as_str()) {
            Some(name) if !name.trim().is_empty() => name.to_owned(),
            _ if section.is_some() => format!("case-{position}"),
            _ => String::new(),
        };
        let axes = axes(document, section, context)?;
        let count = axes.iter().fold(1_usize, |count, axis| count.saturating_mul(axis.len()));
        let blame = |problem: String| {
            let setting = axes.last().map(|axis| &axis[0].setting).or(heading);
            let place = setting.map_or(&Place::Absent, |setting| &setting.place);
            context.source.error(place, &problem).at(if axes.is_empty() { "case" } else { "sweep" })
        };
        if count > MAX_CASES - variants.len() {
            return Err(blame(format!(
                "`sweep` and `case` make more than the limit of {MAX_CASES} cases; split the file"
            )));
        }
        for index in 0..count {
            let swept = combination(&axes, index);
            let parts = std::iter::once(&group).chain(swept.iter().map(|value| &value.name));
            let parts: Vec<&str> =
                parts.map(String::as_str).filter(|part| !part.is_empty()).collect();
            let name = if parts.is_empty() { "default".to_owned() } else { parts.join(" ") };
            if !names.insert(name.clone()) {
                return Err(blame(format!(
                    "two cases are named `{name}`; give each `case.name` and each swept value once"
                )));
            }
            variants.push(Variant { name, section, group: group.clone(), swept });
        }
    }
    Ok(variants)
}

/// The last key varies fastest.
fn combination(axes: &[Axis], mut index: usize) -> Vec<Swept> {
    let mut values = Vec::new();
    for axis in axes.iter().rev() {
        values.push(axis[index % axis.len()].clone());
        index /= axis.len();
    }
    values.reverse();
    values
}

/// The file's sweep and then the case's. A key that the case sets or sweeps leaves the file's.
fn axes(
    document: &Document,
    section: Option<&Section>,
    context: &Context<'_>,
) -> Parsed<Vec<Axis>> {
    let own =
        || section.into_iter().flat_map(|section| section.settings.iter().chain(&section.sweep));
    let inherited =
        document.base.sweep.iter().filter(|setting| own().all(|other| other.key != setting.key));
    let swept: Vec<&Setting> =
        inherited.chain(section.into_iter().flat_map(|section| &section.sweep)).collect();
    let axis = |setting: &&Setting| {
        let short = keys::leaf(&setting.key);
        let is_ambiguous = swept.iter().filter(|other| keys::leaf(&other.key) == short).count() > 1;
        let name = if is_ambiguous { &setting.key } else { short };
        // A copy with its own flag, since listing the values does not show that they are used.
        let layer = [Setting::new(&setting.key, setting.value.clone(), setting.place.clone())];
        let reader = Reader::new(context, vec![&layer], " in `sweep`".to_owned());
        let entry = reader.written(&setting.key).expect("the layer holds the key");
        let values = values(&entry)?;
        let varied = varied_entry(&values);
        let values = values.into_iter().enumerate().map(|(index, (value, label))| {
            let Setting { key, place, used, .. } = setting;
            Swept {
                setting: Setting {
                    key: key.clone(),
                    value,
                    place: place.clone(),
                    used: used.clone(),
                },
                name: format!("{name}={label}"),
                varied: varied.as_ref().map(|numbers| numbers[index]),
            }
        });
        Ok(values.collect())
    };
    swept.iter().map(axis).collect()
}

/// If `values` are arrays of one size whose entries either stay or all take the same numbers, as the
/// off-diagonal of a symmetric matrix does: those numbers.
fn varied_entry(values: &[(Value, String)]) -> Option<Vec<f64>> {
    fn entries(value: &Value) -> Option<Vec<f64>> {
        match value {
            Value::Array(items) => {
                Some(items.iter().map(entries).collect::<Option<Vec<_>>>()?.concat())
            }
            other => Some(vec![as_number(other)?]),
        }
    }
    let arrays: Vec<Vec<f64>> = values.iter().map(|it| entries(&it.0)).collect::<Option<_>>()?;
    let size = Some(arrays[0].len()).filter(|&size| arrays.iter().all(|it| it.len() == size))?;
    let courses = (0..size).map(|place| Vec::from_iter(arrays.iter().map(|array| array[place])));
    let mut varying = courses.filter(|course| course.iter().any(|&number| number != course[0]));
    varying.next().filter(|first| varying.all(|other| other == *first))
}

fn values(entry: &Entry<'_>) -> Parsed<Vec<(Value, String)>> {
    const FORMS: &str = "a list of values, or a range such as { from = 0.5, to = 2, points = 4 }";
    let range = match entry.value.as_ref() {
        Value::Array(_) => {
            return entry.list(|item| Ok((item.value.as_ref().clone(), label(&item.value))));
        }
        Value::Table(range) => range,
        _ => return Err(entry.expected(FORMS)),
    };
    if let Some(unknown) =
        range.keys().find(|name| !["from", "to", "points", "spacing"].contains(&name.as_str()))
    {
        return Err(entry.error(format!(
            "has the unknown key `{unknown}`; a range takes from, to, points and spacing"
        )));
    }
    let part =
        |name| range.get(name).map(|value| entry.part(value)).ok_or_else(|| entry.expected(FORMS));
    let logarithmic =
        range.contains_key("spacing") && part("spacing")?.choice(choices::IS_LOGARITHMIC)?;
    let bounds = if logarithmic { &POSITIVE } else { &ANY };
    let count = part("points")?.count(2..=MAX_CASES as u64)? as usize;
    let points =
        spread(part("from")?.number(bounds)?, part("to")?.number(bounds)?, count, logarithmic);
    let is_distinct =
        |digits| points.array_windows().all(|&[a, b]| rounded(a, digits) != rounded(b, digits));
    let digits = if is_distinct(6) { 6 } else { 17 };
    Ok(points
        .iter()
        .map(|&point| (Value::Float(point), label(&Value::Float(rounded(point, digits)))))
        .collect())
}

fn label(value: &Value) -> String {
    match (value, as_number(value)) {
        (Value::Integer(integer), _) => integer.to_string(),
        (_, Some(number)) if number != 0.0 && !(1e-5..1e16).contains(&number.abs()) => {
            format!("{number:e}")
        }
        (_, Some(number)) => number.to_string(),
        (Value::String(text), _) => text.clone(),
        (Value::Array(items), _) => {
            format!("[{}]", items.iter().map(label).collect::<Vec<_>>().join(" "))
        }
        _ => value.to_string(),
    }
}
