//! The paths of the diffusion against runs, against the linear theory, and in the verdict.
//!
//! All is seeded. Each comparison allows 5% or four standard errors, so the 150 of this file raise a
//! false alarm less than once in a hundred seeds.

use orderpar::{Experiment, Options, Outcome, Row, Verdict};
use orderpar_tests::{Setup, advised_overrides, assert_ends, first_case, rows_of};

const SYMMETRIC: &str = "model = 'two-layer'
    teacher.hidden = 2
    student.Q = [0.3, 0.5]
    training.eta = 1.5
    theory.fluctuations = 'diffusion'
    time = { alpha_max = 100, points = 10 }
    simulation = { N = 1000, runs = 1500, engine = 'reduced' }";

fn predicted_mean(row: &Row<'_>) -> f64 {
    row.theory.unwrap() + row.predicted_bias.unwrap()
}

fn predict(setup: &Setup, overrides: &[&str]) -> Outcome {
    setup.load(overrides).finite_size_theory(&Options::new()).unwrap()
}

/// A thousand paths and runs pin an escape down to this. The usual tolerance needs twenty times as many.
const WIDE: &str = "check.tolerance=0.15";

#[test]
fn a_symmetric_start_agrees_and_paths_at_a_far_larger_size_do_not() {
    let setup = Setup::new(SYMMETRIC);
    let options = Options::new();
    let check = |overrides: &[&str]| setup.load(overrides).check(&options).unwrap();
    let right = check(&[WIDE, "observe.escape.level=0.017"]);
    assert_eq!(right.verdict(), Verdict::Agree, "{right}");
    let escapes = first_case(&right)["escape"]["sizes"][0].take();
    let [measured, predicted] =
        [&escapes, &escapes["predicted"]].map(|it| it["median_of_all"]["value"].as_f64().unwrap());
    assert!((measured / predicted - 1.0).abs() < 0.05, "{escapes:#}");

    // A table takes the paths with it, so this one moves them to where those of the larger N are.
    let larger = predict(&setup, &["simulation.N=30000", "theory.paths=100"]);
    let moved = rows_of(&larger, "eps_g").zip(rows_of(&right, "eps_g"));
    let claim = setup.claim(
        "larger.csv",
        moved.map(|(larger, own)| {
            (own.alpha, predicted_mean(&larger) - own.predicted_bias.unwrap())
        }),
    );
    assert_eq!(check(&[WIDE, "observe.escape.level=0.017", &claim]).verdict(), Verdict::Disagree);
    for few in
        [["theory.paths=10", "simulation.runs=1500"], ["theory.paths=100", "simulation.runs=10"]]
    {
        assert_ne!(setup.check(&[WIDE, &claim, few[0], few[1]]).verdict(), Verdict::Agree);
    }
}

const RANDOM_START: [&str; 6] = [
    "student.Q=0.5",
    "student.init=random",
    "training.eta=1",
    "simulation.N=500",
    "time.alpha_max=125",
    "check.statistic=median",
];

#[test]
fn a_random_start_agrees() {
    let outcome = Setup::new(SYMMETRIC).check(&[&RANDOM_START[..], &[WIDE]].concat());
    assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
}

#[test]
#[ignore = "takes minutes"]
fn both_starts_agree_at_the_usual_tolerance() {
    for start in [&[][..], &RANDOM_START] {
        let many = ["theory.paths=15000", "simulation.runs=40000"];
        let outcome = Setup::new(SYMMETRIC).check(&[start, &many].concat());
        assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
    }
}

