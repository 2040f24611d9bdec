//! What the tests that set simulation against theory have in common.

mod random;
mod rows;
mod tally;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use orderpar::{Experiment, Options, Outcome, Row, Verdict};
pub use rows::{gaussian_rows, npy, saved};
pub use tally::Tally;
use tempfile::TempDir;

/// The path of `relative` in the repository.
pub fn in_repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

/// An experiment file in a temporary folder, to be run with various overrides.
pub struct Setup {
    folder: TempDir,
}

impl Setup {
    /// Saves `text` as the file.
    pub fn new(text: &str) -> Self {
        let setup = Self { folder: tempfile::tempdir().unwrap() };
        std::fs::write(setup.path("experiment.toml"), text).unwrap();
        setup
    }

    /// Saves `bytes` as `name` beside the file.
    pub fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// The path of `name` beside the file.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The text of the file.
    pub fn text(&self) -> String {
        std::fs::read_to_string(self.path("experiment.toml")).unwrap()
    }

    /// The experiment with `overrides`.
    pub fn load(&self, overrides: &[&str]) -> Experiment {
        Experiment::load_with(self.path("experiment.toml"), overrides).unwrap()
    }

    /// Its comparison with the theory.
    pub fn check(&self, overrides: &[&str]) -> Outcome {
        self.load(overrides).check(&Options::new()).unwrap()
    }

    /// Its pairs (α, ε_g) by the theory.
    pub fn learning_curve(&self, overrides: &[&str]) -> Vec<(f64, f64)> {
        let outcome = self.load(overrides).theory(&Options::new()).unwrap();
        rows_of(&outcome, "eps_g").map(|row| (row.alpha, row.theory.unwrap())).collect()
    }

    /// The theory's value of `observable` at the last α, and its stated error.
    pub fn last_theory(&self, observable: &str) -> (f64, f64) {
        let outcome = self.load(&[]).theory(&Options::new()).unwrap();
        let row = rows_of(&outcome, observable).last().unwrap();
        (row.theory.unwrap(), row.theory_error.unwrap_or(0.0))
    }

    /// Saves pairs (α, ε_g) as `name`, and returns the override that makes them the theory.
    pub fn claim(&self, name: &str, curve: impl IntoIterator<Item = (f64, f64)>) -> String {
        let mut table = String::from("alpha,eps_g\n");
        curve.into_iter().for_each(|(alpha, eps_g)| writeln!(table, "{alpha},{eps_g}").unwrap());
        std::fs::write(self.path(name), table).unwrap();
        format!("theory.file={name}")
    }
}

/// The rows of one observable.
pub fn rows_of<'a>(outcome: &'a Outcome, observable: &'a str) -> impl Iterator<Item = Row<'a>> {
    outcome.rows().filter(move |row| row.observable == observable)
}

/// Asserts the verdict, and that the terminal says these `words`.
pub fn assert_ends(outcome: &Outcome, verdict: Verdict, words: &str) {
    assert!(outcome.verdict() == verdict && outcome.to_string().contains(words), "{outcome}");
}

/// The contents of `summary.json`.
pub fn summary(outcome: &Outcome) -> serde_json::Value {
    serde_json::from_str(&outcome.summary_json()).unwrap()
}

/// The first case's part of it.
pub fn first_case(outcome: &Outcome) -> serde_json::Value {
    summary(outcome)["cases"][0].take()
}

/// The overrides that the terminal advises, as a user would copy them.
pub fn advised_overrides(outcome: &Outcome) -> Vec<String> {
    let text = outcome.to_string();
    let overrides = text.split("--set ").skip(1).filter_map(|rest| rest.split_whitespace().next());
    overrides.map(str::to_owned).collect()
}

/// The name, the experiment file and the whole of each entry in a file of `tests/reference`.
pub fn references(file: &str) -> Vec<(String, String, serde_json::Value)> {
    let text = std::fs::read_to_string(in_repository(&format!("tests/reference/{file}"))).unwrap();
    let parts = |entry: serde_json::Value| {
        (
            entry["name"].as_str().unwrap().to_owned(),
            toml::to_string(&entry["experiment"]).unwrap(),
            entry,
        )
    };
    serde_json::from_str::<Vec<_>>(&text).unwrap().into_iter().map(parts).collect()
}

/// Holds the theory to each experiment of a chosen name in a file of `tests/reference`: within 1e-5, the entry's own
/// tolerance and the stated error, which must be below 2%.
pub fn assert_meets_references(file: &str, is_chosen: impl Fn(&str) -> bool) {
    for (_, text, entry) in references(file).into_iter().filter(|it| is_chosen(&it.0)) {
        let outcome = Experiment::from_toml(&text).unwrap().theory(&Options::new()).unwrap();
        let [relative, absolute] = ["relative", "absolute"].map(|key| entry[key].as_f64().unwrap());
        for (observable, expected) in entry["expect"].as_object().unwrap() {
            let (rows, expected) =
                (Vec::from_iter(rows_of(&outcome, observable)), expected.as_array().unwrap());
            assert_eq!(rows.len(), expected.len(), "{}", entry["name"]);
            for (row, expected) in rows.iter().zip(expected.iter().filter_map(|it| it.as_f64())) {
                let (gap, stated) =
                    (row.theory.unwrap() - expected, row.theory_error.unwrap_or(0.0));
                let allowed = (1e-5 + relative) * expected.abs() + absolute + stated;
                let is_right = gap.abs() <= allowed && stated <= 0.02 * expected.abs() + absolute;
                assert!(is_right, "{}: {row:?} is not {expected}", entry["name"]);
            }
        }
    }
}
