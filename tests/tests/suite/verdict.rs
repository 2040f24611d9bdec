//! Inputs that could fool a verdict, in either direction.
//!
//! All runs are seeded. The gaps that must be found are tens of standard errors wide, and a right
//! theory is called `disagree` with chance under 1%.

use orderpar::{Outcome, Verdict};
use orderpar_tests::{Setup, advised_overrides, first_case, summary};

const HEBB: &str = "model = 'perceptron'\nsimulation.engine = 'reduced'\n";

/// Hebb's rule at `alphas`, against the rows of a table of ε_g.
fn against_table(alphas: &str, rows: &str, overrides: &[&str]) -> Outcome {
    let setup = Setup::new(&format!("{HEBB}time.alphas = {alphas}\ntheory.file = 'own.csv'"));
    std::fs::write(setup.path("own.csv"), format!("alpha,eps_g\n{rows}")).unwrap();
    setup.check(overrides)
}

fn assert_ends(outcome: &Outcome, verdict: Verdict, words: &str) {
    assert!(outcome.verdict() == verdict && outcome.to_string().contains(words), "{outcome}");
}

fn follow_advice(setup: &Setup, outcome: &Outcome) -> Outcome {
    setup.check(&advised_overrides(outcome).iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn a_vanishing_theory_is_judged_while_the_runs_are_resolved() {
    for tail in ["0", "-5", "1e-15"] {
        let outcome = against_table("[1, 2]", &format!("1,0.2856\n2,{tail}"), &[]);
        assert_ends(&outcome, Verdict::Disagree, "2 of 2 points judged");
    }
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
fn a_table_whose_numbers_fail_is_inconclusive() {
    for blank in ["", "nan", "NA"] {
        let rows = format!("0.5,0.336493\n1,0.285634\n1.5,{blank}\n2,{blank}\n4,{blank}");
        let outcome = against_table("[1, 2, 4]", &rows, &[]);
        assert_ends(&outcome, Verdict::Inconclusive, "2 without a number in theory.file");
        assert_eq!(against_table("[0.5, 1]", &rows, &[]).verdict(), Verdict::Agree);
    }
}

#[test]
fn a_table_that_ends_early_agrees_unless_coverage_is_demanded() {
    let alphas = "[1, 2, 3, 4]";
    let outcome = against_table(alphas, "1,0.2856", &[]);
    assert_ends(&outcome, Verdict::Agree, "1 of 4 points judged; 3 beyond the ends of theory.file");
    assert!(outcome.warnings().concat().contains("only 1 of 4 points"));
    for counts in [summary(&outcome), first_case(&outcome)] {
        assert_eq!((&counts["points_judged"], &counts["points_asked"]), (&1.into(), &4.into()));
        assert_eq!(counts["not_judged"][0]["points"], 3);
    }
    for (overrides, verdict) in [
        (&["check.coverage=0.25"][..], Verdict::Agree),
        (&["check.coverage=0.26"], Verdict::Inconclusive),
        (&["check.coverage=1", "check.alpha_max=1"], Verdict::Agree),
    ] {
        assert_eq!(against_table(alphas, "1,0.2856", overrides).verdict(), verdict);
    }
    assert_ends(&against_table("[0, 1]", "0,0.5", &[]), Verdict::Inconclusive, "nothing is left");
}

#[test]
fn a_jagged_table_is_inconclusive_and_a_steep_one_is_not() {
    for rows in ["1.9,0.001\n2,0.49\n2.1,0.49", "1.9,0.49\n1.95,0.01\n2,0.12\n2.05,0.3\n2.1,0.01"] {
        for fluctuations in ["theory.fluctuations=linear", "theory.fluctuations=none"] {
            assert_ends(
                &against_table("[2]", rows, &[fluctuations]),
                Verdict::Inconclusive,
                "jagged",
            );
        }
    }
    // ε_g falls to a third within the tolerance in α, and the records are too sparse to show it.
    let steep = Setup::new(
        "model = 'two-layer'
        network.activation = 'linear'
        training.eta = 'if(alpha < 20, 0, 1)'
        time.alphas = [21]
        simulation = { N = 1000, engine = 'reduced' }",
    );
    let fine = steep.learning_curve(&["time.alpha_max=23", "time.points=230"]);
    assert_eq!(steep.check(&[&steep.claim("own.csv", fine)]).verdict(), Verdict::Agree);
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
        simulation = { N = 105, runs = 40 }
        check.coverage = 1",
    );
    assert_eq!(setup.check(&[]).verdict(), Verdict::Agree);
    let table = against_table("[0.5, 1]", "0.5,0.336493\n1,0.285634", &["simulation.N=999"]);
    assert_ends(&table, Verdict::Agree, "2 of 2 points judged");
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
            "scatter too much",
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
    ] {
        assert_ends(&Setup::new(keys).check(&[]), Verdict::Inconclusive, cause);
    }
}

#[test]
fn a_wrong_theory_is_rejected_where_no_bias_is_predicted() {
    for key in ["data.inputs=binary", "data.training_set=1000", "theory.fluctuations=none"] {
        let overrides = ["simulation.engine=microscopic", "simulation.N=200", key];
        let outcome = against_table("[1, 2]", "1,0.2856\n2,0.27", &overrides);
        assert_ends(&outcome, Verdict::Disagree, "lies outside");
    }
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
