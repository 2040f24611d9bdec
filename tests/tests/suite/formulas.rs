//! Typed units, targets and losses, batches, and N in formulas, through the library.

use orderpar::{ErrorKind, Experiment, Layout, Options, Verdict};
use orderpar_tests::{Setup, assert_meets_references, rows_of};

fn is_costly(name: &str) -> bool {
    ["seven fields", "five fields", "staircase"].iter().any(|words| name.contains(words))
}

#[test]
fn the_theory_meets_the_reference_values() {
    assert_meets_references("general.json", |name| !is_costly(name));
}

#[test]
#[ignore = "takes half a minute"]
fn the_theory_meets_the_costly_ones_too() {
    assert_meets_references("general.json", is_costly);
}

/// Five fields under a typed loss go to the lattice, and the named one has a closed form.
#[test]
fn a_lattice_is_within_its_stated_error() {
    let start = "model = 'two-layer'\nteacher.hidden = 2\ntime.alphas = [0.5]
        student = { Q = [0.3, 0.4, 0.5], R = [[0.2, 0], [0, 0.1], [0, 0]] }";
    let [(exact, _), (found, stated)] = ["square", "(output - label)^2/2"]
        .map(|loss| Setup::new(&format!("{start}\ntraining.loss = '{loss}'")).last_theory("R_1_1"));
    assert!(
        (found - exact).abs() <= stated && stated < 0.01 * exact,
        "{found} ± {stated}, not {exact}"
    );
}

const COMMITTEE: &str = "
model = 'two-layer'
teacher = { T = [1, 2], noise_std = 0.2 }
student = { Q = 0.5, R = [[0.3, 0], [0.1, 0.2]] }
training = { eta = 0.6, second_layer = 'slow' }
time.alphas = [2, 4, 8]
simulation = { N = 400, runs = 100 }";

#[test]
fn a_formula_gives_the_curve_of_the_unit_that_it_spells() {
    let setup = Setup::new(COMMITTEE);
    // Kinks along four fields would take a lattice, and many seconds.
    let (pair, lone) = ("student.hidden=2", "student={hidden=1, Q=0.5, R=0.2}");
    for (name, formula, student) in
        [("erf", "erf(x/sqrt(2))", pair), ("relu", "(x + abs(x))/2", lone), ("linear", "x", pair)]
    {
        let [known, typed] = [name, formula].map(|unit| {
            let experiment = setup.load(&[student, &format!("network.activation='{unit}'")]);
            experiment.theory(&Options::new()).unwrap()
        });
        for (known, typed) in known.rows().zip(typed.rows()) {
            let (gap, stated) =
                (typed.theory.unwrap() - known.theory.unwrap(), typed.theory_error.unwrap_or(0.0));
            assert!(gap.abs() < 1e-6 + stated && stated < 0.02, "{typed:?} against {known:?}");
        }
    }
}

/// A right theory is rejected with chance under 1%, and these are far outside the band.
#[test]
fn the_theory_without_a_feature_is_rejected() {
    let setup =
        Setup::new(&COMMITTEE.replace("eta = 0.6", "eta = 1.2").replace("[2, 4, 8]", "[1, 2, 8]"));
    let claim = setup.claim("plain.csv", setup.learning_curve(&[]));
    for feature in [
        "training.batch=N/2",
        "training.constraint=sphere",
        "training.rule=momentum",
        "training.feedback=[1, 0.3]",
        "teacher.flip_probability=0.1",
        "teacher.activation=sin(x)",
    ] {
        assert_eq!(setup.check(&[feature, &claim]).verdict(), Verdict::Disagree, "{feature}");
    }
}

