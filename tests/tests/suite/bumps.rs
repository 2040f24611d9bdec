//! The theory meets every bump of a schedule or a rule, however narrow and wherever it lies.

use std::f64::consts::PI;

use orderpar::{Options, Verdict};
use orderpar_tests::{Setup, rows_of};

/// R at α = 100 under a modulation g that does not depend on κ, for which dR/dα = √(2/π) g. It is
/// returned as the integral of g.
fn integral(training: &str) -> f64 {
    let setup = Setup::new(&format!(
        "model = 'perceptron'\nstudent.Q = 1\ntime.alphas = [100]\ntraining = {{ {training} }}"
    ));
    let outcome = setup.load(&[]).theory(&Options::new()).unwrap();
    rows_of(&outcome, "R").next().unwrap().theory.unwrap() / (2.0 / PI).sqrt()
}

fn custom(modulation: &str) -> f64 {
    integral(&format!("rule = 'custom', modulation = '{modulation}'"))
}

#[test]
fn a_smooth_bump_has_its_area() {
    for (formula, area) in [
        ("0.01 + 2 * exp(-((alpha - 71.3) / 0.2)^2)", 1.0 + 0.4 * PI.sqrt()),
        ("1e3 * exp(-((alpha - 71.3) / 1e-4)^2)", 0.1 * PI.sqrt()),
        ("2 - alpha / 50 + 1e-3 * exp(-((alpha - 71.3) / 0.1)^2)", 100.0 + 1e-4 * PI.sqrt()),
        ("1 + exp(-100 * (alpha^2 - 140 * alpha + 4900))", 100.0 + 0.1 * PI.sqrt()),
        ("1 + tanh((alpha - 60) / 0.01) - tanh((alpha - 60.1) / 0.01)", 100.2),
        ("1 - exp(-((alpha - 33) / 0.05)^2)", 100.0 - 0.05 * PI.sqrt()),
        // Three peaks, each of area 5 · 2π e^(−κ) I₀(κ) for κ = 1e4, expanded in 1/κ.
        ("0.01 + exp(1e4 * (sin(alpha / 5) - 1))", 1.0 + 0.15 * (2.0 * PI).sqrt() * 1.000_012_5),
    ] {
        for found in [integral(&format!("eta = '{formula}'")), custom(formula)] {
            assert!((found / area - 1.0).abs() < 1e-7, "{formula}: {found} is not {area}");
        }
    }
}

#[test]
fn a_window_of_a_rule_is_met_at_any_state() {
    let in_a_branch = custom("0.01 + if(Q > 0.9, if(abs(alpha - 70) < 0.01, 50, 0), 0)");
    assert!((in_a_branch - 2.0).abs() < 1e-7, "{in_a_branch}");
    // In the window g = 0.501, Q = 1.003 and R = 0.0555, so that α Q crosses it at the rate
    // Q + α (g² + 2 g R √(2/π)) = 21.6.
    let moving = custom("0.001 + 0.5 * (abs(alpha * Q - 70) < 0.005)");
    assert!((moving - 0.1 - 0.5 * 0.01 / 21.6).abs() < 1e-6, "{moving}");
}

/// The value was computed independently of this code.
#[test]
fn a_network_follows_a_bump_in_its_rate() {
    let setup = Setup::new(
        "model = 'two-layer'
        student = { Q = 0.5, R = 0.1 }
        training.eta = '0.01 + 2 * exp(-((alpha - 71.3) / 0.2)^2)'
        time = { alpha_max = 100, points = 2 }
        simulation = { N = 1000, runs = 40, engine = 'reduced' }",
    );
    assert!((setup.learning_curve(&[])[2].1 - 0.070974).abs() < 1e-6);
    assert_eq!(setup.check(&[]).verdict(), Verdict::Agree);
}
