//! The average of the student, J̄ ← J̄ + c (J − J̄) after each step, with c = min(1, h/τ).

use orderpar_model::Schedule;

use crate::two_layer::state::State;

/// A shorter window is taken to be this long. The average then lags by less than any figure that is stated.
pub const LEAST_WINDOW: f64 = 1e-7;

/// The rate c/h for the step of length `time` that begins at `alpha`.
pub fn rate(window: &Schedule, alpha: f64, time: f64) -> f64 {
    window.at(alpha + time).max(time).max(LEAST_WINDOW).recip()
}

/// Adds that step to a `drift` of `state` in which the average stands still. If the caller `restarts` the average
/// whenever the window is closed, nothing pulls it back to the student there.
pub fn follow(
    (window, restarts): (&Schedule, bool),
    state: &State,
    drift: &mut State,
    (alpha, time): (f64, f64),
) {
    // Without a window, the average moves with the student. That spares the integration an infinite stiffness.
    let is_copy = time == 0.0 && window.at(alpha) <= 0.0;
    let (rate, rows) =
        (if is_copy && restarts { 0.0 } else { rate(window, alpha, time) }, state.rows());
    let (inside, outside) =
        (time * &drift.inside + &state.inside, time * &drift.outside + &state.outside);
    if is_copy {
        *drift = drift.with_vectors(|vector| state.original(vector));
    }
    let (share, original) =
        (time * rate, |row: usize| row - row % rows + state.original(row % rows));
    for ((row, n), change) in drift.inside.indexed_iter_mut() {
        *change += rate * (inside[[original(row), n]] - inside[[row, n]]);
    }
    for ((row, k), change) in drift.outside.indexed_iter_mut() {
        let gap = |first: usize, second: usize| outside[[first, second]] - outside[[row, k]];
        let of_either = gap(original(row), k) + gap(row, original(k));
        *change += rate * ((1.0 - share) * of_either + share * gap(original(row), original(k)));
    }
    let first = state.memory.len() - state.w.len() - state.units();
    let scalars = state.w.iter().chain(&state.theta).zip(drift.w.iter().chain(&drift.theta));
    for ((scalar, moves), (average, change)) in
        scalars.zip(state.memory.iter().zip(&mut drift.memory).skip(first))
    {
        *change = rate * (scalar + time * moves - average) + if is_copy { *moves } else { 0.0 };
    }
}

/// The `state` with its average in place of the student.
pub fn averaged(state: &State) -> State {
    let (units, first) = (state.units(), state.memory.len() - state.w.len() - state.units());
    let (w, theta) = state.memory[first..].split_at(state.w.len());
    let vectors = state
        .with_vectors(|vector| if vector < units { state.rows() - units + vector } else { vector });
    State { w: w.to_vec(), theta: theta.to_vec(), ..vectors }
}

/// The `state` with the student in place of its average.
pub fn restarted(state: &State) -> State {
    let mut state = state.with_vectors(|vector| state.original(vector));
    state.memory.truncate(state.memory.len() - state.w.len() - state.units());
    state.memory.extend(state.w.iter().chain(&state.theta));
    state
}
