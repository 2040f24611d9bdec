//! Simulation against theory, for every rule and setting, and against theories that are wrong.
//!
//! All runs are seeded. `agree` is an equivalence test at 99% joint confidence, so a theory that is
//! off by more than the file's tolerance passes with chance under 1%. A right one is called
//! `disagree` with chance under 1%, and the files have enough runs not to be inconclusive.

use orderpar::{Experiment, Options, Outcome, Row, Verdict};
use orderpar_tests::{Setup, first_case, in_repository, rows_of};

fn assert_agrees(name: &str, overrides: &[&str]) {
    let file = in_repository(&format!("tests/experiments/{name}.toml"));
    let experiment = Experiment::load_with(file, overrides).unwrap();
    let outcome = experiment.check(&Options::new()).unwrap();
    assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
    assert_within_noise(&outcome);
}

/// Where no bias is predicted, N times it is taken to be under this many times ε_g. That is 1% at
/// the usual N = 500, and so a fifth of the verdict's tolerance.
const UNPREDICTED_BIAS: f64 = 5.0;

/// Sharper than the verdict, since there is no tolerance: noise, the theory's own error and a bias of
/// order 1/N must explain the whole gap in ε_g. Five standard errors at some 750 points in all raise
/// a false alarm once in 2000 seeds.
fn assert_within_noise(outcome: &Outcome) {
    let rows: Vec<_> = rows_of(outcome, "eps_g").filter(|row| row.alpha > 0.0).collect();
    let fits = |row: &Row<'_>, factor: f64| {
        let theory = factor * row.theory.unwrap();
        let doubt = UNPREDICTED_BIAS * theory / row.size.unwrap() as f64;
        let (bias, doubt) = row.predicted_bias.map_or((0.0, doubt), |bias| (bias, 1e-12));
        let gap = row.mean.unwrap() - theory - bias;
        gap.abs() <= 5.0 * row.sem.unwrap() + row.theory_error.unwrap_or(0.0) + doubt
    };
    rows.iter().for_each(|row| assert!(fits(row, 1.0), "{row:?}"));
    assert!(rows.iter().any(|row| !fits(row, 1.05)), "a theory 5% too high passes too");
}

/// A test of each file, which may be made cheaper by an override, and one of those files in full.
macro_rules! agreement {
    ($($test:ident $(: $short:literal)?),*) => {
        $(#[test]
        fn $test() {
            assert_agrees(&stringify!($test).replace('_', "-"), &[$($short)?]);
        })*

        #[test]
        #[ignore = "takes a minute"]
        fn those_that_are_made_cheaper_agree_in_full() {
            for (name, short) in [$((stringify!($test), <[&str]>::first(&[$($short)?]))),*] {
                short.iter().for_each(|_| assert_agrees(&name.replace('_', "-"), &[]));
            }
        }

        #[test]
        fn every_experiment_has_its_test() {
            let files = std::fs::read_dir(in_repository("tests/experiments")).unwrap().count();
            assert_eq!(files, [$(stringify!($test)),*].len());
        }
    };
}

agreement!(
    perceptron_rules: "simulation.engine=reduced",
    perceptron_estimates: "simulation.engine=reduced",
    perceptron_settings,
    two_layer_networks,
    two_layer_settings,
    smooth_units,
    formulas: "time.alphas=[0.5]",
    steps,
    spectra,
    sources,
    fast_variables: "simulation.engine=reduced",
    further_rules: "time.alphas=[1, 3]",
    training_sets
);

const COMMITTEE: &str = "
model = 'two-layer'
teacher = { T = [1, 2], noise_std = 0.4 }
student = { Q = 0.5, R = 0.3 }
time = { alpha_max = 8, points = 16 }
simulation = { N = 400, runs = 100 }";

const PERCEPTRON: &str = "
model = 'perceptron'
teacher = { flip_probability = 0.1 }
student = { Q = 0.5 }
training = { rule = 'rosenblatt' }
time = { alpha_max = 8, points = 16 }
simulation = { N = 400, runs = 100 }";

