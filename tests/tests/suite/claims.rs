//! A user's own theory gets the verdict that it deserves.
//!
//! All runs are seeded. A right theory is called `disagree`, and a wrong one `agree`, with chance under 1%.

use orderpar::{Experiment, Outcome, Verdict};
use orderpar_tests::{Setup, assert_ends, first_case, rows_of, summary};

const HEBB: &str = "model = 'perceptron'\nsimulation.engine = 'reduced'\n";

fn against(text: &str, table: &str, overrides: &[&str]) -> Outcome {
    let setup = Setup::new(&format!("theory.file = 'own.csv'\n{text}"));
    std::fs::write(setup.path("own.csv"), table).unwrap();
    setup.check(overrides)
}

/// Hebb's rule at `alphas`, against the rows of a table of ε_g.
fn against_table(alphas: &str, rows: &str, overrides: &[&str]) -> Outcome {
    against(&format!("{HEBB}time.alphas = {alphas}"), &format!("alpha,eps_g\n{rows}"), overrides)
}

#[test]
fn a_vanishing_theory_is_judged_while_the_runs_are_resolved() {
    for tail in ["0", "-5", "1e-15"] {
        let outcome = against_table("[1, 2]", &format!("1,0.2856\n2,{tail}"), &[]);
        assert_ends(&outcome, Verdict::Disagree, "2 of 2 points judged");
    }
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
fn a_table_that_ends_early_agrees_only_if_less_coverage_is_asked_for() {
    let alphas = "[1, 2, 3, 4]";
    let outcome = against_table(alphas, "1,0.2856", &[]);
    assert_ends(
        &outcome,
        Verdict::Inconclusive,
        "1 of 4 points judged; 3 beyond the ends of theory.file",
    );
    for counts in [summary(&outcome), first_case(&outcome)] {
        assert_eq!((&counts["points_judged"], &counts["points_asked"]), (&1.into(), &4.into()));
        assert_eq!(counts["not_judged"][0]["points"], 3);
    }
    for (overrides, verdict) in [
        (&["check.coverage=0.25"][..], Verdict::Agree),
        (&["check.coverage=0.26"], Verdict::Inconclusive),
        (&["check.alpha_max=1"], Verdict::Agree),
    ] {
        assert_eq!(against_table(alphas, "1,0.2856", overrides).verdict(), verdict);
    }
    // The start is not among the points that count.
    let from_zero = against_table("[0, 1, 2, 3, 4]", "0,0.5\n1,0.2856", &["check.coverage=0.26"]);
    assert_ends(&from_zero, Verdict::Inconclusive, "does not reach 3");
    assert_ends(&against_table("[0, 1]", "0,0.5", &[]), Verdict::Inconclusive, "nothing is left");
}

#[test]
fn a_jagged_table_is_not_accepted_and_a_steep_one_is() {
    for rows in ["1.9,0.001\n2,0.49\n2.1,0.49", "1.9,0.49\n1.95,0.01\n2,0.12\n2.05,0.3\n2.1,0.01"] {
        for fluctuations in ["theory.fluctuations=linear", "theory.fluctuations=none"] {
            assert_ne!(
                against_table("[2]", rows, &[fluctuations]).verdict(),
                Verdict::Agree,
                "{rows}"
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
fn a_wrong_theory_is_rejected_where_no_bias_is_predicted() {
    for key in ["data.inputs=binary", "data.training_set=50", "theory.fluctuations=none"] {
        let overrides = ["simulation.engine=microscopic", "simulation.N=200", key];
        let outcome = against_table("[1, 2]", "1,0.2856\n2,0.27", &overrides);
        assert_ends(&outcome, Verdict::Disagree, "lies outside");
    }
}

#[test]
fn a_record_that_is_rounded_past_a_tables_end_is_judged() {
    let table = against_table("[0.5, 1]", "0.5,0.336493\n1,0.285634", &["simulation.N=999"]);
    assert_ends(&table, Verdict::Agree, "2 of 2 points judged");
}

#[test]
fn every_column_and_every_size_of_a_table_is_judged() {
    let hebb = format!("{HEBB}time.alphas = [1, 2]");
    let columns = |q| format!("alpha,eps_g,Q\n1,0.2856,1.637\n2,0.2308,{q}");
    assert_eq!(against(&hebb, &columns(4.546), &[]).verdict(), Verdict::Agree);
    assert_eq!(against(&hebb, &columns(455.0), &[]).verdict(), Verdict::Disagree);

    let sizes =
        |small| format!("N,alpha,eps_g\n400,1,{small}\n400,2,0.2308\n800,1,0.2856\n800,2,0.2308");
    let judged = |small| against(&hebb, &sizes(small), &["simulation.N=[400, 800]"]);
    assert_eq!(judged(0.2856).verdict(), Verdict::Agree);
    assert_ends(&judged(2.856), Verdict::Disagree, "N = 400");
}

#[test]
fn the_gap_between_a_tables_rows_is_not_held_against_it() {
    for (keys, points) in [
        ("teacher.noise_std = 0.2\nstudent.Q = 0.5\ntime.alpha_max = 50", 5),
        (
            "tasks = { v = [[1, 0], [0, 1]], shares = ['alpha < 10.5', 'alpha >= 10.5'] }
            student = { hidden = 1, Q = 0.5, R = [[0.2, 0]] }\ntime.alpha_max = 20",
            20,
        ),
    ] {
        let setup =
            Setup::new(&format!("model = 'two-layer'\nsimulation.engine = 'reduced'\n{keys}"));
        let coarse =
            setup.claim("own.csv", setup.learning_curve(&[&format!("time.points={points}")]));
        assert_ends(&setup.check(&[&coarse]), Verdict::Inconclusive, "interpolat");
    }
}

/// The tolerance in α would span a whole period of the schedule if it counted from zero.
#[test]
fn the_theory_of_swapped_tasks_is_rejected() {
    let setup = Setup::new(
        "model = 'two-layer'
        network.activation = 'linear'
        tasks = { v = [[1, 0], [0, 1]], shares = ['sin(pi*alpha/2) > 0', 'sin(pi*alpha/2) <= 0'] }
        student = { hidden = 1, Q = 0.5 }
        time.alphas = [41.5, 43.5]
        simulation = { runs = 30, engine = 'reduced' }",
    );
    let fine =
        setup.load(&["time.alpha_max=48", "time.points=480"]).theory(&Default::default()).unwrap();
    for (task, verdict) in [("eps_g_1", Verdict::Agree), ("eps_g_2", Verdict::Disagree)] {
        let rows =
            rows_of(&fine, task).map(|row| format!("{},{}\n", row.alpha, row.theory.unwrap()));
        let table = format!("alpha,eps_g_1\n{}", String::from_iter(rows));
        assert_eq!(
            against(&setup.text(), &table, &["check.observables=eps_g_1"]).verdict(),
            verdict
        );
    }
}

#[test]
fn a_wrong_table_is_not_accepted_at_any_scale_or_error() {
    let times = |factor: f64, setup: &Setup, overrides: &[&str]| {
        let curve = setup.learning_curve(&[]).into_iter().map(|(alpha, it)| (alpha, factor * it));
        setup.check(&[overrides, &[&setup.claim("own.csv", curve)]].concat()).verdict()
    };
    let tiny = Setup::new(
        "model = 'two-layer'
        network.activation = 'linear'
        teacher = { v = 1e-6, noise_std = 3e-7 }
        student.Q = 1e-12
        training.eta = 0.5
        time.alphas = [1, 2, 4]
        simulation.engine = 'reduced'",
    );
    assert_eq!([1.0, 2.0].map(|it| times(it, &tiny, &[])), [Verdict::Agree, Verdict::Disagree]);

    // At this N the paths are uncertain by more than the tolerance.
    let small = Setup::new(
        "model = 'two-layer'
        teacher.noise_std = 0.3
        student = { Q = 1, R = 0.95 }
        time.alphas = [10, 15]
        simulation = { N = 10, runs = 20000, engine = 'reduced' }",
    );
    assert_ne!(times(0.86, &small, &["theory.fluctuations=diffusion"]), Verdict::Agree);
}

#[test]
fn a_row_whose_alpha_does_not_read_is_refused_with_its_cause() {
    let setup = Setup::new(&format!("{HEBB}time.alphas = [1]\ntheory.file = 'own.csv'"));
    for (rows, cause) in
        [("np.float64(1.0),np.float64(0.28)", "savetxt"), ("l,0.28\n2,0.23", "line 2")]
    {
        std::fs::write(setup.path("own.csv"), format!("alpha,eps_g\n{rows}")).unwrap();
        let error = Experiment::load(setup.path("experiment.toml")).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
