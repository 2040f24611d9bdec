//! Limits of the exact solutions.

use orderpar_model::Dynamics;

use super::{dynamics, evenly, fresh_curve, whole_curve};

#[track_caller]
fn assert_like_fresh_examples(dynamics: &Dynamics) {
    let alphas = evenly(12.0, 24);
    let (stored, fresh) = (whole_curve(dynamics, &alphas), fresh_curve(dynamics, &alphas));
    for (stored, fresh) in stored.rows.concat().into_iter().zip(fresh.rows.concat()) {
        assert!((stored - fresh).abs() < 1e-7 * (1.0 + fresh.abs()), "{stored} is not {fresh}");
    }
}

#[test]
fn hebb_on_a_huge_set_is_hebb_on_fresh_examples() {
    for start in ["Q = 0", "Q = 2, R = -0.9", "Q = 1, R = 1"] {
        assert_like_fresh_examples(&dynamics(
            "perceptron",
            &format!(
                "data.training_set = 1e12; teacher = {{ flip_probability = 0.15, weight_overlap = 0.8 }}
                 student = {{ {start} }}; training = {{ rule = 'hebb', eta = 0.7, weight_decay = 0.3 }}"
            ),
        ));
    }
}

#[test]
fn a_linear_network_on_a_huge_set_is_one_on_fresh_examples() {
    assert_like_fresh_examples(&dynamics(
        "two-layer",
        "data.training_set = 1e12; network.activation = 'linear'
         teacher = { T = [[1, 0.3], [0.3, 2]], v = [1, -0.5], noise_std = 0.3 }
         student = { Q = [1, 0.5, 2], R = [[0.2, -0.1], [0, 0.3], [0.4, 0.1]], w = [0.5, -1, 0.8] }
         training = { eta = [0.6, 0.2, 0.4], weight_decay = 0.1 }",
    ));
}

/// As η → 0 the student ends at the least-squares solution nearest its start, here zero.
#[test]
fn slow_linear_learning_ends_at_least_squares() {
    let noise: f64 = 0.25;
    for (ratio, eps_g, eps_t) in [
        (3.0, 0.5 * noise / 2.0, 0.5 * noise * 2.0 / 3.0),
        (1.5, 0.5 * noise / 0.5, 0.5 * noise * 0.5 / 1.5),
        (0.4, 0.5 * (0.6 + noise * 0.4 / 0.6), 0.0),
    ] {
        let lines = format!(
            "data.training_set = {ratio}; network.activation = 'linear'; teacher.noise_std = 0.5
             student.Q = 0; training.eta = 1e-6"
        );
        let row = &whole_curve(&dynamics("two-layer", &lines), &[6e8]).rows[0];
        assert!((row[0] / eps_g - 1.0).abs() < 1e-5, "{} is not {eps_g}", row[0]);
        assert!((row[row.len() - 1] - eps_t).abs() < 1e-6, "{row:?} should end in {eps_t}");
    }
}

/// In the end every example has the same weight, and its own share of J is a shift of its field.
#[test]
fn hebb_ends_at_the_batch_solution() {
    let hebb = dynamics("perceptron", "data.training_set = 0.7; training.rule = 'hebb'");
    let row = &whole_curve(&hebb, &[1e9]).rows[0];
    let (along, across) = ((2.0 / std::f64::consts::PI).sqrt(), 0.7_f64.sqrt().recip());
    let error = |y: f64| {
        use orderpar_math::special::{normal_cdf, normal_density};
        2.0 * normal_density(y) * normal_cdf(-(along * y + 1.0 / 0.7) / across)
    };
    let eps_t: f64 = (0..80_000).map(|i| 1e-4 * error(1e-4 * (f64::from(i) + 0.5))).sum();
    assert!((row[0] - across.atan2(along) / std::f64::consts::PI).abs() < 1e-8);
    assert!((row[4] - eps_t).abs() < 1e-7, "{} is not {eps_t}", row[4]);
}
