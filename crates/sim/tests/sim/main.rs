//! Tests of whole tasks.

mod extremes;
mod invariance;
mod precision;
mod same_law;
mod settings;

use std::ops::Range;

use orderpar_model::{Engine, Ensemble};
use orderpar_sim::{Simd, Task, cost};
use settings::*;

const ENGINES: [Engine; 3] = [Engine::Microscopic, Engine::Reduced, Engine::Plain];

/// The records of `runs`, from tasks that are as full as they can be.
fn simulate(ensemble: &Ensemble, runs: Range<u64>) -> Vec<f64> {
    let stride = cost(ensemble).runs_per_task;
    let mut records = Vec::new();
    for start in runs.clone().step_by(stride as usize) {
        let runs = start..runs.end.min(start + stride);
        let task = Task::start(std::slice::from_ref(ensemble), runs, Simd::Auto).unwrap();
        records.append(&mut finish(task)[0]);
    }
    records
}

fn finish(mut task: Task) -> Vec<Vec<f64>> {
    task.advance(u64::MAX).unwrap();
    assert!(task.is_finished());
    task.into_records()
}

fn last_row(ensemble: &Ensemble, run: u64) -> Vec<f64> {
    let width = ensemble.dynamics.recorded().len();
    simulate(ensemble, run..run + 1)[ensemble.rows_length() - width..][..width].to_vec()
}