/// The errors of a spread allow for a kurtosis of 9. The ODE, which stays on the plateau, must fail.
fn assert_follows_the_escape(keys: &str) {
    const PATHS: f64 = 400.0;
    let setup = Setup::new(&format!(
        "model = 'two-layer'\ntheory = {{ fluctuations = 'diffusion', paths = {PATHS} }}\ntime.points = 4
        simulation = {{ N = 300, runs = 3000, engine = 'reduced' }}\n{keys}"
    ));
    let outcome = setup.check(&[]);
    let noise = 4.0 * (1.0 / PATHS + 1.0 / 3000.0_f64).sqrt();
    let fits = |row: &Row<'_>, mean: f64| {
        (mean - row.mean.unwrap()).abs() <= (0.05 * row.mean.unwrap()).max(noise * row.std.unwrap())
    };
    for row in rows_of(&outcome, "eps_g").skip(1) {
        let spreads = row.predicted_std.unwrap() / row.std.unwrap();
        assert!(
            fits(&row, predicted_mean(&row)) && (spreads - 1.0).abs() < noise * 2_f64.sqrt(),
            "{row:?}"
        );
    }
    let last = rows_of(&outcome, "eps_g").last().unwrap();
    assert!(last.mean.unwrap() < 0.6 * last.theory.unwrap() && !fits(&last, last.theory.unwrap()));
}

#[test]
fn a_slow_second_layer_with_noise_escapes_as_the_runs_do() {
    assert_follows_the_escape(
        "teacher = { hidden = 2, v = 1.5, noise_std = 0.1 }\nstudent = { Q = 1, w = [1, 0.5] }
        training.second_layer = 'slow'\ntime.alpha_max = 80",
    );
}

#[test]
fn phase_retrieval_on_the_sphere_escapes_as_the_runs_do() {
    assert_follows_the_escape(
        "network.activation = 'x^2 - 1'\nstudent = { Q = 1, init = 'random' }
        training = { eta = 0.01, constraint = 'sphere' }\ntime.alpha_max = 100",
    );
}

#[test]
fn long_batches_in_blocks_escape_as_the_runs_do() {
    assert_follows_the_escape(
        "teacher = { hidden = 2, drift = 0.001 }\nstudent = { Q = 0.5, init = 'random' }
        data.spectrum.variances = [0.5, 1.5]\ntraining.batch = 150\ntime.alpha_max = 72",
    );
}

#[test]
fn the_spread_is_that_of_the_linear_theory_where_that_holds() {
    assert_linear_spread(150);
}

#[test]
#[ignore = "takes a minute"]
fn the_spread_of_many_paths_is_too() {
    assert_linear_spread(2000);
}

/// The spread of so many `paths` errs by 1/√(2 paths) or, with their kurtosis, a little more. Over all
/// observables the errors must also average out, which a spread that is six of them off does not.
fn assert_linear_spread(paths: u32) {
    let (error, count) = (f64::from(2 * paths).sqrt().recip(), format!("theory.paths={paths}"));
    let start = "model = 'two-layer'\nteacher.T = [1.2, 0.8]\nteacher.noise_std = 0.3
        student = { Q = [[0.5, 0.05], [0.05, 0.3]], R = [[0.3, 0], [-0.1, 0.2]], w = [0.9, 0.7] }";
    let networks = [
        "training = { second_layer = 'slow', eta = '1 + 0.5*(alpha > 0.5)', weight_decay = 0.1 }",
        "training = { rule = 'momentum', constraint = 'sphere', batch = 2 }",
        "training = { rule = 'momentum', batch = 250_000 }",
        "training = { rule = 'natural-gradient', eta = 0.2 }",
        "training = { rule = 'matrix-momentum', eta = 0.5, fisher = 'single' }",
        "teacher.drift = 0.2\ndata.spectrum.variances = [0.5, 1.5]",
        "training.second_layer = 'slow'\ntasks = { v = [[1, 0], [-0.5, 1]], heads = 'separate' }",
    ];
    let others = [
        "model = 'two-layer'\nstudent = { Q = 0.5, init = 'random' }\ntraining.thresholds = 'slow'
        data.mixture = { means = [[1], [-0.5]], labels = [1, -0.5] }",
        "model = 'two-layer'\nnetwork.architecture = 'tree'\nteacher.hidden = 2\nstudent = { Q = 0.5, init = 'random' }",
        "model = 'perceptron'\nteacher = { drift = 0.1, flip_probability = 0.1 }\nstudent = { Q = 1, init = 'random' }\ntraining.rule = 'adatron'",
    ];
    for keys in
        networks.map(|it| format!("{start}\n{it}")).into_iter().chain(others.map(String::from))
    {
        let setup = Setup::new(&format!("time.alphas = [1]\nsimulation.N = 1e6\n{keys}"));
        let (linear, paths) =
            (predict(&setup, &[]), predict(&setup, &["theory.fluctuations=diffusion", &count]));
        let pairs = linear
            .rows()
            .zip(paths.rows())
            .map(|(a, b)| (a.predicted_std.unwrap(), b.predicted_std.unwrap()));
        let ratios =
            Vec::from_iter(pairs.filter(|it| it.0 > 1e-6).map(|(linear, paths)| paths / linear));
        let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
        assert!(
            ratios.iter().all(|it| (it - 1.0).abs() < 5.0 * error)
                && (mean - 1.0).abs() < 3.0 * error,
            "{keys}\n{ratios:?}"
        );
    }
}

