//! The ways in which people and programs write CSV.

/// A line's number and its cells.
pub(super) type Row = (usize, Vec<String>);

/// A space stands for any run of blanks.
const DELIMITERS: [u8; 5] = *b";\t,| ";

/// The header's index in `lines`, its delimiter, its cells and the column of α.
///
/// A title may mention alpha too, so the header is the one with a number under that word.
pub(super) fn find_header(lines: &[(usize, &str)]) -> Option<(usize, u8, Vec<String>, usize)> {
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

pub(super) fn is_blank(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"'))
}

pub(super) fn is_comment(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches('"');
    line.starts_with(['#', '%']) || line.starts_with("//")
}

/// A cell without the blanks and quotes around it.
pub(super) fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"'\u{200B}\u{FEFF}".contains(c))
}

pub(super) fn split(line: &str, delimiter: u8) -> Vec<String> {
    let clean = |cell: &str| bare(cell).to_owned();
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
pub(super) fn canonical(name: &str) -> String {
    let spellings =
        [("α", "alpha"), ("η", "eta"), ("ε", "eps"), ("ρ", "rho"), (" ", "_"), ("-", "_")];
    spellings.iter().fold(name.to_lowercase(), |name, (from, to)| name.replace(from, to))
}

pub(super) fn parse_number(cell: &str, decimal_comma: bool) -> Option<f64> {
    let cell = cell.replace('−', "-").replace(['D', 'd'], "e");
    let cell = if decimal_comma { cell.replace(',', ".") } else { cell };
    cell.parse().ok().filter(|value: &f64| value.is_finite()).map(|value| value + 0.0)
}

/// Refuses to guess where a comma or a point could separate thousands.
pub(super) fn uses_decimal_comma(rows: &[Row]) -> Result<bool, String> {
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
