//! Formulas and inputs that defeat a plain quadrature. ε_g must be right all the same.
//!
//! Runs are seeded, and compared at five standard errors: a false alarm has probability 1e-5 in all.

use orderpar::{Options, Verdict};
use orderpar_tests::{Setup, assert_ends, first_case, rows_of};

fn network(keys: &str) -> Setup {
    Setup::new(&format!("model = 'two-layer'\n{keys}"))
}

/// Each value is a closed form, or comes from adaptive quadrature outside this code.
#[test]
fn the_theory_is_within_its_stated_error_of_the_true_value() {
    for (keys, expected, digits) in [
        // (1 − e^(−200))/4 + 1/6.
        ("student = { activation = 'sin(10*x)', Q = 1 }\ntime.alphas = [0]", 5.0 / 12.0, 1e-6),
        ("student = { activation = 'sin(x)/x', Q = 1, R = 0.3 }\ntime.alphas = [0]", 0.548644, 1e-6),
        (
            "student = { activation = 'ln(1 + exp(100*x))/100', Q = 1, R = 0.3 }\ntraining.eta = 0.5\ntime.alphas = [1]",
            0.2558,
            2e-4,
        ),
        (
            "network.activation = '1/(1 + exp(-x))'\nstudent = { Q = 25, R = 4 }\ntime.alphas = [0]
            training.loss = '-label*ln(output) - (1 - label)*ln(1 - output)'",
            1.29406,
            1e-5,
        ),
        // 50 times the chance of the window, which is narrower than any search for its edges.
        ("teacher.target = '10*((y_1 - 1)^2 < 1e-4)'\nstudent.w = 0\ntime.alphas = [0]", 0.241971, 1e-5),
        // The logistic loss, whose kinks cancel at the start.
        (
            "teacher.target = 'sign(y_1)'\nstudent = { activation = 'linear', Q = 0 }\ntime.alphas = [4]
            training.loss = 'max(-label*output, 0) + ln(1 + exp(-abs(label*output)))'",
            0.4225,
            1e-5,
        ),
    ] {
        let setup = network(&format!("simulation = {{ N = 400, runs = 20 }}\n{keys}"));
        let (theory, stated) = setup.last_theory("eps_g");
        assert!((theory - expected).abs() <= digits + stated && stated < 0.01, "{keys}: {theory}");
        let runs = setup.load(&["time.alphas=[1]"]).simulate(&Options::new()).unwrap();
        assert!(runs.rows().all(|row| row.diverged == 0), "{keys}");
    }
}

#[test]
fn a_theory_that_cannot_be_trusted_or_afforded_declines() {
    let kinks = Vec::from_iter((0..40).map(|index| format!("abs(x - {index}/20)"))).join(" + ");
    for keys in
        ["teacher.target = 'exp(4*y_1)'".to_owned(), format!("network.activation = '{kinks}'")]
    {
        let setup = network(&format!("training.eta = 1e-9\ntime.alphas = [0.001]\n{keys}"));
        let outcome = setup.load(&[]).theory(&Options::new());
        assert!(outcome.iter().flat_map(|it| it.rows()).all(|row| row.theory.is_none()), "{keys}");
    }
}

/// The test examples go through the real network, in runs of their own.
#[test]
fn the_runs_report_the_error_that_they_make() {
    let binary = "model = 'two-layer'\ndata.inputs = 'binary'\nstudent.activation = 'linear'\ntraining.eta = 0.2";
    for keys in [
        "model = 'perceptron'\nstudent.Q = 1\ntraining.rule = 'rosenblatt'\ndata.inputs = 'binary'
        time.alphas = [500]\nsimulation.N = 10",
        &format!("{binary}\ndata.spectrum.teacher_weight = 'i^(-4)'\nteacher.target = 'y_1^3'\ntime.alphas = [20]"),
        &format!(
            "{binary}\ndata.spectrum = {{ variance = 'i^(-3)', teacher_weight = 'i^(-2)' }}
            teacher.T = 4\nstudent.Q = 0.01\ntime.alphas = [20]"
        ),
        "model = 'two-layer'\nteacher.target = 'cos(12*y_1)*cos(12*y_2)'\nstudent.hidden = 1\ntime.alphas = [2]",
        "model = 'two-layer'\nteacher.target = 'ln(abs(y_1))'\ntime.alphas = [2]",
        "model = 'two-layer'\nteacher.target = '100*(y_1 + y_2 + y_3 + y_4 > 7)'\nstudent.hidden = 1
        training.eta = 0.01\ntime.alphas = [1]",
    ] {
        let size = if keys.contains("simulation.N") { "" } else { "simulation.N = 100" };
        let setup = Setup::new(&format!("simulation.runs = 30\n{size}\n{keys}"));
        let last = |overrides: &[&str], name| {
            let outcome = setup.load(overrides).simulate(&Options::new()).unwrap();
            rows_of(&outcome, name).last().map(|row| (row.mean.unwrap(), row.sem.unwrap())).unwrap()
        };
        let (reported, made) = (last(&[], "eps_g"), last(&["observe.test_examples=20000"], "eps_test"));
        let noise = 5.0 * reported.1.hypot(made.1);
        assert!((reported.0 - made.0).abs() < noise, "{keys}: {reported:?} against {made:?}");
    }
}

