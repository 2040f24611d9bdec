//! Starts, divergence, very small numbers and wrong arguments.

use std::slice::from_ref;

use orderpar_model::{Engine, Ensemble, Init, Model};
use orderpar_sim::{SimError, Simd, Task, cost};

use super::{ENGINES, ensemble, last_row, settings, simulate};

#[test]
fn an_exact_start_records_the_given_overlaps() {
    for (setting, engine) in settings().flat_map(|s| ENGINES.map(|engine| (s.clone(), engine))) {
        let ensemble = ensemble(&setting, engine, 9, &[0]);
        if ensemble.dynamics.init == Init::Random {
            continue;
        }
        let row = last_row(&ensemble, 0);
        let given: Vec<_> = match &ensemble.dynamics.model {
            Model::Perceptron(model) => vec![None, None, Some(model.q), Some(model.r)],
            Model::TwoLayer(model) => {
                model.recorded().iter().map(|&q| model.student.get(q)).collect()
            }
        };
        for (value, given) in row.iter().zip(given) {
            assert!(given.is_none_or(|given| (value - given).abs() < 1e-14), "{setting}");
        }
    }
}

#[test]
fn a_run_that_diverges_is_nan_from_there_and_costs_no_more_time() {
    let setting = "model = 'two-layer'; network.activation = 'linear'; training.eta = 8";
    for engine in ENGINES {
        // Going on to the end would take years.
        let ensemble = ensemble(setting, engine, 20, &[0, 2, 400, 1 << 55]);
        let mut task = Task::start(from_ref(&ensemble), 0..1, Simd::Auto).unwrap();
        assert_eq!(task.advance(u64::MAX), Ok(1 << 55));
        let records = task.into_records().remove(0);
        let (before, after) = records.split_at(records.len() / 2);
        assert!(before.iter().all(|x| x.is_finite()) && after.iter().all(|x| x.is_nan()));
    }
}

#[test]
fn runs_that_diverge_leave_the_other_lanes_alone() {
    let setting = "model = 'two-layer'; network.activation = 'linear'; training.eta = 8";
    let ensemble = ensemble(setting, Engine::Reduced, 20, &Vec::from_iter(0..150));
    let together = simulate(&ensemble, 0..32);
    let mut ends =
        together.chunks(ensemble.run_length()).map(|run| run.partition_point(|x| !x.is_nan()));
    let first_end = ends.next().unwrap();
    assert!(ends.any(|end| end != first_end));
    let apart = (0..32).flat_map(|run| simulate(&ensemble, run..run + 1));
    assert!(apart.zip(together).all(|(a, b)| a.to_bits() == b.to_bits()));
}

#[test]
fn a_modulation_that_is_no_number_stops_the_task() {
    let custom =
        |g| format!("model = 'perceptron'; training = {{ rule = 'custom', modulation = '{g}' }}");
    for engine in ENGINES {
        let broken = ensemble(&custom("1 + sqrt(kappa + 1)"), engine, 20, &[0, 400]);
        let error = Task::start(&[broken], 0..1, Simd::Auto).unwrap().advance(400).unwrap_err();
        assert!(error.to_string().starts_with("the modulation is NaN at kappa = -"), "{error}");
        // Here the fault is the run's, which has diverged before the modulation overflows.
        let runaway = ensemble(&custom("1 + Q"), engine, 20, &[0, 4000]);
        assert!(last_row(&runaway, 0)[0].is_nan());
    }
}

#[test]
fn the_oracle_rule_with_queries_follows_its_exponential_below_1e_12() {
    let setting = "model = 'perceptron'; training = { rule = 'optimal', overlap = 'oracle' }; data.queries = true";
    for engine in ENGINES {
        let ensemble = ensemble(setting, engine, 200, &[0, 8000, 18_000]);
        let records = simulate(&ensemble, 0..32);
        let falls = records.chunks(12).map(|run| libm::log(run[4] / run[8]));
        // ε_g ∝ exp(−α/π), to within terms of order 1/N.
        let rate = falls.sum::<f64>() / 32.0 / 50.0;
        assert!((rate * std::f64::consts::PI - 1.0).abs() < 0.02, "{engine:?}: {rate}");
        assert!(records.chunks(12).all(|run| run[8] < 1e-12));
    }
}

#[test]
fn a_perceptron_keeps_its_direction_when_its_length_decays_for_ever() {
    let setting = "model = 'perceptron'; student = { Q = 1, R = 0.5 }; \
        training = { rule = 'hebb', eta = 0, weight_decay = 1 }";
    for engine in ENGINES {
        let row = last_row(&ensemble(setting, engine, 10, &[0, 20_000]), 0);
        assert!((row[1] - 0.5).abs() < 1e-10 && row[2] < 1e-119, "{row:?}");
    }
}

