//! What a scheduler needs to know before any task exists.

use orderpar_model::two_layer::Rule;
use orderpar_model::{Engine, Ensemble, Inputs, Model};

use crate::microscopic::training_set::{STORED_BYTES, set_bytes, set_size};
use crate::reduced::{BATCH, LANES};
use crate::rules::committee::moving_vectors;
use crate::wiring::{Wiring, has_drift};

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
    let shape = Shape::of(ensemble);
    let Shape { branches, teachers, students, .. } = shape;
    let row = match ensemble.dynamics.model {
        Model::Perceptron(_) => 7.0,
        Model::TwoLayer(_) => 2.0 + branches * students * (0.5 * students + teachers + 2.5),
    };
    // Saving holds the records twice.
    let records = 16.0 * row * ensemble.steps.len() as f64;
    let (runs, (nanoseconds, bytes, shared)) = match ensemble.engine {
        Engine::Microscopic => (1, microscopic(ensemble, shape)),
        Engine::Reduced => (LANES, reduced(shape)),
    };
    let overlaps = 32.0 * shape.units() * shape.units();
    Cost {
        runs_per_task: runs as u64,
        seconds_per_example: 1e-9 * nanoseconds,
        // The cast saturates.
        bytes_per_task: (runs as f64 * (bytes + records) + overlaps) as u64,
        max_shared: shared as usize,
    }
}

/// A [`Wiring`] in numbers that cannot overflow.
#[derive(Clone, Copy)]
struct Shape {
    branches: f64,
    teachers: f64,
    students: f64,
    /// The random vectors for each example and branch.
    draws: f64,
}

impl Shape {
    fn of(ensemble: &Ensemble) -> Self {
        let wiring = Wiring::of(&ensemble.dynamics);
        Self {
            branches: wiring.branches as f64,
            teachers: wiring.teachers as f64,
            students: wiring.students as f64,
            draws: if has_drift(&ensemble.dynamics) { 2.0 } else { 1.0 },
        }
    }

    fn units(self) -> f64 {
        self.branches * (self.teachers + self.students)
    }
}

/// The nanoseconds for an example, the bytes for a run, and the ensembles to share a task.
fn microscopic(ensemble: &Ensemble, shape: Shape) -> (f64, f64, f64) {
    let Shape { branches, teachers, students, draws } = shape;
    let size = ensemble.size as f64;
    let rule =
        ensemble.dynamics.two_layer().map_or(Rule::Backprop, |network| network.training.rule);
    let moving = moving_vectors(rule, students as usize) as f64;
    let (square, fourth) = (moving * moving, moving * moving * moving * moving);
    let (rule_time, rule_bytes) = match rule {
        Rule::Backprop => (0.0, 0.0),
        Rule::NaturalGradient { .. } => (400.0 + fourth * (5.0 + 0.05 * square), 8.0 * fourth),
        Rule::MatrixMomentum { .. } => (200.0 + 3.0 * square * moving, 48.0 * square),
        Rule::Optimal => (if teachers > 1.0 { 1e5 } else { 2e3 }, 0.0),
    };
    let mixing = if rule.is_backprop() { 0.0 } else { 0.02 * square };

    let is_stored = ensemble.dynamics.training_set.is_some() && set_bytes(ensemble) <= STORED_BYTES;
    let is_slow = ensemble.dynamics.inputs == Inputs::Gaussian && !is_stored;
    let fields = if is_slow { 0.5 } else { 0.2 } + 0.05 * (teachers + moving);
    let pass = |component: f64| branches * size * component + 35.0 + 5.0 * shape.units();
    // Each record goes through the whole training set.
    let reviews = set_size(ensemble).unwrap_or(0) as f64 * ensemble.steps.len() as f64;
    let reviewing = pass(fields) * reviews / ensemble.examples().max(1) as f64;
    let time = pass(draws * (fields + 0.05 * moving) + mixing) + rule_time + reviewing;

    // Saving holds the weights three times.
    let weights = 8.0 * branches * (teachers + moving) * size;
    let inputs = 52.0 * branches * size + if is_stored { set_bytes(ensemble) } else { 0.0 };
    (time, 3.0 * weights + inputs + rule_bytes, (SHARED_BYTES / weights).clamp(2.0, MOST_SHARED))
}

/// As [`microscopic`].
fn reduced(shape: Shape) -> (f64, f64, f64) {
    let (units, entries) = (shape.units(), shape.students * shape.units());
    let bytes = 32.0 * entries + 4.0 * BATCH as f64 * (units + shape.branches + 4.0);
    (shape.draws * (2.0 + 2.2 * units + 0.55 * entries), bytes, 1.0)
}

/// Whether the two can go in one task, which then draws each input once for both.
///
/// Ensembles with one seed and N see the same examples whether or not they share a task.
pub fn shares_inputs(a: &Ensemble, b: &Ensemble) -> bool {
    let key = |ensemble: &Ensemble| {
        let dynamics = &ensemble.dynamics;
        let inputs = (dynamics.inputs, Wiring::of(dynamics).branches, has_drift(dynamics));
        (ensemble.engine, ensemble.seed, ensemble.size, inputs, set_size(ensemble))
    };
    a.engine == Engine::Microscopic && key(a) == key(b) && a.steps == b.steps
}
