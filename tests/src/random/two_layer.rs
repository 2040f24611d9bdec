//! The keys of a random two-layer network.

use super::draft::{Draft, typed};
use super::{Network, Shared, data, general};

/// The shape of the two networks.
#[derive(Clone, Copy)]
struct Shape {
    students: usize,
    teachers: usize,
    is_tree: bool,
}

pub(super) fn draw(draft: &mut Draft, shared: &Shared) -> Network {
    draft.set("model", "'two-layer'");
    let rule = if shared.has_training_set || draft.chance(0.8) {
        draft.set_choice("training.rule", &["backprop"])
    } else {
        draft.set_choice("training.rule", &["natural-gradient", "matrix-momentum", "optimal"])
    };
    let is_backprop = rule == "backprop";
    let is_tree = is_backprop && draft.chance(0.15);
    // The theories of these cost too much for wider networks.
    let is_costly = rule == "optimal" || shared.has_training_set || draft.chance(0.3);
    let widest = if is_costly { 2 } else { 3 };
    let teachers = draft.count(1..=widest);
    let students = if is_tree || draft.chance(0.6) { teachers } else { draft.count(1..=widest) };
    let shape = Shape { students, teachers, is_tree };
    overlaps(draft, shared, shape, is_backprop);
    if rule == "optimal" || draft.chance(0.45) {
        shared.set_noise(draft, "teacher.noise_std", 0.02, 0.7);
    }
    if rule != "optimal" && draft.chance(0.2) {
        draft.set_schedule("training.weight_decay", 0.001, 0.2);
    }
    let mut has_memory = rule == "matrix-momentum";
    let is_general = is_backprop && !shared.has_training_set && draft.chance(0.45);
    match rule {
        _ if is_general => {
            has_memory = general::draw(draft, (students, teachers), is_tree);
        }
        "backprop" => backpropagation(draft, shared, shape, is_costly),
        "natural-gradient" => {
            draft.set_schedule("training.eta", 0.02, 0.3);
            let ridge = draft.scale(1e-3, 0.1);
            draft.set("training.ridge", ridge);
        }
        "matrix-momentum" => {
            draft.set_schedule("training.eta", 0.02, 0.3);
            draft.set_uniform("training.momentum", 0.2, 1.5);
            draft.set_choice("training.fisher", &["exact", "single"]);
        }
        _ if draft.chance(0.3) => draft.set_schedule("training.L", 0.5, 1.5),
        _ => {}
    }
    if draft.chance(0.15) {
        draft.set("observe.align", true);
    }
    let mut observables = Vec::from(["eps_p", "Q_1_1", "R_1_1", "w_1"].map(String::from));
    observables.push(format!("R_{students}_{teachers}"));
    let mut network = Network { observables, is_reducible: true, has_memory };
    if is_general && !is_tree && draft.chance(0.5) {
        data::draw(draft, teachers, &mut network);
    }
    network
}

fn overlaps(draft: &mut Draft, shared: &Shared, shape: Shape, may_be_alike: bool) {
    let Shape { students, teachers, is_tree } = shape;
    draft.set("network.architecture", if is_tree { "'tree'" } else { "'full'" });
    draft.set("teacher.hidden", teachers);
    draft.set("student.hidden", students);
    let lengths = |draft: &mut Draft, units, low, high| {
        if may_be_alike && draft.chance(0.35) {
            vec![draft.scale(low, high); units]
        } else {
            draft.list(units, |draft| draft.scale(low, high))
        }
    };
    let (t, q) = (lengths(draft, teachers, 0.4, 3.0), lengths(draft, students, 0.03, 2.0));
    draft.set("teacher.T", format!("{t:?}"));
    draft.set("student.Q", format!("{q:?}"));
    if draft.chance(0.4) {
        draft.set_list("teacher.v", teachers, signed);
    }
    if shared.is_random_start || (may_be_alike && draft.chance(0.2)) {
        return;
    }
    // Cosines below 1/3 keep the matrix of all overlaps positive, for up to three units each.
    let largest = draft.pick(&[1e-4, 0.02, 0.3, 0.3, 0.3]);
    let mut overlap = |i: usize, n: usize| {
        let cosine = if is_tree && i != n { 0.0 } else { largest * draft.uniform(-0.5, 1.0) };
        typed(cosine * (q[i] * t[n]).sqrt())
    };
    let r: Vec<Vec<f64>> =
        (0..students).map(|i| (0..teachers).map(|n| overlap(i, n)).collect()).collect();
    draft.set("student.R", format!("{r:?}"));
}

