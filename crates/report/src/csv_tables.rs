//! The CSV tables. Numbers round-trip, and cells that do not apply are empty.

use std::io::{self, Write};

use orderpar_compare::{Runs, Table};
use orderpar_model::{Case, Experiment, inert_cell};

use crate::Findings;

const TIDY_HEADER: [&str; 17] = [
    "case",
    "N",
    "alpha",
    "observable",
    "theory",
    "mean",
    "sem",
    "std",
    "median",
    "predicted_bias",
    "predicted_std",
    "theory_error",
    "runs",
    "diverged",
    "note",
    "alpha_asked",
    "predicted_median",
];

/// More than the observables of the widest network that has a theory.
const MOST_EMPTY_CELLS: usize = 30_000;

/// The shape of a table of curves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CsvLayout {
    /// A row for each observable at each α.
    Tidy,
    /// A column for each observable: the mean where there are runs, else the theory.
    Wide,
}

/// A CSV writer whose errors keep their kind, so that a closed pipe can be told from a full disk.
struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    fn new(sink: W, header: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<Self> {
        let mut sheet = Self(csv::Writer::from_writer(sink));
        sheet.row(header.into_iter().map(|name| inert_cell(name.as_ref())))?;
        Ok(sheet)
    }

    fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
        self.0.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }
}

fn number(value: impl Into<Option<f64>>) -> String {
    let Some(value) = value.into().filter(|value| value.is_finite()) else { return String::new() };
    let mut digits = format!("{:?}", value + 0.0);
    digits.truncate(digits.strip_suffix(".0").map_or(digits.len(), str::len));
    digits
}

fn count(value: Option<impl ToString>) -> String {
    value.map_or_else(String::new, |value| value.to_string())
}

/// The observables of all cases, in the order of their first appearance.
fn all_observables(experiment: &Experiment) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    let names = experiment.cases.iter().flat_map(|case| case.observables.names());
    names.map(String::as_str).filter(|name| seen.insert(*name)).collect()
}

/// Where each of `columns` is among the observables of `case`.
fn places(case: &Case, columns: &[&str]) -> Vec<Option<usize>> {
    let own: std::collections::HashMap<&str, usize> =
        case.observables.names().iter().map(String::as_str).zip(0..).collect();
    columns.iter().map(|name| own.get(name).copied()).collect()
}

/// Writes the theory and the statistics of every case, N and α.
pub fn write_curves(
    sink: impl Write,
    experiment: &Experiment,
    findings: &Findings,
    layout: CsvLayout,
) -> io::Result<()> {
    let columns = (layout == CsvLayout::Wide).then(|| all_observables(experiment));
    let rest = columns.as_deref().unwrap_or(&TIDY_HEADER[3..]);
    let mut sheet = Sheet::new(sink, TIDY_HEADER[..3].iter().chain(rest))?;
    for (case, result) in findings.by_case(experiment) {
        let places = columns.as_ref().map(|columns| places(case, columns));
        for table in &result.tables {
            for (point, &alpha) in table.alphas.iter().enumerate() {
                let start = [inert_cell(&case.name), count(table.size), number(alpha)];
                match &places {
                    Some(places) => {
                        sheet.row(start.into_iter().chain(wide_cells(table, point, places)))?
                    }
                    None => write_tidy_rows(&mut sheet, &start, case, table, point)?,
                }
            }
        }
    }
    sheet.0.flush()
}

fn wide_cells(
    table: &Table,
    point: usize,
    places: &[Option<usize>],
) -> impl Iterator<Item = String> {
    let value = move |place: usize| {
        let cell = &table.rows[point][place];
        if table.runs > 0 { cell.sample.map(|sample| sample.mean) } else { cell.theory }
    };
    places.iter().map(move |place| number(place.and_then(value)))
}

