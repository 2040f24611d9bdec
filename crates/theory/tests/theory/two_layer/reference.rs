//! Every entry of the reference files.

use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{FastVariables, Init, Quantity};
use orderpar_theory::two_layer::{curve, fluctuations, plateau};
use serde_json::Value;

use super::{assert_close, network, spectrum};
use crate::{number, numbers, reference_file};

fn entries(section: &str) -> Vec<Value> {
    let entries = reference_file("two-layer")[section].as_array().unwrap().clone();
    assert!(!entries.is_empty());
    entries
}

fn network_of(entry: &Value) -> (TwoLayer, FastVariables) {
    let keys = [
        ("activation", "network.activation"),
        ("output", "network.output"),
        ("T", "teacher.T"),
        ("v", "teacher.v"),
        ("theta_teacher", "teacher.theta"),
        ("Q0", "student.Q"),
        ("R0", "student.R"),
        ("w0", "student.w"),
        ("theta0", "student.theta"),
        ("eta", "training.eta"),
        ("eta_theta", "training.eta_theta"),
        ("weight_decay", "training.weight_decay"),
    ];
    let given = keys.iter().filter_map(|(name, key)| Some(format!("{key} = {}", entry.get(name)?)));
    let mut lines: Vec<String> = given.collect();
    let layer = entry["second_layer"].as_str().unwrap();
    lines.push(format!("training.second_layer = '{}'", layer.split('_').next().unwrap()));
    lines.push(format!("teacher.noise_std = {}", entry["noise"].as_f64().unwrap_or(0.0).sqrt()));
    let by_ratio = entry["eta2_over_eta"].as_f64().map(|ratio| ratio * number(&entry["eta"]));
    if let Some(rate) = entry["eta2"].as_f64().or(by_ratio).filter(|_| layer != "fixed") {
        lines.push(format!("training.eta_w = {rate}"));
    }
    if entry.get("eta_theta").is_some() {
        lines.push("training.thresholds = 'slow'".to_owned());
    }
    if entry["architecture"] == "tree" {
        lines.push("network.architecture = 'tree'".to_owned());
    }
    let fast =
        if layer == "fast_mean_field" { FastVariables::AtMinimum } else { FastVariables::Exact };
    (network(&lines.join("\n")), fast)
}

/// The name of a quantity in the reference, and its indices.
fn address(quantity: Quantity) -> (&'static str, Vec<usize>) {
    match quantity {
        Quantity::StudentOverlap(i, k) => ("Q", vec![i, k]),
        Quantity::TeacherOverlap(i, n) => ("R", vec![i, n]),
        Quantity::Weight(i) => ("w", vec![i]),
        Quantity::Threshold(i) => ("theta", vec![i]),
        _ => ("eps_g", Vec::new()),
    }
}

fn element(value: &Value, indices: &[usize]) -> f64 {
    number(indices.iter().fold(value, |value, &index| &value[index]))
}

/// The first row of a curve and its slope, from a one-sided difference of third order.
fn start_and_drift(net: &TwoLayer, fast: FastVariables) -> (Vec<f64>, Vec<f64>) {
    let step = 1e-3;
    let rows = curve(net, fast, &[0.0, step, 2.0 * step, 3.0 * step], None).unwrap().rows;
    let slope = |k: usize| {
        (-11.0 * rows[0][k] + 18.0 * rows[1][k] - 9.0 * rows[2][k] + 2.0 * rows[3][k])
            / (6.0 * step)
    };
    (rows[0].clone(), (0..rows[0].len()).map(slope).collect())
}

#[test]
fn trajectories() {
    for entry in entries("trajectories") {
        let ((net, fast), alphas) = (network_of(&entry), numbers(&entry["alpha"]));
        let curve = curve(&net, fast, &alphas, None).unwrap();
        assert_eq!((curve.stopped, curve.rows.len()), (None, alphas.len()), "{}", entry["name"]);
        for (point, row) in curve.rows.iter().enumerate() {
            for (quantity, &value) in net.recorded().into_iter().zip(row) {
                let (name, indices) = address(quantity);
                let what = format!("{}: {quantity} at {}", entry["name"], alphas[point]);
                let absolute = if quantity == Quantity::EpsG { 1e-12 } else { 1e-9 };
                assert_close(value, element(&entry[name][point], &indices), 1e-6, absolute, &what);
            }
        }
    }
}

