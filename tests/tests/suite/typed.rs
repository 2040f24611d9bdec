//! Models that are typed whole: against reference values, their runs and known results, and with mistakes in them.

use orderpar::{ErrorKind, Experiment, Options, Verdict};
use orderpar_tests::{Setup, assert_meets_references, first_case, references, rows_of};

const OJA: &str = "model = 'custom'
    random.c.normal = 1
    define = { omega = 1.5, h = 'x_1 + sqrt(omega)*c*R_1_1' }
    training = { eta = 0.5, loss = '-h^2/2', constraint = 'sphere' }
    observe.error = '1 - R_1_1^2'";

#[test]
fn some_references_are_met_and_agree_with_their_runs() {
    assert_references(4);
}

#[test]
#[ignore = "takes two minutes"]
fn every_reference_is_met_and_agrees_with_its_runs() {
    assert_references(1);
}

/// Of one reference in so many. Each verdict is false with a chance under 1%, and a curve that is a fifth too far
/// from its start is rejected.
fn assert_references(stride: usize) {
    for (name, text, _) in references("custom.json").into_iter().step_by(stride) {
        assert_meets_references("custom.json", |it| it == name);
        let (setup, keys) = (Setup::new(&text), ["theory.fluctuations=none", "simulation.runs=64"]);
        let outcome = setup.check(&keys);
        assert_eq!(outcome.verdict(), Verdict::Agree, "{name}\n{outcome}");
        let wrong = rows_of(&outcome, "eps_g")
            .map(|row| (row.alpha, row.theory.unwrap() + 0.2 * row.alpha));
        let claim = setup.claim("wrong.csv", wrong);
        assert_eq!(setup.check(&[keys[0], keys[1], &claim]).verdict(), Verdict::Disagree, "{name}");
    }
}

fn assert_same_curves(typed: &str, built_in: &str, shared: &str) {
    let solve = |keys| {
        Experiment::from_toml(&format!("{shared}\n{keys}"))
            .unwrap()
            .theory(&Options::new())
            .unwrap()
    };
    let (typed, built_in) = (solve(typed), solve(built_in));
    for name in ["eps_g", "R_1_1", "Q_1_1"] {
        assert_eq!(rows_of(&typed, name).count(), 3);
        for (own, other) in rows_of(&typed, name).zip(rows_of(&built_in, name)) {
            assert!(
                (own.theory.unwrap() / other.theory.unwrap() - 1.0).abs() < 1e-6,
                "{own:?} is not {other:?}"
            );
        }
    }
}

#[test]
fn a_typed_committee_has_the_built_in_curve() {
    assert_same_curves(
        "model = 'custom'\ntraining.loss = '(sum(n, M, erf(y_n/sqrt(2))) - sum(k, K, erf(x_k/sqrt(2))))^2/2'",
        "model = 'two-layer'",
        "student = { Q = 0.5, R = [[0.2, 0], [0.1, 0.3]] }\ntime.alphas = [0, 1, 3]",
    );
}

#[test]
fn clusters_thresholds_and_batches_under_a_spectrum_have_the_built_in_curve() {
    assert_same_curves(
        "model = 'custom'
        random.label = { values = [1, -1], shares = [1, '1 + alpha'] }
        scalars.theta = { start = 0.1, eta = 1 }
        training.loss = '(label - max(x_1 + theta + 0.8*label*R_1_1, 0))^2/2'",
        "model = 'two-layer'
        network.activation = 'relu'
        data.mixture = { means = [[0.8], [-0.8]], labels = [1, -1], shares = [1, '1 + alpha'] }
        student.theta = 0.1
        training.thresholds = 'slow'",
        // The two take the mean of a cluster for another term of order 1/N.
        "student.R = 0.2\ndata.spectrum.variances = [0.5, 1.5]\ntraining.batch = 'N/4'
        simulation.N = 100_000_000\ntime.alphas = [0, 1, 3]",
    );
}

