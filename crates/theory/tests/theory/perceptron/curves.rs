//! Closed forms, singular starts, schedules and custom rules.

use std::f64::consts::{FRAC_2_PI, PI};

use orderpar_math::special::normal_cdf;
use orderpar_theory::perceptron::curve;
use orderpar_theory::{Start, TheoryError};

use super::{SPELLED_OUT, analysis, assert_close, eps_g, perceptron, rows};

const ALPHAS: [f64; 7] = [1e-6, 0.01, 0.5, 3.0, 20.0, 300.0, 1e4];

#[track_caller]
fn assert_same_rows(actual: &[Vec<f64>], expected: &[Vec<f64>], relative: f64, what: &str) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().flatten().zip(expected.iter().flatten()) {
        assert_close(*actual, *expected, relative, what);
    }
}

#[test]
fn hebb_has_its_closed_form_from_any_start() {
    // R and W = Q − R² obey linear equations, with weight decay too.
    let (eta, decay, gain) = (0.7, 0.01, FRAC_2_PI.sqrt() * 0.8 * 0.9);
    for (q, r) in [(0.0, 0.0), (4.0, 2.0), (4.0, -2.0), (1.0, -0.3), (1e-40, 0.0), (1e12, 0.0)] {
        let settings = format!(
            "eta = {eta}; weight_decay = {decay}; flip_probability = 0.1; weight_overlap = 0.9; \
             Q = {q:e}; R = {r:e}"
        );
        for (alpha, row) in ALPHAS.into_iter().zip(rows(&settings, &ALPHAS)) {
            let gone = |rate: f64| -(-rate * alpha).exp_m1();
            let w = (q - r * r) * (-2.0 * decay * alpha).exp()
                + eta * eta * gone(2.0 * decay) / (2.0 * decay);
            let r = r * (-decay * alpha).exp() + eta * gain * gone(decay) / decay;
            assert_close(row[0], w.sqrt().atan2(r) / PI, 1e-8, &settings);
            assert_close(row[2], w + r * r, 1e-8, &settings);
        }
    }
}

#[test]
fn a_negative_modulation_learns_the_opposite() {
    let opposite = eps_g("rule = 'custom'; modulation = '-2'", 5.0);
    assert_close(opposite, 1.0 - eps_g("", 5.0), 1e-9, "g = −2");
}

#[test]
fn a_student_that_cannot_move_stays() {
    for (settings, expected) in [
        ("rule = 'custom'; modulation = 'max(0, -kappa)'", [0.5, 0.0, 0.0, 0.0]),
        ("eta = 0", [0.5, 0.0, 0.0, 0.0]),
        ("rule = 'optimal'; flip_probability = 0.5", [0.5, 0.0, 0.0, 0.0]),
        ("rule = 'optimal'; overlap = 'oracle'; weight_overlap = 0", [0.5, 0.0, 0.0, 0.0]),
        (
            "rule = 'optimal'; overlap = 'oracle'; weight_overlap = 0; Q = 1; R = -1",
            [1.0, -1.0, 1.0, -1.0],
        ),
        ("rule = 'adatron'; Q = 1; R = 1", [0.0, 1.0, 1.0, 1.0]),
        ("rule = 'optimal'; overlap = 'oracle'; Q = 1; R = 1", [0.0, 1.0, 1.0, 1.0]),
    ] {
        assert_eq!(rows(settings, &[0.0, 1.0, 1e6]), [expected; 3], "{settings}");
    }
    assert_eq!(eps_g("flip_probability = 0.5", 1e6), 0.5);
}

#[test]
fn a_late_onset_only_shifts_the_curve() {
    let shifted = ALPHAS[1..].iter().map(|alpha| alpha + 5.0).collect::<Vec<_>>();
    for (late, prompt) in [
        ("rule = 'rosenblatt'; eta = 'if(alpha < 5, 0, 1)'", "rule = 'rosenblatt'"),
        ("rule = 'rosenblatt'; eta = 'max(0, alpha - 5)'", "rule = 'rosenblatt'; eta = 'alpha'"),
        ("rule = 'custom'; modulation = '(alpha > 5) * (kappa <= 0)'", "rule = 'rosenblatt'"),
        ("rule = 'optimal'; flip_probability = 'if(alpha < 5, 0.5, 0)'", "rule = 'optimal'"),
    ] {
        assert_same_rows(&rows(late, &shifted), &rows(prompt, &ALPHAS[1..]), 1e-7, late);
    }
}

#[test]
fn a_brief_pulse_in_a_custom_rule_is_not_stepped_over() {
    let pulse = "rule = 'custom'; modulation = 'abs(alpha - 7) < 0.001'";
    assert_close(eps_g(pulse, 100.0), eps_g("", 0.002), 1e-9, pulse);
}