fn signed(draft: &mut Draft) -> f64 {
    draft.pick(&[1.0, 1.0, 1.0, -1.0]) * draft.uniform(0.3, 1.5)
}

fn backpropagation(draft: &mut Draft, shared: &Shared, shape: Shape, is_costly: bool) {
    // The theory of a unit without a closed form takes seconds, so those are drawn less often.
    let mut activations = ["erf", "erf", "erf", "relu", "relu", "linear", "tanh"].repeat(3);
    activations.extend(["gelu", "softplus"].into_iter().filter(|_| shape.students <= 2));
    let activation = draft.set_choice("network.activation", &activations);
    let fastest = if matches!(activation, "erf" | "tanh") { 2.5 } else { 0.8 };
    if draft.chance(0.15) {
        let rate = |_| draft.schedule("training.eta", 0.05, fastest);
        let rates: Vec<String> = (0..shape.students).map(rate).collect();
        draft.set("training.eta", format!("[{}]", rates.join(", ")));
    } else {
        draft.set_schedule("training.eta", 0.05, fastest);
    }
    if draft.chance(0.4) {
        draft.set_list("student.w", shape.students, signed);
    }
    let is_small = is_costly && shape.students + shape.teachers <= 3;
    let may_be_fast = is_costly && !shared.has_training_set;
    let modes: &[&str] = if may_be_fast { &["fixed", "slow", "fast"] } else { &["fixed", "slow"] };
    let second_layer = draft.set_choice("training.second_layer", modes);
    if second_layer != "fixed" {
        draft.set_schedule("training.eta_w", 0.03, 0.5 * fastest);
    }
    let mut is_fast = second_layer == "fast";
    if !is_fast && is_small && draft.chance(0.15) {
        draft.set("network.output", "'erf'");
    } else if !is_fast && (is_small || activation == "erf") && draft.chance(0.25) {
        is_fast = thresholds(draft, shape, may_be_fast && activation == "erf");
    }
    if is_fast {
        draft.set("theory.fast_variables", "'exact'");
    }
    if !shared.has_training_set && draft.chance(0.1) {
        draft.set_choice("optimize.method", &["global", "local", "constant"]);
        let controls = ["eta", "eta-per-unit", "eta-and-decay"];
        if draft.set_choice("optimize.controls", &controls) == "eta-and-decay" {
            draft.set_uniform("optimize.weight_decay_max", 0.1, 1.0);
        }
        draft.set_uniform("optimize.eta_max", 0.5, 3.0);
        let cells = draft.count(1..=8);
        draft.set("optimize.cells", cells);
    }
}

/// Tells whether they are fast.
fn thresholds(draft: &mut Draft, shape: Shape, may_be_fast: bool) -> bool {
    draft.set_list("teacher.theta", shape.teachers, |draft| draft.uniform(-1.0, 1.0));
    draft.set_list("student.theta", shape.students, |draft| draft.uniform(-0.5, 0.5));
    let modes: &[&str] =
        if may_be_fast && shape.students == 1 { &["slow", "fast"] } else { &["fixed", "slow"] };
    let mode = draft.set_choice("training.thresholds", modes);
    if mode != "fixed" {
        draft.set_schedule("training.eta_theta", 0.05, 1.0);
    }
    mode == "fast"
}
