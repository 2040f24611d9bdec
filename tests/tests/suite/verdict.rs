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
        simulation = { N = 400, runs = 200, engine = 'reduced' }
        theory.paths = 100",
    );
    let linear = stuck.check(&["theory.fluctuations=linear", "!theory.paths"]);
    assert_ends(&linear, Verdict::Inconclusive, "runs leave the plateau");
    // The paths go on at their usual pace where their error is below round-off.
    assert_ends(&stuck.check(&[]), Verdict::Agree, "1 below what double precision resolves");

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
            "runs leave the plateau",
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
        assert_ends(&Setup::new(keys).check(&["simulation.budget=2"]), Verdict::Inconclusive, cause);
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

/// Each of these once had advice that led nowhere: the diffusion for a mean that is exact, a floor for ε_g,
/// and a seed for a start that is far from any symmetry.
#[test]
fn the_advice_is_more_runs_or_paths_and_works() {
    for keys in [
        "network.activation = 'linear'\nteacher.T = 'N'\nstudent.Q = 0\ntraining.eta = '0.3*N'
        data.spectrum.variance = 'i^(-2)'\ntime.alphas = [0.1, 0.2]\nsimulation = { N = [50, 100], runs = 50 }",
        "network.activation = 'x^2'\nteacher.noise_std = 0.01\nstudent = { Q = 1, R = 0.02 }
        training = { eta = 0.1, constraint = 'sphere' }\ntime = { alpha_max = 12, points = 4 }
        simulation = { N = 300, runs = 50, engine = 'reduced' }\ncheck = { statistic = 'median', tolerance = 0.12 }
        theory = { fluctuations = 'diffusion', paths = 50 }",
    ] {
        let setup = Setup::new(&format!("model = 'two-layer'\n{keys}"));
        let outcome = setup.check(&[]);
        assert_ends(&outcome, Verdict::Inconclusive, "would decide: --set simulation.runs=");
        assert!(summary(&outcome)["advice"]["seconds"].as_f64().unwrap() > 0.0);
        assert!(["check.", "student.R", "diffusion"].iter().all(|it| !outcome.reasons().concat().contains(it)), "{outcome}");
        let advised = follow_advice(&setup, &outcome);
        assert_eq!(advised.verdict(), Verdict::Agree, "{advised}");
    }
}

/// Two teacher units are interchangeable, but the students have not begun to choose between them.
#[test]
fn runs_keep_the_order_of_a_symmetric_theory_that_they_follow() {
    let setup = Setup::new(
        "model = 'two-layer'
        teacher = { T = 1.22, v = [0.8, -1.2, 1.2] }
        student = { Q = [0.17, 0.05, 0.06], w = [0.6, -1.3, 0.3] }
        training = { eta = 0.05, second_layer = 'slow', eta_w = 0.3 }
        time.alphas = [17]
        simulation = { N = 300, runs = 40, engine = 'reduced' }
        theory.fluctuations = 'none'
        check.observables = ['R_1_1', 'w_2']",
    );
    assert_ends(&setup.check(&[]), Verdict::Agree, "2 of 2");
}

#[test]
fn a_chance_overlap_at_the_start_is_not_held_against_a_theory_of_zero() {
    let keys =
        "student = { Q = 1, init = 'random' }\ntime.alphas = [0, 2]\ncheck.observables = ['R']";
    let outcome = Setup::new(&format!("{HEBB}{keys}")).check(&[]);
    assert_ends(&outcome, Verdict::Agree, "1 of 2 points judged; 1 at α = 0");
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
