//! The perceptron's formulas against sampled inputs.
//!
//! Each of some 60 comparisons allows five standard errors, so a false alarm has a chance of 4e-5.

use orderpar_model::perceptron::{Knowledge, Perceptron};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

const SAMPLES: usize = 200_000;

fn perceptron(teacher: &str, training: &str) -> Perceptron {
    let text = format!(
        "model = 'perceptron'\ntime.alpha_max = 1\nstudent.Q = 0.5\n\
         teacher = {{ {teacher} }}\ntraining = {{ {training} }}"
    );
    orderpar_config::from_toml(&text).unwrap().cases[0].dynamics.perceptron().unwrap().clone()
}

fn knowledge(q: f64, rho: f64, disagreement: f64) -> Knowledge {
    let (one_minus_q, one_minus_rho_squared) = (1.0 - q, 1.0 - rho * rho);
    Knowledge {
        alpha: 0.5,
        q,
        one_minus_q,
        rho,
        one_minus_rho_squared,
        disagreement,
        far_disagreement: 0.0,
    }
}

fn row(perceptron: &Perceptron, state: &Knowledge) -> Vec<f64> {
    let mut row = Vec::new();
    perceptron.record(state, &mut row);
    assert_eq!(row.len(), perceptron.recorded().len());
    row
}

/// B·ξ and the noisy label of an input with J·ξ/√Q = `field`.
fn example(p: &Perceptron, rho: f64, field: f64, random: &mut impl Rng) -> (f64, f64) {
    let [x, z]: [f64; 2] = [(); 2].map(|()| random.sample(StandardNormal));
    let (clean, overlap) = (rho * field + (1.0 - rho * rho).sqrt() * x, p.weight_overlap.at(0.0));
    let label = (overlap * clean + (1.0 - overlap * overlap).sqrt() * z).signum();
    (clean, if random.random_bool(p.flip_probability.at(0.0)) { -label } else { label })
}

/// Checks that the samples have the mean `expected`, and could tell it from one that is 10% off.
#[track_caller]
fn assert_mean(samples: impl Iterator<Item = f64>, expected: f64) {
    let [count, sum, squares] = samples.fold([0.0; 3], |[n, a, b], x| [n + 1.0, a + x, b + x * x]);
    let mean = sum / count;
    let error = ((squares / count - mean * mean) / count).sqrt();
    assert!((mean - expected).abs() < 5.0 * error, "{mean} ± {error} is not {expected}");
    assert!((mean - 1.1 * expected).abs() > 5.0 * error, "{mean} ± {error} is too vague");
}

const TEACHERS: [&str; 4] = [
    "",
    "flip_probability = 0.2",
    "weight_overlap = 0.8",
    "flip_probability = 0.1, weight_overlap = 0.9",
];

#[test]
fn the_errors_are_rates_of_disagreement() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for (teacher, rho) in TEACHERS.into_iter().flat_map(|t| [(t, -0.6), (t, 0.0), (t, 0.9)]) {
        let p = perceptron(teacher, "");
        let draw = |_| {
            let field: f64 = random.sample(StandardNormal);
            let (clean, label) = example(&p, rho, field, &mut random);
            (f64::from(field * clean < 0.0), f64::from(field * label < 0.0))
        };
        let wrong: Vec<_> = (0..SAMPLES).map(draw).collect();
        let eps_g = row(&p, &knowledge(3.0, rho, 0.0))[0];
        assert_mean(wrong.iter().map(|pair| pair.0), eps_g);
        assert_mean(wrong.iter().map(|pair| pair.1), p.prediction_error(eps_g, 0.0));
    }
}

/// Riegler 1997, (2.10): g = √Q ⟨τ B·ξ/ρ − κ⟩ at given κ.
#[test]
fn the_optimal_modulation_is_the_posterior_mean_of_the_teachers_field() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let rho: f64 = 0.7;
    for (overlap, q) in [("self", rho * rho), ("oracle", 5.0)] {
        for (teacher, kappa) in TEACHERS.into_iter().flat_map(|t| [(t, -1.0), (t, 0.0), (t, 0.6)]) {
            let p = perceptron(teacher, &format!("rule = 'optimal', overlap = '{overlap}'"));
            let examples = (0..2 * SAMPLES).map(|_| example(&p, rho, kappa, &mut random));
            let steps = examples.filter(|pair| pair.1 > 0.0).map(|pair| pair.0 / rho - kappa);
            let g = p.modulation(&knowledge(q, rho, 0.0), 0.0).at(kappa).unwrap();
            assert_mean(steps, g / q.sqrt());
        }
    }
}

