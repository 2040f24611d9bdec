//! Trains the control that a gap must survive before it counts against a theory.

use std::time::Duration;

use orderpar_batch::{Job, MemoryStore, Shard, Store, execute};
use orderpar_compare::{Contrast, LEAST_CONTROL_FACTOR, Prediction, Risk, Runs, Table, tabulate};
use orderpar_model::two_layer::{Spectrum, TwoLayer};
use orderpar_model::{Case, Engine, Feature, Model, Schedule, Simulation, TheoryOptions};
use orderpar_theory::two_layer::relaxation_examples;

use crate::Event;
use crate::input::options::Call;
use crate::theory::memo::Memo;
use crate::theory::paths::PathSource;
use crate::theory::predict::{Request, predict};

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

/// The runs of a Gaussian twin, at most. They cost less than the rows' own, which measure their errors.
const MOST_TWINS: u64 = 1000;

/// The table of a control for `case` at `alphas`, as one of `cases`.
pub(crate) fn control(
    case: &Case,
    cases: usize,
    prediction: &Prediction,
    alphas: &[f64],
    (memo, call): (Memo<'_>, &Call<'_>),
) -> Result<(Table, Contrast), &'static str> {
    let (control, contrast) = match case.dynamics.spectrum() {
        Spectrum::Rows(rows) => {
            let runs = case.simulation.runs.clamp(RUNS, MOST_TWINS);
            let twin = |network: &mut TwoLayer| {
                network.spectrum = Spectrum::Components(rows.spectrum.clone())
            };
            (changed(case, (alphas.to_vec(), runs), twin), Contrast::Twin)
        }
        _ if case.dynamics.is_wide(case.simulation.largest_size()) => {
            (slower(case, alphas)?, Contrast::Slower)
        }
        Spectrum::Components(_) => {
            return Err(
                "a spectrum by component is another problem at any other N, so there is no control",
            );
        }
        _ => {
            let larger = larger(case, cases, alphas)?;
            let size = larger.simulation.largest_size();
            (larger, Contrast::Size(size))
        }
    };
    let own = match contrast {
        Contrast::Size(_) => None,
        _ => {
            let request = Request { is_compared: true, is_drawn: false };
            Some(predict(&control, request, None, memo).map_err(|_| "the control has no theory")?)
        }
    };
    call.tell(Event::Working(&format!("{}: looking for the same gap {contrast}", case.name)));
    Ok((table_of(&control, own.as_ref().unwrap_or(prediction), (memo, call))?, contrast))
}

/// `case` with so many runs to other α, after a `change` to its networks, and under the built-in theory.
fn changed(
    case: &Case,
    (alphas, runs): (Vec<f64>, u64),
    change: impl FnOnce(&mut TwoLayer),
) -> Case {
    let mut dynamics = (*case.dynamics).clone();
    if let Model::TwoLayer(network) = &mut dynamics.model {
        change(network);
    }
    let sizes = vec![case.simulation.largest_size()];
    Case {
        alphas,
        dynamics: dynamics.into(),
        simulation: Simulation { sizes, runs, pooled_runs: 0, ..case.simulation },
        theory: TheoryOptions { file: None, start_alpha: None, ..case.theory.clone() },
        ..case.clone()
    }
}

/// `case` with all its rates divided by a factor, and `alphas` multiplied by it.
fn slower(case: &Case, alphas: &[f64]) -> Result<Case, &'static str> {
    let is_plain = |it: &TwoLayer| {
        it.is_steady()
            && it.training.optimiser.is_backprop()
            && !it.has_fast_variables()
            && it.average.is_none()
    };
    if !(case.dynamics.data.is_fresh() && case.dynamics.two_layer().is_some_and(is_plain)) {
        return Err(
            "a wide network has a control only under plain gradient descent at constant rates",
        );
    }
    let factor = LEAST_CONTROL_FACTOR as f64;
    Ok(changed(case, (alphas.iter().map(|alpha| factor * alpha).collect(), RUNS), |network| {
        for rate in network.training.rates_mut() {
            *rate = Schedule::Constant(rate.at(0.0) / factor);
        }
    }))
}

/// `case` up to `alphas` at the largest N that can be afforded as one of `cases`.
fn larger(case: &Case, cases: usize, alphas: &[f64]) -> Result<Case, &'static str> {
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
            && training.batch_dimension > 0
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
    Ok(larger)
}

/// Trains the runs of a `case` in memory, and sets them beside its theory.
fn table_of(
    case: &Case,
    prediction: &Prediction,
    (memo, call): (Memo<'_>, &Call<'_>),
) -> Result<Table, &'static str> {
    let (size, count) = (case.simulation.largest_size(), case.simulation.runs);
    let ensemble = case.ensemble(size);
    let train = || {
        let store = MemoryStore::default();
        let control = orderpar_batch::Control {
            simd: call.simd,
            shard: Shard::WHOLE,
            checkpoint_every: Duration::MAX,
            should_stop: &|| call.is_stopped(),
            progress: &|_| {},
        };
        execute(&Job::new([case]), &store, &control)?;
        orderpar_theory::interruption::heed();
        store.load_part(&ensemble, 0..count)
    };
    let question = ("control", ensemble.key(), count, orderpar_sim::STREAM_VERSION);
    let records =
        memo.get(case, question, train).map_err(|_| "the runs of the control have failed")?;
    let runs = Runs::new(case, size, records.into()).matched_to(Some(prediction));
    let mut table = tabulate(case, Some(size), Some(prediction), Some(&runs), Risk::default());
    if case.has_paths() {
        PathSource::new(case, &table, memo).add_to(&mut table, prediction, None);
    }
    Ok(table)
}
