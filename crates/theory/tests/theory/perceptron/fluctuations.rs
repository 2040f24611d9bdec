//! The order 1/N against closed forms and against finite networks.

use std::f64::consts::FRAC_2_PI;

use orderpar_model::Init;
use orderpar_theory::Fluctuation;
use orderpar_theory::perceptron::fluctuations;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{SPELLED_OUT, assert_close, chain, perceptron, rows};

fn predicted(settings: &str, init: Init, alpha: f64) -> Result<Fluctuation, String> {
    fluctuations(&perceptron(settings), init, &[0.0, alpha]).unwrap().remove(1)
}

#[test]
fn hebb_has_its_closed_form() {
    // J is a sum of independent steps: R has the variance v/N, and W the mean α (1 − 1/N).
    let gain = 0.8 * FRAC_2_PI.sqrt();
    for (init, q) in [(Init::Exact, 0.0), (Init::Exact, 2.0), (Init::Random, 2.0)] {
        for alpha in [0.01, 1.0, 50.0, 1e4] {
            let settings = format!("flip_probability = 0.1; Q = {q}");
            let Fluctuation { bias, covariance } = predicted(&settings, init, alpha).unwrap();
            let drawn = if init == Init::Random { q } else { 0.0 };
            let (r, v) = (gain * alpha, drawn + alpha * (1.0 - gain * gain));
            let w_variance = 2.0 * (q + alpha).powi(2) - 2.0 * q * (q - drawn);
            let what = format!("{settings}, {init:?}, α = {alpha}");
            assert_close(covariance[[3, 3]], v, 1e-4, &what);
            assert_close(covariance[[2, 3]], 2.0 * r * v, 1e-4, &what);
            assert_close(covariance[[2, 2]], 4.0 * r * r * v + w_variance, 1e-4, &what);
            assert_close(bias[2], -gain * gain * alpha, 1e-3, &what);
            assert!(bias[3].abs() < 1e-4 * v.sqrt(), "{what}: {}", bias[3]);
        }
    }
}

const ALPHA: f64 = 1.5;
const RUNS: usize = 40_000;
/// N times the relative error allowed for terms of order 1/N².
const NEXT_ORDER: f64 = 3.0;
/// With some 85 comparisons, a false alarm has a chance below 1e-3.
const STANDARD_ERRORS: f64 = 4.5;

/// The largest gap between finite networks and each prediction, over the means and the variances of
/// all recorded quantities. It is in standard errors, beyond an allowance for the next order.
fn gaps(settings: &str, init: Init, size: usize, predictions: [&Fluctuation; 3]) -> [f64; 3] {
    let (student, curve) = (perceptron(settings), rows(settings, &[ALPHA]).remove(0));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let (n, count) = (size as f64, RUNS as f64);
    let run = |_| chain::run(&student, init, size, (ALPHA * n) as usize, &mut random);
    let runs: Vec<_> = (0..RUNS).map(run).collect();
    let mut worst = [0.0f64; 3];
    for (i, limit) in curve.iter().enumerate() {
        let mean = runs.iter().map(|row| row[i]).sum::<f64>() / count;
        let moment =
            |power| runs.iter().map(|row| (row[i] - mean).powi(power)).sum::<f64>() / count;
        let (variance, fourth) = (moment(2), moment(4));
        let gap = |measured: f64, variance: f64, predicted: f64, next_order: f64| {
            let excess = (n * measured - predicted).abs() - NEXT_ORDER / n * next_order;
            excess / (n * (variance / count).sqrt())
        };
        for (worst, prediction) in worst.iter_mut().zip(predictions) {
            let (bias, spread) = (prediction.bias[i], prediction.covariance[[i, i]]);
            // With queries Q hardly varies at order 1/N, and the next order has the bias's scale.
            *worst = worst.max(gap(mean - limit, variance, bias, bias.abs())).max(gap(
                variance,
                fourth - variance * variance,
                spread,
                spread + bias * bias,
            ));
        }
    }
    worst
}

