//! Trains the control that a gap must survive before it counts against a theory.

use std::time::Duration;

use orderpar_batch::{Job, MemoryStore, Shard, Store, execute};
use orderpar_compare::{LEAST_CONTROL_FACTOR, Prediction, Risk, Runs, Table, tabulate};
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{Case, Engine, Feature, Model, Simulation, TheoryOptions};
use orderpar_theory::two_layer::relaxation_examples;

use crate::Event;
use crate::input::options::Call;
use crate::theory::memo::Memo;
use crate::theory::paths::PathSource;

/// Enough to fix the control's centre to a fifth of its spread, which is itself below the gap.
const RUNS: u64 = 32;

/// The paths beside them, whose own error is then the smaller one.
const PATHS: u64 = 256;

/// The largest factor on N is 2 to this power. That leaves 6% of an effect of order 1/√N.
const MOST_DOUBLINGS: u32 = 8;

/// A fast variable counts as stationary if it relaxes so many times in a unit of α.
const RELAXATIONS: f64 = 20.0;

/// The time for one control, and for those of all cases, by the cost that is the same on every
/// machine. A job too large for them is one where N is large already.
const SECONDS_EACH: f64 = 1.0;
const SECONDS_IN_ALL: f64 = 30.0;

/// The table of `case` at `alphas` for the largest N that can be afforded as one of `cases`.
pub(crate) fn control(
    case: &Case,
    cases: usize,
    prediction: &Prediction,
    alphas: &[f64],
    (memo, call): (Memo<'_>, &Call<'_>),
) -> Result<Table, &'static str> {
    if case.dynamics.spectrum().components().is_some() {
        return Err(
            "a spectrum by component is another problem at any other N, so there is no control",
        );
    }
    let is_reducible = case.dynamics.supports(Feature::Engine(Engine::Reduced)).is_ok();
    // Whoever asks for the plain engine does not want a fast one to overrule it.
    let engine = if is_reducible && case.simulation.engine != Engine::Plain {
        Engine::Reduced
    } else {
        case.simulation.engine
    };
    // At a multiple of N the records fall on the same α.
    let enlarged = |factor: usize| {
        let sizes = vec![case.simulation.largest_size().checked_mul(factor)?];
        // The theory stays the same if formulas keep their values, and a batch its length in α.
        let mut dynamics = (*case.dynamics).clone();
        if let Model::TwoLayer(TwoLayer { training, .. }) = &mut dynamics.model
            && training.batch > 1
        {
            (training.batch, training.batch_dimension) =
                (training.batch.checked_mul(factor as u64)?, sizes[0]);
        }
        let simulation =
            Simulation { sizes, runs: RUNS, pooled_runs: 0, engine, ..case.simulation };
        Some(Case {
            alphas: alphas.to_vec(),
            simulation,
            dynamics: dynamics.into(),
            theory: TheoryOptions { paths: case.theory.paths.min(PATHS), ..case.theory.clone() },
            ..case.clone()
        })
    };
    let seconds = SECONDS_EACH.min(SECONDS_IN_ALL / cases as f64);
    let factors = (LEAST_CONTROL_FACTOR.ilog2()..=MOST_DOUBLINGS).rev().map(|power| 1 << power);
    let larger = factors.filter_map(enlarged).find(|it| Job::new([it]).seconds() <= seconds);
    let larger =
        larger.ok_or("a control at a larger N would take too long; raise `simulation.N` to see")?;
    let size = larger.simulation.largest_size();
    if case
        .dynamics
        .two_layer()
        .is_some_and(|it| RELAXATIONS * relaxation_examples(it) > size as f64)
    {
        return Err(
            "a fast variable starts too slowly to be at its stationary law at any N that a \
                    control can reach; raise its rate, or `student.Q`",
        );
    }

    call.tell(Event::Working(&format!("{}: looking for the same gap at N = {size}", case.name)));
    let ensemble = larger.ensemble(size);
    let train = || {
        let store = MemoryStore::default();
        let control = orderpar_batch::Control {
            simd: call.simd,
            shard: Shard::WHOLE,
            checkpoint_every: Duration::MAX,
            should_stop: &|| call.is_stopped(),
            progress: &|_| {},
        };
        execute(&Job::new([&larger]), &store, &control)?;
        orderpar_theory::interruption::heed();
        store.load_part(&ensemble, 0..RUNS)
    };
    let question = ("control", ensemble.key(), RUNS, orderpar_sim::STREAM_VERSION);
    let records =
        memo.get(&larger, question, train).map_err(|_| "the runs of the control have failed")?;
    let runs = Runs::new(&larger, size, records.into()).matched_to(Some(prediction));
    let mut table = tabulate(&larger, Some(size), Some(prediction), Some(&runs), Risk::default());
    if case.has_paths() {
        PathSource::new(&larger, &table, memo).add_to(&mut table, prediction, None);
    }
    Ok(table)
}