#[test]
fn wrong_theories_are_rejected() {
    for (text, wrong_noise) in
        [(COMMITTEE, "teacher.noise_std=0.3"), (PERCEPTRON, "teacher.flip_probability=0.05")]
    {
        let setup = Setup::new(text);
        let verdict =
            |curve: Vec<(f64, f64)>| setup.check(&[&setup.claim("theory.csv", curve)]).verdict();
        assert_eq!(verdict(setup.learning_curve(&[])), Verdict::Agree);
        assert_eq!(verdict(setup.learning_curve(&[wrong_noise])), Verdict::Disagree);
        // A rate a million times smaller for a million times longer leaves no η² term.
        let slow = setup.learning_curve(&["training.eta=1e-6", "time.alpha_max=8e6"]);
        assert_eq!(
            verdict(slow.into_iter().map(|(alpha, eps_g)| (1e-6 * alpha, eps_g)).collect()),
            Verdict::Disagree
        );
    }
}

#[test]
fn a_fast_second_layer_follows_the_exact_theory_and_not_its_mean() {
    let setup = Setup::new(
        "model = 'two-layer'
        student = { Q = 1, R = 0.1 }
        training = { eta = 1.3, second_layer = 'fast' }
        time = { alphas = [4, 6, 8, 10] }
        simulation = { N = 2000, runs = 400, engine = 'reduced' }
        check = { observables = ['R_1_1', 'Q_1_1'] }",
    );
    assert_eq!(setup.check(&[]).verdict(), Verdict::Agree);
    assert_eq!(setup.check(&["theory.fast_variables=mean-field"]).verdict(), Verdict::Disagree);
}

/// ε_g changes by orders of magnitude either way, which no seed can reverse.
#[test]
fn runs_converge_just_below_the_critical_rate_and_not_just_above() {
    let networks = [
        "teacher.T = 2\nstudent = { Q = 2, R = 1.999 }\ntraining.second_layer = 'slow'",
        "network.architecture = 'tree'\nteacher.hidden = 2\nstudent.R = 0.999",
        "teacher.hidden = 3\nstudent.R = 0.999",
        "student.R = 0.999\ntraining = { second_layer = 'fast', eta_w = 2 }",
    ];
    for keys in networks {
        let setup = Setup::new(&format!(
            "model = 'two-layer'\ntime.alphas = [0, 60]\nsimulation = {{ N = 500, runs = 20 }}\n{keys}"
        ));
        let critical =
            setup.load(&[]).analyze(&Options::new()).unwrap().value("default", "eta_c").unwrap();
        let growth = |share: f64| {
            let experiment = setup.load(&[&format!("training.eta={}", share * critical)]);
            let medians: Vec<f64> =
                rows_of(&experiment.simulate(&Options::new()).unwrap(), "eps_g")
                    .map(|row| row.median.unwrap())
                    .collect();
            medians[1] / medians[0]
        };
        let (below, above) = (growth(0.9), growth(1.1));
        assert!(below < 0.1 && above > 3.0, "{keys}: {below} {above}");
    }
}

#[test]
fn the_optimised_schedule_runs_as_it_is_written() {
    let setup = Setup::new(&format!("{COMMITTEE}\noptimize = {{ controls = 'eta-per-unit' }}"));
    let promised = setup
        .load(&[])
        .optimize(setup.path("best"), &Options::new())
        .unwrap()
        .final_error("default")
        .unwrap();
    let outcome = Experiment::load(setup.path("best/experiment.toml"))
        .unwrap()
        .check(&Options::new())
        .unwrap();
    assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
    let reached = rows_of(&outcome, "eps_g").last().unwrap().theory.unwrap();
    assert!((reached / promised - 1.0).abs() < 1e-6);
    assert!(reached < 0.9 * setup.learning_curve(&[]).last().unwrap().1);
}

#[test]
fn runs_that_diverge_are_counted_and_rule_out_agreement() {
    let setup = Setup::new(
        "model = 'two-layer'
        network.activation = 'linear'
        training.eta = 'if(alpha < 2, 0.5, 6)'
        time.alphas = [1, 2, 10]
        simulation = { N = 200, runs = 200 }
        check.alpha_max = 1.5",
    );
    let outcome = setup.check(&[]);
    let counts: Vec<_> = rows_of(&outcome, "eps_g").map(|row| (row.runs, row.diverged)).collect();
    assert_eq!(counts, [(200, 0), (200, 0), (0, 200)]);
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert!(outcome.to_string().contains("200 of 200 runs diverged"), "{outcome}");
    assert_eq!(setup.check(&["time.alphas=[1, 2]"]).verdict(), Verdict::Agree);
}

