//! The three engines have one law at finite N, and it is the right one where that is known.
//!
//! About 16,000 means and variances are compared, each at 5.5 standard errors, so the chance of a
//! false alarm in this file is about 6e-4.

use std::f64::consts::{FRAC_2_PI, PI};

use orderpar_model::{Engine, Ensemble};
use rand::{Rng, SeedableRng};
use rand_distr::{ChiSquared, StandardNormal};

use super::{
    ENGINES, adaptive_settings, averaged_settings, ensemble, general_settings,
    microscopic_settings, mixing_settings, real_settings, settings, simulate, structured_settings,
    structured_vector_settings, typed_settings, unit_settings,
};

const SIGMAS: f64 = 5.5;

/// A sample's mean and variance, each with its squared standard error.
#[derive(Debug, Clone, Copy)]
struct Moments([(f64, f64); 2]);

impl Moments {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let count = values.clone().count() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let central = |power| values.clone().map(|x| (x - mean).powi(power)).sum::<f64>() / count;
        let variance = central(2);
        Self([(mean, variance / count), (variance, (central(4) - variance * variance) / count)])
    }

    fn exactly(mean: f64, variance: f64) -> Self {
        Self([(mean, 0.0), (variance, 0.0)])
    }

    fn agrees_with(self, other: Self) -> bool {
        self.0.into_iter().zip(other.0).all(|((a, a_error), (b, b_error))| {
            (a - b).abs() <= SIGMAS * (a_error + b_error).abs().sqrt() + 1e-12
        })
    }
}

/// The moments of each recorded value.
fn moments(ensemble: &Ensemble, runs: std::ops::Range<u64>) -> Vec<Moments> {
    let (records, length) = (simulate(ensemble, runs), ensemble.run_length());
    (0..ensemble.rows_length())
        .map(|i| Moments::of(records[i..].iter().step_by(length).copied()))
        .collect()
}

fn assert_same_law(
    engines: [Engine; 2],
    settings: impl Iterator<Item = String>,
    size: usize,
    runs: u64,
) {
    for setting in settings {
        let steps = [0, size as u64 / 2, 2 * size as u64];
        let [one, other] = engines.map(|engine| ensemble(&setting, engine, size, &steps));
        // Other run indices, so that the two samples share no random number.
        let (first, second) = (moments(&one, 0..runs), moments(&other, runs..3 * runs));
        let quantities = one.dynamics.recorded();
        for ((a, b), quantity) in first.iter().zip(second).zip(quantities.iter().cycle()) {
            assert!(a.agrees_with(b), "{quantity} in {setting}: {a:?} against {b:?}");
        }
    }
}

/// Tests with so many runs, and with five times as many on request.
macro_rules! same_law {
    ($($test:ident: $one:ident, $other:ident, $settings:expr, N = $size:literal, $runs:literal;)*) => {
        $(#[test]
        fn $test() {
            assert_same_law([Engine::$one, Engine::$other], $settings, $size, $runs);
        })*

        #[test]
        #[ignore = "takes minutes"]
        fn with_many_runs() {
            $(assert_same_law([Engine::$one, Engine::$other], $settings, $size, 5 * $runs);)*
        }
    };
}

same_law! {
    the_fast_engines_agree_at_n_10: Microscopic, Reduced, settings(), N = 10, 2400;
    the_fast_engines_agree_at_n_100: Microscopic, Reduced, settings(), N = 100, 600;
    the_fast_engines_agree_under_any_formula_and_step: Microscopic, Reduced, general_settings(), N = 10, 800;
    the_fast_engines_agree_under_any_structure: Microscopic, Reduced, structured_settings(), N = 20, 1200;
    the_fast_engines_agree_where_a_step_mixes_the_vectors: Microscopic, Reduced, mixing_settings(), N = 20, 600;
    the_fast_engines_agree_on_typed_models: Microscopic, Reduced, white_typed(), N = 10, 1500;
    the_fast_engines_agree_on_typed_models_with_blocks: Microscopic, Reduced, typed_settings(), N = 20, 400;
    the_plain_engine_agrees_on_typed_models: Plain, Reduced, white_typed(), N = 10, 600;
    the_plain_engine_agrees: Plain, Reduced, settings().chain(unit_settings()), N = 10, 600;
    the_plain_engine_agrees_under_any_formula_and_step: Plain, Reduced, general_settings(), N = 10, 400;
    the_plain_engine_agrees_under_any_structure: Plain, Reduced, structured_settings(), N = 20, 400;
    the_engines_with_vectors_agree_under_any_structure: Plain, Microscopic, structured_vector_settings(), N = 20, 400;
    the_fast_engines_agree_on_averages: Microscopic, Reduced, averaged_settings(), N = 20, 1000;
    the_engines_with_vectors_agree_under_adam: Plain, Microscopic, adaptive_settings(), N = 20, 300;
    the_engines_with_vectors_agree_on_real_inputs: Plain, Microscopic, real_settings(), N = 20, 300;
    the_engines_with_vectors_draw_other_data_alike: Plain, Microscopic, other_data(), N = 10, 500;
}

