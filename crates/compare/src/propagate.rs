//! Carries the bias and covariance of the recorded quantities into every observable.

use ndarray::{Array1, Array2};
use orderpar_model::Observables;

/// The size of the finite differences, as that of the fluctuations at this N.
const PROBE_SIZE: f64 = 1e7;

/// N·bias = ∇e·b + ½ ∇²e : Σ and N·variance = ∇eᵀ Σ ∇e for each observable e of the recorded row.
/// They are NaN where e has a kink.
pub(crate) fn propagate(
    observables: &Observables,
    alpha: f64,
    recorded: &[f64],
    bias: &[f64],
    covariance: &Array2<f64>,
) -> (Vec<f64>, Vec<f64>) {
    let report = |direction: &Array1<f64>, step: f64| {
        let moved: Vec<f64> =
            recorded.iter().zip(direction).map(|(value, change)| value + step * change).collect();
        let mut row = Vec::new();
        observables.report(&moved, alpha, &mut row);
        Array1::from(row)
    };
    let step = PROBE_SIZE.sqrt().recip();
    let drift = Array1::from(bias.to_vec());
    let centre = report(&drift, 0.0);
    let mut shift =
        (report(&drift, step * step) - report(&drift, -step * step)) * (0.5 * PROBE_SIZE);
    let mut variance = Array1::<f64>::zeros(centre.len());
    let mut kink = Array1::<f64>::zeros(centre.len());
    for direction in principal_directions(covariance) {
        let sides = |step: f64| (report(&direction, step), report(&direction, -step));
        let bend = |(ahead, behind): (Array1<f64>, Array1<f64>), step: f64| {
            (ahead + behind - 2.0 * &centre) / (step * step)
        };
        let near = sides(step);
        let slope = (&near.0 - &near.1) / (2.0 * step);
        let (near, far) = (bend(near, step), bend(sides(2.0 * step), 2.0 * step));
        variance += &(&slope * &slope);
        shift += &(0.5 * &near);
        // At a kink the second difference goes as 1/step instead of settling.
        kink += &(near - far).abs();
    }
    for (observable, kink) in kink.into_iter().enumerate() {
        if kink
            > 0.1 * shift[observable].abs()
                + variance[observable].sqrt()
                + 1e-6 * centre[observable].abs()
        {
            shift[observable] = f64::NAN;
        }
    }
    // The recorded quantities need no differences, and keep all their digits.
    for quantity in 0..recorded.len() {
        let observable = observables.of_recorded(quantity);
        (shift[observable], variance[observable]) =
            (bias[quantity], covariance[[quantity, quantity]]);
    }
    (shift.to_vec(), variance.to_vec())
}

/// Vectors whose outer products add up to `covariance`, by Cholesky steps on the largest relative
/// remainder. The matrix is singular, as ε_g is a function of the rest.
fn principal_directions(covariance: &Array2<f64>) -> Vec<Array1<f64>> {
    let mut rest = covariance.clone();
    let mut directions = Vec::new();
    loop {
        let share = |index: usize| rest[[index, index]] / covariance[[index, index]];
        let open = (0..rest.nrows())
            .filter(|&index| covariance[[index, index]] > 0.0 && share(index) > 1e-9);
        let Some(pivot) = open.max_by(|&a, &b| share(a).total_cmp(&share(b))) else {
            return directions;
        };
        let direction = &rest.column(pivot) / rest[[pivot, pivot]].sqrt();
        for (mut row, &entry) in rest.rows_mut().into_iter().zip(&direction) {
            row.scaled_add(-entry, &direction);
        }
        directions.push(direction);
    }
}
