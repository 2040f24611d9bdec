//! The verb `check`.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use orderpar::{Error, ErrorKind, Experiment, Outcome};
use walkdir::{DirEntry, WalkDir};

use crate::exit::Exit;
use crate::verbs::{Invocation, print};

impl Invocation<'_> {
    /// Goes on after a bad file, so that one call shows all that is wrong.
    pub fn check(
        &self,
        paths: &[PathBuf],
        overrides: &[String],
        junit: Option<&Path>,
    ) -> Result<Exit, Error> {
        junit.map(orderpar::require_junit_path).transpose()?;
        let files: Vec<PathBuf> = paths.iter().flat_map(|path| experiment_files(path)).collect();
        let mut checks = Vec::new();
        for file in &files {
            let name = file.display().to_string();
            let result = Experiment::load_with(file, overrides)
                .and_then(|experiment| experiment.check(&self.options))
                .map(Outcome::without_runs);
            match &result {
                Ok(outcome) => {
                    self.warn_of(outcome);
                    print_if_read(if files.len() > 1 {
                        format!("== {name}\n{outcome}\n")
                    } else {
                        outcome.to_string()
                    })?;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error.clone()),
                Err(error) => self.console.line(format!("error: {error}")),
            }
            checks.push((name, result));
        }
        for (name, result) in checks.iter().filter(|_| files.len() > 1) {
            let word = result.as_ref().map_or("error".to_owned(), |it| it.verdict().to_string());
            print_if_read(format!("{word:12}  {name}"))?;
        }
        let mut exits: Vec<Exit> = checks.iter().map(|(_, result)| exit_of(result)).collect();
        let suites = checks.iter().map(|(name, result)| (name.as_str(), result));
        if let Some(Err(error)) = junit.map(|path| orderpar::write_junit(path, suites)) {
            self.console.line(format!("error: {error}"));
            exits.push(Exit::of_error(&error));
        }
        Ok(Exit::worst(&exits))
    }
}

fn exit_of(result: &Result<Outcome, Error>) -> Exit {
    result.as_ref().map_or_else(Exit::of_error, |outcome| Exit::of_verdict(outcome.verdict()))
}

/// The TOML files in a folder and those below it, by name, but for hidden folders and results directories.
/// Any other path, and a folder without such a file, stands for itself.
fn experiment_files(path: &Path) -> Vec<PathBuf> {
    let is_skipped = |entry: &DirEntry| {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        let is_output =
            ["orderpar.json", ".orderpar.written"].iter().any(|it| entry.path().join(it).exists());
        entry.depth() > 0 && entry.file_type().is_dir() && (is_hidden || is_output)
    };
    let walk = WalkDir::new(orderpar::expanded_path(path)).follow_links(true).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(|entry| !is_skipped(entry));
    // What cannot be read, such as a broken link, is reported when it is loaded.
    let paths = entries.filter_map(|it| {
        it.map_or_else(|error| error.path().map(Path::to_owned), |it| Some(it.into_path()))
    });
    let files = Vec::from_iter(
        paths.filter(|it| it.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"))),
    );
    if files.is_empty() { vec![path.to_owned()] } else { files }
}

/// A closed pipe must not turn a failed gate into exit code 0.
fn print_if_read(text: impl Display) -> Result<(), Error> {
    print(text)
        .or_else(|error| if error.kind() == ErrorKind::ClosedPipe { Ok(()) } else { Err(error) })
}
