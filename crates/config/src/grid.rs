//! Reads the `time` table, and spreads points over a range.

use orderpar_math::numbers::{rounded, sorted_distinct};

use crate::bounds::{NON_NEGATIVE, POSITIVE};
use crate::choices;
use crate::document::GRID_KEYS;
use crate::error::Parsed;
use crate::reader::Reader;

const MAX_POINTS: usize = 100_000;

/// `count` points from `first` to `last`, rounded so that 0.3 is not 0.30000000000000004.
pub(crate) fn spread(first: f64, last: f64, count: usize, logarithmic: bool) -> Vec<f64> {
    let inner = (1..count.saturating_sub(1)).map(|index| {
        let (before, after) = (index as f64, (count - 1 - index) as f64);
        let between = |a: f64, b: f64| (a * after + b * before) / (before + after);
        let point = if logarithmic {
            libm::exp(between(libm::log(first), libm::log(last)))
        } else {
            between(first, last)
        };
        rounded(point, 13)
    });
    (count > 1).then_some(first).into_iter().chain(inner).chain([last]).collect()
}

/// The α asked for; none if the case has no `time`.
pub(crate) fn alphas(reader: &Reader<'_>) -> Parsed<Vec<f64>> {
    // Of a list and a grid, the one that is set more specifically holds.
    let list_layer = reader.layer_of("time.alphas");
    if let Some(key) =
        GRID_KEYS.iter().find(|key| list_layer.is_some() && reader.layer_of(key) >= list_layer)
        && reader.layer_of("time.alpha_max") <= list_layer
    {
        return Err(reader
            .error(key, "cannot stand beside `time.alphas`; give the list or a grid, not both"));
    }
    let [last, ..] = GRID_KEYS.map(|key| reader.written(key));
    let alphas = match (reader.written("time.alphas"), last) {
        (Some(list), _) if list_layer > reader.layer_of("time.alpha_max") => {
            if list.value.as_array().is_some_and(|items| items.len() > MAX_POINTS) {
                return Err(list.error(format!("has more than the limit of {MAX_POINTS} points")));
            }
            list.list(|item| item.number(&NON_NEGATIVE))?
        }
        (_, Some(last)) => grid(reader, last.number(&POSITIVE)?)?,
        _ => Vec::new(),
    };
    Ok(sorted_distinct(alphas))
}

fn grid(reader: &Reader<'_>, last: f64) -> Parsed<Vec<f64>> {
    let points = reader.get("time.points").count(1..=MAX_POINTS as u64)? as usize;
    if !reader.get("time.spacing").choice(choices::IS_LOGARITHMIC)? {
        reader.optional_number("time.alpha_first", &POSITIVE)?;
        return Ok(spread(0.0, last, points + 1, false));
    }
    let entry = reader.get("time.alpha_first");
    let first = entry.number(&POSITIVE)?;
    if first >= last {
        return Err(entry.expected(format!("below `time.alpha_max` = {last}")));
    }
    Ok([vec![0.0], spread(first, last, points, true)].concat())
}
