//! What a scheduler needs to know before any task exists.
//!
//! The times are rough fits to timings on one core, in nanoseconds.

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::weights::Arithmetic;
use orderpar_model::two_layer::{Optimiser, Unit};
use orderpar_model::{Audit, Engine, Ensemble, Inputs, Model};

use crate::microscopic::arithmetic::arithmetic;
use crate::microscopic::training_set::{STORED_BYTES, set_bytes};
use crate::reduced::{DRAWN_AT_ONCE, LANES};
use crate::wiring::Wiring;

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
        Model::TwoLayer(ref net) => {
            2.0 + branches
                * students
                * (0.5 * students + teachers + 1.5 + net.sources.heads() as f64)
                + net.sources.tasks().len() as f64
        }
    };
    // Saving holds the records twice.
    let records = 16.0 * row * ensemble.steps.len() as f64;
    let (runs, Needs { nanoseconds, bytes, shared }) = match ensemble.engine {
        Engine::Microscopic => (1, microscopic(ensemble, shape)),
        Engine::Reduced => (LANES, reduced(ensemble, shape)),
        Engine::Plain => (1, plain(ensemble, shape)),
    };
    let (making, held) = generating(ensemble);
    let overlaps = held + 32.0 * shape.units() * shape.units();
    Cost {
        runs_per_task: runs as u64,
        seconds_per_example: 1e-9
            * (nanoseconds + making + averaging(ensemble) + following(ensemble)),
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
    blocks: f64,
    /// The random vectors for each example and branch.
    draws: f64,
    /// Of the step of a typed model.
    operations: f64,
}

impl Shape {
    fn of(ensemble: &Ensemble) -> Self {
        let wiring = Wiring::of(&ensemble.dynamics);
        Self {
            branches: wiring.branches as f64,
            teachers: wiring.teachers as f64,
            students: wiring.students as f64,
            blocks: wiring.blocks as f64,
            operations: ensemble
                .dynamics
                .typed()
                .map_or(0.0, |it| it.step.system().operations() as f64),
            draws: match (ensemble.dynamics.has_drift(), wiring.has_structure) {
                (false, _) => wiring.slots() as f64,
                (true, false) => 2.0,
                // Each axis is drawn, and kept orthogonal to the others.
                (true, true) => 1.0 + 2.0 * wiring.teachers as f64,
            },
        }
    }

    fn units(self) -> f64 {
        self.branches * (self.teachers + self.students)
    }
}

/// What one engine takes.
struct Needs {
    /// For one example of one run.
    nanoseconds: f64,
    /// For one run.
    bytes: f64,
    /// The ensembles that may share a task.
    shared: f64,
}

/// What an optimiser adds to backpropagation.
struct Overhead {
    /// The vectors that it moves in each branch.
    moving: f64,
    /// For each example, whatever N.
    nanoseconds: f64,
    /// For each example and component, to add the vectors to each other.
    mixing: f64,
    bytes: f64,
}

impl Overhead {
    fn of(ensemble: &Ensemble, shape: Shape) -> Self {
        let network = ensemble.dynamics.two_layer();
        let optimiser = network.map_or(Optimiser::Backprop, |network| network.training.optimiser);
        let moving = optimiser.moving_vectors(shape.students as usize) as f64;
        let (square, fourth) = (moving * moving, moving * moving * moving * moving);
        let (nanoseconds, bytes) = match optimiser {
            Optimiser::Backprop => (0.0, 0.0),
            // It mixes each unit with its own momentum alone.
            Optimiser::Momentum { .. } => {
                return Self {
                    moving,
                    nanoseconds: 20.0 * moving,
                    mixing: 0.04 * moving,
                    bytes: 0.0,
                };
            }
            // Each component takes a root and a quotient, and has two means.
            Optimiser::Adam { .. } => {
                return Self {
                    moving,
                    nanoseconds: 40.0 * moving,
                    mixing: 0.3 * moving,
                    bytes: 48.0 * moving * ensemble.size as f64,
                };
            }
            // It sets up K² linear equations, and solves them in K⁶ steps.
            Optimiser::NaturalGradient { .. } => {
                (400.0 + fourth * (5.0 + 0.05 * square), 8.0 * fourth)
            }
            // A few products of square matrices.
            Optimiser::MatrixMomentum { .. } => (200.0 + 3.0 * square * moving, 48.0 * square),
            // A quadrature over the teacher's fields.
            Optimiser::Optimal => (if shape.teachers > 1.0 { 1e5 } else { 2e3 }, 0.0),
        };
        let mixing = if optimiser.is_backprop() { 0.0 } else { 0.02 * square };
        Self { moving, nanoseconds, mixing, bytes }
    }
}

