//! Mixed precision against double, on the same draws.

use std::slice::from_ref;

use orderpar_model::{Engine, Ensemble, Precision};
use orderpar_sim::{Simd, Task, round_off};

use super::{DEEP_SIZE, deep_settings, ensemble, finish, simulate};

/// ε_g at each record, in mixed precision and in double.
fn errors(setting: &str, size: usize, end: f64) -> Vec<(f64, f64)> {
    let steps =
        Vec::from_iter((0..=8).map(|point| (f64::from(point) * end * size as f64 / 8.0) as u64));
    let mixed = ensemble(setting, Engine::Microscopic, size, &steps);
    assert!(round_off(&mixed) > 0.0, "{setting}");
    let width = mixed.dynamics.recorded().len();
    let double = simulate(&Ensemble { precision: Precision::Double, ..mixed.clone() }, 0..1);
    simulate(&mixed, 0..1).into_iter().zip(double).step_by(width).take(steps.len()).collect()
}

fn assert_follows(errors: &[(f64, f64)]) {
    for &(mixed, double) in errors.iter().filter(|it| it.1 > 1e-8) {
        assert!((mixed / double - 1.0).abs() < 1e-3, "{mixed} against {double}");
    }
}

#[test]
fn a_noiseless_run_follows_double_precision_and_ends_below_the_resolution() {
    let pair = "model = 'two-layer'; teacher.hidden = 2; student.R = [[0.6, 0], [0.1, 0.5]]";
    for (keys, size, end) in [
        ("training.eta = 1", 100, 400.0),
        ("training.eta = 1", 1100, 400.0),
        ("training.eta = 0.5; network.activation = 'relu'", 100, 400.0),
        ("training = { rule = 'momentum', batch = 5 }", 100, 480.0),
        ("student.Q = 1; training = { constraint = 'sphere', batch = 5 }", 100, 400.0),
    ] {
        let errors = errors(&format!("{pair}; {keys}"), size, end);
        assert_follows(&errors);
        assert!(errors[8].0 < 1e-13, "{keys}: {errors:?}");
    }
}

/// Two blocks to a pass, and a lone teacher that shares its loop with its student.
#[test]
fn every_grouping_of_rows_follows_double_precision_at_awkward_sizes() {
    for (keys, size) in [
        ("teacher.hidden = 3; student.hidden = 7", 13),
        ("teacher.hidden = 5", 31),
        ("teacher.hidden = 6; training.weight_decay = 0.1", 523),
        ("teacher.hidden = 1", 1031),
        ("teacher.hidden = 5; network.architecture = 'tree'", 523),
    ] {
        assert_follows(&errors(
            &format!("model = 'two-layer'; student.init = 'random'; {keys}"),
            size,
            8.0,
        ));
    }
}

/// Each step is far below the last bit of a weight in `f32`.
#[test]
fn small_steps_are_not_lost() {
    let near = "model = 'two-layer'; network.activation = 'linear'; student = { Q = 1.0000001, R = 1 }; training.eta = 1e-3";
    let errors = errors(near, 100, 800.0);
    assert_follows(&errors);
    assert!(errors[8].0 < 0.25 * errors[0].0 && errors[8].0 > 1e-8, "{errors:?}");
}

#[test]
fn vectors_beyond_the_range_of_single_precision_learn_as_in_double() {
    for keys in [
        "model = 'two-layer'; student = { Q = 1e-120, w = 1e-60 }; training.second_layer = 'slow'; training.eta = 3",
        "model = 'two-layer'; student.Q = 0; training.weight_decay = 20",
        "model = 'perceptron'; student.Q = 1e-30; training = { rule = 'hebb', eta = 1e30 }",
        "model = 'perceptron'; student.Q = 1e-90; training = { rule = 'adatron', weight_decay = 0.1 }",
    ] {
        assert_follows(&errors(keys, 20, 8.0));
    }
}

#[test]
fn double_precision_is_kept_wherever_the_floor_could_show() {
    let is_mixed = |setting: &str, examples| {
        round_off(&ensemble(setting, Engine::Microscopic, 100, &[0, examples])) > 0.0
    };
    let optimal = "model = 'perceptron'; training.rule = 'optimal'";
    assert!(is_mixed(optimal, 100_000) && !is_mixed(optimal, 1_000_000));
    for setting in [
        "model = 'perceptron'; training.rule = 'optimal'; data.queries = true",
        "model = 'perceptron'; training.rule = 'adatron'; student = { Q = 1, R = 0.999999999 }",
        "model = 'two-layer'; observe.error = 'class'",
        "model = 'two-layer'; network.activation = 'linear'; teacher.T = 1e4",
        "model = 'two-layer'; training.rule = 'natural-gradient'",
    ] {
        assert!(!is_mixed(setting, 100), "{setting}");
    }
}

/// A state of format 1 may hold whole vectors in double precision, after any multiple of four examples.
#[test]
fn a_state_in_double_precision_goes_on_in_mixed() {
    for setting in deep_settings() {
        let mixed = ensemble(&setting, Engine::Microscopic, DEEP_SIZE, &[0, 50]);
        let double = Ensemble { precision: Precision::Double, ..mixed.clone() };
        let mut task = Task::start(from_ref(&double), 0..1, Simd::Auto).unwrap();
        assert_eq!(task.advance(12), Ok(12));
        let resumed =
            finish(Task::restore(from_ref(&mixed), 0..1, Simd::Auto, &task.save()).unwrap());
        assert!(
            resumed[0].iter().zip(&finish(task)[0]).all(|(a, b)| (a - b).abs() < 1e-6),
            "{setting}"
        );
    }
}
