use std::convert::Infallible;

use super::*;

const STIFF: Stiffness = Stiffness { fastest: &|_| 100.0, cost: 1e-6 };

/// A logistic escape from a seed far below the tolerance, with a fast variable tied to it.
#[test]
fn a_tiny_seed_escapes_on_time_and_in_few_slopes() {
    let (seed, mut slopes) = (1e-20, 0);
    let slope = |_: f64, y: &[f64], out: &mut [f64]| {
        slopes += 1;
        out[0] = 0.01 * y[0] * (1.0 - y[0]);
        out[1] = out[0] - 100.0 * (y[1] - y[0]);
        Ok::<(), Infallible>(())
    };
    let times: Vec<f64> = (1..=100).map(|i| 100.0 * f64::from(i)).collect();
    let solution = integrate(slope, (0.0, &[seed, 1.0]), &times, &Options::default(), &STIFF);
    assert_eq!(solution.states.len(), times.len());
    for (time, state) in times.iter().zip(&solution.states) {
        let exact = 1.0 / (1.0 + (-0.01 * time).exp() / seed);
        assert!(
            state.iter().all(|y| (y - exact).abs() < 1e-8),
            "{state:?} is not {exact} at {time}"
        );
    }
    assert!(slopes < 5000, "{slopes} slopes; explicit steps would take two million");
}

#[test]
fn jumps_and_refusals_are_honoured() {
    let slope = |time: f64, y: &[f64], out: &mut [f64]| {
        out[0] = if time < 50.0 { 1.0 } else { 2.0 };
        out[1] = out[0] - 100.0 * (y[1] - y[0]);
        if y[0] > 200.0 { Err("too far") } else { Ok(()) }
    };
    let options = Options { breakpoints: &[50.0], ..Options::default() };
    let solution =
        integrate(slope, (0.0, &[0.0, 0.0]), &[0.0, 50.0, 100.0, 500.0], &options, &STIFF);
    assert_eq!(solution.states.len(), 3);
    for (state, exact) in solution.states.iter().zip([0.0, 50.0, 150.0]) {
        assert!((state[1] - exact).abs() < 1e-9, "{state:?}");
    }
    assert!((solution.stop.unwrap().time - 125.0).abs() < 1e-6);
}
