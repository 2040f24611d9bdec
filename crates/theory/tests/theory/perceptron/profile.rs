//! The profile in κ, and the warnings about finite networks.

use orderpar_math::special::normal_cdf;
use orderpar_model::Quantity;
use orderpar_theory::perceptron::{kappa_profile, known_departure, missing_limit};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{assert_close, perceptron};

#[test]
fn output_noise_gives_equation_2_25() {
    let student = perceptron("rule = 'adatron'; flip_probability = 0.1; Q = 4; R = 1.6");
    for point in kappa_profile(&student, &[-30.0, -1.0, -0.01, 0.0, 0.3, 30.0]).unwrap() {
        let x = point.kappa * 0.8 / 0.6;
        let (kept, flipped) = (0.9 * normal_cdf(x), 0.1 * normal_cdf(-x));
        let expected = if x >= 0.0 { kept } else { flipped } / (kept + flipped);
        assert_close(point.p_correct, expected, 1e-12, "p_correct");
        assert_close(point.modulation, (-2.0 * point.kappa).max(0.0), 1e-12, "g");
    }
}

/// Each of the 18 comparisons allows five standard errors: a false alarm has a chance of 1e-5.
#[test]
fn both_noises_agree_with_sampled_examples() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for (flip, overlap, rho) in [(0.0, 0.8, 0.9), (0.15, 0.6, 0.5), (0.1, 0.95, -0.4_f64)] {
        let settings =
            format!("flip_probability = {flip}; weight_overlap = {overlap}; Q = 1; R = {rho}");
        for point in
            kappa_profile(&perceptron(&settings), &[-1.5, -0.6, -0.1, 0.1, 0.6, 1.5]).unwrap()
        {
            // By symmetry, take J·ξ = κ and keep the examples with the label +1.
            let (mut kept, mut correct) = (0.0, 0.0);
            for _ in 0..200_000 {
                let [x, z]: [f64; 2] = [(); 2].map(|()| random.sample(StandardNormal));
                let clean = rho * point.kappa + (1.0 - rho * rho).sqrt() * x;
                let noisy: f64 = overlap * clean + f64::sqrt(1.0 - overlap * overlap) * z;
                if (noisy > 0.0) != random.random_bool(flip) {
                    kept += 1.0;
                    correct += f64::from(clean * point.kappa > 0.0);
                }
            }
            let error = (point.p_correct * (1.0 - point.p_correct) / kept).sqrt();
            assert!(
                (correct / kept - point.p_correct).abs() < 5.0 * error,
                "{settings}: {point:?}"
            );
        }
    }
}

#[test]
fn the_profile_is_a_probability_in_every_corner() {
    let kappas = [-1e6, -50.0, -1e-9, 0.0, 1.0, 1e6];
    for start in ["", "Q = 1; R = 1", "Q = 1; R = -1", "Q = 1; R = 0.999999999"] {
        for noise in
            ["", "weight_overlap = 0", "weight_overlap = 0.999999", "flip_probability = 0.5"]
        {
            for point in kappa_profile(&perceptron(&format!("{start}; {noise}")), &kappas).unwrap()
            {
                assert!((0.0..=1.0).contains(&point.p_correct), "{start}; {noise}: {point:?}");
            }
        }
    }
    assert!(
        kappa_profile(&perceptron("rule = 'optimal'; overlap = 'oracle'; Q = 1"), &kappas).is_err()
    );
}

#[test]
fn caveats_appear_only_where_they_apply() {
    let optimal = |settings: &str| perceptron(&format!("rule = 'optimal'; {settings}"));
    for (settings, expected) in [
        ("weight_overlap = 0.8", Some("weight noise")),
        ("weight_overlap = 0.8; queries = true", None),
        ("weight_overlap = 0.8; overlap = 'oracle'", None),
        ("flip_probability = 0.1", None),
        ("queries = true", Some("freeze")),
        ("queries = true; overlap = 'oracle'", Some("ahead")),
    ] {
        let departure = known_departure(&optimal(settings));
        assert_eq!(departure.is_some(), expected.is_some(), "{settings}");
        assert!(departure.unwrap_or_default().contains(expected.unwrap_or_default()), "{settings}");
    }
    assert_eq!(known_departure(&perceptron("queries = true")), None);

    let missing = |settings: &str, quantity| missing_limit(&optimal(settings), 1.0, quantity);
    let stuck = "overlap = 'oracle'; flip_probability = 0.4; assumed_flip_probability = 0.2";
    assert!(missing(stuck, Quantity::EpsG).unwrap().contains("floor"));
    assert!(missing("overlap = 'oracle'", Quantity::Q).unwrap().contains("no limit"));
    assert_eq!(missing("overlap = 'oracle'", Quantity::EpsG), None);
    assert_eq!(missing("overlap = 'oracle'; Q = 1; R = 0.5", Quantity::Q), None);
}
