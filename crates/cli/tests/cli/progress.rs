//! Long steps say that they are alive, and can be stopped.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use crate::{Ended, Folder};

const SMALL: &str = "model = 'two-layer'\nstudent.R = 0.2\ntime.alphas = [0, 1]\n";

/// Waits for a line that holds `words` on standard error.
fn await_line(child: &mut Child, words: &str) {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(words)), "no line held `{words}`");
}

fn terminate(child: Child) {
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
    assert_eq!(Ended::of(child).code, 130);
}

#[test]
fn a_long_theory_shows_progress_and_stops() {
    let folder = Folder::with(
        "model = 'two-layer'
        network.activation = 'relu'
        teacher = { hidden = 3, theta = 0.3 }
        student = { hidden = 6, R = { normal = 0.1 }, theta = { normal = 0.1 } }
        time.alpha_max = 1000
        sweep = { 'training.eta' = { from = 0.1, to = 0.2, points = 100 } }",
    );
    for (verb, words) in [("theory", "solving the theory"), ("optimize", "constant rates")] {
        let mut child = folder.start(&format!("{verb} x.toml"));
        await_line(&mut child, words);
        terminate(child);
    }
}

#[test]
fn a_pass_over_a_training_set_shows_progress_and_stops() {
    let folder = Folder::with(&format!("{SMALL}data.training_set = 1e9\nsimulation.N = 100"));
    let mut child = folder.start("simulate x.toml");
    await_line(&mut child, "training: 0%");
    terminate(child);
}

#[test]
fn a_job_that_is_stopped_inside_its_passes_resumes_to_the_same_bytes() {
    let folder = Folder::with(
        "model = 'perceptron'
        data.training_set = 1000
        time.alphas = [0.99, 1, 2, 3]
        simulation = { N = 101, runs = 2 }
        [[plot]]",
    );
    let resume = || folder.call("run x.toml --out out --threads 1 --time-limit 0.05").code;
    let last = std::iter::repeat_with(resume).take(20).find(|&code| code != 130);
    assert_eq!(last.unwrap_or(0), 0);
    assert_eq!(folder.curves("out", ""), folder.curves("whole", ""));
}

#[test]
fn the_curves_are_written_before_the_terms_of_finite_size() {
    let folder = Folder::with(
        "model = 'two-layer'
        network.activation = 'relu'
        teacher.hidden = 2
        student = { hidden = 5, Q = { uniform = [0.1, 0.5] }, R = { normal = 0.05 } }
        time.alphas = [50]
        simulation = { N = 50, runs = 2, engine = 'reduced' }
        sweep = { 'training.eta' = { from = 0.1, to = 0.2, points = 40 } }",
    );
    let mut child = folder.start("run x.toml --out out --threads 2");
    await_line(&mut child, "order 1/N");
    assert!(folder.path("out/curves.csv").exists() && !folder.path("out/summary.json").exists());
    terminate(child);
}

#[test]
fn work_that_could_never_end_is_refused() {
    let folder = Folder::with(SMALL);
    folder.fails("optimize x.toml --set optimize.eta_max=1e300", 2, "`optimize.eta_max`");
    folder.fails("check x.toml --set data.training_set=1e12", 2, "`data.training_set`");
    let three = "--set training.rule=optimal --set teacher.hidden=3 --set teacher.noise_std=1";
    folder.fails(&format!("simulate x.toml {three}"), 2, "`teacher.hidden` of 1 or 2");
}

/// The fourth moment of w diverges as Q grows, and the drift with it.
#[test]
fn a_theory_that_turns_singular_ends_with_its_reason() {
    let folder = Folder::with(
        "model = 'two-layer'
        network.activation = 'relu'
        teacher = { T = [1.0, 2.49], v = [1.08, 1.26] }
        student = { hidden = 1, Q = 0.48, w = -0.781 }
        training = { eta = 0.377, second_layer = 'fast', eta_w = 0.179 }
        time = { alpha_max = 40, points = 2 }",
    );
    folder.fails("theory x.toml", 2, "no finite fourth moment at alpha = 4.");
}
