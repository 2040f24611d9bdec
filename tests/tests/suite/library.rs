//! The `orderpar` crate as a program uses it, with nothing on disk. The Python tests go through it too.

use orderpar::ndarray::{Axis, array};
use orderpar::{ErrorKind, Experiment, Options, Outcome, Stored, Table, Verdict};

fn hebb() -> Experiment {
    let text = "model = 'perceptron'\ntime.alphas = [1, 4]\nsimulation.engine = 'reduced'";
    Experiment::from_toml(text).unwrap()
}

#[test]
fn overrides_set_and_take_out_keys_and_errors_name_them() {
    let rates = Table::new("rates", "alpha,eta\n0,2\n2,1");
    let changed = hebb().set_with(["training.eta={file='rates'}"], &[rates]).unwrap();
    let (text, tables) = changed.to_toml();
    let outcome =
        Experiment::from_toml_with(text, &tables).unwrap().theory(&Options::new()).unwrap();
    let eta = outcome.ensemble(None, None).unwrap().curve("eta", |row| row.theory).unwrap();
    assert_eq!(eta, array![2.0, 1.0]);
    assert_eq!(changed.set(["!training"]).unwrap().to_toml().0, hebb().to_toml().0);

    for (bad, key) in [
        ("training.eta=-1", "training.eta"),
        ("training.etta=1", "training.etta"),
        ("!training.etta", "training.etta"),
        ("!model", "model"),
        ("training.ridge=1", "training.ridge"),
        ("plot=[{y='Z'}]", "plot.y"),
    ] {
        let error = hebb().set([bad]).unwrap_err();
        assert_eq!((error.kind(), error.key()), (ErrorKind::BadInput, Some(key)), "{error}");
    }
}

/// The right curve is blamed at most once in a hundred seeds.
#[test]
fn each_case_is_judged_against_a_function() {
    let experiment =
        hebb().set(["case=[{name='right'}, {name='wrong'}, {name='few', simulation.runs=3}]"]);
    let eps_g = |case: &str, alpha: f64| {
        let factor = if case == "wrong" { 1.3 } else { 1.0 };
        factor * std::f64::consts::FRAC_PI_2.sqrt().atan2(alpha.sqrt()) / std::f64::consts::PI
    };
    let outcome = experiment.unwrap().with_theory(eps_g).unwrap().check(&Options::new()).unwrap();
    let found =
        Vec::from_iter(outcome.cases().map(|it| (it.verdict.unwrap(), it.advice.is_empty())));
    assert_eq!(
        found,
        [(Verdict::Agree, true), (Verdict::Disagree, true), (Verdict::Inconclusive, false)]
    );
}

#[test]
fn runs_are_the_same_in_memory_and_from_a_directory() {
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::new());
    let runs = |outcome: &Outcome| outcome.ensemble(None, None).unwrap().runs("rho", &options);
    let (kept, written) =
        (hebb().run_in_memory(&options).unwrap(), hebb().run(&folder, &options).unwrap());
    // An outcome holds no lock.
    hebb().run(&folder, &options).unwrap();
    let opened = Stored::open(&folder, [""; 0]).unwrap().outcome(&options).unwrap();
    assert!(opened.rows().eq(kept.rows()));
    let values = runs(&kept).unwrap();
    assert!(values == runs(&written).unwrap() && values == runs(&opened).unwrap());
    let mean = kept.ensemble(None, None).unwrap().curve("rho", |row| row.mean).unwrap();
    assert!((values.mean_axis(Axis(0)).unwrap() - mean).iter().all(|gap| gap.abs() < 1e-14));
    assert!(runs(&kept.without_runs()).is_err());
}

/// For Hebb's rule, R′ = √(2/π) and Q′ = 2 √(2/π) R + 1.
#[test]
fn the_drift_of_hebbs_rule_is_the_known_one() {
    let pull = std::f64::consts::FRAC_2_PI.sqrt();
    for (q, r) in [(0.0, 0.0), (2.0, 0.5), (1.0, -1.0)] {
        let mut state = hebb().start(None).unwrap();
        (state.q, state.r) = (array![[q]], array![[r]]);
        let drift = hebb().drift(None, &state, 0.0).unwrap();
        let gaps = [drift.r[[0, 0]] - pull, drift.q[[0, 0]] - (2.0 * pull * r + 1.0)];
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-8), "{drift:?}");
    }
}

