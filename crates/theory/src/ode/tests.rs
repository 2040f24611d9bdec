use super::*;

/// Solves from t = 0, and counts the calls of the slope.
fn solve(
    slope: impl Fn(f64, &[f64]) -> Result<Vec<f64>, &'static str>,
    state: &[f64],
    times: &[f64],
    options: &Options,
) -> (Solution<&'static str>, usize) {
    let mut calls = 0;
    let counted = |time, state: &[f64], out: &mut [f64]| {
        calls += 1;
        slope(time, state).map(|values| out.copy_from_slice(&values))
    };
    (integrate(counted, 0.0, state, times, options), calls)
}

#[test]
fn an_oscillator_is_right_at_every_time_asked_for() {
    let times: Vec<f64> = (0..=300).map(|i| 0.1 * f64::from(i)).collect();
    let (solution, _) =
        solve(|_, y| Ok(vec![y[1], -y[0]]), &[0.0, 1.0], &times, &Options::default());
    assert_eq!(solution.states.len(), times.len());
    for (time, state) in times.iter().zip(&solution.states) {
        assert!((state[0] - time.sin()).abs() < 1e-8, "t = {time}");
    }
}

#[test]
fn a_narrow_pulse_between_breakpoints_is_not_missed() {
    let options = Options { breakpoints: &[5.0, 5.001], ..Options::default() };
    let pulse = |t, _: &[f64]| Ok(vec![if (5.0..=5.001).contains(&t) { 1e3 } else { 0.0 }]);
    let (solution, calls) = solve(pulse, &[0.0], &[5.0, 100.0], &options);
    assert_eq!(solution.states[0], [0.0]);
    assert!((solution.states[1][0] - 1.0).abs() < 1e-11);
    assert!(calls < 600, "{calls} calls");
}

#[test]
fn a_stiff_tail_is_cheap_and_accurate() {
    // y₀ = 1/(1 + t), and y₁ − y₀ = exp(−t).
    let slope = |_, y: &[f64]| Ok(vec![-y[0] * y[0], -y[0] * y[0] + y[0] - y[1]]);
    let times: Vec<f64> = (0..=80).map(|i| 10f64.powf(0.1 * f64::from(i))).collect();
    let options = Options { absolute: 1e-20, ..Options::default() };
    let (solution, calls) = solve(slope, &[1.0, 2.0], &times, &options);
    assert_eq!(solution.states.len(), times.len());
    for (time, state) in times.iter().zip(&solution.states) {
        let exact = 1.0 / (1.0 + time) + (-time).exp();
        assert!((state[1] / exact - 1.0).abs() < 1e-8, "t = {time}");
    }
    assert!(calls < 20_000, "{calls} calls");
}

#[test]
fn a_refusal_is_located_and_keeps_the_earlier_states() {
    let slope = |_, y: &[f64]| if y[0] > 100.0 { Err("y passes 100") } else { Ok(vec![y[0]]) };
    let (solution, _) = solve(slope, &[1.0], &[0.0, 4.6, 5.0], &Options::default());
    let stop = solution.stop.unwrap();
    assert_eq!(solution.states.len(), 2);
    assert!((stop.state[0] - 100.0).abs() < 1e-6);
    assert_eq!(stop.to_string(), "y passes 100 at alpha = 4.60517");
}

#[test]
fn a_refused_trial_state_only_shortens_the_step() {
    let slope = |_, y: &[f64]| if y[0] < 0.0 { Err("negative") } else { Ok(vec![-y[0]]) };
    let (solution, _) = solve(slope, &[1.0], &[60.0], &Options::default());
    assert!(solution.stop.is_none() && solution.states[0][0] < 1e-12);
}

#[test]
fn a_pole_a_nan_and_endless_work_all_stop() {
    let stop = |slope: fn(f64, f64) -> f64| {
        let options = Options { max_steps: 2000, ..Options::default() };
        solve(|t, y| Ok(vec![slope(t, y[0])]), &[1.0], &[2.0], &options).0.stop.unwrap()
    };
    let pole = stop(|_, y| y * y);
    assert!(pole.cause == Cause::Singular && (pole.time - 1.0).abs() < 1e-8);
    assert_eq!(stop(|_, _| f64::NAN).cause, Cause::Singular);
    assert_eq!(stop(|t, _| (1e7 * t).sin()).cause, Cause::TooManySteps);
}

/// A logistic escape from a seed far below the tolerance, with a fast variable tied to it.
#[test]
fn a_tiny_seed_escapes_on_time_and_in_few_slopes() {
    let (seed, mut slopes) = (1e-20, 0);
    let slope = |_: f64, y: &[f64], out: &mut [f64]| {
        slopes += 1;
        out[0] = 0.01 * y[0] * (1.0 - y[0]);
        out[1] = out[0] - 100.0 * (y[1] - y[0]);
        Ok::<(), std::convert::Infallible>(())
    };
    let times: Vec<f64> = (1..=100).map(|i| 100.0 * f64::from(i)).collect();
    let solution = integrate(
        slope,
        0.0,
        &[seed, 1.0],
        &times,
        &Options { fastest: &|_| 100.0, ..Options::default() },
    );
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
    let options = Options { breakpoints: &[50.0], fastest: &|_| 100.0, ..Options::default() };
    let solution = integrate(slope, 0.0, &[0.0, 0.0], &[0.0, 50.0, 100.0, 500.0], &options);
    assert_eq!(solution.states.len(), 3);
    for (state, exact) in solution.states.iter().zip([0.0, 50.0, 150.0]) {
        assert!((state[1] - exact).abs() < 1e-9, "{state:?}");
    }
    assert!((solution.stop.unwrap().time - 125.0).abs() < 1e-6);
}
