//! The behaviour at large α. Custom rules take the general route, which checks the short cuts.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI};

use super::{SPELLED_OUT, analysis, assert_close, eps_g};

#[track_caller]
fn assert_same_law(settings: &str, expected: &str, relative: f64) {
    let (actual, expected) = (analysis(settings), analysis(expected));
    let what = format!("{settings}: {actual:?}");
    assert_eq!(actual.exponent, expected.exponent, "{what}");
    let value = |law: &orderpar_theory::perceptron::Asymptotics| {
        law.prefactor.or(law.plateau).or(law.decay_rate).expect(&what)
    };
    assert_close(value(&actual), value(&expected), relative, &what);
}

#[test]
fn extrapolation_agrees_with_every_short_cut() {
    let adatron = "sqrt(Q) * max(0, -kappa)";
    for (custom, built_in, shared) in [
        ("3", "", "flip_probability = 0.2; weight_overlap = 0.6"),
        ("1", "", "flip_probability = 0.2; queries = true"),
        ("kappa <= 0", "rule = 'rosenblatt'", ""),
        (adatron, "rule = 'adatron'", "Q = 1"),
        (adatron, "rule = 'adatron'", "Q = 1; flip_probability = 0.1"),
        (adatron, "rule = 'adatron'", "Q = 1; drift = 0.01"),
    ] {
        let custom = format!("rule = 'custom'; modulation = '{custom}'; {shared}");
        assert_same_law(&custom, &format!("{built_in}; {shared}"), 1e-6);
    }
    let optimal = "rule = 'optimal'; flip_probability = 0.1";
    assert_same_law(SPELLED_OUT, optimal, 1e-4);
    let queries = |settings| format!("{settings}; queries = true");
    assert_same_law(&queries(SPELLED_OUT), &queries(optimal), 1e-4);
}

#[test]
fn adatron_has_its_closed_form_up_to_its_critical_rate() {
    for eta in [0.2, 1.0, 1.5, 2.9] {
        let law = analysis(&format!("rule = 'adatron'; Q = 1; eta = {eta}"));
        assert_eq!(law.exponent, Some(-1.0));
        assert_close(law.prefactor.unwrap(), 1.0 / (eta - eta * eta / 3.0), 1e-10, "AdaTron");
    }
    assert_eq!(analysis("rule = 'adatron'; Q = 1; eta = 3").exponent, Some(-1.0 / 3.0));
    assert!(analysis("rule = 'adatron'; Q = 1; eta = 3.1").plateau.unwrap() > 0.05);
}

#[test]
fn plateaus_match_closed_forms_and_known_values() {
    let hebb = (0.1f64 / (2.0 * FRAC_2_PI)).sqrt().atan() * FRAC_1_PI;
    let mismatched = "rule = 'optimal'; weight_overlap = 0.8; assumed_weight_overlap";
    for (settings, expected, relative) in [
        ("weight_decay = 0.1", hebb, 1e-8),
        ("drift = 0.1", 0.5, 1e-7),
        ("rule = 'custom'; modulation = '-1'", 1.0, 1e-7),
        ("rule = 'custom'; modulation = 'kappa < 0'", 0.5, 0.0),
        ("rule = 'rosenblatt'; flip_probability = 0.1", 0.2048, 3e-4),
        ("rule = 'adatron'; Q = 1; flip_probability = 0.1", 0.2076, 3e-4),
        ("rule = 'optimal'; flip_probability = 0.2; assumed_flip_probability = 0.02", 0.1645, 4e-4),
        ("rule = 'optimal'; drift = 0.02", 0.1246, 5e-4),
        (&format!("{mismatched} = 0.6"), 0.108, 5e-3),
        (&format!("{mismatched} = 0.81"), 0.031, 2e-2),
        (
            "rule = 'optimal'; overlap = 'oracle'; flip_probability = 0.4; assumed_flip_probability = 0.2",
            0.5,
            0.0,
        ),
    ] {
        let law = analysis(settings);
        assert_close(law.plateau.expect(settings), expected, relative, settings);
        assert_eq!((law.exponent, law.prefactor, law.decay_rate), (None, None, None));
    }
}

#[test]
fn the_critical_noise_level_parts_the_self_estimated_rule_too() {
    for shared in ["flip_probability = 0.2", "flip_probability = 0.2; queries = true"] {
        let with =
            |flip: f64| format!("rule = 'optimal'; {shared}; assumed_flip_probability = {flip}");
        let critical = analysis(&with(0.3)).critical_assumed_flip_probability.unwrap();
        let (below, above) = (with(0.9 * critical), with(1.1 * critical));
        assert_close(analysis(&below).plateau.unwrap(), eps_g(&below, 1e7), 1e-6, &below);
        assert!(analysis(&above).plateau.is_none() && eps_g(&above, 1e7) < 1e-5, "{above}");
    }
}

#[test]
fn queries_decay_exponentially() {
    let queries = "rule = 'optimal'; queries = true; flip_probability = 0.1";
    assert_close(analysis(queries).decay_rate.unwrap(), 0.64 * FRAC_1_PI, 1e-12, "(2.63)");
    // The self-estimated rule's own steps shrink at the rate that it believes in.
    let cautious = analysis(&format!("{queries}; assumed_flip_probability = 0.2"));
    assert_close(cautious.decay_rate.unwrap(), 0.36 * FRAC_1_PI, 1e-6, "Λ > λ");
}

#[test]
fn schedules_count_by_what_they_do_in_the_end() {
    let optimal = |flip: &str| format!("rule = 'optimal'; flip_probability = {flip}");
    assert_same_law(&optimal("'if(alpha < 80, 0.3, 0.1)'"), &optimal("0.1"), 1e-12);
    assert_same_law(&optimal("'0.1 + 0.2/(1 + alpha)'"), &optimal("0.1"), 1e-6);
    // Hebb's rule with η = α has R ∝ α²/2 and W = α³/3.
    let expected = (4.0f64 / 3.0).sqrt() * analysis("").prefactor.unwrap();
    assert_close(analysis("eta = 'alpha'").prefactor.unwrap(), expected, 1e-6, "η = α");
    // Annealing is not the same as its limit η = 0.
    let annealed =
        analysis("rule = 'adatron'; Q = 1; weight_overlap = 0.9; eta = '30/(30 + alpha)'");
    assert_eq!(annealed.exponent, Some(-0.5));
    for (settings, reason) in [
        ("eta = '2 + sin(alpha)'", "eta keeps oscillating"),
        ("flip_probability = 'alpha/100'", "flip_probability leaves its range"),
        ("eta = '1/sqrt(1 + alpha)/ln(2 + alpha)^0.25'", "follows no"),
    ] {
        let law = analysis(settings);
        assert!(law.note.as_ref().is_some_and(|note| note.contains(reason)), "{settings}: {law:?}");
        assert_eq!(serde_json::to_value(law).unwrap().as_object().unwrap().len(), 1);
    }
}
