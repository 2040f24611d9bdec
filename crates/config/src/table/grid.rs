//! Finds the rows of numbers in a text, and the names above them.

use csv::StringRecord as Cells;

use super::cells::{bare, is_number, value};

/// A line's number and its cells.
pub(super) type Row = (usize, Cells);

/// In order of preference. A space stands for any run of blanks.
const DELIMITERS: [u8; 5] = *b";\t,| ";

/// How many lines decide the delimiter and the shape of a row.
const SAMPLE: usize = 1000;

/// How the tables of orderpar begin. They are strict CSV, and a case's name may be any text.
const OWN_HEADER: &str = "case,N,alpha,";

pub(super) struct Grid {
    /// The line of names, if there is one.
    pub header: Option<Row>,
    /// Whether that line is a comment, which may be prose that happens to fit.
    pub is_header_a_comment: bool,
    pub rows: Vec<Row>,
    /// The complaint about a line above the rows that is one of them but for its first number.
    pub unread_row: Option<String>,
}

/// `is_name` knows the names that mark a line as the header.
pub(super) fn find(text: &str, is_name: impl Fn(&str) -> bool) -> Result<Grid, String> {
    if text.starts_with(OWN_HEADER) {
        return Ok(own_table(text));
    }
    let text = text.replace("\r\n", "\n");
    let lines: Vec<(usize, &str)> =
        (1..).zip(text.split(['\n', '\r'])).filter(|line| !is_blank(line.1)).collect();
    let plain = || lines.iter().filter(|line| !is_comment(line.1));
    let has_name = |cells: &Cells| cells.len() > 1 && cells.iter().any(&is_name);
    let evidence = |&delimiter: &u8| {
        plain().take(SAMPLE).fold((0, 0), |(fitting, balance), line| {
            let cells = split(line.1, delimiter);
            let values = cells.iter().filter_map(value).count() as isize;
            let fits = values > 1 || has_name(&cells);
            (fitting + usize::from(fits), balance + 2 * values - cells.len() as isize)
        })
    };
    let delimiter = DELIMITERS.into_iter().rev().max_by_key(evidence).unwrap_or(b',');
    let mut rows: Vec<Row> = plain().map(|line| (line.0, split(line.1, delimiter))).collect();

    // A title may hold numbers too, so the rows begin with the first that looks like a middle one.
    let below_names = rows.iter().take(SAMPLE).position(|row| has_name(&row.1)).unwrap_or(0);
    let numeric: Vec<&Row> = rows[below_names..].iter().filter(has_number).take(SAMPLE).collect();
    let typical = &numeric.get(numeric.len() / 2).ok_or_else(|| no_numbers(plain().next_back()))?.1;
    let lead = typical.iter().position(is_number).unwrap_or(0);
    let leads = |row: &Row| row.1.len() > 1 && row.1.get(lead).is_some_and(is_number);
    let is_alike = |row: &Row| {
        let fits = |(own, cell)| !is_number(own) || value(cell).is_some();
        leads(row) && (row.1.len() == typical.len() || typical.iter().zip(&row.1).all(fits))
    };
    let (first, cells) = numeric.iter().find(|row| is_alike(row)).unwrap_or(&numeric[0]);
    let (first, width) = (*first, cells.len().max(typical.len()));

    // NumPy and gnuplot write the header as a comment, and not always with the rows' delimiter.
    let candidates =
        lines.iter().take_while(|line| line.0 < first).filter_map(|&(number, line)| {
            let (names, is_plain) =
                (line.trim_start_matches([' ', '\t', '#', '%']), !is_comment(line));
            let is_word = |cell: &str| bare(cell).chars().next().is_none_or(char::is_alphabetic);
            let rank = |cells: Cells| {
                let is_named = cells.len() > 1 && cells.iter().take(width).any(&is_name);
                let is_as_wide = cells.len() == width;
                let is_header = (is_named && (is_plain || cells.len() <= width))
                    || (is_as_wide && cells.iter().all(is_word));
                is_header.then_some(((is_named, is_plain, is_as_wide), (number, cells)))
            };
            let others = DELIMITERS.into_iter().filter(|_| !is_plain);
            others.chain([delimiter]).filter_map(|it| rank(split(names, it))).max_by_key(|it| it.0)
        });
    let (rank, header) = candidates.max_by_key(|candidate| candidate.0).unzip();
    let is_header_a_comment = rank.is_some_and(|(_, is_plain, _)| !is_plain);
    let above = header.as_ref().filter(|_| !is_header_a_comment).map_or(first - 1, |row| row.0);
    let is_spoilt = |row: &&Row| {
        let mut others =
            typical.iter().zip(&row.1).skip(lead + 1).filter(|it| is_number(it.0)).peekable();
        row.0 <= above
            && row.1.len() == typical.len()
            && header.as_ref().is_none_or(|header| header.0 < row.0)
            && others.peek().is_some()
            && others.all(|it| is_number(it.1))
    };
    let unread_row = rows.iter().rfind(|row| row.0 < first).filter(is_spoilt).map(|(line, cells)| {
        let cell = bare(&cells[lead]);
        format!(
            "has `{cell}` in line {line}, where its first row of numbers seems to begin; make that a \
             number, or begin the line with # if it is a title"
        )
    });
    rows.retain(|row| row.0 > above && header.as_ref().is_none_or(|header| header.1 != row.1));
    // What stands between the names and the numbers, such as units, is skipped.
    rows.drain(..rows.iter().position(|row| has_number(&row)).unwrap_or(0));
    Ok(Grid { header, is_header_a_comment, rows, unread_row })
}

