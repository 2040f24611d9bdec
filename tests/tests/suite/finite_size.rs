//! The order 1/N against many runs, and the studies that are built on it.

use orderpar::{Experiment, Options};
use orderpar_tests::{Setup, first_case};
use serde_json::Value;

/// N, and the runs for a setting that is quick to simulate.
#[derive(Clone, Copy)]
struct Scale(u32, u32);

/// The bias stands out as √(runs/N), and the runs cost N each, so a small N shows it for little.
const SMALL: Scale = Scale(40, 60_000);
const LARGE: Scale = Scale(200, 1_000_000);

/// At five standard errors, the 900 comparisons at one scale raise a false alarm once in 2000 seeds. No
/// bias at all, and a variance that is too large by thrice the next order, must each be rejected.
fn assert_matches(Scale(size, runs): Scale, keys: &str) {
    let next_order = 6.0 / f64::from(size);
    let setup = Setup::new(&format!(
        "time.alphas = [1, 2]\nsimulation = {{ N = {size}, runs = {runs}, engine = 'reduced' }}\n{keys}"
    ));
    let outcome = setup.check(&[]);
    let rows: Vec<_> = outcome
        .rows()
        .filter(|row| row.std.unwrap() > 1e-9 && row.predicted_bias.is_some())
        .collect();
    assert!(
        2 * rows.len() > outcome.rows().filter(|row| row.std.unwrap() > 1e-9).count(),
        "{keys}"
    );
    let largest_bias = rows.iter().map(|row| row.predicted_bias.unwrap().abs()).fold(0.0, f64::max);
    let bias_fits = |row: &orderpar::Row<'_>, factor: f64| {
        let gap = row.mean.unwrap() - row.theory.unwrap() - factor * row.predicted_bias.unwrap();
        gap.abs() < 5.0 * row.sem.unwrap() + next_order * largest_bias
    };
    let leeway = 5.0 * (2.0 / f64::from(runs)).sqrt() + next_order;
    let variance_fits = |row: &orderpar::Row<'_>, factor: f64| {
        ((row.std.unwrap() / row.predicted_std.unwrap()).powi(2) / factor - 1.0).abs() < leeway
    };
    for row in &rows {
        assert!(bias_fits(row, 1.0) && variance_fits(row, 1.0), "{keys}\n{row:?}");
        assert!(!variance_fits(row, 1.0 + 3.0 * leeway), "{keys}\n{row:?}");
    }
    assert!(rows.iter().any(|row| !bias_fits(row, 0.0)), "{keys}");
}

/// A test of each of these functions at the small scale, and one of all at the large.
macro_rules! at_both_scales {
    ($($setting:ident),*) => {
        mod small {
            $(#[test]
            fn $setting() {
                super::$setting(super::SMALL);
            })*
        }

        #[test]
        #[ignore = "takes minutes"]
        fn all_match_a_million_runs() {
            $($setting(LARGE);)*
        }
    };
}

at_both_scales!(
    thresholds_trees_and_relus,
    two_units_with_noise_and_decay,
    three_units_from_a_random_start,
    every_kind_of_step,
    optimisers_that_mix_the_vectors,
    blocks_sources_and_drift,
    blocks_from_a_random_start,
    the_logistic_loss_on_flipped_labels,
    typed_models_that_mix_their_vectors,
    typed_models_with_tokens_and_scalars,
    the_optimal_perceptron_from_zero,
    adatron_with_drift_from_a_random_start
);

fn two_units_with_noise_and_decay(scale: Scale) {
    assert_matches(
        scale,
        "model = 'two-layer'
        teacher = { T = [[1.2, 0.3], [0.3, 0.8]], v = [1, 0.7], noise_std = 0.3 }
        student = { Q = [[0.8, 0.1], [0.1, 0.6]], R = [[0.3, 0.05], [-0.1, 0.25]], w = [0.5, 0.9] }
        training = { eta = '1.2 - 0.2 * alpha', second_layer = 'slow', weight_decay = 0.1 }
        observe.derived.product = 'R_1_1 * w_1'",
    );
}

/// Sanger's rule on two spikes.
const SANGER: &str = "model = 'custom'
    student = { Q = [0.8, 0.6], R = [[0.3, 0.2], [0.1, 0.3]] }
    random.c_n.normal = [0.9, 0.6]
    define.h_k = 'x_k + sum(n, M, c_n*R_k_n)'
    training.update = '0.3*h_i*(input + sum(n, M, c_n*B_n) - sum(k, i, h_k*J_k))'
    observe.error = '1 - sum(k, K, R_k_k^2/Q_k_k)/K'";

fn typed_models_that_mix_their_vectors(scale: Scale) {
    for keys in [
        "training.weight_decay = 0.2",
        "training.constraint = 'sphere'",
        "data.spectrum = { variances = [0.5, '1 + alpha/4'], teacher_shares = [0.3, 0.7] }",
        "training.batch = 2",
        "training.batch = 'N/4'\ndata.spectrum.variances = [0.5, 1.2]",
    ] {
        assert_matches(scale, &format!("{SANGER}\n{keys}"));
    }
}

