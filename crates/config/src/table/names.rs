//! What each column of a table is called: by its header, or by the key `columns`.

use std::collections::{BTreeSet, HashMap};

use super::cells::{bare, canonical, is_number};
use super::grid::Grid;

/// A column, as the user points to it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Column {
    /// From 1.
    Number(usize),
    Name(String),
}

/// Our names, each with the column that is to have it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Columns(pub Vec<(String, Column)>);

impl Columns {
    /// Whether a line that holds `name` is likely to be the header.
    pub(super) fn marks_header(&self, name: &str) -> bool {
        let name = canonical(name);
        let is_it = |column: &Column| matches!(column, Column::Name(it) if canonical(it) == name);
        name == "alpha" || self.0.iter().any(|(_, column)| is_it(column))
    }
}

#[derive(Debug)]
pub(crate) struct Names {
    /// A name for each column, for messages.
    labels: Vec<String>,
    /// The names and their columns, by canonical name.
    index: HashMap<String, Vec<(String, usize)>>,
    /// The columns of α, in increasing order.
    alphas: Vec<usize>,
    /// The columns that hold a number.
    numeric: BTreeSet<usize>,
    /// Whether these are two columns with no header.
    is_bare: bool,
}

impl Names {
    /// The names of a table that has at least one column of α.
    pub(super) fn new(grid: &Grid, columns: &Columns) -> Result<Self, String> {
        let mut names = Self::without_alpha(grid, columns)?;
        names.alphas = names.index.get("alpha").into_iter().flatten().map(|it| it.1).collect();
        names.alphas.sort_unstable();
        let is_headless = grid.header.is_none() || grid.is_header_a_comment;
        names.is_bare = names.alphas.is_empty() && names.labels.len() == 2 && is_headless;
        if names.is_bare {
            names.alphas.push(0);
        } else if names.alphas.is_empty() {
            return Err(format!("has no column `alpha`; {}", names.listing()));
        }
        Ok(names)
    }

    pub(super) fn without_alpha(grid: &Grid, columns: &Columns) -> Result<Self, String> {
        let header = header(grid)?;
        let width = grid.rows.iter().map(|row| row.1.len()).fold(header.len(), usize::max);
        let has_number =
            |&at: &usize| grid.rows.iter().any(|row| row.1.get(at).is_some_and(is_number));
        let numeric = (0..width).filter(has_number).collect();
        let label = |at: usize| header.get(at).cloned().unwrap_or(format!("column {}", at + 1));
        let labels = (0..width).map(label).collect();
        let mut names =
            Self { labels, index: HashMap::new(), alphas: Vec::new(), numeric, is_bare: false };
        names.index_by(header.iter().cloned().zip(0..));

        let mut given = Vec::new();
        for (name, column) in &columns.0 {
            let (found, called) = match column {
                Column::Number(at) => (Some(at - 1).filter(|&at| at < width), at.to_string()),
                Column::Name(own) => (names.find(own)?, format!("`{own}`")),
            };
            let absent =
                || format!("has no column {called} to serve as `{name}`; {}", names.listing());
            given.push((name.clone(), found.ok_or_else(absent)?));
        }
        let is_kept = |(name, at): &(String, usize)| {
            !given.iter().any(|new| {
                new.1 == *at || new.0 == *name || (new.0 == "alpha" && canonical(name) == "alpha")
            })
        };
        names.index_by(header.into_iter().zip(0..).filter(is_kept).chain(given.iter().cloned()));
        given.into_iter().for_each(|(name, at)| names.labels[at] = name);

        Ok(names)
    }

    pub(super) fn labels(&self) -> &[String] {
        &self.labels
    }

    fn index_by(&mut self, named: impl Iterator<Item = (String, usize)>) {
        self.index.clear();
        named.for_each(|it| self.index.entry(canonical(&it.0)).or_default().push(it));
    }

    /// The columns and how to rename them, to end a message with.
    pub fn listing(&self) -> String {
        let remedy =
            "name them in a header, or with the key `columns`, as in `columns = { alpha = 1 }`";
        format!("its columns are {}; {remedy}", self.labels.join(", "))
    }

    /// The column of this name. Letter case is ignored unless that would confuse two columns.
    pub(super) fn find(&self, name: &str) -> Result<Option<usize>, String> {
        let alike = self.index.get(&canonical(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<_> = alike.iter().filter(|it| it.0 == name).collect();
        match (&exact[..], alike) {
            ([], []) => Ok(None),
            (&[(_, column)], _) | ([], [(_, column)]) => Ok(Some(*column)),
            _ => Err(format!("has more than one column `{name}`; keep one")),
        }
    }

    pub(super) fn columns_of(
        &self,
        wanted: &[impl AsRef<str>],
    ) -> Result<Vec<Option<usize>>, String> {
        let mut found =
            wanted.iter().map(|name| self.find(name.as_ref())).collect::<Result<Vec<_>, _>>()?;
        if self.is_bare {
            found.iter_mut().for_each(|column| *column = column.filter(|&at| at == 1));
            if found.iter().all(Option::is_none) {
                found[0] = Some(1);
            }
        }
        Ok(found)
    }

    /// Each α serves the columns after it, and the first also those before it.
    pub(super) fn alpha_for(&self, column: usize) -> usize {
        self.alphas[self.alphas.partition_point(|&at| at < column).saturating_sub(1)]
    }

    /// The named columns of numbers that are none of `wanted`, and do not say where a row belongs.
    pub fn besides(&self, wanted: &[String]) -> Vec<String> {
        let read = self.columns_of(wanted).into_iter().flatten().flatten();
        let placing = ["case", "N"].into_iter().filter_map(|name| self.find(name).ok()?);
        self.unread(read.chain(placing).chain(self.alphas.iter().copied()))
    }

    /// The named columns of numbers besides those that are `read`.
    pub(super) fn unread(&self, read: impl Iterator<Item = usize>) -> Vec<String> {
        let read = BTreeSet::from_iter(read);
        let labels = self.numeric.difference(&read).map(|&at| self.labels[at].clone());
        labels.filter(|label| !label.is_empty()).collect()
    }
}

/// The names in the header. Rows may be longer, unless that could mean a misreading.
fn header(grid: &Grid) -> Result<Vec<String>, String> {
    let Some((_, header)) = &grid.header else { return Ok(Vec::new()) };
    let mut names: Vec<String> = header.iter().map(|name| bare(name).to_owned()).collect();
    let Some((line, _)) = grid.rows.iter().find(|row| row.1.len() > names.len()) else {
        return Ok(names);
    };
    // R numbers the rows in a first column, and writes no name above it.
    let counts = |(count, row): (usize, &super::Row)| {
        row.1.len() == names.len() + 1 && row.1[0] == format!("\"{count}\"")
    };
    if (1..).zip(&grid.rows).all(counts) {
        names.insert(0, String::new());
    } else if !grid.rows.iter().flat_map(|row| &row.1).any(|cell| cell.contains(['.', ','])) {
        return Err(format!(
            "has more cells in line {line} than in its header, and no decimal point; \
             with decimal commas, separate the cells by semicolons"
        ));
    }
    Ok(names)
}
