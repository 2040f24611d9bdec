//! Whole jobs, from the file to the verdict, and the curves beside a researcher's own.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use orderpar::{Event, Experiment, Options};

use crate::binary::{Binary, Job};
use crate::peers::Python;
use crate::{header, rounded, work};

/// Each column but the last, and a word in the names of its steps.
const STAGES: [(&str, &str); 5] = [
    ("Curve", "solving"),
    ("1/N terms", "1/N"),
    ("Paths", "paths"),
    ("Runs", "training"),
    ("Plots", "drawing"),
];

/// The seconds of `orderpar run` on one thread with the defaults, and the share of each stage.
pub fn print(_: &Binary) {
    header(
        &[&["Job", "Verdict", "Seconds"], &STAGES.map(|stage| stage.0)[..], &["The rest"]].concat(),
    );
    for name in ["riegler-2.1", "plateau-diffusion", "xor-mixture", "autoencoder", "adam"] {
        job(&format!("The preset `{name}`"), Experiment::load(name).expect("it is a preset"));
    }
    job(
        "Four ReLU units on the XOR mixture",
        Experiment::from_toml(&work::xor(4, 1000)).expect("the file is valid"),
    );
}

fn job(name: &str, experiment: Experiment) {
    let log = Arc::new(Mutex::new(vec![(Instant::now(), STAGES.len())]));
    let events = Arc::clone(&log);
    let options = Options::new().threads(1).on_event(move |event| {
        let step = match event {
            Event::Working(step) | Event::Advancing(step, _) => step,
            Event::Training(_) => "training",
            _ => return,
        };
        let stage = STAGES.iter().position(|stage| step.contains(stage.1)).unwrap_or(STAGES.len());
        events.lock().expect("no observer panics").push((Instant::now(), stage));
    });
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let outcome = experiment.run(folder.path(), &options).expect("the job ends");
    let (mut seconds, mut end) = ([0.0; STAGES.len() + 1], Instant::now());
    for &(start, stage) in log.lock().expect("no observer panics").iter().rev() {
        (seconds[stage], end) = (seconds[stage] + (end - start).as_secs_f64(), start);
    }
    let total: f64 = seconds.iter().sum();
    let shares = seconds.map(|part| format!("{:.0}%", 100.0 * part / total));
    println!("| {name} | {} | {} | {} |", outcome.verdict(), rounded(total), shares.join(" | "));
}

/// The seconds of a curve, and those of `peers/scipy_ode.py` from the same start.
pub fn beside_scipy(binary: &Binary) {
    let python = Python::install();
    header(&["Curve to α = 1000", "orderpar, s", "scipy, s", "Ratio", "scipy's relative error"]);
    for (name, text, arguments) in [
        ("erf units, K = M = 8", work::theory().to_owned(), ["erf", "8", "8", "0.25", "1000"]),
        ("XOR mixture, K = 4", work::xor(4, 1000), ["xor", "4", "2", "0.1", "1000"]),
    ] {
        let (job, flags) = (Job::from_text(&text, 0.0), ["--threads", "1", "--wide"]);
        let (own, table) =
            (binary.time("theory", &job, &flags, 1), binary.output("theory", &job, &flags));
        let column = table.split(',').position(|name| name == "eps_g").expect("the table has ε_g");
        let last =
            table.lines().last().and_then(|row| row.split(',').nth(column)?.parse::<f64>().ok());
        let [theirs, error] = python.numbers("scipy_ode.py", arguments, &table)[..] else {
            panic!("the peer prints two numbers")
        };
        let gap = (error / last.expect("the curve reaches its end") - 1.0).abs();
        println!("| {name} | {own:.3} | {theirs:.3} | {} | {gap:.0e} |", rounded(theirs / own));
    }
}