/// Oja's rule settles at R² = (ω − η/2)/(ω (1 + η/2)), and leaves R = 0 at the rate η (ω − η/2) (Wang and Lu 2016).
#[test]
fn ojas_rule_has_its_fixed_points_and_a_best_rate() {
    let (setup, options) =
        (Setup::new(&format!("{OJA}\nstudent.R = 0.2\ntime.alpha_max = 6")), Options::new());
    let found: serde_json::Value =
        serde_json::from_str(&setup.load(&[]).fixed_points(&options).unwrap().to_json()).unwrap();
    let [saddle, end] = [0, 1].map(|index| &found[0]["fixed_points"][index]);
    let is_near =
        |found: &serde_json::Value, value: f64| (found.as_f64().unwrap() - value).abs() < 1e-6;
    assert!(
        is_near(&saddle["eps_g"], 1.0) && is_near(&saddle["eigenvalues"][0], 0.625),
        "{found:#}"
    );
    assert!(is_near(&end["eps_g"], 1.0 - 1.25 / 1.875) && end["unstable"] == 0, "{found:#}");

    let least = |method: &str| {
        let best = setup.load(&[method]).optimize_in_memory(&options).unwrap().to_json();
        serde_json::from_str::<serde_json::Value>(&best).unwrap()[0]["eps_g"].as_f64().unwrap()
    };
    let (constant, global) = (least("optimize.method=constant"), least("optimize.method=global"));
    let scanned = (1..20)
        .map(|step| setup.learning_curve(&[&format!("training.eta={}", 0.05 * f64::from(step))]));
    let scanned = scanned.map(|curve| curve.last().unwrap().1).fold(1.0, f64::min);
    assert!(
        global < 0.9 * constant && constant <= scanned && constant > 0.99 * scanned,
        "{global} {constant} {scanned}"
    );
}

/// The runs leave R = 0 with either sign, and are turned to one.
#[test]
fn a_random_start_takes_paths_and_its_escape_is_predicted() {
    let setup = Setup::new(&format!(
        "{OJA}\nstudent.init = 'random'\nobserve.escape.level = 0.6\nsimulation.N = 400\ntime = {{ alpha_max = 16, points = 8 }}"
    ));
    let outcome = setup.check(&[]);
    assert!(
        outcome.verdict() == Verdict::Agree && outcome.to_string().contains("the diffusion"),
        "{outcome}"
    );
    let escapes = first_case(&outcome)["escape"]["sizes"][0].take();
    let [measured, predicted] =
        [&escapes, &escapes["predicted"]].map(|it| it["median_of_all"]["value"].as_f64().unwrap());
    assert!((measured / predicted - 1.0).abs() < 0.1, "{escapes:#}");
    assert!(rows_of(&outcome, "R_1_1").last().unwrap().mean.unwrap() > 0.7);
}

#[test]
fn the_derivation_names_each_term() {
    let text = Setup::new(&format!("{OJA}\nscalars.s.update = 'h^2 - s'"))
        .load(&["define.omega=4"])
        .derivation();
    let lines = [
        "pushes",
        "  J_1 += 0.5/N * h * input",
        "mixing",
        "  J_1 += 0.5/N * 2*c*h * B_1",
        "scalars",
        "  s += 1/N * (h^2 - s)",
    ];
    assert_eq!(Vec::from_iter(text.unwrap().lines()), lines);
}

#[test]
fn names_may_be_plain_listed_numbered_or_recursive() {
    let value = |keys: &str| {
        let start =
            "model = 'custom'\nstudent.hidden = 3\ntraining.loss = 'x_1^2'\ntime.alphas = [0]";
        Setup::new(&format!("{start}\n{keys}")).last_theory("eps_g").0
    };
    for (keys, expected) in [
        (
            "define = { learning_rate = 2, noise_std = 3, std = 0.5 }\nobserve.error = 'learning_rate*noise_std + std'",
            6.5,
        ),
        ("define.a = [[1, 2], [3, 'K']]\nobserve.error = 'sum(i, 2, sum(k, i, a_i_k))'", 7.0),
        ("define = { f_0 = 1, f_n = 'n*f_(n-1)' }\nobserve.error = 'f_K + prod(k, 0, 5)'", 7.0),
        (
            "define = { f_n = 'if(n < 2, n, f_(n-1) + f_(n-2))', p = 2 }\nobserve.error = 'f_30 + hermite(p, x_2)^2'",
            832_042.0,
        ),
        (
            "random.u_k.uniform = [0, 'k']\nobserve.error = 'u_1*u_3 + diff(Q_2_1^2 + 3*Q_1_2, Q_1_2)'",
            3.75,
        ),
        ("random.r_k.values = [0, 1]\nobserve.error = 'sum(k, 40, r_k)/20'", 1.0),
    ] {
        assert!(
            (value(keys) / expected - 1.0).abs() < if keys.contains("40") { 0.02 } else { 1e-8 },
            "{keys}: {}",
            value(keys)
        );
    }
}

