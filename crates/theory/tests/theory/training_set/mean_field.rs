//! The mean-field solver where the answer is known. Its errors must cover the truth for every
//! recorded quantity, between its own time steps too.

use orderpar_theory::Curve;

use super::{dynamics, evenly, fresh_curve, whole_curve};

/// The misses in units of the stated errors, in increasing order.
fn misses(curve: &Curve, truth: &Curve) -> Vec<f64> {
    assert_eq!(curve.rows.len(), truth.rows.len());
    let pairs = curve.rows.concat().into_iter().zip(truth.rows.concat());
    let scaled =
        pairs.zip(curve.errors.concat()).map(|((a, b), error)| (a - b).abs() / (error + 1e-9));
    let mut misses: Vec<f64> = scaled.collect();
    misses.sort_by(f64::total_cmp);
    misses
}

fn worst_miss(curve: &Curve, truth: &Curve) -> f64 {
    misses(curve, truth).pop().unwrap()
}

/// Each error is an interval at 99.3%. A table holds about fifty independent values, of which a right
/// solver puts a tenth outside, or one beyond 1.6 errors, about once in a hundred seeds.
#[track_caller]
fn assert_covers(curve: &Curve, truth: &Curve) {
    let misses = misses(curve, truth);
    let (usual, worst) = (misses[misses.len() * 9 / 10], misses[misses.len() - 1]);
    assert!(usual < 1.0 && worst < 1.6, "the truth is often {usual} errors away, and once {worst}");
    for (row, errors) in curve.rows.iter().zip(&curve.errors) {
        assert!(errors[0] < 0.03 * row[0], "eps_g = {} has an error of {}", row[0], errors[0]);
    }
}

#[test]
fn a_custom_rule_equal_to_hebbs_gives_the_exact_curve() {
    let alphas = evenly(6.0, 200);
    let curve = |rule: &str, ratio: f64| {
        let lines = format!(
            "data.training_set = {ratio}; teacher = {{ flip_probability = 0.1, weight_overlap = 0.9 }}
             training = {{ {rule}, weight_decay = 0.2 }}"
        );
        whole_curve(&dynamics("perceptron", &lines), &alphas)
    };
    let solved = curve("rule = 'custom', modulation = '1'", 1.5);
    assert_covers(&solved, &curve("rule = 'hebb'", 1.5));
    assert!(worst_miss(&solved, &curve("rule = 'hebb'", 1.65)) > 2.0);
}

#[test]
fn a_linear_network_with_a_schedule_gives_the_exact_curve() {
    let alphas = evenly(4.0, 100);
    let curve = |decay: &str, ratio: f64| {
        let lines = format!(
            "data.training_set = {ratio}; network.activation = 'linear'
             teacher = {{ T = 1.5, v = 0.8, noise_std = 0.4 }}
             student = {{ Q = [[1, 0.2], [0.2, 0.5]], R = [[0.3], [0.1]], w = [0.9, -0.6] }}
             training = {{ eta = [0.4, 0.7], weight_decay = {decay} }}"
        );
        whole_curve(&dynamics("two-layer", &lines), &alphas)
    };
    let solved = curve("'if(alpha < 50, 0.05, 0)'", 0.8);
    assert_covers(&solved, &curve("0.05", 0.8));
    assert!(worst_miss(&solved, &curve("0.05", 0.88)) > 2.0);
}

#[track_caller]
fn assert_like_fresh_examples(model: &str, lines: &str, end: f64) {
    let dynamics = dynamics(model, &format!("data.training_set = 1e7; {lines}"));
    let alphas = evenly(end, 60);
    assert_covers(&whole_curve(&dynamics, &alphas), &fresh_curve(&dynamics, &alphas));
}

#[test]
fn a_rule_with_a_jump_on_a_huge_set() {
    let lines = "training = { rule = 'rosenblatt', eta = 'if(alpha < 2, 1, 0.3)' }";
    assert_like_fresh_examples("perceptron", lines, 5.0);
}

#[test]
fn the_adaptive_optimal_rule_on_a_huge_set() {
    let lines = "teacher.flip_probability = 0.1; student = { Q = 0.09, R = 0.09 }
                 training = { rule = 'optimal', assumed_flip_probability = 'adaptive' }";
    assert_like_fresh_examples("perceptron", lines, 4.0);
}

#[test]
fn a_relu_network_with_slow_layers_on_a_huge_set() {
    let lines = "network.activation = 'relu'; teacher = { theta = 0.3, noise_std = 0.2 }
                 student = { Q = [0.5, 0.8], R = [[0.2], [-0.1]], w = [0.7, 0.3] }
                 training = { eta = [0.8, 0.5], eta_w = 0.3, second_layer = 'slow', thresholds = 'slow' }";
    assert_like_fresh_examples("two-layer", lines, 3.0);
}

#[test]
#[ignore = "takes several seconds"]
fn a_tree_with_an_erf_output_on_a_huge_set() {
    let lines = "network = { architecture = 'tree', output = 'erf', activation = 'linear' }
                 teacher.hidden = 2; student = { Q = [0.5, 1], R = [0.1, 0.3] }";
    assert_like_fresh_examples("two-layer", lines, 3.0);
}