#[test]
fn the_linear_theory_is_inconclusive_on_a_plateau_that_only_fluctuations_leave() {
    let setup = Setup::new(
        "model = 'two-layer'
        teacher = { hidden = 2, v = 1.5 }
        student = { w = [1, 0.5] }
        training = { second_layer = 'slow' }
        time = { alpha_max = 120, points = 12 }
        simulation = { N = 500, runs = 200, engine = 'reduced' }
        theory.fluctuations = 'linear'",
    );
    for seed in ["student.R=0", "student.R=[[1e-6, 0], [0, 0]]"] {
        let outcome = setup.check(&[seed]);
        assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome}");
        assert!(first_case(&outcome)["reasons"].to_string().contains("fluctuations"), "{outcome}");
    }
    assert!(
        setup
            .load(&[])
            .theory(&Options::new())
            .unwrap()
            .warnings()
            .concat()
            .contains("only round-off can leave")
    );
}

#[test]
fn a_study_that_measures_nothing_says_so() {
    let idle = "model = 'perceptron'\ntraining = { rule = 'custom', modulation = 'kappa < 0' }";
    let early = "model = 'two-layer'\nteacher.hidden = 2\nobserve.escape.level = 0.05";
    // Three runs in five have crossed, which gives their median and not their mean.
    let late = "model = 'perceptron'\nstudent.Q = 1\nobserve.escape.level = 0.177\ncheck.statistic = 'median'";
    for (keys, warning, remedy) in [
        (late, "left out of the slope", "time.alpha_max=20"),
        (idle, "never leaves J = 0", "student.Q=1"),
        (early, "above the plateau", "observe.escape.level=0.01"),
    ] {
        let setup = Setup::new(&format!("time.alpha_max = 5\nsimulation.N = 50\n{keys}"));
        let warns =
            |overrides: &[&str]| setup.check(overrides).warnings().concat().contains(warning);
        assert!(warns(&[]) && !warns(&[remedy]), "{keys}");
    }
}

#[test]
fn known_departures_from_the_theory_are_explained() {
    let base = "model = 'perceptron'\ntraining.rule = 'optimal'\nsimulation = { N = 100, runs = 2000, engine = 'reduced' }\ntheory.fluctuations = 'linear'\n";
    for (keys, explanation) in [
        ("data.queries = true\ntime.alphas = [50]", "freeze"),
        ("teacher.weight_overlap = 0.8\ntime.alphas = [1000]", "well below N"),
    ] {
        let outcome = Setup::new(&format!("{base}{keys}")).check(&[]);
        assert_eq!(outcome.verdict(), Verdict::Inconclusive);
        assert!(outcome.to_string().contains(explanation), "{outcome}");
    }
}

#[test]
fn values_below_the_arithmetic_are_shown_but_not_judged() {
    let setup = Setup::new(
        "model = 'two-layer'
        network.activation = 'linear'
        time.alphas = [1, 60]
        simulation = { N = 500, runs = 200 }",
    );
    let outcome = setup.check(&[]);
    assert_eq!(
        (outcome.verdict(), first_case(&outcome)["points_judged"].as_u64()),
        (Verdict::Agree, Some(1))
    );
    assert!(rows_of(&outcome, "eps_g").last().unwrap().mean.unwrap().abs() < 1e-12);
    assert_eq!(setup.check(&["check.alpha_min=2"]).verdict(), Verdict::Inconclusive);
}

/// The plain engine shares no kernel with the others, so this checks the theory a second time.
#[test]
fn the_plain_engine_agrees_too() {
    for text in [COMMITTEE, PERCEPTRON] {
        let outcome = Setup::new(text).check(&["simulation.engine=plain"]);
        assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
        assert_within_noise(&outcome);
    }
}