#[test]
fn the_plain_rules_have_their_definitions() {
    let state = knowledge(4.0, 0.25, 0.0);
    for (training, expected) in [
        ("eta = '1 + alpha'", [1.5, 1.5, 1.5]),
        ("rule = 'rosenblatt', eta = 2", [2.0, 2.0, 0.0]),
        ("rule = 'adatron', eta = 0.5", [3.0, 0.0, 0.0]),
        ("rule = 'custom', modulation = 'kappa + 10*Q + rho*alpha'", [37.125, 40.125, 41.125]),
    ] {
        let p = perceptron("", training);
        assert_eq!([-3.0, 0.0, 1.0].map(|x| p.modulation(&state, 0.0).at(x).unwrap()), expected);
    }
}

#[test]
fn the_optimal_rule_starts_as_hebbs_and_is_finite_in_the_corners() {
    for overlap in ["self", "oracle"] {
        let p = perceptron(TEACHERS[3], &format!("rule = 'optimal', overlap = '{overlap}'"));
        let first = p.modulation(&knowledge(0.0, 0.0, 0.0), 0.1).at(0.0).unwrap();
        assert!((first - 0.72 * std::f64::consts::FRAC_2_PI.sqrt()).abs() < 1e-15);
        for teacher in TEACHERS {
            let p = perceptron(teacher, &format!("rule = 'optimal', overlap = '{overlap}'"));
            for (q, rho) in [(1.0, 1.0), (1.0 - 1e-15, 1.0 - 1e-15), (1e-300, 0.0), (0.5, -1.0)] {
                let rule = p.modulation(&knowledge(q, rho, 0.0), 0.1);
                assert!(
                    [-9.0, 0.0, 9.0].iter().all(|&x| (0.0..20.0).contains(&rule.at(x).unwrap()))
                );
            }
        }
    }
}

#[test]
fn the_estimates_invert_the_prediction_error() {
    for (teacher, assumed, truth) in [
        ("flip_probability = 0.2", "assumed_flip_probability = 'adaptive-fast'", 0.2),
        (TEACHERS[3], "assumed_flip_probability = 'adaptive-fast'", 0.1),
        ("weight_overlap = 0.8", "assumed_weight_overlap = 'adaptive'", 0.8),
    ] {
        let p = perceptron(teacher, &format!("rule = 'optimal', {assumed}"));
        let eps_p = p.prediction_error(row(&p, &knowledge(0.49, 0.7, 0.0))[0], 0.0);
        assert!((row(&p, &knowledge(0.49, 0.7, eps_p))[5] - truth).abs() < 1e-14, "{assumed}");
    }
    let p = perceptron("", "rule = 'optimal', assumed_flip_probability = 'adaptive'");
    assert_eq!([0.3, 0.7].map(|rate| row(&p, &knowledge(0.5, 0.5, rate))[5]), [0.3, 0.49]);
}

#[test]
fn tiny_errors_keep_their_digits() {
    let p = perceptron("", "");
    let state = Knowledge { one_minus_rho_squared: 1e-40, ..knowledge(1.0, 1.0, 0.0) };
    let eps_g = row(&p, &state)[0];
    assert!((eps_g * std::f64::consts::PI / 1e-20 - 1.0).abs() < 1e-14);
    assert!((p.prediction_error(eps_g, 0.0) / eps_g - 1.0).abs() < 1e-14);
}

#[test]
fn a_value_that_is_not_finite_names_its_state() {
    let p = perceptron("", "rule = 'custom', modulation = 'sqrt(kappa)'");
    let error = p.modulation(&knowledge(4.0, 0.25, 0.0), 0.0).at(-1.5).unwrap_err();
    let expected = "the modulation is NaN at kappa = -1.5, Q = 4.0, rho = 0.25, alpha = 0.5";
    assert_eq!(error.to_string(), expected);
}
