//! The `orderpar` binary, used as a person or a script would.

#![cfg(unix)]

mod batch;
mod faults;
mod keeping;
mod manual;
mod progress;
mod reports;
mod shards;
mod slurm;
mod stored;
mod tables;
mod verbs;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_orderpar");

/// Two models, a sweep that shares its inputs, and an N that fills no vector evenly.
const MIXED: &str = "
time = { alpha_max = 4, points = 4 }
simulation = { N = [50, 131], runs = 37 }
theory.fluctuations = 'none'
[[case]]
name = 'perceptron'
model = 'perceptron'
teacher = { flip_probability = 0.1, drift = 0.01 }
training.rule = 'rosenblatt'
[[case]]
name = 'network'
model = 'two-layer'
teacher = { T = [1, 2], noise_std = 0.1 }
student = { hidden = 3, R = { normal = 0.1 } }
training.second_layer = 'slow'
sweep = { 'training.eta' = [0.5, 1] }
[[plot]]
";

/// An empty working directory.
struct Folder(TempDir);

/// How a call ended.
#[derive(Debug)]
struct Ended {
    code: i32,
    out: String,
    err: String,
}

impl Folder {
    /// With `text` as `x.toml`.
    fn with(text: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("x.toml", text);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn files_in(&self, name: &str) -> Vec<PathBuf> {
        fs::read_dir(self.path(name))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    /// Starts a shell `script`, in which `orderpar` is the binary under test.
    fn start_shell(&self, script: &str) -> Child {
        let folder = std::path::Path::new(BINARY).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-ec", script]).env("PATH", path).current_dir(self.0.path());
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn start(&self, arguments: &str) -> Child {
        self.start_shell(&format!("exec orderpar {arguments}"))
    }

    fn call(&self, arguments: &str) -> Ended {
        Ended::of(self.start(arguments))
    }

    /// The standard output of a call that must succeed.
    fn ok(&self, arguments: &str) -> String {
        let ended = self.call(arguments);
        assert_eq!(ended.code, 0, "{arguments}: {ended:#?}");
        ended.out
    }

    /// Asserts that a call ends with `code` and says `expected` on standard error.
    fn fails(&self, arguments: &str, code: i32, expected: &str) {
        let ended = self.call(arguments);
        assert!(ended.code == code && ended.err.contains(expected), "{arguments}: {ended:#?}");
    }

    /// `curves.csv` after running `x.toml` into `out`.
    fn curves(&self, out: &str, options: &str) -> String {
        self.ok(&format!("run x.toml --out {out} {options}"));
        self.read(&format!("{out}/curves.csv"))
    }

    fn examples_computed(&self, out: &str) -> u64 {
        self.json(&format!("{out}/summary.json"))["examples_computed"].as_u64().unwrap()
    }

    fn status(&self, out: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(&format!("status {out} --json"))).unwrap()
    }

    /// Waits until a job in `out` has saved some unfinished run, or has ended.
    fn await_checkpoint(&self, out: &str) {
        let began = Instant::now();
        let is_saved = |path: &PathBuf| path.extension().is_some_and(|end| end == "state");
        while !self.files_in(&format!("{out}/checkpoints")).iter().any(is_saved)
            && !self.path(&format!("{out}/curves.csv")).exists()
        {
            assert!(began.elapsed() < Duration::from_secs(60), "no checkpoint appeared");
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Ended {
    fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

/// The cells of a column of CSV.
fn column(table: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
}