#[test]
fn a_curve_continues_from_its_own_row() {
    for settings in [
        "rule = 'rosenblatt'; drift = 0.01; flip_probability = 'if(alpha < 6, 0.1, 0.3)'",
        "rule = 'optimal'; assumed_flip_probability = 'adaptive'; flip_probability = 0.2",
    ] {
        let whole = rows(settings, &[3.0, 5.0, 9.0]);
        let start = Start { alpha: 3.0, row: whole[0].clone() };
        let rest = curve(&perceptron(settings), &[3.0, 5.0, 9.0], Some(&start)).unwrap();
        assert_same_rows(&rest.rows, &whole, 1e-8, settings);
    }
}

#[test]
fn the_oracle_at_zero_overlap_waits_until_it_can_learn() {
    let oracle = "rule = 'optimal'; overlap = 'oracle'; assumed_flip_probability = 0.05";
    let fresh = eps_g(&format!("{oracle}; flip_probability = 0.1"), 2.0);
    for start in ["", "Q = 1; R = -0.5", "Q = 1; R = 0.6"] {
        let settings = format!("{oracle}; {start}; flip_probability = 'if(alpha < 50, 0.4, 0.1)'");
        let rows = rows(&settings, &[49.0, 52.0]);
        assert_close(rows[0][0], 0.5, 1e-15, &settings);
        assert_close(rows[1][0], fresh, 1e-8, &settings);
    }
}

#[test]
fn queries_run_past_underflow_and_back() {
    for variant in
        ["overlap = 'oracle'", "overlap = 'oracle'; Q = 1; R = 0.5", "Q = 0.1; R = 0.2", ""]
    {
        let settings = format!("rule = 'optimal'; queries = true; {variant}");
        assert_eq!(eps_g(&settings, 1e6), 0.0, "{settings}");
    }
    // With drift, ds²/dα = 2δρ² − (2/π) s² from s = 0.
    for start in ["", "Q = 1; R = 0.5"] {
        let settings = format!(
            "rule = 'optimal'; overlap = 'oracle'; queries = true; {start}; \
             drift = 'if(alpha < 1e4, 0, 0.1)'"
        );
        let rate = 0.2 + FRAC_2_PI;
        let expected = (0.2 / rate * (1.0 - (-rate).exp())).sqrt().asin() / PI;
        assert_close(eps_g(&settings, 1e4 + 1.0), expected, 1e-7, &settings);
    }
}

#[test]
fn long_curves_reach_their_asymptotes() {
    for settings in [
        "rule = 'optimal'; weight_overlap = 0.8",
        "rule = 'optimal'; flip_probability = 0.2; assumed_flip_probability = 0.1; Q = 0.9; R = -0.5",
        "rule = 'optimal'; flip_probability = 0.2; assumed_flip_probability = 'adaptive'",
        "rule = 'optimal'; flip_probability = 0.2; assumed_flip_probability = 'adaptive-fast'",
        "rule = 'optimal'; assumed_flip_probability = 'adaptive'",
        "rule = 'optimal'; assumed_flip_probability = 'adaptive-fast'",
        "rule = 'optimal'; weight_overlap = 0.8; assumed_weight_overlap = 'adaptive'",
        "rule = 'optimal'; flip_probability = 0.2; assumed_flip_probability = 0.02",
        "rule = 'optimal'; overlap = 'oracle'; flip_probability = 0.2; assumed_flip_probability = 0",
        "rule = 'optimal'; weight_overlap = 0.8; flip_probability = 0.1; \
         assumed_flip_probability = 'adaptive-fast'",
        "rule = 'optimal'; weight_overlap = 0.8; Q = 0.9; R = -0.5",
        "rule = 'optimal'; weight_overlap = 0.8; Q = 0.1; queries = true",
        "rule = 'adatron'; Q = 1; flip_probability = 0.1",
        "rule = 'rosenblatt'",
        "rule = 'rosenblatt'; queries = true; flip_probability = 0.1",
    ] {
        let law = analysis(settings);
        let expected =
            law.plateau.or(law.prefactor.map(|c| c * 1e6f64.powf(law.exponent.unwrap())));
        assert_close(eps_g(settings, 1e6), expected.unwrap(), 3e-4, settings);
    }
}

#[test]
fn the_fast_estimate_of_the_noise_reaches_the_optimum_sooner() {
    let alphas = [5.0, 10.0, 20.0, 50.0, 200.0];
    for flip in [0.0, 0.05, 0.1, 0.2, 0.3] {
        let with = |assumed: &str| {
            let rule = "rule = 'optimal'; assumed_flip_probability";
            rows(&format!("{rule} = {assumed}; flip_probability = {flip}"), &alphas)
        };
        let (best, fast, plain) =
            (with(&flip.to_string()), with("'adaptive-fast'"), with("'adaptive'"));
        for (i, alpha) in alphas.iter().enumerate() {
            let excess = |rows: &[Vec<f64>]| rows[i][0] / best[i][0] - 1.0;
            let (fast, plain) = (excess(&fast), excess(&plain));
            assert!(-1e-9 < fast && fast < plain, "λ = {flip}, α = {alpha}: {fast}, {plain}");
        }
    }
}