#[test]
#[ignore = "takes half a minute"]
fn a_lattice_does_not_decide_how_a_plateau_is_left() {
    // The typed loss sends five fields to the lattice, and the named one has a closed form.
    let setup = Setup::new(
        "model = 'two-layer'
        teacher.hidden = 2
        student = { hidden = 3, Q = [0.3, 0.4, 0.5], R = [[1e-9, 0], [0, 1e-9], [0, 0]] }
        training.eta = 1.2
        time = { alpha_max = 150, points = 30 }",
    );
    let exact = setup.learning_curve(&[]);
    let typed =
        setup.load(&["training.loss='(output - label)^2/2'"]).theory(&Options::new()).unwrap();
    let reached: Vec<_> = rows_of(&typed, "eps_g").map_while(|row| row.theory).collect();
    assert!((5..exact.len()).contains(&reached.len()), "{reached:?}");
    assert!(typed.warnings().concat().contains("a larger seed"));
    for (found, (alpha, expected)) in reached.iter().zip(exact) {
        assert!((found / expected - 1.0).abs() < 0.02, "{found} is not {expected} at {alpha}");
    }
}

#[test]
fn the_theory_is_solved_at_each_n_only_where_it_depends_on_n() {
    for model in ["perceptron", "two-layer"] {
        let setup = Setup::new(&format!(
            "model = '{model}'\nstudent = {{ Q = 1, R = '1/sqrt(N)' }}\ntraining.eta = '10/sqrt(N)'\n\
             time = {{ alpha_max = 'N/50', points = 2 }}\nobserve.derived.examples = 'alpha*N'\n\
             simulation = {{ N = [100, 400], runs = 300, engine = 'reduced' }}"
        ));
        let outcome = setup.load(&[]).theory(&Options::new()).unwrap();
        let ends = |name| {
            Vec::from_iter(
                rows_of(&outcome, name).skip(2).step_by(3).map(|it| (it.size, it.theory)),
            )
        };
        assert_eq!(ends("examples"), [(Some(100), Some(200.0)), (Some(400), Some(3200.0))]);
        let fixed = [
            "student.R=0.1",
            "training.eta=1",
            "time.alpha_max=2",
            "observe.derived.examples='alpha'",
        ];
        let fixed = setup.load(&fixed).theory(&Options::new()).unwrap();
        assert!(fixed.rows().all(|row| row.size.is_none()));
        assert_eq!(rows_of(&fixed, "eps_g").last().unwrap().theory, ends("eps_g")[0].1);

        let table = std::fs::File::create(setup.path("theory.csv")).unwrap();
        outcome.write_csv(table, Layout::Tidy).unwrap();
        assert_eq!(setup.check(&["theory.file=theory.csv"]).verdict(), Verdict::Agree);
    }
}

/// The error on test examples needs no Gaussian formula, so it also holds for other inputs.
#[test]
fn test_examples_measure_eps_g_on_every_engine_that_has_vectors() {
    let perceptron = "model = 'perceptron'\nteacher = { drift = 0.1, flip_probability = 0.2 }\n\
                      time.alphas = [1, 3]\nsimulation = { N = 400, runs = 100 }";
    for text in [COMMITTEE, perceptron] {
        let tested =
            ["observe.test_examples=2000", "check.observables=eps_test", "data.inputs=binary"];
        assert_eq!(Setup::new(text).check(&tested).verdict(), Verdict::Agree);
        let small = [
            "simulation.engine=plain",
            "simulation.N=10",
            "observe.derived.gap='eps_test - eps_g'",
        ];
        let outcome = Setup::new(text).check(&[&small[..], &tested[..1]].concat());
        // Five points at five standard errors: a false alarm has probability 3e-6.
        for row in rows_of(&outcome, "gap") {
            assert!(
                row.mean.unwrap().abs() < 5.0 * row.sem.unwrap() && row.sem < Some(2e-3),
                "{row:?}"
            );
        }
    }
}

#[test]
fn a_value_that_is_not_finite_stops_with_its_argument() {
    for (setting, expected) in [
        ("student.activation='sqrt(x)'", "`student.activation`"),
        ("teacher.activation='ln(1 + x)'", "its value is NaN at x = -"),
        ("teacher.target='y_1*sqrt(y_2)'", ", y_2 = -"),
        ("training.loss='ln(output - label)'", " at output = "),
        ("observe.error='sqrt(output*label)'", "`observe.error`"),
    ] {
        let (setup, options) = (Setup::new(COMMITTEE), Options::new());
        let on = |engine| setup.load(&[setting, &format!("simulation.engine={engine}")]);
        let runs = ["microscopic", "reduced", "plain"].map(|engine| on(engine).simulate(&options));
        for outcome in runs.into_iter().chain([on("plain").theory(&options)]) {
            let error = outcome.unwrap_err();
            assert!(
                error.kind() == ErrorKind::BadInput && error.to_string().contains(expected),
                "{error}"
            );
        }
    }
    let setup = Setup::new(COMMITTEE);
    let diverging = setup
        .load(&["network.activation='exp(x)'", "training.eta=50", "simulation.N=20"])
        .simulate(&Options::new());
    assert_eq!(diverging.unwrap().rows().last().unwrap().diverged, 100);
}

