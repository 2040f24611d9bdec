//! Reads `data.spectrum`: in blocks, or by component.

use std::sync::Arc;

use orderpar_model::two_layer::{Block, Components, Spectrum};

use crate::bounds::without_round_off;
use crate::entry::{Entry, as_number};
use crate::error::Parsed;
use crate::reader::Reader;
use crate::shares::{AMOUNT, Parts, schedules};

/// The components take 160 MB at this N, and a second to read.
const MOST_COMPONENTS: usize = 10_000_000;

/// A component counts as part of the teacher from this share on.
const LEAST_TEACHER_SHARE: f64 = 1e-9;

const IN_BLOCKS: [&str; 4] = [
    "data.spectrum.variances",
    "data.spectrum.shares",
    "data.spectrum.teacher_shares",
    "data.spectrum.test_variances",
];
const BY_COMPONENT: [&str; 3] =
    ["data.spectrum.variance", "data.spectrum.file", "data.spectrum.teacher_weight"];

/// The spectrum at the N that is being read, for a teacher of so many `units`.
pub(crate) fn read(reader: &Reader<'_>, units: usize, end: f64) -> Parsed<Spectrum> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| reader.written(key));
    match (first(&IN_BLOCKS), first(&BY_COMPONENT)) {
        (None, None) => Ok(Spectrum::White),
        (Some(entry), None) => Ok(Spectrum::Blocks(blocks(reader, &entry, end)?)),
        (None, Some(entry)) => {
            Ok(Spectrum::Components(Arc::new(components(reader, &entry, units)?)))
        }
        (Some(entry), Some(other)) => Err(entry.error(format!(
            "is for a spectrum in blocks, and `{}` for one by component; remove one of the two",
            other.key
        ))),
    }
}

fn blocks(reader: &Reader<'_>, first: &Entry<'_>, end: f64) -> Parsed<Vec<Block>> {
    let [variances, shares, teacher_shares, test_variances] =
        IN_BLOCKS.map(|key| reader.written(key));
    let missing = || {
        first.error("needs `data.spectrum.variances`; add one for each block, such as [0.5, 1.5]")
    };
    let parts = Parts::new(&variances.ok_or_else(missing)?, "block")?;
    let count = parts.items.len();
    let shares = match shares {
        None => vec![1.0 / count as f64; count],
        Some(entry) => Some(parts.fractions(&entry)?).filter(|it| !it.contains(&0.0)).ok_or_else(|| {
            entry.error("leaves a block without components; make its share positive, or remove the block")
        })?,
    };
    let teacher_shares =
        teacher_shares.map_or(Ok(shares.clone()), |entry| parts.fractions(&entry))?;
    let tested =
        test_variances.map(|entry| schedules(&parts.beside(&entry)?, "test_variance", end));
    let tested = tested.transpose()?;
    let block = |(b, variance)| Block {
        share: shares[b],
        teacher_share: teacher_shares[b],
        variance,
        overlaps: None,
        test_variance: tested.as_ref().map(|each: &Vec<_>| Clone::clone(&each[b])),
    };
    let numbers = parts.items.iter().map(|item| as_number(&item.value).unwrap_or(f64::NAN));
    let cleaned = |(item, number): (&Entry<'_>, f64)| match number {
        0.0 => 0.into(),
        _ => item.value.clone().into_owned(),
    };
    let values = parts.items.iter().zip(without_round_off(numbers.collect())).map(cleaned);
    let items =
        Vec::from_iter(parts.items.iter().zip(values).map(|(item, value)| item.part(&value)));
    Ok(schedules(&items, "variance", end)?.into_iter().enumerate().map(block).collect())
}

fn components(reader: &Reader<'_>, first: &Entry<'_>, units: usize) -> Parsed<Components> {
    let size = reader.size.require();
    if size > MOST_COMPONENTS {
        return Err(first.error(format!(
            "takes N up to {MOST_COMPONENTS}; lower `simulation.N`, or give the spectrum in blocks"
        )));
    }
    let [variance, file, weight] = BY_COMPONENT.map(|key| reader.written(key));
    let [listed_variances, listed_weights] =
        file.as_ref().map_or(Ok([None, None]), |it| lists(reader, it))?;
    let values = |listed: Option<Vec<f64>>, entry: &Option<Entry<'_>>| match (listed, entry) {
        (Some(_), Some(entry)) => {
            Err(entry.error("is also a column of `data.spectrum.file`; remove one of the two"))
        }
        (Some(values), None) => Ok(values),
        (None, entry) => by_formula(entry.as_ref(), size),
    };
    let (variances, weights) =
        (values(listed_variances, &variance)?, values(listed_weights, &weight)?);
    if !variances.iter().any(|&variance| variance > 0.0) {
        return Err(first.error("gives every component the variance zero; make some positive"));
    }
    let mut components = Components::new(variances, weights);
    if components.teacher_shares.iter().filter(|&&share| share >= LEAST_TEACHER_SHARE).count()
        < units
    {
        return Err(weight.as_ref().unwrap_or(first).error(format!(
            "gives the teacher a weight on fewer components than it has units, {units}; spread it over more"
        )));
    }
    let quarter = |entry: &Option<Entry<'_>>| {
        reader.size.with(size / 4, || by_formula(entry.as_ref(), size / 4))
    };
    if let (None, Ok(variances), Ok(weights)) = (&file, quarter(&variance), quarter(&weight)) {
        // It would grow fourfold if the spectrum had a limit.
        let smaller = Components::new(variances, weights).effective_size(units);
        components.gains_from_size = components.effective_size(units) >= 1.5 * smaller;
    }
    Ok(components)
}

/// A number or a formula in i at each of `size` components; without one, ones.
fn by_formula(entry: Option<&Entry<'_>>, size: usize) -> Parsed<Vec<f64>> {
    let Some(entry) = entry else { return Ok(vec![1.0; size]) };
    let Some(text) = entry.value.as_str() else {
        let wanted =
            "a formula in i and N, such as \"i^(-2)\"; a list goes into `data.spectrum.variances`";
        let number = if entry.value.is_array() {
            Err(entry.expected(wanted))
        } else {
            entry.number(&AMOUNT)
        };
        return Ok(vec![number?; size]);
    };
    let formula = entry.expression(text, &["i"])?;
    let values =
        without_round_off((1..=size).map(|i| formula.evaluate_mended(&[i as f64]) + 0.0).collect());
    match (1..).zip(&values).find(|(_, value)| !AMOUNT.0.contains(value)) {
        None => Ok(values),
        Some((i, value)) => Err(entry.error(format!(
            "must be {}, but is {value} at i = {i}{}",
            AMOUNT.1,
            entry.at_size()
        ))),
    }
}

/// The variances in a file, and the teacher's weights if it has them.
fn lists(reader: &Reader<'_>, entry: &Entry<'_>) -> Parsed<[Option<Vec<f64>>; 2]> {
    let (path, size) = (entry.text()?, reader.size.get());
    let blame = |problem: String| entry.error(format!("names {path}, which {problem}"));
    let columns = crate::columns::read(reader.written("data.spectrum.columns"))?;
    let lists =
        reader.context.attachments.lists(&path, &columns, ["variance", "teacher_weight"], &AMOUNT);
    let lists = lists.map_err(blame)?;
    match lists[0].as_ref().map_or(0, Vec::len) {
        rows if rows == size => Ok(lists),
        rows => {
            Err(blame(format!("has {rows} rows, where N is {size}; set `simulation.N = {rows}`")))
        }
    }
}
