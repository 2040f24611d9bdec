//! The Python programs in `benches/peers`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::work::rate;

/// Each program's title, module and precision.
pub const PEERS: [[&str; 3]; 3] = [
    ["numba, f64", "numba_loop", "float64"],
    ["numba, f32", "numba_loop", "float32"],
    ["JAX, f32", "jax_scan", "float32"],
];

/// An environment of their own.
pub struct Python(PathBuf);

fn source(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(file)
}

fn output(command: &mut Command) -> String {
    let output = command.output().expect("the peers need python3 on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Python {
    /// Makes it in cargo's target folder, and installs what it lacks.
    pub fn install() -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
        output(Command::new("python3").args(["-m", "venv"]).arg(&folder));
        let python = folder.join("bin/python");
        output(
            Command::new(&python)
                .args(["-m", "pip", "install", "--requirement"])
                .arg(source("requirements.txt")),
        );
        Self(python)
    }

    /// The seconds that one example takes in the `peer` of this module and precision, with K = M = `units` and N = `size`.
    pub fn time(&self, peer: &[&str], units: usize, size: usize) -> f64 {
        let examples = (300_000_000 / (size * (12 + units))).next_multiple_of(64);
        let numbers =
            [units.to_string(), size.to_string(), examples.to_string(), rate(units).to_string()];
        self.seconds("time_peer.py", peer.iter().copied().chain(numbers.iter().map(String::as_str)))
    }

    /// The number that a `script` prints.
    pub fn seconds<'a>(&self, script: &str, arguments: impl IntoIterator<Item = &'a str>) -> f64 {
        self.numbers(script, arguments, "")[0]
    }

    /// The numbers that a `script` prints for this `input`.
    pub fn numbers<'a>(
        &self,
        script: &str,
        arguments: impl IntoIterator<Item = &'a str>,
        input: &str,
    ) -> Vec<f64> {
        let file = tempfile::NamedTempFile::new().expect("a temporary file can be made");
        std::fs::write(&file, input).expect("a temporary file can be written");
        let mut command = Command::new(&self.0);
        command.arg("-B").arg(source(script)).args(arguments).env("OPENBLAS_NUM_THREADS", "1");
        let printed = output(command.stdin(file.reopen().expect("a temporary file can be read")));
        printed
            .split_whitespace()
            .map(|word| word.parse().expect("the peer prints numbers"))
            .collect()
    }
}
