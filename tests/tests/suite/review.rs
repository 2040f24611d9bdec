//! The replica closure, the best rule and the trapping times of Saad's review.
//!
//! The runs are seeded, and `agree` has a false-alarm rate below 1%.

use orderpar::{Experiment, Options, Verdict};
use orderpar_tests::{Setup, in_repository, rows_of};
use serde_json::Value;

/// The entries that belong to `verb`, each saved as a file.
fn references(verb: Option<&str>) -> Vec<(Value, Setup)> {
    let text = std::fs::read_to_string(in_repository("tests/reference/review.json")).unwrap();
    let entries = serde_json::from_str::<Vec<Value>>(&text).unwrap().into_iter();
    let saved = |entry: Value| {
        let setup = Setup::new(&toml::to_string(&entry["experiment"]).unwrap());
        (entry, setup)
    };
    entries.filter(|entry| entry["verb"].as_str() == verb).map(saved).collect()
}

fn assert_near(value: f64, expected: f64, relative: f64, what: impl std::fmt::Display) {
    assert!((value / expected - 1.0).abs() <= relative, "{what}: {value} is not {expected}");
}

#[test]
fn the_closure_meets_its_references() {
    let entries = references(None);
    assert_eq!(entries.len(), 5);
    for (entry, setup) in entries {
        let outcome = setup.load(&[]).theory(&Options::new()).unwrap();
        assert!(outcome.warnings().concat().contains("approximate"));
        for (observable, expected) in entry["expect"].as_object().unwrap() {
            let values = Vec::from_iter(rows_of(&outcome, observable).filter_map(|it| it.theory));
            assert_eq!(values.len(), expected.as_array().unwrap().len());
            for (value, expected) in values.into_iter().zip(expected.as_array().unwrap()) {
                let tolerance = entry["relative"].as_f64().unwrap();
                assert_near(value, expected.as_f64().unwrap(), tolerance, &entry["name"]);
            }
        }
    }
}

#[test]
fn the_closure_has_the_exact_overlaps_of_hebb() {
    let setup = Setup::new(
        "model = 'perceptron'
        teacher.flip_probability = 0.15
        student = { Q = 0.7, R = 0.2 }
        training = { rule = 'hebb', eta = 0.8, weight_decay = 0.1 }
        data.training_set = 1.5
        time.alphas = [0.5, 5, 50]",
    );
    let [exact, closed] = ["theory.closure=mean-field", "theory.closure=replica"]
        .map(|closure| setup.load(&[closure]).theory(&Options::new()).unwrap());
    for observable in ["R", "Q"] {
        assert_eq!(rows_of(&closed, observable).count(), 3);
        for (exact, closed) in rows_of(&exact, observable).zip(rows_of(&closed, observable)) {
            assert_near(closed.theory.unwrap(), exact.theory.unwrap(), 1e-6, observable);
        }
    }
}

#[test]
fn the_closure_tends_to_fresh_examples() {
    let setup = Setup::new(
        "model = 'two-layer'
        student = { Q = [0.4, 0.6], R = [0.2, 0.1] }
        time.alphas = [3, 10]",
    );
    let gap = |set: &str| {
        let curves = setup.learning_curve(&[]).into_iter();
        let pairs = curves.zip(setup.learning_curve(&[set, "theory.closure=replica"]));
        pairs.map(|(fresh, closed)| (closed.1 / fresh.1 - 1.0).abs()).fold(0.0, f64::max)
    };
    let [small, large] = ["data.training_set=10", "data.training_set=1e4"].map(gap);
    assert!(small > 0.05 && large < 0.01, "{small} {large}");
}

#[test]
fn the_best_rule_of_one_unit_meets_its_reference_and_replays() {
    assert_best_rules(0..1);
}

#[test]
#[ignore = "takes a minute"]
fn the_best_rules_of_two_units_meet_their_references() {
    assert_best_rules(1..3);
}

