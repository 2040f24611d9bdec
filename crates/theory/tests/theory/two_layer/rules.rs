//! Natural gradient, matrix momentum and the optimal rule.

use orderpar_model::FastVariables::Exact;
use orderpar_model::Init;
use orderpar_theory::two_layer::{curve, fluctuations, largest_stable_momentum, plateau};
use serde_json::Value;

use super::{assert_close, network, rows, spectrum, start_of};
use crate::{number, numbers, reference_file};

/// Checks ε_g at the entry's α, and returns the rows.
#[track_caller]
fn check(entry: &Value, training: &str, expected: &Value) -> Vec<Vec<f64>> {
    let net = network(&format!("{}; training = {{ {training} }}", start_of(entry)));
    let rows = rows(&net, &numbers(entry.get("alpha").unwrap_or(&entry["parameters"]["alpha"])));
    for (row, expected) in rows.iter().zip(numbers(expected)) {
        assert_close(row[0], expected, number(&entry["relative_accuracy"]), 0.0, training);
    }
    rows
}

#[test]
fn natural_gradient() {
    let entry = &reference_file("advanced")["natural_gradient"];
    let rule = "rule = 'natural-gradient', eta = 0.15";
    let last = check(entry, rule, &entry["eps_g"]).pop().unwrap();
    assert_close(last[2], number(&entry["Q_final"][0][1]), 1e-6, 0.0, "Q_12");
    assert_close(last[6], number(&entry["R_final"][1][0]), 1e-6, 0.0, "R_21");
    check(entry, &format!("{rule}, ridge = 0.01"), &entry["with_ridge"]["eps_g"]);
}

#[test]
fn annealing_reaches_its_limits() {
    let reference = reference_file("advanced");
    let entry = &reference["annealing"];
    check(entry, "eta = 'if(alpha < 80, 1.5, 20/(20/1.5 + alpha - 80))'", &entry["eps_g"]);
    let (entry, rate) = (
        &reference["natural_gradient_annealed"],
        "eta = 'if(alpha < 100, 0.15, 1/(1/0.15 + alpha - 100))'",
    );
    check(entry, &format!("rule = 'natural-gradient', {rate}"), &entry["eps_g"]);
    let single = number(&reference["momentum_single"]["limit_alpha_eps_over_noise_var"]);
    for (rule, limit) in [
        ("rule = 'natural-gradient'", 1.0),
        ("rule = 'matrix-momentum', momentum = 2", 1.0),
        ("rule = 'matrix-momentum', momentum = 1, fisher = 'single'", single),
    ] {
        let net = network(&format!("{}; training = {{ {rule}, {rate} }}", start_of(entry)));
        assert_close(1e6 * rows(&net, &[1e6])[0][0] / 0.01, limit, 1e-3, 0.0, rule);
    }
}

#[test]
fn matrix_momentum() {
    let reference = reference_file("advanced");
    let (exact, single) = (&reference["momentum_exact"], &reference["momentum_single"]);
    let rule = "rule = 'matrix-momentum', eta = 0.15";
    check(exact, &format!("{rule}, momentum = 2"), &exact["eps_g"]);
    check(exact, &format!("{rule}, momentum = 1000"), &exact["eps_g_k_1000"]);
    check(exact, &format!("{rule}, momentum = 1e8"), &exact["eps_g_k_infinite"]);
    check(single, &format!("{rule}, momentum = 1, fisher = 'single'"), &single["eps_g"]);
    let bound = |form: &str| {
        largest_stable_momentum(&network(&format!(
            "{}; training = {{ {rule}, momentum = 1, fisher = '{form}' }}",
            start_of(single)
        )))
    };
    assert_close(bound("single").unwrap(), number(&single["k_max"]), 1e-6, 0.0, "the largest k");
    assert_eq!(bound("exact"), None);
}

