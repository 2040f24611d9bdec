//! Reads the `theory` table: which theory the runs are compared with.

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{
    Automatic, Check, Closure, Dynamics, FastVariables, Feature, FluctuationTheory, Observables,
    TabulatedCurve, TheoryOptions,
};

use crate::bounds::NON_NEGATIVE;
use crate::choices;
use crate::entry::Entry;
use crate::error::Parsed;
use crate::reader::Reader;

pub(crate) fn read(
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
            format!("cannot be \"diffusion\" here: {reason}; or remove it"),
        )
    };
    if has_paths {
        dynamics.supports(Feature::Diffusion).map_err(|reason| refuse_paths(&reason))?;
        crate::simulation::check_size(reader, dynamics, 0.0, reader.size.get())?;
    }
    if has_paths || reader.get("theory.fluctuations").is_auto() {
        // With fewer than ten, the median has no interval at three standard errors.
        options.paths =
            reader.get("theory.paths").count_or_auto(10..=10_000_000, Automatic::FIRST_PATHS)?;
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
    let (curves, unread_columns) =
        own_curves(reader, &entry, (case, dynamics), observables, check)?;
    Ok(TheoryOptions { file: Some(curves), unread_columns, ..options })
}

/// The curve of each observable in the table that `entry` names, and the columns that are none.
fn own_curves(
    reader: &Reader<'_>,
    entry: &Entry<'_>,
    (case, dynamics): (&str, &Dynamics),
    observables: &Observables,
    check: &Check,
) -> Parsed<(Vec<Option<TabulatedCurve>>, Vec<String>)> {
    let path = entry.text()?;
    let blame = |problem: String| entry.error(format!("names {path}, which {problem}"));
    let columns = crate::columns::read(reader.written("theory.columns"))?;
    let table = reader.context.attachments.table(&path, columns).map_err(blame)?;
    let names = observables.names();
    let mut curves = Vec::new();
    // A table that has rows for several N serves each with its own.
    let differs_by_size = || table.curves((Some(case), None), names).is_err();
    let is_by_size = reader.size.is_used() || dynamics.batch() > 1 || differs_by_size();
    let size = is_by_size.then(|| reader.size.require());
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
    let unread = if table.is_tidy() { Vec::new() } else { table.names.besides(names) };
    Ok((curves, unread))
}
