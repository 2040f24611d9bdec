//! The two-layer theory through its public interface.

mod reference;

use orderpar_model::Experiment;
use orderpar_model::two_layer::TwoLayer;

/// The network that the lines of an experiment file describe. Semicolons separate lines too.
fn network(lines: &str) -> TwoLayer {
    let text = format!("model = 'two-layer'\ntime.alpha_max = 1\n{}", lines.replace(';', "\n"));
    let experiment = Experiment::from_toml(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    experiment.cases[0].dynamics.two_layer().unwrap().clone()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64, absolute: f64, what: &str) {
    let allowed = (relative * expected.abs()).max(absolute);
    assert!((actual - expected).abs() <= allowed, "{what}: {actual} is not {expected}");
}