fn typed_models_with_tokens_and_scalars(scale: Scale) {
    for keys in [
        "data.tokens = 3\ntraining.eta = 0.8\ntraining.weight_decay = 1\nobserve.error = 'acos(R_1_1/sqrt(Q_1_1))'
        training.update = '(1.5*prod(t, L, x_1_t*y_1_t > 0) - 0.2)*sum(t, L, sign(x_1_t)*input_t)/L'",
        "data.tokens = 2\nrandom.c.values = [-1, 1]\ntraining.batch = 'N/4'
        training.constraint = 'sphere'\ntraining.eta = 0.4\ntraining.loss = '(x_1_1 + x_1_2/2 + c*R_1_1 - y_1_1 - c)^2/2'",
        "random.noise.uniform = [-0.5, 0.5]\ndefine.miss = 'w*x_1 - y_1 - noise'\ntraining.loss = 'miss^2/2/sqrt(b)'
        scalars = { b = { start = 2, update = 'miss^2 - b/2' }, w = { start = 0.7, eta = 0.5 } }",
    ] {
        assert_matches(scale, &format!("model = 'custom'\nstudent.R = 0.4\n{keys}"));
    }
}

fn thresholds_trees_and_relus(scale: Scale) {
    for keys in [
        "teacher.theta = 0.5\nstudent = { Q = 0.6, R = 0.3 }\ntraining = { eta = '2/(1 + alpha)', thresholds = 'slow' }",
        "network.architecture = 'tree'\nteacher.T = [1, 2]\nstudent.R = 0.2\ntraining.second_layer = 'slow'",
        "network.activation = 'relu'\nstudent.R = 0.3\ntraining.eta = 0.6",
    ] {
        assert_matches(scale, &format!("model = 'two-layer'\n{keys}"));
    }
}

fn three_units_from_a_random_start(scale: Scale) {
    assert_matches(
        scale,
        "model = 'two-layer'\nteacher.T = [1, 2]\nstudent = { init = 'random', Q = [0.5, 0.3, 0.2] }",
    );
}

fn every_kind_of_step(scale: Scale) {
    for step in [
        "constraint = 'sphere', feedback = [1, 0.3]",
        "rule = 'momentum', momentum = 1.5, weight_decay = 0.1",
        "batch = 2",
        "batch = 'N/4', rule = 'momentum', constraint = 'sphere'",
    ] {
        assert_matches(
            scale,
            &format!(
                "model = 'two-layer'
            teacher = {{ T = 1.2, noise_std = 0.3 }}
            student = {{ Q = [[0.5, 0.05], [0.05, 0.3]], R = [[0.2], [-0.1]], w = [0.9, 0.7] }}
            training = {{ second_layer = 'slow', {step} }}"
            ),
        );
    }
}

fn optimisers_that_mix_the_vectors(scale: Scale) {
    // Their steps are dear, and their biases large.
    for (fewer, rule) in [
        (1, "'natural-gradient', eta = 0.2, ridge = 0.05"),
        (8, "'matrix-momentum', eta = 0.3, momentum = 1"),
        (8, "'matrix-momentum', eta = 0.3, momentum = 0.7, fisher = 'single'"),
    ] {
        assert_matches(
            Scale(scale.0, scale.1 / fewer),
            &format!(
                "model = 'two-layer'
                teacher = {{ T = 1.2, noise_std = 0.3 }}
                student = {{ Q = [[0.5, 0.05], [0.05, 0.3]], R = [[0.2], [-0.1]], w = [0.9, 0.7] }}
                training = {{ weight_decay = 0.1, rule = {rule} }}"
            ),
        );
    }
}

fn blocks_sources_and_drift(scale: Scale) {
    for structure in [
        "data.spectrum = { variances = [0.4, '1.5 + 0.2*alpha'], shares = [0.6, 0.4], teacher_shares = [0.3, 0.7] }",
        "data.mixture = { means = [[1], [-0.5]], labels = [1, -0.5], shares = [1, 2] }",
        "tasks = { v = [[1], [-0.5]], shares = ['1 + alpha', 1], heads = 'separate' }",
        "teacher.drift = 0.2\ndata.spectrum.variances = [0.5, 1.5]",
        "training.batch = 'N/4'\ndata.spectrum.variances = [0.5, 1.5]\ntasks.v = [[1], [0.3]]",
    ] {
        assert_matches(
            scale,
            &format!(
                "model = 'two-layer'
            teacher.T = 1.2
            teacher.noise_std = 0.3
            student = {{ Q = [[0.5, 0.05], [0.05, 0.3]], R = [[0.2], [-0.1]], w = [0.9, 0.7] }}
            training.second_layer = 'slow'
            {structure}"
            ),
        );
    }
}

fn blocks_from_a_random_start(scale: Scale) {
    assert_matches(
        scale,
        "model = 'two-layer'
        student = { init = 'random', Q = 0.5 }
        data.spectrum = { variances = [0.4, 2], shares = [0.7, 0.3], teacher_shares = [0.4, 0.6] }",
    );
}

