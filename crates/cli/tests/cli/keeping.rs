//! No command overwrites what it cannot make again.

use crate::{Ended, Folder};

const SMALL: &str = "
model = 'two-layer'
teacher.noise_std = 0.2
time = { alpha_max = 2, points = 2 }
simulation = { N = 50, runs = 40, engine = 'reduced' }
[[plot]]
name = 'figure'
";

#[test]
fn a_quick_look_keeps_the_earlier_results_and_says_where() {
    let folder = Folder::with(SMALL);
    let earlier = folder.curves("out", "");
    folder.fails(
        "run x.toml --out out --set simulation.runs=3 --set simulation.N=20",
        0,
        "out/earlier/1",
    );
    assert_eq!(folder.read("out/earlier/1/curves.csv"), earlier);
    folder.ok("run out/earlier/1/experiment.toml --out out");
    assert_eq!((folder.read("out/curves.csv"), folder.examples_computed("out")), (earlier, 0));
}

#[test]
fn more_of_the_same_keeps_no_copy_unless_a_file_was_edited() {
    let folder = Folder::with(SMALL);
    folder.curves("out", "");
    folder.curves("out", "--set simulation.runs=50");
    assert!(!folder.path("out/earlier").exists());
    folder.write("out/figure.svg", "retouched");
    folder.curves("out", "--set simulation.runs=60");
    assert_eq!(folder.read("out/earlier/1/figure.svg"), "retouched");
}

#[test]
fn an_edit_of_the_stored_experiment_is_used_while_a_larger_job_is_pending() {
    let folder = Folder::with(SMALL);
    folder.curves("out", "");
    folder.fails("run x.toml --out out --set simulation.runs=200 --time-limit 0", 130, "resumes");
    folder.write(
        "out/experiment.toml",
        folder.read("out/experiment.toml").replace("runs = 40", "runs = 50"),
    );
    folder.ok("run out/experiment.toml --out out");
    assert_eq!(folder.status("out")["runs_total"], 50);
}

#[test]
fn an_experiment_with_other_cases_is_refused() {
    let shared = "time.alphas = [1]\nsimulation = { N = 20, runs = 4 }\n[[plot]]\n[[case]]\n";
    let folder = Folder::with(&format!("{shared}name = 'hebb'\nmodel = 'perceptron'"));
    folder.write("y.toml", format!("{shared}name = 'network'\nmodel = 'two-layer'"));
    let curves = folder.curves("out", "");
    folder.fails("run y.toml --out out", 2, "different experiment");
    assert_eq!(folder.read("out/curves.csv"), curves);
}

#[test]
fn a_users_files_are_not_replaced_by_output() {
    let text = SMALL.replace(
        "[[plot]]\nname = 'figure'",
        "optimize.method = 'constant'\nsweep.'training.eta' = [0.5, 1]",
    );
    let folder = Folder::with(&text);
    for verb in ["optimize", "analyze"] {
        for _ in 0..2 {
            folder.ok(&format!("{verb} x.toml --out {verb}"));
        }
        let picture = folder
            .files_in(verb)
            .into_iter()
            .find(|it| it.extension().is_some_and(|it| it == "png"));
        let name = picture.unwrap().file_name().unwrap().to_str().unwrap().to_owned();
        folder.write(&format!("mine/{name}"), "mine");
        folder.fails(&format!("{verb} x.toml --out mine"), 2, &name);
        assert_eq!(folder.read(&format!("mine/{name}")), "mine");
    }
    folder.write("y.toml", SMALL);
    folder.fails("check --junit x.toml y.toml", 2, "x.toml");
    assert_eq!(folder.read("x.toml"), text);
}

#[test]
fn a_tilde_is_the_home_folder() {
    let folder = Folder::with("");
    folder.write("home/eta.csv", "alpha,eta\n0,1\n");
    folder.write("home/y.toml", format!("training.eta.file = '~/eta.csv'\n{SMALL}"));
    let ended =
        Ended::of(folder.start_shell("HOME=$PWD/home orderpar run '~/y.toml' '--out=~/job'"));
    assert!(ended.code == 0 && folder.path("home/job/curves.csv").exists(), "{ended:#?}");
    assert!(!folder.path("~").exists());
}

#[test]
fn a_check_of_a_folder_takes_in_those_below_it() {
    let folder = Folder::with("");
    folder.write(
        "gate/first.toml",
        "model = 'perceptron'\ntime.alphas = [1]\nsimulation.engine = 'reduced'",
    );
    folder.ok("run gate/first.toml --out gate/results --set simulation.runs=2");
    folder.ok("check gate");
    folder.write(
        "gate/deep/second.toml",
        "model = 'perceptron'\ntime.alphas = [1]\nsimulation.runs = 2",
    );
    assert_eq!(folder.call("check gate").code, 3);
}

#[test]
fn a_limit_on_address_space_is_heeded() {
    let folder = Folder::with(SMALL);
    let ended = Ended::of(
        folder.start_shell("ulimit -v 900000; orderpar check x.toml --set simulation.runs=2e7"),
    );
    assert!(ended.code == 2 && ended.err.contains("ulimit"), "{ended:#?}");
}
