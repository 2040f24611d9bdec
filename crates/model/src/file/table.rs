//! A table of numbers against α, in whatever dialect of CSV it was saved.

/// A space stands for any run of blanks.
const DELIMITERS: [u8; 5] = *b";\t,| ";

/// The rows under a header that has a column `alpha`.
#[derive(Debug)]
pub(super) struct Table {
    header: Vec<String>,
    alpha_column: usize,
    /// Each with its line number.
    rows: Vec<(usize, Vec<String>)>,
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
    ///
    /// Letter case is ignored unless that would confuse two columns.
    pub fn points(&self, name: &str) -> Result<Option<Vec<(f64, f64)>>, String> {
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.header.len()).filter(|&column| same(&self.header[column])).collect()
        };
        let mut columns = matching(&|cell| cell == name);
        if columns.is_empty() {
            columns = matching(&|cell| canonical(cell) == canonical(name));
        }
        let column = match columns[..] {
            [] => return Ok(None),
            [column] => column,
            _ => return Err(format!("has more than one column `{name}`; keep one")),
        };
        let mut points = Vec::new();
        for (line, cells) in &self.rows {
            let cell = |column: usize| cells.get(column).map_or("", String::as_str);
            let alpha = self.number(cell(self.alpha_column), *line, "alpha")?;
            if !cell(column).is_empty() {
                points.push((alpha, self.number(cell(column), *line, name)?, *line));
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
        if points.is_empty() {
            return Err(format!("has no numbers in the column `{name}`"));
        }
        Ok(Some(points.into_iter().map(|(alpha, value, _)| (alpha, value)).collect()))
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

/// The header's index in `lines`, its delimiter, its cells and the column of α.
///
/// A title may mention alpha too, so the header is the one with a number under that word.
fn find_header(lines: &[(usize, &str)]) -> Option<(usize, u8, Vec<String>, usize)> {
    let mut found = None;
    for (position, (_, line)) in lines.iter().enumerate().take(1000) {
        if !is_comment(line) && found.is_some() {
            break;
        }
        // NumPy and gnuplot write the header as a comment, so the last comment that fits counts.
        let names = line.trim_start().trim_start_matches(['#', '%']);
        let below = lines[position + 1..].iter().find(|line| !is_comment(line.1))?.1;
        let fitting = DELIMITERS.into_iter().find_map(|delimiter| {
            let (header, first) = (split(names, delimiter), split(below, delimiter));
            let column = header.iter().position(|cell| canonical(cell) == "alpha")?;
            parse_number(first.get(column)?, true)?;
            let fits = header.len() > 1 && (!is_comment(line) || header.len() == first.len());
            fits.then_some((position, delimiter, header, column))
        });
        if fitting.is_some() && !is_comment(line) {
            return fitting;
        }
        found = fitting.or(found);
    }
    found
}

fn is_blank(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"'))
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches('"');
    line.starts_with(['#', '%']) || line.starts_with("//")
}

fn split(line: &str, delimiter: u8) -> Vec<String> {
    let clean = |cell: &str| {
        cell.trim_matches(|c: char| c.is_whitespace() || "\"'\u{200B}\u{FEFF}".contains(c))
            .to_owned()
    };
    if delimiter == b' ' {
        return line.split_whitespace().map(clean).collect();
    }
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(clean).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    reader
        .records()
        .flatten()
        .flat_map(|record| record.iter().map(clean).collect::<Vec<_>>())
        .collect()
}

/// A column's name without the ways in which people vary it.
fn canonical(name: &str) -> String {
    let spellings =
        [("α", "alpha"), ("η", "eta"), ("ε", "eps"), ("ρ", "rho"), (" ", "_"), ("-", "_")];
    spellings.iter().fold(name.to_lowercase(), |name, (from, to)| name.replace(from, to))
}

fn parse_number(cell: &str, decimal_comma: bool) -> Option<f64> {
    let cell = cell.replace('−', "-").replace(['D', 'd'], "e");
    let cell = if decimal_comma { cell.replace(',', ".") } else { cell };
    cell.parse().ok().filter(|value: &f64| value.is_finite()).map(|value| value + 0.0)
}

/// Refuses to guess where a comma or a point could separate thousands.
fn uses_decimal_comma(rows: &[(usize, Vec<String>)]) -> Result<bool, String> {
    let numbers_with = |mark: char| {
        let cells =
            rows.iter().flat_map(|(line, cells)| cells.iter().map(move |cell| (*line, cell)));
        cells.filter(move |(_, cell)| cell.contains(mark) && parse_number(cell, true).is_some())
    };
    let Some((line, cell)) = numbers_with(',').next() else { return Ok(false) };
    if let Some((other_line, other)) = numbers_with('.').next() {
        return Err(format!(
            "has `{cell}` in line {line} and `{other}` in line {other_line}; \
             use one decimal mark, and nothing between thousands"
        ));
    }
    let could_be_thousands = |cell: &str| {
        cell.trim_start_matches('-').split_once(',').is_some_and(|(whole, fraction)| {
            let is_group =
                fraction.len() == 3 && fraction.bytes().all(|byte| byte.is_ascii_digit());
            is_group && (1..=3).contains(&whole.len()) && !whole.starts_with('0')
        })
    };
    if numbers_with(',').all(|(_, cell)| could_be_thousands(cell)) {
        return Err(format!(
            "has `{cell}` in line {line}, where the comma may mark decimals or thousands; \
             write decimals with a point, and nothing between thousands"
        ));
    }
    Ok(true)
}
