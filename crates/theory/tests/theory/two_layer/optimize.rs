//! Optimal schedules.

use orderpar_model::Schedule;
use orderpar_theory::two_layer::{Optimum, optimize};
use serde_json::Value;

use super::{assert_close, network, rows, start_of};
use crate::{case, number, numbers, reference_file};

fn optimum(lines: &str) -> Optimum {
    let case = case("two-layer", lines);
    let (net, fast) = (case.dynamics.two_layer().unwrap(), case.theory.fast_variables);
    optimize(
        &orderpar_theory::two_layer::ScheduleProblem::new(
            net,
            fast,
            case.optimize.as_ref().unwrap(),
        ),
        &|_| {},
    )
    .unwrap()
}

fn solve(entry: &Value, end: f64, table: &str) -> Optimum {
    optimum(&format!("{}; time.alpha_max = {end}; optimize = {{ {table} }}", start_of(entry)))
}

fn rate_at(optimum: &Optimum, alpha: f64) -> f64 {
    optimum.eta[0][optimum.starts.partition_point(|&start| start <= alpha) - 1]
}

#[test]
fn the_best_constant_rate() {
    for (name, end) in [("optimal_rate", 130.0), ("optimal_rate_simulated", 60.0)] {
        let entry = &reference_file("advanced")[name];
        let found = solve(entry, end, "method = 'constant'");
        assert_eq!(found.starts, [0.0]);
        assert_close(found.eta[0][0], number(&entry["best_constant"]["eta"]), 1e-4, 0.0, name);
        assert_close(found.eps_g, number(&entry["best_constant"]["eps_g"]), 1e-4, 0.0, name);
    }
}

#[test]
fn the_locally_optimal_rate() {
    let reference = reference_file("advanced");
    let (entry, noisy) = (&reference["optimal_rate"], &reference["optimal_rate_simulated"]);
    let (found, expected) = (solve(entry, 130.0, "method = 'local'"), &entry["locally_optimal"]);
    let mut net = network(&start_of(entry));
    net.training
        .eta
        .fill(Schedule::Steps(found.starts.iter().copied().zip(found.eta[0].clone()).collect()));
    let alphas = numbers(&expected["alpha"]);
    let rows = rows(&net, &alphas);
    for (point, &alpha) in alphas.iter().enumerate() {
        assert_close(rows[point][0], number(&expected["eps_g"][point]), 1e-5, 0.0, "ε_g");
        // A cell holds the mean rate over its width.
        assert_close(rate_at(&found, alpha), number(&expected["eta"][point]), 2e-3, 0.0, "η");
    }
    assert_close(found.eps_g, rows[2][0], 1e-9, 0.0, "the reported ε_g");
    assert_close(
        solve(noisy, 60.0, "method = 'local'").eps_g,
        number(&noisy["locally_optimal_eps_g"]),
        1e-5,
        0.0,
        "ε_g",
    );
}

#[test]
fn the_globally_optimal_rate() {
    let reference = reference_file("advanced");
    let (entry, noisy) = (&reference["optimal_rate"], &reference["optimal_rate_simulated"]);
    let (found, expected) = (solve(entry, 130.0, ""), &entry["globally_optimal"]);
    assert!(found.converged && found.starts.len() == 130);
    assert_close(found.eps_g, number(&expected["eps_g"]), 1e-3, 0.0, "ε_g");
    for (cell, eta) in numbers(&expected["cells"]).into_iter().zip(numbers(&expected["eta"])) {
        assert_close(rate_at(&found, cell), eta, 0.0, number(&expected["eta_accuracy"]), "η");
    }
    assert_close(
        solve(noisy, 60.0, "").eps_g,
        number(&noisy["globally_optimal_eps_g"]),
        1e-3,
        0.0,
        "ε_g",
    );
}

#[test]
#[ignore = "takes a minute"]
fn more_controls_and_a_long_window() {
    let reference = reference_file("advanced");
    let entry = &reference["more_controls"];
    for (controls, key) in
        [("eta-per-unit", "eps_g_per_unit"), ("eta-and-decay", "eps_g_eta_and_decay")]
    {
        let found = solve(entry, 130.0, &format!("controls = '{controls}'"));
        assert!(found.eps_g < 1.01 * number(&entry[key]), "{controls}: {}", found.eps_g);
    }
    let (found, expected) =
        (solve(&reference["annealing"], 1e4, ""), &reference["annealing"]["globally_optimal"]);

    assert!(
        1e4 * found.eps_g / 0.01 < 1.02 * number(&expected["alpha_eps_over_noise_var"]),
        "{}",
        found.eps_g
    );
    assert_close(
        3000.0 * rate_at(&found, 3000.0),
        number(&expected["eta_alpha_at_3000"]),
        0.05,
        0.0,
        "ηα",
    );
}

/// For one linear unit ε_g' = −η(2 − η) ε_g + η²σ²/2. Greed is then optimal: η = 2ε_g/(2ε_g + σ²),
/// and σ²/(2ε_g) − ln ε_g grows as α.
#[test]
fn a_linear_unit_has_a_known_optimum() {
    for method in ["local", "global"] {
        let found = optimum(&format!(
            "network.activation = 'linear'; teacher.noise_std = 1; time.alpha_max = 10
             optimize = {{ method = '{method}', cells = 50 }}"
        ));
        assert_close(0.5 / found.eps_g - found.eps_g.ln(), 10.5, 2e-3, 0.0, method);
    }
}

#[test]
fn every_freedom_helps() {
    let at = |method: &str, controls: &str| {
        let found = optimum(&format!(
            "teacher = {{ T = [1, 2], noise_std = 0.3 }}; student = {{ Q = [2, 0.5], R = 0.1 }}
             training.second_layer = 'slow'; time.alpha_max = 4
             optimize = {{ method = '{method}', controls = '{controls}', cells = 4 }}"
        ));
        assert_eq!(found.eta.len(), if controls == "eta-per-unit" { 2 } else { 1 });
        assert_eq!(found.weight_decay.is_some(), controls == "eta-and-decay");
        found.eps_g
    };
    let (constant, global) = (at("constant", "eta"), at("global", "eta"));
    assert!(global < constant);
    for controls in ["eta-per-unit", "eta-and-decay"] {
        let best = at("global", controls);
        assert!(at("constant", controls) < constant && best < global, "{controls}");
        assert!((best..1.5 * constant).contains(&at("local", controls)), "{controls}");
    }
}