#[test]
fn a_gaussian_theory_that_misses_other_inputs_is_not_accepted() {
    let setup = network(
        "network.activation = 'linear'
        data = { inputs = 'binary', spectrum.teacher_weight = 'i^(-4)' }
        student.Q = 0.5
        training.eta = 0.5
        time.alphas = [2, 4, 6]
        observe.error = 'class'
        simulation = { N = 400, runs = 60 }",
    );
    assert_ends(&setup.check(&[]), Verdict::Inconclusive, "do not give Gaussian fields");
}

/// Oja's rule on a spike of one component ends at R² = 0.7.
#[test]
fn a_spike_has_no_room_for_a_remainder() {
    let setup = network(
        "network.activation = 'linear'
        data.spectrum = { variance = 'if(i == 1, 3, 1)', teacher_weight = 'i == 1' }
        student.R = 0.1
        training = { loss = '-output^2/2', constraint = 'sphere', eta = 0.5 }
        time.alphas = [5, 10]
        simulation = { N = 400, runs = 50 }
        check.observables = ['R_1_1']",
    );
    assert!((setup.last_theory("R_1_1").0 - 0.7_f64.sqrt()).abs() < 1e-3);
    assert_eq!(setup.check(&[]).verdict(), Verdict::Agree);
}

/// Three units pass a saddle of slope 4.4 on their way to the plateau at ε_g = 0.066.
#[test]
fn the_slope_of_escape_is_that_of_the_plateau_that_runs_leave() {
    let setup = network(
        "teacher.hidden = 3
        student = { Q = 0.01, init = 'random' }
        time.alphas = [1]
        simulation = { N = [100, 300], runs = 2, engine = 'reduced' }
        observe.escape.level = 0.03",
    );
    let slope = first_case(&setup.check(&[]))["escape"]["predicted_slope"].as_f64().unwrap();
    assert!((slope - 16.85).abs() < 0.01, "{slope}");
}

#[test]
fn no_path_leaves_the_sphere() {
    let setup = network(
        "network.activation = 'hermite(3, x)'
        teacher.noise_std = 0.001
        student = { hidden = 4, Q = 1, R = [[0.0625], [0.0625], [0.0625], [0.0625]], w = 0.25 }
        training = { eta = 0.008, batch = 16384, constraint = 'sphere', loss = 'correlation' }
        simulation.N = 256
        time = { alpha_max = 1280, points = 2 }
        theory = { fluctuations = 'diffusion', paths = 30 }",
    );
    let outcome = setup.load(&[]).finite_size_theory(&Options::new()).unwrap();
    assert!(outcome.rows().all(|row| row.predicted_median.is_some()), "{:?}", outcome.warnings());
    assert!(!outcome.warnings().concat().contains("paths"), "{:?}", outcome.warnings());
}

#[test]
fn only_a_bound_that_is_written_holds_the_best_rate() {
    let setup = network(
        "teacher.v = 0.1\nstudent = { Q = 0.5, R = 0.2, w = 0.1 }\ntime.alpha_max = 20\noptimize.method = 'constant'",
    );
    let rate = |overrides: &[&str]| {
        let best = setup.load(overrides).optimize_in_memory(&Options::new()).unwrap();
        best.schedule("default").unwrap()[1].1[0]
    };
    assert!((rate(&[]) / 211.0 - 1.0).abs() < 0.01 && rate(&["optimize.eta_max=10"]) <= 10.0);
}

#[test]
fn mean_overlaps_are_those_of_matched_units() {
    let setup = network(
        "teacher.hidden = 2
        student = { Q = 0.5, init = 'random' }
        training.eta = 1.5
        time.alphas = [150]
        simulation = { N = 200, runs = 100, engine = 'reduced' }",
    );
    let overlaps = |overrides: &[&str]| {
        let outcome = setup.load(overrides).simulate(&Options::new()).unwrap();
        ["R_1_1", "R_1_2"].map(|name| rows_of(&outcome, name).last().unwrap().mean.unwrap())
    };
    let ([own, other], [mixed, as_mixed]) = (overlaps(&[]), overlaps(&["observe.align=false"]));
    assert!(own > 0.99 && other.abs() < 0.01 && (mixed - as_mixed).abs() < 0.5);
}
