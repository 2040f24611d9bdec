//! Reads lists that have an entry for each block, cluster or task.

use orderpar_model::Schedule;

use crate::bounds::Bounds;
use crate::entry::Entry;
use crate::error::Parsed;
use crate::schedules::from_columns;

/// The most blocks, clusters or tasks.
const MOST_PARTS: usize = 1024;

/// A share or a variance. Beyond this bound, a product of a few would overflow.
pub(crate) const AMOUNT: Bounds = Bounds(0.0..=1e30, "zero or positive, up to 1e30");

/// The list that decides how many parts there are.
pub(crate) struct Parts<'a> {
    pub items: Vec<Entry<'a>>,
    key: &'a str,
    /// Such as "block".
    kind: &'static str,
}

impl<'a> Parts<'a> {
    pub fn new(entry: &Entry<'a>, kind: &'static str) -> Parsed<Self> {
        let items = entry.items()?;
        if items.len() > MOST_PARTS {
            return Err(
                entry.error(format!("has {} entries; use at most {MOST_PARTS}", items.len()))
            );
        }
        Ok(Self { items, key: entry.key, kind })
    }

    /// The items of another list, which must be as long, or of one formula in i.
    pub fn beside<'b>(&self, entry: &Entry<'b>) -> Parsed<Vec<Entry<'b>>> {
        let Self { key, kind, .. } = self;
        let items = if entry.value.is_str() {
            entry.for_each_entry(self.items.len()).collect()
        } else {
            entry.items()?
        };
        match (items.len(), self.items.len()) {
            (own, wanted) if own == wanted => Ok(items),
            (own, wanted) => Err(entry.error(format!(
                "has a length of {own}, and `{key}` one of {wanted}; give both an entry for each {kind}"
            ))),
        }
    }

    /// The numbers of another list, scaled to add up to one.
    pub fn fractions(&self, entry: &Entry<'_>) -> Parsed<Vec<f64>> {
        let shares = self
            .beside(entry)?
            .iter()
            .map(|item| item.number(&AMOUNT))
            .collect::<Parsed<Vec<_>>>()?;
        match shares.iter().sum::<f64>() {
            0.0 => Err(entry.error("is zero throughout; make at least one share positive")),
            total => Ok(shares.iter().map(|share| share / total).collect()),
        }
    }
}

/// A schedule for each of `items`. In a file, that of the second is in the column `name`_2, or `name`.
pub(crate) fn schedules(items: &[Entry<'_>], name: &str, end: f64) -> Parsed<Vec<Schedule>> {
    let schedule =
        |(index, item)| from_columns(item, &[name, &format!("{name}_{index}")], &AMOUNT, end);
    (1..).zip(items).map(schedule).collect()
}
