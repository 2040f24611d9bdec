//! The verdicts of several checks as a JUnit report.

use std::io::Read;
use std::path::Path;

use orderpar_config::expanded;
use orderpar_report::{self as report, Suite};

use crate::{Error, Outcome};

/// Refuses a `path` that holds anything but an earlier report, which [`write_junit`] would not replace.
pub fn require_junit_path(path: &Path) -> Result<(), Error> {
    let (path, mut start) = (expanded(path), Vec::new());
    // A device or a pipe is not to be read.
    if path.is_file() {
        std::fs::File::open(&path).and_then(|file| file.take(1024).read_to_end(&mut start))?;
    }
    let start = String::from_utf8_lossy(&start);
    if start.is_empty() || (start.starts_with('<') && start.contains("<testsuite")) {
        return Ok(());
    }
    Err(Error::bad_input(format!(
        "{}: not a JUnit report, and would be lost; give --junit a name of its own, such as junit.xml",
        path.display()
    )))
}

/// Writes the results of several checks, each under its name, as JUnit XML.
pub fn write_junit<'a>(
    path: &Path,
    checks: impl IntoIterator<Item = (&'a str, &'a Result<Outcome, Error>)>,
) -> Result<(), Error> {
    require_junit_path(path)?;
    let suite = |(name, result): (&'a str, &'a Result<Outcome, Error>)| Suite {
        name,
        outcome: result
            .as_ref()
            .map(|outcome| (&*outcome.experiment, &outcome.findings))
            .map_err(Error::to_string),
    };
    let xml = report::junit(&checks.into_iter().map(suite).collect::<Vec<_>>());
    orderpar_batch::write_file(&expanded(path), xml.as_bytes()).map_err(Error::batch)
}
