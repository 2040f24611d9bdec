//! Curves against exact solutions and against each other.

use orderpar_model::FastVariables::Exact;
use orderpar_theory::two_layer::{availability, curve};
use orderpar_theory::{Start, TheoryError};

use super::{assert_close, column, network, rows, spectrum};

/// ε_g relaxes at the rate k(2 − k) to kσ²/(2(2 − k)), where k = Σ η_i w_i².
#[test]
fn linear_units_follow_their_closed_form_across_a_jump() {
    let net = network(
        "network.activation = 'linear'; teacher = { hidden = 3, noise_std = 0.5 }
         student.w = [1, 2]; training.eta = ['if(alpha < 500, 0.2, 0.001)', 'if(alpha < 500, 0.1, 0)']",
    );
    let relax = |eps_g: f64, k: f64, time: f64| {
        let floor = 0.25 * k / (2.0 * (2.0 - k));
        floor + (eps_g - floor) * (-k * (2.0 - k) * time).exp()
    };
    let alphas = [0.0, 1.0, 10.0, 500.0, 700.0, 5000.0];
    for (row, alpha) in rows(&net, &alphas).iter().zip(alphas) {
        let exact = relax(relax(4.0, 0.6, alpha.min(500.0)), 0.001, (alpha - 500.0).max(0.0));
        assert_close(row[0], exact, 1e-6, 0.0, &format!("α = {alpha}"));
    }
}

/// Relaxed modes must not leak into a tail that lasts thousands of their lifetimes.
#[test]
fn a_long_tail_keeps_its_exponent() {
    let net = network(
        "teacher.hidden = 8; student.Q = 0.5; student.R = { normal = 1e-2 }; training.eta = 0.25",
    );
    let alphas: Vec<f64> = (0..60).map(|i| 100.0 * f64::from(i)).collect();
    let eps_g: Vec<f64> = rows(&net, &alphas).iter().map(|row| row[0]).collect();
    let exponent = spectrum(&net, Exact).unwrap().eps_g_exponent.unwrap();
    let last = eps_g.iter().rposition(|&value| value > 1e-10).unwrap();
    assert_close((eps_g[last] / eps_g[last - 1]).ln() / 100.0, exponent, 0.05, 0.0, "the exponent");
    assert!(eps_g[last + 6..].iter().all(|value| value.abs() < 1e-13), "{eps_g:?}");
}

/// Here P stays of order one while ε_g vanishes.
#[test]
fn linear_units_resolve_a_small_error() {
    let net = network(
        "network.activation = 'linear'; teacher.hidden = 3; student.hidden = 2; training.eta = 0.25",
    );
    let alphas: Vec<f64> = (0..100).map(f64::from).collect();
    for (row, alpha) in rows(&net, &alphas).iter().zip(alphas) {
        assert_close(row[0], 2.5 * (-0.75 * alpha).exp(), 1e-6, 1e-12, &format!("α = {alpha}"));
    }
}

#[test]
fn a_curve_resumes_from_its_own_row() {
    let net = network(
        "teacher = { T = [1, 2], theta = 0.3 }; student = { hidden = 3, R = { normal = 0.1 } }
         training = { eta = '1/(1 + alpha/5)', second_layer = 'slow', thresholds = 'slow' }",
    );
    let whole = rows(&net, &[3.0, 8.0]);
    let start = Start { alpha: 3.0, row: whole[0].clone() };
    let resumed = curve(&net, Exact, &[3.0, 8.0], Some(&start)).unwrap().rows;
    for (resumed, whole) in resumed.concat().into_iter().zip(whole.concat()) {
        assert_close(resumed, whole, 1e-8, 1e-10, "a resumed value");
    }
}

/// A student unit whose w is zero, and a teacher unit whose v is, change nothing. They do change
/// the method: nested rules give way to a lattice, and sums over examples to closed forms.
#[test]
fn silent_units_change_nothing() {
    for (kind, tolerance) in [
        ("network.activation = 'relu'", 1e-7),
        ("network.activation = 'relu'; teacher.theta = 0.4; training.thresholds = 'slow'", 1e-4),
        ("network.activation = 'tanh'; training.weight_decay = 0.1", 1e-7),
        ("network.output = 'erf'; teacher.noise_std = 0.3", 1e-3),
    ] {
        let small = network(&format!("{kind}; student.R = 0.2"));
        let large =
            network(&format!("{kind}; teacher.v = [1, 0]; student = {{ R = 0.2, w = [1, 0, 0] }}"));
        let (first, second) = (rows(&small, &[0.5]).remove(0), rows(&large, &[0.5]).remove(0));
        for name in ["eps_g", "Q_1_1", "R_1_1"] {
            let what = format!("{name} with {kind}");
            assert_close(
                second[column(&large, name)],
                first[column(&small, name)],
                tolerance,
                0.0,
                &what,
            );
        }
    }
}

#[test]
fn singular_starts_learn() {
    for activation in ["erf", "relu", "linear", "tanh"] {
        for student in [
            "Q = [[0.5, 0.5], [0.5, 0.5]], R = [[0.2], [0.2]]",
            "Q = [0, 1]",
            "Q = [[1, 1], [1, 1]], R = [[1], [1]]",
        ] {
            let net = network(&format!(
                "network.activation = '{activation}'; teacher.hidden = 1; student = {{ {student} }}; training.eta = 0.3"
            ));
            let rows = rows(&net, &[0.0, 30.0]);
            assert!(
                rows[1][0] < 0.2 * rows[0][0] && rows[1][0] > -1e-12,
                "{activation}, {student}: {rows:?}"
            );
        }
        let at_teacher = network(&format!(
            "network.activation = '{activation}'; teacher.T = [1, 2]; student = {{ Q = [1, 2], R = [1, 2] }}; training.eta = 6"
        ));
        assert!(rows(&at_teacher, &[30.0])[0][0].abs() < 1e-13, "{activation}");
    }
}

#[test]
fn divergence_ends_the_curve_with_a_reason() {
    let net = network("network.activation = 'linear'; training.eta = 3");
    let curve = curve(&net, Exact, &[1.0, 5.0, 50.0], None).unwrap();
    assert_close(curve.rows[1][0], 15.0_f64.exp(), 1e-8, 0.0, "ε_g");
    assert_eq!(curve.rows.len(), 2);
    assert!(curve.stopped.unwrap().contains("diverge at alpha = 8.9"));
}

#[test]
fn thirty_two_units_run_and_far_more_are_refused() {
    let net = network("teacher.hidden = 32; student.R = { normal = 0.01 }; training.eta = 0.05");
    let rows = rows(&net, &[0.0, 2.0]);
    assert!(rows[1][0] < 0.5 * rows[0][0]);
    // A symmetric start would leave only a few equations.
    let seeded = "teacher.hidden = 64; network.activation = 'tanh'; student.R = { normal = 0.01 }";
    for lines in ["teacher.hidden = 129", seeded] {
        assert!(matches!(availability(&network(lines), Exact), Err(TheoryError::Unavailable(_))));
    }
}
