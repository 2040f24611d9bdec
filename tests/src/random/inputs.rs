//! The keys of a random two-layer network under Adam, with averaged weights, on real inputs, or wider than its inputs.

use super::draft::Draft;
use super::{Network, Shared};
use crate::gaussian_rows;

pub(super) fn draw(draft: &mut Draft, shared: &Shared) -> Network {
    draft.set("model", "'two-layer'");
    let activation = draft.set_choice("network.activation", &["erf", "erf", "relu", "linear"]);
    let teachers = draft.count(1..=2);
    draft.set("teacher.hidden", teachers);
    draft.set_schedule("teacher.noise_std", 0.05, 0.5);
    if draft.set_choice("training.second_layer", &["fixed", "fixed", "slow"]) == "slow"
        && draft.chance(0.5)
    {
        draft.set("training.weight_decay_w", "'decay/2'");
        draft.set_schedule("define.decay", 0.01, 0.2);
    }
    let mut observables = vec!["R_1_1".to_owned(), "Q_1_1".to_owned()];
    if draft.chance(0.35) {
        let window = draft.schedule("observe.average", 0.2, 5.0);
        let window = draft.pick(&[window.as_str(), "'alpha'", "'max(0, alpha - 1)'"]).to_owned();
        draft.set("observe.average", window);
        observables.push("eps_avg".to_owned());
    }
    let mut network = Network { observables, is_reducible: false, has_memory: true };
    let kind = draft.count(0..=5);
    if kind == 0 && !shared.is_random_start {
        wide(draft);
        return network;
    }
    let students = draft.count(1..=2);
    draft.set("student.hidden", students);
    draft.set_list("student.Q", students, |draft| draft.uniform(0.3, 1.2));
    if !shared.is_random_start {
        draft.set("student.R", "{ uniform = [0, 0.3] }");
    }
    draft.set_schedule("training.eta", 0.05, if activation == "erf" { 1.0 } else { 0.4 });
    match kind {
        1 | 2 => adam(draft),
        3 => {
            draft.set_choice("data.latent.map", &["sign(x)", "tanh(x)", "max(x, 0)", "x"]);
            draft.set_uniform("data.latent.ratio", 0.2, 1.5);
        }
        4 => file(draft),
        _ => {
            draft.set_list("data.spectrum.variances", 2, |draft| draft.scale(0.1, 2.0));
            let lengths = [(); 2].map(|()| draft.list(teachers, |draft| draft.uniform(0.3, 0.9)));
            let matrices = lengths.map(|it| {
                Vec::from_iter((0..teachers).map(|n| {
                    Vec::from_iter((0..teachers).map(|m| if m == n { it[n] } else { 0.1 }))
                }))
            });
            draft.set("teacher.T", format!("{matrices:?}"));
            draft.set("observe.blocks", true);
            network.observables.push("R_1_1_2".to_owned());
            network.is_reducible = true;
        }
    }
    network
}

fn adam(draft: &mut Draft) {
    if draft.set_choice("training.rule", &["adam", "adam", "sign"]) == "adam" {
        let betas = [
            "[0.9, 0.999]",
            "[0.5, 0.8]",
            "[0, '1 - 2/N']",
            "['1 - 8/N', '1 - 1/N']",
            "['1 - 8/N', 0.9]",
        ];
        let betas = draft.pick(&betas);
        draft.set("training.betas", betas);
    }
    let batch = draft.pick(&[1, 1, 3]);
    draft.set("training.batch", batch);
    if draft.chance(0.4) {
        draft.set_list("data.spectrum.variances", 2, |draft| draft.scale(0.1, 2.0));
    }
}

/// Gaussian rows, so many that they are not memorised.
fn file(draft: &mut Draft) {
    let (size, power) = (draft.count(20..=40), draft.uniform(0.0, 0.8));
    let rows = gaussian_rows((100 * size, size), size as u64, |_, column| {
        (1.0 + column as f64).powf(-power)
    });
    let lines =
        rows.outer_iter().map(|row| row.map(|it| format!("{it:.3}")).to_vec().join(",") + "\n");
    draft.tables.push(("rows.csv".to_owned(), lines.collect()));
    draft.set("data.file", "'rows.csv'");
    draft.set("simulation.N", size);
}

fn wide(draft: &mut Draft) {
    let (students, size) = (draft.count(6..=10), draft.count(3..=6));
    draft.set("student.hidden", students);
    draft.set("student.w", 1.0 / students as f64);
    draft.set("student.init", "'shared'");
    draft.set_uniform("training.eta", 0.02, 0.3);
    draft.set_choice("theory.eta_squared", &["noise", "none"]);
    draft.set("simulation.N", size);
}