fn assert_best_rules(chosen: std::ops::Range<usize>) {
    let entries = references(Some("optimize"));
    assert_eq!(entries.len(), 3);
    // The replay of two units at N = 1000 takes minutes, so the first alone is run.
    for (index, (entry, setup)) in
        entries.into_iter().enumerate().filter(|it| chosen.contains(&it.0))
    {
        let best = setup.load(&[]).optimize(setup.path("best"), &Options::new()).unwrap();
        let (eps_g, bound) = (best.final_error("default"), best.lower_bound("default"));
        let expected = entry["expect"]["eps_g"][0].as_f64().unwrap();
        assert_near(eps_g.unwrap(), expected, entry["relative"].as_f64().unwrap(), &entry["name"]);
        assert_near(bound.unwrap(), [0.007771, 0.0006878, 0.001067][index], 1e-3, "the bound");
        if index == 0 {
            let verdict = |overrides: &[&str]| {
                let replay = Experiment::load_with(setup.path("best/experiment.toml"), overrides);
                replay.unwrap().check(&Options::new()).unwrap().verdict()
            };
            assert_eq!(verdict(&[]), Verdict::Agree);
            let claim =
                setup.claim("best/wrong.csv", [(9.0, 1.3 * expected), (10.0, 1.3 * expected)]);
            assert_eq!(
                verdict(&[&claim.replace("best/", ""), "check.alpha_min=9.5"]),
                Verdict::Disagree
            );
        }
    }
}

#[test]
fn trapping_times_meet_their_references() {
    let times = [
        ("backprop", [(2, 118.0), (8, 2349.0), (512, 2.27e7)]),
        ("natural-gradient", [(2, 41.6), (8, 677.0), (512, 7.62e6)]),
    ];
    for (rule, times) in times {
        for (units, expected) in times {
            let text = format!(
                "model = 'two-layer'\nteacher.hidden = {units}\ntraining.rule = '{rule}'\nsimulation.runs = 0"
            );
            let analysis = Experiment::from_toml(&text).unwrap().analyze(&Options::new()).unwrap();
            assert_near(analysis.value("default", "trapping_time").unwrap(), expected, 0.02, rule);
        }
    }
}

#[test]
fn schedules_are_found_for_other_rules_losses_and_data() {
    let settings: [&[&str]; 3] = [
        &["training.rule=natural-gradient", "training.ridge=0.01", "optimize.eta_max=1"],
        &[
            "training.loss=correlation",
            "training.constraint=sphere",
            "student.Q=1",
            "observe.error=square",
        ],
        &["data.spectrum.variances=[0.5,1.5]", "training.batch=4"],
    ];
    let setup = Setup::new(
        "model = 'two-layer'
        teacher.noise_std = 0.4
        student = { Q = 0.5, R = 0.2 }
        optimize = { cells = 4, eta_max = 2 }
        time.alphas = [8]",
    );
    for (index, overrides) in settings.into_iter().enumerate() {
        let best = |method: &str| {
            let directory = setup.path(&format!("{index}-{method}"));
            let method = format!("optimize.method={method}");
            let experiment = setup.load(&[overrides, &[&method]].concat());
            experiment.optimize(directory, &Options::new()).unwrap().final_error("default").unwrap()
        };
        let (constant, global) = (best("constant"), best("global"));
        assert!(global < 0.9 * constant, "{overrides:?}: {global} against {constant}");
    }
}

/// Without noise the rule gives R′ = L − R, so a gain above one leads a perfect student away.
#[test]
fn a_given_gain_moves_a_perfect_student() {
    let setup = Setup::new(
        "model = 'two-layer'
        student = { Q = 1, R = 1 }
        training = { rule = 'optimal', L = 2 }
        time.alphas = [1]",
    );
    assert_near(setup.last_theory("R_1_1").0, 2.0 - (-1.0_f64).exp(), 1e-6, "R");
}