#[test]
fn the_advice_leads_from_the_linear_theory_to_enough_paths() {
    let setup = Setup::new(SYMMETRIC);
    let small = [WIDE, "simulation.N=200", "time.alpha_max=60"];
    let linear =
        setup.check(&[&small[..], &["theory.fluctuations=linear", "simulation.runs=100"]].concat());
    assert_eq!(linear.verdict(), Verdict::Inconclusive);
    let follow = |earlier: &[&str], outcome: &Outcome| {
        let advice = advised_overrides(outcome);
        let all = small.iter().chain(earlier).copied().chain(advice.iter().map(String::as_str));
        let advised = setup.check(&Vec::from_iter(all));
        assert_ends(&advised, Verdict::Agree, "(paths)");
    };
    follow(&["theory.fluctuations=linear", "simulation.runs=100"], &linear);

    let few = setup.check(&[&small[..], &["theory.paths=20", "simulation.runs=30"]].concat());
    let advice = advised_overrides(&few);
    assert!(
        few.verdict() == Verdict::Inconclusive
            && advice.iter().any(|it| it.contains("theory.paths")),
        "{few}"
    );
    follow(&[], &few);
}

#[test]
fn paths_take_nothing_from_the_runs_or_the_threads() {
    let setup = Setup::new(SYMMETRIC);
    let medians = |threads: usize, seed: &str| {
        let experiment =
            setup.load(&["theory.paths=20", "simulation.runs=2", "time.alpha_max=10", seed]);
        let outcome = experiment.check(&Options::new().threads(threads)).unwrap();
        Vec::from_iter(outcome.rows().map(|row| row.predicted_median.unwrap()))
    };
    assert_eq!(medians(1, "simulation.seed=1"), medians(2, "simulation.seed=2"));
}

#[test]
fn what_has_no_diffusion_is_refused() {
    for (keys, reason) in [
        ("model = 'two-layer'\ntraining.second_layer = 'fast'", "fast variables"),
        ("model = 'two-layer'\ndata.training_set = 2", "fresh examples"),
        ("model = 'two-layer'\ntheory.start_alpha = 1", "`theory.start_alpha`"),
        ("model = 'two-layer'\ntheory.paths = 3", "theory.paths"),
        ("model = 'perceptron'\nsimulation = { N = 1, runs = 0 }", "simulation.N"),
        (
            "model = 'perceptron'\ntraining = { rule = 'optimal', overlap = 'oracle' }",
            "student.R > 0",
        ),
    ] {
        let error = Experiment::from_toml(&format!("theory.fluctuations = 'diffusion'\n{keys}"))
            .unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
