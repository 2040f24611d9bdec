//! Spectra, mixtures, tasks and drift, through the library.

use orderpar::{ErrorKind, Experiment, Options, Verdict};
use orderpar_tests::{Setup, advised_overrides, assert_meets_references, rows_of, summary};

#[test]
fn the_theory_meets_the_reference_values() {
    assert_meets_references("data.json", |_| true);
}

const COMMITTEE: &str = "
model = 'two-layer'
teacher = { T = [1, 2], noise_std = 0.2 }
student = { Q = 0.5, R = [[0.3, 0], [0.1, 0.2]] }
training = { second_layer = 'slow' }
time.alphas = [1, 2, 8]
simulation = { N = 400, runs = 100 }";

#[test]
fn one_white_block_and_one_task_change_nothing() {
    let setup = Setup::new(COMMITTEE);
    let white = setup.check(&[]);
    for same in [
        "data.spectrum.variances=[1]",
        "data.spectrum.variances=[1, 1, 1]",
        "data.spectrum.variance=1",
        "tasks.v=[[1, 1]]",
        "tasks.v=[[1, 1], [1, 1]]",
    ] {
        let outcome = setup.check(&[same]);
        for name in ["eps_g", "R_1_2", "Q_2_2", "w_1"] {
            for (own, white) in rows_of(&outcome, name).zip(rows_of(&white, name)) {
                assert!((own.theory.unwrap() - white.theory.unwrap()).abs() < 1e-8, "{same}");
                if let Some(std) = own.predicted_std {
                    assert!((std - white.predicted_std.unwrap()).abs() < 1e-3 * std, "{same}");
                }
            }
        }
    }
}

/// These are far outside the band, and `tests/experiments` shows that the right theories agree.
#[test]
fn the_theory_without_a_feature_is_rejected() {
    let setup = Setup::new(COMMITTEE);
    let claim = setup.claim("white.csv", setup.learning_curve(&[]));
    for feature in [
        &["data.spectrum.variances=[0.2, 1.8]"][..],
        &["data.spectrum.variance='1.9 - 1.8*i/N'", "data.spectrum.teacher_weight='i^2'"],
        &["data.mixture.means=[[1, 0], [0, 1]]", "data.mixture.labels=[1, -1]"],
        &["tasks.v=[[1, 1], [1, -1]]", "tasks.shares=[4, 1]"],
        &["teacher.drift=0.05"],
    ] {
        let verdict = setup.check(&[feature, &[&claim]].concat()).verdict();
        assert_eq!(verdict, Verdict::Disagree, "{feature:?}");
    }
}

#[test]
fn a_file_of_eigenvalues_gives_the_curve_of_its_formula() {
    let setup = Setup::new(COMMITTEE);
    let rows = (1..=400).map(|i| format!("{};{i}\n", 20.0 / f64::from(i + 10)));
    let table = format!("Variance;teacher_weight\n{}", rows.collect::<String>());
    std::fs::write(setup.path("modes.csv"), table).unwrap();
    let formulas = ["data.spectrum.variance='20/(i + 10)'", "data.spectrum.teacher_weight='i'"];
    let file = "data.spectrum.file=modes.csv";
    assert_eq!(setup.learning_curve(&[file]), setup.learning_curve(&formulas));
    let error = Experiment::load_with(setup.path("experiment.toml"), [file, "simulation.N=500"]);
    assert!(error.unwrap_err().to_string().contains("set `simulation.N = 400`"));
}

#[test]
fn a_spectrum_may_have_round_off_but_no_column_that_is_not_read() {
    let setup = Setup::new(
        "model = 'two-layer'\ndata.spectrum.file = 'modes.csv'\ntime.alphas = [1]\nsimulation.N = 5",
    );
    let curve = |table: &str| {
        std::fs::write(setup.path("modes.csv"), table).unwrap();
        Experiment::load(setup.path("experiment.toml")).map(|_| setup.learning_curve(&[]))
    };
    assert_eq!(curve("-1e-15\n1\n2\n3\n4").unwrap(), curve("0\n1\n2\n3\n4").unwrap());
    assert!(curve("-1e-3\n1\n2\n3\n4").is_err());
    let typo = curve("variance,teacher_weights\n1,1\n2,1\n3,1\n4,1\n5,2").unwrap_err();
    assert!(typo.to_string().contains("teacher_weights"), "{typo}");
}

const STEEP: &str = "
model = 'two-layer'
teacher.noise_std = 0.1
student = { Q = 0.3, R = 0.1 }
data.spectrum = { variance = 'i^(-1.5)', teacher_weight = '1/i' }
time.alphas = [0.05, 0.2, 1]
simulation = { N = 100, runs = 4000 }";