#[test]
fn finite_networks_have_the_predicted_bias_and_variance() {
    let adaptive = "rule = 'optimal'; estimator_start = 0.1; assumed_flip_probability = 'adaptive'";
    for (settings, init, size) in [
        ("rule = 'optimal'; flip_probability = 0.1; weight_overlap = 0.9", Init::Exact, 40),
        ("rule = 'optimal'; queries = true; drift = 0.3; Q = 0.2", Init::Random, 40),
        (
            "rule = 'optimal'; overlap = 'oracle'; flip_probability = 0.1; Q = 2; R = 1",
            Init::Exact,
            40,
        ),
        // Its first examples leave a term in N^(−3/2).
        ("rule = 'rosenblatt'", Init::Exact, 160),
        ("rule = 'rosenblatt'; queries = true; eta = 'max(0, alpha - 0.5)'", Init::Exact, 40),
        ("rule = 'adatron'; Q = 1; weight_decay = 0.4", Init::Random, 40),
        ("rule = 'adatron'; Q = 1; R = 1; drift = 0.5; weight_overlap = 0.9", Init::Exact, 40),
        ("eta = 'if(alpha <= 0.5, 3, 1/alpha)'; drift = 0.5; weight_decay = 0.5", Init::Exact, 40),
        (
            "rule = 'custom'; modulation = 'max(0, 1 - kappa)/(1 + Q)'; Q = 1; R = -0.5",
            Init::Exact,
            40,
        ),
        (&format!("{adaptive}; flip_probability = 0.1"), Init::Exact, 40),
    ] {
        let prediction = predicted(settings, init, ALPHA).unwrap();
        let unbiased = Fluctuation { bias: vec![0.0; 6], ..prediction.clone() };
        let wider = Fluctuation { covariance: 1.25 * &prediction.covariance, ..prediction.clone() };
        let [right, unbiased, wider] = gaps(settings, init, size, [&prediction, &unbiased, &wider]);
        assert!(right < STANDARD_ERRORS, "{settings}: {right} standard errors off");
        assert!(unbiased.min(wider) > STANDARD_ERRORS, "{settings} accepts a wrong prediction");
    }
}

#[test]
fn a_custom_rule_fluctuates_like_the_built_in_one() {
    let custom = predicted(SPELLED_OUT, Init::Exact, 50.0).unwrap();
    let built_in =
        predicted("rule = 'optimal'; flip_probability = 0.1", Init::Exact, 50.0).unwrap();
    for i in 0..4 {
        assert_close(custom.bias[i], built_in.bias[i], 1e-2, "bias");
        assert_close(custom.covariance[[i, i]], built_in.covariance[[i, i]], 1e-4, "variance");
    }
}

#[test]
fn a_custom_rule_may_bend_or_cross_a_kink() {
    for modulation in ["(1 - rho) * (kappa <= 0)", "min(1, 2/(1 + Q))"] {
        let settings = format!("rule = 'custom'; modulation = '{modulation}'");
        let prediction = predicted(&settings, Init::Exact, 3.0).expect(modulation);
        assert!(prediction.covariance[[0, 0]] > 0.0);
    }
}

#[test]
fn a_student_at_rest_does_not_fluctuate() {
    for settings in ["eta = 'if(alpha < 5, 0, 1)'", "rule = 'adatron'; Q = 1; R = 1"] {
        let still = predicted(settings, Init::Exact, 5.0).unwrap();
        assert!(still.bias.iter().chain(&still.covariance).all(|&value| value == 0.0));
    }
}

#[test]
fn where_the_expansion_fails_it_says_why() {
    let oracle = "rule = 'optimal'; overlap = 'oracle'";
    let falling = "flip_probability = 0.4; assumed_flip_probability = 0; Q = 1; R = 0.5";
    for (settings, reason) in [
        (oracle, "divides by rho"),
        (&format!("{oracle}; Q = 1"), "divides by rho"),
        (&format!("{oracle}; {falling}"), "falls back to rho = 0"),
        ("eta = 'exp(-1/alpha)'", "does not leave"),
        (
            "rule = 'custom'; modulation = '1 + abs(rho)'; Q = 1; flip_probability = 0.5",
            "not smooth",
        ),
        ("rule = 'custom'; modulation = 'if(Q < 1, 1, 2)'", "jumps with Q"),
        ("rule = 'custom'; modulation = 'Q < 1'", "jumps with Q"),
    ] {
        let failure = predicted(settings, Init::Exact, 5.0).expect_err(settings);
        assert!(failure.contains(reason), "{settings}: {failure}");
    }
}
