//! What the plots of a scaling study draw.

use orderpar::{Options, Outcome};
use orderpar_tests::{Setup, rows_of};
use serde_json::Value;

const STUDY: &str = "model = 'two-layer'
    define.noise = 0.1
    teacher.noise_std = 'noise'
    student.R = 0.3
    time.alphas = [4, 30]
    simulation = { N = [50, 200], runs = 20, engine = 'reduced' }";

/// The series of the plot with these `keys`.
fn series(outcome: &Outcome, keys: &str) -> Vec<Value> {
    let figure: Value =
        serde_json::from_str(&outcome.figure(None, keys, &Options::new()).unwrap().to_json())
            .unwrap();
    figure["main"]["series"].as_array().unwrap().clone()
}

/// One coordinate of the points of all `series`.
fn coordinates(series: &[Value], axis: &str) -> Vec<f64> {
    series
        .iter()
        .flat_map(|it| it["points"].as_array().unwrap())
        .map(|point| point[axis].as_f64().unwrap())
        .collect()
}

#[test]
fn time_is_rescaled_for_each_size_and_the_bias_and_single_runs_are_drawn() {
    let outcome = Setup::new(STUDY).check(&[]);
    assert_eq!(
        coordinates(&series(&outcome, "x = 'alpha*N*noise'"), "x"),
        [20.0, 150.0, 80.0, 600.0]
    );
    let last = rows_of(&outcome, "eps_g").filter(|row| row.alpha == 30.0);
    let biases = Vec::from_iter(
        last.map(|row| row.size.unwrap() as f64 * (row.mean.unwrap() - row.theory.unwrap())),
    );
    assert_eq!(coordinates(&series(&outcome, "x = 'N'\nshow = 'bias'"), "y"), biases);
    let runs = series(&outcome, "show = 'runs'");
    assert_eq!(runs.iter().filter(|it| it["style"]["is_faint"] == true).count(), 16);
}

#[test]
fn a_defined_name_is_an_abscissa_and_unlike_cases_get_plots_of_their_own() {
    let outcome = Setup::new(STUDY).check(&["sweep.define.noise=[0.02, 0.3, 0.35]"]);
    assert_eq!(coordinates(&series(&outcome, "x = 'define.noise'"), "x"), [0.02, 0.3, 0.35]);
    let names = Vec::from_iter(
        outcome.plots().into_iter().filter(|name| name.starts_with("mean-against-N")),
    );
    assert_eq!(names, ["mean-against-N-1", "mean-against-N-2"]);
}

#[test]
fn the_table_shows_the_last_point_that_is_judged() {
    let text =
        Setup::new(STUDY).check(&["time.alphas=[4, 17, 19]", "check.alpha_max=18.9"]).to_string();
    let shown =
        |alpha| text.lines().filter(|line| line.split_whitespace().any(|it| it == alpha)).count();
    assert!(shown("17") >= 2 && shown("19") == 0, "{text}");
}

#[test]
fn a_figure_leaves_its_theory_with_the_outcome_whatever_the_options() {
    let outcome = Setup::new(STUDY).check(&[]);
    let size_after_drawing = || {
        outcome.to_html(&Options::new()).unwrap();
        outcome.to_bytes().unwrap().len()
    };
    let before = outcome.to_bytes().unwrap().len();
    let once = size_after_drawing();
    assert!(once > before && size_after_drawing() == once);
}
