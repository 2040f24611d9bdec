//! The stop flag ends any call of the library.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use orderpar::{ErrorKind, Event, Options};
use orderpar_tests::Setup;

/// Options whose flag is set when a step with these `words` is announced.
fn stopping_at(words: &'static str) -> Options {
    let flag = Arc::new(AtomicBool::new(false));
    Options::new().stop_flag(Arc::clone(&flag)).on_event(move |event| {
        if matches!(event, Event::Working(step) if step.contains(words)) {
            flag.store(true, Ordering::Relaxed);
        }
    })
}

#[test]
fn each_step_after_training_is_stopped_and_leaves_no_result() {
    let setup = Setup::new(
        "model = 'two-layer'
        student.R = 0.2
        time.alphas = [1]
        simulation = { N = 50, runs = 4 }",
    );
    let (experiment, out) = (setup.load(&[]), setup.path("out"));
    let mut errors = vec![
        experiment.analyze(&stopping_at("analysing")).unwrap_err(),
        experiment.optimize(setup.path("best"), &stopping_at("scanning")).unwrap_err(),
    ];
    for step in ["solving the theory", "order 1/N", "drawing"] {
        errors.push(experiment.run(&out, &stopping_at(step)).unwrap_err());
    }
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Interrupted), "{errors:?}");
    assert!(!out.join("summary.json").exists() && !setup.path("best").exists());
    experiment.run(&out, &Options::new()).unwrap();
}