/// Each has the keys, the words of the message, and the text that it points at.
#[test]
fn a_mistake_is_pointed_at() {
    let update = |formula: &str| format!("observe.error = 'x_1'\ntraining.update = '{formula}'");
    let loss = |formula: &str, keys: &str| format!("training.loss = '{formula}'\n{keys}");
    for (keys, words, marked) in [
        (loss("x_1*omga", "define.omega = 1"), "did you mean `omega`", "omga"),
        (loss("x_1*xi", ""), "write `input`", "xi"),
        (loss("x_1 + x_k", ""), "sum(k, K, …)", "k"),
        (
            loss("sum(k, K, Q_k_(k+1))", "student.hidden = 2"),
            "`Q_2_3`, where that subscript runs from 1 to K = 2",
            "Q_k_(k+1)",
        ),
        (loss("x_1*a_3", "define.a = [1, 2]"), "has 2 entries", "a_3"),
        (loss("x_1", "data.tokens = 2"), "the form is `x_i_t`", "x_1"),
        (loss("2*a", "define = { a = 'x_1*b', b = 'exp(a)' }"), "a → b → a", "a"),
        (
            loss("R_1_c", "random.c.values = [1]\nrandom.c.shares = [0]"),
            "positive in their sum",
            "",
        ),
        (loss("R_1_c", "random.c.values = [1, 2]"), "select with a sum", "R_1_c"),
        (
            loss("c_n*x_1 + sum(n, M, c_n)", "random.c_n.normal = 1"),
            "no sum binds its index",
            "c_n",
        ),
        (loss("x_1*J_1", ""), "only `training.update` holds vectors", "J_1"),
        (loss("x_1 +* 2", ""), "expected a number", "*"),
        (loss("diff(x_1^2, 2*x_1)", ""), "a field, an overlap or a scalar", "diff(x_1^2, 2*x_1)"),
        (update("x_1*input*J_i"), "is multiplied by another", "J_i"),
        (update("tanh(input)"), "is inside a function", "input"),
        (update("x_1*B_1 - 1"), "is added to a number", "B_1"),
        (update("x_1*y_1"), "must be the step of J_i", ""),
        (loss("f_1", "define.f_k = 'x_1*f_(k+1)'"), "needs an end", ""),
        (
            loss("sum(a, 2000, sum(b, 2000, sum(c, 2000, x_1*a*b*c)))", ""),
            "past 2000000 operations",
            "",
        ),
        (loss("x_1", "define.unused = 1"), "a name that some formula uses", ""),
        (loss("x_1", "define.x_k = 1"), "a name that is taken", ""),
        (loss("x_1*w", "scalars.w.start = 1"), "either `eta`", ""),
        (loss("x_1*c", "random.c = { normal = 1, values = [1] }"), "one law", ""),
        (loss("x_1", "training.rule = 'momentum'"), "must be one of backprop, adam, sign", ""),
        (loss("x_1", "tasks.v = [[1]]"), "only for model = \"two-layer\"", ""),
        (loss("x_1", "teacher.drift = 0.1"), "`teacher.drift` has no effect", ""),
        (loss("x_1", "data.training_set = 2"), "always fresh", ""),
        ("training.update = 'input'".to_owned(), "`observe.error` is missing", ""),
    ] {
        let error = Experiment::from_toml(&format!("model = 'custom'\n{keys}")).unwrap_err();
        let text = error.to_string();
        assert!(error.kind() == ErrorKind::BadInput && text.contains(words), "{keys}\n{text}");
        let lines = Vec::from_iter(text.lines());
        let pointed = lines.array_windows().flat_map(|[line, marks]| {
            line.chars().zip(marks.chars()).filter(|it| it.1 == '^' && !marks.contains('='))
        });
        assert!(
            marked.is_empty() || String::from_iter(pointed.map(|it| it.0)) == marked,
            "{keys}\n{text}"
        );
    }
}

#[test]
fn a_formula_without_a_value_is_blamed_by_every_engine_and_by_the_theory() {
    let setup = Setup::new(
        "model = 'custom'\ntraining.loss = 'sqrt(4 + x_1*alpha)'\nobserve.error = 'Q_1_1'\ntime.alpha_max = 5\nsimulation = { N = 50, runs = 4 }",
    );
    let options = Options::new();
    let simulated = ["plain", "microscopic", "reduced"]
        .map(|it| setup.load(&[&format!("simulation.engine={it}")]).simulate(&options));
    for error in
        simulated.into_iter().chain([setup.load(&[]).theory(&options)]).map(Result::unwrap_err)
    {
        let text = error.to_string();
        assert!(
            error.kind() == ErrorKind::BadInput
                && text.contains("`training.loss`")
                && text.contains("x_1 = -"),
            "{text}"
        );
    }
}

