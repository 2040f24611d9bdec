//! Adam, averaged weights, latent sources, wide networks and both noises: against reference values and their runs.

use orderpar::{Options, Verdict};
use orderpar_tests::{Setup, assert_ends, assert_meets_references, references, rows_of};

const COMMITTEE: &str = "model = 'two-layer'
    teacher = { hidden = 2, noise_std = 0.2 }
    student = { Q = 0.5, R = 0.2 }
    training = { rule = 'adam', eta = 0.3 }
    time = { alpha_max = 8, points = 4 }
    simulation = { N = 400, budget = 0 }";

#[test]
fn a_third_of_the_references_is_met() {
    for (name, ..) in references("inputs.json").into_iter().step_by(3) {
        assert_meets_references("inputs.json", |it| it == name);
    }
}

#[test]
#[ignore = "takes a minute"]
fn every_reference_is_met() {
    assert_meets_references("inputs.json", |_| true);
}

/// Holds the `runs` of each of these `engines` to the simulations of the references. Of some 3000 means, one lies beyond
/// 5.5 standard errors about once in 300 times. A rate that is a third higher is rejected.
fn assert_engines_match_references(engines: &[&str], runs: u64) {
    for (name, text, entry) in references("inputs.json") {
        let (setup, simulated) = (Setup::new(&text), &entry["simulated"]);
        let farthest = |keys: &[&str]| {
            let (size, runs) =
                (format!("simulation.N={}", simulated["N"]), format!("simulation.runs={runs}"));
            let outcome =
                setup.load(&[keys, &[&size, &runs]].concat()).simulate(&Options::new()).unwrap();
            let mut farthest = 0.0_f64;
            for (observable, means) in simulated["mean"].as_object().unwrap() {
                for (point, row) in rows_of(&outcome, observable).enumerate() {
                    let [mean, sem] = [&means[point], &simulated["sem"][observable][point]]
                        .map(|it| it.as_f64().unwrap());
                    // The means are given to six digits.
                    let error = row.sem.unwrap().hypot(sem) + 1e-5 * mean.abs() + 1e-7;
                    farthest = farthest.max((row.mean.unwrap() - mean).abs() / error);
                }
            }
            farthest
        };
        for engine in engines
            .iter()
            .filter(|&&engine| entry["engines"].as_array().unwrap().contains(&engine.into()))
        {
            let distance = farthest(&[&format!("simulation.engine={engine}")]);
            assert!(
                distance < 5.5,
                "{name} is {distance} standard errors off on the {engine} engine"
            );
        }
        if let Some(eta) = entry["experiment"]["training"]["eta"].as_f64() {
            assert!(farthest(&[&format!("training.eta={}", eta * 4.0 / 3.0)]) > 5.5, "{name}");
        }
    }
}

#[test]
fn the_fast_engines_match_the_simulations_of_the_references() {
    assert_engines_match_references(&["microscopic", "reduced"], 32);
}

#[test]
#[ignore = "takes minutes"]
fn every_engine_matches_the_simulations_of_the_references() {
    assert_engines_match_references(&["plain", "microscopic", "reduced"], 96);
}

/// The equations of a fixed β₂ end 15% above these runs. Each verdict is false with a chance under 1%.
#[test]
fn the_usual_betas_are_taken_for_slow_and_agree() {
    let setup = Setup::new(COMMITTEE);
    assert_ends(&setup.check(&["training.betas=[0.9, 0.999]"]), Verdict::Agree, "\"1 - 0.4/N\"");
    let fixed = setup.learning_curve(&["training.betas=[0.9, 0.9]"]);
    assert_ne!(
        setup.check(&["training.betas=[0.9, 0.999]", &setup.claim("fixed.csv", fixed)]).verdict(),
        Verdict::Agree
    );
}

#[test]
fn a_slow_mean_over_a_fixed_square_agrees_under_a_window_that_opens_and_closes() {
    let keys = [
        "training.betas=['1 - 5/N', 0.8]",
        "observe.average='if(abs(alpha - 3) < 2, 1, 0)'",
        "check.observables=['eps_g', 'eps_avg']",
        "check.tolerance=0.1",
    ];
    let outcome = Setup::new(COMMITTEE).check(&keys);
    assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
    let [own, averaged] = ["eps_g", "eps_avg"]
        .map(|name| Vec::from_iter(rows_of(&outcome, name).map(|row| row.theory.unwrap())));
    assert!(
        averaged[1] > 1.2 * own[1] && (averaged[4] / own[4] - 1.0).abs() < 1e-6,
        "{own:?} {averaged:?}"
    );
}

#[test]
fn paths_are_not_advised_for_an_average() {
    let keys = [
        "!training.rule",
        "!student.R",
        "student.init=random",
        "training.eta=1.5",
        "time.alpha_max=150",
    ];
    let average = ["observe.average=2", "check.observables=eps_avg", "simulation.N=100"];
    let outcome = Setup::new(COMMITTEE).check(&[&keys[..], &average].concat());
    assert!(
        outcome.verdict() == Verdict::Inconclusive && !outcome.to_string().contains("diffusion"),
        "{outcome}"
    );
}

/// Of K² overlaps, only the lengths and those that the file names are recorded.
#[test]
#[ignore = "takes a minute"]
fn two_hundred_units_on_three_inputs_agree() {
    let setup = Setup::new(
        "model = 'two-layer'
        network.activation = 'x^2'
        student = { hidden = 200, w = 0.005, init = 'shared' }
        training.eta = 0.2
        theory.eta_squared = 'none'
        time.alphas = [100, 1000]
        simulation = { N = 3, runs = 40 }
        check = { observables = ['eps_g', 'Q_1_2'], tolerance = 0.15 }",
    );
    let outcome = setup.check(&[]);
    assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
    assert_eq!((rows_of(&outcome, "Q_7_7").count(), rows_of(&outcome, "Q_1_3").count()), (2, 0));
    let claim = setup.claim("fast.csv", setup.learning_curve(&["training.eta=0.4"]));
    assert_ends(
        &setup.check(&[&claim, "check.observables=eps_g"]),
        Verdict::Disagree,
        "a quarter of the rates",
    );
}
