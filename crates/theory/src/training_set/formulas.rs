//! What more than one theory of a training set needs.

use orderpar_model::perceptron::Knowledge;

/// ∫₀ᵗ exp(−`rate` s) ds.
pub(super) fn faded_time(rate: f64, time: f64) -> f64 {
    if rate == 0.0 { time } else { -(-rate * time).exp_m1() / rate }
}

/// The state of a perceptron with J·B = `r` and the squared length `outside` across B.
pub(super) fn perceptron_state(alpha: f64, r: f64, outside: f64) -> Knowledge {
    let q = outside + r * r;
    let (rho, one_minus_rho_squared) =
        if q > 0.0 { (r / q.sqrt(), outside / q) } else { (0.0, 1.0) };
    Knowledge {
        alpha,
        q,
        one_minus_q: 1.0 - q,
        rho,
        one_minus_rho_squared,
        disagreement: 0.0,
        far_disagreement: 0.0,
    }
}