fn own_table(text: &str) -> Grid {
    let mut rows = records(text, b',').filter(|row| !row.1.iter().all(is_blank));
    let (line, names) = rows.next().unwrap_or_default();
    let is_row =
        |row: &Row| row.1 != names && (row.1.len() == names.len() || !is_comment(&row.1[0]));
    Grid {
        rows: rows.filter(is_row).collect(),
        header: Some((line, names)),
        is_header_a_comment: false,
        unread_row: None,
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).buffer_capacity(256);
    let records = builder.from_reader(text.as_bytes()).into_records().flatten();
    records.map(|cells| (cells.position().map_or(0, |at| at.line() as usize), cells))
}

/// The cells of a line, without a comment or empty cells at its end.
fn split(line: &str, delimiter: u8) -> Cells {
    let line =
        line.split(" #").next().unwrap_or(line).trim_end_matches([' ', char::from(delimiter)]);
    match delimiter {
        b' ' => line.split_whitespace().collect(),
        _ if line.contains('"') => records(line, delimiter).next().unwrap_or_default().1,
        _ => line.split(char::from(delimiter)).collect(),
    }
}

fn has_number(row: &&Row) -> bool {
    row.1.iter().any(is_number)
}

fn no_numbers(last: Option<&(usize, &str)>) -> String {
    let sample = last.map(|(number, line)| format!(" (line {number} reads `{line}`)"));
    let remedy = last.and_then(|line| cause(line.1)).unwrap_or("; write them like `0.5,0.336`");
    format!("has no rows of numbers{}{remedy}", sample.unwrap_or_default())
}

/// The end of a complaint about `text`, if it shows how the table came to be unreadable.
pub(super) fn cause(text: &str) -> Option<&'static str> {
    text.contains("np.")
        .then_some("; that is numpy's repr of a number, so write the table with numpy.savetxt")
}

/// Grace ends a set of rows with `&`, and DOS a file with the character 1A.
pub(crate) fn is_blank(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || ",;|\"&\u{1A}".contains(c))
}

/// Grace begins its commands with `@`. A spreadsheet's error, such as #N/A, is a cell.
pub(crate) fn is_comment(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches('"');
    let is_error = ["#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?"]
        .iter()
        .any(|it| line.starts_with(it));
    line.starts_with(['#', '%', '@']) && !is_error || line.starts_with("//")
}