#[test]
fn a_custom_rule_that_spells_out_a_built_in_one_has_its_curve() {
    let noiseless = "sqrt(Q*(1-rho^2)*2/pi)/rho * exp(-(rho*kappa)^2/(2*(1-rho^2))) \
                     / (1 + erf(rho*kappa/sqrt(2*(1-rho^2))))";
    for (custom, built_in, shared) in [
        ("0.5", "eta = 0.5", "weight_overlap = 0.7; drift = 0.001"),
        ("kappa <= 0", "rule = 'rosenblatt'", ""),
        ("sqrt(Q) * max(0, -kappa)", "rule = 'adatron'", "Q = 1"),
        (noiseless, "rule = 'optimal'; overlap = 'oracle'", "Q = 2; R = 0.1"),
    ] {
        let custom = format!("rule = 'custom'; modulation = '{custom}'; {shared}");
        let expected = rows(&format!("{built_in}; {shared}"), &ALPHAS);
        assert_same_rows(&rows(&custom, &ALPHAS), &expected, 1e-6, &custom);
    }
    let optimal = "rule = 'optimal'; flip_probability = 0.1";
    assert_same_rows(&rows(SPELLED_OUT, &ALPHAS), &rows(optimal, &ALPHAS), 1e-6, SPELLED_OUT);
    assert_close(eps_g(SPELLED_OUT, 1e6), eps_g(optimal, 1e6), 1e-6, SPELLED_OUT);
    let custom = "rule = 'custom'; weight_overlap = 0.8; modulation = '0.8*(1-Q)/sqrt(1-0.64*Q) \
                  * sqrt(2/pi) / erfcx(-0.8*kappa*sqrt(Q/(2-1.28*Q)))'";
    assert_close(
        eps_g(custom, 1e6),
        eps_g("rule = 'optimal'; weight_overlap = 0.8", 1e6),
        1e-6,
        custom,
    );
}

#[test]
fn a_custom_rule_that_runs_out_of_digits_says_so() {
    let settings = format!("{SPELLED_OUT}; queries = true");
    let alphas: Vec<f64> = (1..=20).map(|i| 10.0 * f64::from(i)).collect();
    let custom = curve(&perceptron(&settings), &alphas, None).unwrap();
    assert!(custom.stopped.unwrap().contains("digits"));
    let exact = rows("rule = 'optimal'; flip_probability = 0.1; queries = true", &alphas);
    for ((row, errors), exact) in custom.rows.iter().zip(&custom.errors).zip(exact) {
        assert!((row[0] - exact[0]).abs() <= errors[0], "{row:?} ± {errors:?}, {exact:?}");
    }
    assert!(custom.errors.len() >= 6);
}

#[test]
fn narrow_features_are_found_wherever_they_lie() {
    // With random labels, κ is a standard normal, and d√Q/dα = ⟨gκ⟩ + ⟨g²⟩/(2√Q).
    let (centre, width) = (0.731_f64, 1e-5);
    let density = (-0.5 * centre * centre).exp() / (2.0 * PI).sqrt();
    let mass = normal_cdf(centre + width) - normal_cdf(centre - width);
    for (shape, area, square) in [
        (format!("abs(kappa - {centre}) < {width}"), mass, mass),
        (
            format!("exp(-((kappa - {centre})/{width})^2)"),
            density * width * PI.sqrt(),
            density * width * (0.5 * PI).sqrt(),
        ),
    ] {
        let settings = format!(
            "rule = 'custom'; modulation = 'sqrt(Q) * ({shape})'; Q = 1; flip_probability = 0.5"
        );
        let growth = rows(&settings, &[1e5])[0][2].ln() / 1e5;
        assert_close(growth, 2.0 * centre * area + square, 1e-7, &shape);
    }
}

#[test]
fn a_rule_without_a_value_or_a_bound_is_reported() {
    let of = |modulation: &str| {
        let settings = format!("rule = 'custom'; modulation = '{modulation}'; Q = 1");
        curve(&perceptron(&settings), &[0.0, 1e4], None)
    };
    for modulation in ["sqrt(kappa)", "sqrt(2 - Q) + 1"] {
        let error = of(modulation).unwrap_err();
        assert!(matches!(error, TheoryError::Modulation(_)), "{modulation}: {error}");
    }
    for (modulation, reason) in [
        ("1/(kappa - 0.3)", "does not converge"),
        ("1/(kappa^2 - 0.3)", "does not converge"),
        ("exp(kappa^2/4)", "does not converge"),
        ("sqrt(Q)", "Q passes 1e100"),
        ("Q", "Q diverges"),
        ("if(Q < 2, 1, -kappa/2)", "runs out of steps"),
    ] {
        let curve = of(modulation).unwrap();
        assert_eq!(curve.rows.len(), 1, "{modulation}");
        assert!(curve.stopped.as_ref().unwrap().contains(reason), "{modulation}: {curve:?}");
    }
}
