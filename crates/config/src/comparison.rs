//! Reads what is compared, and how: the `observe` and `check` tables.

use std::sync::Arc;

use orderpar_model::{Check, Dynamics, Escape, Observables};

use crate::bounds::{ANY, Bounds, NON_NEGATIVE};
use crate::error::Parsed;
use crate::reader::Reader;
use crate::{choices, keys};

const DERIVED: &str = "observe.derived";

pub(crate) fn observables(reader: &Reader<'_>, dynamics: &Arc<Dynamics>) -> Parsed<Observables> {
    let mut observables = Observables::new(Arc::clone(dynamics));
    for key in reader.keys_in(DERIVED) {
        let entry = reader.written(key).expect("the key was just listed");
        let name = keys::child_of(DERIVED, key).unwrap_or_default();
        if !name.starts_with(char::is_alphabetic)
            || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            return Err(
                entry.error("needs a name of letters, digits and `_` that begins with a letter")
            );
        }
        if ["alpha", "pi", "case", "N", "run"].contains(&name) {
            return Err(entry.error("has a name that is taken; choose another"));
        }
        let formula = entry.expression(&entry.text()?, &observables.variables())?;
        observables.derive(name, formula);
    }
    Ok(observables)
}

pub(crate) fn escape(reader: &Reader<'_>, observables: &Observables) -> Parsed<Option<Escape>> {
    let Some(level) = reader.optional_number("observe.escape.level", &ANY)? else {
        return Ok(None);
    };
    let observable = reader.get("observe.escape.observable").one_of(observables.names())?;
    Ok(Some(Escape { observable, level }))
}

pub(crate) fn check(reader: &Reader<'_>, observables: &Observables) -> Parsed<Check> {
    let below_one = 1.0_f64.next_down();
    let mut judged =
        reader.get("check.observables").list(|name| name.one_of(observables.names()))?;
    let mut seen = std::collections::BTreeSet::new();
    judged.retain(|&index| seen.insert(index));
    let check = Check {
        observables: judged,
        tolerance: reader
            .get("check.tolerance")
            .number(&Bounds(0.0..=below_one, "at least 0 and below 1 (0.05 is 5%)"))?,
        absolute: reader.get("check.absolute").number(&NON_NEGATIVE)?,
        confidence: reader
            .get("check.confidence")
            .number(&Bounds(0.5..=below_one, "at least 0.5 and below 1"))?,
        statistic: reader.get("check.statistic").choice(choices::STATISTIC)?,
        alpha_min: reader.optional_number("check.alpha_min", &NON_NEGATIVE)?.unwrap_or(0.0),
        alpha_max: reader
            .optional_number("check.alpha_max", &NON_NEGATIVE)?
            .unwrap_or(f64::INFINITY),
        coverage: reader.get("check.coverage").number(&Bounds(0.0..=1.0, "from 0 to 1"))?,
    };
    if check.alpha_min > check.alpha_max {
        return Err(reader.error("check.alpha_min", "must not exceed `check.alpha_max`"));
    }
    Ok(check)
}
