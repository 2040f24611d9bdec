//! The perceptron's theory against reference values, closed forms and a finite network.

mod analysis;
mod chain;
mod curves;
mod fluctuations;
mod profile;
mod reference;

use orderpar_model::perceptron::Perceptron;
use orderpar_theory::perceptron::{Asymptotics, analyze, curve};

use crate::case;

/// The self-estimated optimal rule for λ = 0.1, as a user would write it.
const SPELLED_OUT: &str = "rule = 'custom'; modulation = 'sqrt((1-Q)/(2*pi)) * 0.8 \
    * exp(-Q*kappa^2/(2*(1-Q))) / (0.1 + 0.4*erfc(-kappa*sqrt(Q/(2*(1-Q)))))'; \
    flip_probability = 0.1";

/// The perceptron with the given `key = value; …`, each key under its own table.
fn perceptron(settings: &str) -> Perceptron {
    let mut text = String::from("time.alpha_max = 10\n");
    for setting in settings.split(';').map(str::trim).filter(|setting| !setting.is_empty()) {
        let table = match setting.split(' ').next().unwrap() {
            "flip_probability" | "weight_overlap" | "drift" => "teacher",
            "Q" | "R" => "student",
            "queries" => "data",
            _ => "training",
        };
        text += &format!("{table}.{setting}\n");
    }
    case("perceptron", &text).dynamics.perceptron().unwrap().clone()
}

/// The whole curve, as rows of ε_g, ρ, Q, R and perhaps E and the estimate.
fn rows(settings: &str, alphas: &[f64]) -> Vec<Vec<f64>> {
    let curve = curve(&perceptron(settings), alphas, None).unwrap();
    assert_eq!(curve.stopped, None, "{settings}");
    curve.rows
}

fn eps_g(settings: &str, alpha: f64) -> f64 {
    rows(settings, &[alpha])[0][0]
}

fn analysis(settings: &str) -> Asymptotics {
    analyze(&perceptron(settings)).unwrap()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64, what: &str) {
    let is_close = (actual - expected).abs() <= relative * expected.abs();
    assert!(is_close, "{what}: {actual} is not {expected}");
}
