//! Reads the `[[plot]]` tables.

use std::collections::BTreeSet;

use orderpar_model::{
    ANALYSIS_FIELDS, Abscissa, AxisOptions, Case, ESCAPE_FIELD, KAPPA_FIELDS, Plot,
};

use crate::choices;
use crate::context::Context;
use crate::entry::{ANY, NON_NEGATIVE, POSITIVE};
use crate::error::Parsed;
use crate::reader::Reader;
use crate::setting::Layer;

pub(crate) fn read(layers: &[Layer], cases: &[Case], context: &Context<'_>) -> Parsed<Vec<Plot>> {
    let mut names = BTreeSet::new();
    let mut plots = Vec::new();
    for (position, layer) in (1..).zip(layers) {
        let reader = Reader::new(context, vec![layer], format!(" in plot {position}"));
        let entry = reader.get_or("plot.name", format!("plot-{position}"));
        let name = entry.text()?;
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
        if !is_plain || !name.starts_with(char::is_alphanumeric) || name.len() > 100 {
            return Err(entry.expected("a short file name of letters, digits, `-` and `_`"));
        }
        if !names.insert(name.to_lowercase()) {
            return Err(entry.error("is the name of an earlier plot; choose another"));
        }
        plots.push(plot(&reader, name, cases)?);
    }
    Ok(plots)
}

fn plot(reader: &Reader<'_>, name: String, cases: &[Case]) -> Parsed<Plot> {
    let chosen = chosen_cases(reader, cases)?;
    let drawn: Vec<&Case> = chosen.iter().map(|&index| &cases[index]).collect();
    let x = abscissa(reader, &drawn)?;
    let observables = drawn.iter().flat_map(|case| case.observables.names()).map(String::as_str);
    let mut known: Vec<&str> = observables.collect::<BTreeSet<_>>().into_iter().collect();
    match x {
        Abscissa::Kappa => known = KAPPA_FIELDS.to_vec(),
        Abscissa::Key(_) => known.extend(ANALYSIS_FIELDS),
        Abscissa::Alpha | Abscissa::Size => {}
    }
    if matches!(x, Abscissa::Key(_) | Abscissa::Size)
        && drawn.iter().any(|case| case.escape.is_some())
    {
        known.push(ESCAPE_FIELD);
    }
    let default = if x == Abscissa::Kappa { "modulation" } else { "eps_g" };
    let shown = reader.written("plot.show").map(|entry| entry.choice(choices::SHOWN));
    Ok(Plot {
        name,
        title: reader.written("plot.title").map(|entry| entry.text()).transpose()?,
        x,
        y: reader
            .get_or("plot.y", default)
            .list(|item| Ok(known[item.one_of(&known)?].to_owned()))?,
        shown: shown.transpose()?,
        cases: chosen,
        alpha: reader.optional_number("plot.alpha", &NON_NEGATIVE)?,
        x_axis: axis(reader, "x")?,
        y_axis: axis(reader, "y")?,
        omission: None,
    })
}

fn chosen_cases(reader: &Reader<'_>, cases: &[Case]) -> Parsed<Vec<usize>> {
    let Some(entry) = reader.written("plot.cases") else { return Ok((0..cases.len()).collect()) };
    let names =
        cases.iter().flat_map(|case| [&case.name, &case.group]).filter(|name| !name.is_empty());
    let names: Vec<&String> = names.collect::<BTreeSet<_>>().into_iter().collect();
    let wanted = entry.list(|item| Ok(names[item.one_of(&names)?]))?;
    let is_wanted = |case: &Case| wanted.contains(&&case.name) || wanted.contains(&&case.group);
    Ok((0..cases.len()).filter(|&index| is_wanted(&cases[index])).collect())
}

fn abscissa(reader: &Reader<'_>, cases: &[&Case]) -> Parsed<Abscissa> {
    let keys: BTreeSet<&str> =
        cases.iter().flat_map(|case| case.numbers.keys()).map(String::as_str).collect();
    let known: Vec<&str> = ["alpha", "N", "kappa"].into_iter().chain(keys).collect();
    let entry = reader.get_or("plot.x", "alpha");
    Ok(match known[entry.one_of(&known)?] {
        "alpha" => Abscissa::Alpha,
        "N" => Abscissa::Size,
        "kappa" if cases.iter().any(|case| case.dynamics.two_layer().is_some()) => {
            return Err(entry.error("can be \"kappa\" for perceptrons only"));
        }
        "kappa" => Abscissa::Kappa,
        key => Abscissa::Key(key.to_owned()),
    })
}

fn axis(reader: &Reader<'_>, name: &str) -> Parsed<AxisOptions> {
    let option = |option: &str| reader.written(&format!("plot.{name}_{option}"));
    let log = option("scale").map(|entry| entry.choice(choices::IS_LOGARITHMIC)).transpose()?;
    let bounds = if log == Some(true) { &POSITIVE } else { &ANY };
    let range = option("range").map(|entry| match entry.list(|end| end.number(bounds))?[..] {
        [low, high] if low < high && (high - low).is_finite() => Ok((low, high)),
        _ => Err(entry.expected("two numbers, the lower first")),
    });
    let label = option("label").map(|entry| entry.text()).transpose()?;
    Ok(AxisOptions { label, log, range: range.transpose()? })
}