/// Writes a row for each observable at one `point`, each after the cells of `start`.
fn write_tidy_rows(
    sheet: &mut Sheet<impl Write>,
    start: &[String],
    case: &Case,
    table: &Table,
    point: usize,
) -> io::Result<()> {
    let (cells, has_runs) = (&table.rows[point], table.runs > 0);
    // A network that is too wide for any theory would fill a million rows with nothing.
    let is_empty =
        !has_runs && cells.len() > MOST_EMPTY_CELLS && cells.iter().all(|it| it.theory.is_none());
    let (diverged, asked) =
        (count(has_runs.then(|| table.diverged[point])), number(table.asked[point]));
    for (name, cell) in
        case.observables.names().iter().zip(if is_empty { &cells[..1] } else { cells })
    {
        let notes: Vec<String> = cell.notes.iter().map(ToString::to_string).collect();
        let sample = cell.sample;
        let own = [
            name,
            &number(cell.theory),
            &number(sample.map(|sample| sample.mean)),
            &number(sample.map(|sample| sample.sem())),
            &number(sample.map(|sample| sample.std)),
            &number(sample.map(|sample| sample.median)),
            &number(cell.predicted_bias),
            &number(cell.predicted_std),
            &number(cell.theory_error),
            &count(has_runs.then(|| sample.map_or(0, |sample| sample.runs))),
            &diverged,
            &inert_cell(&notes.join("; ")),
            &asked,
            &number(cell.predicted_median),
        ];
        sheet.row(start.iter().chain(own))?;
    }
    Ok(())
}

/// Writes every value of every run, one ensemble after another.
pub struct RunWriter<'a, W: Write> {
    sheet: Sheet<W>,
    /// The observables of a wide table.
    columns: Option<Vec<&'a str>>,
}

impl<'a, W: Write> RunWriter<'a, W> {
    /// Writes the header.
    pub fn new(sink: W, experiment: &'a Experiment, layout: CsvLayout) -> io::Result<Self> {
        let columns = (layout == CsvLayout::Wide).then(|| all_observables(experiment));
        let rest = columns.as_deref().unwrap_or(&["observable", "value"]);
        Ok(Self {
            sheet: Sheet::new(sink, ["case", "N", "run", "alpha"].iter().chain(rest))?,
            columns,
        })
    }

    /// Writes the `runs` of `case` at N = `size`. A diverged run has empty values.
    pub fn write(&mut self, case: &Case, size: usize, runs: &Runs<'_>) -> io::Result<()> {
        let places = self.columns.as_ref().map(|columns| places(case, columns));
        let mut row = Vec::new();
        for run in 0..runs.count() {
            for (point, alpha) in runs.points() {
                let is_alive = runs.report(run, point, &mut row);
                let value = |place: Option<usize>| {
                    number(place.filter(|_| is_alive).map(|place| row[place]))
                };
                let start =
                    [inert_cell(&case.name), size.to_string(), run.to_string(), number(alpha)];
                if let Some(places) = &places {
                    self.sheet.row(start.into_iter().chain(places.iter().copied().map(value)))?;
                    continue;
                }
                for (place, name) in case.observables.names().iter().enumerate() {
                    self.sheet
                        .row(start.iter().cloned().chain([name.clone(), value(Some(place))]))?;
                }
            }
        }
        self.sheet.0.flush()
    }
}

/// Writes the α of each run's escape, which is empty for a run that has not escaped.
pub fn write_escapes(
    sink: impl Write,
    experiment: &Experiment,
    findings: &Findings,
) -> io::Result<()> {
    let mut sheet = Sheet::new(sink, ["case", "N", "run", "alpha"])?;
    for (case, result) in findings.by_case(experiment) {
        for at_size in result.escape.iter().flat_map(|study| &study.sizes) {
            for (run, &time) in at_size.measured.times.iter().enumerate() {
                sheet.row([
                    inert_cell(&case.name),
                    at_size.size.to_string(),
                    run.to_string(),
                    number(time),
                ])?;
            }
        }
    }
    sheet.0.flush()
}

/// Writes each rule against the aligned field.
pub fn write_profiles(
    sink: impl Write,
    experiment: &Experiment,
    findings: &Findings,
) -> io::Result<()> {
    let mut sheet = Sheet::new(sink, ["case"].into_iter().chain(crate::PROFILE_COLUMNS))?;
    for (case, profile) in experiment.cases.iter().zip(&findings.profiles) {
        for point in profile.iter().flatten() {
            sheet.row([inert_cell(&case.name)].into_iter().chain(point.map(number)))?;
        }
    }
    sheet.0.flush()
}

/// Writes a case, an α and ε_g there in each row, as `theory.file` reads them.
pub fn write_theory<'a>(
    sink: impl Write,
    points: impl IntoIterator<Item = (&'a str, f64, f64)>,
) -> io::Result<()> {
    let mut sheet = Sheet::new(sink, ["case", "alpha", "eps_g"])?;
    for (case, alpha, eps_g) in points {
        sheet.row([inert_cell(case), number(alpha), number(eps_g)])?;
    }
    sheet.0.flush()
}