#[test]
fn the_optimal_rule_is_efficient_and_beats_a_noisier_label() {
    let entry = &reference_file("advanced")["optimal_rule"];
    check(entry, "rule = 'optimal'", &entry["eps_g"]);
    let net = network(&format!("{}; training.rule = 'optimal'", start_of(entry)));
    assert_close(1e4 * rows(&net, &[1e4])[0][0] / 0.1, 0.5007, 2e-4, 0.0, "αε_g/σ²");
    let at = |noise: f64| {
        let net = network(&format!(
            "teacher.noise_std = {noise}; student.Q = 0; training.rule = 'optimal'"
        ));
        rows(&net, &[1.0])[0][0]
    };
    assert!(at(0.0) < at(0.05) && at(0.05) < 1.05 * at(0.0));
}

/// With a huge ridge, natural gradient is backpropagation at the rate η/ρ. And a symmetric start
/// gives what one beside it does, with any w and with decay.
#[test]
fn limits_and_symmetries_hold_for_any_second_layer() {
    let start = "teacher = { v = [1.2, 1.2], noise_std = 0.2 }; student = { Q = 0.7, R = 0.2, w = [0.8, 0.8, -0.5] }";
    let last = |training: &str, nudge: f64| {
        let mut net =
            network(&format!("{start}; training = {{ weight_decay = 0.05, {training} }}"));
        net.student.w[0] += nudge;
        rows(&net, &[4.0]).remove(0)
    };
    let compare = |left: Vec<f64>, right: Vec<f64>| {
        left.into_iter().zip(right).for_each(|(a, b)| assert_close(a, b, 1e-6, 1e-8, "a quantity"));
    };
    compare(last("rule = 'natural-gradient', ridge = 1e8, eta = 5e7", 0.0), last("eta = 0.5", 0.0));
    let momentum = "rule = 'matrix-momentum', momentum = 0.5, fisher = 'single', eta = 0.1";
    compare(last(momentum, 0.0), last(momentum, 1e-13));
}

#[test]
fn escape_rates() {
    let entry = &reference_file("advanced")["escape"];
    for (name, rule) in [("gradient", "backprop"), ("natural", "natural-gradient")] {
        let rates = numbers(&entry[name]["rate"]);
        for (index, units) in numbers(&entry["parameters"]["K"]).into_iter().enumerate() {
            let net = network(&format!(
                "simulation.N = 4096; teacher.hidden = {units};  training.rule = '{rule}'"
            ));
            let (found, what) = (spectrum(&net, Exact).unwrap(), format!("{name}, K = {units}"));
            assert_close(found.escape_rate.unwrap(), rates[index], 1e-3, 0.0, &what);
            assert_close(
                found.escape_eta.unwrap(),
                number(&entry[name]["eta"][index]),
                1e-2,
                0.0,
                &what,
            );
            if index == 0 {
                assert_close(
                    found.escape_exponent.unwrap(),
                    (rates[0] / rates[1]).log2(),
                    1e-3,
                    0.0,
                    &what,
                );
            }
        }
    }
}

/// The equations for any K, with a ridge too, against the saddle of the full ones.
#[test]
fn the_escape_rate_is_the_plateaus_unstable_rate() {
    for rule in ["rule = 'backprop'", "rule = 'natural-gradient', ridge = 0.01"] {
        let at = |eta: f64| {
            network(&format!("teacher.hidden = 3; training = {{ {rule}, eta = {eta} }}"))
        };
        let found = spectrum(&at(1.0), Exact).unwrap();
        let saddle =
            plateau(&at(found.escape_eta.unwrap()), Exact, f64::INFINITY).unwrap().unwrap();
        assert_close(saddle.lambda_u, found.escape_rate.unwrap(), 1e-5, 0.0, rule);
    }
}

#[test]
fn what_a_rule_cannot_do_has_a_reason() {
    let stopped =
        |lines: &str| curve(&network(lines), Exact, &[1.0], None).unwrap().stopped.unwrap();
    assert!(
        stopped("student.Q = [[1, 1], [1, 1]]; training.rule = 'natural-gradient'")
            .contains("training.ridge")
    );
    assert!(stopped("teacher.hidden = 2; training.rule = 'optimal'").contains("unbounded"));
    let natural = network("training.rule = 'natural-gradient'");
    assert!(fluctuations(&network("training.rule = 'optimal'"), Init::Exact, &[1.0]).is_err());
    assert_eq!(spectrum(&natural, Exact).unwrap().eta_c, None);
}