/// The time for one example that making real inputs takes, and the memory of their source and their fields.
fn generating(ensemble: &Ensemble) -> (f64, f64) {
    let (spectrum, size) = (ensemble.dynamics.spectrum(), ensemble.size as f64);
    let fields = 16.0 * Wiring::of(&ensemble.dynamics).vectors() as f64;
    let Some(latent) = spectrum.latent() else {
        return (0.0, spectrum.rows().map_or(0.0, |rows| fields * rows.count() as f64));
    };
    // For one entry of F, in time and in memory.
    let (product, entry) = if ensemble.engine == Engine::Plain { (0.3, 8.0) } else { (0.025, 4.0) };
    let (dimension, tests) = (latent.dimension(ensemble.size) as f64, latent.tests as f64);
    let made = 1.0 + tests / ensemble.examples().max(1) as f64;
    (made * size * (1.0 + product * dimension), entry * size * (dimension + tests) + fields * tests)
}

/// The time for one example that an average of the student takes.
fn following(ensemble: &Ensemble) -> f64 {
    let wiring = Wiring::of(&ensemble.dynamics);
    let each = match ensemble.engine {
        Engine::Reduced => 4.0 * wiring.axes() as f64,
        Engine::Microscopic | Engine::Plain => 0.5 * ensemble.size as f64,
    };
    each * (wiring.branches * wiring.averages) as f64 / ensemble.dynamics.batch() as f64
}

/// The examples that the records go through in all.
fn reviews(ensemble: &Ensemble) -> f64 {
    ensemble.reviewed() as f64 * ensemble.steps.len() as f64
}

/// The time that a numerical ε_g takes, spread over the examples. A closed form counts as nothing.
fn averaging(ensemble: &Ensemble) -> f64 {
    /// For one unit at one node.
    const EVALUATION: f64 = 25.0;
    /// The nodes along one field, for a polynomial and otherwise, and the most in all.
    const EXACT_NODES: f64 = 4.0;
    const NODES: f64 = 35.0;
    const MOST_NODES: f64 = 3e4;
    /// Later runs are audited less, and it is in jobs of many runs that the time matters.
    const TYPICAL_RUN: u64 = 1000;
    let Some(net) = ensemble.dynamics.two_layer() else { return 0.0 };
    if net.spectrum.is_real() {
        /// For one component of one vector, on one test example.
        const PRODUCT: f64 = 0.04;
        let examples = net
            .spectrum
            .rows()
            .map(|rows| rows.count() as f64)
            .or(net.spectrum.latent().map(|it| it.tests as f64));
        let fields = (net.students() + net.teachers()) as f64;
        let each = fields * EVALUATION + (fields + 4.0) * PRODUCT * ensemble.size as f64;
        return examples.unwrap_or(0.0) * each * ensemble.steps.len() as f64
            / ensemble.examples().max(1) as f64;
    } else if net.error.is_square() && net.common_unit().and_then(Unit::closed_form).is_some() {
        return 0.0;
    }
    if let Some(rule) = &net.typed {
        /// For one operation at one node, in vector lanes, and to set a node or a record up.
        const OPERATION: f64 = 0.5;
        const NODE: f64 = 15.0;
        const RECORD: f64 = 5e3;
        let ridges = rule.error.ridges().forms.iter().filter(|form| form.steepness().is_some());
        let nodes = ridges.fold(1.0, |all, _| MOST_NODES.min(all * NODES));
        let audited = ensemble.audit().map_or(0.0, |it| it.examples(TYPICAL_RUN) as f64);
        let node = NODE + OPERATION * rule.error.system().operations() as f64;
        return (RECORD + node * (nodes + 10.0 * audited)) * ensemble.steps.len() as f64
            / ensemble.examples().max(1) as f64;
    }
    let is_exact =
        net.unit.degree().and(net.teacher.degree()).and(net.error.degree([1, 1])).is_some();
    let (nodes, fields) =
        (if is_exact { EXACT_NODES } else { NODES }, net.students() + net.teachers());
    let evaluations = if net.has_linear_sums() && net.error.quadratic().is_some() {
        nodes * nodes * (net.students() * fields) as f64
    } else {
        (0..fields).fold(1.0, |all, _| MOST_NODES.min(all * nodes)) * fields as f64
    };
    let audited = match ensemble.audit() {
        Some(audit @ Audit::Fields(..)) => audit.examples(TYPICAL_RUN) as f64 * fields as f64,
        _ => 0.0,
    };
    EVALUATION * (evaluations + audited) * net.sources.count() as f64 * ensemble.steps.len() as f64
        / ensemble.examples().max(1) as f64
}

