//! A table of numbers against α, in whatever dialect of CSV it was saved.

mod cells;
mod grid;
mod lists;
mod names;

use std::collections::HashMap;

use orderpar_model::inert_cell;

use crate::text::Decoded;
use cells::{bare, value};
use grid::{Grid, Row};
pub(crate) use grid::{is_blank, is_comment};
pub(super) use lists::lists;
pub(super) use names::{Column, Columns, Names};

/// A cell of a curve. Its value is NaN if the cell has no number.
#[derive(Debug, Clone, Copy)]
pub(super) struct Point<'a> {
    pub alpha: f64,
    pub value: f64,
    pub line: usize,
    pub cell: &'a str,
}

/// What a table gave, and the complaint about a part of it that was left unread.
pub(super) type Read<T> = (T, Option<String>);

/// The rows of one case, by the text of their `observable` cell.
type Groups = HashMap<String, Vec<Row>>;

#[derive(Debug)]
pub(super) struct Table {
    pub names: Names,
    /// By the text of their `case` cell.
    cases: HashMap<String, Groups>,
    /// The column `theory`, if a column `observable` says what each of its rows is of.
    tidy_column: Option<usize>,
}

impl Table {
    /// Reads a table, with the names that `columns` give in place of its own.
    pub fn parse(decoded: &Decoded<'_>, columns: &Columns) -> Result<Read<Self>, String> {
        let grid = intact_grid(decoded, |name| columns.marks_header(name))?;
        let names = Names::new(&grid, columns)?;
        let (case, observable) = (names.find("case")?, names.find("observable")?);
        let cells = grid.rows.iter().flat_map(|(line, cells)| {
            let others = cells.iter().enumerate().filter(|cell| Some(cell.0) != case);
            others.map(|cell| (*line, cell.1))
        });
        cells::require_one_decimal_mark(cells)?;

        let tidy_column = observable.and(names.find("theory")?);
        let mut cases: HashMap<String, Groups> = HashMap::new();
        for row in grid.rows {
            let text = |column: Option<usize>| column.and_then(|at| row.1.get(at)).unwrap_or("");
            let (case, name) = (text(case).into(), bare(text(tidy_column.and(observable))).into());
            cases.entry(case).or_default().entry(name).or_default().push(row);
        }
        Ok((Self { names, cases, tidy_column }, grid.unread_row))
    }

    /// Whether the table has a row for each observable, as `orderpar theory` prints it.
    pub fn is_tidy(&self) -> bool {
        self.tidy_column.is_some()
    }

    /// The curve of each of `wanted` that the table has for `case`, in increasing α. Of two bare
    /// columns, the second is `wanted[0]`. Given a `size`, rows for another N are left out.
    pub fn curves(
        &self,
        (case, size): (Option<&str>, Option<usize>),
        wanted: &[impl AsRef<str>],
    ) -> Result<Vec<Option<Vec<Point<'_>>>>, String> {
        let cases = self.rows_of(case)?;
        let columns = match self.tidy_column {
            None => self.names.columns_of(wanted)?,
            Some(column) => vec![Some(column); wanted.len()],
        };
        let size = size.zip(self.names.find("N").ok().flatten());
        let has_size = |(_, cells): &&Row| {
            let is_other = |(size, column)| {
                cells
                    .get(column)
                    .and_then(value)
                    .is_some_and(|it| it.is_finite() && it != size as f64)
            };
            !size.is_some_and(is_other)
        };
        let curve = |(name, column): (&str, Option<usize>)| {
            let Some(column) = column else { return Ok(None) };
            let group = if self.is_tidy() { name } else { "" };
            let rows =
                cases.iter().filter_map(|groups| groups.get(group)).flatten().filter(has_size);
            Ok(Some(self.points(rows, column, name)?).filter(|points| !points.is_empty()))
        };
        wanted.iter().map(AsRef::as_ref).zip(columns).map(curve).collect()
    }

    /// A table of one case serves for any. Rows that are commented out make no second one.
    fn rows_of(&self, case: Option<&str>) -> Result<Vec<&Groups>, String> {
        if let Some(groups) = case.and_then(|case| self.cases.get(&inert_cell(case))) {
            return Ok(vec![groups]);
        }
        let named = |name: &str| self.cases.iter().filter(|it| bare(it.0) == bare(name)).collect();
        let active: Vec<_> = self.cases.iter().filter(|it| !is_comment(it.0)).collect();
        let found: Vec<_> = match case {
            None => active,
            Some(_) if self.cases.len() == 1 => self.cases.iter().collect(),
            Some(_)
                if active.len() == 1 && self.cases.keys().all(|it| it.ends_with(active[0].0)) =>
            {
                active
            }
            Some(case) => named(case),
        };
        match case.filter(|_| found.is_empty()) {
            Some(case) => Err(format!("holds several cases, but none named `{case}`")),
            None => Ok(found.into_iter().map(|(_, groups)| groups).collect()),
        }
    }

    fn points<'a>(
        &self,
        rows: impl Iterator<Item = &'a Row>,
        column: usize,
        name: &str,
    ) -> Result<Vec<Point<'a>>, String> {
        let mut points = Vec::new();
        for &(line, ref cells) in rows {
            let [when, cell] =
                [self.names.alpha_for(column), column].map(|at| cells.get(at).unwrap_or(""));
            match (value(when), value(cell)) {
                (Some(alpha), Some(value)) if alpha.is_finite() => {
                    points.push(Point { alpha, value, line, cell });
                }
                // This curve has ended, and another beside it goes on.
                (Some(_), Some(value)) if value.is_nan() => {}
                (Some(_), None) => return Err(no_number(cell, name, line)),
                _ => return Err(no_number(when, "alpha", line)),
            }
        }
        points.sort_by(|a, b| {
            a.alpha.total_cmp(&b.alpha).then(a.value.is_nan().cmp(&b.value.is_nan()))
        });
        points.dedup_by(|it, kept| {
            it.alpha == kept.alpha && (it.value == kept.value || it.value.is_nan())
        });
        match points.array_windows().find(|[a, b]| a.alpha == b.alpha) {
            None => Ok(points),
            Some([a, b]) => Err(format!(
                "gives `{name}` two values at alpha = {}, in lines {} and {}; keep one",
                a.alpha, a.line, b.line
            )),
        }
    }
}

/// The rows and the header, if no byte in them was lost in decoding.
fn intact_grid(decoded: &Decoded<'_>, is_name: impl Fn(&str) -> bool) -> Result<Grid, String> {
    let grid = grid::find(&decoded.text, is_name)
        .map_err(|problem| decoded.require_text().err().unwrap_or(problem))?;
    let header = grid.header.iter().filter(|_| !grid.is_header_a_comment);
    for (line, cells) in header.chain(&grid.rows) {
        cells.iter().try_for_each(|cell| decoded.require_intact(*line, cell))?;
    }
    Ok(grid)
}

/// The complaint about a cell that should be a number.
pub(super) fn no_number(cell: &str, column: &str, line: usize) -> String {
    match bare(cell) {
        "" => format!(
            "has an empty cell in line {line}, under `{column}`; fill it in or remove the row"
        ),
        cell => {
            let cause = grid::cause(cell).unwrap_or_default();
            format!(
                "has `{cell}` under `{column}` in line {line}, which is not a finite number{cause}"
            )
        }
    }
}
