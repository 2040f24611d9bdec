//! Fast variables against their own Markov chains, and their limits.

use orderpar_math::linalg::semidefinite_cholesky;
use orderpar_model::FastVariables::{AtMinimum, Exact};
use orderpar_model::two_layer::{GeneralizationError, TwoLayer};
use orderpar_theory::two_layer::{availability, curve};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{assert_close, column, network, rows};

/// The mean and standard error of ε_g and of dQ_11/dα while the fast variables learn alone.
fn frozen_chain(net: &TwoLayer) -> [(f64, f64); 2] {
    let (g, teachers, training) = (&net.unit, net.teachers(), &net.training);
    let vectors = semidefinite_cholesky(&net.student.gram(&net.teacher.t)).unwrap();
    let (error, mut student) = (GeneralizationError::new(net), net.student.clone());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut batches = ndarray::Array2::<f64>::zeros((101, 2));
    for mut batch in batches.rows_mut() {
        for _ in 0..4000 {
            let input =
                ndarray::Array1::from_shape_fn(vectors.nrows(), |_| rng.sample(StandardNormal));
            let fields = vectors.dot(&input).to_vec();
            let (y, x) = fields.split_at(teachers);
            let output = |z: &[f64], w: &[f64], theta: &[f64]| {
                (0..w.len()).map(|i| w[i] * g.value(z[i] + theta[i])).sum::<f64>()
            };
            let noise = net.teacher.noise_std.at(0.0) * rng.sample::<f64, _>(StandardNormal);
            let gap = output(x, &student.w, &student.theta)
                - output(y, &net.teacher.v, &net.teacher.theta)
                - noise;
            let push =
                -training.eta[0].at(0.0) * gap * student.w[0] * g.slope(x[0] + student.theta[0]);
            batch[0] += error.at(&student) / 4000.0;
            batch[1] += (2.0 * push * x[0] + push * push) / 4000.0;
            for (i, rate) in training.second_layer.rates().iter().enumerate() {
                student.w[i] -= rate.at(0.0) * gap * g.value(x[i] + student.theta[i]);
            }
            for (i, rate) in training.thresholds.rates().iter().enumerate() {
                student.theta[i] -=
                    rate.at(0.0) * gap * student.w[i] * g.slope(x[i] + student.theta[i]);
            }
        }
    }
    let settled = batches.slice(ndarray::s![1.., ..]);
    [0, 1].map(|k| (settled.column(k).mean().unwrap(), settled.column(k).std(1.0) / 10.0))
}

/// Twelve comparisons at 4.5 standard errors of 100 batches: a false alarm has probability 2e-4.
#[test]
fn stationary_laws_match_the_chain_and_the_mean_field_does_not() {
    for lines in [
        "teacher.noise_std = 0.5; student.R = 0.6; training = { second_layer = 'fast', eta_w = 1.2 }",
        "teacher = { T = [1, 2], theta = 0.4 }; student = { R = 0.5, theta = [0.1, -0.3] }
         training = { second_layer = 'fast', eta_w = [0.4, 0.9] }",
        "network.activation = 'relu'; student.R = 0.5; training = { second_layer = 'fast', eta_w = 0.15 }",
        "network.architecture = 'tree'; teacher.hidden = 3; student.R = 0.6
         training = { second_layer = 'fast', eta_w = 0.5 }",
        "teacher = { theta = 0.7, noise_std = 0.4 }; student = { Q = 2, R = 0.8 }
         training = { thresholds = 'fast', eta_theta = 1 }",
        "teacher = { v = [0.6, 0.5], theta = -0.5 }; student = { hidden = 1, R = [[0.7, 0.6]], w = 1.2 }
         training = { thresholds = 'fast', eta_theta = 0.6 }",
    ] {
        let net = network(lines);
        let [eps_g, growth] = frozen_chain(&net);
        let (exact, q) = (rows(&net, &[0.0, 1e-4]), column(&net, "Q_1_1"));
        assert_close(exact[0][0], eps_g.0, 0.0, 4.5 * eps_g.1, lines);
        assert_close((exact[1][q] - exact[0][q]) / 1e-4, growth.0, 0.0, 4.5 * growth.1, lines);
        let mean_field = curve(&net, AtMinimum, &[0.0], None).unwrap().rows[0][0];
        assert!(eps_g.0 - mean_field > 10.0 * eps_g.1, "too blunt for {lines}");
    }
}

#[test]
fn the_mean_field_is_the_limit_of_a_quick_slow_layer() {
    let start = "teacher = { T = [1, 2], theta = [0.5, -0.3] }; student.R = 0.6";
    for (layers, rates) in [
        ("thresholds = 'SPEED'", "eta_theta = RATE"),
        ("thresholds = 'SPEED', second_layer = 'SPEED'", "eta_theta = RATE, eta_w = RATE"),
    ] {
        let net = |speed: &str, rate: &str| {
            let lines = format!("{start}; training = {{ {layers}, {rates} }}");
            network(&lines.replace("SPEED", speed).replace("RATE", rate))
        };
        let limit = curve(&net("fast", "1"), AtMinimum, &[3.0], None).unwrap().rows.remove(0);
        for (limit, quick) in limit.into_iter().zip(rows(&net("slow", "1e6"), &[3.0]).remove(0)) {
            assert_close(quick, limit, 1e-4, 1e-5, layers);
        }
    }
}

/// At Q = 1 the fourth moment exists up to a step of 2.8229.
#[test]
fn the_curve_stops_where_the_fourth_moment_ends() {
    let stopped = |step: f64| {
        let lines =
            format!("student.R = 0.5; training = {{ second_layer = 'fast', eta_w = {step} }}");
        curve(&network(&lines), Exact, &[0.0], None).unwrap().stopped
    };
    assert_eq!(stopped(2.8228), None);
    assert!(stopped(2.8230).unwrap().contains("training.eta_w"));
}

#[test]
fn a_fast_threshold_reports_the_error_of_its_grid() {
    let net = network("teacher.theta = 1; training = { eta = 1.3, thresholds = 'fast' }");
    let curve = curve(&net, Exact, &[6.0], None).unwrap();
    let q = column(&net, "Q_1_1");
    assert_close(curve.rows[0][q], 1.0618, 1e-3, 0.0, "Q");
    assert!(0.0 < curve.errors[0][q] && curve.errors[0][q] < 1e-3);
}

#[test]
fn beyond_the_exact_theory_the_mean_field_is_offered() {
    for lines in [
        "teacher.hidden = 5; training.second_layer = 'fast'",
        "teacher.hidden = 2; training.thresholds = 'fast'",
        "network.output = 'erf'; training.second_layer = 'fast'",
    ] {
        assert!(
            availability(&network(lines), Exact).unwrap_err().to_string().contains("mean-field")
        );
        assert_eq!(availability(&network(lines), AtMinimum), Ok(()));
    }
}
