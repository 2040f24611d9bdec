//! No bytes make the readers of frames and of saved tasks panic.

#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

use orderpar_batch::frame;
use orderpar_model::{Ensemble, Experiment};
use orderpar_sim::{Simd, Task};

const EXPERIMENT: &str = "
time.alphas = [1, 20]
[sweep]
model = ['perceptron', 'two-layer']
'simulation.engine' = ['microscopic', 'reduced']";

/// Each ensemble with the state of a task in the middle of its run.
static SAVED: LazyLock<Vec<([Ensemble; 1], Vec<u8>)>> = LazyLock::new(|| {
    let cases = orderpar_config::from_toml(EXPERIMENT).unwrap().cases;
    let save = |ensembles: [Ensemble; 1]| {
        let mut task = Task::start(&ensembles, 0..1, Simd::Auto).unwrap();
        task.advance(20).unwrap();
        (ensembles, task.save())
    };
    cases.iter().map(|case| save([case.ensemble(8)])).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    frame::scan(&mut Cursor::new(bytes), |_, _| {}).unwrap();
    // Random bytes hardly ever pass for a state, so they also serve as edits to a real one.
    for (ensembles, saved) in SAVED.iter() {
        let mut edited = saved.clone();
        for &[low, high, value] in bytes.as_chunks().0 {
            edited[usize::from(u16::from_le_bytes([low, high])) % saved.len()] = value;
        }
        for state in [bytes, &edited] {
            if let Ok(mut task) = Task::restore(ensembles, 0..1, Simd::Auto, state) {
                let _ = task.advance(1000);
            }
        }
    }
});
