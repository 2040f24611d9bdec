//! What further runs and paths of a case cost, in seconds of one core. The prices come from models of the
//! work and never from a clock, so that every machine takes the same looks.

use orderpar_batch::Job;
use orderpar_compare::{CaseResult, Counts};
use orderpar_model::{Automatic, Case, Engine};
use orderpar_theory::PATHS_BUDGET;

use crate::theory::memo::Memo;
use crate::theory::paths::PathSource;

/// To store one recorded value, read it back and take its statistics, as timed on three units.
const SECONDS_PER_VALUE: f64 = 5e-8;

/// The cost of one run or one path at every N.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Price {
    pub seconds: f64,
    /// The numbers that it records.
    pub values: f64,
}

impl Price {
    /// Costlier paths are refused, even where they are asked for.
    pub const MOST_FOR_A_PATH: f64 = PATHS_BUDGET / Automatic::FIRST_PATHS as f64;

    /// Of a run of `case` on this `engine`.
    pub fn of_run(case: &Case, engine: Engine) -> Self {
        let mut one = case.clone();
        one.change(|case| {
            let simulation = &mut case.simulation;
            (simulation.runs, simulation.pooled_runs, simulation.engine) = (1, 0, engine);
        });
        let job = Job::new([&one]);
        Self::new(job.seconds(), job.record_bytes().sum::<f64>() / 8.0)
    }

    /// Of a path, unless there are none or one takes more than the `allowance`.
    pub fn of_path(
        case: &Case,
        result: &CaseResult,
        allowance: f64,
        memo: Memo<'_>,
    ) -> Option<Self> {
        let (mut seconds, mut values) = (0.0, 0.0);
        for table in &result.tables {
            let paths = PathSource::new(case, table, memo);
            seconds += paths.seconds_each(allowance).ok().filter(|it| it.is_finite())?;
            values += paths.values_each();
        }
        Some(Self::new(seconds, values))
    }

    fn new(seconds: f64, values: f64) -> Self {
        Self { seconds: seconds + SECONDS_PER_VALUE * values, values }
    }

    /// Of so many runs and paths, at these `prices` for one of each.
    pub fn of_all(counts: Counts, [run, path]: [Self; 2]) -> Self {
        let [runs, paths] = [counts.runs, counts.paths].map(|count| count as f64);
        Self {
            seconds: runs * run.seconds + paths * path.seconds,
            values: runs * run.values + paths * path.values,
        }
    }
}

/// The engine for further runs of `case`: the reduced one, where that is left open, exact and faster.
pub(crate) fn further_engine(case: &Case) -> Engine {
    let own = case.simulation.engine;
    let seconds = |engine| Price::of_run(case, engine).seconds;
    let is_better =
        case.auto.engine && case.is_reducible() && seconds(Engine::Reduced) < seconds(own);
    if is_better { Engine::Reduced } else { own }
}
