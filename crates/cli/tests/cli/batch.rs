//! Resuming and extending a job.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::{Ended, Folder, MIXED};

/// Runs long enough to be caught in the middle.
pub const LONG: &str = "
model = 'two-layer'
teacher = { hidden = 2, noise_std = 0.3 }
student.R = 0.3
time = { alpha_max = 200, points = 8 }
simulation = { N = 1000, runs = 6 }
sweep = { 'training.eta' = [0.5, 1] }
[[plot]]
";

#[test]
fn twenty_kills_leave_the_same_bytes() {
    for options in [
        "--set simulation.runs=8",
        "--set simulation.engine=reduced --set simulation.runs=300",
        "--set simulation.engine=plain --set simulation.N=100",
    ] {
        let folder = Folder::with(LONG);
        let expected = folder.curves("whole", options);
        let seconds = folder.json("whole/summary.json")["simulation_seconds"].as_f64().unwrap();
        for kill in 1..=20 {
            let mut child =
                folder.start(&format!("run x.toml --out killed --checkpoint-every 0 {options}"));
            // Multiples of the golden ratio spread the moments evenly, without a pattern.
            let fraction = (f64::from(kill) * 0.618_033_988_75).fract();
            std::thread::sleep(Duration::from_secs_f64(fraction * (0.04 + seconds / 16.0)));
            if kill % 10 == 5 {
                folder.await_checkpoint("killed");
            }
            child.kill().unwrap();
            child.wait().unwrap();
        }
        let before = folder.status("killed");
        let [done, total] =
            ["examples_done", "examples_total"].map(|field| before[field].as_u64().unwrap());
        assert_eq!(folder.curves("killed", options), expected);
        assert!(done > 0);
        assert_eq!(folder.examples_computed("killed"), total - done);
        assert!(folder.files_in("killed/checkpoints").is_empty());
    }
}

#[test]
fn a_signal_or_the_time_limit_saves_and_exits_130() {
    // Hours of work, so a call can end only by being stopped.
    let folder = Folder::with(&LONG.replace("alpha_max = 200", "alpha_max = 1e7"));
    let done = || folder.status("out")["examples_done"].as_u64().unwrap();
    folder.fails("run x.toml --out out --time-limit 0.3", 130, "the same command resumes");
    for signal in ["-INT", "-TERM", "-USR1"] {
        let before = done();
        let child = folder.start("run x.toml --out out --checkpoint-every 0.05");
        let began = Instant::now();
        while done() == before {
            assert!(began.elapsed() < Duration::from_secs(60), "no progress was saved");
        }
        folder.fails("run x.toml --out out", 4, "another process is working on this job");
        folder.fails("run x.toml --out out --shard 0/2", 4, "another process");
        let seen = done();
        assert!(
            Command::new("bash")
                .args(["-c", &format!("kill {signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        let ended = Ended::of(child);
        assert!(ended.code == 130 && ended.err.contains("saved"), "{signal}: {ended:#?}");
        assert!(done() >= seen);
    }
}

#[test]
fn a_larger_study_computes_only_what_is_new() {
    for engine in ["microscopic", "reduced", "plain"] {
        let text = MIXED.replace("runs = 37", &format!("runs = 37, engine = '{engine}'"));
        let folder = Folder::with(&text);
        folder.curves("out", "--set simulation.runs=21 --set simulation.N=50");
        assert_eq!(folder.examples_computed("out"), 3 * 21 * 4 * 50);
        assert_eq!(folder.curves("out", ""), folder.curves("whole", ""));
        assert_eq!(folder.examples_computed("out"), 3 * 4 * (16 * 50 + 37 * 131));

        folder.write(
            "x.toml",
            text.replace("[0.5, 1]", "[2, 1, 0.5]").replace("name = 'network'", "name = 'renamed'"),
        );
        folder.curves("out", "");
        assert_eq!(folder.examples_computed("out"), 37 * 4 * (50 + 131));

        folder.write("x.toml", format!("check.tolerance = 0.2\n{text}name = 'other'\ny = 'eps_p'"));
        folder.curves("out", "--set simulation.runs=30");
        assert_eq!(folder.examples_computed("out"), 0);
        assert!(folder.path("out/other.png").exists() && !folder.path("out/plot-1.png").exists());
    }
}

#[test]
fn an_unfinished_extension_leaves_the_results_with_their_own_experiment() {
    let folder = Folder::with(MIXED);
    folder.ok("run x.toml --out out --set simulation.runs=10");
    let earlier = folder.read("out/experiment.toml");
    let extend = || folder.fails("run x.toml --out out --time-limit 0", 130, "resumes");
    extend();
    assert_eq!(folder.read("out/experiment.toml"), earlier);
    assert_eq!(folder.status("out")["runs_total"], 3 * 2 * 37);
    folder.fails("merge out", 2, "runs are missing");

    folder.ok("run out/experiment.toml --out out");
    assert_eq!(folder.read("out/curves.csv"), folder.curves("whole", ""));
    assert_eq!(folder.read("out/experiment.toml"), folder.read("whole/experiment.toml"));
    assert!(!folder.path("out/pending.toml").exists());
}

#[test]
fn a_changed_parameter_or_schedule_never_meets_older_results() {
    let folder = Folder::with(
        "model = 'perceptron'\ntraining.eta = { file = 'eta.csv' }\ntime.alphas = [1]\nsimulation = { N = 20, runs = 2 }",
    );
    folder.write("eta.csv", "alpha,eta\n0,1\n0.5,2\n");
    let curves = folder.curves("out", "");
    folder.fails(
        "run x.toml --out out --set teacher.drift=0.1",
        2,
        "`teacher.drift` is the default there and 0.1 here",
    );
    folder.ok("run x.toml");
    folder.ok("run x.toml --set simulation.runs=3");
    folder.write("eta.csv", "alpha,eta\n0,1\n0.5,3\n");
    folder.fails("run x.toml --out out", 2, "holds a different experiment: `training.eta`");
    folder.ok("run x.toml");
    assert_eq!(folder.files_in("results").len(), 2);

    folder.ok("run out/experiment.toml --out again");
    assert_eq!(
        [folder.read("out/curves.csv"), folder.read("again/curves.csv")],
        [curves.clone(), curves]
    );

    folder.write("thesis/chapter.tex", "mine");
    folder.fails("run x.toml --out thesis", 2, "`chapter.tex`");
    folder.fails("run x.toml --out eta.csv", 2, "a file");
    assert_eq!(folder.files_in("thesis").len(), 1);
}
