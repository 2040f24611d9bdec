//! Refusals, stops and reproducibility.

use orderpar_theory::TheoryError;
use orderpar_theory::training_set::curve;

use super::{dynamics, evenly, whole_curve};

#[test]
fn what_has_no_theory_is_refused_by_its_key() {
    for (lines, key) in [
        ("training.second_layer = 'fast'", "training.second_layer"),
        ("training.rule = 'natural-gradient'", "training.rule"),
        ("student.hidden = 17", "student.hidden"),
    ] {
        let dynamics = dynamics("two-layer", &format!("data.training_set = 2; {lines}"));
        let Err(TheoryError::Unavailable(reason)) = curve(&dynamics, &[1.0]) else {
            panic!("{lines}")
        };
        assert!(reason.contains(key), "{reason}");
    }
}

#[test]
fn a_curve_that_would_cost_too_much_stops() {
    let stopped =
        curve(&dynamics("two-layer", "data.training_set = 1e-9; simulation.N = 1e10"), &[0.0, 1.0])
            .unwrap();
    assert_eq!((stopped.rows.len(), stopped.errors.len()), (1, 1));
    assert!(stopped.stopped.unwrap().contains("would take too long"));
}

#[test]
fn a_diverging_curve_stops() {
    let lines = "data.training_set = 2; network.activation = 'linear'; training.eta = 4";
    let stopped = curve(&dynamics("two-layer", lines), &[1.0, 100.0]).unwrap();
    assert_eq!(stopped.rows.len(), 1);
    assert!(stopped.stopped.unwrap().contains("diverge"));
}

/// From w = R = 0 the true curve never moves, while any noise sets off both to one side.
#[test]
fn noise_that_breaks_a_symmetry_stops_the_curve() {
    let lines =
        "data.training_set = 1e3; network.activation = 'linear'; student = { w = 0, Q = 0.2 }
                 training = { eta = 0.5, second_layer = 'slow' }";
    let stopped = curve(&dynamics("two-layer", lines), &evenly(16.0, 64)).unwrap();
    assert!(stopped.stopped.unwrap().contains("symmetry"));
    assert!(stopped.rows.len() > 8);
    for (row, errors) in stopped.rows.iter().zip(&stopped.errors) {
        assert!((row[0] - 0.5).abs() <= errors[0], "{} ± {}", row[0], errors[0]);
    }
}

#[test]
fn a_modulation_that_cannot_be_evaluated_is_an_error() {
    let lines = "data.training_set = 2; student.Q = 1
                 training = { rule = 'custom', modulation = 'if(alpha < 1, 1, sqrt(kappa))' }";
    assert!(matches!(
        curve(&dynamics("perceptron", lines), &[2.0]),
        Err(TheoryError::Modulation(_))
    ));
}

#[test]
fn the_threads_do_not_change_a_bit() {
    let dynamics = dynamics("perceptron", "data.training_set = 0.5; training.rule = 'rosenblatt'");
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| whole_curve(&dynamics, &[0.0, 0.03, 0.1]))
    });
    assert_eq!(one, three);
}
