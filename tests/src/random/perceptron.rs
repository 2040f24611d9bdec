//! The keys of a random perceptron.

use super::draft::{Draft, typed};
use super::{Network, Shared};

const MODULATIONS: [&str; 7] = [
    "max(0, 1 - kappa)",
    "kappa <= 0.5",
    "exp(-kappa^2) / (1 + alpha / 10)",
    "1 / (1 + exp(2 * kappa))",
    "sqrt(Q + 0.1) * max(0.2 - kappa, 0)",
    "(1.1 - rho^2) * (abs(kappa) < 1)",
    "if(alpha < 3, 1, kappa <= 0)",
];

pub(super) fn draw(draft: &mut Draft, shared: &Shared) -> Network {
    draft.set("model", "'perceptron'");
    let rules = ["hebb", "rosenblatt", "adatron", "optimal", "optimal", "custom"];
    let rule = draft.set_choice("training.rule", &rules);
    let mut observables = Vec::from(["eps_p", "rho", "Q", "R"].map(String::from));
    let is_adaptive = rule == "optimal" && draft.chance(0.35);
    match rule {
        "optimal" if is_adaptive => {
            adaptive_rule(draft);
            observables.push("disagreement".to_owned());
        }
        "optimal" => informed_rule(draft),
        "custom" => drop(draft.set_choice("training.modulation", &MODULATIONS)),
        _ => draft.set_schedule("training.eta", 0.1, 2.5),
    }
    if rule == "adatron" || draft.chance(0.65) {
        let q = draft.scale(0.01, if rule == "optimal" { 0.9 } else { 4.0 });
        draft.set("student.Q", q);
        if !shared.is_random_start && draft.chance(0.6) {
            let r = typed(q.sqrt() * draft.uniform(-0.5, 0.9));
            draft.set("student.R", r);
        }
    }
    for (key, low, high) in
        [("teacher.flip_probability", 0.01, 0.4), ("teacher.weight_overlap", 0.5, 0.99)]
    {
        if draft.chance(0.35) {
            shared.set_noise(draft, key, low, high);
        }
    }
    if !shared.has_training_set && draft.chance(0.2) {
        draft.set_schedule("teacher.drift", 0.003, 0.5);
    }
    if !shared.has_training_set && !is_adaptive && draft.chance(0.2) {
        draft.set("data.queries", true);
    }
    if draft.chance(0.2) {
        draft.set_schedule("training.weight_decay", 0.003, 0.5);
    }
    Network { observables, is_reducible: true, has_memory: false }
}

fn adaptive_rule(draft: &mut Draft) {
    let share = draft.uniform(0.0, 1.0);
    if share < 0.6 {
        let kinds: &[&str] =
            if share < 0.2 { &["adaptive"] } else { &["adaptive", "adaptive-fast"] };
        draft.set_choice("training.assumed_flip_probability", kinds);
    }
    if !(0.2..0.6).contains(&share) {
        draft.set("training.assumed_weight_overlap", "'adaptive'");
    }
    if draft.chance(0.5) {
        draft.set_schedule("training.estimator_rate", 0.1, 3.0);
    }
    if draft.chance(0.5) {
        draft.set_uniform("training.estimator_start", 0.0, 0.5);
    }
}

fn informed_rule(draft: &mut Draft) {
    draft.set_choice("training.overlap", &["self", "oracle"]);
    if draft.chance(0.3) {
        draft.set_schedule("training.assumed_flip_probability", 0.01, 0.4);
    }
    if draft.chance(0.3) {
        draft.set_schedule("training.assumed_weight_overlap", 0.5, 0.99);
    }
}
