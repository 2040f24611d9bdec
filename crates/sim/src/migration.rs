//! Opens what jobs of format 1 have stored.

use orderpar_kernels::snapshot::BadSnapshot;
use orderpar_model::two_layer::{Optimiser, TwoLayer, Unit};
use orderpar_model::{Engine, Ensemble, Inputs};
use serde::de::DeserializeOwned;

use crate::SimError;
use crate::microscopic::training_set::set_bytes;
use crate::wiring::Wiring;

/// Measured errors by ensemble, run and record.
type Measured = Vec<Vec<Vec<f64>>>;

/// A saved task, and the measured errors that follow it. Format 1 has none.
pub(crate) fn saved_task<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, Measured), SimError> {
    let (task, rest) = postcard::take_from_bytes(bytes).map_err(|_| BadSnapshot)?;
    match postcard::take_from_bytes(rest) {
        _ if rest.is_empty() => Ok((task, Vec::new())),
        Ok((measured, [])) => Ok((task, measured)),
        _ => Err(BadSnapshot.into()),
    }
}

/// The cost by which format 1 gave runs to shards. Its bits decide their owners, so it never changes.
pub fn format_1_seconds_per_example(ensemble: &Ensemble) -> f64 {
    let (dynamics, size) = (&ensemble.dynamics, ensemble.size as f64);
    let (wiring, network) = (Wiring::of(dynamics), dynamics.two_layer());
    let [branches, teachers, students, blocks] =
        [wiring.branches, wiring.teachers, wiring.students, wiring.blocks].map(|it| it as f64);
    let (units, examples) = (branches * (teachers + students), ensemble.examples().max(1) as f64);
    let drifting = if wiring.has_structure { 2.0 * teachers } else { 1.0 };
    let draws = if dynamics.has_drift() { 1.0 + drifting } else { 1.0 };
    let optimiser = network.map_or(Optimiser::Backprop, |it| it.training.optimiser);
    let moving = optimiser.moving_vectors(wiring.students) as f64;
    let (square, fourth) = (moving * moving, moving * moving * moving * moving);
    let (step, mixing) = match optimiser {
        Optimiser::Backprop | Optimiser::Adam { .. } => (0.0, 0.0),
        Optimiser::Momentum { .. } => (20.0 * moving, 0.04 * moving),
        Optimiser::NaturalGradient { .. } => {
            (400.0 + fourth * (5.0 + 0.05 * square), 0.02 * square)
        }
        Optimiser::MatrixMomentum { .. } => (200.0 + 3.0 * square * moving, 0.02 * square),
        Optimiser::Optimal => (if teachers > 1.0 { 1e5 } else { 2e3 }, 0.02 * square),
    };
    let records = ensemble.steps.len() as f64;
    let reviews = (ensemble.set_size().unwrap_or(0) + dynamics.data.test_examples) as f64 * records;
    let training = match ensemble.engine {
        Engine::Microscopic => {
            let is_stored = !dynamics.data.is_fresh() && set_bytes(ensemble) <= 70e6;
            let is_drawn_normal = dynamics.data.inputs == Inputs::Gaussian && !is_stored;
            let fields = (if is_drawn_normal { 0.5 } else { 0.2 }) + 0.05 * (teachers + moving);
            let pass = |component: f64| branches * size * component + 35.0 + 5.0 * units;
            pass(draws * (fields + 0.05 * moving) + mixing)
                + step
                + pass(fields) * reviews / examples
        }
        Engine::Reduced => {
            let batch = dynamics.batch();
            let pooled = if wiring.pools(batch) { wiring.moving() as f64 } else { 0.0 };
            let pooling = 0.5 * 0.55 * pooled * pooled * (pooled + students) / batch as f64;
            let step = if optimiser.follows_gradient() { 0.0 } else { step + 4.0 * moving.powi(3) };
            step + blocks * (draws * (2.0 + 2.2 * units + 0.55 * (students * units)) + pooling)
        }
        Engine::Plain => {
            let example = 800.0 + branches * size * (draws * 7.0 + (teachers + moving));
            example + 50.0 * mixing * (branches * size) + step + example * reviews / examples
        }
    };
    let averaging = |net: &TwoLayer| {
        25.0 * evaluations_of_eps_g(net) * net.sources.count() as f64 * records / examples
    };
    1e-9 * (training + network.map_or(0.0, averaging))
}

fn evaluations_of_eps_g(net: &TwoLayer) -> f64 {
    let degree = net.unit.degree().and(net.teacher.degree()).and(net.error.degree([1, 1]));
    let (nodes, fields) = (degree.map_or(35.0, |_| 4.0), net.students() + net.teachers());
    if net.error.is_square() && net.common_unit().and_then(Unit::closed_form).is_some() {
        0.0
    } else if net.has_linear_sums() && net.error.quadratic().is_some() {
        nodes * nodes * (net.students() * fields) as f64
    } else {
        (0..fields).fold(1.0, |all: f64, _| (all * nodes).min(3e4)) * fields as f64
    }
}
