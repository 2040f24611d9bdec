//! What the theory's solvers cost, each beside a simpler task.

use orderpar_theory::two_layer::{ScheduleProblem, curve, schedule_gradient};

use crate::binary::{Binary, Job};
use crate::timing::{least, seconds};
use crate::{baseline, header, rounded, work};

/// These take seconds each, and vary little.
const ROUNDS: usize = 2;

const SYMMETRIC: &str = "model = 'two-layer'
teacher.hidden = 2
student.Q = 0.5
training.eta = 1.5
theory.fluctuations = 'diffusion'
time.alpha_max = 100";

const TRAINING_SET: &str = "model = 'two-layer'
teacher.noise_std = 0.2
student = { Q = [[0.4, 0.05], [0.05, 0.6]], R = [[0.2, 0.05], [0, 0.1]] }
training.weight_decay = 0.002
data.training_set = 16
theory.closure = 'replica'";

/// On one thread. If it `is_finite`, it includes the prediction for finite N.
pub fn seconds_of_theory(binary: &Binary, text: &str, is_finite: bool) -> f64 {
    let flags = ["--threads", "1", "--finite-size"];
    binary.time("theory", &Job::from_text(text, 0.0), &flags[..2 + usize::from(is_finite)], 1)
}

pub fn print(binary: &Binary) {
    header(&["Work", "Seconds", "Beside", "Seconds", "Ratio"]);
    let theory = |base: &str, line: &str, is_finite| {
        seconds_of_theory(binary, &format!("{base}\n{line}"), is_finite)
    };
    let curve = || theory(work::theory(), "", false);
    row(
        "The curve of K = M = 8 to α = 1000",
        "10,000 plain examples at (2, 1000)",
        [&curve, &|| 1e4 * baseline::time(2, 1000)],
    );
    let paths = |size| theory(SYMMETRIC, &format!("simulation.N = {size}"), true);
    row("1000 paths to α = 100 at N = 1e9", "N = 1e3", [&|| paths(1_000_000_000), &|| paths(1000)]);
    let closure = |end| theory(TRAINING_SET, &format!("time.alphas = [{end}]"), false);
    row(
        "The replica closure, K = 2, to α = 3000",
        "α = 300",
        [&|| closure(3000), &|| closure(300)],
    );
    for units in [4, 8] {
        gradient(units);
    }
}

fn gradient(units: usize) {
    let text = format!(
        "model = 'two-layer'\nteacher.hidden = {units}\nstudent.R = {{ normal = 0.03 }}\ntime.alpha_max = 200"
    );
    let case = orderpar_config::from_toml(&text).expect("the file is valid").cases.remove(0);
    let (net, fast) =
        (case.dynamics.two_layer().expect("it has two layers"), case.theory.fast_variables);
    let problem = ScheduleProblem::new(net, fast, case.optimize.as_ref().expect("it has a window"));
    row(
        &format!("A gradient of the schedule, K = M = {units}, to α = 200"),
        "the curve",
        [
            &|| seconds(|| drop(schedule_gradient(&problem, 1.0).expect("the curve exists"))),
            &|| seconds(|| drop(curve(net, fast, &[200.0], None).expect("the curve exists"))),
        ],
    );
}

fn row(work: &str, beside: &str, measurements: [&dyn Fn() -> f64; 2]) {
    let [time, other] = least(ROUNDS, measurements);
    println!("| {work} | {time:.3} | {beside} | {other:.3} | {} |", rounded(time / other));
}
