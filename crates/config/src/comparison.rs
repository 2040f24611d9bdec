//! Reads what is compared, with what, and how: the `observe`, `check` and `theory` tables.

use std::sync::Arc;

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{
    Check, Closure, Dynamics, Escape, FastVariables, Feature, FluctuationTheory, Observables,
    Quantity, TabulatedCurve, TheoryOptions,
};

use crate::entry::{ANY, Bounds, NON_NEGATIVE};
use crate::error::Parsed;
use crate::keys::DERIVED;
use crate::reader::Reader;
use crate::{choices, keys};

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
        // A name that was free in the first release stays the user's.
        let is_later = |index| match observables.quantity(index) {
            Some(quantity) => matches!(
                quantity,
                Quantity::EpsTest | Quantity::TaskError(_) | Quantity::HeadWeight(..)
            ),
            None => dynamics.two_layer().is_some_and(|network| {
                name == "flip_probability" || network.data_schedules().iter().any(|it| it.0 == name)
            }),
        };
        let is_taken = observables.index(name).is_some_and(|index| !is_later(index));
        if is_taken || ["alpha", "pi", "case", "N", "run"].contains(&name) {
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

pub(crate) fn theory(
    reader: &Reader<'_>,
    case: &str,
    dynamics: &Dynamics,
    observables: &Observables,
    check: &Check,
) -> Parsed<TheoryOptions> {
    let mut options = TheoryOptions {
        fast_variables: FastVariables::Exact,
        fluctuations: reader.get("theory.fluctuations").choice(choices::FLUCTUATIONS)?,
        closure: Closure::MeanField,
        paths: 0,
        start_alpha: None,
        file: None,
        unread_columns: Vec::new(),
    };
    if dynamics.two_layer().is_some_and(TwoLayer::has_fast_variables) {
        options.fast_variables =
            reader.get("theory.fast_variables").choice(choices::FAST_VARIABLES)?;
    }
    if !dynamics.data.is_fresh() {
        options.closure = reader.get("theory.closure").choice(choices::CLOSURE)?;
    }
    if let (Closure::Replica, Err(reason)) = (options.closure, dynamics.supports(Feature::Replica))
    {
        return Err(reader
            .error("theory.closure", format!("cannot be \"replica\" here: {reason}; remove it")));
    }
    let has_paths = options.fluctuations == FluctuationTheory::Diffusion;
    let refuse_paths = |reason: &str| {
        reader.error(
            "theory.fluctuations",
            format!("cannot be \"diffusion\" here: {reason}; or use \"linear\""),
        )
    };
    if has_paths {
        dynamics.supports(Feature::Diffusion).map_err(|reason| refuse_paths(&reason))?;
        crate::simulation::check_size(reader, dynamics, 0.0, reader.size.get())?;
        // With fewer, the median has no interval at three standard errors.
        options.paths = reader.get("theory.paths").count(10..=10_000_000)? as usize;
    }
    let Some(entry) = reader.written("theory.file") else {
        options.start_alpha = reader.optional_number("theory.start_alpha", &NON_NEGATIVE)?;
        if has_paths && options.start_alpha.is_some() {
            return Err(refuse_paths(
                "paths take nothing from the runs, so remove `theory.start_alpha`",
            ));
        }
        return Ok(options);
    };
    let path = entry.text()?;
    let blame = |problem: String| entry.error(format!("names {path}, which {problem}"));
    let columns = crate::columns::read(reader.written("theory.columns"))?;
    let table = reader.context.attachments.table(&path, columns).map_err(blame)?;
    let names = observables.names();
    let mut curves = Vec::new();
    // A table that has rows for several N serves each with its own.
    let size = Some(reader.size.get()).filter(|_| reader.size.is_used() || dynamics.batch() > 1);
    for (index, points) in
        table.curves((Some(case), size), names).map_err(blame)?.into_iter().enumerate()
    {
        let is_judged = check.observables.contains(&index);
        if is_judged && points.is_none() {
            let (name, listing) = (&names[index], table.names.listing());
            let at_size = size.map(|size| format!(" for N = {size}")).unwrap_or_default();
            return Err(blame(format!(
                "has no values of `{name}`{at_size}, though `check.observables` asks for it; {listing}"
            )));
        }
        let points =
            points.filter(|it| is_judged || it.iter().any(|point| point.value.is_finite()));
        let pairs = points.map(|it| it.iter().map(|point| (point.alpha, point.value)).collect());
        curves.push(pairs.map(TabulatedCurve::new));
    }
    options.file = Some(curves);
    if !table.is_tidy() {
        options.unread_columns = table.names.besides(names);
    }
    Ok(options)
}
