//! Timings of the real `orderpar` binary, from its start to its exit.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use orderpar_sim::cost;
use tempfile::NamedTempFile;

use crate::timing::seconds;
use crate::work::Work;

/// About how long one call lasts on one thread.
const SECONDS: f64 = 1.0;

/// The α beyond which a job takes more runs instead. Few studies go further, and a perceptron that does
/// stays in double precision.
const LONGEST_RUN: u64 = 1000;

pub struct Binary(pub PathBuf);

/// An experiment file on disk.
pub struct Job {
    file: NamedTempFile,
    /// Over all cases and runs.
    pub examples: f64,
}

impl Job {
    pub fn from_text(text: &str, examples: f64) -> Self {
        let file = NamedTempFile::with_suffix(".toml").expect("a temporary file can be made");
        std::fs::write(&file, text).expect("a temporary file can be written");
        Self { file, examples }
    }

    /// Full tasks of `work`, for so many `threads`. Each thread's part does not depend on their number.
    pub fn new(work: &Work, threads: u64) -> Self {
        let ensembles = work.ensembles(1_000_000_000);
        let (cost, cases) = (cost(&ensembles[0]), ensembles.len() as f64);
        let per_example = cost.seconds_per_example * cost.runs_per_task as f64 * cases.sqrt();
        let examples = (SECONDS / per_example) as u64;
        let tasks = examples.div_ceil(LONGEST_RUN * work.size as u64);
        let (runs, examples) = (threads * tasks * cost.runs_per_task, examples / tasks);
        Self::from_text(&work.file(runs, examples), (runs * examples) as f64 * cases)
    }
}

impl Binary {
    /// Builds the binary in the release profile, which puts it beside this benchmark's folder.
    pub fn build() -> Self {
        let build = ["build", "--release", "--package", "orderpar-cli"];
        let status = Command::new(env!("CARGO")).args(build).status().expect("cargo runs");
        assert!(status.success(), "the binary did not build");
        let benchmark = std::env::current_exe().expect("the benchmark has a path");
        let release = benchmark.ancestors().nth(2).expect("the benchmark is in `release/deps`");
        Self(release.join("orderpar"))
    }

    /// The seconds until `processes` simultaneous calls with these arguments have all ended.
    pub fn time(&self, verb: &str, job: &Job, arguments: &[&str], processes: usize) -> f64 {
        let mut command = Command::new(&self.0);
        command.arg(verb).arg(job.file.path()).arg("--quiet").args(arguments).stdout(Stdio::null());
        // Its warnings are about the learning curves, so they are shown only if it fails.
        command.stderr(Stdio::piped());
        seconds(|| {
            let children: Vec<Child> =
                (0..processes).map(|_| command.spawn().expect("the binary starts")).collect();
            for child in children {
                let output = child.wait_with_output().expect("the binary ends");
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            }
        })
    }

    /// What a call prints.
    pub fn output(&self, verb: &str, job: &Job, arguments: &[&str]) -> String {
        let output = Command::new(&self.0).arg(verb).arg(job.file.path()).args(arguments).output();
        String::from_utf8_lossy(&output.expect("the binary runs").stdout).into_owned()
    }

    /// The seconds for each example of `job`, on one thread.
    pub fn per_example(&self, job: &Job, flags: &[&str]) -> f64 {
        self.time("simulate", job, &[&["--threads", "1"], flags].concat(), 1) / job.examples
    }
}
