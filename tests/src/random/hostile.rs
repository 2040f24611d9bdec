//! Random experiments that are hard on a quadrature or on the Gaussian law of the fields.

use super::draft::Draft;
use crate::Setup;

impl Setup {
    /// The hostile experiment of this `seed`.
    pub fn hostile(seed: u64) -> Self {
        let mut draft = Draft::new(seed);
        draft.set("model", "'two-layer'");
        let fastest = match seed % 6 {
            0 => oscillating(&mut draft),
            1 => steep(&mut draft),
            2 => heavy_tailed(&mut draft),
            3 => rare(&mut draft),
            4 => concentrated(&mut draft),
            _ => extreme_scales(&mut draft),
        };
        if !draft.text.contains("student.Q") {
            draft.set_uniform("student.Q", 0.3, 1.2);
            draft.set_uniform("student.R", 0.0, 0.25);
        }
        if !draft.text.contains("data.inputs") {
            draft.set_choice(
                "data.inputs",
                &["gaussian", "gaussian", "gaussian", "binary", "uniform"],
            );
        }
        let (eta, end) = (fastest * draft.scale(0.2, 1.0), draft.scale(0.5, 5.0));
        let (size, runs) = (draft.scale(40.0, 400.0).round(), draft.pick(&[30, 60, 100]));
        draft.set("training.eta", eta);
        draft.set("time.alphas", format!("[{}, {end}]", end / 2.0));
        draft.set("simulation", format!("{{ N = {size}, runs = {runs}, seed = {seed} }}"));
        Self::new(&draft.text)
    }
}

/// Gives one of the `formulas`, with `k` for its constant, to the student's unit or the teacher's.
fn set_unit(draft: &mut Draft, formulas: &[&str], k: f64) {
    let key = draft.pick(&["student.activation", "teacher.activation", "network.activation"]);
    set_formula(draft, key, formulas, k);
}

fn set_formula(draft: &mut Draft, key: &str, formulas: &[&str], k: f64) {
    let formula = draft.pick(formulas).replace('k', &k.to_string());
    draft.set(key, format!("'{formula}'"));
}

/// Like the others below, it returns a rate at which runs do not diverge.
fn oscillating(draft: &mut Draft) -> f64 {
    let k = draft.scale(3.0, 20.0);
    if draft.chance(0.25) {
        set_formula(
            draft,
            "teacher.target",
            &["cos(k*y_1)", "y_1*sin(k*y_1)", "sin(k*y_1^2/4)"],
            k,
        );
        return 1.0;
    }
    set_unit(draft, &["sin(k*x)", "cos(k*x)", "x + sin(k*x)/2", "sin(k*x)/(k*x)"], k);
    1.0 / (k * k)
}

fn steep(draft: &mut Draft) -> f64 {
    let k = draft.scale(5.0, 200.0);
    let units =
        ["tanh(k*x)", "ln(1 + exp(k*x))/k", "1/(1 + exp(-k*x))", "exp(-k*x^2)", "atan(k*x)"];
    set_unit(draft, &units, k);
    1.0 / k.sqrt()
}

fn heavy_tailed(draft: &mut Draft) -> f64 {
    let k = draft.uniform(0.3, 1.2);
    let targets =
        ["exp(k*y_1)", "k*y_1^4/5", "exp(k*y_1^2/8)", "k*ln(abs(y_1))", "abs(y_1)^(-k/8)"];
    set_formula(draft, "teacher.target", &targets, k);
    0.1
}

fn rare(draft: &mut Draft) -> f64 {
    let k = draft.uniform(2.0, 3.0);
    let targets = [
        "10*(y_1 > k)",
        "10*(abs(y_1 - 1) < 0.01*k)",
        "10*(y_1 + y_2 > 1.4*k)",
        "20*max(y_1 - k, 0)",
    ];
    set_formula(draft, "teacher.target", &targets, k);
    draft.set("student.hidden", 1);
    0.1
}

fn concentrated(draft: &mut Draft) -> f64 {
    let k = draft.uniform(1.0, 4.0);
    set_formula(draft, "data.spectrum.teacher_weight", &["i^(-k)", "i <= k", "exp(-i/k)"], k);
    draft.set_choice("data.inputs", &["binary", "uniform"]);
    if draft.set_choice("network.activation", &["erf", "relu", "linear", "x^2/2"]) == "linear" {
        draft.set_choice("observe.error", &["square", "class"]);
    }
    0.2
}

fn extreme_scales(draft: &mut Draft) -> f64 {
    let scale = draft.scale(1e-7, 1e3);
    if draft.set_choice("network.activation", &["erf", "tanh", "relu", "linear"]) == "linear" {
        draft.set("teacher.v", scale);
    } else {
        draft.set("teacher.T", scale * scale);
    }
    draft.set("teacher.noise_std", 0.3 * scale.min(1.0));
    draft.set("student.Q", scale * scale);
    0.5
}
