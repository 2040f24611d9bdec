//! Reads a matrix of inputs from `.npy` or CSV, a row at a time, into one plain `.npy` of `f32`.
//!
//! The first row is subtracted from all, so that a large offset costs no digits. Inputs are centred anyway, and the
//! result reads back as itself.

use std::io::{BufRead, Write};

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use crate::table::{is_blank, is_comment};

/// Finding the modes takes N³ steps, which is minutes here.
const MOST_COLUMNS: usize = 4096;

/// They take 4 GiB.
const MOST_ENTRIES: usize = 1 << 30;

/// The length of the header that is written.
const HEADER: usize = 128;

/// The bytes of the `.npy`, and the shape of its matrix.
pub(crate) type Matrix = (Vec<u8>, (usize, usize));

/// The matrix in `source`, or a phrase that says what is wrong with it.
pub(crate) fn read(mut source: impl BufRead) -> Result<Matrix, String> {
    let start = source.fill_buf().map_err(unreadable)?;
    if start.starts_with(b"PK\x03\x04") {
        return Err("is an archive; save the one array with numpy.save".to_owned());
    }
    let (mut bytes, shape) =
        if start.starts_with(b"\x93NUMPY") { from_npy(source)? } else { from_text(source)? };
    let fields = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape:?}, }}");
    let mut header = &mut bytes[..HEADER];
    header
        .write_all(b"\x93NUMPY\x01\x00\x76\x00")
        .and_then(|()| writeln!(header, "{fields:117}"))
        .map_err(unreadable)?;
    Ok((bytes, shape))
}

fn unreadable(error: std::io::Error) -> String {
    format!("cannot be read: {error}")
}

fn require_room((rows, columns): (usize, usize)) -> Result<(), String> {
    if columns > MOST_COLUMNS {
        return Err(format!(
            "has {columns} columns, beyond the limit of {MOST_COLUMNS}; put one input in each row, and pool its components"
        ));
    } else if rows.saturating_mul(columns) > MOST_ENTRIES {
        return Err(format!(
            "has more than 2^30 entries; keep {} rows at most",
            MOST_ENTRIES / columns
        ));
    }
    Ok(())
}

/// The entry for `value` in a column that begins with `first`. The `place` is for a complaint.
fn entry(value: f64, first: f64, place: impl Fn() -> String) -> Result<[u8; 4], String> {
    match (value - first) as f32 + 0.0 {
        entry if entry.abs() < 1e30 => Ok(entry.to_le_bytes()),
        _ if value.is_finite() => {
            Err(format!("has {value:e} in {}; scale the matrix to below 1e30", place()))
        }
        _ => {
            Err(format!("has {value} in {}; remove that row, or fill in a finite number", place()))
        }
    }
}

fn from_npy(source: impl BufRead) -> Result<Matrix, String> {
    let file = NpyFile::new(source).map_err(unreadable)?;
    let kind = match file.dtype() {
        DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
        _ => None,
    };
    match kind {
        Some((TypeChar::Float, 8)) => entries(file, |it: f64| it),
        Some((TypeChar::Float, 4)) => entries(file, |it: f32| it.into()),
        Some((TypeChar::Int, 8)) => entries(file, |it: i64| it as f64),
        Some((TypeChar::Int, 4)) => entries(file, |it: i32| it.into()),
        Some((TypeChar::Int, 2)) => entries(file, |it: i16| it.into()),
        Some((TypeChar::Int, 1)) => entries(file, |it: i8| it.into()),
        Some((TypeChar::Uint, 8)) => entries(file, |it: u64| it as f64),
        Some((TypeChar::Uint, 4)) => entries(file, |it: u32| it.into()),
        Some((TypeChar::Uint, 2)) => entries(file, |it: u16| it.into()),
        Some((TypeChar::Uint, 1)) => entries(file, |it: u8| it.into()),
        Some((TypeChar::Bool, 1)) => entries(file, |it: bool| it.into()),
        Some((TypeChar::Object, _)) => {
            Err("is an array of objects, as rows of unequal length make; save numbers, as with \
             numpy.array(rows, dtype=float)"
                .to_owned())
        }
        _ => Err(format!(
            "holds the type {}; save real numbers, as with astype(\"float32\")",
            file.dtype().descr()
        )),
    }
}

