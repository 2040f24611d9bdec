//! One run at finite N, as the exact Markov chain of R and W = Q − R² for Gaussian inputs.

use orderpar_model::Init;
use orderpar_model::perceptron::{Knowledge, Perceptron};
use rand::Rng;
use rand_distr::{ChiSquared, StandardNormal};

/// The recorded row after `steps` examples.
pub fn run(
    p: &Perceptron,
    init: Init,
    size: usize,
    steps: usize,
    random: &mut impl Rng,
) -> Vec<f64> {
    let n = size as f64;
    let rest = ChiSquared::new(n - 2.0).unwrap();
    let normal = |random: &mut dyn rand::RngCore| -> f64 { random.sample(StandardNormal) };
    let (mut r, mut w) = (p.r, (p.q - p.r * p.r).max(0.0));
    if init == Init::Random {
        r = normal(random) * (p.q / n).sqrt();
        w = (normal(random).powi(2) + random.sample(rest)) * p.q / n;
    }
    let mut disagreement = p.optimal_rule().map_or(0.0, |rule| rule.estimator_start);
    for step in 0..steps {
        let alpha = step as f64 / n;
        let known = knowledge(alpha, r, w, disagreement);
        // The input's components along B, and along the rest of J.
        let (mut x, mut y) = (normal(random), normal(random));
        let s = known.one_minus_rho_squared.sqrt();
        if p.queries && known.q > 0.0 {
            (x, y) = (s * x, -known.rho * x);
        }
        let (flip, overlap) = (p.flip_probability.at(alpha), p.weight_overlap.at(alpha));
        let blur =
            if overlap < 1.0 { (1.0 - overlap * overlap).sqrt() * normal(random) } else { 0.0 };
        let label = if (overlap * x + blur > 0.0) != random.random_bool(flip) { 1.0 } else { -1.0 };
        let kappa = if p.queries || known.q == 0.0 { 0.0 } else { label * (known.rho * x + s * y) };
        let push = label * p.modulation(&known, n.sqrt().recip()).at(kappa).unwrap() / n;
        let kept = 1.0 - p.weight_decay.at(alpha) / n;
        r = kept * r + push * x;
        w = (kept * w.sqrt() + push * y).powi(2) + push * push * random.sample(rest);
        if let Some(rule) = p.optimal_rule() {
            let disagrees = if kappa == 0.0 { 0.5 } else { f64::from(kappa < 0.0) };
            disagreement += rule.estimator_rate.at(alpha) / n * (disagrees - disagreement);
        }
        let cosine = 1.0 - p.drift.at(alpha) / n;
        if cosine < 1.0 {
            let t = normal(random);
            let along_rest = t / (t * t + random.sample(rest)).sqrt();
            let turned = cosine * r + ((1.0 - cosine * cosine) * w).sqrt() * along_rest;
            (r, w) = (turned, w + r * r - turned * turned);
        }
    }
    let mut row = Vec::new();
    p.record(&knowledge(steps as f64 / n, r, w, disagreement), &mut row);
    row
}

fn knowledge(alpha: f64, r: f64, w: f64, disagreement: f64) -> Knowledge {
    let q = r * r + w;
    let (rho, one_minus_rho_squared) = if q > 0.0 { (r / q.sqrt(), w / q) } else { (0.0, 1.0) };
    Knowledge {
        far_disagreement: 0.0,
        alpha,
        q,
        one_minus_q: 1.0 - q,
        rho,
        one_minus_rho_squared,
        disagreement,
    }
}
