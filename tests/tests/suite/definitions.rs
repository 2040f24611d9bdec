//! Defined names in every model, formulas in i and N, and the search over defined constants.

use orderpar::{ErrorKind, Experiment, Options, Verdict};
use orderpar_tests::{Setup, rows_of};

/// Asserts that two files give the same α and the same theory.
fn assert_same(model: &str, named: &str, written_out: &str) {
    let [named, written_out] = [named, written_out].map(|keys| {
        let outcome = Setup::new(&format!("model = '{model}'\n{keys}"))
            .load(&[])
            .theory(&Options::new())
            .unwrap();
        Vec::from_iter(rows_of(&outcome, "eps_g").flat_map(|row| [row.alpha, row.theory.unwrap()]))
    });
    let is_same = named.len() == written_out.len()
        && named.iter().zip(&written_out).all(|(a, b)| (a - b).abs() < 1e-8);
    assert!(is_same, "{named:?} is not {written_out:?}");
}

#[test]
fn a_name_means_what_it_is_defined_as() {
    assert_same(
        "perceptron",
        "define = { learning_rate = 'eta0/(10 + alpha)', eta0 = 5 }\ntraining.eta = 'learning_rate'\ntime.alphas = ['eta0']",
        "training.eta = '5/(10 + alpha)'\ntime.alphas = [5]",
    );
    assert_same(
        "two-layer",
        "define = { V = 0.3, K = 2, rates = [0.5, 1], start = [[0.2, 0], [0, 0.1]], g = 'tanh(x*rates_2)' }
        teacher = { T = [[1, 'V'], ['V', 1]], v = '1/i' }\nstudent = { hidden = 'K', R = 'start', Q = 'rates_i' }
        network.activation = 'g'\ntraining.eta = 'rates_i/(i + alpha)'\nsimulation.N = 100
        time = { alpha_max = 'sqrt(N)', alpha_first = '10/N', points = 'N/30', spacing = 'log' }",
        "teacher = { T = [[1, 0.3], [0.3, 1]], v = [1, 0.5] }\nstudent = { R = [0.2, 0.1], Q = [0.5, 1] }
        network.activation = 'tanh(x)'\ntraining.eta = ['0.5/(1 + alpha)', '1/(2 + alpha)']\ntime.alphas = [0, 0.1, 1, 10]",
    );
    assert_same(
        "custom",
        "define.c = 0.5\ntraining = { loss = 'softplus(-c*e*x_1*y_1)', eta = '2*c' }\ntime.alphas = [1]",
        "training.loss = 'ln(1 + exp(-0.5*exp(1)*x_1*y_1))'\ntime.alphas = [1]",
    );
}

#[test]
fn a_mistake_in_a_definition_is_named() {
    let doubling =
        String::from_iter((0..40).map(|n| format!("define.d{n} = 'd{0} + d{0}'\n", n + 1)));
    for (keys, words) in [
        ("define = { a = 'b', b = '2*a' }\ntraining.eta = 'a'", "defined through itself"),
        ("define.rate = 1\ntraining.eta = 'rtae'", "did you mean `rate`"),
        ("define.rate = 1", "`define.rate` has no effect"),
        ("define.c = [1, 2]\ntraining.eta = 'c_3'", "has no item `c_3`"),
        ("define.c = [1, 2]\ntraining.eta = '2*c'", "as in `c_1`"),
        ("define.c = 'alpha'\nstudent.Q = 'c'", "in `define.c`, unknown name `alpha`"),
        ("teacher = { hidden = 2, v = '1/(i - 2)' }", "at i = 2"),
        (&format!("{doubling}define.d40 = 'alpha'\ntraining.eta = 'd0'"), "once it is written out"),
        ("optimize.controls = { c = [0, 1] }", "give `define.c` a number"),
    ] {
        let error =
            Experiment::from_toml(&format!("model = 'two-layer'\ntime.alphas = [1]\n{keys}"))
                .unwrap_err();
        assert!(
            error.kind() == ErrorKind::BadInput && error.to_string().contains(words),
            "{error}"
        );
    }
}

/// The least ε_g by the search, which a run of the experiment that it writes must bear out. Each verdict is false with a
/// chance under 1%.
fn replayed(setup: &Setup, keys: &[&str]) -> f64 {
    let (options, folder) = (Options::new(), tempfile::tempdir().unwrap());
    let least =
        setup.load(keys).optimize(folder.path(), &options).unwrap().final_error("default").unwrap();
    let outcome =
        Experiment::load(folder.path().join("experiment.toml")).unwrap().check(&options).unwrap();
    let end = rows_of(&outcome, "eps_g").last().unwrap().theory.unwrap();
    assert!(
        outcome.verdict() == Verdict::Agree && (end / least - 1.0).abs() < 1e-6,
        "{least}\n{outcome}"
    );
    least
}

fn least(setup: &Setup, keys: &[&str]) -> f64 {
    setup.load(keys).optimize_in_memory(&Options::new()).unwrap().final_error("default").unwrap()
}

#[test]
fn the_rate_in_disguise_finds_the_best_rate() {
    let setup = Setup::new(
        "model = 'two-layer'\nteacher.noise_std = 0.3\nstudent.R = 0.2\ntime.alphas = [12]",
    );
    let disguise = ["define.c=1", "training.eta='2*c - 2'", "optimize.controls={ c = [1, 3.5] }"];
    for method in ["optimize.method=global", "optimize.method=constant"] {
        let ratio = least(&setup, &[&disguise[..], &[method]].concat()) / least(&setup, &[method]);
        assert!((ratio - 1.0).abs() < 1e-3, "{method}: {ratio}");
    }
    let error = setup
        .load(&[&disguise[..], &["student.Q=c"]].concat())
        .optimize_in_memory(&Options::new())
        .unwrap_err();
    assert!(
        error.kind() == ErrorKind::BadInput && error.to_string().contains("student.Q"),
        "{error}"
    );
}

#[test]
fn a_curriculum_and_a_share_of_replay_beat_the_best_constant() {
    let curriculum = Setup::new(
        "model = 'two-layer'\ndefine.spread = 1\nteacher.noise_std = 0.1\ntraining.eta = 1.5\ntime = { alpha_max = 8, points = 4 }
        data.spectrum = { variances = [1, 'spread'], teacher_shares = [1, 0] }\noptimize.controls = { spread = [0, 3] }",
    );
    for setup in [curriculum, Setup::new(orderpar::Preset::named("optimal-replay").unwrap().text())]
    {
        let (best, constant) =
            (replayed(&setup, &[]), least(&setup, &["optimize.method=constant"]));
        assert!(best < 0.97 * constant, "{best} against {constant}");
    }
}

#[test]
fn two_controls_of_a_typed_model_do_better_than_one() {
    let setup = Setup::new(
        "model = 'custom'\ndefine = { keep = 1, rate = 1 }\nstudent.R = 0.2\ntraining.loss = 'rate*r*(x_1 - y_1 - noise)^2/2'
        random = { noise.normal = 0.5, r = { values = [0, 1], shares = ['1 - keep', 'keep'] } }
        observe.error = '(x_1 - y_1)^2/2'\ntime.alphas = [4]",
    );
    let both = replayed(&setup, &["optimize.controls={ keep = [0, 1], rate = [0, 2] }"]);
    assert!(both < 0.8 * least(&setup, &["optimize.controls={ keep = [0, 1] }"]));
}