fn entries<T: Deserialize>(
    file: NpyFile<impl BufRead>,
    number: impl Fn(T) -> f64,
) -> Result<Matrix, String> {
    let &[rows @ (1..), columns @ (1..)] = file.shape() else {
        return Err(format!(
            "has the shape {:?}; save a matrix with one input in each row, as with reshape(len(array), -1)",
            file.shape()
        ));
    };
    let (shape @ (rows, columns), is_by_rows) =
        ((rows as usize, columns as usize), file.order() == Order::C);
    require_room(shape)?;
    let (mut bytes, mut first) = (vec![0; HEADER + 4 * rows * columns], vec![0.0; columns]);
    let (mut row, mut column) = (0, 0);
    for value in file.data().map_err(|error| format!("cannot be read: {error}"))? {
        let value = number(value.map_err(|_| "ends before its last row; save it again")?);
        if row == 0 {
            first[column] = value;
        }
        let entry =
            entry(value, first[column], || format!("row {}, column {}", row + 1, column + 1))?;
        bytes[HEADER + 4 * (row * columns + column)..][..4].copy_from_slice(&entry);
        (row, column) = match is_by_rows {
            true if column + 1 < columns => (row, column + 1),
            true => (row + 1, 0),
            false if row + 1 < rows => (row + 1, column),
            false => (0, column + 1),
        };
    }
    Ok((bytes, shape))
}

/// The first line may hold names, as pandas writes them, and a column without a name is its index.
fn from_text(source: impl BufRead) -> Result<Matrix, String> {
    let source = encoding_rs_io::DecodeReaderBytes::new(source);
    let (mut bytes, mut first, mut rows) = (vec![0; HEADER], Vec::new(), 0);
    // The delimiter, and how many columns of each row are its index.
    let mut layout = None;
    for (number, line) in (1..).zip(std::io::BufReader::new(source).lines()) {
        let line =
            line.map_err(|_| "is neither a .npy nor text; save it with numpy.save, or as UTF-8")?;
        if is_blank(&line) || is_comment(&line) {
            continue;
        }
        let is_top = layout.is_none();
        let (delimiter, skipped) = *layout.get_or_insert_with(|| {
            let delimiter =
                [';', '\t', ','].into_iter().find(|&it| line.contains(it)).unwrap_or(' ');
            (
                delimiter,
                usize::from(
                    delimiter != ' ' && line.trim_start_matches('"').starts_with(delimiter),
                ),
            )
        });
        let line = if delimiter == ',' { line } else { line.replace(',', ".") };
        let cells = line.trim_end().trim_end_matches(delimiter).split([delimiter]).skip(skipped);
        let cells = Vec::from_iter(
            cells
                .filter(|it| delimiter != ' ' || !it.is_empty())
                .map(|it| it.trim().trim_matches('"')),
        );
        let are_names = || cells.iter().all(|cell| cell.parse::<f64>().is_err());
        let count_from = |first| (first..).zip(&cells).all(|(place, it)| it.parse() == Ok(place));
        if is_top && (are_names() || count_from(0) || (skipped > 0 && count_from(1))) {
            continue;
        } else if is_top && skipped > 0 {
            return Err(format!("has nothing in line {number}, column 1; make that a number"));
        } else if rows > 0 && cells.len() != first.len() {
            let (own, usual) = (cells.len(), first.len());
            return Err(format!(
                "has {own} entries in line {number}, where its first row has {usual}; give every row as many"
            ));
        }
        rows += 1;
        require_room((rows, cells.len()))?;
        for (column, cell) in cells.iter().enumerate() {
            let place = || format!("line {number}, column {}", column + 1 + skipped);
            let value = cell
                .parse()
                .map_err(|_| format!("has `{cell}` in {}; make that a number", place()))?;
            first.extend((rows == 1).then_some(value));
            bytes.extend(entry(value, first[column], place)?);
        }
    }
    if first.is_empty() {
        return Err(
            "has no rows of numbers; write one input in each line, like `0.5,0.336`".to_owned()
        );
    }
    Ok((bytes, (rows, first.len())))
}
