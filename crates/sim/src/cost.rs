//! What a scheduler needs to know before any task exists.

use orderpar_model::{Engine, Ensemble, Inputs, Model};

use crate::reduced::{BATCH, LANES};
use crate::start::{Wiring, has_drift};

/// The weights that the ensembles of one task may hold together. Beyond the cache, sharing costs
/// more than it saves.
const SHARED_BYTES: f64 = 2e6;
/// Beyond this many ensembles, drawing the inputs is a negligible part of a task.
const MOST_SHARED: f64 = 16.0;

/// Rough needs of an ensemble. They are the same on every machine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cost {
    /// The most runs in one task.
    pub runs_per_task: u64,
    /// The time for one example of one run, in a full task on a typical core.
    pub seconds_per_example: f64,
    /// The memory of a full task of this ensemble alone, with its records and a saved state.
    pub bytes_per_task: u64,
    /// The most ensembles that one task should hold.
    pub max_shared: usize,
}

/// Estimates the needs of `ensemble`, at once and whatever its size.
pub fn cost(ensemble: &Ensemble) -> Cost {
    let wiring = Wiring::of(&ensemble.dynamics);
    let [branches, teachers, students] =
        [wiring.branches, wiring.teachers, wiring.students].map(|count| count as f64);
    let (size, vectors) = (ensemble.size as f64, teachers + students);
    let draws = if has_drift(&ensemble.dynamics) { 2.0 } else { 1.0 };
    let units = branches * vectors;
    let row = match ensemble.dynamics.model {
        Model::Perceptron(_) => 6.0,
        Model::TwoLayer(_) => 1.0 + branches * students * (0.5 * students + teachers + 2.5),
    };
    // Saving holds the records twice and the state three times.
    let records = 16.0 * row * ensemble.steps.len() as f64;
    let overlaps = 32.0 * units * units;

    let (runs, nanoseconds, bytes, shared) = match ensemble.engine {
        Engine::Microscopic => {
            let input = if ensemble.dynamics.inputs == Inputs::Gaussian { 0.5 } else { 0.15 };
            let component = draws * (input + 0.05 * teachers + 0.1 * students);
            let weights = 8.0 * units * size;
            let shared = (SHARED_BYTES / weights).clamp(2.0, MOST_SHARED);
            let bytes = 3.0 * weights + 48.0 * branches * size + records;
            (1, branches * size * component + 35.0 + 5.0 * units, bytes, shared)
        }
        Engine::Reduced => {
            let entries = branches * students * vectors;
            let lane = 32.0 * entries + 4.0 * BATCH as f64 * (units + branches + 4.0) + records;
            (LANES, draws * (2.0 + 2.2 * units + 0.55 * entries), LANES as f64 * lane, 1.0)
        }
    };
    Cost {
        runs_per_task: runs as u64,
        seconds_per_example: 1e-9 * nanoseconds,
        // The cast saturates.
        bytes_per_task: (bytes + overlaps) as u64,
        max_shared: shared as usize,
    }
}

/// Whether the two can go in one task, which then draws each input once for both.
///
/// Ensembles with one seed and N see the same examples whether or not they share a task.
pub fn shares_inputs(a: &Ensemble, b: &Ensemble) -> bool {
    let key = |ensemble: &Ensemble| {
        let dynamics = &ensemble.dynamics;
        let inputs = (dynamics.inputs, Wiring::of(dynamics).branches, has_drift(dynamics));
        (ensemble.engine, ensemble.seed, ensemble.size, inputs)
    };
    a.engine == Engine::Microscopic && key(a) == key(b) && a.steps == b.steps
}