fn the_logistic_loss_on_flipped_labels(scale: Scale) {
    assert_matches(
        scale,
        "model = 'two-layer'
        teacher.flip_probability = 0.1
        student = { Q = 0.5, R = 0.2 }
        training = { loss = 'logistic', eta = 2 }
        observe.error = 'square'",
    );
}

fn the_optimal_perceptron_from_zero(scale: Scale) {
    assert_matches(
        scale,
        "model = 'perceptron'\nteacher.flip_probability = 0.1\ntraining.rule = 'optimal'",
    );
}

fn adatron_with_drift_from_a_random_start(scale: Scale) {
    assert_matches(
        scale,
        "model = 'perceptron'
        teacher = { drift = 0.1, weight_overlap = 0.9 }
        student = { init = 'random', Q = 1 }
        training = { rule = 'adatron', weight_decay = 0.05 }",
    );
}

/// How many standard errors an estimate in `summary.json` is from `expected`.
fn distance(estimate: &Value, expected: f64) -> f64 {
    (estimate["value"].as_f64().unwrap() - expected).abs() / estimate["error"].as_f64().unwrap()
}

fn study<'a>(case: &'a Value, observable: &str) -> &'a Value {
    case["scaling"]
        .as_array()
        .unwrap()
        .iter()
        .rfind(|study| study["observable"] == observable)
        .unwrap()
}

/// Each bound of four standard errors in the tests below raises a false alarm once in 15,000 seeds.
#[test]
fn a_scaling_study_recovers_the_limit_and_its_corrections() {
    let setup = Setup::new(
        "model = 'two-layer'
        teacher.T = 2
        student = { R = 0.2, w = 0.5 }
        training.second_layer = 'slow'
        time.alphas = [5]
        simulation = { N = [200, 400, 800, 1600], runs = 4000, engine = 'reduced' }",
    );
    let case = first_case(&setup.check(&[]));
    let study = study(&case, "Q_1_1");
    let predicted = |field: &str| study[field].as_f64().unwrap();
    assert!(distance(&study["spread_exponent"], -0.5) < 4.0, "{study:#}");
    assert!(distance(&study["extrapolated_mean"], predicted("theory")) < 4.0, "{study:#}");
    assert!(distance(&study["n_bias"], predicted("predicted_n_bias")) < 4.0, "{study:#}");
    assert!(
        distance(&study["sizes"][3]["n_variance"], predicted("predicted_n_variance")) < 4.0,
        "{study:#}"
    );
    assert!(
        distance(&study["sizes"][3]["n_variance"], 1.3 * predicted("predicted_n_variance")) > 4.0,
        "{study:#}"
    );
}

#[test]
fn a_fast_weight_is_not_self_averaging() {
    let case =
        first_case(&Experiment::load("riegler-3.10").unwrap().check(&Options::new()).unwrap());
    for (observable, exponent, other) in
        [("R_1_1", -0.5, 0.0), ("Q_1_1", -0.5, 0.0), ("w_1", 0.0, -0.5)]
    {
        let study = study(&case, observable);
        assert!(distance(&study["spread_exponent"], exponent) < 4.0, "{study:#}");
        assert!(distance(&study["spread_exponent"], other) > 10.0, "{study:#}");
        assert_eq!(study["self_averaging"], exponent < 0.0);
    }
}

/// λ_u is the largest eigenvalue of this plateau in `tests/reference/two-layer.json`.
const UNSTABLE_RATE: f64 = 0.095_688;

/// The mean times of escape at N = 500 and 8000 of the ODE from a Gaussian seed, whose variance is
/// that of the 1/N theory. They were computed without this code; see `tests/reference/README.md`.
const ESCAPE_TIMES: [f64; 2] = [72.4, 88.1];

/// The instability is still building up at these N, which makes the slope steeper than 1/(2λ_u).
#[test]
fn a_plateau_lengthens_with_the_logarithm_of_the_size() {
    let slope = (ESCAPE_TIMES[1] - ESCAPE_TIMES[0]) / (8000.0_f64 / 500.0).ln();
    let experiment = Experiment::load_with("plateau-length", ["simulation.N=[500, 8000]"]).unwrap();
    let escape = first_case(&experiment.check(&Options::new()).unwrap())["escape"].take();
    assert!((escape["predicted_slope"].as_f64().unwrap() - 0.5 / UNSTABLE_RATE).abs() < 1e-3);
    assert!(
        distance(&escape["slope"], slope) < 4.0 && distance(&escape["slope"], 2.0 * slope) > 4.0,
        "{escape:#}"
    );
    assert!(distance(&escape["sizes"][1]["mean"], ESCAPE_TIMES[1]) < 4.0, "{escape:#}");
    assert!(
        distance(&escape["sizes"][1]["std"], escape["predicted_std"].as_f64().unwrap()) < 4.0,
        "{escape:#}"
    );
}
