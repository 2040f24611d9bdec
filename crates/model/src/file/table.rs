//! A table of numbers against α, in whatever dialect of CSV it was saved.

use super::dialect::{
    Row, bare, canonical, find_header, is_blank, is_comment, parse_number, split,
    uses_decimal_comma,
};

/// Pairs (α, value) in increasing α.
type Points = Vec<(f64, f64)>;

/// The rows under a header that has a column `alpha`.
#[derive(Debug)]
pub(super) struct Table {
    header: Vec<String>,
    alpha_column: usize,
    rows: Vec<Row>,
    decimal_comma: bool,
}

impl Table {
    /// Skips titles, comments and blank rows, and finds the delimiter from the header.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines: Vec<(usize, &str)> =
            (1..).zip(text.lines()).filter(|line| !is_blank(line.1)).collect();
        let (position, delimiter, header, alpha_column) = find_header(&lines).ok_or(
            "has no header row with a column `alpha` above rows of numbers; begin it like `alpha,eta`",
        )?;
        let mut rows = Vec::new();
        for &(number, line) in lines[position + 1..].iter().filter(|line| !is_comment(line.1)) {
            let cells = split(line.split(" #").next().unwrap_or(line), delimiter);
            if cells.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
                return Err(format!(
                    "has more cells in line {number} than in its header; \
                     with decimal commas, separate the cells by semicolons"
                ));
            }
            if cells != header {
                rows.push((number, cells));
            }
        }
        let decimal_comma = uses_decimal_comma(&rows)?;
        Ok(Self { header, alpha_column, rows, decimal_comma })
    }

    /// The header, for a message.
    pub fn columns(&self) -> String {
        self.header.join(", ")
    }

    /// The pairs (α, value) of the column `name` in increasing α, without its empty cells.
    pub fn points(&self, name: &str) -> Result<Option<Points>, String> {
        let Some(column) = self.column(name)? else { return Ok(None) };
        let points = self.points_in(self.rows.iter(), column, name)?;
        if points.is_empty() {
            Err(format!("has no numbers in the column `{name}`"))
        } else {
            Ok(Some(points))
        }
    }

    /// The curve of an observable in a case, if there is one. It is the column of that name or, as
    /// `orderpar theory` prints it, the column `theory` in the rows of that `observable`.
    pub fn curve(&self, case: &str, name: &str) -> Result<Option<Points>, String> {
        let mut rows = self.rows_of_case(case)?;
        let column = match (self.column("observable")?, self.column("theory")?) {
            (Some(observable), Some(theory)) => {
                rows.retain(|row| cell(row, observable) == name);
                Some(theory)
            }
            _ => self.column(name)?,
        };
        let points = column.map(|column| self.points_in(rows.into_iter(), column, name));
        Ok(points.transpose()?.filter(|points| !points.is_empty()))
    }

    /// A table of one case serves for any.
    fn rows_of_case(&self, case: &str) -> Result<Vec<&Row>, String> {
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        if let Some(column) = self.column("case")?
            && rows.iter().any(|row| cell(row, column) != cell(rows[0], column))
        {
            rows.retain(|row| cell(row, column) == bare(case));
            if rows.is_empty() {
                return Err(format!("holds several cases, but none named `{case}`"));
            }
        }
        Ok(rows)
    }

    /// Letter case is ignored unless that would confuse two columns.
    fn column(&self, name: &str) -> Result<Option<usize>, String> {
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.header.len()).filter(|&column| same(&self.header[column])).collect()
        };
        let mut columns = matching(&|cell| cell == name);
        if columns.is_empty() {
            columns = matching(&|cell| canonical(cell) == canonical(name));
        }
        match columns[..] {
            [] | [_] => Ok(columns.pop()),
            _ => Err(format!("has more than one column `{name}`; keep one")),
        }
    }

    fn points_in<'a>(
        &self,
        rows: impl Iterator<Item = &'a Row>,
        column: usize,
        name: &str,
    ) -> Result<Points, String> {
        let mut points = Vec::new();
        for row @ &(line, _) in rows {
            let alpha = self.number(cell(row, self.alpha_column), line, "alpha")?;
            if !cell(row, column).is_empty() {
                points.push((alpha, self.number(cell(row, column), line, name)?, line));
            }
        }
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.dedup_by(|a, b| (a.0, a.1) == (b.0, b.1));
        if let Some([first, second]) = points.array_windows().find(|[a, b]| a.0 == b.0) {
            let (alpha, lines) = (first.0, (first.2, second.2));
            return Err(format!(
                "gives `{name}` two values at alpha = {alpha}, in lines {} and {}; keep one",
                lines.0, lines.1
            ));
        }
        Ok(points.into_iter().map(|(alpha, value, _)| (alpha, value)).collect())
    }

    /// The first line that has no part in `filled`, the points of a column.
    pub fn first_gap(&self, filled: &[(f64, f64)]) -> Option<usize> {
        self.rows.iter().find_map(|(line, cells)| {
            let alpha = self.number(cells.get(self.alpha_column)?, *line, "alpha").ok()?;
            filled.binary_search_by(|point| point.0.total_cmp(&alpha)).err().map(|_| *line)
        })
    }

    fn number(&self, cell: &str, line: usize, column: &str) -> Result<f64, String> {
        parse_number(cell, self.decimal_comma).ok_or_else(|| {
            format!("has `{cell}` under `{column}` in line {line}, which is not a finite number")
        })
    }
}

fn cell((_, cells): &Row, column: usize) -> &str {
    cells.get(column).map_or("", String::as_str)
}
