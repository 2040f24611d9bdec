//! The keys of a random two-layer network with formulas, other losses and other steps.

use super::draft::Draft;

/// Tells whether the network has momentum. It has so many `students` and `teachers`.
pub(super) fn draw(draft: &mut Draft, (students, teachers): (usize, usize), is_tree: bool) -> bool {
    // Averages over more than three fields take seconds.
    let is_small = students + teachers <= 3;
    let polynomials = ["x + x^2/4", "hermite(2, x)/2", "x - x^3/12"];
    let others = ["sin(x)", "max(x, 0.2*x)", "abs(x)", "tanh(2*x)"];
    let typed = [&polynomials[..], if is_small { &others } else { &[] }].concat();
    let mut fastest = 1.5;
    if draft.chance(0.5) {
        draft.set_choice("student.activation", &typed);
        draft.set_choice("teacher.activation", &typed);
        fastest = 0.15;
    } else if is_small && !draft.text.contains("teacher.v") && draft.chance(0.5) {
        let targets = if teachers == 1 {
            ["sign(y_1)", "atan(y_1)"]
        } else {
            ["y_1 + y_1*y_2/2", "tanh(y_1*y_2)"]
        };
        draft.set_choice("teacher.target", &targets);
    }
    if draft.chance(0.25) {
        draft.set_uniform("teacher.flip_probability", 0.0, 0.3);
    }
    if students + teachers == 2 && draft.chance(0.6) {
        draft.set_choice("training.loss", &["logistic", "hinge", "sqrt(1 + (output - label)^2)"]);
        draft.set_choice("observe.error", &["square", "class", "correlation"]);
    }
    let (eta, is_scaled) = (draft.scale(0.2 * fastest, fastest), draft.chance(0.2));
    draft.set(
        "training.eta",
        if is_scaled { format!("'{eta}*sqrt(30/N)'") } else { eta.to_string() },
    );
    draft.set_choice("training.second_layer", &["fixed", "slow"]);
    if draft.chance(0.2) {
        draft.set_list("training.feedback", students, |draft| draft.uniform(0.3, 1.2));
    }
    if !is_tree && draft.chance(0.35) {
        let batch = draft.pick(&["2", "7", "'N/8'", "'N/2'"]);
        draft.set("training.batch", batch);
    }
    if !is_tree && !draft.text.contains("weight_decay") {
        draft.set_choice("training.constraint", &["none", "none", "sphere"]);
    }
    let has_momentum = !is_tree && draft.chance(0.25);
    if has_momentum {
        draft.text = draft.text.replace("'backprop'", "'momentum'");
        draft.set_uniform("training.momentum", 0.2, 1.8);
    }
    has_momentum
}