#[test]
fn what_cannot_go_together_is_refused_with_its_key() {
    for (keys, expected) in [
        ("network.activation = 'gleu'", "did you mean \"gelu\""),
        ("network.activation = '2'", "a formula that uses x"),
        ("network.activation = 'hermite(x, 2)'", "a whole number from 0 to 24"),
        ("teacher = { target = 'y_3', hidden = 2 }", "uses y_3"),
        ("teacher = { target = 'y_1', v = 2 }", "`teacher.v` has no effect"),
        (
            "training.loss = 'class'",
            "must be one of square, logistic, hinge, correlation, or a formula",
        ),
        (
            "training = { constraint = 'sphere', weight_decay = 0.1 }",
            "`training.weight_decay` cannot go",
        ),
        ("training.constraint = 'sphere'\nstudent.Q = 0", "`student.Q` must be above zero"),
        ("training.batch = 0", "`training.batch` must be"),
        ("training.batch = 'N/500'\nsimulation.N = [100, 1000]", "but is 0.2 for N = 100"),
        ("training.batch = '10*N'", "raise `time.alpha_max`"),
        ("training = { batch = 'N', rule = 'momentum', momentum = 2 }", "lower it to N/b = 1"),
        ("training = { batch = 2, rule = 'natural-gradient' }", "`training.batch = 1`"),
        ("training.batch = 2\nnetwork.architecture = 'tree'", "fully connected"),
        ("training.feedback = [1, 2]", "`training.feedback` has 2 entries"),
        ("observe.test_examples = 9\nsimulation.engine = 'reduced'", "`observe.test_examples`"),
    ] {
        let error =
            Experiment::from_toml(&format!("model = 'two-layer'\ntime.alpha_max = 2\n{keys}"))
                .unwrap_err();
        assert!(error.to_string().contains(expected), "{keys}: {error}");
    }
}

#[test]
fn a_student_that_cannot_learn_gets_a_warning() {
    for (keys, expected) in [
        ("student = { activation = 'sign(x)', R = 0.1 }", "zero almost everywhere"),
        (
            "network.activation = 'x^2'\ntraining.eta = 0.01",
            "do not show the sign of teacher unit 1",
        ),
    ] {
        let setup = Setup::new(&format!("model = 'two-layer'\ntime.alphas = [1]\n{keys}"));
        let warnings = setup.load(&[]).theory(&Options::new()).unwrap().warnings().concat();
        assert!(warnings.contains(expected), "{warnings}");
    }
}

#[test]
fn a_users_name_wins_over_a_built_in_one() {
    for name in ["eps_test", "eps_g", "Q_1_1"] {
        let own = format!("observe.derived.{name}='2*alpha'");
        let overrides = ["observe.test_examples=10", &own, "simulation={N=20, runs=2}"];
        let outcome =
            Setup::new(COMMITTEE).load(&overrides).run_in_memory(&Options::new()).unwrap();
        assert_eq!(rows_of(&outcome, name).last().unwrap().theory, Some(16.0));
        assert!(rows_of(&outcome, &format!("built_in_{name}")).last().unwrap().mean < Some(9.0));
    }
}

#[test]
fn a_key_at_the_top_reaches_every_case_that_can_take_it() {
    let top = "teacher = { flip_probability = 0.3, drift = 0.2 }\ntime.alphas = [10]\n";
    let [alone, beside] =
        ["model = 'two-layer'", "case = [{ model = 'perceptron' }, { model = 'two-layer' }]"]
            .map(|cases| Setup::new(&format!("{top}{cases}")).last_theory("eps_g").0);
    assert!(alone == beside && (alone - 0.145).abs() < 1e-3, "{alone} {beside}");
}