fn microscopic(ensemble: &Ensemble, shape: Shape) -> Needs {
    /// For one component of an input: to draw it from the normal law, and to get it any other way.
    const NORMAL_INPUT: f64 = 0.5;
    const OTHER_INPUT: f64 = 0.2;
    /// For one component of one vector: to add it to a field, or to update it.
    const PRODUCT: f64 = 0.05;
    /// For the rule, whatever N: once, and for each unit.
    const RULE: f64 = 35.0;
    const UNIT: f64 = 5.0;
    /// For one operation of a typed model.
    const OPERATION: f64 = 3.0;
    /// For one component: three blocks of four `f32`, and one more to build the start.
    const INPUT_BYTES: f64 = 52.0;

    let Shape { branches, teachers, draws, .. } = shape;
    let (size, overhead) = (ensemble.size as f64, Overhead::of(ensemble, shape));
    let is_stored = !ensemble.dynamics.data.is_fresh() && set_bytes(ensemble) <= STORED_BYTES;
    let is_drawn_normal = ensemble.dynamics.data.inputs == Inputs::Gaussian && !is_stored;
    let input = if is_drawn_normal { NORMAL_INPUT } else { OTHER_INPUT };
    let fields = input + PRODUCT * (teachers + overhead.moving);
    let pass = |component: f64| {
        branches * size * component + RULE + UNIT * shape.units() + OPERATION * shape.operations
    };
    let learning = pass(draws * (fields + PRODUCT * overhead.moving) + overhead.mixing);
    let reviewing = pass(fields) * reviews(ensemble) / ensemble.examples().max(1) as f64;

    let copies =
        usize::from(ensemble.dynamics.batch() > 1) + Wiring::of(&ensemble.dynamics).averages.min(1);
    let frozen = copies as f64 * shape.students;
    let weights = 8.0 * branches * (teachers + overhead.moving + frozen) * size;
    // Each vector's rounding; the steps of those that move, which a state holds twice more as `f64`; and
    // two more blocks of inputs.
    let beside_masters = 4.0 * teachers + 24.0 * (overhead.moving + frozen);
    let rounded = branches
        * size
        * match arithmetic(ensemble) {
            Arithmetic::Double => 0.0,
            Arithmetic::Mixed => beside_masters,
            Arithmetic::Deep => beside_masters + 32.0,
        };
    // The scales and each cluster's mean, and three sets of the axes of a teacher that drifts, and the vectors that they make.
    let shaping = ensemble
        .dynamics
        .two_layer()
        .filter(|net| net.has_structure())
        .map_or(0.0, |net| 4.0 * (2 + net.sources.count()) as f64 + 24.0 * (draws - 1.0));
    let inputs = (INPUT_BYTES
        + shaping
        + 4.0 * Wiring::of(&ensemble.dynamics).tokens.saturating_sub(4) as f64)
        * branches
        * size
        + if is_stored { set_bytes(ensemble) } else { 0.0 };
    Needs {
        nanoseconds: learning + overhead.nanoseconds + reviewing,
        // Saving holds the weights three times.
        bytes: 3.0 * weights + rounded + inputs + overhead.bytes,
        shared: (SHARED_BYTES / weights).clamp(2.0, MOST_SHARED),
    }
}