/// Nine means at five standard errors: a false alarm has probability 5e-6.
#[test]
fn a_linear_student_has_an_exact_mean_where_the_ode_fails() {
    let setup = Setup::new(STEEP);
    let outcome = setup.check(&["network.activation=linear", "training.eta=0.3*N"]);
    for name in ["eps_g", "R_1_1", "Q_1_1"] {
        for row in rows_of(&outcome, name).filter(|row| row.alpha > 0.0) {
            let gap = row.mean.unwrap() - row.theory.unwrap();
            assert!(gap.abs() < 5.0 * row.sem.unwrap(), "{row:?}");
        }
    }
    // A typed unit that is not known to be linear takes the ODE.
    let ode = setup.learning_curve(&["network.activation='x + 1e-9*x^2'", "training.eta=0.3*N"]);
    let gaps = rows_of(&outcome, "eps_g").skip(1).zip(&ode[1..]);
    assert!(
        gaps.into_iter()
            .any(|(row, ode)| { (row.mean.unwrap() - ode.1).abs() > 5.0 * row.sem.unwrap() })
    );
}

/// A larger N leaves the spread of a summable spectrum as it is.
#[test]
fn advice_for_a_steep_spectrum_asks_for_runs_and_works() {
    let setup = Setup::new(STEEP);
    let linear = ["network.activation=linear", "training.eta=0.2*N", "simulation.runs=60"];
    let first = setup.check(&linear);
    assert_eq!(first.verdict(), Verdict::Inconclusive);
    assert_eq!(summary(&first)["advice"]["N"], 100);
    let advised = advised_overrides(&first);
    let keys = Vec::from_iter(linear.into_iter().chain(advised.iter().map(String::as_str)));
    assert_eq!(setup.check(&keys).verdict(), Verdict::Agree);
}

#[test]
fn a_steep_spectrum_is_named_and_the_simulation_is_not_blamed() {
    let outcome = Setup::new(STEEP).check(&["training.eta=1.2*N", "check.tolerance=0.01"]);
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert!(outcome.to_string().contains("a larger N will not help"), "{outcome}");
}

#[test]
fn bad_structure_is_refused_with_its_key_and_a_remedy() {
    for (keys, key, remedy) in [
        ("tasks = { v = [[1], [2]], shares = [1, -1] }", "tasks.shares", "zero or positive"),
        ("tasks = { v = [[1], [2]], shares = [0, 0] }", "tasks.shares", "one share positive"),
        (
            "tasks = { v = [[1], [2]], shares = ['alpha < 1', 'alpha > 1.5'] }",
            "tasks.shares",
            "one share positive",
        ),
        ("tasks = { v = [[1], [2]], shares = [1] }", "tasks.shares", "an entry for each task"),
        ("tasks.v = [[1, 0], [2]]", "tasks.v", "write it like"),
        ("data.mixture.means = [[1], [2]]", "data.mixture.labels", "add one for each cluster"),
        (
            "data.mixture = { means = [[1], [2]], labels = [1] }",
            "data.mixture.labels",
            "an entry for each cluster",
        ),
        ("data.spectrum.variances = [1, -1]", "data.spectrum.variances", "zero or positive"),
        ("data.spectrum.variance = '1 - i/500'", "data.spectrum.variance", "at i = 501"),
        (
            "data.spectrum = { variances = [1, 2], shares = [0, 0] }",
            "data.spectrum.shares",
            "one share positive",
        ),
        (
            "data.spectrum = { variances = [1, 2], shares = [1, 1e-3] }",
            "data.spectrum.shares",
            "simulation.N",
        ),
        ("data.spectrum = { variances = [1], variance = 1 }", "data.spectrum.variance", "remove"),
        ("data.spectrum.variance = '1/i'\nteacher.drift = 1", "teacher.drift", "blocks"),
        (
            "data.spectrum.variance = '1/i'\nsimulation.engine = 'reduced'",
            "spectrum",
            "microscopic",
        ),
        ("tasks.v = [[1]]\nteacher.target = 'y_1'", "teacher.target", "remove one of the two"),
    ] {
        let text = format!("model = 'two-layer'\ntime.alpha_max = 2\n{keys}");
        let error = Experiment::from_toml(&text).and_then(|it| it.simulate(&Options::new()));
        let error = error.unwrap_err();
        let said = error.to_string();
        assert!(error.kind() == ErrorKind::BadInput, "{said}");
        assert!(said.contains(key) && said.contains(remedy), "{keys}: {said}");
    }
}
