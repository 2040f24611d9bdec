//! Reads the `[[plot]]` tables.

use std::collections::BTreeSet;

use orderpar_model::{
    ANALYSIS_FIELDS, Abscissa, AxisOptions, Case, Clock, ESCAPE_FIELD, InputError, KAPPA_FIELDS,
    Plot,
};

use crate::attachments::Attachments;
use crate::bounds::{ANY, NON_NEGATIVE, POSITIVE};
use crate::choices;
use crate::context::Context;
use crate::error::{FileText, Parsed};
use crate::flatten::Walker;
use crate::keys::{self, PLOT_KEYS};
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
        let blank = Plot::new(&name, Abscissa::Alpha, Vec::new(), (0..cases.len()).collect());
        plots.push(plot(&reader, blank, cases)?);
    }
    Ok(plots)
}

/// `base` with the keys of a `[[plot]]` that `text` holds laid over it.
pub fn changed_plot(base: Plot, text: &str, cases: &[Case]) -> Result<Plot, InputError> {
    let source = FileText { label: "<plot>", text };
    let mut layer = Layer::new();
    let walker = Walker { source, place: None };
    walker.flatten_table(&mut layer, PLOT_KEYS, "plot.", &source.parse()?)?;
    let context = Context::new(source, Attachments::default());
    plot(&Reader::new(&context, vec![&layer], String::new()), base, cases)
}

/// `base` holds whatever the reader does not.
fn plot(reader: &Reader<'_>, base: Plot, cases: &[Case]) -> Parsed<Plot> {
    let chosen = chosen_cases(reader, cases)?;
    let omission = base.omission.filter(|_| chosen.is_none() && reader.written("plot.y").is_none());
    let chosen = chosen.unwrap_or(base.cases);
    let drawn: Vec<&Case> = chosen.iter().map(|&index| &cases[index]).collect();
    let (x, clock) = abscissa(reader, &drawn)?.unwrap_or((base.x, base.clock));
    let observables = drawn.iter().flat_map(|case| case.observables.names()).map(String::as_str);
    let mut known: Vec<&str> = observables.collect::<BTreeSet<_>>().into_iter().collect();
    match x {
        Abscissa::Kappa => known = KAPPA_FIELDS.to_vec(),
        Abscissa::Key(_) => known.extend(ANALYSIS_FIELDS),
        Abscissa::Alpha | Abscissa::Size => {}
    }
    if x != Abscissa::Kappa && clock.is_none() && drawn.iter().any(|case| case.escape.is_some()) {
        known.push(ESCAPE_FIELD);
    }
    let usual = if x == Abscissa::Kappa { "modulation" } else { "eps_g" };
    let y = if base.y.is_empty() { vec![usual.to_owned()] } else { base.y };
    let shown = reader.written("plot.show").map(|entry| entry.choice(choices::SHOWN));
    let title = reader.written("plot.title").map(|entry| entry.text());
    Ok(Plot {
        name: base.name,
        title: title.transpose()?.or(base.title),
        x,
        clock,
        y: reader.get_or("plot.y", y).list(|item| Ok(known[item.one_of(&known)?].to_owned()))?,
        shown: shown.transpose()?.or(base.shown),
        cases: chosen,
        alpha: reader.optional_number("plot.alpha", &NON_NEGATIVE)?.or(base.alpha),
        x_axis: axis(reader, "x", base.x_axis)?,
        y_axis: axis(reader, "y", base.y_axis)?,
        omission,
    })
}

fn chosen_cases(reader: &Reader<'_>, cases: &[Case]) -> Parsed<Option<Vec<usize>>> {
    let Some(entry) = reader.written("plot.cases") else { return Ok(None) };
    let names =
        cases.iter().flat_map(|case| [&case.name, &case.group]).filter(|name| !name.is_empty());
    let names: Vec<&String> = names.collect::<BTreeSet<_>>().into_iter().collect();
    let wanted = entry.list(|item| Ok(names[item.one_of(&names)?]))?;
    let is_wanted = |case: &Case| wanted.contains(&&case.name) || wanted.contains(&&case.group);
    Ok(Some((0..cases.len()).filter(|&index| is_wanted(&cases[index])).collect()))
}

fn abscissa(reader: &Reader<'_>, cases: &[&Case]) -> Parsed<Option<(Abscissa, Option<Clock>)>> {
    let Some(entry) = reader.written("plot.x") else { return Ok(None) };
    let keys: BTreeSet<&str> =
        cases.iter().flat_map(|case| case.numbers.keys()).map(String::as_str).collect();
    let constants = Vec::from_iter(keys.iter().filter_map(|key| keys::child_of("define", key)));
    let (text, known) = (
        entry.text()?,
        Vec::from_iter(["alpha", "N", "kappa"].into_iter().chain(keys.iter().copied())),
    );
    let name = match entry.one_of(&known) {
        Ok(index) => known[index].to_owned(),
        Err(_) if constants.contains(&text.as_str()) => format!("define.{text}"),
        Err(error) if text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c)) => {
            return Err(error);
        }
        Err(_) => {
            let formula = entry.expression(&text, &[&["alpha", "N"], &constants[..]].concat())?;
            if !formula.uses(0) {
                return Err(entry.expected("a key, or a formula that uses alpha"));
            }
            let constants = constants.into_iter().map(str::to_owned).collect();
            return Ok(Some((Abscissa::Alpha, Some(Clock { text, formula, constants }))));
        }
    };
    let x = match name.as_str() {
        "alpha" => Abscissa::Alpha,
        "N" => Abscissa::Size,
        "kappa" if cases.iter().any(|case| case.dynamics.two_layer().is_some()) => {
            return Err(entry.error("can be \"kappa\" for perceptrons only"));
        }
        "kappa" => Abscissa::Kappa,
        _ => Abscissa::Key(name),
    };
    Ok(Some((x, None)))
}

fn axis(reader: &Reader<'_>, name: &str, base: AxisOptions) -> Parsed<AxisOptions> {
    let option = |option: &str| reader.written(&format!("plot.{name}_{option}"));
    let log = option("scale").map(|entry| entry.choice(choices::IS_LOGARITHMIC)).transpose()?;
    let log = log.or(base.log);
    let bounds = if log == Some(true) { &POSITIVE } else { &ANY };
    let range = option("range").map(|entry| match entry.list(|end| end.number(bounds))?[..] {
        [low, high] if low < high && (high - low).is_finite() => Ok((low, high)),
        _ => Err(entry.expected("two numbers, the lower first")),
    });
    let label = option("label").map(|entry| entry.text()).transpose()?;
    Ok(AxisOptions { label: label.or(base.label), log, range: range.transpose()?.or(base.range) })
}
