//! Reads vectors and matrices in their short forms, and draws those that are random.

use std::f64::consts::TAU;

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use sha2::{Digest, Sha256};
use toml::Value;

use crate::bounds::{Bounds, ROUND_OFF};
use crate::entry::Entry;
use crate::error::Parsed;

/// Overlaps and weights this large would overflow when the theory multiplies them.
pub(crate) const MODERATE: Bounds = Bounds(-1e30..=1e30, "a number between -1e30 and 1e30");

/// Which entries of a matrix a random law fills.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Drawn {
    Diagonal,
    Everywhere,
}

/// The matrix of each block, if the value is a list in which some item has rows.
pub(crate) fn by_block<'a>(entry: &Entry<'a>) -> Option<Vec<Entry<'a>>> {
    entry.value.as_array()?.iter().any(has_rows).then(|| entry.items().ok())?
}

fn has_rows(value: &Value) -> bool {
    value.as_array().and_then(|items| items.first()).is_some_and(Value::is_array)
}

/// The items of a list, or those of one block's matrix.
fn items<'a>(entry: &'a Entry<'_>) -> Option<&'a Vec<Value>> {
    let all = entry.value.as_array()?;
    all.iter().find(|item| has_rows(item)).map_or(Some(all), Value::as_array)
}

/// The number of items or rows, if the value is a list.
pub(crate) fn length(entry: &Entry<'_>) -> Option<usize> {
    items(entry).map(Vec::len)
}

/// The length of the first row, if the value is a list of rows.
pub(crate) fn row_length(entry: &Entry<'_>) -> Option<usize> {
    items(entry)?.first()?.as_array().map(Vec::len)
}

/// A number or a formula in i for every entry, a list, or a law.
pub(crate) fn vector(entry: &Entry<'_>, size: usize, seed: u64) -> Parsed<Vec<f64>> {
    match entry.value.as_ref() {
        Value::Array(items) if items.len() == size => entry.list(|item| item.number(&MODERATE)),
        Value::Array(items) => Err(entry
            .error(format!("has {} entries where the hidden units call for {size}", items.len()))),
        Value::Table(_) => draw(entry, size, seed),
        _ => entry.for_each_entry(size).map(|item| item.number(&MODERATE)).collect(),
    }
}

/// A number times the identity, a list for the diagonal, a list of rows, or a law. Matrices by block give their sum.
pub(crate) fn matrix(
    entry: &Entry<'_>,
    shape: (usize, usize),
    drawn: Drawn,
    seed: u64,
) -> Parsed<Array2<f64>> {
    if let Some(blocks) = by_block(entry) {
        return blocks
            .iter()
            .try_fold(Array2::zeros(shape), |sum, it| Ok(sum + matrix(it, shape, drawn, seed)?));
    }
    let (rows, columns) = shape;
    let entries = if row_length(entry).is_some() {
        let items = entry.items()?;
        if items.len() != rows || items.iter().any(|row| length(row) != Some(columns)) {
            return Err(entry.error(format!(
                "must have {rows} rows of {columns} numbers, to match the hidden units"
            )));
        }
        entry.list(|row| vector(row, columns, seed))?.concat()
    } else if entry.value.is_table() && drawn == Drawn::Everywhere {
        draw(entry, rows * columns, seed)?
    } else {
        let diagonal = vector(entry, rows.min(columns), seed)?;
        return Ok(Array2::from_shape_fn(shape, |(i, j)| if i == j { diagonal[i] } else { 0.0 }));
    };
    Ok(Array2::from_shape_vec(shape, entries).expect("the entries were counted"))
}

/// The overlaps of so many `units` with each other, as for [`matrix`]. Two entries that differ by
/// round-off become their mean.
pub(crate) fn symmetric(entry: &Entry<'_>, units: usize, seed: u64) -> Parsed<Array2<f64>> {
    let given = matrix(entry, (units, units), Drawn::Diagonal, seed)?;
    let scale = |i: usize, k: usize| (given[[i, i]] * given[[k, k]]).abs().sqrt();
    let differs = |&((i, k), value): &((usize, usize), &f64)| {
        (value - given[[k, i]]).abs() > ROUND_OFF * scale(i, k)
    };
    match given.indexed_iter().find(differs).map(|((i, k), _)| (i + 1, k + 1)) {
        Some((i, k)) => {
            Err(entry
                .error(format!("must be symmetric, but entries ({i}, {k}) and ({k}, {i}) differ")))
        }
        None => Ok(0.5 * (&given + &given.t())),
    }
}

/// Random numbers with the same bits on every machine.
pub(crate) struct Stream(Xoshiro256PlusPlus);

impl Stream {
    /// Each `name` has its own, so that changing one draw leaves the others as they were.
    pub fn new(seed: u64, name: &str) -> Self {
        Self(Xoshiro256PlusPlus::from_seed(Sha256::digest(format!("{seed} {name}")).into()))
    }

    fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn normal(&mut self, std: f64) -> f64 {
        std * (-2.0 * libm::log(1.0 - self.uniform())).sqrt() * libm::cos(TAU * self.uniform())
    }

    /// The length of a vector of so many standard normals. Beyond a thousand it comes from Wilson and Hilferty's
    /// law, whose distribution function errs by 1e-5 there.
    pub fn length(&mut self, normals: usize) -> f64 {
        if normals <= 1000 {
            return (0..normals).map(|_| self.normal(1.0).powi(2)).sum::<f64>().sqrt();
        }
        let variance = 2.0 / (9.0 * normals as f64);
        (normals as f64 * (1.0 - variance + self.normal(variance.sqrt())).powi(3)).sqrt()
    }
}

fn draw(entry: &Entry<'_>, count: usize, seed: u64) -> Parsed<Vec<f64>> {
    let mut stream = Stream::new(seed, entry.key);
    let law = entry
        .value
        .as_table()
        .filter(|table| table.len() == 1)
        .and_then(|table| table.iter().next());
    let parameters =
        law.map(|(_, value)| entry.part(value).list(|item| item.number(&MODERATE))).transpose()?;
    match (law.map(|(name, _)| name.to_lowercase()).as_deref(), parameters.as_deref()) {
        (Some("uniform"), Some(&[low, high])) if low <= high => {
            Ok((0..count).map(|_| low + (high - low) * stream.uniform()).collect())
        }
        (Some("normal"), Some(&[std])) if std >= 0.0 => {
            Ok((0..count).map(|_| stream.normal(std)).collect())
        }
        _ => Err(entry.expected(
            "{ uniform = [low, high] } with low ≤ high, or { normal = std } with std ≥ 0",
        )),
    }
}
