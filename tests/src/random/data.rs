//! The keys of a random spectrum, mixture, set of tasks or drift.

use super::Network;
use super::draft::Draft;

/// For a fully connected network under backpropagation or momentum, with so many `teachers`.
pub(super) fn draw(draft: &mut Draft, teachers: usize, network: &mut Network) {
    let is_by_component = draft.chance(0.2);
    if is_by_component {
        components(draft);
        network.is_reducible = false;
    } else if draft.chance(0.5) {
        blocks(draft);
    }
    // The plain overlaps do not tell those of each block.
    network.has_memory |= draft.text.contains("data.spectrum");
    if !is_by_component && draft.chance(0.3) {
        draft.set_schedule("teacher.drift", 0.002, 0.3);
    }
    let has_own_labels = ["teacher.v", "teacher.target"].iter().any(|it| draft.text.contains(it));
    if has_own_labels || draft.chance(0.3) {
        return;
    }
    let count = draft.count(1..=3);
    let row = |_| draft.list(teachers, |draft| draft.uniform(-1.2, 1.2));
    let rows = format!("{:?}", Vec::from_iter((0..count).map(row)));
    if !draft.text.contains("teacher.activation") && draft.chance(0.5) {
        draft.set("data.mixture.means", rows);
        draft.set_list("data.mixture.labels", count, |draft| draft.pick(&[-1.0, 1.0]));
        schedules(draft, "data.mixture.shares", "share", count);
        return;
    }
    draft.set("tasks.v", rows);
    schedules(draft, "tasks.shares", "share", count);
    network.observables.push(format!("eps_g_{count}"));
    if draft.set_choice("tasks.heads", &["shared", "separate"]) == "separate" {
        network.observables.retain(|name| name != "w_1");
        network.observables.push("w_1_1".to_owned());
    }
}

/// A list of `count` schedules for `key`, whose files have this `column`.
fn schedules(draft: &mut Draft, key: &str, column: &str, count: usize) {
    let each = Vec::from_iter((0..count).map(|_| draft.schedule(column, 0.1, 2.0)));
    draft.set(key, format!("[{}]", each.join(", ")));
}

/// Two, which leaves room for all vectors in each at the least N.
fn blocks(draft: &mut Draft) {
    schedules(draft, "data.spectrum.variances", "variance", 2);
    draft.set_list("data.spectrum.shares", 2, |draft| draft.uniform(1.0, 1.7));
    if draft.chance(0.5) {
        draft.set_list("data.spectrum.teacher_shares", 2, |draft| draft.scale(0.01, 1.0));
    }
    if draft.chance(0.3) {
        schedules(draft, "data.spectrum.test_variances", "test_variance", 2);
    }
}

fn components(draft: &mut Draft) {
    let (power, floor) = (draft.uniform(0.2, 2.0), draft.scale(0.001, 0.5));
    if draft.chance(0.3) {
        let size = draft.count(30..=60);
        let rows = (1..=size).map(|i| format!("{i},{}\n", floor + (i as f64).powf(-power)));
        draft.tables.push(("modes.csv".to_owned(), rows.collect()));
        draft.set("data.spectrum.file", "'modes.csv'");
        draft.set("data.spectrum.columns", "{ variance = 2 }");
        draft.set("simulation.N", size);
    } else {
        draft.set("data.spectrum.variance", format!("'{floor} + i^(-{power})'"));
    }
    draft.set_choice("data.spectrum.teacher_weight", &["1", "1 + i/N", "i^(-0.5)"]);
}