fn reduced(ensemble: &Ensemble, shape: Shape) -> Needs {
    /// For the χ², for each unit's normal and response, and for each entry of A and C.
    const EXAMPLE: f64 = 2.0;
    const UNIT: f64 = 2.2;
    const ENTRY: f64 = 0.55;
    /// For one operation of a typed model.
    const OPERATION: f64 = 0.4;
    let (units, entries) = (shape.units(), shape.students * shape.units());
    // A pooled step orthogonalises all moving vectors afresh, and has draws and sums of its own.
    let (wiring, batch) = (Wiring::of(&ensemble.dynamics), ensemble.dynamics.batch());
    let moving = if wiring.pools(batch) { wiring.moving() as f64 } else { 0.0 };
    let pooling = 0.5 * ENTRY * moving * moving * (moving + shape.students) / batch as f64;
    // An optimiser that mixes the vectors finds its step for one run at a time.
    let mixing = Some(Overhead::of(ensemble, shape)).filter(|_| wiring.mixes);
    let (stepping, room) = mixing.map_or((0.0, 0.0), |it| {
        (it.nanoseconds + 4.0 * it.moving.powi(3), it.bytes + 32.0 * entries)
    });
    Needs {
        nanoseconds: stepping
            + OPERATION * shape.operations
            + shape.blocks * (shape.draws * (EXAMPLE + UNIT * units + ENTRY * entries) + pooling),
        bytes: room
            + 8.0 * shape.operations
            + shape.blocks
                * (32.0 * entries
                    + 200.0 * moving * moving
                    + 8.0
                        * DRAWN_AT_ONCE as f64
                        * (units + shape.branches + 4.0)
                        * (shape.draws - 1.0).max(1.0)),
        shared: 1.0,
    }
}

fn plain(ensemble: &Ensemble, shape: Shape) -> Needs {
    /// To seed a generator and allocate, to draw one component, for one operation of a typed model, and for one
    /// component of one vector.
    const EXAMPLE: f64 = 800.0;
    const INPUT: f64 = 7.0;
    const OPERATION: f64 = 10.0;
    const PRODUCT: f64 = 1.0;
    let overhead = Overhead::of(ensemble, shape);
    let components = shape.branches * ensemble.size as f64;
    let vectors = shape.teachers + overhead.moving;
    let example = EXAMPLE
        + OPERATION * shape.operations
        + components * (shape.draws * INPUT + PRODUCT * vectors);
    let reviewing = example * reviews(ensemble) / ensemble.examples().max(1) as f64;
    let mixing = 50.0 * overhead.mixing * components;
    Needs {
        nanoseconds: example + mixing + overhead.nanoseconds + reviewing,
        // A step and a saved state each hold a few copies of the weights.
        bytes: 48.0 * vectors * components + overhead.bytes,
        shared: 1.0,
    }
}

/// Whether the two can go in one task, which then draws each input once for both.
///
/// Ensembles with one seed and N see the same examples whether or not they share a task.
pub fn shares_inputs(a: &Ensemble, b: &Ensemble) -> bool {
    let key = |ensemble: &Ensemble| {
        let dynamics = &ensemble.dynamics;
        let inputs = (
            dynamics.data.inputs,
            Wiring::of(dynamics).branches,
            Wiring::of(dynamics).slots(),
            dynamics.has_drift(),
            dynamics.is_wide(ensemble.size),
        );
        (
            ensemble.engine,
            ensemble.seed,
            ensemble.size,
            inputs,
            ensemble.set_size(),
            dynamics.data.test_examples,
        )
    };
    a.engine == Engine::Microscopic
        && key(a) == key(b)
        // An example of several blocks moves the weights through them on its own.
        && Wiring::of(&a.dynamics).slots() <= SLOTS
        && a.steps == b.steps
        // A latent teacher's fields go to the rows of the first, which are shared within one precision.
        && (a.dynamics.spectrum().latent().is_none() || arithmetic(a) == arithmetic(b))
        && are_shaped_alike(a, b)
}

/// Whether one spectrum and one choice of sources serve both. A teacher of two layers that drifts is
/// never shared.
fn are_shaped_alike(a: &Ensemble, b: &Ensemble) -> bool {
    match [a, b].map(|it| it.dynamics.two_layer().filter(|net| net.has_structure())) {
        [None, None] => true,
        [Some(one), Some(other)] => {
            !a.dynamics.has_drift()
                && (&one.spectrum, &one.sources, &one.teacher.t, one.training.batch)
                    == (&other.spectrum, &other.sources, &other.teacher.t, other.training.batch)
        }
        _ => false,
    }
}