#[test]
fn nothing_becomes_denormal_or_nan_long_after_the_end() {
    let settings = [
        "model = 'two-layer'; teacher.hidden = 2; training = { eta = 0, weight_decay = 1 }",
        "model = 'two-layer'; teacher.v = 0; training = { second_layer = 'fast', weight_decay = 0.5 }",
        "model = 'two-layer'; teacher = { hidden = 5, T = 0 }; training.eta = 0.2",
        "model = 'perceptron'; training.rule = 'optimal'; data.queries = true",
        "model = 'perceptron'; training = { rule = 'optimal', overlap = 'oracle' }; data.queries = true",
        "model = 'perceptron'; training = { rule = 'optimal', assumed_flip_probability = 'adaptive', estimator_rate = 6 }",
        "model = 'perceptron'; training.rule = 'adatron'; student.Q = 1; teacher.flip_probability = 0.3",
    ];
    let steps: Vec<u64> = (0..=60).map(|point| 1001 * point).collect();
    for (setting, engine) in settings.into_iter().flat_map(|s| ENGINES.map(|engine| (s, engine))) {
        let records = simulate(&ensemble(setting, engine, 12, &steps), 0..2);
        assert!(records.iter().all(|&x| x == 0.0 || x.is_normal()), "{engine:?} {setting}");
    }
}

#[test]
fn the_self_estimated_rule_keeps_q_below_one() {
    for engine in ENGINES {
        let setting = "model = 'perceptron'; training.rule = 'optimal'; student = { Q = 0.9, init = 'random' }";
        let records = simulate(&ensemble(setting, engine, 3, &[0, 1, 2, 5, 30]), 0..500);
        assert!(records.chunks(4).all(|row| row[2] < 1.0 + 1e-12));
    }
}

#[test]
fn a_rule_without_a_step_names_the_key_to_change() {
    let equal_units = "student.Q = [[1, 1], [1, 1]]; training.rule = 'natural-gradient'";
    let unspecialised = "student.Q = [0.4, 0.6]; student.R = 0.1; teacher.noise_std = 0.1; training.rule = 'optimal'";
    for (keys, key) in [(equal_units, "`training.ridge`"), (unspecialised, "`training.rule`")] {
        let ensemble =
            ensemble(&format!("model = 'two-layer'; {keys}"), Engine::Microscopic, 50, &[0, 9]);
        let error = Task::start(&[ensemble], 0..1, Simd::Auto).unwrap().advance(9).unwrap_err();
        assert!(error.to_string().contains(key), "{error}");
    }
}

#[test]
fn a_second_order_rule_that_runs_away_has_diverged() {
    for rule in ["'natural-gradient', eta = 1e4", "'matrix-momentum', eta = 1e8"] {
        let setting =
            format!("model = 'two-layer'; teacher.hidden = 2; training = {{ rule = {rule} }}");
        assert!(
            last_row(&ensemble(&setting, Engine::Microscopic, 10, &[0, 2000]), 0)[0].is_nan(),
            "{rule}"
        );
    }
}

#[test]
fn wrong_arguments_are_errors() {
    let good = ensemble("model = 'two-layer'", Engine::Microscopic, 10, &[0, 5]);
    let binary = ensemble("model = 'two-layer'; data.inputs = 'binary'", Engine::Reduced, 10, &[0]);
    let is_invalid = |ensembles: &[Ensemble], runs| {
        matches!(Task::start(ensembles, runs, Simd::Auto), Err(SimError::Invalid(_)))
    };
    assert!(is_invalid(&[], 0..1) && is_invalid(&[binary], 0..1));
    assert!(is_invalid(from_ref(&good), 0..0) && is_invalid(from_ref(&good), 0..2));
    assert!(is_invalid(&[Ensemble { size: 2, engine: Engine::Reduced, ..good.clone() }], 0..1));
    assert!(is_invalid(&[Ensemble { steps: vec![1, 2], ..good.clone() }], 0..1));
    assert!(is_invalid(&[Ensemble { seed: 1, ..good.clone() }, good], 0..1));
}

#[test]
fn the_cost_of_an_impossible_size_saturates() {
    let huge = |engine| cost(&ensemble("model = 'two-layer'", engine, usize::MAX, &[0, 5]));
    assert_eq!(huge(Engine::Microscopic).bytes_per_task, u64::MAX);
    assert!(huge(Engine::Reduced).bytes_per_task < 1 << 20);
}
