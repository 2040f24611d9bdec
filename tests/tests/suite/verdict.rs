//! Inputs that could fool a verdict, in either direction.
//!
//! All runs are seeded. The gaps that must be found are tens of standard errors wide, and a right
//! theory is called `disagree` with chance under 1%.

use orderpar::{Outcome, Verdict};
use orderpar_tests::{Setup, advised_overrides, assert_ends, summary};

const HEBB: &str = "model = 'perceptron'\nsimulation.engine = 'reduced'\n";

fn follow_advice(setup: &Setup, outcome: &Outcome) -> Outcome {
    setup.check(&advised_overrides(outcome).iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn vanishing_runs_are_judged_while_the_theory_is_resolved() {
    let stuck = Setup::new(
        "model = 'two-layer'
        teacher.hidden = 2
        student.Q = 0.5
        training.eta = 1.5
        time.alphas = [5, 1000]
        simulation = { N = 200, runs = 200, engine = 'reduced' }",
    );
    let outcome = stuck.check(&[]);
    assert_ends(&outcome, Verdict::Inconclusive, "only fluctuations can leave");
    assert_ends(&follow_advice(&stuck, &outcome), Verdict::Agree, "1 more left out");

    let linear = Setup::new(
        "model = 'two-layer'
        network.activation = 'linear'
        time.alphas = [60]
        simulation = { N = 500, engine = 'reduced' }",
    );
    assert_eq!(
        linear.check(&[&linear.claim("own.csv", [(60.0, 0.1)])]).verdict(),
        Verdict::Disagree
    );
}

#[test]
fn an_observable_that_is_not_finite_is_inconclusive() {
    let setup =
        Setup::new(&format!("{HEBB}time.alphas = [0, 1, 2]\ncheck.observables = ['eps_g', 'd']"));
    let check = |formula: &str| setup.check(&[&format!("observe.derived.d={formula}")]);
    assert_ends(&check("sqrt(-Q)"), Verdict::Inconclusive, "`d` is not finite");
    assert_ends(&check("sqrt(1.5 - alpha)"), Verdict::Inconclusive, "at α = 2");
    assert_ends(&check("R / sqrt(Q)"), Verdict::Agree, "5 of 6 points judged; 1 not finite");
}

#[test]
fn a_student_that_stays_at_zero_is_inconclusive() {
    for keys in [
        "model = 'perceptron'\ntraining = { rule = 'custom', modulation = 'kappa < 0' }",
        "model = 'two-layer'\nstudent = { Q = 0, w = 0 }\ntraining.second_layer = 'slow'",
    ] {
        let setup = Setup::new(&format!("time.alphas = [2]\nsimulation.N = 100\n{keys}"));
        assert_ends(&setup.check(&[]), Verdict::Inconclusive, "never leaves J = 0");
    }
}

#[test]
fn a_record_that_is_rounded_past_the_end_is_judged() {
    let setup = Setup::new(
        "model = 'perceptron'
        training.eta = 'sqrt(0.3 - alpha)'
        time = { alpha_max = 0.3, points = 3, spacing = 'log', alpha_first = 0.01 }
        simulation = { N = 105, runs = 40 }",
    );
    assert_eq!(setup.check(&[]).verdict(), Verdict::Agree);
}

/// A bias that is predicted but not small, two that are not predicted, and a fast second layer that
/// is still slow at this N.
#[test]
fn finite_size_is_never_held_against_the_theory() {
    for (keys, cause) in [
        (
            "model = 'perceptron'
            student = { Q = 0.0497, R = -0.043 }
            training = { rule = 'optimal', assumed_weight_overlap = 'adaptive', estimator_rate = 1.98 }
            time.alphas = [16]
            simulation = { N = 50, engine = 'reduced' }",
            "a right theory could miss by that",
        ),
        (
            "model = 'two-layer'
            network.activation = 'tanh'
            teacher.T = [2.37, 1.46]
            student = { Q = [1.16, 1.07], init = 'random' }
            training = { eta = 0.462, second_layer = 'slow', eta_w = 0.132 }
            data.inputs = 'uniform'
            time.alphas = [40]
            simulation = { N = 77, runs = 60, seed = 526 }",
            "the chance overlaps of a random start",
        ),
        (
            "model = 'perceptron'
            training = { rule = 'optimal', overlap = 'oracle', assumed_weight_overlap = 0.68 }
            data = { inputs = 'binary', training_set = 3.42 }
            time = { alpha_max = 2, points = 10 }
            simulation = { N = 30, runs = 100, seed = 900 }
            check = { absolute = 0.01, observables = ['eps_g', 'Q', 'eps_t'] }",
            "have no limit",
        ),
        (
            "model = 'two-layer'
            student = { Q = 0.6, R = -0.1 }
            training = { eta = 0.2, second_layer = 'fast', eta_w = 0.1 }
            time.alphas = [0.1]
            simulation = { N = 120, runs = 40 }",
            "it shrinks at N = ",
        ),
        (
            "model = 'two-layer'
            teacher.v = -1
            student = { Q = 0.01, R = 0.01, w = 1 }
            training = { second_layer = 'fast', eta_w = 0.01 }
            time.alphas = [1, 2]
            simulation = { N = 47, runs = 100, engine = 'reduced' }
            check.observables = ['R_1_1']",
            "",
        ),
        (
            "model = 'two-layer'
            data = { spectrum.variance = '0.5 + i/N', mixture = { means = [[15], [-15]], labels = [1, -1] } }
            student = { activation = 'linear', Q = 0.5, R = 0.2 }
            time.alphas = [1, 2]
            simulation.runs = 30",
            "",
        ),
    ] {
        assert_ends(&Setup::new(keys).check(&[]), Verdict::Inconclusive, cause);
    }
}

#[test]
fn round_off_in_mixed_precision_is_named_and_not_judged() {
    let setup = Setup::new(
        "model = 'two-layer'
        student = { Q = 0.5, R = 0.3 }
        training.eta = 1.5
        time.alphas = [13, 130]
        simulation = { N = 400, runs = 100 }
        observe.derived.gap = 'abs(1 - R_1_1)'
        check.observables = ['gap']",
    );
    assert_ends(&setup.check(&[]), Verdict::Agree, "precision");
}

#[test]
fn the_advice_for_a_random_start_gives_its_time_and_works() {
    let setup = Setup::new(
        "model = 'two-layer'
        teacher = { hidden = 2, noise_std = 0.01 }
        student = { init = 'random', Q = 1 }
        training.eta = 0.5
        time = { alpha_max = 300, points = 15 }
        simulation = { N = 400, runs = 32, engine = 'reduced' }
        sweep = { 'student.hidden' = [2, 3] }",
    );
    let outcome = setup.check(&[]);
    assert_ends(&outcome, Verdict::Inconclusive, " s of training");
    assert!(summary(&outcome)["advice"]["seconds"].as_f64().unwrap() > 0.0);
    assert!(!format!("{outcome}{:?}", outcome.warnings()).contains("student.R"));
    assert_eq!(follow_advice(&setup, &outcome).verdict(), Verdict::Agree);
}

#[test]
fn the_advice_takes_nothing_from_a_case_that_agrees() {
    let setup = Setup::new(&format!(
        "{HEBB}time.alphas = [1]
        [[case]]
        name = 'small'
        simulation = {{ N = 100, runs = 3 }}
        [[case]]
        name = 'large'
        simulation = {{ N = 5000, runs = 300 }}
        check.tolerance = 0.005"
    ));
    assert_eq!(follow_advice(&setup, &setup.check(&[])).verdict(), Verdict::Agree);
}