#[test]
fn eigenvalues_and_schedules_are_numbers() {
    let text = "model = 'two-layer'\nnetwork.activation = 'linear'\ntraining.eta = 0.5\ntime.alpha_max = 2";
    let (experiment, options) = (Experiment::from_toml(text).unwrap(), Options::new());
    // R relaxes at the rate η, and P at 2η − η².
    let eigenvalues =
        experiment.analyze(&options).unwrap().values("default", "eigenvalues").unwrap();
    assert!((eigenvalues[0] + 0.5).abs() < 1e-6 && (eigenvalues[1] + 0.75).abs() < 1e-6);
    let best = experiment.optimize_in_memory(&options).unwrap();
    let [(_, starts), (name, rates)] = &best.schedule("default").unwrap()[..] else {
        panic!("{best:?}")
    };
    assert_eq!((*starts, name.as_str()), (&[0.0, 1.0][..], "eta"));
    assert!(rates.iter().all(|rate| (rate - 1.0).abs() < 1e-3), "{rates:?}");
}

#[test]
fn a_figure_explains_its_marks_and_is_never_empty() {
    let options = Options::new();
    let outcome = hebb().run_in_memory(&options).unwrap();
    let svg = |keys| outcome.figure(None, keys, &options).map(|figure| figure.to_svg());
    let plain = svg("y_label = '$\\rho^2$ <'").unwrap();
    for text in [
        "predicted spread",
        "residual: simulation − theory",
        "residual: the band that was judged",
        ">ρ<",
        "&lt;",
    ] {
        assert!(plain.contains(text), "{text}");
    }
    assert!(svg("x_range = [10, 20]").unwrap().contains("No value lies within"));
    assert_eq!(svg("x = 'training.eta'\ny = 'eta_c'").unwrap_err().key(), Some("plot.y"));
}

/// Times that span more than a decade, from runs alone.
#[test]
fn wide_times_of_escape_get_a_logarithmic_axis() {
    let overrides = ["student.Q=1", "sweep.training.eta=[0.04, 2]", "observe.escape.level=0.3"];
    let outcome =
        hebb().set(overrides).unwrap().set(["time.alpha_max=30"]).unwrap().check(&Options::new());
    let figure = outcome.unwrap().figure(Some("escape-times"), "", &Options::new()).unwrap();
    let figure: serde_json::Value = serde_json::from_str(&figure.to_json()).unwrap();
    assert_eq!(figure["x"]["log"], true);
}

#[test]
fn a_partial_merge_gives_the_runs_that_there_are() {
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::new());
    let experiment = hebb().set(["simulation={N=10, runs=100000}"]).unwrap();
    experiment.run_shard(&folder, "1/2".parse().unwrap(), &options).unwrap();
    let (_, partial) = orderpar::merge(&[&folder], None, true, &options).unwrap();
    let ensemble = partial.ensemble(None, None).unwrap();
    let (runs, row) = (ensemble.runs("Q", &options).unwrap(), ensemble.rows("Q").unwrap()[1]);
    assert!(runs.nrows() as u64 == row.runs && row.runs < 60_000);
    assert!((runs.column(1).mean().unwrap() / row.mean.unwrap() - 1.0).abs() < 1e-12);
}

#[test]
fn what_cannot_be_computed_is_refused_by_its_key() {
    for (preset, overrides, key) in [
        (
            "optimal-rule",
            &["simulation.N=[3, 1000]", "theory.fluctuations=diffusion"][..],
            "more inputs than vectors",
        ),
        (
            "optimal-rule",
            &["training.second_layer=slow", "training.weight_decay_w=1e6"],
            "weight_decay_w",
        ),
        (
            "two-noises",
            &["!case", "training.rule=custom", "training.modulation=-inf"],
            "training.modulation",
        ),
    ] {
        let error = Experiment::load_with(preset, overrides).unwrap_err();
        assert!(error.kind() == ErrorKind::BadInput && error.to_string().contains(key), "{error}");
    }
    let quiet =
        Experiment::load_with("optimal-rule", ["teacher.noise_std=1e-4", "optimize.controls=rule"])
            .unwrap();
    let error = quiet.optimize_in_memory(&Options::new()).unwrap_err();
    assert!(error.to_string().contains("larger `teacher.noise_std`"), "{error}");
}

#[test]
fn two_estimated_noises_are_judged_on_binary_inputs() {
    let overrides = ["data.inputs=binary", "simulation.runs=8", "time.alpha_max=2"];
    let outcome = Experiment::load_with("two-noises", overrides).unwrap().check(&Options::new());
    assert!(outcome.unwrap().is_judged());
}