#[test]
fn a_wide_model_is_read_and_simulated_and_its_file_is_written_back() {
    let wide = [
        "student={ Q = 0.3, R = { normal = 0.01 }, hidden = 32 }",
        "teacher.hidden=32",
        "define.a=1",
        "time.alphas=[0.1]",
    ];
    let spikes = ["define.h_k='x_k + sum(n, M, a*c_n*R_k_n)'", "simulation={ N = 100, runs = 2 }"];
    let experiment = Experiment::load_with("autoencoder", wide.into_iter().chain(spikes)).unwrap();
    let outcome = experiment.simulate(&Options::new()).unwrap();
    assert!(rows_of(&outcome, "eps_g").all(|row| row.mean.unwrap().is_finite()));
    let again = Experiment::from_toml(experiment.to_toml().0).unwrap();
    assert_eq!(again.derivation().unwrap(), experiment.derivation().unwrap());
}

/// The 36 comparisons allow 4.5 standard errors each, so they raise a false alarm once in 4000 seeds. The spread of
/// networks twice as large is rejected.
#[test]
fn paths_have_the_mean_and_the_spread_of_the_runs() {
    const PATHS: f64 = 1000.0;
    const RUNS: f64 = 8000.0;
    // Under Oja's own rule the spread of Q is of order 1/N, which no diffusion has, so half of its decay is plain here.
    let oja = "random.c.normal = 1\ndefine.h = 'x_1 + c*R_1_1'\ntraining.update = 'h*(input + c*B_1 - h*J_1/2) - J_1'";
    for keys in [
        format!("{oja}\ndata.spectrum.variances = [0.5, 1.5]"),
        format!("{oja}\ntraining.batch = 'N/4'"),
        "data.tokens = 2\ntraining.loss = '(x_1_1 + x_1_2/2 - y_1_1)^2/2 + Q_1_1^2/8'".to_owned(),
    ] {
        let outcome = Setup::new(&format!(
            "model = 'custom'\nstudent.R = 0.4\ntraining.eta = 0.4\nobserve.error = '1 - R_1_1^2/Q_1_1'
            time.alphas = [1, 3]\ntheory = {{ fluctuations = 'diffusion', paths = {PATHS} }}
            simulation = {{ N = 200, runs = {RUNS}, engine = 'reduced' }}\n{keys}"
        ))
        .check(&[]);
        let noise = 4.5 * (1.0 / PATHS + 1.0 / RUNS).sqrt();
        for row in ["eps_g", "R_1_1", "Q_1_1"].iter().flat_map(|name| rows_of(&outcome, name)) {
            let gap = row.theory.unwrap() + row.predicted_bias.unwrap() - row.mean.unwrap();
            let fits = |std: f64| (std / row.std.unwrap() - 1.0).abs() < noise / 2_f64.sqrt();
            let predicted = row.predicted_std.unwrap();
            assert!(gap.abs() < noise * row.std.unwrap(), "{keys}: {row:?}");
            assert!(fits(predicted) && !fits(predicted / 2_f64.sqrt()), "{keys}: {row:?}");
        }
    }
}

/// Independent signs agree half the time, and a sign always agrees with itself.
#[test]
fn tokens_that_a_formula_joins_only_later_are_not_taken_for_independent() {
    let curve = Setup::new(
        "model = 'custom'
        data.tokens = 2
        student = { Q = 1, R = 0.5 }
        training = { loss = 'x_1_1^2', eta = 0 }
        observe.error = 'x_1_1*if(alpha < 5, y_1_2, y_1_1) < 0'
        time.alphas = [1, 6]",
    )
    .learning_curve(&[]);
    assert!((curve[0].1 - 0.5).abs() < 1e-6 && (curve[1].1 - 1.0 / 3.0).abs() < 1e-6, "{curve:?}");
}

/// Q decays as exp(−2∫η), and the whole integral lies in one of 600 rows.
#[test]
fn a_short_pulse_in_a_long_schedule_is_not_stepped_over() {
    let rows = String::from_iter(
        (0..600).map(|row| format!("{row},{}\n", f64::from(row == 431) + 1e-12 * f64::from(row))),
    );
    let curve = Setup::new(
        "model = 'custom'
        student.Q = 1
        define.rate = { file = 'rate.csv' }
        training.update = '-rate*J_1'
        observe.error = 'Q_1_1'
        time.alphas = [600]",
    )
    .with("rate.csv", format!("alpha,rate\n{rows}"))
    .learning_curve(&[]);
    assert!((curve[0].1 / (-2.0_f64).exp() - 1.0).abs() < 1e-5, "{curve:?}");
}