#[test]
fn drifts() {
    for entry in entries("drifts") {
        let (net, fast) = network_of(&entry);
        let (start, drift) = start_and_drift(&net, fast);
        for (column, quantity) in net.recorded().into_iter().enumerate() {
            let (name, indices) = address(quantity);
            let (actual, expected) = match entry.get(name) {
                Some(value) => (start[column], value),
                None => (drift[column], &entry[format!("d{name}")]),
            };
            let what = format!("{}: {quantity}", entry["name"]);
            assert_close(actual, element(expected, &indices), 1e-5, 0.0, &what);
        }
    }
}

#[test]
fn stability() {
    for entry in entries("stability") {
        let (net, fast) = network_of(&entry);
        let analysis = serde_json::to_value(spectrum(&net, fast).unwrap()).unwrap();
        for key in ["eta_c", "eta_opt", "lambda_1", "lambda_2", "eps_g_exponent"] {
            let what = format!("{}: {key}", entry["name"]);
            assert_close(number(&analysis[key]), number(&entry[key]), 1e-6, 0.0, &what);
        }
        let (actual, expected) =
            (numbers(&analysis["eigenvalues"]), numbers(&entry["eigenvalues"]));
        assert_eq!(actual.len(), expected.len(), "{}", entry["name"]);
        for (actual, expected) in actual.into_iter().zip(expected) {
            assert_close(actual, expected, 1e-6, 0.0, &format!("{}: an eigenvalue", entry["name"]));
        }
    }
}

#[test]
fn plateaus() {
    for entry in entries("plateaus") {
        let (mut net, fast) = network_of(&entry);
        let end = curve(&net, fast, &[5000.0], None).unwrap().rows.remove(0);
        for (quantity, value) in net.recorded().into_iter().zip(end) {
            let (name, indices) = address(quantity);
            assert_close(value, element(&entry[name], &indices), 1e-7, 0.0, name);
        }
        for seed in [0.0, 1e-8, 1e-3, 1e-2] {
            net.student.r[[0, 0]] = seed;
            let found = plateau(&net, fast, f64::INFINITY)
                .unwrap()
                .unwrap_or_else(|| panic!("none from {seed}"));
            assert_close(found.eps_g, number(&entry["eps_g"]), 1e-7, 0.0, "the height");
            assert_close(
                found.lambda_u,
                number(&entry["eigenvalue_real_parts"][0]),
                1e-6,
                0.0,
                "λ_u",
            );
        }
    }
}

#[test]
fn fast_threshold() {
    for entry in entries("fast_threshold") {
        let [t, r, q, theta, eta, eta_theta] =
            ["T", "R", "Q", "theta_teacher", "eta", "eta_theta"].map(|key| &entry[key]);
        let net = network(&format!(
            "teacher = {{ T = {t}, theta = {theta} }}; student = {{ R = {r}, Q = {q} }}
             training = {{ eta = {eta}, thresholds = 'fast', eta_theta = {eta_theta} }}"
        ));
        let (start, drift) = start_and_drift(&net, FastVariables::Exact);
        for (actual, key) in
            [(start[0], "eps_g"), (drift[1], "dQ"), (drift[2], "dR"), (start[4], "theta_mean")]
        {
            assert_close(actual, number(&entry[key]), 1e-3, 0.0, key);
        }
    }
}

#[test]
fn finite_size() {
    let reference = reference_file("finite-size");
    let [t, v, eta, r, q, w] = ["T", "v", "eta", "R0", "Q0", "w0"].map(|key| &reference[key]);
    let net = network(&format!(
        "teacher = {{ T = {t}, v = {v} }}; student = {{ R = {r}, Q = {q}, w = {w} }}
         training = {{ eta = {eta}, second_layer = 'slow' }}"
    ));
    let points = reference["points"].as_array().unwrap();
    let alphas: Vec<f64> = points.iter().map(|point| number(&point["alpha"])).collect();
    for (point, found) in points.iter().zip(fluctuations(&net, Init::Exact, &alphas).unwrap()) {
        let found = found.unwrap();
        for (column, quantity) in net.recorded().into_iter().enumerate() {
            let (name, what) = (address(quantity).0, format!("{quantity} at {}", point["alpha"]));
            let variance = found.covariance[[column, column]];
            assert_close(variance, number(&point["n_variance"][name]), 1e-4, 0.0, &what);
            assert_close(found.bias[column], number(&point["n_bias"][name]), 1e-4, 0.0, &what);
        }
    }
}
