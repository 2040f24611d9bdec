//! The keys of a random typed model.

use super::draft::Draft;
use super::{Network, Shared};

pub(super) fn draw(draft: &mut Draft, shared: &Shared) -> Network {
    let (students, tokens) = (draft.count(1..=2), draft.pick(&[1, 1, 1, 2, 5]));
    draft.set("model", "'custom'");
    draft.set("student.hidden", students);
    draft.set_list("student.Q", students, |draft| draft.uniform(0.4, 1.2));
    if !shared.is_random_start {
        draft.set("student.R", "{ uniform = [0.05, 0.35] }");
    }
    // The fields are sums over the tokens, which keeps their number small.
    draft.set("data.tokens", tokens);
    let spike = draft.pick(&["", " + c*R_k_1", " + c*R_k_1 + b_k"]);
    draft.set("define.h_k", format!("'sum(t, L, x_k_t)/sqrt(L){spike}'"));
    let label = draft.pick(&["z", "erf(z)", "sign(z)", "abs(z)", "z^2/2"]);
    let label = label.replace('z', "(sum(t, L, y_1_t)/sqrt(L))")
        + if spike.is_empty() { "" } else { " + c/2" };
    draft.set("define.label", format!("'{label}'"));
    if !spike.is_empty() {
        match draft.count(0..=2) {
            0 => draft.set_uniform("random.c.normal", 0.2, 1.0),
            1 => draft.set("random.c.uniform", "[-1, 0.5]"),
            _ => draft.text += "random.c.values = [-1, 1]\nrandom.c.shares = [1, '1 + alpha/5']\n",
        }
    }
    let unit = draft.pick(&["h_k", "tanh(h_k)", "max(h_k, 0)", "h_k/sqrt(1 + Q_k_k)"]);
    draft.set("define.miss", format!("'label - sum(k, K, {unit})'"));
    let mut observables = vec!["R_1_1".to_owned(), "Q_1_1".to_owned()];
    let has_scalars = spike.contains("b_k");
    if has_scalars {
        draft.set_uniform("scalars.b_k.start", -0.3, 0.3);
        observables.push("b_1".to_owned());
    }
    if draft.chance(0.3) {
        let decay = draft.pick(&["0", "miss^2*J_i/4", "sum(k, i, Q_i_k*J_k)/5"]);
        draft.set("training.update", format!("'miss*sum(t, L, input_t)/sqrt(L) - {decay}'"));
        draft.set("observe.error", "'miss^2'");
        draft.text += if has_scalars { "scalars.b_k.update = 'miss/2 - b_k'\n" } else { "" };
    } else {
        let penalty = draft.pick(&["", " + Q_1_K^2/8", " + (Q_1_1 - 1)^2/(1 + alpha)"]);
        draft.set("training.loss", format!("'miss^2/2{penalty}'"));
        draft.text += if has_scalars { "scalars.b_k.eta = 0.3\n" } else { "" };
    }
    draft.set_schedule("training.eta", 0.05, 0.4);
    if draft.set_choice("training.constraint", &["none", "none", "sphere"]) == "none"
        && draft.chance(0.3)
    {
        draft.set_schedule("training.weight_decay", 0.005, 0.1);
    }
    let batch = draft.pick(&["1", "1", "1", "3", "'N/4'"]);
    draft.set("training.batch", batch);
    let has_spectrum = draft.chance(0.25);
    if has_spectrum {
        draft.set_list("data.spectrum.variances", 2, |draft| draft.uniform(0.3, 1.5));
    }
    Network { observables, is_reducible: true, has_memory: has_spectrum }
}