fn white_typed() -> impl Iterator<Item = String> {
    typed_settings().filter(|it| !it.contains("spectrum"))
}

/// Only the draws are new here: the optimisers are compared step by step elsewhere.
fn other_data() -> impl Iterator<Item = String> {
    let laws =
        ["binary", "uniform"].map(|law| format!("model = 'perceptron'; data.inputs = '{law}'"));
    let sets =
        microscopic_settings().filter(|it| it.contains("training_set") && !it.contains("natural"));
    sets.chain(laws)
}

#[test]
fn the_engines_agree_at_the_least_n() {
    let perceptron = "model = 'perceptron'; training.rule = 'optimal'; teacher.drift = 0.2";
    let network = "model = 'two-layer'; teacher.hidden = 2; student.init = 'random'";
    for (setting, size) in [(perceptron, 3), (network, 5)] {
        let [microscopic, others @ ..] = ENGINES.map(|it| ensemble(setting, it, size, &[0, 1, 8]));
        for other in others {
            let pairs =
                moments(&microscopic, 0..20_000).into_iter().zip(moments(&other, 20_000..40_000));
            assert!(pairs.into_iter().all(|(a, b)| a.agrees_with(b)), "{setting}");
        }
    }
}

/// Q after `steps` of Hebb's rule at N = 10, by the reduced chain with the given draw for its χ².
fn plain_hebb(steps: u64, rest: impl Fn(&mut rand_xoshiro::Xoshiro256PlusPlus) -> f64) -> Moments {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
    let run = |_| {
        let (mut r, mut residual) = (0.0, 0.0_f64);
        for _ in 0..steps {
            let [y, u]: [f64; 2] = [(); 2].map(|()| random.sample(StandardNormal));
            r += y.abs() / 10.0;
            residual = (residual.sqrt() + u / 10.0).powi(2) + rest(&mut random) / 100.0;
        }
        r * r + residual
    };
    Moments::of((0..100_000).map(run).collect::<Vec<f64>>().into_iter())
}

#[test]
fn hebbs_q_at_n_10_needs_a_true_chi_squared() {
    let right = plain_hebb(5, |random| random.sample(ChiSquared::new(8.0).unwrap()));
    let wrong = plain_hebb(5, |_| 8.0);
    for engine in ENGINES {
        let hebb = ensemble("model = 'perceptron'; training.rule = 'hebb'", engine, 10, &[0, 5]);
        // Q is the third of the four values in the second row.
        let q = moments(&hebb, 0..100_000)[6];
        assert!(q.agrees_with(right) && !q.agrees_with(wrong), "{engine:?}");
    }
}

#[test]
fn hebbs_r_has_its_closed_form() {
    let setting = "model = 'perceptron'; training.rule = 'hebb'; teacher.flip_probability = 0.2";
    let (alpha, size, signal) = (3.0, 20.0, 0.6);
    let variance = alpha * (1.0 - 2.0 * signal * signal / PI) / size;
    for engine in ENGINES {
        let r = moments(&ensemble(setting, engine, 20, &[0, 60]), 0..50_000)[7];
        let mean = alpha * signal * FRAC_2_PI.sqrt();
        assert!(r.agrees_with(Moments::exactly(mean, variance)), "{engine:?}");
        assert!(!r.agrees_with(Moments::exactly(1.02 * mean, variance)));
        assert!(!r.agrees_with(Moments::exactly(mean, 1.08 * variance)));
    }
}
