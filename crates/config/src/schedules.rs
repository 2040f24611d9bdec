//! Reads a rate, decay or noise level, and checks it over the whole range of α.

use orderpar_model::Schedule;
use toml::Value;

use crate::bounds::Bounds;
use crate::entry::Entry;
use crate::error::Parsed;
use crate::keys;
use crate::table::{Table, no_number};

/// How many points of a formula are checked on each of a linear and a logarithmic grid.
const SAMPLES: u32 = 500;

/// A number, an expression in α or a file, within `bounds` for 0 ≤ α ≤ `end`.
pub(crate) fn schedule(entry: &Entry<'_>, bounds: &Bounds, end: f64) -> Parsed<Schedule> {
    from_columns(entry, &[keys::leaf(entry.key)], bounds, end)
}

/// A schedule for each of `units`: one for all, a list, or a file with a column for each.
pub(crate) fn per_unit(
    entry: &Entry<'_>,
    units: usize,
    bounds: &Bounds,
    end: f64,
) -> Parsed<Vec<Schedule>> {
    let name = keys::leaf(entry.key);
    let of_unit = |entry: &Entry<'_>, unit: usize| {
        from_columns(entry, &[name, &format!("{name}_{unit}")], bounds, end)
    };
    match entry.value.as_ref() {
        Value::Array(items) if items.len() == units => {
            (1..).zip(entry.items()?).map(|(unit, item)| of_unit(&item, unit)).collect()
        }
        Value::Array(items) => Err(entry.error(format!(
            "has {} entries, but the student has {units} hidden units; \
             give one for each, or compare rates with `sweep`",
            items.len()
        ))),
        Value::Table(_) => (1..=units).map(|unit| of_unit(entry, unit)).collect(),
        // Only a formula in i is read for each unit, as the check of its bounds takes a while.
        _ => match schedule(entry, bounds, end) {
            Ok(common) => Ok(vec![common; units]),
            Err(_) => {
                entry.for_each_entry(units).map(|item| schedule(&item, bounds, end)).collect()
            }
        },
    }
}

/// Like [`schedule`], where a file has the schedule in the last of `columns` that it has.
pub(crate) fn from_columns(
    entry: &Entry<'_>,
    columns: &[&str],
    bounds: &Bounds,
    end: f64,
) -> Parsed<Schedule> {
    let schedule = match entry.value.as_ref() {
        Value::Integer(_) | Value::Float(_) => {
            return Ok(Schedule::Constant(entry.number(bounds)?));
        }
        Value::String(text) => {
            let formula = entry.expression(text, &["alpha"])?;
            formula.constant().map_or(Schedule::Formula(formula), Schedule::Constant)
        }
        Value::Table(keys)
            if keys.contains_key("file")
                && keys.keys().all(|it| it == "file" || it == "columns") =>
        {
            let path = entry.part(&keys["file"]).text()?;
            let naming = crate::columns::read(keys.get("columns").map(|it| entry.part(it)))?;
            let table = entry.context.attachments.table(&path, naming);
            table
                .and_then(|table| steps(&table, columns))
                .map_err(|problem| entry.error(format!("names {path}, which {problem}")))?
        }
        _ => {
            return Err(
                entry.expected("a number, an expression in alpha or { file = \"schedule.csv\" }")
            );
        }
    };
    within_bounds(entry, schedule, bounds, end)
}

/// The `schedule` that `entry` holds, if it keeps its `bounds` for 0 ≤ α ≤ `end`.
pub(crate) fn within_bounds(
    entry: &Entry<'_>,
    schedule: Schedule,
    bounds: &Bounds,
    end: f64,
) -> Parsed<Schedule> {
    let violation = samples(&schedule, end).find(|(_, value)| !bounds.0.contains(value));
    match violation {
        Some((alpha, value)) => {
            let (wanted, at_size) = (bounds.1, entry.at_size());
            Err(entry
                .error(format!("must be {wanted}, but is {value} at alpha = {alpha}{at_size}")))
        }
        None => Ok(schedule),
    }
}

/// From the last of `columns` that the table has.
fn steps(table: &Table, columns: &[&str]) -> Result<Schedule, String> {
    let curves = table.curves((None, None), columns)?.into_iter().zip(columns);
    let Some((Some(points), name)) = curves.rev().find(|curve| curve.0.is_some()) else {
        return Err(format!(
            "has no column `{}`; {}",
            columns.join("` or `"),
            table.names.listing()
        ));
    };
    if let Some(gap) = points.iter().find(|point| point.value.is_nan()) {
        return Err(no_number(gap.cell, name, gap.line));
    }
    match points[0].alpha {
        0.0 => Ok(Schedule::Steps(points.iter().map(|point| (point.alpha, point.value)).collect())),
        first => Err(format!("starts at alpha = {first}; its first row must be for alpha = 0")),
    }
}

/// Pairs (α, value) that meet every piece of a schedule.
pub(crate) fn samples(schedule: &Schedule, end: f64) -> impl Iterator<Item = (f64, f64)> {
    let mut alphas = vec![0.0];
    match schedule {
        Schedule::Constant(_) => {}
        Schedule::Steps(steps) => alphas.extend(steps.iter().map(|step| step.0)),
        Schedule::Formula(_) => {
            let fractions = (1..=SAMPLES).map(|i| f64::from(i) / f64::from(SAMPLES));
            alphas.extend(fractions.flat_map(|part| [end * part, end * libm::pow(1e-9, part)]));
            let breakpoints = schedule.stops(end).into_iter();
            alphas.extend(breakpoints.flat_map(|at| [at * (1.0 - 1e-12), at * (1.0 + 1e-12)]));
            alphas.sort_by(f64::total_cmp);
        }
    }
    alphas.into_iter().map(|alpha| (alpha, schedule.at(alpha)))
}
